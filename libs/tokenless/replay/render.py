"""The estimate, for people."""

from collections.abc import Iterator
from decimal import Decimal

from tokenless.context.request import Json
from tokenless.stats.render import escape

_MAX_ROWS = 15
_NOTE = """\
This is an estimate, at list prices. It supposes that the agent would have done the same work and retrieved nothing.
Each retrieval or extra turn would cost some of it back: `tokenless efficiency study` measures that."""


def text(report: Json) -> str:
    """The whole page."""
    output, sent = report["tool_output"], report["input"]
    lines = [
        f"Estimated saving on {report['transcripts']:,} transcript(s), {output['results']:,} tool result(s)"
        f" and {sent['requests']:,} request(s)",
        "",
        _share("of tool output", output["saved_percent"], _tokens(output["saved_tokens"], output["tokens"])),
        _share("of all input", sent["saved_percent"], _tokens(sent["saved_tokens"], sent["input_tokens"])),
        *_bill(report["bill"]),
        *_table("Tool", report["by_tool"]),
        *_table("Kind", report["by_kind"]),
        "",
        *_gaps(report),
        _NOTE,
    ]
    return escape("\n".join(lines)) + "\n"


def _share(label: str, percent: float | None, detail: str) -> str:
    return f"  {label:<15}{'unknown' if percent is None else f'{percent:.1f}%':>8}  {detail}".rstrip()


def _tokens(saved: int | None, whole: int | None) -> str:
    return f"{saved:,} of {whole:,} tokens" if whole else ""


def _bill(bill: Json) -> Iterator[str]:
    for currency, priced in bill["priced"].items():
        saved, cost = Decimal(priced["saved"]), Decimal(priced["cost"])
        places = 2 if cost >= 10 else 4
        yield _share("of the bill", priced["saved_percent"], f"{saved:,.{places}f} of {cost:,.{places}f} {currency}")
    if not bill["priced"]:
        yield _share("of the bill", None, "")


def _table(title: str, rows: Json) -> Iterator[str]:
    shown = {" ".join(name.split()): row for name, row in list(rows.items())[:_MAX_ROWS]}
    width = max(map(len, [title, *shown]))
    if shown:
        yield f"\n{title:<{width}}  {'Results':>9}  {'Tokens':>13}  {'Saved':>13}  {'Saved %':>7}"
    for name, row in shown.items():
        counts = f"{row['results']:>9,}  {row['tokens']:>13,}  {row['saved_tokens']:>13,}"
        yield f"{name:<{width}}  {counts}  {row['saved_percent'] or 0:>6.1f}%"
    if len(rows) > _MAX_ROWS:
        yield f"({len(rows) - _MAX_ROWS} more with --json)"


def _gaps(report: Json) -> Iterator[str]:
    bill = report["bill"]
    if count := report["input"]["requests_without_usage"]:
        yield f"The input leaves out {count:,} request(s) with no usage."
    if count := bill["unpriced_requests"]:
        yield f"The bill leaves out {count:,} request(s) that could not be priced in full."
    if models := bill["unpriced_models"]:
        yield f"No price is known for {', '.join(models)}; give yours in the file that TOKENLESS_PRICES names."
    if "compaction_not_logged" in bill["gaps"]:
        yield "The bill leaves out Claude Code's compactions, whose usage is not in its transcripts."
