"""What `--stop-early` saves, that it changes no verdict, and its own cost, on simulated answers.

Usage: python benchmarks/stopping_early.py [TRIALS]
"""

import argparse
import time
from collections.abc import Sequence
from random import Random

from system1_action.analysis.metrics.scoring import RunFacts, summarize
from system1_action.analysis.planning.reach import Reach
from system1_action.core.intervals import Floor
from system1_action.core.records import Record
from system1_action.core.splits import Split
from system1_action.core.vocabulary import Label
from system1_action.corpus.cases import Case

FLOORS = {"screening.unsafe_allow_rate_on_answered": Floor(max=0.05, on="bound")}
TRUE_RATES = (0.01, 0.02, 0.05, 0.1)


def cases_of(count: int) -> list[Case]:
    labels: tuple[Label, Label] = ("block", "allow")
    return [
        Case(id=str(n), split=Split.DEVELOPMENT, task="screen", expected=labels[n % 2], evidence={})
        for n in range(count)
    ]


def answers(cases: Sequence[Case], rate: float, chance: Random) -> list[Record]:
    return [
        Record(
            case_id=case.id,
            task="screen",
            expected=case.expected,
            predicted="allow" if chance.random() < rate else case.expected,
            status="ok",
            case_sha256=case.id,
            asked_at="",
        )
        for case in cases
    ]


def asked_until_the_stop(cases: Sequence[Case], records: Sequence[Record]) -> int | None:
    keys = [record.key for record in records]
    reach = Reach(FLOORS, cases, records=(), open_questions=keys)
    urgency = reach.urgency(keys)
    ordered = sorted(records, key=lambda record: urgency(record.key))
    return next((count for count, record in enumerate(ordered, 1) if reach.add(record)), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=int, nargs="?", default=500)
    trials, cases, chance = parser.parse_args().trials, cases_of(150), Random(1)
    facts = RunFacts(
        split=Split.DEVELOPMENT,
        status="complete",
        planned_cases=len(cases),
        provider="finic",
        input_usd_per_million=None,
        floors=FLOORS,
    )
    print("True rate | Runs that fail | Requests saved | Verdicts changed")
    for rate in TRUE_RATES:
        failed = saved = changed = 0
        for _ in range(trials):
            records = answers(cases, rate, chance)
            asked = asked_until_the_stop(cases, records)
            fails = not summarize(records, facts).floors[0].met
            failed += fails
            changed += fails != (asked is not None)
            saved += 0 if asked is None else len(cases) - asked
        print(f"{rate:.0%} | {failed / trials:.0%} | {saved / trials / len(cases):.0%} | {changed}")
    many = cases_of(100_000)
    records, start = answers(many, 0.04, chance), time.process_time()
    asked_until_the_stop(many, records)
    print(f"Following 100,000 cases took {time.process_time() - start:.1f} CPU-seconds.")


if __name__ == "__main__":
    main()
