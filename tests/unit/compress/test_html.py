import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress.kinds import html
from tokenless.compress.view import Output

PROSE = "<p>The ledger service settles every open invoice\n   at midnight and retries twice.</p>"
RULE = "Rule {} says that each ledger must balance at midnight."


def page(body):
    return f"<!DOCTYPE html><html><head><title>Ledger</title><script>track()</script></head><body>{body}</body></html>"


def view(body, **options):
    return html.draft(Output(page(body), **options)).text


def test_content_stays_and_furniture_is_counted():
    text = view(
        '<nav><a href="/">Home</a></nav><div role="alert">This version is old</div>'
        f"<main><h1>Ledger</h1>{PROSE}<pre>if x:\n\n\n    <b>go</b>()</pre><aside>Mind the time zone.</aside>"
        "<table><tr><th>Flag</th><th>Default</th></tr><tr><td>retries</td><td>10<sup>2</sup></td></tr></table></main>"
        "<footer>Careers</footer>"
    )
    for kept in (
        "version is old",
        "# Ledger",
        "invoice at midnight",
        "if x:\n\n\n    go()",
        "time zone",
        "| retries | 10^2^ |",
    ):
        assert kept in text
    assert "Home" not in text
    assert text.endswith("[HTML as Markdown; omitted: 2 navigation or side blocks, 1 script]\n")


def test_a_furniture_name_alone_removes_nothing():
    assert "Build 41 failed" in view(f'<div class="header">Build 41 failed</div>{PROSE * 3}')


def test_hidden_tabs_forms_and_folded_sections_are_content():
    text = view(
        f'{PROSE}<div hidden>apt</div><details><summary>More</summary>brew</details><form><input name="q"></form>'
    )
    assert all(word in text for word in ("apt", "brew", "name=q"))


def test_an_index_keeps_its_link_targets_and_an_article_counts_them():
    links = "".join(f'<p><a href="/files/{n}/download">release-{n}.tar.gz</a></p>' for n in range(60))
    assert "[release-7.tar.gz](/files/7/download)" in view(links)
    assert "60 link targets" in view(PROSE * 30 + links)


def test_icons_in_cells_stay_distinct():
    rows = "".join(f'<tr><td>{name}</td><td><img src="/i/icon-{name}.png"></td></tr>' for name in ("yes", "no"))
    assert "| no | ![no] |" in view(f"{PROSE}<table>{rows}</table>")


def test_a_layout_table_becomes_paragraphs():
    text = view(f"<table><tr><td>left</td><td><h1>Right</h1>{PROSE}</td></tr></table>")
    assert "left\n\n# Right\n" in text


def test_a_long_page_keeps_every_heading():
    text = view("".join(f"<h2>Part {n}</h2>{PROSE * 20}" for n in range(20)), max_view_chars=6_000)
    assert len(text) <= 6_000
    assert all(f"## Part {n} [lines {20 * n + 1}-{20 * n + 20 + (n == 19)}]\nThe ledger" in text for n in range(20))
    assert text.count("lines omitted]") == 20


def test_a_long_reference_loses_its_examples_before_any_entry():
    entries = "".join(f"<p>{RULE.format(n)}</p><pre>{'check()' * 20}</pre>" for n in range(100))
    text = view(entries, max_view_chars=7_000)
    assert all(RULE.format(n) in text for n in range(100))
    assert "[100 code samples omitted]" in text


def test_http_headers_stay():
    output = Output("HTTP/1.1 404 Not Found\r\nServer: x\r\n\r\n" + page(PROSE))
    assert html.recognises(output)
    assert html.draft(output).text.startswith("HTTP/1.1 404 Not Found\r\nServer: x")


@pytest.mark.parametrize(
    "output",
    [
        Output(page(PROSE + "{% for x in y %}")),
        Output(page(PROSE + '<a href="{{ url }}">x</a>')),
        Output(page(PROSE + "<?php echo $x ?>")),
        Output(page(PROSE + "<%= x %>")),
        Output(page('<div id="root"></div>')),
        Output(page(PROSE), command="git show HEAD:index.html"),
        Output(page(PROSE), tool_name="mcp__github__get_file_contents"),
        Output(page(PROSE), may_omit=False),
    ],
)
def test_source_stays_exact(output):
    assert html.draft(output).text == output.text


def test_a_page_about_templates_is_a_page():
    assert "```\n{% for x in y %}\n```" in view(PROSE + "<pre>{% for x in y %}</pre>")


@pytest.mark.parametrize("text", ["<div>fragment</div>", '<?xml version="1.0"?><project/>', 'PAGE = "<html>"'])
def test_other_text_is_not_claimed(text):
    assert not html.recognises(Output(text))


@pytest.mark.parametrize("opening", ["<div>", "<DIV/>", "<div></span>"])
def test_absurd_nesting_is_declined(opening):
    assert html.draft(Output(page(opening * 100_000 + PROSE))) is None


TAGS = [
    "a href=#x",
    "a href=/x",
    "b",
    "ul",
    "li",
    "h2",
    "table",
    "tr",
    "td",
    "th",
    "caption",
    "pre",
    "sup",
    "div",
    "nav",
    "main",
    "img",
    "svg",
    "p",
    "code",
    "input name=q",
]


@given(
    st.lists(st.sampled_from([f"<{tag}>" for tag in TAGS] + [f"</{tag}>" for tag in TAGS] + ["word", "¶"]), max_size=40)
)
def test_tag_soup_never_loses_the_content_before_it(soup):
    assert "settles every open invoice" in view(f"<main>{PROSE * 3}{''.join(soup)}")


def test_a_page_that_the_converter_takes_for_binary_data_stays_as_it_is():
    page = "<html><body><p>" + "word \x01\x02\x03 " * 200 + "</p></body></html>"
    assert html.draft(Output(page)).text == page


@pytest.mark.parametrize("markup", ["</x{}>", " a{}=1"])
def test_a_page_with_names_without_end_is_left_to_a_cheaper_kind(markup):
    page = "<html><body><p>Some words to read, and more of them, and yet more.<p "
    assert html.draft(Output(page + "".join(map(markup.format, range(6_000))) + ">")) is None


def test_a_long_manual_keeps_every_heading_and_how_every_paragraph_starts():
    more = " The rest only explains it." * 12
    rules = "".join(f"<h2>Part {at}</h2>" * (at % 5 == 0) + f"<p>{RULE.format(at)}{more}</p>" for at in range(50))
    text = view(rules + "<pre>" + "step()\n" * 99 + "</pre>", max_view_chars=8000)
    assert 6000 < len(text) <= 8000
    assert all(RULE.format(at) in text and f"## Part {at - at % 5}" in text for at in range(50))
    assert text.count(". […]") == 50
    assert f"[{99 - text.count('step()')} lines omitted]\n```" in text


def test_controls_in_a_code_sample_are_not_code():
    assert "```\none()\n\ntwo()\n```" in view(
        f"{PROSE}<pre><code>one()</code><code>two()</code><button>copy</button></pre>"
    )


def test_a_heading_whose_links_went_says_so():
    text = view(f'{PROSE * 3}<h2>See also</h2> <div class="related"><a href="/tax">Tax</a></div>')
    assert "## See also\n\n[links omitted]" in text


def test_a_page_within_a_string_gives_no_line_numbers():
    body = "".join(f"<h2>Part {n}</h2>{PROSE * 20}" for n in range(20))
    assert "[lines " not in view(body, max_view_chars=6_000, embedded=True)
