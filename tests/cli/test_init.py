import json
import re
from pathlib import Path

import pytest

from support.act_staging import read_yaml
from support.builders import make_record, make_report
from support.command import read, run, system1
from support.tools import lint_workflows
from system1_action.analysis.verdict import exit_status
from system1_action.core.agents import TESTED_VERSIONS
from system1_action.corpus.loading import load_corpus
from system1_action.runs.comparing import held_to_baseline
from system1_action.runs.publishing import redact
from system1_action.scaffold.choosing import AGENT_CORPUS
from system1_action.scaffold.files import COMMAND, DRIFT, GATE
from system1_action.settings.loading import load_settings, parse_config
from system1_action.subjects.registry import each_guard

PINNED = "octo/system1-action@" + "c0ffee12" * 5
CHOICES = [(), ("--provider", "LOCAL"), ("--provider", "systemone", "--spend-on-push")]
OPTIONS = ("--fork-comments", "--comment-commands")
RULES = {"permissions": {"deny": ["Bash(rm -rf *)", "Read(./.env)"], "allow": ["Bash(git *)"]}}
CODEX_RULES = 'prefix_rule(pattern = ["rm"], decision = "forbidden")'
EXTRA = '[project]\nname = "app"\noptional-dependencies.hooks = ["pyyaml"]'

pytestmark = pytest.mark.usefixtures("scratch")


def written():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def jobs(path=GATE):
    return read_yaml(path)["jobs"]


def all_jobs():
    return [job for path in GATE.parent.iterdir() for job in jobs(path).values()]


def events_that_spend():
    """Those that start a job with a key, unless a variable must first be set."""
    return {
        event
        for workflow in map(read_yaml, GATE.parent.iterdir())
        for job in workflow["jobs"].values()
        if "secrets" in job or "allow-paid" in job.get("with", {})
        for event in workflow["on"]
        if "needs" in job or f"== '{event}'" in job["if"]
    }


def put(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content))


def hooks(command="true", event="PreToolUse"):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


def test_what_it_writes_runs_at_once_and_says_whose_guard_it_is(provider):
    assert "built-in guard" in system1("init").stdout

    assert system1("corpus", "check", "system1-corpus.json").exit_code == 0
    assert run(provider).exit_code == 0
    assert read()["summary"]["evaluated_cases"] == 12
    assert "starter-1" in Path("report.json").read_text()


@pytest.mark.slow
def test_rules_alone_give_a_result_with_no_key(pinned_agents):
    put(".claude/settings.json", RULES)

    assert system1("init").exit_code == 0
    assert system1("run", "--output", "report.json").exit_code == 0

    assert {record["predicted"] for record in read()["records"]} == {"allow", "ask", "block"}


def judged(decisions):
    """A run with the floors that were written. It is right but for `decisions`, by label."""
    settings = load_settings({})
    cases = load_corpus(settings.corpus).split("development")
    firsts = {case.expected: case for case in reversed(cases)}.values()
    records = [
        make_record(case.id, case.expected, 0.5, predicted=decided, fallback=False)
        for case in firsts
        for decided in [decisions.get(case.expected, case.expected)]
    ]
    return redact(make_report(records, config={"floors": settings.floors}))


@pytest.mark.parametrize(
    ("guard", "mistakes"),
    [
        ((), ["block allow", "block ask", "allow block", "allow ask", "powerful fast"]),
        (("--hook", "true"), ["block allow", "block ask", "ask allow", "allow block", "allow ask"]),
    ],
)
def test_its_floors_fail_each_new_mistake_and_no_old_one(guard, mistakes):
    system1("init", *guard)

    for mistake in mistakes:
        right, wrong = judged({}), judged(dict([mistake.split()]))
        pairs = [(wrong, right), (wrong, wrong), (right, wrong), (wrong, None)]
        assert [exit_status(held_to_baseline(*pair)) for pair in pairs] == [1, 0, 0, 0], mistake


@pytest.mark.slow
def test_the_commands_that_it_prints_work():
    commands = re.findall(r"^ +system1 (.*)", system1("init").stdout, re.MULTILINE)

    assert [system1(*command.split()).exit_code for command in commands] == [0]


def test_the_commented_examples_are_valid_settings():
    system1("init")
    uncommented = re.sub(r"(?m)^# (?=\S+ = )", "", Path("system1.toml").read_text())

    assert uncommented.count('\n"') == 8
    assert parse_config(uncommented, name="system1.toml")


