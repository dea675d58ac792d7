import re
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress.kinds import log
from tokenless.compress.logs import exact, summary
from tokenless.compress.view import Output


def stamped(messages):
    return [f"2026-03-01 10:{n // 60 % 60:02}:{n % 60:02} {message}" for n, message in enumerate(messages)]


def view(lines, **options):
    return log.draft(Output("\n".join(lines) + "\n", **options)).text.splitlines()


def jobs(count=200):
    return [f"INFO job {n} done in {20 + n % 30}ms on queue=mail" for n in range(count)]


@pytest.mark.parametrize(
    "line",
    [
        "2026-03-01T10:00:{:02}.120Z worker took a job",
        "Mar  1 10:00:{:02} web-1 sshd[41]: session opened",
        '10.0.0.1 - - [01/Mar/2026:10:00:{:02} +0000] "GET / HTTP/1.1" 200 5',
        'level=info msg="took a job" id={}',
        "I0301 10:00:{:02}.000123       1 sync.go:12] synced the pods",
        "[   {}.123456] usb 1-1: new device",
        "web-1  | 10:00:{:02} took a job",
        "INFO:     127.0.0.1:50{} - GET /health 200 OK",
    ],
)
def test_formats_are_recognised(line):
    assert log.recognises(Output("\n".join(line.format(n) for n in range(20))))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,user,note", "2026-03-01 10:00:00,ann,signed in from the office"),
        ("NAME    STARTED               STATE", "web     2026-03-01 10:00:00   up and running"),
        ("total 8", "-rw-r--r-- 1 ann ann 5 2026-03-01 10:00:00.000000000 +0000 a.txt"),
        ("def main():", '    log.info("2026-03-01 10:00:00 is the start")'),
    ],
)
def test_tables_listings_and_code_with_times_are_not_logs(header, row):
    assert not log.recognises(Output("\n".join([header, *[row] * 20])))


def test_a_template_is_its_first_line_with_a_count_a_last_time_and_ranges():
    lines = stamped(jobs())
    note = "[×200 (2 shown apart), last 10:03:19: job {0..199}; in {20..49}ms]"
    assert view(lines)[1:] == [lines[0], note, *lines[-2:]]


def test_the_legend_explains_only_what_is_used():
    assert "{}" not in view(stamped(["INFO still waiting for the queue"] * 50))[0]
    assert summary.summarise(["INFO one", "WARN two"], 1_000) == "INFO one\nWARN two\n"


def test_every_name_is_listed():
    names = [f"the-{a}{b}-of-the-shop" for a, b in product("ghijklm", "nopqrstu")]
    shown = "\n".join(view(stamped(f"INFO created the bucket {name} today" for name in names)))
    assert all(name in shown for name in names)


def test_each_named_thing_keeps_its_own_values():
    facts = [f"lib{a}{b}z {n}.{n * 7 % 10}-1" for n, (a, b) in enumerate(product("ghijklm", "nopqrstu"))]
    shown = "\n".join(view(stamped(f"status {state} {fact}" for fact in facts for state in ("unpacked", "installed"))))
    assert all(fact in shown for fact in facts)
    assert "+56 of those listed above" in shown


@pytest.mark.parametrize(
    "line", ["1a2b3c4d (Ann Lee 2026-03-01 10:00:00 +0000 {}) total = a + b", "Modify: 2026-03-01 10:00:{:02}.5 +0000"]
)
def test_dated_source_lines_and_file_times_are_not_logs(line):
    assert not log.recognises(Output("\n".join(line.format(n) for n in range(20))))


@pytest.mark.parametrize(
    "odd",
    [
        "ERROR job 77 lost its lease",
        "INFO job 77 done in 9000ms on queue=mail",
        "INFO job 77 done in 25ms on queue=billing",
        "INFO configuration reloaded",
    ],
)
def test_failures_outliers_and_rare_values_stay_whole_and_in_order(odd):
    messages = jobs()
    messages[77] = odd
    lines = stamped(messages)
    assert view(lines)[3:] == [lines[77], *lines[-2:]]


