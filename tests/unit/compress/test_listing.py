import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.unfold import unfold
from tokenless.compress.kinds import listing
from tokenless.compress.listings import commits, long, paths, tree
from tokenless.compress.view import Output


def view(lines, **options):
    output = Output("\n".join(lines) + "\n", **options)
    assert listing.recognises(output)
    return listing.draft(output).text.splitlines()


def unbrace(folded):
    lines = []
    for line in folded[1:]:
        joined = re.fullmatch(r"([^{]*)\{(.*)\}", line)
        lines += [joined[1] + name for name in joined[2].split(" ")] if joined else [line]
    return lines


def test_neighbours_share_their_folder_but_a_name_with_a_space_keeps_its_line():
    names = [f"{letter}.py" for letter in "abcdefghijklm"]
    lines = [*(f"./src/{name}" for name in names), "./src/my notes.txt", "find: './keys': Permission denied"]
    assert view(lines)[1:] == [f"./src/{{{' '.join(names)}}}", *lines[-2:]]


def test_git_status_keeps_each_state_apart():
    lines = ["Changes:", '  (use "git add" to update)']
    lines += [f"\t{state}:   src/{name}" for state in ("modified", "deleted") for name in "abcdef"]
    assert view(lines)[3:] == ["\tmodified:   src/{a b c d e f}", "\tdeleted:   src/{a b c d e f}"]


def test_a_short_listing_stays_exact():
    lines = [f" M src/{letter}.py" for letter in "abcdef"]
    assert view(lines) == lines


@pytest.mark.parametrize("line", ["PATH_{}=/usr/bin", "deploy-{}", "import a.b{};", "1.{}.0", "https://example.org/{}"])
def test_other_short_lines_are_not_paths(line):
    assert not listing.recognises(Output("\n".join(line.format(n) for n in range(30))))


def test_an_overflow_loses_its_end_and_says_where_that_was():
    lines = [f"{folder}/file{n}.txt" for folder in ("a", "b", "c") for n in range(500)]
    *shown, note = view(lines, max_view_chars=3_000)
    kept = unbrace(shown)
    assert kept == lines[: len(kept)]
    assert note == f"[{1500 - len(kept)} lines omitted] 500 under b/, 500 under c/, {500 - len(kept)} under a/"


@given(
    st.lists(st.tuples(st.sampled_from(["", "a/", "a b/", " M a/", "\tnew:  ", "{/"]), st.text("ab {}:/", max_size=3)))
)
def test_paths_decode_to_the_original(entries):
    lines = [start + name for start, name in entries for _ in range(2)]
    if folded := paths.fold(lines, may_omit=False):
        assert unbrace(folded[0]) == lines


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["a", "b.py", "c d", "{e", "f}", "-- g"]))))
def test_a_tree_decodes_to_the_same_names_at_the_same_depths(entries):
    entries = [(0, "src"), (1, "a"), *entries]
    lines = [".", *("│\xa0\xa0 " * depth + "├── " + name for depth, name in entries)]
    if folded := tree.fold(lines, may_omit=False):
        assert unbrace(folded[0]) == [".", *("  " * (depth + 1) + name for depth, name in entries)]


rows = st.tuples(
    st.sampled_from(["-rw-r--r-- 1", "drwxr-xr-x 12"]),
    st.sampled_from(["ann staff", "0 0"]),
    st.sampled_from(["0", "4.0K", "1, 3"]),
    st.sampled_from(["Mar 1 10:00", "Apr 7 2024", "2026-03-01 10:00"]),
    st.sampled_from([".", "a.py", "Mar 1 10:00 notes", "May 2 2020 x", "(x) y", "a -> b", " 12"]),
)


@given(st.lists(rows, min_size=1))
def test_long_rows_decode_to_the_same_fields(fields):
    shown, lossless = long.fold([" ".join(row) for row in fields], may_omit=False)
    legend, *folded = unfold(shown)
    mode, owner, date = re.search(r"otherwise: (.*) \((.*)\) (.*)\]", legend).groups()
    row = r"(?:([-d]\S{9} \d+) )?(?:\((.*?)\) )?(\d+, \d+|\S+) (?:(\w+ \d+ (?:\d\d:\d\d|\d{4})|[\d-]+ \d\d:\d\d) )?(.*)"
    found = [re.fullmatch(row, line) for line in folded]
    assert lossless
    assert [(m[1] or mode, m[2] or owner, m[3], m[4] or date, m[5]) for m in found] == fields


def test_dot_rows_of_subfolders_are_counted():
    folder = [f"drwxr-xr-x 2 ann ann 4096 Mar  1 10:00 {name}" for name in (".", "..", "src")]
    assert view(folder * 5)[1:] == ["[8 rows for . and .. omitted]", "4096 .", "4096 ..", *["4096 src"] * 5]


def test_an_archive_is_listed_like_a_folder():
    lines = [f"-rw-r--r-- ann/staff {n * 37:5} 2026-03-01 10:00 {name}" for n, name in enumerate("abcdefghijklm")]
    assert view(lines)[:3] == [
        "[rows give size and name; unless they say otherwise: -rw-r--r-- (ann/staff) 2026-03-01 10:00]",
        "0 a",
        "37 b",
    ]


def git_log(entries):
    lines = []
    for n, (author, message) in enumerate(entries):
        lines += [f"commit {n + 10:x<40}".replace("x", "f"), f"Author: {author}", "Date:   Sun Mar 1 10:00:00 2026", ""]
        lines += [*(f"    {line}" for line in message), "", " a.py      |  2 +-", ""]
    return lines


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Ann <a@x>", "Bo by Sea <b@x>"]),
            st.lists(st.sampled_from(["Fix", "a  |  1", "commit 1", "f" * 40])),
        ),
        min_size=1,
    )
)
def test_commits_decode_to_the_same_authors_and_messages(entries):
    folded, lossless = commits.fold(git_log(entries), may_omit=False)
    found, author = [], None
    for commit in re.finditer(
        r"(?m)^\w{40} Sun Mar 1 10:00:00 2026(?: by (.*))?\n((?:    .*\n)*) a.py \| 2 \+-", "\n".join(folded)
    ):
        author = commit[1] or author
        found.append((author, [line[4:] for line in commit[2].splitlines()]))
    assert lossless
    assert found == entries


def test_only_the_newest_of_many_hashes_stays_whole():
    headings = [line.split()[0] for line in view(git_log([("Ann", ["Fix"])] * 9))[1:] if line[0] != " "]
    assert list(map(len, headings)) == [40, *[12] * 8]
