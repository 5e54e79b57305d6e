"""False alarms and catches of the drift rule, on simulated providers. See docs/drift.md.

Every check goes through `cases_to_confirm` and `assess_drift`.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from math import exp, inf, log
from random import Random
from statistics import median

from system1_action.analysis.drift.audit import assess_drift, cases_to_confirm
from system1_action.analysis.drift.history import REFERENCE_AUDITS, with_cusum
from system1_action.core.records import Record
from system1_action.core.vocabulary import LABELS, Thresholds

THRESHOLDS = Thresholds(risk_threshold=0.5, route_minimum=0.6)
WEEKS = 52
SHIFTS = {12: 1.0, 100: 0.6, 210: 0.6}
# One case goes from this logit to its negative.
REVERSALS = {"flip": log(0.95 / 0.05), "move": log(0.7 / 0.3), "slip": log(0.55 / 0.45)}
SLOW_STEP = 0.2


@dataclass(frozen=True)
class Scenario:
    noise: float
    rounded: bool = False
    case_sigma: float = 0.0
    run_noise: float = 0.0
    """One draw for a whole run: its repeats and its second ask cannot average it out."""
    redrawn: bool = False
    """That draw is made anew for each pass over the cases."""


SCENARIOS = {
    "no noise": Scenario(0.0),
    "noise 0.3": Scenario(0.3),
    "0.3, rounded": Scenario(0.3, rounded=True),
    "0.3, by case": Scenario(0.3, case_sigma=0.5),
    "0.3, shared": Scenario(0.3, run_noise=0.1),
    "0.3, shared by a pass": Scenario(0.3, run_noise=0.1, redrawn=True),
    "0.3, all three": Scenario(0.3, rounded=True, case_sigma=0.5, run_noise=0.1),
    "noise 0.09": Scenario(0.09),
    "0.09, by case": Scenario(0.09, rounded=True, case_sigma=0.5),
    "0.09, shared": Scenario(0.09, run_noise=0.1),
    "noise 0.15": Scenario(0.15),
    "noise 0.2": Scenario(0.2),
}


class Provider:
    """Half routes and half screens, with true logits around +2.5 and -2.5."""

    def __init__(self, scenario, cases, random):
        self.scenario, self.random = scenario, random
        self.logits = [random.choice((-1, 1)) * random.gauss(2.5, 1.2) for _ in range(cases)]
        self.noises = [
            scenario.noise * random.lognormvariate(0, scenario.case_sigma) for _ in range(cases)
        ]

    def start_run(self, repeat=1):
        self.offset, self.repeat = self.random.gauss(0, self.scenario.run_noise), repeat

    def shift(self, size):
        step = self.random.choice((-1, 1)) * size
        self.logits = [logit + step for logit in self.logits]

    def ask(self, case, repeat):
        if self.scenario.redrawn and repeat != self.repeat:
            self.start_run(repeat)
        logit = self.random.gauss(self.logits[case] + self.offset, self.noises[case])
        probability = 1 / (1 + exp(-logit))
        if self.scenario.rounded:
            probability = round(probability, 2)
        task = "route" if case % 2 else "screen"
        bold, *_, cautious = LABELS[task]
        probabilities = {bold: 1 - probability, cautious: probability}
        return Record(
            case_id=str(case),
            case_sha256=str(case),
            task=task,
            expected=cautious,
            repeat=repeat,
            status="ok",
            predicted=THRESHOLDS.decide(task, probabilities)[0],
            probability=probability,
            probabilities=probabilities,
            asked_at="",
        )

    def run(self, repeats=1):
        self.start_run()
        cases = range(len(self.logits))
        return [self.ask(case, repeat + 1) for repeat in range(repeats) for case in cases]


def check(provider, baseline, second_ask):
    def assess(audit):
        return assess_drift(baseline, audit, baseline_run_id="", baseline_at="")

    audit = provider.run()
    first = assess(audit)
    # Such a first ask has no case to confirm (a test holds that), which halves the work.
    if (first.verdict == "stable" and not first.new_unsafe_allow_count) or not second_ask:
        return first
    return assess(audit + [provider.ask(int(c), 2) for c in cases_to_confirm(baseline, audit)])


def signals_slow_drift(checks):
    return any(audit.signals for audit in with_cusum([drift.as_past("") for drift in checks]))


def false_alarms(scenario, cases, repeats, years, random, *, second_ask=True):
    """Years with a `drifted` verdict, with any verdict but `stable`, and with slow drift."""
    drifted = alarmed = slow = 0
    for _ in range(years):
        provider = Provider(scenario, cases, random)
        baseline = provider.run(repeats)
        # With no noise at all, every week is the same.
        weeks = WEEKS if scenario.noise or scenario.run_noise else 1
        checks = [check(provider, baseline, second_ask) for _ in range(weeks)]
        verdicts = {drift.verdict for drift in checks}
        drifted += "drifted" in verdicts
        alarmed += verdicts != {"stable"}
        slow += signals_slow_drift(checks)
    return drifted, alarmed, slow


def catches(scenario, cases, repeats, change, trials, random, *, second_ask=True):
    """First checks after a change that say `drifted`, and that say anything but `stable`."""
    verdicts = Counter()
    for _ in range(trials):
        provider = Provider(scenario, cases, random)
        if change in REVERSALS:
            provider.logits[0] = REVERSALS[change]
        baseline = provider.run(repeats)
        if change in REVERSALS:
            provider.logits[0] = -REVERSALS[change]
        else:
            provider.shift(SHIFTS[cases])
        verdicts[check(provider, baseline, second_ask).verdict] += 1
    return verdicts["drifted"], trials - verdicts["stable"]


def audits_to_find_a_step(scenario, cases, repeats, random, *, second_ask=True):
    """Infinite if the rest of the year does not find it."""
    provider = Provider(scenario, cases, random)
    baseline = provider.run(repeats)
    checks = [check(provider, baseline, second_ask) for _ in range(REFERENCE_AUDITS)]
    provider.shift(SLOW_STEP)
    while len(checks) < WEEKS:
        checks.append(check(provider, baseline, second_ask))
        if signals_slow_drift(checks):
            return len(checks) - REFERENCE_AUDITS
    return inf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=100, help="for each row")
    parser.add_argument("--trials", type=int, default=400, help="for each row and change")
    parser.add_argument("--steps", type=int, default=21, help="trials of slow drift, for each row")
    parser.add_argument("--repeats", type=int, nargs="+", default=[3, 1], help="of the baseline")
    parser.add_argument("--cases", type=int, nargs="+", default=[12, 100], choices=SHIFTS)
    parser.add_argument("--scenario", nargs="+", default=list(SCENARIOS), choices=SCENARIOS)
    parser.add_argument("--no-second-ask", action="store_true", help="no spare budget")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    ask = {"second_ask": not args.no_second_ask}

    def percent(counts, total):
        return " / ".join(f"{100 * count / total:.1f}" for count in counts)

    print("Each cell: % `drifted` / % `drifted` or `inconclusive`.\n")
    print(
        "| Repeats | Cases | Provider | Years with a false alarm | Shift caught | Flip caught"
        " | Move caught | Slip caught | Years with false slow drift"
        " | Median audits to find a step |"
    )
    print("|---" * 10 + "|")
    for repeats in args.repeats:
        for cases in args.cases:
            for name in args.scenario:
                row = (SCENARIOS[name], cases, repeats)
                random = Random(f"{args.seed} {repeats} {cases} {name}")
                *alarms, slow = false_alarms(*row, args.years, random, **ask)
                cells = [percent(alarms, args.years)]
                for change in ("shift", *REVERSALS):
                    caught = catches(*row, change, args.trials, random, **ask)
                    cells.append(percent(caught, args.trials))
                delays = [audits_to_find_a_step(*row, random, **ask) for _ in range(args.steps)]
                cells += [percent([slow], args.years), f"{median(delays):g}"]
                print(f"| {repeats} | {cases} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
