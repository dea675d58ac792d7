"""Paired studies with a known truth, to test the statistics on."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tokenless.efficiency import verdicts
from tokenless.efficiency.intervals import Sample


class World(NamedTuple):
    cases: int
    repeats: int = 1
    before: float = 0.8  # the baseline's success rate
    after: float = 0.8
    price: float = 1.0  # the candidate's mean cost of a trial, over the baseline's
    spread: float = 0.5  # the deviation of the log cost between cases
    luck: float = 0.5  # the share of pairs whose two outcomes are independent, and not decided by the case

    @property
    def cost_change(self):
        return self.price * self.before / self.after - 1


def draw(world, rng):
    """The rows of a `Sample`. Cases differ in difficulty, in cost, and in how much the candidate saves on them."""
    shape = (2, world.cases, world.repeats)
    difficulty = np.where(rng.random(shape[1:]) < world.luck, rng.random(shape), rng.random((world.cases, 1)))
    passed = difficulty < np.reshape([world.before, world.after], (2, 1, 1))
    costs = rng.lognormal(0, world.spread, (world.cases, 1)) * rng.lognormal(0, 0.3, shape) * np.where(passed, 1, 1.5)
    costs /= np.reshape([1.5 - world.before / 2, 1.5 - world.after / 2], (2, 1, 1))
    costs[1] *= world.price * rng.lognormal(-(0.2**2) / 2, 0.2, (world.cases, 1))
    return np.column_stack([np.full(world.cases, world.repeats), *passed.sum(axis=2), *costs.sum(axis=2)])


def rates(world, studies, seed=0):
    """The share of studies with each verdict, and of intervals that hold the truth."""
    rng, counts, priced = np.random.default_rng(seed), Counter(), 0
    for study in range(studies):
        sample = Sample(draw(world, rng), verdicts.ERROR_RATE, study)
        cost, success = sample.cost_change(), sample.success_change()
        counts[verdicts.decide(cost, success, verdicts.DEFAULT.margin)[0]] += 1
        counts["success_covered"] += success.low <= world.after - world.before <= success.high
        counts["cost_covered"] += cost is not None and cost.low <= world.cost_change <= cost.high
        priced += cost is not None
    shares = Counter({name: count / studies for name, count in counts.items()})
    shares["cost_covered"] = counts["cost_covered"] / priced
    return shares
