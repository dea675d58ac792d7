"""CSV, drawn tables, XML, YAML and accessibility trees: what each recognises, and what it leaves alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.record_views import decode_text
from tokenless.compress import engine
from tokenless.compress.kinds import delimited, fixed_width, json_document, json_lines, xml, yaml
from tokenless.compress.view import Output

ROWS = [["host", "zone", "state"], *([f"db-{at}", "eu-west", "drained" if at == 7 else "up"] for at in range(30))]
TABLE = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
CSV = "".join(",".join(row) + "\n" for row in ROWS)
POD = """\
kind: Pod
metadata:
  name: web
  created: "2026-01-05T10:00:00Z"
spec:
  replicas: 010
  port: "80"
  args:
  - --verbose
status:
  reason: null
"""


def shown(text, **options):
    view = engine.best_view(Output(text, **options), "Retrieve it.").view
    return view.draft.text if view else text


def ends(text):
    return [text[at:].strip() for at in range(30)]


def drawn(text):
    assert fixed_width.recognises(Output(text))
    return decode_text(fixed_width.draft(Output(text)).text)


@pytest.mark.parametrize(
    "saved",
    [
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("db-3,", "\n,,\ndb-3,") + "\n\n",
        CSV.replace("eu-west", '"eu-west"'),
        CSV.rstrip(),
    ],
)
def test_csv_reads_the_same_however_it_was_saved(saved):
    assert decode_text(shown(saved, printed_file=True)) == [TABLE]


@pytest.mark.parametrize(
    "saved",
    [CSV.replace("\n", ",\n"), "sep=;\n" + CSV.replace(",", ";"), CSV.replace(",", ", "), CSV.replace(",", "|")],
)
def test_csv_reads_the_same_whatever_parts_its_cells(saved):
    assert decode_text(shown(saved, printed_file=True)) == [TABLE]


def test_a_long_cell_of_a_flat_table_stays_whole():
    lines = " ".join(map(str, range(200)))
    text = shown(CSV.replace("state", "state,lines").replace("up", "up,{}").replace("ed", "ed,{}").format(*ends(lines)))
    assert all(cell in text for cell in ends(lines))


def test_a_total_under_a_rule_is_the_last_row():
    header, *rows = (f"{host:<8}{zone:<10}{state}" for host, zone, state in [*ROWS, ["TOTAL", "", "29"]])
    text = "\n".join([header, "-" * 24, *rows[:-1], "-" * 24, rows[-1], "1 host was skipped\n"])
    assert drawn(text) == [[*TABLE, {"host": "TOTAL", "zone": "", "state": "29"}], "1 host was skipped"]


def test_a_title_and_a_footer_stay_as_they_are():
    assert decode_text(shown(f"Hosts, May\n\n{CSV}30 hosts\n")) == ["Hosts, May", "", TABLE, "30 hosts"]


def test_a_ragged_csv_is_not_forced_into_columns():
    assert delimited.draft(Output(CSV * 2 + "a,b,c,d\n" + CSV)) is None


def test_the_first_row_of_headless_data_is_not_made_a_header():
    assert delimited.draft(Output(CSV.partition("\n")[2])) is None


def test_fault_14_a_long_csv_keeps_its_rare_row_and_its_extremes():
    rows = [f"u{at},{'suspended' if at == 5555 else 'active'},{-3 if at == 7000 else at % 90}\n" for at in range(9000)]
    text = shown("user,status,credit\n" + "".join(rows))
    assert all(part in text for part in ("u5555", "active ×8999, suspended ×1", "u7000 -3", "-3 to 89"))


def test_aligned_columns_keep_names_of_two_words_empty_cells_and_spaces():
    rows = [
        ("CONTAINER ID", "PORTS", "STATUS"),
        *((f"3f2a9c1b7d0{at}", "80/tcp" * (at % 2), "Up 2 hours") for at in range(5)),
    ]
    text = "".join(f"{first:<15}{second:<9}{third}\n" for first, second, third in rows)
    assert drawn(text) == [[dict(zip(rows[0], row, strict=True)) for row in rows[1:]]]


def test_a_wide_value_that_pushes_its_row_aside_stays_whole():
    text = """\
