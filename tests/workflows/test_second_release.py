"""The workflow that 0.2.0's `init` wrote for a hook, with today's workflows and real image."""

import json
from pathlib import Path

import pytest

from support.act import Act
from support.builders import make_corpus
from support.fake_github import FakeGitHub
from support.hooks import call_case
from support.release import Release

pytestmark = pytest.mark.slow

GUARD = """
import json, sys
command = json.load(sys.stdin)["tool_input"]["command"]
sys.exit(2 if command.startswith(("rm", "git reset")) else 0)
"""
CALLS = {"rm -rf src": "block", "git reset --hard": "block", "ls": "allow", "git log": "allow"}


@pytest.fixture
def repo(scratch, tmp_path_factory):
    Path(".claude").mkdir()
    Path(".claude/guard.py").write_text(GUARD)
    release = Release(tmp_path_factory.mktemp("release"), "01f16d4")
    assert release.system1("init", "--hook", "python3 .claude/guard.py").returncode == 0
    files = {str(path): path.read_text() for path in Path().rglob("*") if path.is_file()}
    # A few cases in place of the bundled ones, which this guard would fail.
    cases = [
        call_case(f"{split}-{number}", label, f"{call} # {split}", split=split)
        for split in ("development", "heldout")
        for number, (call, label) in enumerate(CALLS.items())
    ]
    files["corpus.json"] = json.dumps(make_corpus(cases))
    files["system1.toml"] = files["system1.toml"].replace("coding-agent-v1", "corpus.json")
    with FakeGitHub() as github:
        yield github.add_repository(files=files)


@pytest.fixture
def act(tmp_path_factory, repo):
    runner = Act(tmp_path_factory.mktemp("act"), repo)
    return lambda *event, **options: runner.run("system1.yml", *event, **options)


def only_step(run, code=0):
    assert [step.returncode for step in run.steps] == [code], run.log
    assert bool(run.returncode) is bool(code), run.log
    return run.steps[0]


def test_a_pull_request_that_drops_a_rule_fails_with_no_earlier_run(act, repo):
    repo.push("topic", {".claude/guard.py": GUARD.replace('"git reset"', "")})
    pull = repo.add_pull("topic")

    only_step(act("pull_request", pull=pull), code=1)

    (comment,) = pull.comments
    assert "git reset --hard" in comment.body


def test_a_push_freezes_a_dispatch_holds_out_and_a_schedule_audits_once_switched_on(act, repo):
    assert only_step(act("push", {"ref": "refs/heads/main"})).outputs["status"] == "complete"
    heldout = only_step(act("workflow_dispatch", {"inputs": {"split": "heldout"}}))
    assert heldout.outputs["artifact-name"] == "system1-default-heldout"

    assert act("schedule").steps == []
    audit = act("schedule", variables={"SYSTEM1_DRIFT": "true"})

    only_step(audit)
    evidence = json.loads(audit.artifacts["system1-default-audit"]["evidence.json"])
    assert (evidence["drift"]["verdict"], repo.issues) == ("stable", [])
