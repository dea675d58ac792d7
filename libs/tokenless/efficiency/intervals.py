"""Confidence intervals for a paired study. The unit is the case: repeats of one case are not independent evidence."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats

RESAMPLES = 2000

_DRAWS_PER_BATCH = 2**18
_EDGE = 1 - 1e-9  # a change of exactly 1 or -1 has no variance

_Array = NDArray[np.float64]


class Interval(NamedTuple):
    """A change from the baseline to the candidate."""

    estimate: float
    low: float
    high: float


class Sample:
    """Each row of `cases` is: pairs, the baseline's successes, the candidate's, the baseline's cost, the candidate's.

    An interval misses with the chance `alpha`. With `growth`, it is that of a like study so many times the size.
    """

    def __init__(self, cases: Sequence[Sequence[float]], alpha: float, seed: int) -> None:
        self.cases = len(cases)
        columns = np.array(cases, dtype=float).T
        self._pairs, self._totals = columns[0], columns[1:]
        self._level, self._seed = 1 - alpha / 2, seed
        net = columns[2] - columns[1]
        self._change = float(net.sum() / self._pairs.sum())
        self._lost = float(-net[net < 0].sum() / self._pairs.sum())
        self._size = _effective_size(self._pairs)

    def success_change(self, growth: float = 1) -> Interval:
        """In the success rate. This is Tango's score interval, which keeps its width when every pair agrees."""
        reach = special.ndtri(self._level) / math.sqrt(growth)
        middle = min(max(self._change, -_EDGE), _EDGE)

        def bound(side: int) -> float:
            if side * self._score(side * _EDGE) > -reach:
                return side
            return float(optimize.brentq(lambda change: self._score(change) + side * reach, middle, side * _EDGE))

        return Interval(self._change, bound(-1), bound(1))

    def p_value(self, change: float) -> float:
        """Of the hypothesis that the success rate changed by `change` or less."""
        return float(special.ndtr(-self._score(change)))

    def cost_change(self, growth: float = 1) -> Interval | None:
        """In cost per success, as a share of the baseline's. It needs two cases, and a success and a cost on each side.

        The percentiles of a bootstrap are too close in a small study, so this is a t interval on its standard error.
        """
        sums = self._totals.sum(axis=1)
        if self.cases < 2 or not sums.all():
            return None
        # No resample holds an outcome that the study happened to miss. So each side gets the variance of half a case
        # more that it alone passed. Without that, a study whose pairs all agree would claim to know the success rates.
        unseen = float(((sums[:2] * growth / self._pairs.mean() + 0.5) ** -2).sum() / 2)
        # Where a few cases make up most of the bill, the study is in effect only those few.
        # They also pull the estimate towards themselves, which hides their spread, as leverage does in a regression.
        size = max(_effective_size(self._totals[2:].sum(axis=0)) * growth, 2)
        variance = self._variance / growth * size / (size - 1) + unseen
        reach = special.stdtrit(size - 1, self._level) * math.sqrt(variance)
        logs = np.minimum(_log_ratio(sums) + np.array([0, -reach, reach]), 700)  # JSON has no infinity
        return Interval(*np.expm1(logs).tolist())

    @cached_property
    def _variance(self) -> float:
        floors = [column[column > 0].min() / 2 for column in self._totals]  # a resample may hold no success

        def statistic(chosen: NDArray[np.intp], axis: int) -> _Array:
            sums = (column[chosen].sum(axis) for column in self._totals)
            return _log_ratio(np.array([np.maximum(each, floor) for each, floor in zip(sums, floors, strict=True)]))

        resampled = stats.bootstrap(
            (np.arange(self.cases),),
            statistic,
            n_resamples=RESAMPLES,
            batch=max(_DRAWS_PER_BATCH // self.cases, 1),
            method="percentile",
            rng=np.random.default_rng(self._seed),
        )
        return float(resampled.standard_error) ** 2

    def _score(self, change: float) -> float:
        """Tango's statistic (Statistics in Medicine 17, 1998), on each case's net share of pairs won or lost."""
        linear = change * (2 - self._change) - self._change - 2 * self._lost
        likeliest_loss = (math.sqrt(max(linear**2 + 8 * self._lost * change * (1 - change), 0)) - linear) / 4
        variance = (2 * likeliest_loss + change * (1 - change)) / self._size
        return (self._change - change) / math.sqrt(max(variance, 1e-30))


def _log_ratio(sums: _Array) -> _Array:
    passed_before, passed_after, cost_before, cost_after = np.log(sums)
    return np.asarray((cost_after - cost_before) - (passed_after - passed_before))


def _effective_size(weights: _Array) -> float:
    """Kish's: how many equal cases would tell as much."""
    return float(1 / ((weights / weights.sum()) ** 2).sum())
