"""One JSON document, also when it arrives inside a string or an MCP text block."""

import re
from typing import Any

from tokenless.compress import jsontext
from tokenless.compress.view import ContentType, Draft, Output

CONTENT_TYPE = ContentType.JSON
DATA_FILE = False


def recognises(output: Output) -> bool:
    """Text that starts and ends as a JSON object, array or string does, and is not a record per line."""
    head = output.text[:4000].lstrip()
    opens = re.match(r'\{\s*"|\[\s*(?:[{\["]|(?:-?[\d.]+|null|true|false)\s*,)|"[{\[]', head)
    if not opens or not output.text[-200:].rstrip().endswith(("}", "]", '"')):
        return False
    return not re.search(r"\}\s*?\n\{", output.text[:200_000])


def draft(output: Output) -> Draft | None:
    """Objects as `key=value` and arrays of records as tables."""
    from tokenless.compress.records.fit import fit
    from tokenless.compress.records.writer import Writer

    try:
        document = jsontext.loads(output.text)
        if type(document) is str:
            document = jsontext.loads(document)
    except (ValueError, RecursionError):
        return None
    if texts := _text_blocks(document):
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
    from tokenless.compress import kinds
    from tokenless.compress.view import AppliedOperation

    # A server that returns a list sends a block for each item.
    if len(texts) > 1 and all(text.startswith("{") for text in texts):
        joined = draft(output._replace(text="[" + ",".join(texts) + "]"))
        if joined:
            return joined
    drafts = []
    for text in texts:
        text = text.encode(errors="backslashreplace").decode()
        inner = output._replace(text=text, max_view_chars=max(output.max_view_chars // len(texts), 1000))
        found = next(filter(None, (kind.draft(inner) for kind in kinds.recognising(inner))), None)
        drafts.append(found if found and len(found.text) < len(text) else Draft(text, (), lossless=True))
    operations = dict.fromkeys([AppliedOperation.JSON_CLEANUP, *(step for one in drafts for step in one.operations)])
    return Draft("\n\n".join(one.text for one in drafts), tuple(operations), all(one.lossless for one in drafts))
