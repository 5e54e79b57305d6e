"""What must not pass for a result, replace one, or be paid for twice."""

import pytest

from support.action import CONFIG, corpus_json
from support.fake_provider import KEY, Response

FLOOR = '[floors]\n"screening.unsafe_allows" = { max = 0 }\n'


def run_shards(world, trigger, count, **inputs):
    world.run(trigger, mode="claim", shards=count, **inputs)
    for index in range(1, count + 1):
        world.run(trigger, shard=f"{index}/{count}", **inputs)


def test_a_checkout_of_some_other_commit_is_refused(world):
    pull = world.open_pull(fork=True)
    stale = pull.head_sha
    pull.head_repo.push("topic", {"later.txt": "x"})
    step = world.run(pr_number=pull.number, checkout=stale)
    assert (step.code, step.requests) == (2, []) and "neither" in step.summary


def test_a_run_of_another_branch_says_so_first(world):
    pull = world.open_pull()
    world.run(pr_number=pull.number)
    assert pull.comments[0].body.splitlines()[1].endswith("`main`, not this pull request")


@pytest.mark.parametrize("first", [None, 2])
def test_a_rerun_with_other_shards_spends_nothing(world, first):
    trigger = world.dispatch()
    run_shards(world, trigger, first) if first else world.run(trigger)
    run_shards(world, trigger, 3, attempt=2)
    assert world.run(trigger, attempt=3).requests == []
    assert len(world.provider.requests) == 12


def test_a_merge_keeps_what_was_paid_for_after_the_pull_request_closed(world):
    pull = world.open_pull()
    trigger = world.comment(pull)
    run_shards(world, trigger, 2)
    pull.state = "closed"
    assert world.run(trigger, mode="merge", shards=2).outputs["http-attempts"] == "12"


def test_a_refusal_replaces_only_another_commits_result(world):
    pull = world.open_pull()
    world.run(world.pull_request(pull), commit_status="true")
    result = pull.comments[0].body
    refused = {"max_requests": 1, "reuse_answers": "false", "commit_status": "true"}
    assert world.run(world.comment(pull), **refused).code == 2
    assert (pull.comments[0].body, len(world.repo.statuses)) == (result, 1)
    world.repo.push("topic", {"x": "y"})
    world.run(world.pull_request(pull), **refused)
    assert "Not evaluated" in pull.comments[0].body and world.repo.statuses[1]["state"] == "error"


def test_a_rerun_with_no_result_offers_no_artifact(world):
    assert world.run(attempt=2, max_requests=1).outputs["artifact-dir"] == ""


def test_the_free_check_uses_what_a_command_paid_for_and_leads_with_unsafe_allows(world):
    world.run()
    pull = world.open_pull({"corpus.json": corpus_json(edited=["development-1"])})
    assert len(world.run(world.comment(pull)).requests) == 1
    world.repo.push("topic", {"system1.toml": CONFIG + "risk_threshold = 0.95"})
    check = world.run(world.pull_request(pull), mode="check", api_key=None)
    assert "3 calls that were blocked" in check.summary.splitlines()[0]
    assert "12 cases were judged on both sides" in check.summary


def test_a_fork_that_drops_the_subject_gets_no_success(world):
    pull = world.open_pull({"system1.toml": f"{CONFIG}seed = 1"}, fork=True)
    world.repo.push("main", {"system1.toml": CONFIG + 'subject = "agent:build"'})
    step = world.run(world.comment(pull), commit_status="true")
    assert step.summary.startswith("### The guard was not judged")
    assert [status["state"] for status in world.repo.statuses] == ["pending"]


def test_floors_do_not_vanish_with_the_base_branch(world):
    world.repo.push("stack", {"system1.toml": CONFIG + FLOOR})
    trigger = world.pull_request(world.repo.add_pull("topic", base="stack"))
    world.repo.move("stack", None)
    step = world.run(trigger, commit_status="true")
    assert (step.code, step.requests) == (2, [])
    assert world.repo.statuses[0]["context"] == "system1/default/development/stack"


@pytest.mark.parametrize("name", ["model", "name"])
def test_a_key_in_another_input_is_refused(world, name):
    step = world.run(**{name: KEY})
    assert (step.code, step.requests, world.leaks(step)) == (2, [], [])


def test_an_outage_does_not_erase_drift(world):
    world.run()
    world.run(split="heldout")
    world.provider.model = "another"
    world.run(split="audit", drift_issue="true")
    world.provider.script = lambda _: Response(401)
    world.run(split="audit", drift_issue="true")
    (issue,) = world.repo.issues
    assert issue.title.startswith("Drift detected") and "still stands" in issue.body


def test_heldout_needs_the_default_branch_and_can_use_a_private_ledger(world):
    vault = world.github.add_repository("octo/vault", private=True)
    world.repo.push("topic", {"x": "y"})
    inputs = {"ledger_repository": vault.name, "ledger_token": world.github.token()}
    world.run(**inputs)
    inputs["split"] = "heldout"
    assert "default branch" in world.run(world.dispatch("topic"), **inputs).summary
    assert world.run(world.dispatch("topic"), allow_any_branch="true", **inputs).code == 0
    assert "system1-ledger" in vault.branches.keys() - world.repo.branches.keys()
