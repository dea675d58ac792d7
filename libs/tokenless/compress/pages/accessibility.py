"""A browser tool's accessibility snapshot without its scaffolding: the text once, and every control with its ref."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NODE = r"""( *)- ('?)([\w/-]++)(?: "((?:[^"\\]++|\\.)*+)")?((?: \[[^\]]*+\])*+)\2(?::(?: (.*))?)?"""
_SCAFFOLDING = frozenset({"generic", "text", "table", "rowgroup", "row", "cell", "list", "listitem", "paragraph"})
_LINES = frozenset({"row", "listitem", "paragraph"})
"""Scaffolding whose content reads as one line."""
_NAMED_BY_CONTENT = frozenset({"row", "cell", "listitem", "link", "button", "heading", "columnheader"})
_MAX_DEPTH = 200
_MAX_LINE_CHARS = 400


class _Node(NamedTuple):
    role: str
    name: str
    attributes: str
    text: str
    children: list["_Node"]


def outline(text: str) -> str | None:
    """`text` with each tree in it thinned, or None if one nests too deep. Other lines stay as they are."""
    pattern = re.compile(_NODE)
    shown: list[str] = []
    root = _Node("generic", "", "", "", [])
    stack: list[tuple[int, _Node]] = []
    for line in [*text.split("\n"), ""]:
        match = pattern.fullmatch(line)
        if not stack and match and "[ref=" in line:
            stack = [(-1, root)]
        if stack and (match or line.startswith(" ")):
            indent = len(line) - len(line.lstrip(" "))
            node = _node(match) if match else _Node("text", "", "", line.strip(), [])
            while stack[-1][0] >= indent:
                stack.pop()
            stack[-1][1].children.append(node)
            stack.append((indent, node))
            if len(stack) > _MAX_DEPTH:
                return None
            continue
        shown += [*_lines(root), line]
        root.children.clear()
        stack = []
    return "\n".join(shown) + "[layout nodes, their refs and same-site link targets omitted]\n"


def _node(match: re.Match[str]) -> _Node:
    name = (match[4] or "").replace("''", "'") if match[2] else match[4] or ""
    return _Node(match[3], name, match[5], match[6] or "", [])


def _lines(node: _Node) -> Iterator[str]:
    if node.role == "/url":
        yield from [node.text] if "://" in node.text else []
        return
    parts = [list(_lines(child)) for child in node.children]
    inner = [line for part in parts for line in part]
    if node.role == "row" and 0 < sum(map(len, inner)) <= _MAX_LINE_CHARS:
        inner = [" | ".join(" ".join(part) for part in parts).strip()]
    text = [node.text] if node.text.strip("\"'|()·• ") else []
    attributes = node.attributes.replace(" [cursor=pointer]", "")
    # Scaffolding that shows a pointer is a control too, and any state is worth a line.
    if node.role in _SCAFFOLDING and node.attributes.count("[") <= ("[ref=" in node.attributes):
        name = [node.name] if node.name and not (inner and node.role in _NAMED_BY_CONTENT) else []
        content = name + text + inner
        one_line = node.role in _LINES and sum(map(len, content)) <= _MAX_LINE_CHARS
        yield from [" ".join(line.strip() for line in content)] if one_line and content else content
        return
    if node.role == "img" and not node.name and not inner:
        return
    head = node.role + (f' "{node.name}"' if node.name else "") + attributes
    content = [line for line in text + inner if line not in node.name]
    if len(content) <= 1:
        yield " ".join([head, *content])
    else:
        yield head + ":"
        yield from (" " + line for line in content)
