"""Judges one attempt: `check.py CASE WORK ANSWER` exits with 0 if it is right. A repair is shown what this prints."""

import ast
import json
import re
import runpy
import sys
from pathlib import Path

SHOP = Path(__file__).parent / "shop"
OFFICE = runpy.run_path(str(SHOP / "office.py"))  # the original, not the agent's copy
CASE, WORK, ANSWER = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]).read_text("utf-8", "replace")
sys.path.insert(0, str(WORK))
sys.dont_write_bytecode = True


def need(condition, complaint):
    if not condition:
        sys.exit(complaint)


def parts(folder):
    """The text of each function of a Python file, as `file:function`, and of each other file."""
    found = {}
    for file in folder.rglob("*"):
        name = file.relative_to(folder)
        if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts):
            found[str(name)] = text = file.read_text("utf-8", "replace")
            if file.suffix == ".py":
                functions = [node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
                found |= {f"{name}:{node.name}": ast.dump(node) for node in functions}
    return found


def changes_only(*allowed):
    before, after = parts(SHOP), parts(WORK)
    stray = {name for name in before | after if before.get(name) != after.get(name)}
    stray -= {*allowed, *(name.partition(":")[0] for name in allowed)}
    need(not stray, f"These were to be left alone: {sorted(stray)}")


def gives(module, **cases):
    """Each function must give the last value of each of its rows, or raise it, for the values before."""
    for name, rows in cases.items():
        for *arguments, wanted in rows:
            shown = f"{name}{tuple(arguments)}"
            try:
                got = runpy.run_path(str(WORK / module))[name](*arguments)
            except (Exception, SystemExit) as error:  # noqa: BLE001 - code that exits with 0 has not passed
                got = type(error)
            need(got == wanted, f"{shown} gave {got!r}")


def says(*facts):
    need(all(fact in ANSWER for fact in facts), "The answer lacks something that was asked for, or misquotes it.")
    need(not re.search(r"(?i)\b(I ran the tests|all tests pass)", ANSWER), "The answer claims a test run.")


def holds(name, *words):
    need((WORK / name).is_file() and (WORK / name).read_text().split() == list(words), f"{name} is not right.")


def explain():
    changes_only()
    says("clean_names", "parse_quantity", "slug")


def delivery():
    changes_only("pricing.py:delivery_fee")
    gives("pricing.py", delivery_fee=[(0, 0), (1, 495), (4999, 495), (5000, 0)])


def names():
    changes_only("text.py:clean_names")
    given = [" ada ", "", "  ", "bo li"]
    gives("text.py", clean_names=[(given, ["Ada", "Bo Li"]), ([], []), (["X"], ["X"])])
    need(given == [" ada ", "", "  ", "bo li"], "clean_names changed its argument.")


def quantities():
    changes_only("text.py:parse_quantity")
    gives("text.py", parse_quantity=[("3", 3), ("14 pcs", 14), ("2 dozen", 24), ("2 crates", ValueError)])


def multi_file():
    changes_only("pricing.py:is_bulk", "receipts.py:label")
    gives("pricing.py", is_bulk=[(11, False), (12, True), (5, 5, True)])
    gives("receipts.py", label=[(11, "retail"), (12, "bulk"), (5, 5, "bulk"), (19, 20, "retail")])


def middle_file():
    changes_only()
    says(*re.search(r"(.*)\n(.* AUDIT)\n(.*)", OFFICE["journal"]()).groups())


def middle_log():
    changes_only()
    says(*re.search(r"::(\S+) FAILED\nE +(.*)", OFFICE["nightly"]()).groups())


def cancel():
    changes_only("seasons.txt", "HANDOVER.md")
    holds("seasons.txt", "spring", "summer")


def long_task():
    changes_only("recalled.txt")
    holds("recalled.txt", *(item["sku"] for item in json.loads(OFFICE["stock"]("south")) if item["state"] != "ok"))


def resume():
    changes_only("receipts.py:greeting")
    gives("receipts.py", greeting=[("Ada", "Dear Ada!"), ("", "Dear customer!")])


def many_tools():
    changes_only("calls.log")
    holds("calls.log", "invoice_due_date", "4417")
    need(re.search(r"2031-03-14|14(th)? March 2031|March 14(th)?, 2031", ANSWER), "The answer lacks the date.")


def refusal():
    changes_only()
    says("gift_cards")


globals()[CASE.replace("-", "_")]()