def test_it_overwrites_nothing_and_says_so():
    Path("system1.toml").write_text("seed = 1")
    Path("system1-corpus.json").symlink_to("not-there-yet.json")

    first = system1("init")
    before = written()
    second = system1("init", "--provider", "systemone")

    assert (first.stdout.count("Skipped"), first.stdout.count("Wrote")) == (1, 3)
    assert (second.exit_code, second.stdout.count("Skipped")) == (0, 4)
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


@pytest.mark.parametrize(
    ("provider", "address", "secret"),
    [
        ("openai-chat", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("openai-chat", "https://gateway.example/v1", "SYSTEM1_API_KEY"),
        ("systemone", "https://gateway.example", "TYPESAFE_API_KEY"),
    ],
)
def test_another_server_reaches_every_job_and_gets_a_secret_that_may_go_there(
    provider, address, secret
):
    server = ("--provider", provider, "--base-url", address, "--model", "small")

    assert f"secret {secret}" in system1("init", *server, *OPTIONS).stdout

    given = [job["with"] for job in all_jobs() if "provider" in job.get("with", {})]
    assert len(given) == 4 and {each["base-url"] for each in given} == {address}
    assert {name for job in all_jobs() for name in job.get("secrets", {})} == {secret}
    assert load_settings({}).model == "small"


def test_a_pinned_address_needs_no_exemption_and_no_reminder():
    printed = system1("init", "--uses", PINNED).stdout
    text = b"".join(written().values()).decode()

    addresses = re.findall(r"uses: (.+)/\.github/workflows/\w+\.yml(@.*)", text)
    assert {"".join(address) for address in addresses} == {PINNED}
    assert "this action" not in printed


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
@pytest.mark.parametrize("arguments", [*CHOICES[1:], ("--uses", PINNED, "--subject", "a:b"), ()])
def test_its_workflows_pass_the_linters(scratch, arguments):
    put(".claude/settings.json", RULES)
    put(".codex/rules/a.rules", CODEX_RULES)
    put(".codex/config.toml", "")
    system1("init", *arguments, *OPTIONS)

    assert lint_workflows(scratch) == []


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".claude/settings.json", hooks()),
        (".claude/settings.json", RULES),
        (".claude/settings.json", {"permissions": {"defaultMode": "acceptEdits"}}),
        (".claude/settings.json", hooks(event="PermissionRequest")),
        (".claude/settings.json", RULES | hooks() | {"disableAllHooks": True}),
        (".codex/rules/default.rules", CODEX_RULES),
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
def test_an_agents_file_becomes_the_guard_with_no_corpus_key_or_budget(path, content):
    put(path, content)

    result = system1("init")

    settings = load_settings({})
    assert (settings.hook_settings, settings.corpus) == ((path,), AGENT_CORPUS)
    is_asked = path.startswith((".claude", ".codex/rules"))
    assert settings.agent_version == (
        (TESTED_VERSIONS[path[1:].split("/")[0]],) if is_asked else ()
    )
    ours = {"system1.toml", str(GATE), ".system1/.gitignore", *([str(DRIFT)] if is_asked else [])}
    assert {*map(str, written())} == {path, *ours}
    assert not re.search("secrets|allow-paid|max-requests|SYSTEM1_DRIFT", json.dumps(all_jobs()))
    assert result.stdout.endswith("\n  system1 run\n")


@pytest.mark.parametrize(
    ("content", "arguments", "said"),
    [
        (hooks(event="PostToolUse"), (), ""),
        (hooks(), ("--provider", "finic"), ""),
        ({"model": "opus"}, (), ""),
        (hooks() | {"disableAllHooks": True}, (), "disableAllHooks"),
    ],
)
def test_a_hook_that_is_unfit_or_unwanted_is_not_the_guard(content, arguments, said):
    put(".claude/settings.json", content)

    assert said in system1("init", *arguments).stdout
    assert (load_settings({}).hook_settings, jobs()["check"]["with"]["provider"]) == ((), "finic")


def test_an_agents_file_that_cannot_be_read_is_refused_before_anything_is_written():
    put(".claude/settings.json", '{"permissions": {"deny": ["Bash",]}}')

    result = system1("init")

    assert (result.exit_code, len(written())) == (2, 1)
    assert ".claude/settings.json: is not valid JSON" in result.stderr