USER   PID  TTY   VSZ  RSS COMMAND
root     1  ?    1280   66 /sbin/init splash
root     2  ?       0    0 [kthreadd]
ann    977  tty1 9912345678 4410 node server.js
ann    980  tty1  700   12 bash
"""
    row = {"USER": "ann", "PID": "977", "TTY": "tty1", "VSZ": "9912345678", "RSS": "4410", "COMMAND": "node server.js"}
    assert drawn(text)[0][2] == row


@pytest.mark.parametrize(
    ("bar", "rule"), [("|", "+-------+---------+---------+"), ("│", "├───────┼─────────┼─────────┤")]
)
def test_ruled_tables_lose_their_rules_and_keep_their_totals(bar, rule):
    header, *rows = (f"{bar} {host:<5} {bar} {zone:<7} {bar} {state:<7} {bar}" for host, zone, state in ROWS)
    assert drawn("\n".join([rule, header, rule, *rows, rule, "30 rows in set\n"])) == [TABLE, "30 rows in set"]


def test_source_that_holds_a_table_is_declined():
    table = "".join(f"{host:<8}{zone:<10}{state}\n" for host, zone, state in [("Host", "Zone", "State"), *ROWS[1:]])
    assert fixed_width.draft(Output(f'"""\n{table}\n"""\n' + "count += 1\n" * 80)) is None


def test_a_markdown_document_stays_exact():
    text = "# Hosts\n\n| a | b | c |\n| --- | --- | --- |\n" + "".join(f"| {' | '.join(row)} |\n" for row in ROWS)
    assert shown(text, printed_file=True) == text
    assert not fixed_width.recognises(Output(text))


@pytest.mark.parametrize(
    "text",
    [
        "import (\n" + "".join(f"\tpackage{at}\n" for at in range(50)),
        "First, we read it\n" * 30,
        "red, green, blue,\n" * 30,
        "".join(f"NAME_{at:<4} =  value_{at}\n" for at in range(30)),
        "".join(f"- name: step {at}\n  run: make\n\n" for at in range(30)),
        "Name:     web\nCreated:  2026-01-05 10:00:00\nLabels:\n  app=web\n  tier=front\n",
    ],
)
def test_code_prose_and_configuration_are_not_tables(text):
    assert not any(kind.recognises(Output(text)) for kind in (delimited, fixed_width, yaml, xml, json_document))


def test_yaml_scalars_stay_as_written():
    assert 'spec{replicas=010 port="80" args=[--verbose]}\nstatus{reason=null}' in yaml.draft(Output(POD)).text


@pytest.mark.parametrize(
    "text", [POD.replace("web", "web  # not api"), POD.replace("web", "&n web"), f"{POD}---\nA post.\n"]
)
def test_yaml_that_people_wrote_is_declined(text):
    assert yaml.draft(Output(text)) is None


def test_a_test_report_keeps_totals_failures_and_skips_and_counts_passes():
    passing = "".join(f'<testcase name="ok{at}"><system-out>fine</system-out></testcase>' for at in range(40))
    report = f"""<testsuites tests="82" failures="1"><testsuite name="cart">{passing}</testsuite>
    <testsuite name="pay" failures="1">{passing}<testcase name="later"><skipped/></testcase>
    <testcase name="refund"><failure message="got 3">pay.py:9: 3 &lt; 4</failure></testcase></testsuite></testsuites>"""
    assert shown(report, printed_file=True).splitlines() == [
        "testsuites tests=82 failures=1",
        " testsuite name=pay failures=1",
        "  testcase name=later",
        "   skipped",
        "  testcase name=refund",
        '   failure message="got 3": pay.py:9: 3 < 4',
        "  [40 passing tests omitted]",
        " [40 passing tests omitted]",
        "Retrieve it.",
    ]


@pytest.mark.parametrize(
    ("report", "passing", "failing"),
    [
        (
            '<test-run><test-suite result="Failed">{}</test-suite></test-run>',
            '<test-case name="fine" result="Passed"><properties><property name="a"/></properties></test-case>',
            '<test-case name="refund" result="Failed"><failure><message>got 3</message></failure></test-case>',
        ),
        (
            '<assemblies><assembly><collection failed="1">{}</collection></assembly></assemblies>',
            '<test name="fine" result="Pass"/>',
            '<test name="refund" result="Fail"><failure><message><![CDATA[got 3]]></message></failure></test>',
        ),
        (
            '<testng-results><suite><test><class name="Pay">{}</class><!-- Pay --></test></suite></testng-results>',
            '<test-method name="fine_setup" status="PASS" is-config="true"/>'
            '<test-method name="fine" status="PASS"><exception class="Expected"/><reporter-output/></test-method>',
            '<test-method name="refund" status="FAIL"><exception><message>got 3</message></exception></test-method>',
        ),
        (
            '<TestRun xmlns="urn:example"><Results>{}</Results></TestRun>',
            '<UnitTestResult testName="fine" outcome="Passed"/>',
            '<UnitTestResult testId="f1f1f1f1-0000-4000-8000-00000000fade" testName="refund" outcome="Failed">'
            "<Output><ErrorInfo><Message>got 3</Message></ErrorInfo></Output></UnitTestResult>",
        ),
        (
            '<robot generator="Robot"><suite>{}<status status="FAIL"/></suite></robot>',
            '<test name="fine"><kw name="Log"><status status="PASS"/></kw><status status="PASS"/></test>',
            '<test name="refund"><kw name="Pay"/><status status="FAIL">got 3</status></test>',
        ),
    ],
    ids=["nunit", "xunit", "testng", "trx", "robot"],
)
def test_each_format_of_report_keeps_its_failure_and_counts_its_passes(report, passing, failing):
    text = shown(report.format(passing * 20 + failing), printed_file=True)
    assert all(part in text for part in ("refund", "got 3", "[20 passing tests omitted]"))
    assert not any(part in text for part in ("fine", "fade"))


@pytest.mark.parametrize(
    ("root", "item"),
    [('timestamp="1800000000"', '<line number="{}" hits="1"/>'), ("", '<error line="{}" severity="warning"/>')],
)
def test_a_printed_report_of_any_tool_is_data(root, item):
    text = shown(f"<report {root}><!-- made -->{''.join(map(item.format, range(60)))}</report>", printed_file=True)
    assert "60 rows" in text
    assert "[1 comment omitted]" in text


def test_an_element_of_marked_up_text_keeps_its_tags_and_marked_up_prose_stays_exact():
    items = "".join(f"<item><id>{at}</id><year>2026</year></item>" for at in range(30))
    assert '"<title>On <i>E. coli</i> cells</title>"' in shown(
        f"<a><title>On <i>E. coli</i> cells</title>{items}</a>", command="efetch"
    )
    book = "<book>" + "<para>Call <code>open</code> before any other function.</para>" * 30 + "</book>"
    assert shown(book) == book


def test_other_xml_is_folded_unless_it_is_a_file_or_expands_entities():
    text = "<list>\n" + "".join(f"  <item><key>k{at}</key><size>{at}</size></item>\n" for at in range(30)) + "</list>"
    assert "columns: key size\nk0 0\nk1 1\n" in shown(text, command="curl example.org")
    assert "columns: key size" in shown(text, tool_name="list_objects")
    assert "columns: key size" in shown(text.replace("<list>", "<list><at>2026-03-01T10:00:00Z</at>"))
    for origin in ({}, {"tool_name": "Bash"}, {"command": "git show HEAD:list.xml"}, {"printed_file": True}):
        assert shown(text, **origin) == text
    bomb = '<?xml version="1.0"?><!DOCTYPE list [<!ENTITY a "aaaa">]>' + text
    assert xml.draft(Output(bomb)).text == bomb


def test_an_accessibility_tree_keeps_text_cells_and_every_control():
    tree = """\
