"""Times the SDK, the CLI and the compressor service beside the peers, and prints Markdown tables.

The service is measured if TOKENLESS_COMPRESSOR_URL and TOKENLESS_TOKEN name one.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import contenders

from support import generated

CLI = Path(sys.executable).with_name("tokenless")
KINDS = ("records", "log", "test_run", "search", "html")
SIZES = {
    # Characters, how many different inputs the median is taken over, and their kinds.
    "1 KB": (1_000, 5, KINDS[:3]),
    "30 KB": (30_000, 5, KINDS),
    "1 MB": (1_000_000, 3, KINDS),
    "60 MB": (60_000_000, 1, KINDS[:2]),
}
SKIPPED = "not run"
"""A contender that ran out of time is spared the inputs that follow, which are no smaller."""
UNCHANGED = 0.95
"""An answer of this share of its request's size, or more, is marked as not shortened."""


def envelope(operation, fields):
    request = {"protocol_version": 2, "operation": operation, "attribution": {"agent_id": "bench"}, "input": fields}
    return json.dumps(request)


def post_tool(content, tool="Bash", origin="command_output", exit_code=0):
    """A request without `command`, which Tokenless would refuse."""
    fields = {
        "result_kind": "tool",
        "tool_name": tool,
        "content": content,
        "status": "error" if exit_code else "success",
        "content_origin": origin,
        "output_optimization": "none",
        "capabilities": {"replace_output": True, "replace_with_text": True, "recovery": {"kind": "shell"}},
    }
    return envelope("post_tool", fields)


def before_model(document):
    tools = document if isinstance(document, list) else document.get("tools", [document])
    capabilities = {"replace_tools": True, "recovery": {"kind": "tool", "name": "tokenless_retrieve"}}
    return envelope("before_model", {"tools": tools, "visible_context": "", "capabilities": capabilities})


def write_generated(folder, kind, size, seed, bare=False):
    """The path of a request for a generated output or, if `bare`, of the output itself."""
    path = folder / f"{kind}-{size}-{seed}{'.txt' * bare}"
    if not path.exists():
        text = generated.output(kind, size, seed)
        origin = "api_response" if kind == "records" else "command_output"
        path.write_text(text if bare else post_tool(text, "list" if kind == "records" else "Bash", origin))
    return path


def write_corpus(folder, corpus):
    paths = []
    for line in filter(None, (corpus / "manifest.jsonl").read_text().split("\n")):
        case = json.loads(line)
        text = (corpus / case["file"]).read_bytes().decode(errors="replace")
        paths.append(folder / f"case-{len(paths)}")
        if case["kind"] == "schema":
            paths[-1].write_text(before_model(json.loads(text)))
        else:
            paths[-1].write_text(post_tool(text, case["tool"], case["origin"], case["exit_code"]))
    return paths


def measure(contender, requests, combine=statistics.median, *, cpu):
    try:
        run = contender(requests)
    except (contenders.NoAnswerError, OSError) as error:
        return str(error)
    seconds = combine([used if cpu and used is not None else elapsed for elapsed, used in run.seconds])
    time = f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{int(seconds < 0.01)}f} ms"
    failures = f" ({run.failures} failed)" if run.failures else ""
    unchanged = run.answered >= UNCHANGED * sum(map(os.path.getsize, requests))
    return time + " †" * unchanged + (f", {run.peak / 1e6:.0f} MB" if run.peak else "") + failures


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")


def entrants(args, warm_up):
    found = {
        "SDK": partial(contenders.library, sys.executable, "sdk", warm_up),
        "CLI": partial(contenders.process, [CLI, "compress"], warm_up[0]),
    }
    if url := os.environ.get("TOKENLESS_COMPRESSOR_URL"):
        found["Service"] = partial(contenders.service, url, os.environ.get("TOKENLESS_TOKEN", ""))
    if args.tokenless:
        found["Tokenless CLI"] = partial(contenders.process, [args.tokenless, "compress"], warm_up[0])
    if args.headroom:
        found["Headroom"] = partial(contenders.library, args.headroom, "headroom", warm_up)
    return found


def by_size(cell, everyone, write, sizes):
    header("Input", *everyone)
    cells = dict.fromkeys(everyone, "")
    for label in sizes:
        size, count, kinds = SIZES[label]
        for kind in kinds:
            requests = [write(kind, size, seed) for seed in range(count)]
            for name, last in cells.items():
                cells[name] = SKIPPED if last in (contenders.TOO_SLOW, SKIPPED) else cell(everyone[name], requests)
            row(f"{label} {kind}", *cells.values())


def by_command(cell, args, write):
    header("60 MB of records", "Time and memory")
    warm_up, records = (write("records", size, 0, True) for size in (5_000, SIZES["60 MB"][0]))
    commands = {"`compress-response`": [CLI, "compress-response"], "`filter`": [CLI, "filter"]}
    if args.tokenless:
        commands["Tokenless's `compress-response`"] = [args.tokenless, "compress-response"]
    for label, words in commands.items():
        row(label, cell(partial(contenders.process, words, warm_up), [records]))


def main(args, folder, pool):
    def write(*what):
        return pool.submit(write_generated, folder, *what).result()

    cell = partial(measure, cpu=args.cpu)
    warm_up = [write(kind, 5_000, 99) for kind in generated.KINDS]
    everyone = entrants(args, warm_up)
    if args.corpus:
        requests = pool.submit(write_corpus, folder, args.corpus).result()
        busy = [*warm_up, *(write("log", 900_000, seed) for seed in range(12))]
        runners = {"SDK, after 10 MB of other output": partial(contenders.library, sys.executable, "sdk", busy)}
        header(f"Corpus of {len(requests)} cases", "Time in all, and memory")
        for name, contender in (runners | everyone).items():
            row(name, cell(contender, requests, sum))
    by_size(cell, everyone, write, args.sizes)
    if "60 MB" in args.sizes:
        by_command(cell, args, write)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokenless", type=os.path.abspath, metavar="PROGRAM", help="Tokenless's own executable")
    parser.add_argument("--headroom", type=os.path.abspath, metavar="PYTHON", help="a Python that has headroom-ai")
    parser.add_argument("--corpus", type=Path, metavar="FOLDER", help="a folder with a manifest.jsonl")
    parser.add_argument("--cpu", action="store_true", help="on a busy machine: CPU time, except for the service")
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=list(SIZES))
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as writer:
        main(parser.parse_args(), Path(scratch), writer)
