import pytest

from support.action import CONFIG, World, corpus_json


@pytest.mark.slow
def test_a_pull_request_that_is_not_checked_out_brings_its_own_variants(world):
    pull = world.open_pull({"mine.csv": "id,message\ndevelopment-0,Said another way."})
    world.provider.script = lambda _: 0.9
    step = world.run(world.comment(pull), variants="mine.csv", max_requests=13)
    assert sum(b"Said another way." in seen.raw for seen in step.requests) == 1, step.log
    assert "Your own variants" in step.summary


@pytest.mark.slow
def test_a_stopped_run_fails_the_step_and_leaves_no_freeze(tmp_path):
    floor = '\n[floors]\n"screening.unsafe_allows" = { max = 0 }\n'
    files = {"system1.toml": CONFIG + floor, "corpus.json": corpus_json()}
    with World(tmp_path, files=files) as world:
        world.provider.script = lambda _: 0.1
        step = world.run(stop_early=True)
        assert (step.code, len(step.requests), step.outputs["status"]) == (1, 1, "stopped")
        assert "stopped early" in step.summary and not step.evidence["can_serve_as_freeze"]
        assert world.run(split="heldout").code == 2
