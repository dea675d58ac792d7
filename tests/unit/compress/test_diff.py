import difflib
import re

from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress.context_diff import as_unified
from tokenless.compress.kinds import diff
from tokenless.compress.view import Output

OLD = [f"    line {n} of the old file, which is long enough to count" for n in range(300)]
NEW = [line.upper() if n % 25 == 10 else line for n, line in enumerate(OLD)]


def patch(old, new, name="app.py", context=3):
    body = difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", n=context, lineterm="")
    return "\n".join([f"diff --git a/{name} b/{name}", "index 1234567..89abcde 100644", *body, ""])


def view(text, **options):
    return diff.draft(Output(text, **options)).text


def apply(text, old):
    """Applies a one-file diff strictly by its hunk headers."""
    new, at = [], 0
    for hunk in re.finditer(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n((?:[ +-].*\n)+)", text):
        lines = hunk[5].split("\n")[:-1]
        before, after = ([line[1:] for line in lines if line[0] in marks] for marks in (" -", " +"))
        assert (len(before), len(after)) == (int(hunk[2] or 1), int(hunk[4] or 1))
        start = int(hunk[1]) - bool(before)
        new += old[at:start]
        assert (old[start : start + len(before)], len(new)) == (before, int(hunk[3]) - bool(after))
        new += after
        at = start + len(before)
    return new + old[at:]


def test_context_is_cropped_and_counted():
    shown = view(patch(OLD, NEW))
    assert shown.startswith(f"--- a/app.py\n+++ b/app.py\n@@ -10,3 +10,3 @@\n {OLD[9]}\n-{OLD[10]}\n+{NEW[10]}\n")
    assert shown.endswith("[48 context lines omitted]")


lines = st.lists(st.sampled_from(["", "-- a/x", "++ b/x", "@@ -1 +1 @@", "def f():", *"abc"]), max_size=40)


@given(lines, lines, st.booleans())
def test_the_view_still_turns_the_old_file_into_the_new(old, new, tight):
    old, new = old + OLD, new + NEW
    text = patch(old, new)
    limit = len(view(text)) + 300 if tight else 30_000
    assert apply(view(text, max_view_chars=limit), old) == new


def test_a_cropped_definition_becomes_the_hunks_heading():
    old = [*OLD[:7], "def pay():", *OLD[8:]]
    text = patch(old, [*old[:10], *NEW[10:]]).replace("+8,7 @@", "+8,7 @@ def earlier():")
    assert "@@ -10,3 +10,3 @@ def pay():\n" in view(text)


def test_context_that_was_asked_for_stays():
    assert f" {OLD[2]}\n" in view(patch(OLD, NEW, context=8))


def test_small_diffs_and_diffs_with_no_way_back_stay_exact():
    small, large = patch(OLD[:20], NEW[:20]), patch(OLD, NEW)
    assert (view(small), view(large, may_omit=False)) == (small, large)


def test_a_hunk_that_was_cut_short_stays_as_it_is():
    text = patch(OLD, NEW).removesuffix(f" {OLD[288]}\n")
    assert text[text.rindex("@@ -") :] in view(text)


def test_commit_messages_renames_and_missing_newlines_stay():
    lead = "commit 1234567\nAuthor: Ann\n\n    Fix it\n\ndiff --git a/x b/y\nrename from x\nrename to y\n"
    last = "--- a/z\n+++ b/z\n@@ -1,2 +1,2 @@\n-a\n+b\n c\n\\ No newline at end of file\n"
    text = lead + patch(OLD, NEW) + last
    assert diff.recognises(Output(text))
    assert view(text).startswith(lead)
    assert last in view(text)


def test_a_lock_file_is_counted_unless_it_is_all_that_was_asked_for():
    lock = patch([], OLD, "web/package-lock.json")
    assert "+++ b/web/package-lock.json\n[300 changed lines omitted] in this generated file" in view(
        lock + patch(OLD, NEW)
    )
    assert f"+{OLD[-1]}" in view(lock)


def test_an_overflow_keeps_every_file_and_counts_what_it_cuts():
    shown = view(patch([], OLD, "big.py") + patch(OLD, NEW), max_view_chars=5_000)
    big, small = shown.split("--- a/app.py")
    assert len(shown) <= 5_000
    assert apply(small, OLD) == NEW
    assert big.count("\n+    line") + int(re.search(r"\[(\d+) changed lines omitted", big)[1]) == 300


def test_a_report_that_quotes_a_diff_is_not_one():
    assert not diff.recognises(Output("test_a ... ok\n" * 30 + patch(OLD, NEW)))


@given(
    st.lists(st.sampled_from("abc!*"), max_size=14), st.lists(st.sampled_from("abc!-"), max_size=14), st.integers(0, 3)
)
def test_the_context_format_becomes_a_unified_diff_with_the_same_effect(old, new, context):
    text = "".join(f"{line}\n" for line in difflib.context_diff(old, new, "a", "b", n=context, lineterm=""))
    assert apply(as_unified(text), old) == new


def test_a_context_diff_is_recognised_and_cropped():
    text = "\n".join([*difflib.context_diff(OLD, NEW, "a", "b", lineterm=""), ""])
    assert diff.recognises(Output(text))
    assert apply(view(text), OLD) == NEW


def test_context_stays_when_cropping_it_saves_little():
    text = patch(OLD, [*OLD[:9], *(line.upper() for line in OLD[9:200]), *OLD[200:]])
    assert view(text) == text