- generic [ref=e1]:
  - row "Tea Buy" [ref=e2]:
    - cell "Tea" [ref=e3]
    - cell [ref=e4]
    - cell "Buy" [ref=e5]:
      - button "Buy" [disabled] [ref=e6]
  - generic [ref=e7] [cursor=pointer]: Menu
  - 'link "Help: it''s here" [ref=e8] [cursor=pointer]':
    - /url: https://example.org/help
"""
    assert yaml.draft(Output(tree)).text.splitlines()[:3] == [
        'Tea |  | button "Buy" [disabled] [ref=e6]',
        "generic [ref=e7] Menu",
        'link "Help: it\'s here" [ref=e8] https://example.org/help',
    ]


pieces = st.sampled_from(
    [*'{}[]",;\t|│-+:#', "\n", "\n", "  ", "NAME", "a", "1", "-----", "<a>", "</a>", "- ", " [ref=e1]"]
)


@given(st.lists(st.lists(pieces, max_size=10).map("".join), max_size=5), st.booleans())
def test_no_text_makes_a_reader_raise(lines, may_omit):
    output = Output("\n".join(lines[:2] + lines[2:] * 6) + "\n", may_omit)
    for kind in (json_document, json_lines, xml, yaml, delimited, fixed_width):
        draft = kind.draft(output) if kind.recognises(output) else None
        assert draft is None or draft.lossless or may_omit
