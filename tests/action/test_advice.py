"""A refusal about trust, settings or stored results ends once its advice is followed."""

import pytest

from support.action import CONFIG, Sharded, corpus_json
from support.fake_github import Symlink

pytestmark = pytest.mark.slow


def refused(step, advice):
    assert (step.code, step.requests) == (2, []) and advice in step.log, step.log


@pytest.mark.parametrize(
    ("wrong", "advice", "right"),
    [
        ({"config": "missing.toml"}, "or correct it", {"config": "system1.toml"}),
        ({"corpus": "cases.csv"}, "name a JSON file in it", {"corpus": "corpus.json"}),
        ({"pr_number": 99}, "Leave the input out", {}),
        ({"state": ".system1"}, "outside the workspace", {"state": "../ledger"}),
    ],
)
def test_an_input_is_corrected(world, wrong, advice, right):
    trigger = world.pull_request(world.open_pull())
    refused(world.run(trigger, mode="claim", **wrong), advice)
    assert world.run(world.pull_request(world.repo.pulls[0]), **right).code == 0


@pytest.mark.parametrize(
    "files",
    [{"system1.toml": 'corpus = "../x.json"'}, {"corpus.json": Symlink("../x.json")}],
)
def test_a_corpus_is_named_inside_the_checkout(world, files):
    pull = world.open_pull(files)
    refused(world.run(world.pull_request(pull), mode="check"), "Name a file inside it")
    world.repo.push("topic", {"system1.toml": 'corpus = "in.json"', "in.json": corpus_json()})
    assert world.run(world.pull_request(pull), mode="check").outputs["status"] == "checked"


def test_a_named_file_is_merged_first_and_is_a_report(world):
    files, pull = world.run().files, world.open_pull()
    named = {"mode": "check", "baseline": "base.json"}
    refused(world.run(world.pull_request(pull), **named), "Merge the file first")
    world.repo.push("main", {"base.json": files["evidence.json"]})
    refused(world.run(world.pull_request(pull), **named), "Give a report")
    world.repo.push("main", {"base.json": files["report.redacted.json"]})
    assert world.run(world.pull_request(pull), **named).code == 0


def test_a_branch_without_the_settings_is_updated(world):
    pull = world.open_pull({"system1.toml": None})
    refused(world.run(world.comment(pull)), "Update the branch")
    world.repo.push("topic", {"system1.toml": CONFIG})
    assert world.run(world.comment(pull)).code == 0


def test_a_pull_request_gets_another_base(world):
    world.repo.push("stack", {"x": "y"})
    pull = world.repo.add_pull("topic", base="stack")
    world.repo.move("stack", None)
    refused(world.run(world.pull_request(pull), mode="check"), "another base")
    pull.base_ref = "main"
    assert world.run(world.pull_request(pull), mode="check").outputs["status"] == "checked"


def test_a_pull_request_is_named(world):
    pull = world.open_pull()
    world.repo.add_pull("topic")
    refused(world.run(world.dispatch("topic"), mode="check"), "Name one with `pr-number`")
    refused(world.run(world.dispatch("topic"), mode="check", pr_number=99), "Correct the number")
    assert (
        world.run(world.dispatch("topic"), mode="check", pr_number=pull.number).outputs["status"]
        == "checked"
    )


def test_the_right_commit_is_checked_out(world):
    pull = world.open_pull({"system1.toml": CONFIG + 'hook = "true"'})
    queued, comment = world.queue(pull, {"x": "y"}), world.comment(pull)
    refused(world.run(queued, mode="check", checkout=pull.head_sha), "without a `ref`")
    assert world.run(queued, mode="check").outputs["status"] == "checked"
    refused(world.run(checkout=pull.head_sha, mode="check"), "Check one of them out")
    assert world.run(mode="check").outputs["status"] == "checked"
    refused(world.run(comment, base_url=None), "Check out the `head-sha`")
    head = world.run(comment, mode="command").outputs["head-sha"]
    assert world.run(comment, checkout=head, base_url=None).code == 0


