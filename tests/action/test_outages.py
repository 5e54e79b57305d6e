"""The ledger fails at the worst moment, and a re-run still pays for nothing twice."""

import json
from math import inf

import pytest

from support.action import World
from system1_action.action.stored.attempts import SEALED

HIDDEN = [{"split": "heldout"}, {"artifact_detail": "aggregate", "monthly_max_requests": 99}]


def fails_at_the_end(world, kind="error", **how):
    """GitHub is well until the next run's first request."""
    script, first = world.provider.script, len(world.provider.requests) + 1

    def answer(seen):
        if seen.number == first:
            world.github.fail(kind, **{"times": inf} | how)
        return script(seen)

    world.provider.script = answer


def unsettled(world):
    charges = (c for run in world.ledger()["runs"].values() for c in run["charges"])
    return [charge for charge in charges if not charge["settled"]]


@pytest.mark.parametrize("fault", [{"times": 12}, {"kind": "rate-limit", "wait": 600, "times": 1}])
def test_a_long_outage_is_waited_out_also_with_no_key(world, fault):
    keyless = {"provider": "systemone", "api_key": None}
    world.run(**keyless)
    fails_at_the_end(world, **fault)
    step = world.run(split="heldout", **keyless)
    assert step.code == 0 and not unsettled(world)
    assert step.files.keys() == {"summary.md", "evidence.json", "attempt.json"}


@pytest.mark.slow
@pytest.mark.parametrize("inputs", [*HIDDEN, {"monthly_max_requests": 99}])
def test_answers_outlast_an_outage_that_also_meets_the_first_rerun(world, inputs):
    world.run()
    trigger = world.dispatch()
    fails_at_the_end(world)
    first = world.run(trigger, **inputs)
    assert first.code == 4 and "Re-run failed jobs" in first.summary
    if inputs in HIDDEN:
        shown = "".join(world.published(first).values())
        assert SEALED in first.files and '"case_id"' not in shown and "CANARY" not in shown
    assert world.run(trigger, attempt=2, **inputs).code == 2
    world.github.clear_faults()

    third = world.run(trigger, attempt=3, **inputs)

    assert (third.code, third.requests, third.evidence["http_attempts"]) == (0, [], 12)
    assert not unsettled(world) and SEALED not in third.files


@pytest.mark.slow
def test_records_are_found_when_only_the_index_failed_and_the_artifact_is_gone(world):
    world.run()
    trigger = world.dispatch()
    fails_at_the_end(world, method="PUT", path="ledger.json")
    assert world.run(trigger, split="heldout", upload=False).code == 4
    world.github.clear_faults()
    again = world.run(trigger, attempt=2, split="heldout")
    assert (again.code, again.requests, unsettled(world)) == (0, [], [])


def heldout_left_in_an_artifact(world, **inputs):
    world.run(**inputs)
    trigger = world.dispatch()
    fails_at_the_end(world)
    step = world.run(trigger, split="heldout", **inputs)
    assert '"case_id"' not in "".join(world.published(step).values())
    world.github.clear_faults()
    return trigger


@pytest.mark.slow
def test_with_aggregate_another_key_opens_nothing_and_the_advice_finishes_the_run(world):
    trigger = heldout_left_in_an_artifact(world, artifact_detail="aggregate")
    refused = world.run(trigger, attempt=2, split="heldout", api_key="sk-another-key-0123456789")
    assert (refused.code, refused.requests) == (2, []) and "does not open it" in refused.log
    assert "`resume` and `max-requests: 24`" in refused.log
    assert world.run(split="heldout", resume="true", max_requests=24).code == 0


def test_a_new_run_is_sent_to_the_answers_that_an_outage_left_in_an_artifact(world):
    trigger = heldout_left_in_an_artifact(world)
    assert f"failed jobs of workflow run {trigger.run.id}:" in world.run(split="heldout").log
    assert world.run(trigger, attempt=2, split="heldout").code == 0
    assert len(world.provider.requests) == 24


@pytest.mark.parametrize(
    ("inputs", "later"),
    [
        ({"api_key": "not-needed"}, {}),
        pytest.param({"api_key": None, "provider": "systemone"}, {}, marks=pytest.mark.slow),
        pytest.param({"api_key": "x", "artifact_detail": "aggregate"}, {}, marks=pytest.mark.slow),
        pytest.param({}, {"api_key": "sk-another-key-0123456789"}, marks=pytest.mark.slow),
    ],
)
def test_held_out_answers_outlast_an_outage_whatever_the_key(world, inputs, later):
    trigger = heldout_left_in_an_artifact(world, **inputs)

    again = world.run(trigger, attempt=2, split="heldout", **inputs | later)

    assert (again.code, again.requests, unsettled(world)) == (0, [], [])
    assert again.evidence["summary"]["successful_assessments"] == 12
    assert SEALED not in again.files
    assert world.ledger()["artifact_key"] not in "".join(world.published(again).values())


def test_a_rerun_does_not_spend_again_what_the_ledger_holds_under_another_id(world):
    trigger = world.dispatch()
    world.run(trigger, monthly_max_requests=99, upload=False)
    index = world.ledger()
    index["runs"] = {f"gh{trigger.run.id}-other": run for run in index["runs"].values()}
    world.repo.push("system1-ledger", {"ledger.json": json.dumps(index)})
    again = world.run(trigger, attempt=2, monthly_max_requests=99)
    assert (again.code, again.requests) == (2, [])


