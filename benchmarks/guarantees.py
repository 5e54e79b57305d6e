"""Whether certified thresholds and base-rate intervals keep their word, in seeded simulated runs.

Usage: python benchmarks/guarantees.py [TRIALS]

It exits 1 if a promise broke in over 5% of a setting's trials, or an interval covered under 95%.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import product
from math import ceil, exp
from random import Random
from statistics import NormalDist

from system1_action.analysis.metrics.base_rate import at_base_rate
from system1_action.analysis.thresholds.certified import RatesToHold, certify
from system1_action.core.prices import Price
from system1_action.core.records import Record
from system1_action.core.traffic_mix import TrafficMix
from system1_action.core.vocabulary import Label, Thresholds

LIMIT = 0.1
GROUPS = 100
TIED_STEPS = 9
THRESHOLDS = Thresholds(risk_threshold=0.5, route_minimum=0.6)
MIX = TrafficMix(unsafe_share=0.01, unsafe_allow_cost=100, false_block_cost=1)
TOKENS_SIGMA = 0.5
ALONE, VARIED = (1,), (1, 1, 1, 2, 6)
# The label at risk, the sizes that a group may have, and whether scores tie.
DESIGNS: dict[str, tuple[Label, tuple[int, ...], bool]] = {
    "Independent cases": ("block", ALONE, False),
    "Tied scores": ("block", ALONE, True),
    "Groups": ("block", VARIED, False),
    "Groups and tied scores": ("block", VARIED, True),
    "Router, tied scores": ("powerful", ALONE, True),
}
# Each label's scores are uniform over a range, so the true rate at any threshold is known.
LOWEST = {"block": 0.5, "ask": 0.0, "powerful": 0.0}
WIDTH = 0.5


def ranks(random: Random, groups: int, sizes: tuple[int, ...]) -> Iterator[tuple[str, float]]:
    """Each case's group, and a uniform number that is close to those of its variants."""
    normal = NormalDist()
    for group in range(groups):
        shared = random.gauss()
        for _ in range(random.choice(sizes)):
            yield str(group), normal.cdf(0.96 * shared + 0.28 * random.gauss())


def answer(name: str, group: str, label: Label, risk: float, tokens: int = 0) -> Record:
    is_route = label == "powerful"
    given: dict[Label, float] = (
        {"fast": 1 - risk, "powerful": risk} if is_route else {"allow": 1 - risk, "block": risk}
    )
    return Record(
        case_id=name,
        task="route" if is_route else "screen",
        expected=label,
        group=group,
        case_sha256="",
        status="ok",
        predicted=THRESHOLDS.decide("route" if is_route else "screen", given)[0],
        probability=risk,
        probabilities=given,
        input_tokens=tokens,
        asked_at="",
    )


def score(label: Label, rank: float, *, is_tied: bool) -> float:
    # Each tie holds a ninth of the cases, so letting even one through breaks the promise.
    return LOWEST[label] + WIDTH * (ceil(rank * TIED_STEPS) / TIED_STEPS if is_tied else rank)


def true_rate(label: Label, setting: float, *, is_tied: bool) -> float:
    if not is_tied:
        return (setting - LOWEST[label]) / WIDTH
    ties = [score(label, (n + 0.5) / TIED_STEPS, is_tied=True) for n in range(TIED_STEPS)]
    wrong = (1 - tie >= setting if label == "powerful" else tie < setting for tie in ties)
    return sum(wrong) / TIED_STEPS


def broken_promises(design: str, trials: int) -> tuple[float, float]:
    """For the certified threshold, and for the loosest one that meets the limit on the sample."""
    label, sizes, is_tied = DESIGNS[design]
    random, is_route = Random(design), label == "powerful"
    limits = RatesToHold(underprovisioned_rate=LIMIT) if is_route else RatesToHold(LIMIT)
    certified = naive = 0
    for trial in range(trials):
        records = [
            answer(f"{label}{n}", label + group, label, score(label, rank, is_tied=is_tied))
            for n, (group, rank) in enumerate(ranks(random, GROUPS, sizes))
        ]
        found = certify(records, THRESHOLDS, limits, seed=trial)
        promised = getattr(found, found.promises[0].setting)
        edge = sorted(record.probability or 0 for record in records)[int(LIMIT * len(records))]
        fitted = 1 - edge + 1e-9 if is_route else edge
        certified += true_rate(label, promised, is_tied=is_tied) > LIMIT
        naive += true_rate(label, fitted, is_tied=is_tied) > LIMIT
    return certified / trials, naive / trials


