"""Whether each candidate beat the baseline, and what would settle it. This reads the report's own rows."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tokenless.efficiency.records import Json
from tokenless.efficiency.trials import BASELINE
from tokenless.errors import InvalidInputError

if TYPE_CHECKING:
    from tokenless.efficiency.intervals import Interval, Sample

ERROR_RATE = 0.05
FAVOURABLE, WORSE, INCONCLUSIVE = "cheaper_with_quality_held", "worse", "inconclusive"

_MAX_MORE_CASES = 100_000

Pair = tuple[Json, Json]
"""The rows of a baseline trial and of a candidate's."""


@dataclass(frozen=True)
class Plan:
    """What to fix before looking at the results."""

    margin: float = 0.1
    """The fall in the success rate that must be ruled out."""
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.margin < 1:
            raise InvalidInputError("the margin must be between 0 and 1: 0.1 is ten points of the success rate")
        if self.seed < 0:
            raise InvalidInputError("the seed must not be negative")


DEFAULT = Plan()


def statistics(report: Json, plan: Plan) -> Json:
    """The report's `statistics`. The candidates share one error rate, so that trying many wins nothing by luck."""
    rows: defaultdict[str, dict[str, Json]] = defaultdict(dict)
    for row in report["trials"]:
        rows[row["variant"]][row["pair_id"]] = row
    baselines = rows.pop(BASELINE, {})
    matched = defaultdict(list)
    for each in report["paired_comparisons"]:
        if each["settings_match"]:
            matched[each["candidate"]].append((baselines[each["pair_id"]], rows[each["candidate"]][each["pair_id"]]))
    mixed = {cohort["variant"] for cohort in report["cohorts"] if not cohort["settings_homogeneous"]}
    alpha = ERROR_RATE / max(len(rows), 1)
    comparisons = []
    for name in sorted(rows):
        obstacles = _obstacles(baselines, rows[name], len(matched[name]), bool(mixed & {BASELINE, name}))
        judged = [pair for pair in matched[name] if all(row["judgment"] != "unjudged" for row in pair)]
        comparisons.append({"candidate": name} | _compare(judged, obstacles, plan, alpha))
    return {
        "error_rate": ERROR_RATE,
        "confidence": 1 - alpha,
        "margin": plan.margin,
        "seed": plan.seed,
        "comparisons": comparisons,
    }


def decide(cost: "Interval | None", success: "Interval", margin: float) -> tuple[str, list[str]]:
    """The verdict on the changes in cost per success and in the success rate, and the reasons for it."""
    harms = {"lower_success_rate": success.high < 0, "higher_cost_per_success": cost is not None and cost.low > 0}
    doubts = {
        "more_failures": success.estimate < 0,
        "quality_not_shown": success.low <= -margin,
        "saving_not_shown": cost is None or cost.high >= 0,
    }
    for verdict, signs in ((WORSE, harms), (INCONCLUSIVE, doubts)):
        if reasons := [name for name, seen in signs.items() if seen]:
            return verdict, reasons
    return FAVOURABLE, []


def _obstacles(baselines: dict[str, Json], candidates: dict[str, Json], matched: int, mixed: bool) -> list[str]:
    """The faults of a study that more pairs would not mend. Any of them could be hiding a failure or a cost."""
    rows = [*baselines.values(), *candidates.values()]
    found = {
        "no_baseline": not baselines,
        "unpaired_trials": baselines and baselines.keys() != candidates.keys(),
        "unjudged_trials": any(row["judgment"] == "unjudged" for row in rows),
        "mixed_settings": mixed or matched < len(baselines.keys() & candidates.keys()),
        "unknown_billing": any(row["total_cost_estimate"] is None for row in rows),
        "mixed_currencies": len({row["currency"] for row in rows} - {None}) > 1,
    }
    return [name for name, seen in found.items() if seen]


def _compare(pairs: Sequence[Pair], obstacles: list[str], plan: Plan, alpha: float) -> Json:
    result: Json = {"verdict": INCONCLUSIVE, "reasons": obstacles, "pairs": len(pairs), "cases": 0}
    result |= dict.fromkeys(("cost_per_success_change", "success_rate_change", "non_inferiority", "more_pairs_needed"))
    if not pairs:
        return result
    from tokenless.efficiency.intervals import Sample  # SciPy is slow to import

    cases = _cases(pairs, priced=not {"unknown_billing", "mixed_currencies"} & {*obstacles})
    sample = Sample(cases, alpha, plan.seed)
    cost, success = sample.cost_change(), sample.success_change()
    verdict, reasons = decide(cost, success, plan.margin)
    if obstacles and verdict != WORSE:
        verdict = INCONCLUSIVE
    elif verdict == INCONCLUSIVE and (more := _more_cases(sample, plan.margin)):
        result["more_pairs_needed"] = math.ceil(more * len(pairs) / len(cases))
    return result | {
        "verdict": verdict,
        "reasons": obstacles + reasons,
        "cases": len(cases),
        "cost_per_success_change": cost and cost._asdict(),
        "success_rate_change": success._asdict(),
        "non_inferiority": {"shown": success.low > -plan.margin, "p_value": sample.p_value(-plan.margin)},
    }


def _cases(pairs: Sequence[Pair], *, priced: bool) -> list[list[float]]:
    """The rows of a `Sample`, in an order that does not depend on the judgments'."""
    cases: defaultdict[str, list[float]] = defaultdict(lambda: [0.0] * 5)
    for pair in pairs:
        case = cases[pair[0]["case_id"]]
        case[0] += 1
        for side, row in enumerate(pair):
            case[1 + side] += row["judgment"] == "success"
            case[3 + side] += float(row["total_cost_estimate"]) if priced else 0
    return [cases[name] for name in sorted(cases)]


def _more_cases(sample: "Sample", margin: float) -> int | None:
    """The fewest new cases that would bring a verdict, if they went as these did."""

    def settled(more: int) -> bool:
        growth = 1 + more / sample.cases
        return decide(sample.cost_change(growth), sample.success_change(growth), margin)[0] != INCONCLUSIVE

    return bisect_left(range(_MAX_MORE_CASES), True, key=settled) if settled(_MAX_MORE_CASES) else None
