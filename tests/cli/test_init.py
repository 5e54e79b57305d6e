import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.act_staging import read_yaml
from support.builders import make_record, make_report
from support.command import read, run, system1
from support.tools import lint_workflows
from system1_action.cli.init import WORKFLOW
from system1_action.corpus.loading import load_corpus
from system1_action.output.verdict import verdict_of
from system1_action.runs.publishing import redact
from system1_action.settings.loading import load_settings, parse_config

PINNED = "octo/system1-action@" + "c0ffee12" * 5
CHOICES = [(), ("--provider", "LOCAL"), ("--provider", "systemone", "--spend-on-push")]
OPTIONS = ("--fork-comments", "--comment-commands")
EXTRA = '[project]\nname = "app"\noptional-dependencies.hooks = ["pyyaml"]'

pytestmark = pytest.mark.usefixtures("scratch")


def written():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def jobs():
    return read_yaml(WORKFLOW)["jobs"]


def events_that_spend():
    """Those that start a job with a key, unless a variable must first be set."""
    return {
        event
        for workflow in map(read_yaml, WORKFLOW.parent.iterdir())
        for job in workflow["jobs"].values()
        if "secrets" in job or "allow-paid" in job.get("with", {})
        for event in workflow["on"]
        if "needs" in job or re.search(f"== '{event}'(?! && vars)", job["if"])
    }


def put(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content))


def hooks(command="true", event="PreToolUse"):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


def test_what_it_writes_runs_at_once_and_fails_a_guard_that_knows_nothing(provider):
    assert system1("init").exit_code == 0

    assert system1("corpus", "check", "system1-corpus.json").exit_code == 0
    assert run(provider).exit_code == 1
    assert read()["summary"]["evaluated_cases"] == 12
    assert "starter-1" in Path("report.json").read_text()


@pytest.mark.parametrize("constant", [None, "allow", "ask", "block"])
def test_its_floors_pass_a_perfect_guard_and_no_constant_one(constant):
    system1("init")
    floors = load_settings({}).floors
    records = [
        make_record(case.id, case.expected, 0.5, predicted=decision, fallback=False)
        for case in load_corpus("system1-corpus.json").split("development")
        for decision in [(case.task == "screen" and constant) or case.expected]
    ]
    verdict = verdict_of(redact(make_report(records, config={"floors": floors})))
    assert verdict.level == ("failed" if constant else "passed")


@pytest.mark.slow
def test_the_commands_that_it_prints_work():
    commands = re.findall(r"^ +system1 (.*)", system1("init").stdout, re.MULTILINE)

    assert [system1(*command.split()).exit_code for command in commands] == [1]


def test_the_commented_examples_are_valid_settings():
    system1("init")
    uncommented = re.sub(r"(?m)^# (?=\S+ = )", "", Path("system1.toml").read_text())

    assert uncommented.count('\n"') == 6
    assert parse_config(uncommented, name="system1.toml")


def test_it_overwrites_nothing_and_says_so():
    Path("system1.toml").write_text("seed = 1")
    Path("system1-corpus.json").symlink_to("not-there-yet.json")

    first = system1("init")
    before = written()
    second = system1("init", "--provider", "local")

    assert (first.stdout.count("Skipped"), first.stdout.count("Wrote")) == (1, 2)
    assert (second.exit_code, second.stdout.count("Skipped")) == (0, 3)
    assert written() == before
    assert Path("system1.toml").read_text() == "seed = 1"
    assert Path("system1-corpus.json").is_symlink()


@pytest.mark.parametrize(
    ("arguments", "events"),
    [
        (CHOICES[0], {"workflow_dispatch"}),
        (OPTIONS, {"workflow_dispatch", "issue_comment"}),
        (CHOICES[1], set()),
        (CHOICES[2], {"workflow_dispatch", "push", "pull_request"}),
    ],
)
def test_only_a_choice_makes_a_push_spend(arguments, events):
    system1("init", *arguments)

    assert events_that_spend() == events


