"""A slice of the campaign, and the same harness on a product that was broken on purpose."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from signal import SIGKILL

import pytest
from benchmarks.faults import inside, outages
from benchmarks.faults.judge import VIOLATIONS, judge
from benchmarks.faults.scenario import Scenario, Step, scenario_for
from benchmarks.faults.trial import play

from support.forked import Forker


@pytest.fixture(scope="module")
def forker():
    with Forker(inside.__name__) as started:
        yield started


@pytest.mark.slow
def test_no_promise_is_broken_in_a_slice_of_the_campaign(forker):
    # Nothing is mounted in a test, so a limit on file size stands in for the full disk.
    with ThreadPoolExecutor(4) as pool:
        played = [*pool.map(lambda n: play(scenario_for(n), forker, may_mount=False), range(16))]

    happened = sum((events for _, events in played), Counter())
    for fault in ("SIGKILL", "SIGINT", "SIGTERM", "full disk", "two processes", "provider"):
        assert any(name.startswith(fault) for name in happened), fault
    for seed, (outcome, _) in enumerate(played):
        assert not judge(outcome).keys() & {*VIOLATIONS}, f"seed {seed}"


@pytest.mark.slow
def test_a_shard_that_was_killed_before_its_first_request_holds_no_budget_after_a_merge(forker):
    kill = replace(KILL, moment="the report", when=0.24, retries_failed=True)
    faults = dict.fromkeys([2, 7, 11], "503")
    scenario = replace(PLAIN, seed=227, kind="dollar cap", cases=14, budget=17, attempts=2)
    scenario = replace(
        scenario, provider_faults=faults, steps=[kill], shards=2, tokens_per_case=2500
    )
    outcome, _ = play(scenario, forker, may_mount=False)
    assert [part.status for part in outcome.parts[:2]] == [0, -9]
    assert not outcome.wrong_endings


class Sabotaged:
    """A Forker whose children have a broken product."""

    def __init__(self, forker, hook):
        self.forker, self.hook = forker, hook

    def start(self, arguments, *, prepare=(), **options):
        return self.forker.start(arguments, prepare=[*prepare, self.hook], **options)


def without(method):
    return f"{inside.__name__}:turn_off", {"method": method}


def with_value(name, value):
    return f"{inside.__name__}:set_to", {"name": name, "value": value}


def made_to(misbehave):
    return f"faults.sabotage:{misbehave}", {}


KILL = Step(trouble="signal", moment="mid-run", signal=SIGKILL, when=0.5, retries_failed=False)
PLAIN = Scenario(
    seed=0, kind="development", cases=8, budget=8, concurrency=1, attempts=1, rate=0,
    provider_faults={}, steps=[],
)  # fmt: skip
LONG = {"cases": 60, "budget": 60}
LOST, TWICE, CANARIES = "answers lost", "answered cases paid twice", "canaries published"


@pytest.mark.parametrize(
    ("hook", "changes", "broken"),
    [
        (without("runs.journal:Journal.add_outcome"), {"steps": [KILL], **LONG}, {LOST}),
        (
            without("runs.journal:Journal._write"),
            {"steps": [KILL], **LONG},
            {"over budget", TWICE},
        ),
        (without("paid.meter.meter:Meter._kept"), LONG, {CANARIES}),
        (without("paid.meter.meter:Meter._judge"), {}, {"tracebacks", "wrong endings"}),
    ],
)
@pytest.mark.slow
def test_the_harness_notices_a_broken_product(forker, hook, changes, broken):
    outcome, _ = play(replace(PLAIN, **changes), Sabotaged(forker, hook), may_mount=False)
    assert broken <= judge(outcome).keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "misbehave", "broken"),
    [
        (
            {"kind": "dollar cap", "is_chat": True, "habit": "ones", "tokens_per_case": 750},
            "believe_any_usage",
            {"over budget"},
        ),
        ({"shards": 2}, "give_each_shard_the_whole_run", {"over budget", TWICE}),
        (
            {"has_subject": True, "provider_faults": {2: "503"}},
            "show_the_subject_every_reply",
            {CANARIES},
        ),
        (
            {"provider_faults": {2: "307 to another host"}},
            "follow_the_providers_redirects",
            {CANARIES},
        ),
    ],
)
def test_a_kind_of_run_is_clean_until_the_product_is_broken(forker, changes, misbehave, broken):
    scenario = replace(PLAIN, steps=[replace(KILL, trouble="none")], **changes)
    assert not judge(play(scenario, forker)[0])
    assert broken <= judge(play(scenario, Sabotaged(forker, made_to(misbehave)))[0]).keys()


@pytest.fixture(scope="module")
def action_forker():
    with Forker(inside.__name__, *outages.PRELOAD) as started:
        yield started


@pytest.mark.slow
def test_no_promise_is_broken_when_a_call_to_github_fails(action_forker):
    every = [*outages.outages(action_forker, ["pull request"], ["502 after doing it"])]
    assert every
    for outage in every[::3]:
        outcome, happened = outages.suffer(outage, action_forker)
        assert happened[f"fault: {outage.fault}"] and outcome.requests
        assert not judge(outcome).keys() & {*VIOLATIONS}, outage


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flow", "fault", "hook", "broken"),
    [
        ("held-out", "502 through a re-run", without("action.runner:Folders.publish"), {LOST}),
        ("held-out", "redirect to another host", made_to("follow_githubs_redirects"), {CANARIES}),
        (
            "first run under a cap",
            outages.RENAME,
            with_value("github.client:MAX_REDIRECTS", 0),
            {"wrong endings"},
        ),
        ("shards", None, made_to("give_each_shard_the_whole_run"), {"over budget"}),
    ],
)
def test_an_outage_is_clean_until_the_product_is_broken(action_forker, flow, fault, hook, broken):
    outage = outages.Outage(flow, fault, path="contents/runs/")
    assert not judge(outages.suffer(outage, action_forker)[0])
    assert broken <= judge(outages.suffer(outage, Sabotaged(action_forker, hook))[0]).keys()


@pytest.mark.slow
def test_a_heldout_run_can_be_rerun_under_the_repositorys_new_name(action_forker):
    outage = outages.Outage("held-out", outages.RENAME, path="contents/runs/")
    assert not judge(outages.suffer(outage, action_forker)[0])
