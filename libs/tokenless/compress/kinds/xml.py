"""XML from tools and APIs, read as data. A test report is a data file; any other XML file is configuration."""

import re
from itertools import groupby
from typing import TYPE_CHECKING, Any

from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

CONTENT_TYPE = ContentType.PLAIN_TEXT
DATA_FILE = True

_REPORTS = ("testsuites", "testsuite", "test-run", "test-results", "testng-results", "assemblies", "TestRun")
_TEXT = "#text"


def recognises(output: Output) -> bool:
    """Text that starts with a declaration or a tag and ends with a closing tag."""
    return bool(
        re.match(r"\s*<(?!html)[?A-Za-z]", output.text[:200]) and re.search(r"</[\w:.-]+>\s*\Z", output.text[-200:])
    )


def draft(output: Output) -> Draft | None:
    """Elements as objects, and repeated elements as tables. A report's passing tests are counted."""
    from xml.parsers.expat import ExpatError

    from tokenless.compress.records import junit
    from tokenless.compress.records.fit import fit
    from tokenless.compress.records.writer import Writer

    exact = Draft(output.text, (), lossless=True)
    if "<!ENTITY" in output.text:
        return exact
    try:
        root, commented = _parse(output.text)
        report = root.tag in _REPORTS
        if not report and (output.printed_file or commented):  # comments are the mark of a file that people edit
            return exact
        if report and output.may_omit:
            text = junit.outline(root, output.max_view_chars)
            return Draft(text, (AppliedOperation.BUILD_LOG_REDUCTION,), lossless=False)
        if commented:
            return exact
        document = {root.tag: _data(root)}
    except (ExpatError, UnicodeError):
        return None
    except ValueError:
        return exact
    writer = Writer(document)
    return fit(output, writer, lambda: writer.document(document))


def _parse(text: str) -> tuple["Element", bool]:
    """The tree, with names as they are written, and whether it has comments or processing instructions."""
    from xml.etree.ElementTree import TreeBuilder
    from xml.parsers import expat

    builder, parser = TreeBuilder(), expat.ParserCreate()
    comments: list[str] = []
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.CommentHandler = builder.data, comments.append
    parser.ProcessingInstructionHandler = lambda target, _: comments.append(target)
    parser.Parse(text.lstrip(), True)
    return builder.close(), bool(comments)


def _data(element: "Element") -> Any:
    """An element's text if it has nothing else, or else an object. Raises `ValueError` for marked-up prose."""
    from tokenless.compress.jsontext import RepeatedKey, literal

    text = element.text or ""
    if not len(element) and not element.attrib:
        return literal(text)
    members: dict[str, Any] = {"@" + name: literal(value) for name, value in element.attrib.items()}
    if text.strip():
        members[_TEXT] = literal(text)
    if any(child.tail and child.tail.strip() for child in element):
        raise ValueError("text between elements")
    for tag, run in groupby(element, lambda child: child.tag):
        values = list(map(_data, run))
        members[RepeatedKey(tag) if tag in members else tag] = values if len(values) > 1 else values[0]
    return members
