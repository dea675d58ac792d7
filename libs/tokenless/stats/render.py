"""The reports as text for a terminal, in Tokenless's layouts. Each function takes what `--json` would print."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from tokenless.stats.figures import percent
from tokenless.stats.reports import Report

# What can move the cursor, restyle the screen or reorder a line: C0 but for tab and newline, DEL, C1, bidi controls.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SIGNS = {"context": " ", "delete": "-", "insert": "+"}
_COLOURS = {"-": "\x1b[31m", "+": "\x1b[32m"}
_NOT_HELD = "the text has expired, or was never stored"
_OMISSIONS = {"missing-content": _NOT_HELD, "content-too-large": "the text is over 1 MiB; `stats show` prints it"}


def escape(text: str) -> str:
    """`text` with its control characters spelt as JSON spells them."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_json(report: Any) -> str:
    """Any report, for programs."""
    return escape(json.dumps(report, indent=2, ensure_ascii=False)) + "\n"


def summary(report: Report) -> str:
    """See `reports.summary`."""
    total, charged, dry_runs = report["total"], report["attribution"], report["dry_run_records_excluded"]
    lines = ["Tokenless Statistics Summary", "=" * 60]
    lines.append(f"Total Records: {total['records']}" + (f" ({dry_runs} dry-run records excluded)" if dry_runs else ""))
    for title, unit in (("Character", "chars"), ("Token", "tokens")):
        lines += [
            f"\n{title} Savings:",
            f"  Before: {total[f'before_{unit}']} {unit}",
            f"  After:  {total[f'after_{unit}']} {unit}",
            f"  Saved:  {total[f'{unit}_saved']} {unit} ({total[f'{unit}_saved_percent']:.1f}%)",
        ]
    lines += ["\nBreakdown by Operation:", "-" * 40]
    for name, row in sorted(report["by_operation"].items(), key=lambda item: -item[1]["records"]):
        lines.append(f"  {_id(name)}: {row['records']} records")
        for unit in ("chars", "tokens"):
            change = f"{row[f'before_{unit}']} -> {row[f'after_{unit}']} (-{row[f'{unit}_saved_percent']:.1f}%)"
            lines.append(f"    {unit.title()}: {change}")
    lines += [
        "\nAttribution:",
        "  Gross Savings:  {gross_savings_tokens} tokens\n"
        "  Retrieved:      {retrieved_tokens} tokens\n"
        "  Net Savings:    {net_savings_tokens} tokens\n"
        "  Retrieves:      {retrieve_hits} hits / {retrieve_misses} misses / {retrieve_errors} errors\n"
        "  Unrecoverable:  {compressions_with_unrecoverable_truncations} compressions with unmarked truncations,"
        " {unrecoverable_truncation_events} events".format_map(charged),
    ]
    if report["exact"]["records"]:
        exact = "\nExact Tokens (o200k_base): {before_tokens} -> {after_tokens} in {records} records"
        lines.append(exact.format_map(report["exact"]))
    lines.append(
        "\nOverall (the figure to quote: all traffic, each chain once, costs subtracted):\n"
        "  Input:      {input_tokens} tokens in {outputs} outputs\n"
        "  Emitted:    {emitted_tokens} tokens\n"
        "  Retrieved:  {retrieved_tokens} tokens\n"
        "  Reruns:     {rerun_tokens} tokens in {reruns} outputs repeated after a cut\n"
        "  Net saved:  {saved_tokens} tokens ({saved_percent:.1f}% of tool output, estimated)".format_map(report["net"])
    )
    return _page(lines)


def comparison(report: Report) -> str:
    """See `reports.compare`."""

    def row(name: str, before: int, after: int) -> str:
        saved = max(before - after, 0)
        return f"{_id(name):<22}{before:>12}{after:>14}{saved:>10}{percent(saved, before):>11.1f}%"

    baseline, active, net = report["baseline_by_operation"], report["tokenless_by_operation"], report["net"]
    return _page(
        [
            "Tokenless Comparison Report",
            "=" * 60,
            f"{'operation':<22}{'baseline':>12}{'tokenless':>14}{'saved':>10}{'saved%':>12}",
            "-" * 68,
            *(row(name, baseline.get(name, 0), active.get(name, 0)) for name in sorted(baseline | active)),
            "-" * 68,
            row("TOTAL", report["baseline_tokens"], report["tokenless_tokens"]),
            "\nOverall (all traffic, each chain once, retrievals included):",
            f"  Tokens:     {net['baseline_tokens']} -> {net['tokenless_tokens']}",
            f"  Net saved:  {net['saved_tokens']} tokens ({net['saved_percent']:.1f}%)",
            *([] if net["same_workload"] else [f"  Not like for like: {_workloads(net)}."]),
        ]
    )


def comparison_warnings(report: Report) -> Iterator[str]:
    """Why a comparison may mislead."""
    if count := report["baseline_active_records"]:
        yield f"baseline session has {count} record(s) not in dry-run mode (comparison may be inaccurate)"
    if count := report["tokenless_dry_run_records"]:
        yield f"tokenless session has {count} record(s) not in active mode (comparison may be inaccurate)"
    if not report["net"]["same_workload"]:
        yield f"unequal workloads: {_workloads(report['net'])}"


def records(found: list[Report]) -> str:
    """See `reports.newest`."""
    if not found:
        return "No records found.\n"
    return _page([f"Showing {len(found)} record(s):", "=" * 80, *map(_record, found)])


