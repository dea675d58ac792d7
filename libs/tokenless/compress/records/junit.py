"""A test report in XML as an outline: its totals, every test that did not pass, and a count of those that did."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from tokenless.compress.records import notation, prose
from tokenless.compress.view import omitted

_CASES = ("testcase", "test-case", "test", "test-method", "UnitTestResult")
_SUITES = ("testsuite", "test-suite", "collection", "class")
_VERDICTS = ("result", "outcome", "status")
_PASSED = ("passed", "pass", "success", "run", "completed")
_OUTPUT = ("system-out", "system-err", "output", "Output", "reporter-output")
_SETTINGS = ("properties", "settings", "categories", "traits", "params", "TestDefinitions", "TestEntries")
_OUTPUT_CHARS = 1000
_FAILURE_CHARS = 3000


def outline(report: Element, max_chars: int) -> str:
    """A line for each element that is left once the passing tests are taken out of `report`."""
    passes: dict[Element, int] = {}
    _drop_passes(report, passes)
    ids = _drop_ids(report)
    texts = sum(bool(element.text and element.text.strip()) for element in report.iter())
    text_chars = max(max_chars // 2 // max(texts, 1), 200)
    return "\n".join([*_lines(report, passes, text_chars, set(), ""), *[omitted(ids, "GUID")] * bool(ids), ""])


def _drop_ids(report: Element) -> int:
    """Remove the GUIDs that tie one part of a report to another, and count them."""
    is_id = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}").fullmatch
    found = [(element, name) for element in report.iter() for name, value in element.items() if is_id(value)]
    found = [(element, name) for element, name in found if not name.lower().endswith(("name", "message"))]
    for element, name in found:
        del element.attrib[name]
    return len(found)


def _drop_passes(element: Element, passes: dict[Element, int]) -> None:
    """Remove passing tests, and suites that hold nothing else, and count them against their parent."""
    kept = []
    passes[element] = 0
    for child in element:
        if child.tag in _CASES and _passed(child):
            passes[element] += child.get("is-config") != "true"  # TestNG lists set-up methods among the tests
            continue
        _drop_passes(child, passes)
        if passes[child] and child.tag in _SUITES and _passed(child):
            passes[element] += passes[child]
        else:
            kept.append(child)
    element[:] = kept


def _passed(element: Element) -> bool:
    if (status := element.find("status")) is not None:  # Robot Framework's verdict follows the steps of its test
        return status.get("status") == "PASS"
    verdicts = [element.attrib[name].lower() for name in _VERDICTS if name in element.attrib]
    troubled = any(element.get(name, "0") != "0" for name in ("failures", "errors", "failed"))
    judged = verdicts or element.tag in ("testcase", *_SUITES)
    # A test that passed with an `exception` was expecting it.
    quiet = all(child.tag in (*_OUTPUT, *_SETTINGS) or (verdicts and child.tag == "exception") for child in element)
    return bool(judged) and quiet and not troubled and all(verdict in _PASSED for verdict in verdicts)


def _lines(element: Element, passes: dict[Element, int], limit: int, said: set[str], indent: str) -> Iterator[str]:
    """An attribute that only repeats its suite's name or file, or the text below it, is not said again."""
    text = (element.text or "").strip()
    if element.tag in _SETTINGS and len(element) > 3:
        yield f"{indent}{element.tag} {omitted(len(element), 'item')}"
        return
    if element.tag in _OUTPUT and not text and not len(element):
        return
    text = prose.shorten(text, min(limit, _OUTPUT_CHARS if element.tag in _OUTPUT else _FAILURE_CHARS))
    attributes = [
        f"{name}={notation.text(prose.shorten(value, limit))}"
        for name, value in element.attrib.items()
        if name == "name" or len(value) < 12 or not (value in said or value in text)
    ]
    line = indent + " ".join([element.tag, *attributes])
    yield line if not text else f"{line}:\n{text}" if "\n" in text else f"{line}: {text}"
    for child in element:
        yield from _lines(child, passes, limit, {*element.attrib.values()}, indent + " ")
    if passes[element]:
        yield f"{indent} {omitted(passes[element], 'passing test')}"
