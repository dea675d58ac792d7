"""A web page as Markdown: its title and main content, with a note on the furniture that was left out."""

import re

from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output

CONTENT_TYPE = ContentType.HTML
DATA_FILE = False

_SAMPLE_CHARS = 16_000
_PAGE_START = re.compile(
    r"(?P<headers>(?:HTTP/[\d.]++ \d{3}[^\n]*+\n(?:[\w-]++:[^\n]*+\n)*+\r?\n)*+)"
    r"\s*+(?:(?><\?xml.*?>|<!--.*?-->)\s*+)*+<(?:!doctype\s++html|html)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_SHOWS_SOURCE = r"\b(?:git|hg|svn)\b.{0,200}\b(?:show|cat)\b|raw\.githubusercontent\.com|/raw/"
READS_FILES = r"(?i)(?:read|get|view)\w{0,8}file|file_?content"


def recognises(output: Output) -> bool:
    """Whether the text is a whole page, perhaps after HTTP headers. A fragment is more likely source."""
    return _PAGE_START.match(output.text, 0, _SAMPLE_CHARS) is not None


def is_source(output: Output) -> bool:
    """Whether the command or the tool fetches a repository's files."""
    return bool(re.search(_SHOWS_SOURCE, output.command) or re.search(READS_FILES, output.tool_name))


def draft(output: Output) -> Draft | None:
    """The page as Markdown, or as it is if it may be someone's source: Markdown cannot be edited back into HTML."""
    exact = Draft(output.text, (), lossless=True)
    start = _PAGE_START.match(output.text, 0, _SAMPLE_CHARS)
    if start is None or is_source(output) or not output.may_omit:
        return exact

    from tokenless.compress.pages.markdown import as_markdown, is_too_large

    headers, html = start["headers"], output.text[start.end("headers") :]
    if is_too_large(html):
        return None
    first_line = None if output.embedded else 1 + headers.count("\n")
    markdown = as_markdown(html, output.max_view_chars - len(headers), first_line)
    if markdown is None:
        return exact
    return Draft(headers + markdown, (AppliedOperation.HTML_EXTRACTION,), lossless=False)