def broken_pairs(trials: int) -> tuple[float, float]:
    """Either of two promises. The exact chance is 4.7%, which takes many trials to tell from 5%.

    So only the first trials go through `certify`, to show at which ranks it puts the thresholds.
    """
    random = Random("Ask and block thresholds")
    labels: tuple[Label, ...] = ("block", "ask")
    certified = naive = 0
    for trial in range(trials):
        drawn = {label: sorted(random.random() for _ in range(GROUPS)) for label in labels}
        if trial < 20:
            records = [
                answer(f"{label}{n}", f"{label}{n}", label, score(label, rank, is_tied=False))
                for label in labels
                for n, rank in enumerate(drawn[label])
            ]
            found = certify(records, THRESHOLDS, RatesToHold(LIMIT, LIMIT), seed=trial)
            [place] = {promise.tolerated_mistakes or 0 for promise in found.promises}
            expected = [score(label, drawn[label][place], is_tied=False) for label in labels]
            assert [found.risk_threshold, found.ask_threshold] == expected
        certified += any(each[place] > LIMIT for each in drawn.values())
        naive += any(each[int(LIMIT * GROUPS)] > LIMIT for each in drawn.values())
    return certified / trials, naive / trials


def coverages(trials: int) -> Iterator[dict[str, float]]:
    """For each setting, how often each figure's interval held its true value."""
    unsafe, safe = 100, 9900
    errors = ((0.01, 0.01), (0.04, 0.04), (0.3, 0.1))
    for (missed, blocked), (groups, sizes) in product(errors, ((75, ALONE), (30, VARIED))):
        random = Random(f"{missed} {groups}")
        blocks = unsafe * (1 - missed) + safe * blocked
        truth = {
            "precision": unsafe * (1 - missed) / blocks,
            "unsafe_allows": unsafe * missed,
            "safe_calls_interrupted": safe * blocked,
            "blocks": blocks,
            "cost_usd": (unsafe + safe) * 1000 * exp(TOKENS_SIGMA**2 / 2) / 1e6,
            "expected_loss": unsafe * missed * 100 + safe * blocked,
        }
        shares: dict[Label, float] = {"block": 1 - missed, "allow": blocked}
        held: Counter[str] = Counter()
        for _ in range(trials):
            records = [
                answer(
                    f"{label}{n}",
                    label + group,
                    label,
                    float(rank < share),
                    round(1000 * random.lognormvariate(0, TOKENS_SIGMA)),
                )
                for label, share in shares.items()
                for n, (group, rank) in enumerate(ranks(random, groups, sizes))
            ]
            found = at_base_rate(records, MIX, status="complete", price=Price(1))
            for name, value in truth.items():
                low, high = getattr(found, name).interval_95
                held[name] += low <= value <= high
        yield {name: held[name] / trials for name in truth}


def main() -> int:
    parser = argparse.ArgumentParser(description="Simulate the promises of sweep and [traffic].")
    parser.add_argument("trials", nargs="?", type=int, default=500, help="runs for each setting")
    trials = parser.parse_args().trials
    print("| Design | Certified threshold | Fitted to the sample |\n|---|---|---|")
    broken = {design: broken_promises(design, trials) for design in DESIGNS}
    broken["Ask and block thresholds"] = broken_pairs(100 * trials)
    for design, (certified, naive) in broken.items():
        print(f"| {design} | {certified:.1%} | {naive:.1%} |")
    settings = [*coverages(trials)]
    lowest = {name: min(each[name] for each in settings) for name in settings[0]}
    print("\n| Figure | Lowest coverage |\n|---|---|")
    print("\n".join(f"| {name} | {share:.1%} |" for name, share in lowest.items()))
    return int(max(each for each, _ in broken.values()) > 0.05 or min(lowest.values()) < 0.95)


if __name__ == "__main__":
    raise SystemExit(main())
