"""Made-up tool output of every kind, at any size. The same arguments always give the same text."""

import json
import random
from itertools import count

WORDS = ("cart", "order", "invoice", "ledger", "session", "refund", "parcel", "coupon", "tenant", "quota", "índice")


def _record(n, rng):
    word, owner = rng.choice(WORDS[:-1]), rng.randrange(40)
    return {
        "id": 100_000 + n,
        "name": f"{word}-{n}",
        "status": "failed" if n % 997 == 5 else rng.choice(("active", "active", "paused")),
        "score": rng.randrange(10_000) / 100,
        "owner": {"login": f"user{owner}", "url": f"https://example.com/users/user{owner}"},
        "created_at": f"2026-03-{n % 28 + 1:02}T{_clock(n)}Z",
        "sha": f"{rng.getrandbits(256):064x}",
    }


def _clock(n):
    return f"{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}"


def _path(n):
    return f"src/{WORDS[n // 70 % 10]}/part{n // 700}/{WORDS[n // 7 % 10]}.py"


def _message(n, rng):
    if n % 499 == 7:
        return "ERROR", f"payment {rng.randrange(10**6)} failed: connection refused by 10.0.0.{rng.randrange(9)}"
    if n % 3:
        return "INFO", f"GET /api/{rng.choice(WORDS[:4])}/{rng.randrange(10**5)} 200 in {rng.randrange(900)}ms"
    return "DEBUG", f"cache refreshed for tenant {rng.randrange(50)} with {rng.randrange(4000)} entries"


def _sentence(rng):
    return " ".join(rng.choices(WORDS, k=12)).capitalize() + "."


def _event(n, rng):
    level, message = _message(n, rng)
    return json.dumps({"time": f"2026-03-01T{_clock(n)}Z", "level": level, "msg": message})


def _cells(n, rng):
    return [str(value) for value in _record(n, rng).values() if not isinstance(value, dict)]


def _test(n, rng):
    if n % 200 == 9:
        return f"tests/test_cart.py::test_total_{n} FAILED\nE   AssertionError: assert {rng.randrange(99)} == 100"
    return f"tests/test_{WORDS[n // 50 % 10]}.py::test_case_{n} PASSED [ {n % 90 + 10}%]"


def _diagnostic(n, rng):
    name, label = rng.choice(WORDS), "error" if n % 50 == 3 else "warning"
    return (
        f"{_path(n)}:{n + 1}:9: {label}: unused variable '{name}'\n {n + 1:4} |     int {name};\n      |         ^~~~"
    )


def _frame(n, rng):
    folder = "/venv/lib/python3.12/site-packages/flask" if n % 5 else "/app"
    return f'  File "{folder}/{rng.choice(WORDS)}.py", line {rng.randrange(900)}, in run\n    step({n})'


def _hunk(n, rng):
    head = f"diff --git a/{_path(n)} b/{_path(n)}\n--- a/{_path(n)}\n+++ b/{_path(n)}\n" * (n % 7 == 0)
    lines = [f"{mark}    {rng.choice(WORDS)} = load({rng.randrange(999)})" for mark in "   -+   "]
    return head + "\n".join([f"@@ -{n * 20 + 1},7 +{n * 20 + 1},7 @@ def run():", *lines])


_NAMES = ("ID", "NAME", "STATUS", "SCORE", "CREATED", "SHA")
_ALIGNED = "{:10}{:20}{:9}{:8}{:23}{}"

KINDS = {
    # The start, the nth piece, what stands between pieces, and the end.
    "records": ("[", lambda n, rng: json.dumps(_record(n, rng)), ",", "]"),
    "json_lines": ("", _event, "\n", "\n"),
    "log": ("", lambda n, rng: "2026-03-01 {} {} {}".format(_clock(n), *_message(n, rng)), "\n", "\n"),
    "test_run": ("collected many items\n\n", _test, "\n", "\n==== 3 failed, 410 passed in 9.20s ====\n"),
    "build": ("", _diagnostic, "\n", "\nmake: *** [Makefile:8: all] Error 1\n"),
    "trace": ("Traceback (most recent call last):\n", _frame, "\n", "\nKeyError: 'total'\n"),
    "diff": ("", _hunk, "\n", "\n"),
    "search": ("", lambda n, rng: f"{_path(n)}:{n % 7 * 30 + 1}:    raise Stale({rng.choice(WORDS)!r})", "\n", "\n"),
    "listing": ("", lambda n, rng: f"./{_path(n).removesuffix('.py')}/{rng.choice(WORDS)}_{n}.py", "\n", "\n"),
    "csv": (",".join(_NAMES) + "\n", lambda n, rng: ",".join(_cells(n, rng)), "\n", "\n"),
    "aligned": (_ALIGNED.format(*_NAMES) + "\n", lambda n, rng: _ALIGNED.format(*_cells(n, rng)), "\n", "\n"),
    "xml": (
        '<?xml version="1.0"?>\n<items>\n',
        lambda n, rng: '  <item id="{}"><name>{}</name><status>{}</status></item>'.format(*_cells(n, rng)),
        "\n",
        "\n</items>\n",
    ),
    "yaml": (
        "kind: List\nitems:\n",
        lambda n, rng: "- id: {}\n  name: {}\n  status: {}\n  score: {}\n  created: {}".format(*_cells(n, rng)),
        "\n",
        "\n",
    ),
    "html": (
        "<!doctype html><html><head><title>Guide</title></head><body><nav><a href='/'>Home</a></nav><main>",
        lambda n, rng: f'<div class="part"><h2>Part {n}</h2><p>{_sentence(rng)} <a href="/p/{n}">More</a></p></div>',
        "\n",
        "</main></body></html>\n",
    ),
    "progress": ("", lambda n, rng: f"migrated batch number {n}", "\n", "\n"),
    "prose": ("", lambda n, rng: _sentence(rng), "\n", "\n"),
}


def output(kind, size, seed=0):
    """About `size` characters of a kind in `KINDS`."""
    start, piece, between, end = KINDS[kind]
    rng, pieces = random.Random(seed), []
    for n in count():
        pieces.append(piece(n, rng))
        size -= len(pieces[-1]) + len(between)
        if size <= 0:
            break
    return start + between.join(pieces) + end


def tool(name="search_code"):
    """A tool's definition, as wordy as generated ones are."""
    rng = random.Random(name)

    def field(key, kind):
        described = f"The {key} to use. " + " ".join(_sentence(rng) for _ in range(3))
        return {"type": kind, "title": key.title(), "description": described, "examples": [rng.choice(WORDS)]}

    properties = {
        "query": field("query", "string"),
        "path": field("path", "string"),
        "limit": field("limit", "integer"),
    }
    parameters = {"type": "object", "title": "Arguments", "properties": properties, "required": ["query"]}
    description = "Search the code. " + " ".join(_sentence(rng) for _ in range(8))
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}
