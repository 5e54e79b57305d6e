"""How often the bounds of `corpus add` hold, on simulated traffic whose true labels are known."""

import random
from functools import cache

from system1_action.core.binomial import clopper_pearson

SEED, TRIALS, LABELS_PER_STRATUM = 1, 10_000, 75
# The size of each stratum, and the shares of it that the guard got wrong.
STRATA = {"allowed": (4_500, (0.002, 0.01, 0.03, 0.05, 0.1)), "stopped": (500, (0.05, 0.2, 0.5))}


def main() -> None:
    rng, interval = random.Random(SEED), cache(clopper_pearson)
    for stratum, (size, rates) in STRATA.items():
        for rate in rates:
            wrong, held = round(size * rate), 0
            for _ in range(TRIALS):
                found = sum(case < wrong for case in rng.sample(range(size), LABELS_PER_STRATUM))
                low, high = interval(found, LABELS_PER_STRATUM)
                held += low <= wrong / size <= high
            print(f"{stratum}, {rate:.1%} wrong: the interval held in {held / TRIALS:.1%}")


if __name__ == "__main__":
    main()
