"""YAML that a program wrote, and the accessibility trees of browser tools. YAML that people edit stays exact."""

import re
from typing import Any

from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output

CONTENT_TYPE = ContentType.PLAIN_TEXT
DATA_FILE = False

_MAX_CHARS = 4_000_000
"""The parser builds about a megabyte a second, so longer text is left to a cheaper kind."""
_MAX_DEPTH = 100


def recognises(output: Output) -> bool:
    """An accessibility tree, or nested keys with a timestamp or a list of records, and no comments at the margin."""
    head = output.text[:20_000]
    if _is_tree(head):
        return True
    if not re.match(r"(?:---\n)?(?:- )?[\w\"./-]+:[ \n]", head) or "\n#" in head or not re.search(r"\n +[\w-]", head):
        return False
    if re.search(r"(?m)^[\w -]++:  ++\S", head):  # values lined up for the eye, as by kubectl describe
        return False
    stamped = re.search(r": [\"']?\d{4}-\d\d-\d\d[T ]?\d\d:", head) or "\nstatus:" in head or "\nitems:" in head
    return bool(stamped) or (head.startswith("- ") and head.count("\n- ") >= 4 and "\n\n" not in head)


def draft(output: Output) -> Draft | None:
    """The data in the notation that JSON gets, or the tree without its scaffolding."""
    import yaml

    from tokenless.compress.records.fit import fit
    from tokenless.compress.records.writer import Writer

    if _is_tree(output.text[:20_000]):
        from tokenless.compress.pages.accessibility import outline

        text = outline(output.text) if output.may_omit else None
        return Draft(text, (AppliedOperation.HTML_EXTRACTION,), lossless=False) if text else None
    if len(output.text) > _MAX_CHARS:
        return None
    try:
        documents = _documents(output.text)
    except (yaml.YAMLError, ValueError):
        return None
    document = documents[0] if len(documents) == 1 else {"(documents)": documents}
    writer = Writer(document)
    return fit(output, writer, lambda: writer.document(document))


def _is_tree(head: str) -> bool:
    return head.count(" [ref=") >= 5 and re.search(r"(?m)^- .*\[ref=\w+\]", head) is not None


def _documents(text: str) -> list[Any]:
    """The data of each document, with scalars as written. Raises `ValueError` for what only YAML can say."""
    import yaml

    from tokenless.compress import jsontext

    stack: list[list[Any]] = [[]]
    end = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        assert event.start_mark
        assert event.end_mark
        if getattr(event, "anchor", None) or getattr(event, "tag", None) or len(stack) > _MAX_DEPTH:
            raise ValueError("anchors, tags or deep nesting")
        if "#" in text[end : event.start_mark.index]:
            raise ValueError("a comment")
        end = event.end_mark.index
        if isinstance(event, yaml.ScalarEvent):
            if not event.style and len(event.value) < 30 * (event.end_mark.line - event.start_mark.line):
                raise ValueError("short lines that YAML would join into one")
            plain = None if event.value in ("", "~") else jsontext.literal(event.value)
            stack[-1].append(event.value if event.style else plain)
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append([])
        elif isinstance(event, yaml.SequenceEndEvent):
            stack[-2].append(stack.pop())
        elif isinstance(event, yaml.MappingEndEvent):
            items = stack.pop()
            if not all(isinstance(key, str) for key in items[::2]):
                raise ValueError("a key that is not text")
            stack[-1].append(jsontext.members(list(zip(map(str, items[::2]), items[1::2], strict=True))))
    if not all(isinstance(document, dict | list) for document in stack[0]):
        raise ValueError("prose after front matter")
    return stack[0]
