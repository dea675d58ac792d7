"""HTML to Markdown: prune the tree with selectolax, and convert what is left."""

import re
from collections import Counter

from html_to_markdown import ConversionError, ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborHTMLParser, LexborNode

from tokenless.compress.pages.abridge import abridged, with_line_ranges

_MAX_CHARS = 16_000_000
_MAX_NESTING = 300
"""With the uncounted tags between, this stays within the 1,024 levels below which the converter drops text."""
_MAX_NAMES = 5_000
_MIN_TEXT_CHARS = 40
_LINK_SHARE = 0.1
"""How much link addresses may add to the text of a page that is not mainly links."""
_RESERVED_CHARS = 300
_ICON_NAME_CHARS = 40

_NESTING_TAG = re.compile(
    r"<(/?)(?!(?:a|p|li|d[dt]|t[dhr]|option|br|hr|img|input|meta|link|col|wbr|area|source|param"
    r"|path|rect|circle|ellipse|line|polygon|polyline|use|stop)\b)([a-z][\w-]*+)"
)
"""Any tag but those that are empty or close themselves."""
_TEMPLATE_SYNTAX = re.compile(
    r"\{%|\{\{[^{}]{1,200}\}\}|<(?:!--)?\?(?:php|=)|&lt;%|\s(?:th:[a-z]+|v-(?:if|for))=|@model\b"
)
_NOT_TEXT = ["script", "style", "svg", "template", "iframe", "canvas", "object"]
_CONTAINERS = {"div", "section", "article", "main", "nav", "header", "footer", "aside", "form", "ul", "table", "span"}
_LANDMARK_ROLES = {"navigation", "search", "banner", "contentinfo", "menu", "menubar"}
_FURNITURE_NAME = re.compile(
    r"(?<![a-z])(?:nav(?:bar|box|igation|header|footer|links)?|menu|sidebar|sphinxsidebar|breadcrumbs?|footer|header"
    r"|aside|toc|related|share|social|catlinks|editsection|skip|jump|toolbar)(?![a-z])"
)
_OPTIONS = ConversionOptions(
    bullets="-",
    compact_tables=True,
    extract_metadata=False,
    expand_abbreviations=False,
    hidden_content="all",  # closed tabs and folded sections hold content too
    sub_symbol="~",
    sup_symbol="^",
    preprocessing=PreprocessingOptions(enabled=False),
)


def is_too_large(html: str) -> bool:
    """Whether `html` is beyond the parser, which takes time quadratic in the depth and in the number of names."""
    if len(html) > _MAX_CHARS:
        return True
    for long_tag in re.findall(r"<[a-zA-Z][^<>]{10000,}+", html):
        if len(re.sub(r"\"[^\"]*+\"|'[^']*+'", "", long_tag).split()) > _MAX_NAMES:
            return True
    opened: Counter[str] = Counter()
    depth = 0
    for closes, tag in _NESTING_TAG.findall(html.lower()):
        step = -min(opened[tag], 1) if closes else 1
        opened[tag] += step
        depth += step
        if depth > _MAX_NESTING or len(opened) > _MAX_NAMES:
            return True
    return False


def as_markdown(html: str, max_chars: int, first_line: int | None) -> str | None:
    """The page for reading, or None if its markup is the point: a template, or the empty shell of an application."""
    tree = LexborHTMLParser(html)
    title = " ".join(node.text().split()) if (node := tree.css_first("head > title")) else ""
    scripts, images = len(tree.css("script")), len(tree.css("img, svg, canvas"))
    tree.strip_tags(_NOT_TEXT, recursive=True)
    if tree.body is None or _size(tree.body) < _MIN_TEXT_CHARS or _is_template(html, tree):
        return None
    content = tree.body
    blocks = _remove_furniture(content)
    addresses = _thin_links(content, max_chars)
    _unwrap_layout_tables(content)
    _images_as_text(content)
    _simplify(content)
    try:
        markdown = _tidy(convert(_unwrapped(content.html or ""), _OPTIONS).content or "")
    except ConversionError:  # it takes many control characters for binary data
        return None
    if title not in markdown[:_RESERVED_CHARS]:
        markdown = f"Title: {title}\n{markdown}"
    counts = {"navigation or side block": blocks, "link target": addresses, "image": images, "script": scripts}
    left_out = ", ".join(f"{count} {unit}{'s' * (count > 1)}" for unit, count in counts.items() if count)
    note = f"[HTML as Markdown; omitted: {left_out}]" if left_out else "[HTML as Markdown]"
    if len(markdown) > max_chars - _RESERVED_CHARS:
        placed = with_line_ranges(markdown, html, first_line) if first_line else markdown
        markdown = abridged(placed, max_chars - _RESERVED_CHARS)
    return f"{markdown}\n{note}\n"


