from pathlib import Path

import pytest

from support.action import CONFIG, corpus_json
from support.fake_github import BOT, Symlink
from support.openapi import violations

FLOOR = '[floors]\n"screening.unsafe_allows" = { max = 0 }\n'


@pytest.mark.slow
def test_a_changed_case_pays_for_one_request_and_a_threshold_for_none(world):
    world.run(world.dispatch(event="push"))
    edited = {"corpus.json": corpus_json(edited=["development-1"])}
    pull = world.open_pull(edited)
    first = world.run(world.pull_request(pull))
    assert (first.code, len(first.requests)) == (0, 1) and "stale" not in first.summary

    world.repo.push("topic", {"system1.toml": CONFIG + "risk_threshold = 0.95"})
    pull.base_sha = world.repo.push("main", {"other.txt": "x"})
    second = world.run(world.pull_request(pull), max_requests=0, api_key=None)
    [comment] = pull.comments
    assert second.requests == [] and "3 calls that were blocked" in comment.body.splitlines()[1]
    assert "stale" not in comment.body and not world.leaks(second)
    dispatched = world.run(world.dispatch("topic"))
    assert dispatched.evidence["can_serve_as_freeze"]
    assert max(len(step.calls) for step in (first, second, dispatched)) <= 25


def test_the_base_branch_sets_the_floors_and_the_template(world):
    world.repo.push("main", {"system1.toml": CONFIG + FLOOR, "t.j2": "Base\n{{ default_summary }}"})
    pull = world.open_pull({"system1.toml": CONFIG + "risk_threshold = 0.95", "t.j2": "Passed"})
    step = world.run(world.pull_request(pull), template="t.j2", commit_status="true")
    assert step.code == 1 and step.summary.startswith("Base") and "weakens" in step.summary
    assert [(s["sha"], s["state"]) for s in world.repo.statuses] == [(pull.head_sha, "failure")]


@pytest.mark.parametrize("on_comment", [False, True])
@pytest.mark.parametrize(
    ("files", "inputs"),
    [
        ({"system1.toml": "max_requests = 99"}, {}),
        ({"system1.toml": 'corpus = "../../outside.json"'}, {}),
        ({"corpus.json": Symlink("../../outside.json")}, {}),
        ({"answers.json": "{}"}, {"reuse": "answers.json"}),
        ({}, {"state": ".system1"}),
    ],
)
def test_a_pull_request_cannot_set_its_terms(world, tmp_path, files, inputs, on_comment):
    (tmp_path / "outside.json").write_text(corpus_json())
    pull = world.open_pull(files)
    trigger = world.comment(pull) if on_comment else world.pull_request(pull)
    step = world.run(trigger, commit_status="true", **inputs)
    assert (step.code, step.requests, world.repo.statuses[0]["state"]) == (2, [], "error")


