"""The whole engine on damaged outputs. Set FUZZ_ROUNDS for a longer run."""

import os
import random

import pytest

from support.mutations import SEEDS, check, mutated

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "10"))


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_output_gets_the_same_bounded_view_every_time(name):
    for number in range(ROUNDS):
        rng = random.Random(f"{name} {number}")
        check(mutated(SEEDS[name], rng), rng)
