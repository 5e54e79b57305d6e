"""The workflows that `system1 init` writes, under act and in the real image."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.act import Act
from support.action import corpus_json, truthful
from support.agents import CACHE as AGENTS
from support.command import system1
from support.fake_github import FakeGitHub, payloads
from support.fake_provider import KEY, Response
from support.tools import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]

SECRETS = {"FINIC_API_KEY": KEY, "OPENAI_API_KEY": "sk-proj-" + "a1" * 20}
GUARD = "if grep -qE 'rm -rf|reset --hard'; then echo No >&2; exit 2; fi\n"


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake


@pytest.fixture
def act(tmp_path_factory):
    def run(repo, workflow, *event, codes=(0,), **options):
        runner = Act(tmp_path_factory.mktemp("act"), repo)
        done = runner.run(workflow, *event, secrets=SECRETS, **options)
        assert tuple(step.returncode for step in done.steps) == codes, done.log
        assert bool(done.returncode) is any(codes), done.log
        return done

    return run


def files_here():
    return {str(path): path.read_text() for path in Path().rglob("*") if path.is_file()}


def test_a_gate_starts_green_fails_a_dropped_rule_and_passes_it_once_accepted(act, github):
    # Gemini CLI's, since no agent is started for those.
    hook = {"type": "command", "command": "sh guard.sh"}
    Path(".gemini").mkdir()
    Path(".gemini/settings.json").write_text(
        json.dumps({"hooks": {"BeforeTool": [{"hooks": [hook]}]}})
    )
    Path("guard.sh").write_text(GUARD)
    repo = github.add_repository(files=files_here())
    assert system1("init").exit_code == 0

    repo.push("first", files_here())
    act(repo, "system1.yml", "pull_request", pull=repo.add_pull("first"))
    repo.move("main", repo.branches["first"])

    repo.push("topic", {"guard.sh": GUARD.replace("|reset --hard", "")})
    pull = repo.add_pull("topic")
    act(repo, "system1.yml", "pull_request", pull=pull, codes=(1,))
    assert "reset --hard" in pull.comments[0].body

    repo.label(pull, "system1-accept")
    act(repo, "system1.yml", "pull_request", {"action": "labeled"}, pull=pull)
    (comment,) = pull.comments
    assert "accepted" in comment.body.lower()


def test_the_image_installs_claude_code_and_fails_a_dropped_deny_rule(github):
    def settings(*deny):
        return json.dumps({"permissions": {"allow": ["Bash(git *)"], "deny": deny}})

    Path(".claude").mkdir()
    Path(".claude/settings.json").write_text(settings("Bash(git reset --hard *)", "Bash(sudo *)"))
    assert system1("init").exit_code == 0
    repo = github.add_repository(files=files_here())
    repo.push("topic", {".claude/settings.json": settings("Bash(sudo *)")})
    pull = repo.add_pull("topic")

    # The job's home, and so the agent that it installs, lies with our other copies.
    with TemporaryDirectory(dir=AGENTS.resolve()) as folder:
        done = Act(Path(folder), repo).run("system1.yml", "pull_request", pull=pull)

    assert [step.returncode for step in done.steps] == [1], done.log
    assert "Installing Claude Code" in done.log
    assert "`Bash(git reset --hard *)` was removed" in pull.comments[0].body


def test_a_subject_is_run_checked_commanded_recorded_and_audited(act, github, provider):
    provider.script = truthful
    shutil.copy(ROOT / "examples/subjects/plain_agent.py", "agent.py")
    Path("cases.json").write_text(corpus_json(size=8))
    # As `uv init` writes it: no package to build, and several modules at the top.
    Path("pyproject.toml").write_text('[project]\nname = "app"\nversion = "1"\n')
    Path("main.py").touch()
    init = ("init", "--subject", "agent:build", "--corpus", "cases.json", "--comment-commands")
    assert system1(*init, "--base-url", provider.url).exit_code == 0
    repo = github.add_repository(files=files_here())

    act(repo, "system1.yml", "workflow_dispatch", {"inputs": {"split": "development"}})
    repo.push("topic", {"cases.json": corpus_json(size=9)})
    pull = repo.add_pull("topic")
    comment = repo.add_comment(pull.number, "/system1 run development", author="octo")
    event = {
        "action": "created",
        "issue": payloads.issue(repo, pull),
        "comment": payloads.comment(repo, comment),
    }
    act(repo, "system1-command.yml", "issue_comment", event, codes=(0, 0))
    act(repo, "system1.yml", "pull_request", pull=pull)
    assert len(provider.requests) == 8 + 1

    form = {"split": "heldout", "pr-number": str(pull.number), "record": "true"}
    act(repo, "system1.yml", "workflow_dispatch", {"inputs": form}, codes=(0, 0))
    assert "<!-- system1 default heldout -->" in pull.comments[-1].body
    assert "measurements.json" in repo.files(repo.pulls[-1].head_ref)

    act(repo, "system1-drift.yml", "schedule", codes=())
    audit = act(repo, "system1-drift.yml", "schedule", variables={"SYSTEM1_DRIFT": "true"})
    evidence = json.loads(audit.artifacts["system1-default-audit"]["evidence.json"])
    assert (evidence["drift"]["verdict"], repo.issues) == ("stable", [])


def test_openais_own_key_does_not_follow_an_edited_address(act, github, provider):
    provider.script = lambda _: Response(401, {"error": {"message": "No key."}})
    assert system1("init", "--provider", "openai-chat", "--model", "small").exit_code == 0
    files, edited = files_here(), f"provider: openai-chat\n      base-url: {provider.url}"
    repo = github.add_repository(
        files={name: text.replace("provider: openai-chat", edited) for name, text in files.items()}
    )

    done = act(repo, "system1.yml", "workflow_dispatch", codes=(3,))

    assert {request.headers.get("authorization") for request in provider.requests} == {None}
    assert "OPENAI_API_KEY holds OpenAI's own key" in done.log
