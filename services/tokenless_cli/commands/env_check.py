"""`tokenless env-check`: Tokenless's adapters call it before each tool, and expect this answer."""

import argparse
import json

from tokenless.errors import TokenlessError
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tool", metavar="NAME", help="ask about one tool")
    parser.add_argument("--all", action="store_true", help="ask about every tool")
    parser.add_argument("--checklist", action="store_true", help="ask for the checklist")
    parser.add_argument("--fix", action="store_true", help="has no effect")
    parser.add_argument("--json", action="store_true", help="answer in JSON")


def run(args: argparse.Namespace, console: Console) -> None:
    subject = "checklist" if args.checklist else "all" if args.all else args.tool
    if subject is None:
        raise TokenlessError("Specify --tool <name> or --all")
    answer = json.dumps({"tool": subject, "status": "UNKNOWN", "enabled": False}, separators=(",", ":"))
    console.write(f"{answer if args.json else 'Tool readiness is not checked'}\n")
