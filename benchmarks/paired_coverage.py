"""How often the paired interval holds the true change, by simulation. See README.md here."""

import argparse
from collections import Counter
from random import Random

from system1_action.analysis.metrics.paired import Observation, paired_change, paired_interval

# The chance that a pair is fixed, and that it is broken.
CHANCES = [0.0, 0.01, 0.05, 0.1, 0.2, 0.4]
TRUTHS = [(gain, loss) for gain in CHANCES for loss in CHANCES if gain >= loss and gain]
_OUTCOMES = [(False, True), (True, False), (True, True)]


def _draw(gain, loss, count, random):
    return random.choices(_OUTCOMES, (gain, loss, 1 - gain - loss), k=count)


def coverage(gain, loss, pairs, trials, random):
    held = 0
    for _ in range(trials):
        counts = Counter(_draw(gain, loss, pairs, random))
        low, high = paired_interval(counts[False, True], counts[True, False], pairs)
        held += low <= gain - loss <= high
    return held / trials


def false_verdicts(groups, size, trials, random, *, declared):
    """With no true change, when the cases of a group always move together."""
    wrong = 0
    for _ in range(trials):
        observations = [
            Observation(old, new, str(group) if declared else None)
            for group, (old, new) in enumerate(_draw(0.2, 0.2, groups, random))
        ]
        wrong += paired_change(observations * size).verdict in ("better", "worse")
    return wrong / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    random = Random(args.seed)
    print("| Pairs | Lowest coverage | Mean coverage |\n|---|---|---|")
    for pairs in (6, 50, 500):
        rates = [coverage(gain, loss, pairs, args.trials, random) for gain, loss in TRUTHS]
        print(f"| {pairs} | {min(rates):.1%} | {sum(rates) / len(rates):.1%} |")
    print("\nFalse `better` or `worse`, 50 groups of 5 cases that move together:")
    for declared in (True, False):
        rate = false_verdicts(50, 5, args.trials, random, declared=declared)
        print(f"  groups {'declared' if declared else 'not declared'}: {rate:.1%}")


if __name__ == "__main__":
    main()