def test_another_split_is_run_from_where_it_may_be(world):
    pull = world.open_pull()
    refused(world.run(world.comment(pull), split="heldout"), "Leave the input out")
    assert world.run(world.comment(pull)).code == 0
    refused(world.run(world.dispatch("topic"), split="heldout"), "set `allow-any-branch`")
    assert world.run(world.dispatch("topic"), split="heldout", allow_any_branch="true").code == 0


@pytest.mark.parametrize(
    ("wrong", "advice", "right"),
    [
        ({"mode": "command"}, "Correct the workflow", {}),
        ({"mode": "check", "split": "audit"}, "Leave out `split`", {"mode": "check"}),
        ({"mode": "check", "shard": "1/2"}, "and `shard`", {"mode": "check"}),
        ({"variants": "missing.json"}, "or correct it", {}),
        ({"ledger_branch": "refs/heads/x"}, "plain branch name", {"ledger_branch": "x"}),
        ({"ledger_branch": "main"}, "branch of its own", {"ledger_branch": "system1-data"}),
        ({"ledger_repository": "app"}, "OWNER/NAME", {"ledger_repository": "octo/app"}),
        ({"github_token": "two words"}, "Check `github-token`", {}),
        ({"github_token": None, "monthly_max_usd": 1}, "Pass them", {"monthly_max_usd": 1}),
        ({"split": "traffic", "mode": "claim", "shards": 2}, "Leave them out", {}),
    ],
)
def test_an_input_of_a_dispatch_is_corrected(world, wrong, advice, right):
    refused(world.run(**wrong), advice)
    # With no stored answers, a check that is not refused waits.
    assert world.run(**right).code == (right.get("mode") == "check")


def test_a_merge_is_given_no_shard(world):
    run = Sharded(world)
    run.claim(), run.shard(1), run.shard(2)
    refused(run.merge(shard="1/2"), "leave out `shard`")
    assert run.merge().code == 0


def test_a_late_shard_gives_way_to_the_run_that_finished_its_cases(world):
    world.run()
    run = Sharded(world, split="heldout")
    run.claim(), run.shard(1)
    assert world.run(split="heldout", resume="true").code == 0
    refused(run.shard(2), "Use that run's result")
    assert len(world.provider.requests) == 24


def test_measurements_are_recorded_from_a_labelled_run_of_a_branch(world):
    trigger, aggregate = world.pull_request(world.open_pull()), {"artifact_detail": "aggregate"}
    world.run(trigger)
    refused(world.run(trigger, mode="record"), "Dispatch the workflow on the branch")
    refused(world.run(mode="record", split="traffic"), "Name another split")
    trigger, token = world.dispatch(), world.github.token(actions="read", contents="read")
    world.run(trigger, github_token=token, **aggregate)
    refused(world.run(trigger, mode="record", **aggregate), "Start such a run")
    trigger = world.dispatch()
    world.run(trigger, **aggregate)
    assert world.run(trigger, mode="record", **aggregate).code == 0


@pytest.mark.parametrize(
    "damage", ['{"runs": 1}', '{"format": "system1-ledger/1", "runs": 1}', "{"]
)
def test_a_damaged_ledger_is_restored(world, damage):
    world.run()
    whole = world.repo.files("system1-ledger")["ledger.json"]
    world.repo.push("system1-ledger", {"ledger.json": damage})
    refused(world.run(split="heldout"), "Restore it")
    world.repo.push("system1-ledger", {"ledger.json": whole})
    assert world.run(split="heldout").code == 0


def test_a_lost_baseline_is_restored(world):
    world.run()
    path = f"runs/{world.run(split='heldout').evidence['run_id']}.json"
    records = world.repo.files("system1-ledger")[path]
    world.repo.push("system1-ledger", {path: None})
    refused(world.run(split="audit"), "Restore it")
    world.repo.push("system1-ledger", {path: records})
    assert world.run(split="audit").code == 0
