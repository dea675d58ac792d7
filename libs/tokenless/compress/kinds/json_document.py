"""One JSON document, also when it arrives inside a string or an MCP text block."""

import re
from typing import Any

from tokenless.compress import jsontext, kinds
from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output

CONTENT_TYPE = ContentType.JSON
DATA_FILE = False

_OPENING = r'(?:\{\s*+"|\[\s*+(?:[{\["]|(?:-?[\d.]++|null|true|false|NaN)\s*+,))'


def recognises(output: Output) -> bool:
    """Text that is, but for a few lines around it, a JSON object, array or string, and not a record per line."""
    if _span(output.text) is None:
        return False
    sample = output.text[:200_000]
    return not (re.search(r"\n[{\[]", sample) and re.search(r"\}[ \t\r]*+\n++\{|\]\n\[", sample))


def draft(output: Output) -> Draft | None:
    """Objects as `key=value` and arrays of records as tables. Lines around the document stay as they are."""
    start, end = _span(output.text) or (0, len(output.text))
    before, after = output.text[:start].lstrip(), output.text[end:].strip()
    if not before and not after:
        return _draft(output)
    view = _draft(output._replace(text=output.text[start:end]))
    if re.fullmatch(r"```\w*+\n", before) and after == "```":  # the view is not in the language that the fence names
        return view
    return view and view._replace(text=before + view.text + after + "\n" * bool(after))


def _span(text: str) -> tuple[int, int] | None:
    """Where the document would be. Response headers or a warning may precede it, and a status may follow."""
    head = text[:4000]
    opens = re.match(rf'(?=\s*+{_OPENING}|"[{{\[])', head) or re.search(rf"\n(?={_OPENING})", head)
    tail = text[-300:]
    closes = [match.end() for match in re.finditer(r'(?m)[}\]]"?(?=[ \t\r]*+$)', tail)] if opens else []
    if not opens or not closes or text.startswith(("//", "/*")):
        return None
    start, end = opens.end(), len(text) - len(tail) + closes[-1]
    return (start, end) if 2 * (end - start) > len(text) else None


def _draft(output: Output) -> Draft | None:
    from tokenless.compress.records.fit import fit
    from tokenless.compress.records.writer import Writer

    try:
        document = jsontext.loads(output.text, allow_nan=True)
        if type(document) is str:
            document = jsontext.loads(document)
    except ValueError:
        return None
    texts = _text_blocks(document)
    if len(texts) == 1 or (texts and output.may_omit):
        return _draft_blocks(texts, output)
    writer = Writer(document)
    return fit(output, writer, lambda: writer.document(document))


def _text_blocks(document: Any) -> list[str]:
    """The texts of an MCP result that holds nothing else."""
    if type(document) is dict and document.keys() <= {"content", "isError"} and not document.get("isError"):
        document = document.get("content")
    if type(document) is not list:
        return []
    for block in document:
        if (
            type(block) is not dict
            or len(block) != 2
            or block.get("type") != "text"
            or type(block.get("text")) is not str
        ):
            return []
    return [block["text"] for block in document]


def _draft_blocks(texts: list[str], output: Output) -> Draft:
    """The view that the blocks' text would have had if a tool had printed it."""
    # A server that returns a list sends a block for each item.
    if len(texts) > 1 and all(text.startswith("{") for text in texts):
        joined = _draft(output._replace(text="[" + ",".join(texts) + "]"))
        if joined:
            return joined
    drafts = []
    for text in texts:
        text = text.encode(errors="backslashreplace").decode()
        inner = output._replace(text=text, max_view_chars=max(output.max_view_chars // len(texts), 1000), embedded=True)
        _, found = kinds.first_draft(inner)
        drafts.append(found if found and len(found.text) < len(text) else Draft(text, (), lossless=True))
    operations = dict.fromkeys([AppliedOperation.JSON_CLEANUP, *(step for one in drafts for step in one.operations)])
    return Draft("\n\n".join(one.text for one in drafts), tuple(operations), len(drafts) == 1 and drafts[0].lossless)
