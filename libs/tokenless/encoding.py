"""How bytes are read as text."""

import codecs


def is_utf16(data: bytes) -> bool:
    """Whether `data` is as Windows shells write it. Only the mark tells: `find . -print0` has a NUL second too."""
    return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def as_text(content: str | bytes, errors: str = "strict") -> str:
    """`content` as text, without the byte order mark of UTF-8 or UTF-16."""
    return (
        content if isinstance(content, str) else content.decode("utf-16" if is_utf16(content) else "utf-8-sig", errors)
    )
