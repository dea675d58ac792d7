"""Reads a lossless view of records back into data, from the notation alone."""

import json
import re

from tokenless.compress import jsontext

ABSENT = object()
STRING = r'"(?:[^"\\]|\\.)*"'
STEP = rf'{STRING}|\[\d*\]|\(\w+\)|[^\s"=.{{}}\[\]()]+'


def comparable(value):
    """`value` in a form whose equality ignores key order and the spacing of embedded JSON, and nothing else."""
    if isinstance(value, dict):
        return ("object", sorted(((str(key), comparable(item)) for key, item in value.items()), key=lambda p: p[0]))
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if isinstance(value, jsontext.Number):
        return ("number", str(value))
    if isinstance(value, str) and value[:1] in "{[":
        try:
            return ("json", comparable(jsontext.loads(value)))
        except ValueError:
            pass
    return value


def decode(view):
    """The document that a view of JSON, YAML or XML stands for."""
    reader = Reader(re.sub(r"\n +", "\n", view))
    if count := reader.take(r"(\d+) rows\n"):
        return reader.table(int(count[1]))
    if view[0] in "[{":
        return reader.value()
    return reader.members("\n", r"\Z")


def decode_text(view):
    """The lines and tables of a view of CSV or of a fixed-width table. A table is a list of dicts."""
    reader, parts = Reader(view, typed=False), []
    while reader.at < len(view):
        count = reader.take(r"(\d+) rows\n")
        parts.append(reader.table(int(count[1])) if count else reader.take(r"(.*)\n")[1])
    return parts


class Reader:
    def __init__(self, text, typed=True):
        self.text, self.at, self.typed = text, 0, typed

    def take(self, pattern):
        match = re.compile(pattern).match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match

    def value(self):
        if string := self.take(STRING):
            return json.loads(string[0])
        if not self.typed:
            word = self.take(r"`([^`]*)`|\S+")
            return word[1] or (ABSENT if word[0] == "-" else word[0])
        if count := self.take(r"[\[{](\d+) rows\n"):
            rows = self.table(int(count[1]))
            assert self.take(r"[\]}]")
            return rows
        if self.take(r"\{"):
            return self.members(" ", r"\}")
        if self.take(r"\["):
            items = []
            while not self.take(r"\]"):
                items.append(self.value())
                self.take(" ")
            return items
        word = self.take(r'[^\s"{}\[\]]+')[0]
        if word in ("NaN", "Infinity", "-Infinity"):
            return json.loads(word)
        return ABSENT if word == "-" else jsontext.literal(word)

    def members(self, separator, end):
        pairs = []
        while not self.take(end):
            step = self.take(STEP)[0]
            self.take("=")
            copy = self.take(r"\(same as ([^()\[\s]+)(?:\[(\d+)\])?\)")
            value = copy or self.value()
            pairs.append((name_of(step), value))
            self.take(separator)
            if step == "(json)":
                assert self.take(end)
                return jsontext.dumps(value)
        return jsontext.members([(name, copied(value, dict(pairs))) for name, value in pairs])

    def fields(self, read, prefix=()):
        """The (path, value) pairs up to the end of the line or of the braces."""
        pairs = []
        while step := not self.text.startswith("(- =", self.at) and self.take(STEP):
            path = (*prefix, step[0])
            while step := self.take(rf"\.({STEP})|(\[\d*\])"):
                path += (step[1] or step[2],)
            if self.take(r"\{"):
                pairs += self.fields(read, path)
                assert self.take(r"\}")
            else:
                pairs.append((path, read() if self.take("=") else None))
            self.take(" ")
        return pairs

    def template(self):
        text = self.take(rf"{STRING}|(?:\$\{{[^}}]*\}}|[^\s{{}}])+")[0]
        before, source, after = re.fullmatch(r"(?s)(.*?)\$\{([^}]*)\}(.*)", name_of(text)).groups()
        return before, names(source)[0], after

    def cells(self, paths):
        row = {}
        for path in paths:
            self.take(r"\{" if self.typed and len(paths) > 6 else "")
            row[path] = self.value()
            self.take(r"\}" if self.typed and len(paths) > 6 else "")
            self.take(" ")
        return row

    def labelled(self, label, read):
        pairs = self.fields(read) if self.take(label) else []
        self.take(r"\n" if pairs else "")
        return dict(pairs)

    def table(self, count):
        usual = self.labelled("all: ", self.value) | self.labelled("unless stated: ", self.value)
        derived = self.labelled("derived: ", self.template)
        lookups = []
        while head := self.take(r"(\d+) values of (.*?), with (.*):\n"):
            paths = names(head[2]) + names(head[3])
            entries = [(self.take(" "), self.cells(paths), self.take(r"\n"))[1] for _ in range(int(head[1]))]
            lookups.append((paths[0], entries))
        while self.take(r"(?!columns: |[{#]).* in all rows: .*\n"):
            pass
        header = self.take(r"columns: (.*)\n")
        paths = names(header[1]) if header else []
        rows = []
        for _ in range(count):
            usual |= self.labelled("# ", self.value)
            braced = self.typed and len(paths) != 1 and self.take(r"\{")
            row = usual | ({} if braced else self.cells(paths))
            stated = dict(self.fields(self.value))
            assert self.take(r"\}\n" if braced else r"\n")
            for key, entries in lookups:
                row |= next(entry for entry in entries if comparable(entry[key]) == comparable((row | stated)[key]))
            rows.append(record(row | stated, derived, [path for path in stated if "[]" not in path]))
        if isinstance(rows[0], dict) and KEY in rows[0]:
            return {row.pop(KEY): row for row in rows}
        return rows


KEY = ("key",)


def copied(value, members):
    if not isinstance(value, re.Match):
        return value
    return members[value[1]][int(value[2])] if value[2] else members[value[1]]


def names(text):
    return [path for path, _ in Reader(text).fields(None)]


def name_of(step):
    return json.loads(step) if step[0] == '"' else step


def record(cells, derived, stated):
    def cell(path):
        if path not in derived:
            return cells.get(path, ABSENT)
        before, source, after = derived[path]
        value = cell(source)
        return value if not before + after else before + value + after if isinstance(value, str) else ABSENT

    overridden = lambda path: any(path[:size] in stated for size in range(1, len(path)))  # noqa: E731
    return assemble([(path, cell(path)) for path in (*cells, *derived) if not overridden(path)])


def assemble(pairs):
    pairs = [(path, value) for path, value in pairs if value is not ABSENT]
    if not pairs or not pairs[0][0] or any(not path for path, _ in pairs):
        return next((value for path, value in pairs if not path), ABSENT)
    steps = list(dict.fromkeys(path[0] for path, _ in pairs))
    if steps == ["[]"]:
        return [assemble([(path[1:], values[at]) for path, values in pairs]) for at in range(len(pairs[0][1]))]
    children = {step: assemble([(path[1:], value) for path, value in pairs if path[0] == step]) for step in steps}
    if steps == ["(json)"]:
        return jsontext.dumps(children["(json)"])
    if steps[0][0] == "[":
        return [children[f"[{at}]"] for at in range(len(steps))]
    return {KEY if step == "(key)" else name_of(step): value for step, value in children.items()}
