"""`git log` in its default format, with or without `--stat`: one heading line a commit."""

import re

_HEADING = r"(?m)^commit ([0-9a-f]{40,64})( \(.*\))?\n(Merge: .*\n)?Author: (.*)\nDate: +(.*)\n\n"
_SHORT_HASH_CHARS = 12
_MIN_COMMITS_TO_SHORTEN = 8


def matches(lines: list[str], command: str) -> bool:
    """Whether the text opens with a commit and holds several."""
    return lines[0].startswith("commit ") and len(re.findall(_HEADING, "\n".join(lines))) >= 2


def fold(lines: list[str], may_omit: bool) -> tuple[list[str], bool] | None:
    """The folded lines. They lose only blank lines and padding, unless older hashes are cut to a length git accepts."""
    text = "\n".join(lines)
    lead, *fields = re.split(_HEADING, text)
    commits = [fields[at : at + 6] for at in range(0, len(fields), 6)]
    if lead or any(re.search(r"(?m)^(?:diff -|[0-9a-f]{12,} )", commit[5]) for commit in commits):
        return None
    shorten = may_omit and len(commits) >= _MIN_COMMITS_TO_SHORTEN
    folded = [f"[an author is named where it changes{'; older hashes are shortened' * shorten}]"]
    previous = None
    for at, (name, refs, merge, author, date, body) in enumerate(commits):
        by = f" by {author}" * (author != previous)
        folded.append(f"{name[:_SHORT_HASH_CHARS] if shorten and at else name}{refs or ''} {date}{by}")
        folded += [merge.rstrip()] if merge else []
        folded += [
            re.sub(r"^( \S++(?: \S++)*?) ++\| ++(?=\d|Bin)", r"\1 | ", line)
            for line in body.split("\n")
            if line.strip()
        ]
        previous = author
    return folded, not shorten
