"""What the view of a JSON document or stream says once, keeps and leaves out."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.record_views import comparable, decode
from tokenless.compress import engine, jsontext
from tokenless.compress.kinds import json_document, json_lines
from tokenless.compress.records import notation
from tokenless.compress.view import Output


def shown(text, **options):
    """What an agent would read."""
    view = engine.best_view(Output(text, **options), "Retrieve it.").view
    return view.draft.text if view else text


def view(document, **options):
    return json_document.draft(Output(document if isinstance(document, str) else json.dumps(document), **options)).text


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def users(count, **odd):
    return [{"id": at, "name": f"user-{at}", "status": odd.get(f"at{at}", "active")} for at in range(count)]


def tree(depth):
    return {"depth": depth, "children": [tree(depth - 1) for _ in range(3 * bool(depth))]}


def accounted_for(text):
    body = text.split("columns: ")[1].splitlines()[1:]
    gaps = [int(gap[1]) for line in body if (gap := re.fullmatch(r"\[(\d+) rows? omitted]", line))]
    return sum(gaps) + sum(not line.startswith(("[", "# ")) for line in body)


def test_fault_01_no_field_is_dropped_for_its_name():
    document = {"status": "failed", "logs": ["disk full on /var"], "stack": "prod-eu"}
    assert view(document) == 'status=failed\nlogs=["disk full on /var"]\nstack=prod-eu\n'


def test_fault_02_nulls_and_empties_are_answers():
    assert view({"user": "ann", "deleted_at": None, "roles": []}) == "user=ann\ndeleted_at=null\nroles=[]\n"


def test_fault_03_array_positions_never_move():
    assert view({"rows": [[1, None, 30], [2, "", 41]]}) == 'rows=[[1 null 30] [2 "" 41]]\n'


def test_fault_04_a_printed_json_file_stays_exact():
    text = json.dumps({"name": "svc", "proxy": None, "plugins": users(30)}, indent=2)
    assert shown(text, printed_file=True) == text != shown(text)


@pytest.mark.parametrize("number", ["123456789012345678901234567890", "12345678901234567.89", "1.10", "-0", "1e400"])
def test_fault_05_numbers_stay_as_written(number):
    assert view(f'{{"n": {number}}}') == f"n={number}\n"


def test_fault_06_repeated_keys_all_survive():
    assert view('{"Set-Cookie":"a=1","Set-Cookie":"b=2"}') == 'Set-Cookie="a=1"\nSet-Cookie="b=2"\n'


@pytest.mark.parametrize("count", [100, 20_000])
def test_fault_14_a_rare_value_is_kept_and_counted(count):
    text = view(users(count, at57="suspended"))
    assert "57 user-57 status=suspended" in text
    assert f"status in all rows: active ×{count - 1}, suspended ×1" in text
    assert accounted_for(text) == count


@pytest.mark.parametrize("repeats", [300, 30_000])
def test_fault_15_both_ends_of_a_long_string_are_kept(repeats):
    text = view({"log": "BEGIN " + "copying a block, " * repeats + "FATAL: disk full"})
    assert text.startswith('log="BEGIN ')
    assert text.endswith('FATAL: disk full"\n')
    assert len(text) < 30_000


def test_fault_32_json_in_an_mcp_text_block_is_compressed():
    assert view([{"type": "text", "text": json.dumps(users(98), indent=2)}]) == view(users(98))


def test_fault_33_json_lines_are_records_and_bracketed_text_is_text():
    assert shown(lines(users(40))) == view(users(40))
    assert shown("[INFO] starting … [done]") == "[INFO] starting … [done]"


def test_fault_34_nesting_128_deep_is_handled():
    text = "[" * 128 + "]" * 128
    assert shown(text).strip() == text


def test_fault_34_a_lone_surrogate_stays_an_escape():
    assert view('{"a": "x \\ud83d"}') == 'a="x \\ud83d"\n'


def test_null_empty_absent_and_their_spellings_stay_distinct():
    notes = [{"note": None}, {"note": ""}, {}, {"note": "null"}, {"note": "007"}]
    text = view([{"id": at, "kind": "memo", **note} for at, note in enumerate(notes)])
    assert text.endswith('columns: id note (- = absent)\n0 null\n1 ""\n2 -\n3 "null"\n4 "007"\n')


def test_an_mcp_text_block_of_plain_text_reads_as_that_text():
    source = 'def greet(name):\n\treturn f"hello {name}"\n'
    assert view([{"type": "text", "text": source}]) == source


def test_json_inside_a_string_is_opened():
    assert view({"body": '{"a": 1, "b": [2]}'}) == "body{(json){a=1 b=[2]}}\n"


def test_headers_before_a_document_stay():
    text = shown("HTTP/1.1 200 OK\nLink: <p2>; rel=next\n\n" + json.dumps(users(40), indent=2))
    assert text.startswith("HTTP/1.1 200 OK\nLink: <p2>; rel=next\n\n40 rows\n")


def test_templated_links_and_repeated_objects_are_said_once():
    owners = [{"login": name, "bio": f"{name} maintains several of the parsers"} for name in ("ann", "bob")]
    items = [{"n": at, "url": f"https://example.org/issues/{at}", "owner": owners[at % 2]} for at in range(12)]
    text = view(items, may_omit=False)
    assert text.count("example.org") == text.count("ann maintains") == 1
    assert comparable(decode(text)) == comparable(jsontext.loads(json.dumps(items)))


def test_hashes_beside_a_name_are_left_out_and_named_but_a_cursor_is_whole():
    cursor = "aB3dE" * 120
    items = [{"path": f"src/m{at}.py", "etag": f"{at * 7919**9:040x}", "size": at} for at in range(1, 41)]
    text = view({"items": items, "next": cursor})
    assert "[1 field omitted: etag]" in text
    assert all(item["path"] in text for item in items)
    assert f"next={cursor}\n" in text


def sentences(topic, count):
    return " ".join(f"Point {at} about {topic} is worth reading." for at in range(count))


def test_the_bodies_of_a_few_posts_stay_whole():
    posts = [{"id": at, "by": "ann", "likes": at, "body": sentences(f"post {at}", 90)} for at in range(3)]
    posts = [post | {"draft": False} for post in posts]
    assert all(post["body"] in view({"posts": posts}) for post in posts)


def test_one_long_value_among_short_ones_stays_whole():
    flags = " ".join(f"flag{at}" for at in range(200))
    fields = [{"field": f"f{at}", "data": flags if at == 9 else str(at)} for at in range(40)]
    assert flags in view(fields)


def test_texts_are_cut_only_if_that_saves_much():
    def options(long):
        return [{"name": f"o{at}", "help": [sentences(at, 12 if at < long else 1)]} for at in range(40)]

    assert "omitted" not in view(json.dumps(options(1), indent=2))
    assert "chars omitted" in view(json.dumps(options(40), indent=2))


def test_nothing_is_left_out_for_a_small_saving():
    files = [{"path": f"m{at}.py", "etag": f"{at * 7919**9:040x}", "size": at, "mode": 644} for at in range(1, 5)]
    assert "[1 field omitted: etag]" in view({"files": files})
    assert "omitted" not in view({"files": files, "readme": sentences("this", 300)})


def test_a_list_of_links_keeps_its_links_and_loses_its_pictures():
    links = [
        {
            "title": f"Story {at}",
            "image": f"https://cdn.example/{at**9}.jpg",
            "url": f"https://n{at}.example/{'s' * 200}",
        }
        for at in range(10)
    ]
    text = view(links)
    assert all(link["url"] in text for link in links)
    assert "[1 field omitted: image]" in text


def test_a_finding_keeps_its_file_however_deep_that_lies():
    places = [{"at": {"artifact": {"uri": f"file:///src/m{at * 7}.py"}, "region": {"line": at}}} for at in range(30)]
    text = view([{"rule": "E1", "text": f"bad {at % 4}", "locations": [place]} for at, place in enumerate(places)])
    assert all(f"m{at * 7}.py" in text for at in range(30))


def test_rich_text_keeps_its_words_links_and_code():
    html = '<p>Read <strong>the</strong> <a href="/faq" rel="nofollow">FAQ</a>.</p>\n\n' * 9 + "<pre>a\n\n  b</pre>"
    assert "Read the [FAQ](/faq).\\n<pre>a\\n\\n  b</pre> [HTML tags omitted]" in view({"body": html})
    assert "omitted" not in view({"template": html.replace("FAQ", "{{ name }}")})


def test_rows_reduced_to_their_names_show_the_details_of_both_ends():
    edits = [{"id": at, "comment": f"changed paragraph {at} of the page on rivers"} for at in range(1000)]
    text = view(edits)
    assert f'first row also has: comment="{edits[0]["comment"]}"' in text
    assert f'last row also has: comment="{edits[-1]["comment"]}"' in text


@pytest.mark.parametrize(
    ("items", "row"),
    [
        ([dict.fromkeys("abcdefgh", at) for at in range(2)], "{a=1 b=1 c=1 d=1 e=1 f=1 g=1 h=1}"),
        ([*({"a": at, "b": -at, "c": at * 2, "d": at * 3} for at in range(9)), {"a": 9, "total": 5}], "{a=9 total=5}"),
        (
            [{"to": {"x": at, "y": -at}} | {name: at + ord(name) for name in "abcde"} for at in range(9)],
            "98 99 100 101 102 {1 -1}",
        ),
        ([{"id": at, "p": [{"x": at, "y": 1}, {"x": 2, "y": at}]} for at in range(9)], "3 p[]{x=[3 2] y=[1 3]}"),
    ],
    ids=["few and wide", "unlike the rest", "wide with a part", "parallel arrays"],
)
def test_no_row_leaves_the_reader_to_count_along_it(items, row):
    text = view(items, may_omit=False)
    assert row in text.splitlines()
    assert comparable(decode(text)) == comparable(jsontext.loads(json.dumps(items)))


def test_fields_keep_their_parents_in_any_order():
    pairs = [(("a", "b", "x"), "1"), (("a", "c"), "2"), (("a", "b", "y"), "3"), (("a",), "null")]
    assert notation.fields(pairs) == "a{b.x=1 c=2 b.y=3} a=null"


def test_no_field_follows_a_table():
    assert view({"team": {"users": users(9), "size": 9}}).startswith("team{size=9 users=[9 rows\n")


def test_a_field_that_repeats_an_item_names_it():
    builds = [{"n": at, "note": sentences(at, 3)} for at in range(3)]
    assert view({"builds": builds, "last": builds[2]}).endswith("last=(same as builds[2])\n")


def test_json_reads_the_same_in_a_fence():
    text = json.dumps(users(40), indent=2)
    assert shown(f"```json\n{text}\n```\n") == view(text)
    assert view(f"Found:\n{text}\nDone.\n", may_omit=False) == f"Found:\n{view(text)}Done.\n"


def test_nan_is_a_number_and_its_spelling_a_string():
    assert view('{"a": NaN, "b": "NaN", "c": -Infinity}') == 'a=NaN\nb="NaN"\nc=-Infinity\n'


def test_an_array_to_a_line_is_a_table():
    rows = [[at, "eu-west", "up"] for at in range(40)]
    assert shown(lines(rows)) == view(rows)
    assert not json_lines.recognises(Output("[10:00:01] started [main]\n" * 40))


def test_every_name_is_kept_before_any_detail():
    items = [{"name": f"node-{at}", "note": f"rack {at * 37} of the hall in building {at * 11}"} for at in range(900)]
    text = view(items)
    assert len(text) < 30_000
    assert all(f"\n{item['name']}\n" in text for item in items)


def test_what_holds_for_a_sample_is_not_claimed_of_every_row():
    assert "\nall shown: status=active\n" in view(users(9000))


def test_a_series_is_given_by_its_range_and_outliers():
    points = [[1_700_000_000 + 60 * at, {50: "9.75", 70: "8.5"}.get(at, f"0.{10 + at % 7}")] for at in range(200)]
    text = view({"values": points})
    assert "200 values" in text
    assert 'max [1700003000 "9.75"]' in text
    assert '[1700004200 "8.5"]' in text


def test_a_list_of_ids_is_not_a_series():
    assert view({"ids": list(range(1000, 1100))}) == f"ids=[{' '.join(map(str, range(1000, 1100)))}]\n"


def test_every_finding_of_a_linter_keeps_its_place():
    findings = [{"line": 10 + at, "severity": "warning", "message": "unused name"} for at in range(60)]
    files = [{"path": f"f{at}.js", "fixed": 0, "messages": findings * (at == 3)} for at in range(200)]
    assert all(f"\n {finding['line']}\n" in view(files) for finding in findings)


def test_a_log_keeps_failures_and_their_requests_and_counts_the_rest():
    log = [
        {"level": 30, "time": 1_800_000_000_000 + at, "req_id": at, "msg": f"served in {at % 9}ms"} for at in range(500)
    ]
    log[200:200] = [{**log[7], "level": 50, "msg": "ledger is locked"}, {**log[7], "msg": "opening ledger"}]
    text = json_lines.draft(Output(lines(log))).text
    assert all(part in text for part in ("ledger is locked", "opening ledger", "500 rows of one sort"))
    assert accounted_for(text) == 502
    assert len(text) < 1000


def test_things_that_merely_have_a_time_and_a_message_all_stay():
    payments = [{"id": f"pay-{at}", "at": 1_800_000_000 + at, "cents": at, "message": "Approved"} for at in range(60)]
    assert all(f"\n{payment['id']} " in view(payments) for payment in payments)


def test_a_line_that_is_not_json_keeps_its_place_in_a_stream():
    text = json_lines.draft(Output(lines(users(20)) + "Segmentation fault\n")).text
    assert text.endswith('"(text)"="Segmentation fault"\n')


def test_passing_tests_of_a_json_report_are_counted():
    tests = [{"title": f"case {at}", "status": "failed" if at == 31 else "passed", "ms": at} for at in range(80)]
    text = view({"tests": tests})
    assert '[31 items omitted] {title="case 31" status=failed ms=31} [48 items omitted]' in text
    assert "passed ×79, failed ×1" in text


@pytest.mark.parametrize(
    "document",
    [
        {f"key-{at}": at for at in range(30_000)},
        [f"host-{at}" for at in range(30_000)],
        [{"group": at, "members": users(60 + at % 50)} for at in range(300)],
        [{f"only-{at}": at} for at in range(10_000)],
        tree(8),
    ],
    ids=["map", "names", "groups", "irregular", "tree"],
)
def test_a_large_document_of_any_shape_fits_and_notes_its_gaps(document):
    text = view(document, max_view_chars=8000)
    assert len(text) <= 8000
    assert " omitted" in text


names = st.sampled_from(["id", "msg", "time", "type", "level", "status", "name", "value", "line", "test", "error"])
leaves = st.sampled_from([None, True, 0, 1.5, 50, 1_800_000_000, "", "passed", "failed", "x " * 200, "https://a.b/c"])
trees = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner), max_leaves=5)


@given(st.lists(st.dictionaries(names, trees) | trees, min_size=1, max_size=4), st.sampled_from([2, 30, 120]))
def test_any_document_has_a_view_however_tight_the_limit(pool, repeats):
    assert view(pool * repeats, max_view_chars=600).strip()


def test_a_part_goes_only_if_its_records_text_says_all_of_it():
    def finding(n, rendered):
        advice = [f"rename the variable v{n} to v{k}" for k in range(n % 3 * 3 + 1)]
        children = [{"advice": text, "level": "help", "start": k, "end": 7 * k} for k, text in enumerate(advice)]
        text = f"warning {n}: " + "this name is never read. " * 5 + " ".join(advice * rendered)
        return {"rule": f"r{n}", "rendered": text, "children": children}

    assert "[1 field omitted: children]" in view([finding(n, True) for n in range(9)])
    assert "rename the variable v5 to v6" in view([finding(n, n != 5) for n in range(9)])
