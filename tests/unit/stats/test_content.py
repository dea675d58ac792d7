import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless.masking import MASK, mask
from tokenless.stats.content_diff import compare

LINES = st.lists(st.sampled_from(["a", "b", "c", "", "d\r"]), max_size=30)


def diff(before, after, context=3):
    return compare([before, after], context, list)


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def changes(result):
    return [(line["kind"], line["text"]) for hunk in result["hunks"] for line in hunk["lines"]]


@given(LINES, LINES, st.integers(0, 4))
def test_the_hunks_turn_the_old_text_into_the_new(old, new, context):
    patched = list(old)
    for hunk in reversed(diff(text(old), text(new), context)["hunks"]):
        span = slice(hunk["old_start"] - 1, hunk["old_start"] - 1 + hunk["old_len"])
        assert old[span] == [line["text"] for line in hunk["lines"] if line["kind"] != "insert"]
        patched[span] = [line["text"] for line in hunk["lines"] if line["kind"] != "delete"]
        assert all(new[line["new_line"] - 1] == line["text"] for line in hunk["lines"] if "new_line" in line)
    assert patched == new


def test_key_order_is_hidden_but_numbers_and_repeated_keys_are_not():
    assert diff('{"z":1,"a":{"y":[],"b":2}}', '{"a":{"b":2,"y":[]},"z":1}')["hunks"] == []
    assert changes(diff("[1.10]", "[1.1]", 0)) == [("delete", "  1.10"), ("insert", "  1.1")]
    assert changes(diff('{"a":1,"a":2}', '{"a":2}', 0)) == [("delete", '  "a": 1,')]


def test_a_long_diff_stops_at_500_lines_and_sparse_changes_are_all_found():
    lines = [f"line {n}" for n in range(60_000)]
    dense = diff(text(lines), text(lines[::2]))
    assert (dense["truncated"], len(changes(dense))) == (True, 500)
    sparse = diff(text(lines), text(line for line in lines if not line.endswith("9999")), 0)
    assert changes(sparse) == [("delete", f"line {n}") for n in range(9999, 60_000, 10_000)]


@pytest.mark.parametrize("depth", [100, 100_000])
def test_deep_json_is_compared_as_text(depth):
    assert diff("[" * depth + "]" * depth, "[]")["normalization"] == "none"


@pytest.mark.parametrize(
    "form",
    [
        '{"password":"%s","next":null}',
        '{"clientSecret" : "a \\" %s"}',
        json.dumps({"body": json.dumps({"access_token": "%s"})}),
        "{'api_key': '%s'}",
        "db:\n  password: two %s\n",
        "DB_PASS=%s\n",
        "export AWS_SECRET_ACCESS_KEY='%s'",
        "https://example.test/?token=%s&page=2",
        "postgres://ann:%s@db/app",
        "mysql --password %s -h db",
        "Set-Cookie: a=1; sid=%s",
        "<password>%s</password>",
        "user,password\nann,%s\n",
        "key id LTAI5t%s0123456789",
    ],
)
def test_secrets_are_masked(form):
    [masked] = mask([form % "hunter2"])
    assert "hunter2" not in masked
    assert MASK in masked


def test_a_secret_is_masked_where_a_view_has_parted_it_from_its_name():
    before = json.dumps([{"user": "ann", "password": "grün-42"}, {"user": "bob", "password": "swordfish"}])
    assert mask([before, "Users:\nuser|password\nann|grün-42\nbob|swordfish"])[1].endswith(f"ann|{MASK}\nbob|{MASK}")


@pytest.mark.parametrize("offset", [16_300, 24_500, 100_000])
def test_a_private_key_is_masked_wherever_it_lies_in_a_long_text(offset):
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + "bWFkZSB1cCBmb3IgYSB0ZXN0" * 130 + "\n-----END RSA PRIVATE KEY-----"
    assert mask(["." * offset + f"\n{key}\nrest"]) == ["." * offset + f"\n{MASK}\nrest"]


def test_ordinary_text_is_left_alone():
    plain = '{"max_tokens": 4096, "password": null, "token": {"kind": "word"}}\nPWD=/srv\ntests/token::test_a passed'
    assert mask([plain, "unexpected token\nin line 12"]) == [plain, "unexpected token\nin line 12"]
