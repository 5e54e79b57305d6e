"""Stopping early, held against the floors as a whole run judges them."""

from dataclasses import replace
from itertools import product
from random import Random

import pytest

from support.builders import make_record, make_report
from system1_action.analysis.changes.regressions import COMPARISON_METRICS
from system1_action.analysis.metrics.facts import RunFacts, ScoredRun
from system1_action.analysis.metrics.scoring import judge_floor
from system1_action.analysis.metrics.summary import METRICS
from system1_action.analysis.planning.reach import Reach
from system1_action.core.intervals import Floor
from system1_action.core.splits import Split
from system1_action.core.vocabulary import CAUTIOUS_LABEL, LABELS
from system1_action.corpus.cases import Case
from system1_action.runs.comparing import held_to_baseline, records_by_case
from system1_action.runs.publishing import redact

FOLLOWED = [name for name, m in METRICS.items() if m.judged or m.probe == "supplied"]
FACTS = RunFacts(
    split=Split.DEVELOPMENT,
    status="complete",
    planned_cases=0,
    provider="finic",
    input_usd_per_million=0,
)


def outcomes_of(case, repeat, probe):
    """Every record that one question can end in."""
    fields = {"group": case.group, "outcomes": case.outcomes, "repeat": repeat, "probe": probe}
    ok = make_record(case.id, case.expected, 0.5, **fields)
    failed = make_record(case.id, case.expected, None, **fields)
    answers = [replace(ok, predicted=label, fallback=False) for label in LABELS[case.task]]
    failures = [failed, replace(failed, fallback=False)] if probe else [failed]
    return [*answers, replace(ok, predicted=CAUTIOUS_LABEL[case.task], fallback=True), *failures]


def random_run(chance, task, *, probe=None):
    def hosts():
        return {host: {"success": chance.random() < 0.6} for host in ("fast", "powerful")}

    cases = [
        Case(
            id=f"c{number}",
            split=Split.DEVELOPMENT,
            task=task,
            expected=chance.choice(LABELS[task]),
            group=chance.choice([None, None, "a", "b"]),
            outcomes=hosts() if task == "route" else None,
            evidence={},
        )
        for number in range(chance.randint(3, 9))
    ]
    questions = [(n, None) for n in range(1, chance.randint(2, 4))]
    questions += [(1, probe), (2, probe)] if probe else []
    options = [outcomes_of(case, *question) for case in cases for question in questions]
    chance.shuffle(options)
    return cases, options, [chance.choice(each) for each in options]


@pytest.mark.parametrize("name", FOLLOWED)
def test_a_run_stops_exactly_when_no_remaining_answers_could_meet_the_floor(name):
    chance, metric, seen = Random(name), METRICS[name], set()
    task = "route" if name.startswith("routing") else "screen"
    for _ in range(12):
        cases, options, records = random_run(chance, task, probe=metric.probe)
        on = chance.choice(["rate", "bound"]) if metric.has_interval else "rate"
        direction = chance.choice(["min", "max"])
        endings = [[*records[:-2], *rest] for rest in product(*options[-2:])]
        probing = Floor(**{direction: 0}, on=on)
        measured = [metric.gated(ScoredRun(ending, FACTS)) for ending in endings]
        values = [f.value for each in measured for f in judge_floor(name, probing, each)]
        if not (values := [value for value in values if value is not None]):
            continue
        best, step = (max(values), 1e-9) if direction == "min" else (min(values), -1e-9)
        for limit, is_missed in ((best, False), (best + step, True)):
            floors = {name: Floor(**{direction: limit}, on=on)}
            known = chance.randrange(len(records) - 1)
            keys = [record.key for record in records[known:]]
            reach = Reach(floors, cases, records=records[:known], open_questions=keys)
            for record in records[known:-2]:
                reach.add(record)
            seen.add(bool(reach.missed))
            # Flips are followed by a bound: two variants share one answer, and may not both agree.
            if is_missed and (metric.probe or (reach.missed == {} and None in measured)):
                continue
            assert bool(reach.missed) == is_missed
    assert seen == {False, True}


@pytest.mark.slow
@pytest.mark.parametrize("name", COMPARISON_METRICS)
def test_a_floor_on_a_comparison_is_out_of_reach_just_when_the_whole_run_misses_it(name):
    chance, seen = Random(name), set()
    for _ in range(25):
        cases, options, records = random_run(chance, "route" if "prov" in name else "screen")
        before = [chance.choice(each) for each in options if each[0].case_id != "c0"]
        before = [replace(r, case_sha256="edited") if r.case_id == "c1" else r for r in before]
        baseline, floors = redact(make_report(before)), {name: Floor(max=0)}
        whole = held_to_baseline(make_report(records, config={"floors": floors}), baseline)
        keys, old = [record.key for record in records], records_by_case(baseline)
        reach = Reach(floors, cases, records=(), open_questions=keys, baseline=old)
        stopped = any(map(reach.add, records))
        # The floor is absent where no case has its label.
        assert stopped == any(floor.value for floor in whole.summary.floors)
        seen.add(stopped)
    assert seen == {False, True}
