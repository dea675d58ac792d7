"""How often the efficiency report's intervals hold a known truth, and how often it gives each verdict.

Usage: python tests/bench/verdicts.py [STUDIES]
"""

import sys

from support.simulated_studies import World, rates
from tokenless.efficiency.verdicts import FAVOURABLE, WORSE

WORLDS = {
    "Equal, 4 cases": World(4),
    "Equal, 12 cases": World(12),
    "Equal, 12 cases, 5 repeats": World(12, 5),
    "Equal, 25 cases": World(25),
    "Equal, 50 cases": World(50),
    "Equal, 200 cases": World(200),
    "Equal, 50 cases, all pairs agree": World(50, before=1, after=1),
    "Equal, 200 cases, all pairs agree": World(200, before=1, after=1),
    "Equal, 50 cases, a few make most of the bill": World(50, before=0.98, after=0.98, spread=1.5),
    "Equal, 200 cases, a few make most of the bill": World(200, before=0.98, after=0.98, spread=1.5),
    "Half the price, 100% to 90% success, 12 cases": World(12, before=1, after=0.9, price=0.5),
    "Half the price, 100% to 80% of cases, 12 cases, 5 repeats": World(12, 5, 1, 0.8, price=0.5, luck=0),
    "Half the price, 100% to 90% success, 35 cases": World(35, before=1, after=0.9, price=0.5),
    "Half the price, 90% to 60% success, 50 cases": World(50, before=0.9, after=0.6, price=0.5),
    "30% cheaper, 50 cases, all pairs agree": World(50, before=1, after=1, price=0.7),
    "30% cheaper, 200 cases": World(200, price=0.7),
}

if __name__ == "__main__":
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print("| Truth | Cost interval holds it | Success interval holds it | Favourable | Worse |\n|---|---|---|---|---|")
    for seed, (name, world) in enumerate(WORLDS.items()):
        found = rates(world, studies, seed)
        shares = (f"{found[key]:.1%}" for key in ("cost_covered", "success_covered", FAVOURABLE, WORSE))
        print(f"| {name} | {' | '.join(shares)} |", flush=True)
