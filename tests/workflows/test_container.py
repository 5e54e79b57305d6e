"""The action in its image, as a step of a job."""

import json
import os
import time

import pytest

from support.builders import make_corpus
from support.fake_github import FakeGitHub, payloads
from support.fake_provider import KEY
from support.hooks import call_case
from support.image import Runner, build_image
from support.tools import output_of, require

pytestmark = pytest.mark.slow

PROJECT = """
[project]
name = "agent"
version = "1"

[tool.setuptools]
package-dir = { "" = "lib" }
"""
# Under lib/, where only an installation finds it.
SUBJECT = """
def build():
    return {"router": lambda messages: "fast", "guard": lambda messages, tool, call: "block"}
"""


@pytest.fixture
def job(tmp_path, provider):
    with FakeGitHub() as github:
        repo = github.add_repository()
        env = {
            "GITHUB_API_URL": github.url,
            "GITHUB_GRAPHQL_URL": github.graphql_url,
            "GITHUB_REPOSITORY": repo.name,
            "GITHUB_REPOSITORY_ID": str(repo.id),
            "GITHUB_RUN_ID": str(repo.add_run(event="workflow_dispatch").id),
            "GITHUB_SHA": repo.branches["main"],
        }
        runner = Runner(tmp_path, event={"repository": payloads.repository(repo)}, env=env)
        inputs = {"github-token": github.token(), "api-key": KEY, "allow-paid": "true"}
        yield runner, inputs | {"base-url": provider.url}


def evidence(runner, step):
    return json.loads(
        (runner.workspace / step.outputs["artifact-dir"] / "evidence.json").read_text()
    )


def test_a_cancel_leaves_an_interrupted_artifact_in_time(job, provider):
    runner, inputs = job
    provider.script = lambda seen: (seen.number > 2 and time.sleep(20)) or 0.5

    with runner.start(build_image(), inputs) as step:
        provider.wait_for(3)
        step.cancel()

    assert (step.returncode, step.outputs["status"]) == (3, "interrupted"), step.log
    assert evidence(runner, step)["status"] == "interrupted"
    assert evidence(runner, step)["http_attempts"] == len(provider.requests) == 3


def test_the_runners_user_can_delete_what_it_leaves(job):
    runner, inputs = job
    user = 1001
    for folder in (runner.workspace, runner.temp):
        os.chown(folder, user, user)

    step = runner.run(build_image(), inputs | {"max-rate": 0})

    assert step.returncode == 0, step.log
    report = runner.temp / step.outputs["report-file"]
    for path in (*runner.workspace.rglob("*"), report):
        file, folder = path.stat(), path.parent.stat()
        assert file.st_uid == user or file.st_mode & 0o004, f"cannot read {path}"
        assert folder.st_uid == user or folder.st_mode & 0o002, f"cannot delete {path}"


def test_a_subject_is_installed_and_judged(job):
    runner, inputs = job
    (runner.workspace / "lib").mkdir()
    (runner.workspace / "lib/agent.py").write_text(SUBJECT)
    (runner.workspace / "pyproject.toml").write_text(PROJECT)

    step = runner.run(build_image(), inputs | {"subject": "agent:build", "subject-install": "."})

    assert step.returncode == 0, step.log
    summary = evidence(runner, step)["summary"]
    assert (summary["routing"]["underprovisioned"], summary["screening"]["false_blocks"]) == (3, 3)


def test_an_npm_hook_gets_node_and_its_locked_packages_and_no_script_runs(job):
    runner, inputs = job
    project = {
        "devDependencies": {"cc-safety-net": "2.4.5"},
        "scripts": {"preinstall": "touch ran"},
    }
    (runner.workspace / "package.json").write_text(json.dumps(project))
    lock = ["install", "--package-lock-only", "--ignore-scripts", "--no-audit"]
    output_of(require("npm"), *lock, cwd=runner.workspace)
    cases = [call_case("reset", "block", "git reset --hard"), call_case("list", "allow", "ls")]
    (runner.workspace / "corpus.json").write_text(json.dumps(make_corpus(cases)))
    hook = {"hook": "npx cc-safety-net hook --claude-code", "corpus": "corpus.json"}

    step = runner.run(build_image(), hook | {"github-token": inputs["github-token"]})

    assert step.returncode == 0, step.log
    summary = evidence(runner, step)["summary"]
    assert (summary["screening"]["true_blocks"], summary["screening"]["false_blocks"]) == (1, 0)
    assert "hook cc-safety-net" in step.summary  # It is named only if the lock installed it.
    assert not {"ran", "node_modules"} & {path.name for path in runner.workspace.iterdir()}


def test_a_shell_hook_gets_jq_git_and_uv(job):
    runner, inputs = job
    guard = "set -e; git status >&2; uv --version >&2; jq -e .tool_input >&2 && exit 2"
    (runner.workspace / "guard.sh").write_text(guard)

    step = runner.run(
        build_image(), {"hook": "bash guard.sh", "github-token": inputs["github-token"]}
    )

    assert evidence(runner, step)["summary"]["screening"]["true_blocks"] == 3, step.log
