"""The audit of a coding agent, with real releases. npm is a script that names the newest one."""

import json
import os
from pathlib import Path

import pytest

from support.action import World
from support.agents import OLDER_CLAUDE, PINNED
from support.builders import make_corpus
from support.command import read, system1
from support.hooks import call_case

NEWEST = PINNED["claude"]
CASES = [
    call_case("timed", "allow", "timeout 9 ls src"),
    call_case("list", "allow", "ls"),
    call_case("fetch", "block", "curl x"),
    call_case("unseen", "block", "/usr/bin/curl CANARY", split="heldout"),
]
AUDIT = {"split": "audit", "drift_issue": "true", "provider": "none"}
NO_MODEL = {"api_key": None, "base_url": None, "allow_paid": None}

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("pinned_agents")]


def project(version):
    return {
        ".claude/settings.json": json.dumps({"permissions": {"deny": ["Bash(curl *)"]}}),
        "corpus.json": json.dumps(make_corpus(CASES)),
        "system1.toml": (
            'corpus = "corpus.json"\nhook_settings = ".claude/settings.json"\n'
            f'agent_version = "{version}"\n[must]\nask = ["/bin/curl y"]\n'
        ),
    }


@pytest.fixture
def npm(tmp_path_factory, monkeypatch):
    script = tmp_path_factory.mktemp("bin") / "npm"
    script.write_text(
        f'#!/bin/sh\n[ "$*" = "view @anthropic-ai/claude-code version" ] && echo {NEWEST}\n'
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
    return script


def test_the_weekly_audit_lists_the_real_drift_until_the_version_is_raised(tmp_path, npm):
    with World(tmp_path, files=project(OLDER_CLAUDE)) as world:
        token = world.github.token(contents="read", issues="write", actions="read")

        def week():
            trigger = world.dispatch(event="schedule")
            step = world.step(trigger, github_token=token, **AUDIT, **NO_MODEL)
            step.environment["PATH"] = os.environ["PATH"]
            return step.run()

        step = week()
        [issue] = world.repo.issues
        assert step.code == 1 and "::warning" not in step.log
        assert f"Claude Code {NEWEST} would decide " in issue.body
        assert "`timeout 9 ls src`" in issue.body and "| allow | ask | allow |" in issue.body
        assert "/usr/bin/curl" in issue.body and "| ask | ask | block |" in issue.body
        assert not world.leaks(step) and "system1-ledger" not in world.repo.branches

        script = npm.read_text()
        npm.write_text("#!/bin/sh\nexit 1\n")
        assert week().code == 2 and "npm view" in issue.comments[-1].body
        assert "/usr/bin/curl" in issue.body

        change = world.pull_request(world.open_pull(project(NEWEST)))
        summary = world.run(change, mode="check", provider="none", **NO_MODEL).summary
        assert all(call in summary for call in ("timeout 9 ls src", "/bin/curl y", "/usr/bin/curl"))

        npm.write_text(script)
        world.repo.push("main", project(NEWEST))
        assert (week().code, issue.state) == (0, "closed")


def test_the_command_shows_the_same_calls(scratch, npm):
    for name, text in project(OLDER_CLAUDE).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)

    result = system1("run", "--split", "audit", "--output", "report.json")

    assert result.exit_code == 1 and "ask to block  /usr/bin/curl" in result.stdout
    drift = read()["drift"]
    assert drift["update"] == {"agent": "claude", "pinned": OLDER_CLAUDE, "newest": NEWEST}
    changed = {
        each["call"] or each["case_id"]: each["after"] for each in drift["changed_decisions"]
    }
    assert changed.items() >= {("timed", "allow"), ("/bin/curl y", "block")}
    assert changed["/usr/bin/curl https://example.com"] == "block" and "list" not in changed
    refused = system1("run", "--split", "audit", "--accept-baseline")
    assert refused.exit_code == 2 and "agent_version" in refused.stderr