def test_a_rerun_with_no_trace_of_the_first_attempt_is_refused(world):
    trigger = world.dispatch()
    world.github.fail("error", times=inf)
    assert len(world.run(trigger, upload=False).requests) == 12
    world.github.clear_faults()
    again = world.run(trigger, attempt=2)
    assert (again.code, again.requests) == (2, []) and "Start a new workflow run" in again.summary
    assert world.run().code == 0


def test_a_rerun_of_a_recorded_run_does_not_spend_unrecorded(world):
    trigger = world.dispatch()
    step = world.step(trigger)
    world.provider.script = lambda seen: (seen.number == 5 and step.cancellation.request()) or 0.1
    step.run()
    world.github.fail("error", "PUT", times=inf)
    assert world.run(trigger, attempt=2).requests == []
    world.github.clear_faults()
    assert world.run(trigger, attempt=3).code == 0 and len(world.provider.requests) == 12


@pytest.mark.parametrize("cap", [None, 99])
def test_add_the_missing_secret_and_rerun(world, cap):
    """With a cap no attempt can spend unrecorded, so the artifact may be gone."""
    trigger, inputs = world.dispatch(), {"monthly_max_requests": cap}
    assert world.run(trigger, api_key=None, upload=not cap, **inputs).code == 2
    assert world.run(trigger, attempt=2, api_key=None, **inputs).code == 2
    assert len(world.run(trigger, attempt=3, **inputs).requests) == 12
    assert world.run(trigger, attempt=4, **inputs).requests == []


def test_a_reservation_whose_answer_was_lost_uses_nothing_up(world):
    world.run()
    trigger = world.dispatch()
    world.github.fail("done-then-drop", "PUT")
    world.github.fail("drop", "GET", "ledger.json", nth=2, times=inf)
    assert world.run(trigger, split="heldout").requests == [] and unsettled(world)
    world.github.clear_faults()
    assert world.run(trigger, attempt=2, split="heldout").code == 0 and not unsettled(world)


def test_a_renamed_ledger_repository_still_caps(world):
    vault = world.github.add_repository("octo/vault")
    inputs = {"ledger_repository": vault.name, "monthly_max_requests": 30}
    world.run(**inputs)
    world.github.rename(vault, "octo/safe")
    assert world.run(**inputs).code == 0
    assert "Raise the cap to 36" in world.run(**inputs).summary
    assert world.run(**inputs | {"monthly_max_requests": 36}).code == 0


def test_a_cap_says_when_its_ledger_remembers_nothing(world):
    def is_told(**inputs):
        return "counts from this run" in world.run(monthly_max_requests=99, **inputs).summary

    assert [is_told(), is_told(), is_told(ledger_branch="typo")] == [True, False, True]
    assert is_told(state=".system1") and is_told(state=".system1")  # Each job has a new workspace.


def test_an_empty_ledger_repository_works(world):
    vault = world.github.add_repository("octo/vault")
    vault.branches.clear()
    assert world.run(ledger_repository=vault.name, monthly_max_requests=12).code == 0
    assert world.run(ledger_repository=vault.name, monthly_max_requests=12).code == 2


@pytest.mark.slow
def test_aggregate_leaves_only_the_baseline_readable_in_the_ledger(world):
    aggregate, trigger = {"artifact_detail": "aggregate"}, world.dispatch()
    world.run(trigger, **aggregate)
    assert world.run(trigger, mode="record", api_key=None, **aggregate).outputs["proposal-url"]
    assert world.run(max_requests=0, **aggregate).evidence["can_serve_as_freeze"]
    heldout = world.run(split="heldout", **aggregate)
    assert world.run(split="audit", **aggregate).evidence["drift"]["verdict"] == "stable"
    files = world.repo.files("system1-ledger")
    readable = [name for name, content in files.items() if b'"case_id"' in content]
    assert readable == [f"runs/{heldout.evidence['run_id']}.json"]


@pytest.mark.slow
def test_a_free_run_that_may_not_write_hears_nothing_of_the_ledger(tmp_path):
    with World(tmp_path) as world:
        token = world.github.token(actions="read", contents="read", pull_requests="write")
        local = {"provider": "local", "base_url": None, "corpus": "agent-ops-v1"}
        step = world.run(github_token=token, max_requests=999, **local)
        assert step.code == 0 and "ledger" not in step.summary + step.log
        assert "system1-ledger" not in world.repo.branches


def test_a_rerun_finishes_and_then_republishes_under_one_budget(world):
    trigger = world.dispatch()
    step = world.step(trigger)
    world.provider.script = lambda seen: (seen.number == 5 and step.cancellation.request()) or 0.1
    assert step.run(upload=False).code == 3
    assert world.run(trigger, attempt=2, upload=False).evidence["status"] == "complete"
    assert world.run(trigger, attempt=3).evidence["http_attempts"] == 12
    assert len(world.provider.requests) == 12


def test_a_rerun_without_a_ledger_needs_the_last_attempts_artifact(world):
    trigger, token = world.dispatch(), world.github.token(actions="read", contents="read")
    step = world.step(trigger, github_token=token)
    world.provider.script = lambda seen: (seen.number == 5 and step.cancellation.request()) or 0.1
    step.run()
    assert world.run(trigger, attempt=2, github_token=token, upload=False).code == 0
    assert world.run(trigger, attempt=3, github_token=token).code == 2
    assert len(world.provider.requests) == 12
