"""Answers in the ledger serve every later check and run that makes the same request."""

import json
import re

import pytest

from support.action import Sharded, corpus_json
from support.fake_provider import Response

EDITED = {"corpus.json": corpus_json(edited=("development-0", "development-3", "development-7"))}


def answers_in(world):
    files = world.repo.files("system1-ledger")
    stored = (content for name, content in files.items() if name.startswith("answers/"))
    return [answer for content in stored for answer in json.loads(content)["answers"]]


def check(world, trigger):
    return world.run(trigger, mode="check", api_key=None)


def announced(step):
    return int(re.search(r"(\d+) requests?\b", step.summary)[1])


@pytest.mark.parametrize(
    "start",
    ["dispatch", *(pytest.param(e, marks=pytest.mark.slow) for e in ("pull_request", "comment"))],
)
def test_the_advised_run_sends_what_the_check_announced(world, start):
    world.run()
    pull = world.open_pull(EDITED)
    checked = check(world, world.pull_request(pull))
    trigger = world.dispatch("topic") if start == "dispatch" else getattr(world, start)(pull)

    advised = world.run(trigger, checkout=world.repo.branches["topic"])

    assert announced(checked) == len(advised.requests) == 3
    assert advised.evidence["can_serve_as_freeze"]


@pytest.mark.slow
def test_the_default_branch_pays_for_what_changed_and_otherwise_measures_afresh(world):
    world.run(upload=False)
    world.repo.push("main", EDITED)
    checked = check(world, world.dispatch(event="push"))
    assert announced(checked) == len(world.run().requests) == 3
    assert len(world.run().requests) == 12
    world.repo.push("main", {"corpus.json": corpus_json(edited=("development-1",))})
    assert len(world.run(reuse_answers="false").requests) == 12


@pytest.mark.slow
def test_answers_outlast_a_merge_an_outage_and_their_artifacts(world):
    world.run(upload=False)
    world.run(world.pull_request(world.open_pull(EDITED)), upload=False)
    world.repo.push("main", EDITED)
    script, world.provider.script = world.provider.script, lambda _: Response(503)
    world.run(reuse_answers="false", upload=False)
    world.provider.script = script
    readme = world.open_pull({"README.md": "Hello"}, branch="readme")

    step = world.run(world.pull_request(readme), max_requests=0, api_key=None)

    assert step.evidence["summary"]["successful_assessments"] == 12
    assert len(answers_in(world)) == 15 and not world.leaks(step)


def test_a_fork_a_hidden_run_and_held_out_store_no_answer(world):
    world.run(world.comment(world.open_pull(fork=True)))
    world.run(artifact_detail="aggregate")
    assert len(world.run(split="heldout").requests) == 12
    assert len(world.provider.requests) == 36 and answers_in(world) == []


@pytest.mark.slow
def test_only_the_default_branch_replaces_an_answer(world):
    def risks():
        return {answer["probabilities"].get("block") for answer in answers_in(world)} - {None}

    world.run()
    world.provider.script = lambda _: 0.25
    world.run(world.pull_request(world.open_pull()), reuse_answers="false")
    assert risks() == {0.1, 0.9}
    world.run()
    assert risks() == {0.25}


def test_a_pull_request_cannot_bring_its_own_answers(world, tmp_path):
    world.run(state=tmp_path / "made", upload=False)
    [path] = (tmp_path / "made/answers").iterdir()
    pull = world.open_pull({f".system1/answers/{path.name}": path.read_text()})
    step = world.run(world.pull_request(pull), mode="check", api_key=None, state=".system1")
    assert step.code == 1 and "12 cases of the base have no stored answer" in step.summary


@pytest.mark.slow
def test_the_merge_stores_the_answers_of_its_shards(world):
    Sharded(world).all()
    assert len(answers_in(world)) == 12
