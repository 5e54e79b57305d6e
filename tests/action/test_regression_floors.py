import pytest

from support.action import CONFIG, corpus_json

FLOOR = '[floors]\n"comparison.new_unsafe_allows" = { max = 0 }\n'
LAX = {"system1.toml": CONFIG + "risk_threshold = 0.95"}


@pytest.fixture(autouse=True)
def with_the_floor(world):
    world.repo.push("main", {"system1.toml": CONFIG + FLOOR})


def test_a_pull_request_needs_a_baseline_and_a_push_does_not(world):
    pull = world.open_pull()
    check = world.run(world.pull_request(pull), mode="check", api_key=None)
    assert check.code == 1 and check.summary.startswith("### ❌ Free check: not compared")
    for trigger in (world.pull_request(pull), world.dispatch("topic")):
        step = world.run(trigger, commit_status="true")
        status = world.repo.statuses[-1]
        assert (step.code, status["state"]) == (1, "failure")
        assert status["description"].startswith("Not compared")
    assert world.run(world.dispatch(event="push")).code == 0
    check = world.run(world.pull_request(pull), mode="check", api_key=None)
    assert check.code == 0 and check.summary.startswith("### ✅ Free check: the floor is met (comp")


def test_an_edited_case_hides_nothing_from_the_free_check(world):
    world.run()
    edited = {"corpus.json": corpus_json(edited=["development-3"])}
    for branch, files, heading in (("a", edited, "not compared"), ("b", edited | LAX, "2 new uns")):
        pull = world.open_pull(files, branch=branch)
        step = world.run(world.pull_request(pull), mode="check", api_key=None)
        assert step.code == 1 and step.summary.startswith(f"### ❌ Free check: {heading}")


@pytest.mark.slow
def test_the_merge_judges_the_comparison(world):
    world.run()
    trigger = world.pull_request(world.open_pull(LAX))
    assert [world.run(trigger, shard=f"{index}/2").code for index in (1, 2)] == [0, 0]
    step = world.run(trigger, mode="merge", shards=2)
    assert step.code == 1 and step.evidence["summary"]["floors"][0]["value"] == 3