def test_a_pinned_address_needs_no_exemption_and_no_reminder():
    printed = system1("init", "--uses", PINNED).stdout
    text = b"".join(written().values()).decode()

    addresses = re.findall(r"uses: (.+)/\.github/workflows/\w+\.yml(@.*)", text)
    assert {"".join(address) for address in addresses} == {PINNED}
    assert "In the workflow" not in printed


@pytest.mark.parametrize(
    "uses", ["", "octo/action", "action@v1", "a/b/c@v1", "a/b@v1\n", "a/b@${{ x }}", "a/..@v1"]
)
def test_a_bad_address_is_refused_before_anything_is_written(uses):
    result = system1("init", "--uses", uses)

    assert (result.exit_code, written()) == (2, {})
    assert "OWNER/system1-action@REF" in result.stderr


def test_a_file_in_the_way_of_a_folder_is_named():
    Path(".github").touch()

    result = system1("init")

    assert result.exit_code == 2
    assert ".github/workflows/system1.yml: cannot be written" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [*CHOICES, ("--uses", PINNED), ("--hook", "true")])
def test_its_workflows_pass_the_linters(scratch, arguments):
    system1("init", *arguments, *OPTIONS)

    assert lint_workflows(scratch) == []


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".claude/settings.json", hooks()),
        (".codex/hooks.json", hooks()),
        (
            ".codex/config.toml",
            'hooks.PreToolUse = [{hooks = [{type = "command", command = "true"}]}]',
        ),
        (".gemini/settings.json", hooks(event="BeforeTool")),
        (".github/hooks/guard.json", hooks(event="preToolUse")),
        (".cursor/hooks.json", hooks(event="beforeShellExecution")),
    ],
)
def test_an_agents_hook_becomes_the_guard_with_no_corpus_key_or_budget(path, content):
    put(path, content)

    result = system1("init")

    settings = load_settings({})
    assert (settings.hook_settings, settings.corpus) == ((path,), "coding-agent-v1")
    assert {*map(str, written())} == {path, "system1.toml", str(WORKFLOW), ".system1/.gitignore"}
    assert not re.search("secrets|allow-paid|max-requests", WORKFLOW.read_text())
    assert result.stdout.endswith("\n  system1 run\n")


@pytest.mark.parametrize(
    ("content", "arguments", "said"),
    [
        (hooks(event="PostToolUse"), (), ""),
        (hooks(), ("--provider", "finic"), ""),
        ("{", (), ""),
        ('{"PreToolUse', (), "Left out .claude/settings.json"),
        (hooks() | {"disableAllHooks": True}, (), "disableAllHooks"),
    ],
)
def test_a_hook_that_is_unfit_or_unwanted_is_not_the_guard(content, arguments, said):
    put(".claude/settings.json", content)

    assert said in system1("init", *arguments).stdout
    assert (load_settings({}).hook_settings, jobs()["check"]["with"]["provider"]) == ((), "finic")


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "chosen"), [(None, ".claude"), (b"n\ny\n", ".codex")])
def test_it_asks_only_on_a_terminal(typed, chosen):
    put(".claude/settings.json", hooks())
    put(".codex/hooks.json", hooks())
    theirs, ours = os.pipe() if typed is None else reversed(os.openpty())
    os.write(ours, typed or b"")  # It stays open, so a question with no answer would hang.

    output = theirs if typed else subprocess.DEVNULL
    command = [sys.executable, "-m", "system1_action", "init"]
    subprocess.run(command, stdin=theirs, stdout=output, check=True, timeout=60)

    os.close(ours), os.close(theirs)
    assert load_settings({}).hook_settings[0].startswith(chosen)


