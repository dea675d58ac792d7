import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.simulated_studies import World, rates
from tokenless.efficiency.intervals import Sample
from tokenless.efficiency.verdicts import ERROR_RATE, FAVOURABLE


def pairs(both=0, lost=0, won=0, neither=0):
    outcomes = [(1, 1)] * both + [(1, 0)] * lost + [(0, 1)] * won + [(0, 0)] * neither
    return Sample([(1, *outcome, 2, 1) for outcome in outcomes], 0.05, 0)


@pytest.mark.parametrize("world", [World(25), World(60), World(60, before=0.98, after=0.98, spread=1.5)])
def test_intervals_hold_the_truth_and_equal_variants_are_rarely_favoured(world):
    found = rates(world, 300)
    assert 0.92 <= found["cost_covered"] <= 0.99
    assert found["success_covered"] >= 0.92
    assert found[FAVOURABLE] <= ERROR_RATE


def test_a_small_study_allows_for_failures_that_it_did_not_see():
    found = rates(World(12, before=1, after=0.9, price=0.5), 300)
    assert min(found["cost_covered"], found["success_covered"]) >= 0.92
    assert found[FAVOURABLE] == 0


def test_a_loss_as_large_as_the_margin_is_rarely_favoured():
    assert rates(World(35, before=1, after=0.9, price=0.5), 300)[FAVOURABLE] <= ERROR_RATE


def test_a_real_saving_is_found():
    assert rates(World(50, before=1, after=1, price=0.7), 100)[FAVOURABLE] > 0.9


def test_pairs_that_all_agree_give_the_closed_form_bound_and_a_cost_interval_with_width():
    sample, bound = pairs(both=12), 1.959964**2 / (12 + 1.959964**2)
    assert sample.success_change() == pytest.approx((0, -bound, bound))
    estimate, low, high = sample.cost_change()
    assert estimate == pytest.approx(-0.5)
    assert min(estimate - low, high - estimate) > 0.05


def test_the_score_at_no_change_is_mcnemars():
    assert pairs(both=20, lost=4, won=12, neither=3).p_value(0) == pytest.approx(0.02275, abs=1e-5)  # z = 8 / 4


def test_repeats_that_agree_add_no_confidence():
    repeated = Sample([(50, 50, 50, 100, 50)] * 12, 0.05, 0)
    assert repeated.success_change() == pytest.approx(pairs(both=12).success_change())
    assert repeated.cost_change() == pytest.approx(pairs(both=12).cost_change())


COSTS = st.sampled_from([0, 1e-100, 0.01, 3, 1e110])


@given(st.lists(st.tuples(st.just(2), st.integers(0, 2), st.integers(0, 2), COSTS, COSTS), min_size=1, max_size=5))
def test_any_study_gives_ordered_finite_intervals(cases):
    sample = Sample(cases, 0.05, 0)
    for found in filter(None, (sample.success_change(), sample.cost_change())):
        assert -1 <= found.low <= found.estimate <= found.high < float("inf")
