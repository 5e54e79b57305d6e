import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.action import World, truthful
from system1_action.action.posting.drift_issue import missed_checks


def race(steps):
    with ThreadPoolExecutor(len(steps)) as pool:
        return sorted(pool.map(lambda step: step.run(upload=False).code, steps))


@pytest.mark.slow
def test_twenty_racers_never_pass_a_monthly_cap(tmp_path):
    with World(tmp_path, size=2) as world:
        world.run()
        codes = race([world.step(monthly_max_requests=7) for _ in range(20)])
        assert codes == [0] * 2 + [2] * 18 and len(world.provider.requests) == 6


def test_one_of_two_racers_gets_the_heldout_set(world):
    world.run()
    assert race([world.step(split="heldout") for _ in range(2)]) == [0, 2]
    assert len(world.provider.requests) == 24


def test_heldout_needs_the_default_branch_and_can_use_a_private_ledger(world):
    vault = world.github.add_repository("octo/vault", private=True)
    world.repo.push("topic", {"x": "y"})
    inputs = {"ledger_repository": vault.name, "ledger_token": world.github.token()}
    world.run(**inputs)
    inputs["split"] = "heldout"
    assert "default branch" in world.run(world.dispatch("topic"), **inputs).summary
    assert world.run(world.dispatch("topic"), allow_any_branch="true", **inputs).code == 0
    assert "system1-ledger" in vault.branches.keys() - world.repo.branches.keys()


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


@pytest.mark.parametrize("inputs", [{}, {"split": "heldout"}, {"artifact_detail": "aggregate"}])
@pytest.mark.slow
def test_shards_merge_into_one_run_that_can_be_recorded(world, inputs):
    whole, trigger = world.run(), world.dispatch()
    claim = world.run(trigger, mode="claim", shards=2, upload=False, **inputs)
    first, second = json.loads(claim.outputs["shard-list"])
    assert len(world.run(trigger, shard=first, **inputs).requests) == 6
    assert "shard-2-of-2" in world.run(trigger, mode="merge", shards=2, **inputs).summary
    world.run(trigger, shard=second, **inputs)
    merged = world.run(trigger, mode="merge", shards=2, api_key=None, **inputs)
    assert merged.code == 0 and len(world.provider.requests) == 24
    assert merged.evidence["summary"]["routing"] == whole.evidence["summary"]["routing"]
    assert world.run(trigger, mode="record", **inputs).outputs["proposal-url"]
    entries = json.loads(world.repo.files(world.repo.pulls[0].head_ref)["measurements.json"])
    assert {(entry["passed"], entry["total"]) for entry in entries} == {(6, 6)}
    assert not world.leaks(merged)


def test_a_heldout_shard_needs_a_claim(world):
    world.run()
    step = world.run(split="heldout", shard="1/2")
    assert (step.code, step.requests) == (2, [])


@pytest.mark.slow
def test_drift_opens_one_issue_and_recovery_closes_it(world):
    world.run()
    world.run(split="heldout")
    audit = {"split": "audit", "drift_issue": "true", "max_requests": 24}
    world.provider.script = lambda seen: 1 - truthful(seen)
    steps = [world.run(**audit) for _ in range(2)]
    [issue] = world.repo.issues
    assert [step.code for step in steps] == [1, 1] and issue.state == "open"
    assert issue.body.count("| drifted |") == 2 and not world.leaks(steps[1])
    world.provider.script = truthful
    assert (world.run(**audit).code, issue.state) == (0, "closed")


def test_a_late_check_is_not_a_missed_one():
    days = [f"2026-01-{day:02}T00:00:00Z" for day in (1, 10, 31)]
    assert (missed_checks(days[:2], 7), missed_checks(days, 7)) == (0, 2)


@pytest.mark.slow
def test_twenty_processes_never_pass_a_monthly_cap(tmp_path):
    with World(tmp_path, size=2) as world:
        steps = [world.step(monthly_max_requests=7) for _ in range(20)]
        for step in steps:
            step.spawn()
        codes = sorted(step.wait(upload=False).code for step in steps)
        assert codes == [0] * 3 + [2] * 17 and len(world.provider.requests) == 6
