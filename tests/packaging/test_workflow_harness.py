"""The harness that the workflow tests stand on, shown on a workflow that needs all of it."""

from pathlib import Path

import pytest

from support.act import Act
from support.tools import commit_all

pytestmark = pytest.mark.slow

STEP = """
import os, pathlib, sys
shard = os.environ["INPUT_SHARD"]
pathlib.Path("out").mkdir()
pathlib.Path(f"out/{shard}.txt").write_text(pathlib.Path("greeting").read_text() + shard)
pathlib.Path("out/.hidden").touch()
pathlib.Path(os.environ["GITHUB_OUTPUT"]).write_text("artifact-dir=out\\n")
print("in", os.getcwd(), "at", os.environ["GITHUB_SHA"])
sys.exit(int(os.environ["INPUT_EXIT-WITH"]))
"""
CALLER = """
on: workflow_dispatch
jobs:
  call:
    uses: OWNER/system1-action/.github/workflows/tiny.yml@v1
    secrets:
      api-key: ${{ secrets.KEY }}
"""


@pytest.fixture
def uploads():
    return []


@pytest.fixture
def act(tmp_path, uploads):
    act = Act(
        tmp_path,
        api_url="http://127.0.0.1:9",
        store_artifact=lambda run_id, name, content: uploads.append((run_id, name)) or 1,
        project=Path(__file__).with_name("tiny"),
        command=["/opt/system1/bin/python", "-c", STEP],
    )
    (act.caller / "greeting").write_text("hello-")
    (act.caller / ".github/workflows/caller.yml").write_text(CALLER)
    return act


def test_a_caller_reaches_the_image_through_the_reusable_workflow(act, uploads):
    sha = commit_all(act.caller)

    run = act.run("caller.yml", "workflow_dispatch", run_id=7, token="t0k", secrets={"KEY": "k3y"})

    assert run.returncode == 0, run.log
    assert run.jobs == {"plan": "success", "work": "success", "gather": "success"}
    assert sorted((step.inputs for step in run.steps), key=lambda inputs: inputs["shard"]) == [
        {"api-key": "k3y", "exit-with": "0", "github-token": "t0k", "shard": shard}
        for shard in "12"
    ]
    assert f"in /github/workspace at {sha}" in run.log
    assert "gathered hello-1 and hello-2" in run.log
    assert run.artifacts == {"part-1": {"1.txt": b"hello-1"}, "part-2": {"2.txt": b"hello-2"}}
    assert sorted(uploads) == [(7, "part-1"), (7, "part-2")]


def test_a_failed_step_fails_its_job_and_keeps_its_outputs(act):
    commit_all(act.caller)

    run = act.run("tiny.yml", "workflow_dispatch", {"inputs": {"exit-with": "3"}}, own=True)

    assert run.returncode == 1
    assert run.jobs == {"plan": "success", "work": "failure"}, run.log
    assert [step.returncode for step in run.steps] == [3, 3]
    assert sorted(run.artifacts) == ["part-1", "part-2"]