def _is_template(html: str, tree: LexborHTMLParser) -> bool:
    """Template syntax in a page's code samples is only its subject."""
    if not any(
        mark in html for mark in ("{%", "{{", "<?php", "<?=", "<%", " th:", "\tth:", "v-if=", "v-for=", "@model")
    ):
        return False
    prose = tree.clone()
    prose.strip_tags(["pre", "code", "tt", "kbd", "samp", "textarea"], recursive=True)
    markup = prose.html or ""
    return len(_TEMPLATE_SYNTAX.findall(markup)) * 5_000 > len(markup)


def _size(node: LexborNode) -> int:
    return len(node.text(strip=True))


def _link_size(node: LexborNode) -> int:
    return sum(map(_size, node.css("a[href]")))


def _remove_furniture(body: LexborNode) -> int:
    """Prune `body` to its main content, and count the blocks of text that went."""
    whole = _size(body)
    mains = [(_size(node), node) for node in body.css("main, [role=main]")]
    size, main = max((pair for pair in mains if pair[0] * 4 >= whole), key=lambda pair: pair[0], default=(whole, body))
    furniture: list[LexborNode] = []
    pending = [main]
    while pending:
        for child in pending.pop().iter():
            if child.tag in _CONTAINERS:
                (furniture if _is_furniture(child, size) else pending).append(child)
    inner = main
    while inner.mem_id != body.mem_id and (outer := inner.parent):
        furniture += [node for node in outer.iter() if node.mem_id != inner.mem_id and not _is_notice(node)]
        inner = outer
    blocks = sum(_size(node) > 0 for node in furniture)
    for node in furniture:
        if _is_headed(node):
            node.insert_before("[links omitted]")
        node.decompose()
    return blocks


def _is_headed(node: LexborNode) -> bool:
    """Whether a heading comes just before `node`, and would seem to head nothing without it."""
    before = node.prev
    while before is not None and before.is_text_node and not _size(before):
        before = before.prev
    return before is not None and before.tag in ("h2", "h3", "h4") and _link_size(node) > 0


def _is_notice(node: LexborNode) -> bool:
    """Whether a block beside the main content holds the headline or a warning, such as of an outdated version."""
    notice = "h1, [role=alert], [role=status], [class*=warning], [id*=warning]"
    return node.css_first(notice) is not None and _link_size(node) * 2 <= _size(node)


def _is_furniture(node: LexborNode, content_size: int) -> bool:
    if node.tag == "ul" and len(links := node.css("li > a[href^='#'], li > p > a[href^='#']")) > 3:
        return sum(map(_size, links)) == _size(node)  # a table of contents, which the headings repeat
    attributes = node.attributes
    is_landmark = node.tag == "nav" or attributes.get("role") in _LANDMARK_ROLES
    if not is_landmark and not _FURNITURE_NAME.search(f"{node.tag} {attributes.get('class')} {node.id}".lower()):
        return False
    size = _size(node)
    if size * 2 > content_size or node.css_first("h1, pre"):
        return False
    # A name is weak evidence: an aside may be a footnote, and a "header" a table's. Being mostly links settles it.
    return is_landmark or _link_size(node) * 2 > size


def _thin_links(content: LexborNode, max_chars: int) -> int:
    """Keep addresses where they are the point of the page or cost little, other sites' first. Count the rest."""
    outward: list[LexborNode] = []
    inward: list[LexborNode] = []
    for link in content.css("a"):
        address, text = link.attrs.get("href") or "#", link.text(strip=True)
        if "#" in address and text in ("¶", "#", "§", "🔗", "↩", "^"):
            link.inner_html = ""
        if address.startswith(("#", "javascript:", "data:")) or text in ("", address, "¶", "§"):
            link.unwrap(delete_empty=True)
        else:
            (outward if re.match(r"[a-z]+:|//", address) else inward).append(link)
    size = _size(content)
    is_index = sum(map(_size, outward + inward)) * 2 > size
    room, dropped = size * (2 if is_index else _LINK_SHARE) + _RESERVED_CHARS, 0
    if size > max_chars and not is_index:
        room = 0  # every address would push out text
    for links in (outward, inward):
        cost = sum(len(link.attrs["href"] or "") for link in links)
        if cost <= room:
            room -= cost
            for link in links:
                if "title" in link.attrs:
                    del link.attrs["title"]
        else:
            dropped += len(links)
            for link in links:
                link.unwrap(delete_empty=True)
    return dropped