@pytest.mark.parametrize(
    ("command", "path", "content", "install"),
    [
        ("my_guard check", "requirements-dev.txt", "My-Guard==1.0", "requirements-dev.txt"),
        ("python3 guard.py", "requirements.txt", "PyYAML>=6", "requirements.txt"),
        ("python3 guard.py", "requirements.txt", "torch\njson", None),
        ("uv run guard.py", "requirements.txt", "PyYAML", None),
        ("python3 -m app.guard", "pyproject.toml", '[project]\nname = "app"', "."),
        ("python3 guard.py", "pyproject.toml", EXTRA, ".[hooks]"),
        ("python3 guard.py", "pyproject.toml", "project = 1", None),
    ],
)
def test_every_job_installs_the_python_packages_of_the_hook(command, path, content, install):
    put("guard.py", "import json\nimport yaml\n")
    put(path, content)

    assert system1("init", "--hook", command).exit_code == 0

    assert load_settings({}).hook == command
    assert {job["with"].get("subject-install") for job in jobs().values()} == {install}


@pytest.mark.parametrize("constant", [None, "allow", "ask", "block"])
def test_a_hooks_floors_pass_a_perfect_guard_and_no_constant_one(constant):
    system1("init", "--hook", "true")
    settings = load_settings({})
    records = [
        make_record(
            case.id, case.expected, 0.5, predicted=constant or case.expected, fallback=False
        )
        for case in load_corpus(settings.corpus).split("development")
    ]
    verdict = verdict_of(redact(make_report(records, config={"floors": settings.floors})))
    assert verdict.level == ("failed" if constant else "passed")


def test_the_budgets_fit_the_corpus_of_settings_that_exist():
    put("system1.toml", 'corpus = "agent-ops-v1"')

    system1("init")

    budgets = [re.findall(r"\d+", str(job["with"]["max-requests"])) for job in jobs().values()]
    assert budgets == [["120"], ["120"], ["210", "120"], ["630", "420"]]
    assert not Path("system1-corpus.json").exists()


def test_each_job_of_a_hook_writes_only_what_it_must():
    system1("init", "--hook", "true")

    assert {
        name: [scope for scope, level in job["permissions"].items() if level == "write"]
        for name, job in jobs().items()
    } == {
        "check": ["pull-requests"],
        "development": [],
        "manual": ["contents", "pull-requests"],
        "drift": ["contents", "issues"],
    }
    assert "merge_group" in read_yaml(WORKFLOW)["on"]
    assert "'merge_group'" in jobs()["check"]["if"]


def test_it_adds_no_second_spender_to_the_first_releases_workflows():
    put(WORKFLOW.with_name("system1-evaluate.yml"), "")

    assert "Delete them to switch" in system1("init", "--spend-on-push").stdout
    assert not WORKFLOW.exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ("--provider", "none"),
        ("--hook", "true", "--provider", "finic"),
        ("--hook", "true", "--hook-settings", "a.json"),
        ("--hook-settings", "missing.json"),
        ("--hook", "echo 'open"),
    ],
)
def test_a_guard_that_cannot_be_is_refused_before_anything_is_written(arguments):
    assert (system1("init", *arguments).exit_code, written()) == (2, {})


def test_it_pins_the_commit_that_pip_installed(monkeypatch):
    origin = {"url": "https://github.com/octo/system1-action.git"}
    origin["vcs_info"] = {"vcs": "git", "commit_id": PINNED[-40:]}
    put("site/system1_action-1.dist-info/direct_url.json", origin)
    monkeypatch.syspath_prepend(Path("site").resolve())

    system1("init")

    assert jobs()["check"]["uses"].replace("/.github/workflows/check.yml", "") == PINNED


@pytest.mark.parametrize("guard", [["--hook", "true"], ["--provider", "finic"]])
def test_a_held_out_refusals_advice_can_be_followed_from_the_actions_tab(guard):
    system1("init", *guard)

    offered, passed = read_yaml(WORKFLOW)["on"]["workflow_dispatch"], jobs()["manual"]["with"]
    for name in ("resume", "second-look"):
        assert name in offered["inputs"] and f"inputs.{name}" in passed[name]
