"""Damaged copies of real-shaped outputs, and what must hold for the engine's answer to any of them."""

import json
from contextlib import suppress

from support import generated
from support.samples import PYTEST_FAILURE, RUFF_REPORT
from tokenless.compress import engine, jsontext, markers, tokens, toon
from tokenless.compress.json_shrink import shrink
from tokenless.compress.schemas import compress_schemas
from tokenless.compress.select import Selection, select
from tokenless.compress.view import Output

INSTRUCTION = markers.RecoveryMethod.shell().instruction("0" * 24)
SEEDS = {kind: generated.output(kind, 4_000) for kind in generated.KINDS} | {
    "pytest": PYTEST_FAILURE,
    "ruff": RUFF_REPORT,
    "tools": json.dumps([generated.tool("find"), generated.tool("replace")]),
    "mcp": json.dumps({"content": [{"type": "text", "text": generated.output("log", 3_000)}]}),
}
NOISE = [
    *"\n\r\t \"'`\\/:,;|{}[]()<>=-+#@.0\0\x85\u2028é字²٣",
    "\r\n",
    "\x1b[31m",
    "9" * 30,
    "[3 lines omitted]",
    "error",
]
ODD_VALUES = [None, True, "", "-", "a b", "1", [], {}, [[]], [None], {"": {}}, "[1]", '{"a":1}', "x" * 500, "\ud800"]
ODD_VALUES += map(jsontext.Number, ["0", "-0", "1e999", "9" * 400])


def mutated(text, rng):
    """`text` after a few edits: to its values if it is JSON and a coin says so, and otherwise to its characters."""
    with suppress(ValueError):
        if rng.random() < 0.7:
            return (
                jsontext.dumps(_with_odd_values(jsontext.loads(text), rng)).encode(errors="backslashreplace").decode()
            )
    for _ in range(rng.randint(1, 6)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice((0, 1, 3, 20, 300))
        elsewhere = rng.choice(list(SEEDS.values()))[start:end]
        patch = rng.choice(("", rng.choice(NOISE), text[start:end] * rng.choice((2, 40)), elsewhere))
        text = text[:start] + patch + text[end:]
    return text


def _with_odd_values(value, rng):
    if rng.random() < 0.02:
        return rng.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: _with_odd_values(item, rng) for key, item in value.items() if rng.random() > 0.02}
    return [_with_odd_values(item, rng) for item in value] if isinstance(value, list) else value


def check(text, rng):
    """Drive every entry point with `text`."""
    limit = rng.choice((1_000, 30_000))
    output = Output(text, failed=rng.random() < 0.3, max_view_chars=limit)
    for instruction in (INSTRUCTION, ""):
        choice = engine.best_view(output, instruction)
        assert choice == engine.best_view(output, instruction)
        if choice.view:
            draft = choice.view.draft
            assert tokens.count(draft.text) < tokens.count(text)
            assert draft.lossless or (instruction and instruction in draft.text)
            assert not instruction or len(draft.text) <= limit or draft.operations == ("terminal_cleanup",)
    for selection in (Selection(grep="e.r"), Selection(lines="2-5", chars="3-"), Selection(path="..name")):
        with suppress(ValueError):
            select(text, selection)
    try:
        value = jsontext.loads(text)
    except ValueError:
        return
    _check_json(value, limit)


def _check_json(value, limit):
    shrunk = shrink(value, INSTRUCTION, max_chars=limit)
    assert shrunk == shrink(value, INSTRUCTION, max_chars=limit)
    assert len(shrunk.text) <= limit
    assert type(jsontext.loads(shrunk.text)) is type(value)
    for instruction in (INSTRUCTION, ""):
        schemas = compress_schemas(value, instruction)
        assert schemas == compress_schemas(value, instruction)
        assert len(schemas.text) <= len(jsontext.dumps(value))
        jsontext.loads(schemas.text)
    if encoded := toon.encode(value):
        assert jsontext.dumps(jsontext.loads(toon.decode(encoded.text))) == jsontext.dumps(value)
