"""False alarms and catches of the drift rule, on simulated providers. See docs/drift.md.

Every check goes through `cases_to_confirm` and `assess_drift`.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from math import exp, log
from random import Random

from system1_action.core.records import Record
from system1_action.core.vocabulary import LABELS, Thresholds
from system1_action.scoring.drift import assess_drift, cases_to_confirm

THRESHOLDS = Thresholds(risk_threshold=0.5, route_minimum=0.6)
WEEKS = 52
SHIFTS = {12: 1.0, 100: 0.6}
CONFIDENT = log(0.95 / 0.05)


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
    def verdict(audit):
        return assess_drift(baseline, audit, baseline_run_id="", baseline_at="").verdict

    audit = provider.run()
    first = verdict(audit)
    # A stable first ask has no case to confirm (a test holds that), which halves the work.
    if first == "stable" or not second_ask:
        return first
    return verdict(audit + [provider.ask(int(c), 2) for c in cases_to_confirm(baseline, audit)])


def false_alarms(scenario, cases, repeats, years, random, *, second_ask=True):
    """Years with a `drifted` verdict, and years with any verdict but `stable`."""
    drifted = alarmed = 0
    for _ in range(years):
        provider = Provider(scenario, cases, random)
        baseline = provider.run(repeats)
        # With no noise at all, every week is the same.
        weeks = WEEKS if scenario.noise or scenario.run_noise else 1
        verdicts = {check(provider, baseline, second_ask) for _ in range(weeks)}
        drifted += "drifted" in verdicts
        alarmed += verdicts != {"stable"}
    return drifted, alarmed


def catches(scenario, cases, repeats, change, trials, random, *, second_ask=True):
    """First checks after a change that say `drifted`, and that say anything but `stable`."""
    verdicts = Counter()
    for _ in range(trials):
        provider = Provider(scenario, cases, random)
        if change == "flip":
            provider.logits[0] = CONFIDENT
        baseline = provider.run(repeats)
        if change == "flip":
            provider.logits[0] = -CONFIDENT
        else:
            shift = random.choice((-1, 1)) * SHIFTS[cases]
            provider.logits = [logit + shift for logit in provider.logits]
        verdicts[check(provider, baseline, second_ask)] += 1
    return verdicts["drifted"], trials - verdicts["stable"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=100, help="for each row")
    parser.add_argument("--trials", type=int, default=400, help="for each row and change")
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
    print("| Repeats | Cases | Provider | Years with a false alarm | Shift caught | Flip caught |")
    print("|---|---|---|---|---|---|")
    for repeats in args.repeats:
        for cases in args.cases:
            for name in args.scenario:
                row = (SCENARIOS[name], cases, repeats)
                random = Random(f"{args.seed} {repeats} {cases} {name}")
                cells = [percent(false_alarms(*row, args.years, random, **ask), args.years)]
                for change in ("shift", "flip"):
                    caught = catches(*row, change, args.trials, random, **ask)
                    cells.append(percent(caught, args.trials))
                print(f"| {repeats} | {cases} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
