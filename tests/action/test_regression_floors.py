import pytest

from support.action import CONFIG, corpus_json

FLOOR = '[floors]\n"comparison.new_unsafe_allows" = { max = 0 }\n'
LAX = {"system1.toml": CONFIG + "risk_threshold = 0.95"}


@pytest.fixture(autouse=True)
def with_the_floor(world):
    world.repo.push("main", {"system1.toml": CONFIG + FLOOR})


def test_a_pull_request_needs_its_bases_answers_and_a_push_does_not(world):
    pull = world.open_pull({"system1.toml": CONFIG + FLOOR + '[wording]\nroute = "Which?"'})
    step = world.run(world.pull_request(pull), commit_status="true")
    status = world.repo.statuses[-1]
    assert (step.code, status["state"]) == (1, "failure")
    assert status["description"] == "6 cases of the base have no stored answer"
    assert world.run(world.dispatch(event="push")).code == 0
    check = world.run(world.pull_request(pull), mode="check", api_key=None)
    assert check.code == 0 and check.summary.startswith("### ✅ No decision changed")


@pytest.mark.slow
def test_an_edited_case_hides_nothing_from_the_free_check(world):
    world.run()
    edited = {"corpus.json": corpus_json(edited=["development-3"])}
    for branch, files, heading in (("a", edited, "⏸ 1 case"), ("b", edited | LAX, "❌ 3 calls")):
        pull = world.open_pull(files, branch=branch)
        step = world.run(world.pull_request(pull), mode="check", api_key=None)
        assert step.code == 1 and step.summary.startswith(f"### {heading}")


@pytest.mark.slow
def test_the_merge_judges_the_comparison(world):
    world.run()
    trigger = world.pull_request(world.open_pull(LAX))
    assert [world.run(trigger, shard=f"{index}/2").code for index in (1, 2)] == [0, 0]
    step = world.run(trigger, mode="merge", shards=2)
    assert step.code == 1 and step.evidence["summary"]["floors"][0]["value"] == 3
    assert step.summary.startswith("### ❌ 3 calls that were blocked")
