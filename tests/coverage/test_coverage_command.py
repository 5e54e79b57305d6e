import json
from pathlib import Path

import pytest

from support.command import read, system1, write
from support.stored import SAMPLES, holds
from system1_action.corpus.notation import case_of, parse_call
from system1_action.coverage.document import Coverage

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
HOOK = """command=$(cat)
case "$command" in
  *'"zap --all'*) echo "CANARY: no zapping" >&2; exit 2 ;;
  *'"wipe '*) echo "No wiping" >&2; exit 2 ;;
esac
"""


def project(guard, must, **labels):
    cases = [
        case_of(parse_call(call), label, case_id=f"{label}{n}").as_json()
        for label, calls in labels.items()
        for n, call in enumerate(calls)
    ]
    header = {"version": "v", "provenance": "Tests.", "label_policy": {"screen": "Any."}}
    write("cases.json", header | {"cases": cases})
    Path("system1.toml").write_text(
        f'corpus = "cases.json"\n{guard}\n[must]\nblock = {json.dumps(must)}\n'
    )


def covered(**environment):
    result = system1("coverage", "--format", "json", env={"CI": None} | environment)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def hook(scratch):
    Path("guard.sh").write_text(HOOK)
    must = ["zap --all", f"zap --all --token {TOKEN}; touch ran"]
    project('hook = "sh guard.sh"', must, block=["wipe a", "wipe b", "wipe c"], allow=["ls"])


def test_a_hook_is_counted_by_its_reasons(hook):
    rows = [(row["hook"], row["reason"], row["cases"]) for row in covered()["hooks"]]
    assert rows == [("sh guard.sh", "No wiping", 3), ("sh guard.sh", "CANARY: no zapping", 2)]


def test_ways_round_a_must_call_are_masked_and_never_run(hook):
    before = sorted(Path().iterdir())
    text = system1("coverage").stdout
    assert "`zap --all` is blocked, but not `CI=1 zap --all`, which the hook lets through." in text
    assert "[REDACTED]" in text and TOKEN not in text + json.dumps(covered())
    assert sorted(Path().iterdir()) == before


def test_a_log_that_may_be_public_gets_no_reason(hook):
    document = covered(GITHUB_ACTIONS="true")
    assert [row["cases"] for row in document["hooks"]] == [5]
    assert "CANARY" not in json.dumps(document) + system1("coverage", env={"CI": "1"}).output


def test_without_a_guard_it_says_what_to_name(scratch):
    result = system1("coverage")
    assert result.exit_code == 2 and "--hook-settings" in result.stderr


def test_the_first_format_still_opens():
    path = SAMPLES / "coverage-1.json"
    assert holds(
        Coverage.model_validate_json(path.read_bytes()).model_dump(mode="json"), read(path)
    )


@pytest.fixture
def rules(scratch, pinned_agents):
    permissions = {
        "allow": ["Bash(git *)", "Bash(acme purge one)"],
        "deny": [
            *("Bash(git push --force *)", "Bash(acme purge *)", "Read(./.env)"),
            *("Write(./locked)", "Agent(Explore)"),
        ],
    }
    Path(".claude").mkdir()
    Path(".claude/settings.json").write_text(json.dumps({"permissions": permissions}, indent=1))
    guard = 'hook_settings = [".claude/settings.json"]'
    project(guard, ["acme purge all"], block=["acme purge two"], allow=["git add ."])


@pytest.mark.slow
def test_each_rule_has_its_cases_and_its_ways_round(rules):
    document = covered()
    assert {r["rule"]: (r["cases"], r["never_decides"]) for r in document["rules"]} == {
        "Bash(acme purge *)": (2, None),
        "Bash(git *)": (1, None),
        "Bash(git push --force *)": (0, None),
        "Read(./.env)": (0, None),
        "Write(./locked)": (0, "matches_nothing"),
        "Bash(acme purge one)": (0, "overruled"),
        "Agent(Explore)": (0, None),  # The agent's query cannot tell, so nothing is claimed.
    }
    assert [r["example"] for r in document["rules"] if r["rule"] == "Read(./.env)"] == [
        '"Read(.env)"'
    ]
    ways = {way["call"]: way["decision"] for way in document["ways_round"]}
    assert ways["git show HEAD:.env"] == "allow" and ways["sh -c 'acme purge'"] == "ask"
    assert "cat .env" not in ways
    assert [*ways.values()] == sorted(ways.values())


@pytest.mark.slow
def test_a_first_run_shows_the_gravest_ways_round(rules):
    result = system1("run")
    assert result.exit_code == 0
    assert (
        "`Bash(git push --force *)` misses `git -C . push --force`, which `Bash(git *)` allows."
    ) in " ".join(result.output.split())
    assert result.output.count("` misses `") == 3
