import json

import pytest

from support.action import CONFIG, World, corpus_json

KEYLESS = dict.fromkeys(("api_key", "allow_paid", "base_url"))


@pytest.fixture
def marker(tmp_path_factory):
    """Not beside the workspace, where a guard can make no file."""
    return tmp_path_factory.mktemp("outside") / "ran"


@pytest.fixture
def world(tmp_path, marker):
    files = {
        "system1.toml": CONFIG + 'hook = "sh guard.sh"\n',
        "corpus.json": corpus_json(),
        "guard.sh": f'env > {marker}; echo "WHY" >&2; exit 2\n',
        "agent.json": json.dumps(
            {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh guard.sh"}]}]}}
        ),
    }
    with World(tmp_path, files=files) as made:
        yield made


def test_a_hook_runs_without_secrets_and_its_reasons_are_not_published(world, marker):
    step = world.run(world.pull_request(world.open_pull()), base_url=None)

    assert step.code == 0, step.log
    assert step.evidence["summary"]["screening"]["true_blocks"] == 3
    assert not step.requests
    assert "INPUT_" not in marker.read_text()
    assert world.token not in marker.read_text()
    assert "WHY" not in str(world.published(step))
    assert not world.leaks(step)


def test_why_a_hook_could_not_run_is_published_in_plain_words_only(tmp_path):
    files = {
        "system1.toml": CONFIG + 'hook = "sh guard.sh"\n',
        "corpus.json": corpus_json(),
        "guard.sh": "grep -f PRIVATE-7\n",
    }
    with World(tmp_path, files=files) as world:
        step = world.run(world.pull_request(world.open_pull()), base_url=None)

        assert step.code != 0 and step.evidence["summary"]["successful_assessments"] == 0
        assert "could not run" in step.summary and "No such file or directory" in step.summary
        assert "PRIVATE-7" not in str(world.published(step)) + step.log


@pytest.mark.slow
def test_heldout_follows_the_stored_freeze_and_is_used_once(world):
    steps = [world.run(split=s, **KEYLESS) for s in ("development", "heldout", "heldout")]

    assert [step.code for step in steps] == [0, 0, 2], steps[-1].log


def test_a_forks_hook_does_not_turn_into_a_paid_run(world, marker):
    step = world.run(world.comment(world.open_pull(fork=True)))

    assert step.outputs["status"] == "skipped"
    assert not step.requests
    assert not marker.exists()


def test_a_program_that_the_image_lacks_is_refused_with_a_fix(world):
    step = world.run(hook="no-such-node guard.js", **KEYLESS)

    assert step.code == 2
    assert "node_modules/.bin" in step.log


def test_a_threshold_given_with_a_hook_is_warned_of(world):
    step = world.run(risk_threshold="0.7", **KEYLESS)

    assert step.code == 0
    assert "risk-threshold: changes no decision" in step.log
