"""The efficiency report, for people."""

from collections import Counter
from collections.abc import Iterator
from decimal import Context

from tokenless.efficiency.records import Json
from tokenless.efficiency.verdicts import INCONCLUSIVE
from tokenless.stats.render import escape

_SHOWN = Context(prec=4)
REASONS = {
    "no_baseline": "No trial has the variant `baseline`.",
    "unpaired_trials": "Some trials have no partner in their pair.",
    "unjudged_trials": "Some trials are unjudged.",
    "mixed_settings": "Settings or cases differ within a variant or a pair.",
    "unknown_billing": "The cost of some attempts is unknown.",
    "mixed_currencies": "The trials were billed in different currencies.",
    "lower_success_rate": "It succeeds less often.",
    "higher_cost_per_success": "A success costs more.",
    "more_failures": "It failed more often, which no saving excuses.",
    "quality_not_shown": "A fall in the success rate as large as the margin is not ruled out.",
    "saving_not_shown": "A saving is not shown.",
}


def render(report: Json) -> str:
    """The variants side by side, and the verdict on each."""
    lines = [*_table(report["cohorts"]), *_gaps(report["trials"])]
    if statistics := report.get("statistics"):
        for comparison in statistics["comparisons"]:
            lines += ["", *_comparison(comparison, statistics)]
        if not statistics["comparisons"]:
            lines += ["", "There is no variant to compare with the baseline."]
    return "\n".join([*lines, "", "Costs are estimates from catalog rates. Nothing is promoted automatically.", ""])


def _table(cohorts: list[Json]) -> Iterator[str]:
    rows = [("Variant", "Successes", "Attempts", "Median turns", "Total cost", "Cost per success")]
    for cohort in cohorts:
        successes, each = cohort["outcomes"].get("success", 0), cohort["cost_per_correct_task"]
        total = " + ".join(_money(amount, name) for name, amount in cohort["known_cost_lower_bound"].items())
        rows.append(
            (
                _name(cohort["variant"]),
                f"{successes} of {cohort['trials']}",
                str(cohort["attempts"]),
                "unknown" if cohort["median_turns"] is None else f"{cohort['median_turns']:g}",
                total if cohort["billing_complete"] else f"at least {total}" if total else "unknown",
                _money(each, cohort["currency"]) if each else "unknown" if successes else "no success",
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _gaps(trials: list[Json]) -> Iterator[str]:
    gaps: Counter[str] = Counter()
    for trial in trials:
        gaps.update(trial["billing_gaps"])
    if gaps:
        yield "Billing gaps: " + ", ".join(f"{_name(gap).replace('_', ' ')} ({gaps[gap]})" for gap in sorted(gaps))


def _comparison(found: Json, statistics: Json) -> Iterator[str]:
    yield f"{_name(found['candidate'])} against baseline: {found['verdict'].replace('_', ' ')}"
    yield f"  Judged pairs      {found['pairs']} (cases: {found['cases']})"
    for label, key, unit in (
        ("Cost per success", "cost_per_success", "%"),
        ("Success rate", "success_rate", " points"),
    ):
        shown = "unknown"
        if change := found[f"{key}_change"]:
            estimate, low, high = (f"{100 * change[name]:+.1f}" for name in ("estimate", "low", "high"))
            shown = f"{estimate}{unit} ({100 * statistics['confidence']:.4g}% interval: {low} to {high}{unit})"
        yield f"  {label:<18}{shown}"
    if test := found["non_inferiority"]:
        result, margin = "shown" if test["shown"] else "not shown", 100 * statistics["margin"]
        yield f"  Non-inferiority   {result} at a margin of {margin:g} points (p = {test['p_value']:.2g})"
    yield from (f"  {REASONS[reason]}" for reason in found["reasons"])
    if more := found["more_pairs_needed"]:
        yield f"  Pairs still needed: about {more}, on new cases, if they go as these did."
    elif found["verdict"] == INCONCLUSIVE:
        yield "  These results give no estimate of how many more pairs would settle it."


def _money(amount: str, currency: str) -> str:
    return f"{_SHOWN.create_decimal(amount):f} {_name(currency)}"


def _name(text: str) -> str:
    return escape(text).replace("\n", "\\n")