def test_a_failure_that_differs_only_in_a_name_with_digits_stays_whole():
    lines = stamped(f"INFO saw batch_{n}_{'failed' if n == 50 else 'passed'} today" for n in range(100))
    assert lines[50] in view(lines)


def test_requests_are_split_by_status():
    lines = stamped(f'"GET /items/{n} HTTP/1.1" {503 if 40 <= n < 70 else 200} 17' for n in range(200))
    shown = view(lines)
    assert shown[shown.index(lines[40]) + 1] == "[×30, last 10:01:09: GET /items/{40..69}]"


def test_a_trace_is_shown_once_and_its_repeats_by_what_differs():
    lines = stamped(jobs(60))
    for at, key in ((40, 7), (20, 13)):
        frames = ['  File "shop.py", line 9, in pay', "    cart[key]"]
        lines[at:at] = ["2026-03-01 10:00:00 ERROR pay failed", "Traceback (most recent call last):", *frames]
        lines.insert(at + 4, f"KeyError: {key}")
    shown = view(lines)
    assert shown.count('  File "shop.py", line 9, in pay') == 1
    assert {"KeyError: 7", "KeyError: 13"} <= set(shown)
    assert '[3 lines as in the first with "KeyError: 13"]' in shown


def test_a_flood_of_one_trace_is_counted():
    lines = [
        line
        for head in stamped(jobs(50))
        for line in (head, "\tat Shop.pay(Shop.java:9)", "\tat Shop.main(Shop.java:2)")
    ]
    assert f'[82 lines omitted] of 41 more entries that go on like the first with "{lines[0][:40]}"' in view(lines)


def test_a_short_log_loses_nothing():
    assert log.draft(Output("\n".join(stamped(jobs(20))))).lossless


def test_an_overflowing_view_keeps_its_failure():
    lines = stamped(f"INFO {'ghijk'[n % 5] * (1 + n // 5)} step {'z' * (n % 7)} x" for n in range(300))
    lines[150] = "2026-03-01 10:02:30 FATAL disk full"
    shown = view(lines, max_view_chars=2_000)
    assert lines[150] in shown
    assert len("\n".join(shown)) <= 2_000


words = st.sampled_from(
    ["", "a", "7", "42", "k=1", "k=22,", "(x)", "{}", "error", "GET", "200", "500", '"', "\t", "\r"]
)
runs = st.builds(
    lambda start, rows: [f"{start} {' '.join(row)}" for row in rows],
    st.sampled_from(["2026-03-01 10:00:00 INFO", "pattern:", "12:", "12", "Mar  1 10:00:00 GET", "INFO"]),
    st.lists(st.lists(words, min_size=1, max_size=2), max_size=30),
)
logs = st.lists(runs, max_size=4).map(lambda parts: [line for part in parts for line in part] or ["x"])


def untabulate(text):
    numbered, pattern = {}, []
    for line in text.split("\n")[1:-1]:
        if line.startswith("pattern: "):
            pattern = line.removeprefix("pattern: ").split("{}")
        elif whole := re.match(r"(\d+):", line):
            numbered[int(whole[1])] = line[whole.end() :]
        else:
            number, *values = line.split(" ")
            numbered[int(number)] = "".join(a + b for a, b in zip(pattern, [*values, ""], strict=True))
    return [numbered[number + 1] for number in range(len(numbered))]


@given(logs)
def test_the_tabulated_log_decodes_to_the_original(lines):
    assert untabulate(exact.tabulate(lines)) == lines


@given(logs, st.sampled_from([200, 30_000]))
def test_a_summary_holds_only_real_lines_and_accounts_for_every_line(lines, limit):
    total = 0
    for line in summary.summarise(lines, limit).split("\n")[:-1]:
        if line.startswith("[×N"):
            continue
        if count := re.match(r"\[×(\d+)(?: \((\d+) shown apart)?", line):
            total += int(count[1]) - 1 - int(count[2] or 0)
        elif gap := re.match(r"\[(\d+) lines? omitted", line):
            total += int(gap[1])
        else:
            assert line in lines
            total += 1
    assert total == len(lines)
