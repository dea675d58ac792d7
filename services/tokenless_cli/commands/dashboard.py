"""`tokenless dashboard`."""

import argparse
import json
import time
import webbrowser
from pathlib import Path

from tokenless import settings
from tokenless.errors import StoreError
from tokenless_cli import entry
from tokenless_cli.commands import serve
from tokenless_cli.console import Console
from tokenless_report.dashboard import tickets

_START_SECONDS = 30


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-open", action="store_true", help="only print the link")
    parser.add_argument("--local", action="store_true", help="show this host's records, not the report service's")


def run(args: argparse.Namespace, console: Console) -> None:
    chosen = settings.load(console.warn, console.env)
    if chosen.suite.report_url and not args.local:
        url, token = chosen.suite.report_url.rstrip("/"), chosen.suite.require("report_token")
    elif chosen.data_dir:
        url, token = _resident(chosen.data_dir, console)
    else:
        raise StoreError("there is no usable data directory")
    link = f"{url}/dashboard/enter?ticket={tickets.issue(token, tickets.LINK)}"
    console.write(f"{link}\n")
    console.stdout.flush()
    console.tell(f"The link works once, within {tickets.SECONDS[tickets.LINK] // 60} minutes.")
    if not args.no_open:
        webbrowser.open(link)


def _resident(folder: Path, console: Console) -> tuple[str, str]:
    """The address and token of `tokenless serve`, which is started if need be."""
    deadline = time.monotonic() + _START_SECONDS
    if not (resident := entry.connect(folder)):
        serve.detach(folder, [], console)
        console.tell(f"Starting `tokenless serve`. To stop it, end the process named in {folder}/serve.json.")
    while not (resident := resident or entry.connect(folder)):
        if time.monotonic() > deadline:
            raise StoreError(f"`tokenless serve` did not start; see {folder}/serve.log")
        time.sleep(0.1)
    resident.close()
    try:
        url = json.loads((folder / "serve.json").read_bytes())["url"]
        return url, (folder / "report-token").read_text("utf-8-sig", "replace").strip()
    except OSError as error:
        raise StoreError(f"{error}; restart `tokenless serve`") from None
