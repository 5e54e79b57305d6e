import re
from pathlib import Path

import pytest

from support.act_staging import read_yaml
from support.builders import make_record, make_report
from support.command import read, run, system1
from support.tools import lint_workflows
from system1_action.corpus.loading import load_corpus
from system1_action.render.verdict import verdict_of
from system1_action.reports.publishing import redact
from system1_action.settings.loading import load_settings, parse_config

PINNED = "octo/system1-action@" + "c0ffee12" * 5
CHOICES = [(), ("--provider", "LOCAL"), ("--provider", "systemone", "--spend-on-push")]

pytestmark = pytest.mark.usefixtures("scratch")


def written():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def events_that_spend():
    return {
        event
        for workflow in map(read_yaml, Path(".github/workflows").iterdir())
        for job in workflow["jobs"].values()
        if "secrets" in job or "allow-paid" in job.get("with", {})
        for event in workflow["on"]
    }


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

    assert [system1(*command.split()).exit_code for command in commands] == [1, 0]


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

    assert (first.stdout.count("Skipped"), first.stdout.count("Wrote")) == (2, 7)
    assert (second.exit_code, second.stdout.count("Skipped")) == (0, 9)
    assert written() == before
    assert Path("system1.toml").read_text() == "seed = 1"
    assert Path("system1-corpus.json").is_symlink()


@pytest.mark.parametrize(
    ("arguments", "events"),
    [
        (CHOICES[0], {"workflow_dispatch", "issue_comment"}),
        (CHOICES[1], set()),
        (CHOICES[2], {"workflow_dispatch", "issue_comment", "push", "pull_request"}),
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
    assert "In the workflows" not in printed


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
    assert ".github/workflows/system1-evaluate.yml: cannot be written" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [*CHOICES, ("--uses", PINNED)])
def test_its_workflows_pass_the_linters(scratch, arguments):
    system1("init", *arguments)

    assert lint_workflows(scratch) == []
