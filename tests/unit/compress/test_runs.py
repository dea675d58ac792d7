"""Test runs, builds and crashes, when the original can be retrieved."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress import engine
from tokenless.compress.kinds import build, test_run, trace
from tokenless.compress.runs import diagnostics
from tokenless.compress.view import Output

PASSES = [f"tests/test_ledger.py::test_entry_{n} PASSED{' ' * 20}[{n // 3:3}%]" for n in range(300)]


def view(*lines, failed=False):
    text = "\n".join(lines) + "\n"
    chosen = engine.best_view(Output(text, failed=failed), "RETRIEVE").view
    return (chosen.draft.text if chosen else text).removesuffix("RETRIEVE\n").splitlines()


def test_fault_31_a_failed_run_shrinks_and_keeps_its_failure():
    ending = ["ERROR at setup of test_refund", "OSError: ledger.db is locked", "300 passed, 1 error in 4.1s"]
    assert view(*PASSES, *ending, failed=True) == ["[300 passing results omitted]", *ending]


@pytest.mark.parametrize("ending", [[], ["Killed"], ["tests/test_ledger.py::test_hangs "]])
def test_a_killed_run_ends_where_it_stopped(ending):
    shown = view(*PASSES, *ending, failed=True)
    assert re.fullmatch(r"\[(299|300) passing results omitted\]", shown[0])
    assert shown[1:] == [*PASSES, *ending][int(shown[0][1:4]) :]
    assert "test_" in "".join(shown[1:])


@pytest.mark.parametrize(
    ("passing", "others"),
    [
        ("test cart::adds_{0} ... ok", ["test cart::b ... FAILED", "test cart::c ... ignored"]),
        ("=== RUN   TestAdd{0}\n--- PASS: TestAdd{0} (0.00s)", ["--- FAIL: TestB (0.00s)", "--- SKIP: TestC (0.00s)"]),
        ("ok {0} - adds an item", ["not ok 41 - b", "ok 42 - c # SKIP no db", "ok 43 # TODO"]),
        ("    ✓ reports an error {0} (3 ms)", ["    ✕ b", "    ○ skipped c"]),
        ("[ RUN      ] Cart.Add{0}\n[       OK ] Cart.Add{0} (0 ms)", ["[  FAILED  ] Cart.B (0 ms)"]),
        ("{0}/50 Test  #{0}: add ......   Passed    0.01 sec", ["41/50 Test #41: b ...***Failed    0.01 sec"]),
        ("  Passed Shop.Cart.Add{0} [2 ms]", ["  Failed Shop.Cart.B [2 ms]"]),
        ("CartTest > adds{0}() PASSED", ["CartTest > b() FAILED"]),
        ("a.py::t{0} PASSED", ["FAILED a.py::b - assert x == PASSED", "E   assert y == PASSED", "E   z ... ok"]),
    ],
)
def test_passes_are_counted_and_every_other_result_stays(passing, others):
    shown = view(*map(passing.format, range(40)), *others, "", "40 passed, 1 failed")
    assert shown == ["[40 passing results omitted]", *others, "", "40 passed, 1 failed"]


def test_a_few_passes_keep_their_names():
    assert "test_entry_4 PASSED" in "\n".join(view(*PASSES[:5], "5 passed in 0.1s")).replace(" \n", "")


def test_the_slowest_pass_stays_if_it_was_slow():
    results = [f"  ✓ handles case {n} ({4200 if n == 20 else 1000 + n} ms)" for n in range(40)]
    assert view(*results, "Tests: 40 passed")[:3] == [
        "[20 passing results omitted]",
        results[20],
        "[19 passing results omitted]",
    ]


def test_dots_are_counted_one_by_one():
    rows = [f"tests/test_{n}.py {'.' * 30}{' ' * 20}[ 50%]" for n in range(12)]
    assert view(*rows, "tests/test_z.py ..F  [100%]", "362 passed, 1 failed")[:2] == [
        "[360 passing results omitted]",
        "tests/test_z.py ..F  [100%]",
    ]


def test_a_failure_keeps_its_headings_though_a_test_printed_in_between():
    passes = [f"      ✔ handles case number {n}" for n in range(20)]
    shown = view("  cart", "    add", *passes, "  users", "    create", *passes, "hi", "      1) breaks", "  1 failing")
    note = "[20 passing results omitted]"
    assert shown == [note, "  users", "    create", note, "hi", "      1) breaks", "  1 failing"]


def test_what_a_failing_test_printed_is_not_taken_for_progress():
    printed = [f"Downloading {name} from the mirror" for name in ("alpha", "beta", "gamma")]
    assert set(printed) <= set(view(*PASSES, "=== FAILURES ===", *printed, "", "1 failed, 300 passed"))


def test_a_long_function_keeps_its_name_and_the_lines_near_the_failure():
    source = ["    def test_long():", *(f"        step_{n}()" for n in range(30)), ">       assert x", "E   no"]
    shown = view(*PASSES, *source, "1 failed, 300 passed")
    assert shown[1:-1] == [source[0], "    [22 source lines omitted]", *source[23:]]


def gcc(path, line, message):
    return [f"{path}:{line}:5: {message}", f"{line:5} |     call_number_{line}(argument);", "      |     ^~~~"]


@pytest.mark.parametrize(
    ("warning", "error"), [("warning: ", "error: "), ("警告：", "错误："), ("Warnung: ", "Fehler: ")]
)
def test_warnings_are_grouped_and_errors_keep_their_excerpts_in_any_language(warning, error):
    warnings = [line for n in range(1, 21) for line in gcc("a.c" if n < 19 else "b.c", n, f"{warning}error unused")]
    errors = gcc("c.c", 7, f"{error}no ‘x’") + gcc("c.c", 9, f"{error}no ‘y’")
    assert view(*warnings, *errors) == [
        *warnings[:3],
        f"  [same 19 more times, at a.c:{' '.join(f'{n}:5' for n in range(2, 19))}; b.c:19:5 20:5]",
        *errors,
        "[38 lines of excerpts and context omitted above]",
    ]


@given(st.lists(st.tuples(st.sampled_from(["a.c", "b/c.h"]), st.integers(1, 9), st.integers(0, 3), st.booleans())))
def test_every_place_stays_with_its_message(reports):
    messages = ["warning: unused ‘a’", "warning: unused ‘b’", "error: no ‘a’", "error: bad"]
    lines = [line for path, n, m, excerpt in reports for line in gcc(path, n, messages[m])[: 3 if excerpt else 1]]
    found, message = set(), None
    for line in diagnostics.group_diagnostics(lines):
        if head := re.match(r"(\S+?):(\d+):5: (.*)", line):
            message = head[3]
            found.add((head[1], int(head[2]), message))
        elif same := re.match(r"  \[same .*?at (.*)\]", line):
            for path, _, positions in (part.partition(":") for part in same[1].split("; ")):
                found |= {(path, int(position[:-2]), message) for position in positions.split()}
    assert found == {(path, n, messages[m]) for path, n, m, _ in reports}


@pytest.mark.parametrize(
    "report",
    [
        "B.java:{0}: error: cannot find symbol\n  x = y;\n      ^\n  symbol:   variable name{0}",
        "[ERROR] /app/B.java:[{0},5] cannot find symbol\n[ERROR]   symbol:   variable name{0}",
        "./a.go:{0}:2: not enough arguments\n\twant (name{0})",
        "a.hs:{0}:2: error: mismatch\nin the definition of name{0}",
        "error[E0308]: mismatched types\n --> a.rs:{0}:5\n  |\n1 | f(x)\n  |   ^ expected `name{0}`\n",
    ],
)
def test_errors_with_different_explanations_are_not_merged(report):
    lines = "\n".join(map(report.format, range(25))).split("\n")
    assert diagnostics.group_diagnostics(lines) == lines


def test_a_message_is_never_shown_under_another_function():
    lines = ["a.c: In function ‘f’:", *gcc("a.c", 1, "warning: x"), "a.c: In function ‘g’:"]
    lines += [line for n in range(2, 20) for line in gcc("a.c", n, "warning: x")] + gcc("a.c", 30, "error: y")
    shown = view(*lines)
    assert shown[shown.index("a.c:30:5: error: y") - 1] == "a.c: In function ‘g’:"


def test_a_command_is_said_once_and_again_before_its_failure():
    commands = [f"cc -O2 -Wall -Werror -c -o part{n}.o part{n}.c" for n in range(10)]
    failure = "make: *** [Makefile:3: part9.o] Error 1"
    assert view(*commands, failure) == [commands[0], "[8 progress lines omitted]", commands[9], failure]


def test_progress_that_reports_trouble_stays():
    fine = [f"npm http fetch GET 200 https://example.org/http-errors-{n} 31ms (cache miss)" for n in range(8)]
    troubles = ["npm http fetch GET 404 https://example.org/gone 9ms", "Downloading left-pad failed, retrying"]
    shown = view(*fine, troubles[0], *fine, troubles[1], *fine, "", "added 24 packages in 2s")
    assert set(troubles) <= set(shown)
    counted = sum(int(line[1:].split()[0]) for line in shown if "omitted" in line)
    assert counted + sum(line in fine for line in shown) == 24
    assert counted > 18


def test_overwritten_progress_is_counted_and_other_overwritten_text_stays():
    bar = "\r".join(f"pkg | 1 MB | {'#' * n:10} | {n}0%" for n in range(11))
    shown = view(*[bar] * 40, "disk is full\rretry 10%\rgave up")
    assert shown[0] == "[401 overwritten progress frames omitted]"
    assert shown[-2:] == ["disk is full", "gave up"]


def test_crlf_and_colour_give_the_same_view():
    lines = [*PASSES, "300 passed in 1s"]
    assert view(*(f"\x1b[32m{line}\x1b[0m\r" for line in lines)) == view(*lines)


@pytest.mark.parametrize(
    "output",
    [
        Output("# Usage\n\n```\n" + "\n".join(PASSES[:20]) + "\n20 passed in 1s\n```\n"),
        Output("\n".join(PASSES), printed_file=True, command="cat tests/expected.snap"),
        Output("2024-05-01 10:00:00 INFO sync done: 30 passed, 2 failed\n" * 30),
        Output("api.log.2024-05-16_13:53:18 INFO served a request\n" * 30),
        Output("src/cart.py:14:    retries = 3\n" * 30),
        Output("def report():\n    print('3 passed')\n    return ok\n" * 30),
        Output("  12:30  lunch with the team\n" * 30),
        Output("status\tname\n" + "FAIL\tpump\n" * 30),
    ],
)
def test_text_that_only_resembles_a_run_is_left_to_other_kinds(output):
    assert not any(kind.recognises(output) for kind in (test_run, build, trace))


def test_a_printed_log_of_a_run_is_recognised():
    assert test_run.recognises(Output("\n".join(PASSES), printed_file=True, command="cat ci.log"))


@pytest.mark.parametrize(
    "result",
    [
        "test cart::adds_{} ... ok   ",
        "Adds Item {}          | PASS |\n" + "-" * 40,
        "adds item {} ........ OK (3 ms)",
        "[PASS] adds item {}",
    ],
)
def test_padded_results_and_any_set_off_verdict_are_counted(result):
    ending = ["Removes Item          | FAIL |", "40 checks passed, 1 failed"]
    assert view(*map(result.format, range(40)), *ending) == ["[40 passing results omitted]", *ending]


def test_a_table_of_states_is_no_test_run():
    assert not test_run.recognises(Output("\n".join(f"disk{n}    OK" for n in range(40))))


def test_a_long_list_of_choices_keeps_its_ends_but_a_compared_one_stays():
    names = ", ".join(f"name{n}" for n in range(200))
    shown = view(f"no export 'x' (there are: {names})", f"expected {names}", "compiled with 1 error")
    assert "name11, [176 names omitted], name188" in shown[0]
    assert shown[1] == f"expected {names}"


def test_a_gap_in_a_folded_view_does_not_claim_to_count_the_originals_lines():
    text = "\n".join([*PASSES, *(f"{n * n} was printed" for n in range(500)), "300 passed in 4.1s"])
    shown = engine.best_view(Output(text, max_view_chars=1_000), "RETRIEVE").view.draft.text
    assert re.search(r"\[\d+ folded lines omitted\]", shown)


def test_diagnostics_set_out_in_paragraphs_are_grouped():
    def finding(n):
        title = f"src/cart.js:{n}:4 lint/style/useConst {'━' * (40 + n)}"
        return [title, "", "  ! This is never assigned again.", "  ", f"  > {n} │ let v{n} = 1;", "  ", ""]

    shown = view(*(line for n in range(1, 10) for line in finding(n)), "Found 9 warnings.")
    assert shown[0] == "src/cart.js:1:4 lint/style/useConst ━━━"
    assert "  [same 8 more times, at src/cart.js:2:4 3:4 4:4 5:4 6:4 7:4 8:4 9:4]" in shown