def texts(record: Report) -> str:
    """A record's two texts, which the caller must still `escape`."""
    before, after = (
        f"({_NOT_HELD})" if text is None else text for text in (record["before_text"], record["after_text"])
    )
    return _page(["=== Before ===", before, "\n=== After ===", after])


def diff(report: Report, *, colour: bool = False) -> str:
    """See `chains`."""
    scope, chains = report["scope"], report["chains"]
    lines = ["Tokenless Diff", "=" * 72]
    lines.append(f"Record:  {scope['record_id']}" if "record_id" in scope else f"Session: {_id(scope['session_id'])}")
    if scope["kind"] == "tool-use":
        lines.append(f"Tool:    {_id(scope['tool_use_id'])}")
    lines.append("Token counts are estimated; only operations with savings are recorded.")
    if scope["kind"] == "session":
        return _page([*lines, *_overview(report)])
    for number, chain in enumerate(chains, 1):
        if len(chains) > 1:
            lines.append(f"\nChain {number} of {len(chains)}")
        lines += _chain(chain)
        if "diff" in chain:
            lines += _content(chain["diff"], colour)
    return _page(lines)


def _workloads(net: Report) -> str:
    active = net["tokenless_session"]
    return (
        f"the baseline took in {net['baseline_tokens']} tokens in {net['baseline_outputs']} outputs, the tokenless"
        f" session {active['input_tokens']} in {active['outputs']}, of which it saved {active['saved_percent']:.1f}%"
    )


def _record(record: Report) -> str:
    pid = f" pid:{record['source_pid']}" if record["source_pid"] else ""
    return (
        f"[ID:{record['id']}] {record['timestamp'][:19].replace('T', ' ')} | {_id(record['agent_id'])}{pid}"
        f" | Session:{_id(record['session_id'])} | Tool:{_id(record['tool_use_id'])}"
        f" | Chars:{record['before_chars']}→{record['after_chars']}(-{record['chars_saved']})"
        f" | Tokens:{record['before_tokens']}→{record['after_tokens']}(-{record['tokens_saved_percent']:.0f}%)"
    )


def _overview(report: Report) -> Iterator[str]:
    columns = "{:<28} {:<8} {:>6} {:>10} {:>10} {:>10} {:>10} {:>9}".format
    yield "\n" + columns("tool / record", "mode", "stages", "before", "after", "emitted", "saved", "saved%")
    yield "-" * 97
    for chain in report["chains"]:
        label = _id(chain.get("tool_use_id") or f"record:{chain['stages'][0]['record_id']}")
        counts = (f"{chain[f'{name}_tokens']:,}" for name in ("before", "after", "emitted", "saved"))
        yield columns(label, chain["mode"], len(chain["stages"]), *counts, f"{chain['saved_percent']:.1f}%")
    if any(chain["mode"] == "dry-run" for chain in report["chains"]):
        yield "\nFor dry-run rows, after and saved are predictions; emitted remains before."
    if report["split_chains"]:
        yield "\nSome tool uses contain disconnected records and are shown as separate chains."


def _chain(chain: Report) -> Iterator[str]:
    predicted = chain["mode"] == "dry-run"
    yield f"\nAgent: {_id(chain['agent_id'])}"
    yield f"Session: {_id(chain.get('session_id'))}"
    yield f"Tool: {_id(chain.get('tool_use_id'))}"
    yield f"Mode: {chain['mode']}"
    yield f"Status: {chain['status']}"
    yield f"Estimated {'predicted ' * predicted}tokens: {chain['before_tokens']:,} -> {chain['after_tokens']:,}"
    yield f"Emitted tokens: {chain['emitted_tokens']:,}"
    yield f"{'Predicted saved' if predicted else 'Saved'}: {chain['saved_tokens']:,} ({chain['saved_percent']:.1f}%)"
    yield f"Bytes: {chain['before_bytes']:,} -> {chain['after_bytes']:,}"
    columns = "{:<8} {:<22} {:>10} {:>10} {:>10} {:<18}".format
    yield "\nStages:"
    yield columns("record", "operation", "before", "after", "saved", "stash (w/e/size)")
    for stage in chain["stages"]:
        counts = (f"{stage[f'{name}_tokens']:,}" for name in ("before", "after", "saved"))
        stash = stage.get("stash")
        used = "/".join(str(stash.get(key, "-")) for key in ("writes", "errors", "size")) if stash else "-"
        yield columns(stage["record_id"], _id(stage["operation"]), *counts, used)


def _content(content: Report, colour: bool) -> Iterator[str]:
    if not content["available"]:
        yield f"\nNo content diff: {_OMISSIONS[content['omitted_reason']]}."
        return
    yield "\nContent diff (JSON normalized for display):" if content["normalization"] == "json" else "\nContent diff:"
    yield "--- before\n+++ after" if content["hunks"] else "(no line differs)"
    for hunk in content["hunks"]:
        yield "@@ -{old_start},{old_len} +{new_start},{new_len} @@".format_map(hunk)
        for line in hunk["lines"]:
            sign = _SIGNS[line["kind"]]
            text = sign + escape(line["text"])
            yield f"{_COLOURS[sign]}{text}\x1b[0m" if colour and sign in _COLOURS else text
    if content["truncated"]:
        yield "(the diff goes on; `stats show` prints both texts whole)"


def _id(name: str | None) -> str:
    return escape(name).replace("\n", "\\n") if name else "-"


def _page(lines: Iterable[str]) -> str:
    return "\n".join(lines) + "\n\n"
