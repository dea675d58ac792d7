"""XML from tools and APIs, read as data. A file is data if it is a report, and else configuration."""

import re
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any

from tokenless.compress.kinds.html import is_source
from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output, omitted

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

CONTENT_TYPE = ContentType.PLAIN_TEXT
DATA_FILE = True

_REPORTS = ("testsuites", "testsuite", "test-run", "test-results", "testng-results", "assemblies", "TestRun", "robot")
_STAMPS = ("timestamp", "generated", "start")
_TEXT = "#text"
_SHELLS = r"(?i)^$|bash|shell|terminal|command|exec"
_SAMPLE_CHARS = 20_000


def recognises(output: Output) -> bool:
    """Text that starts with a declaration or a tag and ends with a closing tag."""
    return bool(
        re.match(r"\s*<(?!html)(?:[?A-Za-z]|!DOCTYPE (?!(?i:html)))", output.text[:200])
        and re.search(r"</[\w:.-]+>\s*\Z", output.text[-200:])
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
        root, comments = _parse(output.text)
        tests = root.tag in _REPORTS and (root.tag != "robot" or "generator" in root.attrib)  # URDF has that root too
        # Comments are the mark of a file that people edit.
        if (comments or _may_be_a_file(output, root)) and not tests and not _is_report(root):
            return exact
        if tests and output.may_omit:
            text = junit.outline(root, output.max_view_chars)
            return Draft(text, (AppliedOperation.BUILD_LOG_REDUCTION,), lossless=False)
        if (comments and not output.may_omit) or _is_prose(root, len(output.text)):
            return exact
        document = {root.tag: _data(root)}
    except (ExpatError, UnicodeError):
        return None
    writer = Writer(document, ordered=True)
    view = fit(output, writer, lambda: writer.document(document))
    return view._replace(text=f"{view.text}{omitted(comments, 'comment')}\n", lossless=False) if comments else view


def _may_be_a_file(output: Output, root: "Element") -> bool:
    """Whether someone may mean to edit this. Of XML whose origin is unknown, only a record of events is data."""
    if output.printed_file or is_source(output) or root.tag == "svg":
        return True
    has_origin = output.command or not re.search(_SHELLS, output.tool_name)
    return not has_origin and not re.search(r":(?<=\d\d:)\d\d:\d\d", output.text[:_SAMPLE_CHARS])


def _is_report(root: "Element") -> bool:
    """Whether a tool wrote this about one of its runs: it says when, or it lists findings by line."""
    if any(re.search(r"\d\d:\d\d|^\d{10}", root.get(name, "")) for name in _STAMPS):
        return True
    findings = (
        element.get("line", "").isdigit() and not {"severity", "message"}.isdisjoint(element.keys())
        for element in islice(root.iter(), 200)
    )
    return sum(findings) >= 3


def _is_prose(root: "Element", size: int) -> bool:
    """Whether much of a document is text between elements."""
    return _is_mixed(root) or 20 * sum(len(element.tail.strip()) for element in root.iter() if element.tail) > size


def _is_mixed(element: "Element") -> bool:
    return any(child.tail and child.tail.strip() for child in element)


def _parse(text: str) -> tuple["Element", int]:
    """The tree, with names as they are written, and the number of its comments and processing instructions."""
    from xml.etree.ElementTree import TreeBuilder
    from xml.parsers import expat

    builder, parser = TreeBuilder(), expat.ParserCreate()
    comments: list[str] = []
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.CommentHandler = builder.data, comments.append
    parser.ProcessingInstructionHandler = lambda target, _: comments.append(target)
    parser.Parse(text.lstrip(), True)
    return builder.close(), len(comments)


def _data(element: "Element") -> Any:
    """An element's text if it has nothing else, its XML if it is marked-up text, or else an object."""
    from xml.etree.ElementTree import tostring

    from tokenless.compress.jsontext import RepeatedKey, literal

    text = element.text or ""
    if not len(element) and not element.attrib:
        return literal(text)
    if _is_mixed(element):
        return tostring(element, "unicode").rstrip()
    members: dict[str, Any] = {"@" + name: literal(value) for name, value in element.attrib.items()}
    if text.strip():
        members[_TEXT] = literal(text)
    for tag, run in groupby(element, lambda child: child.tag):
        values = list(map(_data, run))
        members[RepeatedKey(tag) if tag in members else tag] = values if len(values) > 1 else values[0]
    return members
