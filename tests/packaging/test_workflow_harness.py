"""The harness that the workflow tests stand on, shown on a workflow that needs all of it."""

from pathlib import Path

import pytest

from support.act import Act
from support.fake_github import FakeGitHub

pytestmark = pytest.mark.slow

STEP = """
import httpx, os, pathlib, sys
shard = os.environ["INPUT_SHARD"]
pathlib.Path("out").mkdir()
pathlib.Path(f"out/{shard}.txt").write_text(pathlib.Path("greeting").read_text() + shard)
pathlib.Path("out/.hidden").touch()
pathlib.Path(os.environ["GITHUB_OUTPUT"]).write_text("artifact-dir=out\\n")
print("in", os.getcwd(), "at", os.environ["GITHUB_SHA"])
url = "{GITHUB_API_URL}/repos/{GITHUB_REPOSITORY}/issues/1/comments".format_map(os.environ)
token = {"Authorization": "Bearer " + os.environ["INPUT_GITHUB-TOKEN"]}
print("posting gave", httpx.post(url, json={"body": shard}, headers=token).status_code)
print("server", os.environ["GITHUB_SERVER_URL"])
sys.exit(int(os.environ["INPUT_EXIT-WITH"]))
"""
CALLER = """
on: [workflow_dispatch, pull_request]
jobs:
  call:
    permissions: {actions: read, contents: read, pull-requests: write}
    uses: OWNER/system1-action/.github/workflows/tiny.yml@v1
    secrets:
      api-key: ${{ secrets.KEY }}
"""


@pytest.fixture
def repo():
    with FakeGitHub() as github:
        files = {"greeting": "hello-", ".github/workflows/caller.yml": CALLER}
        yield github.add_repository(files=files)


@pytest.fixture
def act(tmp_path, repo):
    command = ["/opt/system1/bin/python", "-c", STEP]
    return Act(tmp_path, repo, project=Path(__file__).with_name("tiny"), command=command)


def test_a_caller_reaches_the_image_through_the_reusable_workflow(act, repo):
    pull = repo.add_pull("topic")

    run = act.run("caller.yml", "workflow_dispatch", secrets={"KEY": "k3y"})

    assert run.returncode == 0, run.log
    assert run.jobs == {"plan": "success", "work": "success", "gather": "success"}
    assert [(s.inputs["api-key"], s.inputs["exit-with"]) for s in run.steps] == [("k3y", "0")] * 2
    assert f"in /github/workspace at {repo.branches['main']}" in run.log
    assert f"server {repo.github.server_url}" in run.log
    assert "gathered hello-1 and hello-2, fetched hello-2" in run.log
    assert run.artifacts == {"part-1": {"1.txt": b"hello-1"}, "part-2": {"2.txt": b"hello-2"}}
    assert sorted(comment.body for comment in pull.comments) == ["1", "2"]


def test_a_forks_pull_request_runs_its_merge_commit_without_secrets_or_write_access(act, repo):
    fork = repo.fork("stranger")
    fork.push("topic", {"greeting": "forked-"})
    pull = repo.add_pull("topic", fork=fork)

    run = act.run("caller.yml", "pull_request", pull=pull, secrets={"KEY": "k3y"})

    assert "gathered forked-1" in run.log, run.log
    assert "posting gave 403" in run.log
    assert pull.head_sha not in run.steps[0].log
    assert run.steps[0].inputs["api-key"] == ""
    assert run.record.head_repo is fork


def test_a_failed_step_fails_its_job_and_keeps_its_outputs(act, repo):
    repo.add_pull("topic")

    run = act.run("tiny.yml", "workflow_dispatch", {"inputs": {"exit-with": "3"}}, own=True)

    assert run.returncode == 1
    assert run.jobs == {"plan": "success", "work": "failure"}, run.log
    assert [step.returncode for step in run.steps] == [3, 3]
    assert sorted(run.artifacts) == ["part-1", "part-2"]
    assert "posting gave 403" in run.log  # No caller granted anything.


def test_a_called_job_cannot_ask_for_more_than_its_caller_grants(act, repo):
    repo.push("main", {".github/workflows/caller.yml": CALLER.replace("actions: read, ", "")})

    with pytest.raises(AssertionError, match="job gather asks for actions: read"):
        act.run("caller.yml", "workflow_dispatch")