def _images_as_text(content: LexborNode) -> None:
    """An image becomes its description. An icon alone in a cell is the cell's value, so its file name stands in."""
    icons = []
    for image in content.css("img"):
        alt, cell = " ".join((image.attrs.get("alt") or "").split()), image.parent
        if not alt and cell is not None and cell.tag == "td" and not _size(cell):
            file = (image.attrs.get("src") or "").partition("?")[0].rpartition("/")[2].rpartition(".")[0]
            icons.append((image, re.split("[-_]", file[-_ICON_NAME_CHARS:])))
        else:
            image.replace_with(f"![{alt}]" if alt else "")
    names = [words for _, words in icons]
    # The words that all the names start with tell no icon from another.
    shared = next((at for at, words in enumerate(zip(*names, strict=False)) if len(set(words)) > 1), 0)
    for image, words in icons:
        image.replace_with(f"![{'-'.join(words[shared:])}]")


def _unwrap_layout_tables(content: LexborNode) -> None:
    """A table that only positions things would put whole articles on one line."""
    for table in content.css("table"):
        rows = [row for part in table.iter() for row in part.iter() if row.tag == "tr"]
        is_grid = len(rows) > 1 and any(len(list(row.iter())) > 1 for row in rows)
        holds_blocks = table.css_first("td table, td h1, td h2, td pre") is not None
        has_heads = any(cell.tag == "th" for row in rows for cell in row.iter())
        if has_heads or (is_grid and not holds_blocks and table.attrs.get("role") != "presentation"):
            continue
        _dissolve([cell for row in rows for cell in row.iter()], [*rows, *table.iter(), table])


def _dissolve(parts: list[LexborNode], wrappers: list[LexborNode]) -> None:
    """Leave the contents of `parts` as plain paragraphs."""
    for part in parts:
        part.insert_before(part.parser.create_node("p"))
        part.insert_after(part.parser.create_node("p"))
    for node in (*parts, *wrappers):
        node.unwrap(delete_empty=True)


def _simplify(content: LexborNode) -> None:
    """Drop markup that would cost tokens, or split a phrase, and tell a reader nothing."""
    for control in content.css("pre button, pre input"):  # such as "copy", which would read as code
        control.decompose()
    for sample in content.css("pre > code + code"):  # one for each language, of which a browser shows one
        sample.insert_before("\n\n")
    buttons: set[str | None] = set()
    for button in content.css("input[type=submit]"):
        if (label := button.attrs.get("value")) in buttons:
            button.decompose()
        buttons.add(label)
    for field in content.css("input:not([type=hidden]):not([type=checkbox]), textarea[name]:empty"):
        shown = [f"{key}={field.attrs[key]}" for key in ("name", "placeholder", "value") if field.attrs.get(key)]
        field.replace_with(f"[input {' '.join(shown)}]" if shown else "")
    for sections in content.css("ul"):
        if sections.css_first("h2, h3, h4"):  # a list of whole sections would indent the page
            _dissolve(list(sections.iter()), [sections])
    for mark in content.css("sup"):
        if mark.text(strip=True).startswith("["):  # a reference, not an exponent
            mark.unwrap()
    for node in content.css("b, strong, i, em, u, mark, cite, var, dfn, pre a, code a"):
        node.unwrap(delete_empty=True)


def _unwrapped(html: str) -> str:
    """Outside `pre`, a line break is only a space, and costs a token more than one."""
    parts = re.split(r"(?s)(<pre[ >].*?(?:</pre>|\Z))", html)
    parts[::2] = [re.sub(r"[ \t][ \t]++", " ", part.replace("\n", " ")) for part in parts[::2]]
    return "".join(parts)


def _tidy(markdown: str) -> str:
    """Outside code, blank lines and trailing spaces cost tokens and say little."""
    parts = re.split(r"(?ms)(^ *+```.*?(?:^ *+```$|\Z))", markdown)
    for index in range(0, len(parts), 2):
        text = "\n".join(line.rstrip(" ") for line in parts[index].replace("\xa0", " ").split("\n"))
        parts[index] = re.sub(r"\n\n\n++", "\n\n", text.replace("\n<!-- -->\n", ""))
    return "".join(parts).strip()
