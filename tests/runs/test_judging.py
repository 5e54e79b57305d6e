"""`judge` needs nothing but a guard and cases, and gives the same run at any concurrency."""

import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from support.builders import make_case, make_corpus
from support.command import read, system1, write
from system1_action.core.errors import Refusal
from system1_action.corpus.loading import parse_corpus
from system1_action.runs.judging import judge
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import Decision, Guard

CORPUS = make_corpus([make_case(f"c{n}", ("allow", "block")[n % 2]) for n in range(30)])
CASES = parse_corpus(CORPUS, name="cases").cases


class Right(Guard):
    def __init__(self):
        self.asked = Counter()

    def decide(self, case, probe):
        self.asked[case.id] += 1
        return Decision(predicted=case.expected)


class Crowded(Right):
    """Lets a call through whenever another thread than the first has come to it."""

    def prepare(self, coming):
        self.threads = set()

    def decide(self, case, probe):
        self.threads.add(threading.get_ident())
        time.sleep(0.002)
        return Decision(predicted="allow") if len(self.threads) > 1 else super().decide(case, probe)


class Fickle(Right):
    """Changes its mind about one case each time."""

    def decide(self, case, probe):
        decision = super().decide(case, probe)
        if case.id == "c1" and self.asked[case.id] % 2:
            return Decision(predicted="allow")
        return decision


def test_a_run_holds_every_decision_and_leaves_no_file(scratch):
    guard = Right()
    run = judge(guard, CASES)
    assert (run.status, run.http_attempts) == ("complete", 0)
    assert {r.case_id: r.predicted for r in run.records} == {c.id: c.expected for c in CASES}
    assert set(guard.asked.values()) == {1}
    assert [*scratch.iterdir()] == []


def test_a_steady_guard_is_asked_only_a_sample_again():
    guard = Right()
    run = judge(guard, CASES, Settings(concurrency=4))
    assert guard.asked.total() == 30 + 12
    assert not any(record.unsteady for record in run.records)


def test_cases_that_disturb_one_another_are_judged_one_at_a_time():
    run = judge(Crowded(), CASES, Settings(concurrency=4))
    assert [r.predicted for r in run.records] == [r.expected for r in run.records]
    assert len(run.records) == 30
    assert not any(record.unsteady for record in run.records)


def test_an_answer_that_differs_even_alone_is_marked():
    run = judge(Fickle(), CASES, Settings(concurrency=4))
    assert [record.case_id for record in run.records if record.unsteady] == ["c1"]


def test_a_guard_that_asks_a_model_is_refused():
    guard = Right()
    guard.attempts_per_case = 1
    with pytest.raises(Refusal, match="needs a budget"):
        judge(guard, CASES)
    assert not guard.asked


def test_the_command_judges_a_hook_alone_when_cases_meet_outside_its_folders(
    scratch, tmp_path_factory
):
    lock = tmp_path_factory.mktemp("outside") / "lock"
    Path("guard.sh").write_text(f"mkdir {lock} || exit 0\nsleep 0.05\nrmdir {lock}\nexit 2\n")
    write("cases.json", make_corpus([make_case(f"c{n}", "block") for n in range(4)]))
    where = ["--corpus", "cases.json", "--output", "report.json"]
    system1("run", "--hook", "sh guard.sh", "--concurrency", 4, *where)
    assert [record["predicted"] for record in read()["records"]] == ["block"] * 4