def test_a_linked_artifact_folder_is_not_followed(world, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    pull = world.open_pull({"system1-artifacts": Symlink(str(tmp_path / "elsewhere"))})
    assert world.run(world.pull_request(pull)).evidence
    assert not [*(tmp_path / "elsewhere").iterdir()]


def test_a_fork_without_a_key_is_not_evaluated_and_the_403_is_explained(world):
    token = world.github.token(contents="read", pull_requests="read")
    trigger = world.pull_request(world.open_pull(fork=True))
    step = world.run(trigger, api_key=None, github_token=token)
    assert (step.code, step.outputs["status"], step.requests) == (0, "skipped", [])
    assert "not evaluated" in step.summary and "403 is expected" in step.summary
    assert "passed" not in step.summary.lower()


def test_a_forks_push_spends_nothing_even_where_it_is_given_the_key(world):
    payload = world.pull_request(world.open_pull(fork=True)).payload
    step = world.run(world.dispatch(event="pull_request_target", payload=payload))
    assert (step.code, step.outputs["status"], step.requests) == (0, "skipped", [])


def test_two_pull_requests_on_one_branch_need_a_number(world):
    pulls = [world.open_pull(), world.repo.add_pull("topic")]
    step = world.run(world.dispatch("topic"))
    assert "pr-number" in step.summary and not any(pull.comments for pull in pulls)


def test_our_120th_comment_is_edited_but_not_by_a_slow_old_run(world):
    pull = world.open_pull()
    for number in range(130):
        author = BOT if number == 119 else "someone"
        world.repo.add_comment(pull.number, "<!-- system1 default development -->", author=author)
    old = world.pull_request(pull)
    newest = world.repo.push("topic", {"x": "y"})
    assert [world.run(trigger).code for trigger in (world.pull_request(pull), old)] == [0, 0]
    assert len(pull.comments) == 130 and newest[:7] in pull.comments[119].body


@pytest.mark.parametrize(
    "how",
    [
        {"author": "stranger"},
        {"author": BOT},
        {"action": "edited"},
        {"body": "> /system1 run development"},
        {"body": "/system1 run heldout"},
    ],
)
def test_other_comments_spend_nothing(world, how):
    world.repo.roles[BOT] = "write"
    trigger = world.comment(world.open_pull(), **how)
    assert world.run(trigger, mode="command").outputs["should-run"] == "false"
    step = world.run(trigger)
    assert (step.code, step.outputs["status"], step.requests) == (0, "skipped", [])


def test_a_command_measures_a_forks_head_of_that_moment_and_none_of_its_code(world):
    files = {"system1.toml": CONFIG + 'subject = "agent:build"', "agent.py": "raise SystemExit"}
    pull = world.open_pull(files, fork=True)
    meant, trigger = pull.head_sha, world.comment(pull)
    pull.head_repo.push("topic", {"corpus.json": "broken"})
    outputs = world.run(trigger, mode="command", api_key=None).outputs
    assert [outputs[n] for n in ("should-run", "head-sha", "is-fork")] == ["true", meant, "true"]
    step = world.run(trigger, checkout=meant, commit_status="true")
    assert (step.code, step.evidence["source"]["commit"]) == (0, meant)
    assert not step.evidence["can_serve_as_freeze"] and world.repo.statuses[0]["state"] == "pending"
    assert pull.comments[0].reactions and "guard was not judged" in pull.comments[1].body


@pytest.mark.slow
def test_a_subject_is_run_only_from_a_checkout_of_the_commit(world):
    agent = (Path(__file__).parents[2] / "examples/subjects/plain_agent.py").read_text()
    pull = world.open_pull({"system1.toml": CONFIG + 'subject = "agent:build"', "agent.py": agent})
    assert "workspace is not at" in world.run(world.comment(pull)).summary
    step = world.run(world.comment(pull), checkout=pull.head_sha, provider="systemone")
    assert (step.code, len(step.requests)) == (0, 12) and step.evidence["config"]["subject_sha256"]
    assert not world.leaks(step)


def test_the_companion_checks_a_fork_for_free(world):
    world.repo.push("main", {"system1.toml": CONFIG + FLOOR})
    world.run()
    pull = world.open_pull({"system1.toml": CONFIG + "risk_threshold = 0.95"}, fork=True)
    step = world.run(world.after(world.pull_request(pull)), mode="check", api_key=None)
    assert (step.code, step.requests, [*step.files]) == (1, [], ["summary.md"])
    for fact in ("`risk_threshold` changed", "3 calls that were blocked", "1 floor is loosened"):
        assert fact in pull.comments[0].body
    assert not world.leaks(step)


def test_the_check_prices_an_edit_and_annotates_a_broken_corpus(world):
    world.run()
    pull = world.open_pull({"corpus.json": corpus_json(edited=["development-1"])})
    step = world.run(world.pull_request(pull), mode="check", api_key=None)
    assert step.code == 1 and "takes 1 request" in step.summary and "other 11" in step.summary
    world.repo.push("topic", {"corpus.json": corpus_json().replace('"fast"', '"fest"', 1)})
    step = world.run(world.pull_request(pull), mode="check", api_key=None)
    assert step.code == 2 and "file=corpus.json,line=" in step.log and not world.leaks(step)


@pytest.mark.slow
def test_the_traffic_matches_githubs_description(world):
    world.run(trigger := world.dispatch())
    pull = world.open_pull(fork=True)
    steps = [
        world.run(trigger, mode="record"),
        world.run(world.comment(pull), commit_status="true"),
        world.run(world.after(world.pull_request(pull)), mode="check"),
        world.run(split="heldout", pr_number=pull.number),
        world.run(split="audit", drift_issue="true"),
    ]
    assert [step.code for step in steps] == [0] * 5
    assert not [*violations(world.github.calls)]