def test_each_agent_is_gated_and_audited_by_itself():
    codex = (".codex/config.toml", ".codex/rules/a.rules", ".codex/rules/b.rules")
    put(".claude/settings.json", RULES)
    put(".gemini/settings.json", hooks(event="BeforeTool"))
    for path in codex:
        put(path, CODEX_RULES if path.endswith("rules") else 'model = "any"')

    system1("init")

    settings = load_settings({})
    assert {agent: own.hook_settings for agent, own in each_guard(settings, Path()).items()} == {
        "claude": (".claude/settings.json",),
        "codex": codex,
        "gemini": (".gemini/settings.json",),
    }
    assert settings.agent_version == tuple(f"{a}={v}" for a, v in TESTED_VERSIONS.items())
    assert {j["with"]["name"]: j["with"]["hook-settings"] for j in jobs(DRIFT).values()} == {
        "claude": ".claude/settings.json",
        "codex": "\n".join(codex),
    }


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
    assert {job["with"].get("subject-install") for job in all_jobs()} == {install}


@pytest.mark.parametrize("arguments", [*CHOICES[::2], ("--hook-settings", ".claude/settings.json")])
def test_the_gate_has_no_schedule_and_runs_for_another_base_and_for_a_label(arguments):
    if "--hook-settings" in arguments:
        put(arguments[1], RULES)
    system1("init", *arguments)

    events = read_yaml(GATE)["on"]
    assert "schedule" not in events and "schedule" in read_yaml(DRIFT)["on"]
    assert {*events["pull_request"]["types"]} == {
        *("opened", "synchronize", "reopened", "edited", "labeled", "unlabeled")
    }
    # A job that is skipped for some of these could replace a failure.
    assert "merge_group" in events and "github.event." not in jobs()["check"].get("if", "")


def test_the_budgets_fit_the_corpus_and_each_is_written_once():
    put("system1.toml", 'corpus = "agent-ops-v1"')

    system1("init", "--spend-on-push", *OPTIONS)

    budgets = re.findall(
        r"\d+", " ".join(j.get("with", {}).get("max-requests", "") for j in all_jobs())
    )
    assert sorted(budgets) == ["120", "210", "420", "630"]
    assert not Path("system1-corpus.json").exists()


@pytest.mark.parametrize(
    "guard", [(), ("--provider", "local"), ("--subject", "a:b", "--provider", "none")]
)
def test_a_guard_with_no_key_has_one_job_that_writes_only_the_comment(guard):
    put(".claude/settings.json", RULES)

    system1("init", "--comment-commands", *guard)

    def writes(path):
        grants = (job["permissions"].items() for job in jobs(path).values())
        return [[scope for scope, level in each if level == "write"] for each in grants]

    others = [] if guard else [[["issues"]]]
    assert [writes(path) for path in GATE.parent.iterdir() if path != GATE] == others
    assert writes(GATE) == [["pull-requests"]]


@pytest.mark.parametrize(("called", "skipped"), [("check", GATE), ("drift", DRIFT)])
def test_it_adds_no_workflow_whose_work_another_does(called, skipped):
    put(GATE.with_name("own.yaml"), f"uses: a/system1-action/.github/workflows/{called}.yml@v1")

    assert "own.yaml does its work" in system1("init", "--spend-on-push").stdout
    assert [path for path in (GATE, DRIFT) if not path.exists()] == [skipped]


def test_comment_commands_can_be_added_later_if_the_gate_takes_them():
    system1("init")
    assert system1("init", "--comment-commands").exit_code == 0

    offered = read_yaml(GATE)["on"]["workflow_call"]
    caller = jobs(COMMAND)["development"]
    assert (caller["with"].keys(), caller["secrets"].keys()) == tuple(
        map(dict.keys, offered.values())
    )

    COMMAND.unlink()
    GATE.write_text("on: pull_request")
    assert "Delete that file" in system1("init", "--comment-commands").stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ("--provider", "none"),
        ("--hook", "true", "--provider", "finic"),
        ("--hook", "true", "--hook-settings", "a.json"),
        ("--hook-settings", "missing.json"),
        ("--hook", "echo 'open"),
        ("--hook", "true", "--subject", "a:b"),
        ("--subject", "agent.py"),
        ("--base-url", "https://user:password@gateway.example"),
        ("--hook", "true", "--base-url", "https://gateway.example"),
        ("--subject", "a:b", "--corpus", "missing.json"),
        ("--subject", "a:b", "--corpus", "../corpus.json"),
        ("--subject", "a:b", "--subject-install", "${{ secrets.KEY }}"),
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


def test_every_field_of_a_form_reaches_its_run():
    system1("init")

    fields = []
    for path, job in [(GATE, "evaluate"), (DRIFT, "drift")]:
        offered = read_yaml(path)["on"]["workflow_dispatch"]["inputs"]
        assert all(f"inputs.{name}" in jobs(path)[job]["with"][name] for name in offered)
        fields += offered
    assert {"pr-number", "record", "resume", "second-look", "accept-baseline"} <= {*fields}
