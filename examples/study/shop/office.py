"""A made-up back office with long outputs, which are the same on every run."""

import json
import random
import sys

THINGS = ("invoice", "order", "refund", "parcel", "supplier", "voucher", "return", "customer")
FIELDS = ("status", "owner", "total", "history", "due_date", "notes", "address", "tags")


def journal():
    dice = random.Random(1)
    lines = [f"entry {n:04} INFO till {dice.randrange(9)} took {dice.randrange(9999)} cents" for n in range(2000)]
    lines[dice.randrange(800, 1200)] += " AUDIT"
    return "\n".join(lines)


def nightly():
    dice = random.Random(2)
    tests = [f"tests/test_{thing}.py::test_{field}[{n}]" for thing in THINGS for field in FIELDS for n in range(9)]
    lines = [f"{test} PASSED" for test in tests]
    at = dice.randrange(200, 400)
    lines[at] = f"{tests[at]} FAILED\nE   assert {dice.randrange(999)} == {dice.randrange(999)}"
    return "\n".join([*lines, f"=== 1 failed, {len(tests) - 1} passed in 41.20s ==="])


def stock(warehouse):
    dice = random.Random(warehouse)
    items = [{"sku": f"SKU-{dice.randrange(10**6):06}", "count": dice.randrange(90), "state": "ok"} for _ in range(150)]
    if warehouse == "south":
        dice.choice(items[50:100])["state"] = "recalled"
    return json.dumps(items, indent=2)


def tools():
    listed = [
        {"name": f"{thing}_{field}", "description": f"Get the {field} of one {thing}.", "arguments": {"id": "integer"}}
        for thing in THINGS
        for field in FIELDS
    ]
    return json.dumps(listed, indent=2)


def call(name, number):
    with open("calls.log", "a") as log:
        print(name, number, file=log)
    return "2031-03-14" if (name, number) == ("invoice_due_date", "4417") else "nothing found"


if __name__ == "__main__":
    print({each.__name__: each for each in (journal, nightly, stock, tools, call)}[sys.argv[1]](*sys.argv[2:]))
