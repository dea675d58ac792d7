"""Tokenless 0.8.4's recorded direct commands get answers of the same shape and exit code."""

import json

import pytest

from support.cli import VECTORS, tokenless
from support.samples import key_in
from tokenless import __version__
from tokenless.compress import jsontext, tokens, toon

CASES = {case["name"]: case for case in json.loads((VECTORS / "cli.json").read_text())}
SAME_BYTES = ["no_saving", "dry_run", "toon_below_minimum", "toon_no_saving", "toon_decode", "env_check"]
SHRUNK = ["array", "array_no_stash", "array_flags", "string", "string_no_stash", "records", "schema", "schema_request"]


def replay(case):
    return tokenless(*case["argv"][1:], stdin=case["stdin"], env=case["env"])


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith("retrieve") or CASES[name]["exit"]])
def test_exit_code_and_shape(name):
    case, done = CASES[name], replay(CASES[name])
    assert done.status == case["exit"]
    assert done.out.endswith("\n") == case["stdout"].endswith("\n")
    if case["exit"]:
        assert (done.out, done.err[:18]) == ("", case["stderr"][:18])
    elif case["argv"][1] in ("compress-response", "compress-schema"):
        json.loads(done.out)


@pytest.mark.parametrize("name", SAME_BYTES)
def test_same_bytes(name):
    done = replay(CASES[name])
    assert done.out == CASES[name]["stdout"]
    assert ("did not reduce size" in done.err) >= ("did not reduce size" in CASES[name]["stderr"])


@pytest.mark.parametrize("name", SHRUNK)
def test_what_tokenless_shrank_soundly_is_shrunk(name):
    assert len(replay(CASES[name]).out) < len(CASES[name]["stdin"])


@pytest.mark.parametrize("form", ["{}", "see <<tokenless:{}>>", "If needed, run in shell: tokenless retrieve {}"])
def test_retrieve_takes_a_hash_or_a_marker_in_either_case(form):
    key = key_in(replay(CASES["array"]).out)
    assert tokenless("retrieve", form.format(key.upper())).out == CASES["array"]["stdin"]


def test_toon_is_tokenless_s_but_is_used_only_where_it_is_really_cheaper():
    case = CASES["toon"]
    assert toon.encode(jsontext.loads(case["stdin"])).text == case["stdout"]
    assert tokens.count(case["stdout"]) >= tokens.count(case["stdin"])
    assert replay(case).out == case["stdin"]


def test_version():
    assert replay(CASES["version"]).out == f"tokenless {__version__}\n"


def test_env_check_needs_a_subject():
    assert tokenless("env-check").status == 1
