"""A slice of the campaign, and the same harness on a product that was broken on purpose."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from signal import SIGKILL

import pytest
from benchmarks.faults import inside, outages
from benchmarks.faults.judge import VIOLATIONS, judge
from benchmarks.faults.scenario import Step, scenario_for
from benchmarks.faults.trial import play

from support.forked import Forker


@pytest.fixture(scope="module")
def forker():
    with Forker(inside.__name__) as started:
        yield started


def test_no_promise_is_broken_in_a_slice_of_the_campaign(forker):
    # Nothing is mounted in a test, so a limit on file size stands in for the full disk.
    with ThreadPoolExecutor(4) as pool:
        played = [*pool.map(lambda n: play(scenario_for(n), forker, may_mount=False), range(16))]

    happened = sum((events for _, events in played), Counter())
    for fault in ("SIGKILL", "SIGINT", "SIGTERM", "full disk", "two processes", "provider"):
        assert any(name.startswith(fault) for name in happened), fault
    for seed, (outcome, _) in enumerate(played):
        assert not judge(outcome).keys() & {*VIOLATIONS}, f"seed {seed}"


class Sabotaged:
    """A Forker whose children have one method of the product turned off."""

    def __init__(self, forker, method):
        self.forker = forker
        self.hook = (f"{inside.__name__}:turn_off", {"method": method})

    def start(self, arguments, *, prepare=(), **options):
        return self.forker.start(arguments, prepare=[*prepare, self.hook], **options)


@pytest.mark.parametrize(
    ("method", "broken"),
    [
        ("reports.journal:Journal.add_outcome", {"answers lost"}),
        ("reports.journal:Journal._write", {"over budget", "answered cases paid twice"}),
        ("run.meter.meter:Meter._kept", {"canaries published"}),
        ("run.meter.meter:Meter._judge", {"tracebacks", "wrong endings"}),
    ],
)
def test_the_harness_notices_a_broken_product(forker, method, broken):
    kill = Step(trouble="signal", moment="mid-run", signal=SIGKILL, when=0.5, retries_failed=False)
    steps = [] if "Meter" in method else [kill]
    plain = {"kind": "development", "cases": 60, "budget": 60, "provider_faults": {}}
    scenario = replace(scenario_for(0), **plain, concurrency=1, rate=0, steps=steps)
    outcome, _ = play(scenario, Sabotaged(forker, method), may_mount=False)
    assert broken <= judge(outcome).keys()


@pytest.mark.slow
def test_no_promise_is_broken_when_a_call_to_github_fails():
    with Forker(inside.__name__, *outages.PRELOAD) as forker:
        every = [*outages.outages(forker, ["pull request"], ["502 after doing it"])]
        assert every
        for outage in every:
            outcome, happened = outages.suffer(outage, forker)
            assert happened[f"fault: {outage.fault}"] and outcome.requests
            assert not judge(outcome).keys() & {*VIOLATIONS}, outage
