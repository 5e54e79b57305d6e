"""A monthly cap counts the paid runs whose token could not write the ledger."""

from math import inf

import pytest

from support.action import Sharded
from system1_action.action.stored import unrecorded_spend


@pytest.fixture
def reader(world):
    """Inputs of a run that asks every case and cannot write the ledger."""
    token = world.github.token(actions="read", contents="read", pull_requests="write")
    return {"github_token": token, "reuse_answers": "false"}


def capped(world, cap, trigger=None, **inputs):
    return world.run(trigger, monthly_max_requests=cap, reuse_answers="false", **inputs)


def downloads(step):
    return [call for call in step.calls if call.path.endswith("/zip")]


def test_runs_of_any_suite_and_detail_count_once(world, reader):
    world.run(**reader)
    world.run(name="other", **reader)
    world.run(artifact_detail="aggregate", **reader)
    world.run(world.comment(world.open_pull()), **reader)

    refused = capped(world, 30)

    assert (refused.code, refused.requests) == (2, []) and "48 of 30" in refused.summary
    assert capped(world, 60).code == 0
    last = capped(world, 60)
    assert "60 of 60" in last.summary and not downloads(last)


@pytest.mark.slow
def test_dollars_count_too(world, reader):
    world.run(**reader)
    refused = world.run(monthly_max_usd="0.000000001")
    [charge] = world.ledger()["unrecorded"].values()
    assert refused.requests == [] and charge["usd"] > 0
    assert f"monthly-max-usd: {charge['usd']:.12f}".rstrip("0") in refused.log


def test_a_killed_run_counts_with_its_reservation(world, reader):
    step, left = world.step(max_requests=20, max_attempts=2, **reader), {}
    world.provider.script = lambda _: ((left or left.update(step.files)) and 0.1) or 0.1
    step.run(upload=False)
    world.repo.add_artifact(step.outputs["artifact-name"], left, run=step.trigger.run)
    assert "evidence.json" not in left
    assert "20 of 25" in capped(world, 25).summary


@pytest.mark.slow
def test_an_artifact_that_states_no_spend_counts_by_its_result(world, reader):
    for kept in (["evidence.json"], ["evidence.json", "report.redacted.json"]):
        step = world.run(upload=False, **reader)
        files = {name: step.files[name] for name in kept}
        world.repo.add_artifact(step.outputs["artifact-name"], files, run=step.trigger.run)
    assert "24 of 30" in capped(world, 30).summary


@pytest.mark.slow
def test_a_rerun_that_can_write_is_not_counted_twice_or_in_part(world, reader):
    trigger = world.dispatch()
    step = world.step(trigger, **reader)
    world.provider.script = lambda seen: (seen.number == 5 and step.cancellation.request()) or 0.1
    step.run()
    assert world.run(trigger, attempt=2).code == 0
    assert "12 of 13" in capped(world, 13).summary


@pytest.mark.slow
def test_shards_and_their_merge_count_once(world, reader):
    assert Sharded(world, **reader).all()[-1].code == 0
    assert "12 of 13" in capped(world, 13).summary


@pytest.mark.slow
def test_last_month_and_a_fork_s_artifact_do_not_count(world, reader):
    old = world.run(**reader)
    old.artifact.created_at = "2020-01-31T23:59:59Z"
    forked = world.pull_request(world.open_pull(fork=True))
    world.repo.add_artifact(old.outputs["artifact-name"], old.files, run=forked.run)
    assert capped(world, 12).code == 0


@pytest.mark.slow
def test_a_capped_run_is_refused_while_artifacts_are_unread(world, reader, monkeypatch):
    world.run(**reader)
    world.run(**reader)
    world.github.fail("error", "GET", "/artifacts", times=inf)
    assert "cannot be read" in capped(world, 99).summary
    world.github.clear_faults()
    monkeypatch.setattr(unrecorded_spend, "MOST_EXAMINED_AT_ONCE", 1)
    assert "still unread" in capped(world, 99).summary
    assert len(world.provider.requests) == 24
