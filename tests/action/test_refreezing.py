"""A harmless edit is frozen again in a workflow with `max-requests: 0`."""

import json

import pytest

from support.action import CONFIG, Sharded, corpus_json

pytestmark = pytest.mark.slow

THRESHOLD = {"system1.toml": CONFIG + "risk_threshold = 0.6"}
AGGREGATE = {"artifact_detail": "aggregate"}


def with_a_new_reason():
    corpus = json.loads(corpus_json())
    corpus["cases"][0]["label_reason"] = "Said in other words."
    return {"corpus.json": json.dumps(corpus)}


def expire_artifacts(world):
    for artifact in world.repo.artifacts:
        artifact.expired = True


def follow_the_advice(world, **inputs):
    assert "`max-requests: 0`" in world.run(split="heldout", **inputs).log
    again = world.run(max_requests=0, **inputs)
    assert (again.code, again.requests) == (0, []), again.log
    assert again.evidence["oldest_answer_age_seconds"] is not None
    assert world.run(split="heldout", **inputs).code == 0


@pytest.mark.parametrize(
    ("files", "inputs"),
    [(THRESHOLD, {}), (with_a_new_reason(), {}), ({"x": "y"}, {"input_usd_per_million": 3})],
)
def test_a_threshold_a_reason_or_a_price_costs_no_request(world, files, inputs):
    world.run()
    world.repo.push("main", files)
    follow_the_advice(world, **inputs)


@pytest.mark.parametrize("detail", [{}, AGGREGATE])
@pytest.mark.parametrize("shards", [1, 2])
def test_the_answers_outlive_their_artifacts(world, shards, detail):
    if shards == 1:
        world.run(**detail)
    else:
        Sharded(world, shards, **detail).all()
    expire_artifacts(world)
    world.repo.push("main", THRESHOLD)
    follow_the_advice(world, **detail)


@pytest.mark.parametrize("has_artifacts", [True, False])
def test_a_newer_run_with_other_requests_hides_no_answers(world, has_artifacts):
    world.run()
    pull = world.open_pull({"system1.toml": CONFIG + '[wording]\nroute = "Which one?"'})
    assert world.run(world.pull_request(pull)).evidence["can_serve_as_freeze"]
    if not has_artifacts:
        expire_artifacts(world)
    world.repo.push("main", THRESHOLD)
    follow_the_advice(world)


@pytest.mark.parametrize("detail", [{}, AGGREGATE])
def test_a_workflow_with_shards_needs_no_edit(world, detail):
    Sharded(world, **detail).all()
    for threshold in (0.6, 0.7):
        world.repo.push("main", {"system1.toml": CONFIG + f"risk_threshold = {threshold}"})
        steps = Sharded(world, max_requests=0, **detail).all()
        assert [step.code for step in steps] == [0] * 4, steps[0].log
        expire_artifacts(world)
    assert len(world.provider.requests) == 12 and world.run(split="heldout", **detail).code == 0


def test_an_edited_case_costs_one_request(world):
    world.run()
    world.repo.push("main", {"corpus.json": corpus_json(edited=["development-3"])})
    assert "`max-requests: 1`" in world.run(split="heldout").log
    assert len(world.run(max_requests=1).requests) == 1 and world.run(split="heldout").code == 0
