"""No command needs a file name, and each says what to do next."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support.command import read, system1
from support.fake_provider import KEY, Response
from system1_action.cli.main import COMMANDS

REPORTS = Path(".system1/reports")


@pytest.fixture
def run(provider):
    fixed = ["--base-url", provider.url, "--allow-paid", "--max-rate", 0]
    return lambda *flags: system1("run", *fixed, *flags, env={"FINIC_API_KEY": KEY})


def next_steps(result):
    commands = re.findall(r"^Next, .*?: system1 (.*?)(?: > \S+)?$", result.stderr, re.MULTILINE)
    return [*map(shlex.split, commands)]


def test_a_run_names_its_own_report_and_git_ignores_it(run):
    subprocess.run(["git", "init", "-q"], check=True)
    assert (run().exit_code, run().exit_code) == (0, 0)

    reports = sorted(REPORTS.glob("0*"))
    assert [path.name for path in reports] == ["0001-development.json", "0002-development.json"]
    assert read(reports[1])["split"] == "development"
    assert subprocess.run(["git", "check-ignore", "-q", reports[0]]).returncode == 0


def test_a_refused_run_takes_no_name(run):
    assert run("--max-requests", 1).exit_code == 2
    assert not [*REPORTS.glob("0*")]


def test_held_out_finds_the_newest_freeze_that_matches(run, provider):
    run("--output", "mine.json")
    run("--risk-threshold", 0.3)

    assert run("--split", "heldout").exit_code == 0
    assert read(REPORTS / "0003-heldout.json")["config"]["risk_threshold"] == 0.5


def test_without_a_match_it_gives_the_command_that_freezes_again(run, provider):
    run("--output", "mine.json")
    refused = run("--split", "heldout", "--risk-threshold", 0.3)
    assert refused.exit_code == 2 and "The freeze in mine.json does not hold" in refused.stderr

    assert system1(*shlex.split(refused.stderr.splitlines()[-1])[1:]).exit_code == 0

    assert len(provider.requests) == 12
    assert run("--split", "heldout", "--risk-threshold", 0.3).exit_code == 0


def test_resume_finds_the_run(run, provider):
    provider.script = lambda seen: Response(402) if seen.number == 4 else 0.1
    assert run().exit_code == 3
    assert run("--resume", "--retry-failed", "--max-requests", 13).exit_code == 0
    assert len(provider.requests) == 13 and len([*REPORTS.glob("0*")]) == 1


def test_the_next_steps_work_when_followed(run, provider):
    page, final_test = next_steps(run("--risk-threshold", 0.3))

    assert system1(*page).stdout.startswith("<!doctype html>")
    assert system1(*final_test, "--max-rate", 0, env={"FINIC_API_KEY": KEY}).exit_code == 0
    assert len(provider.requests) == 24


def test_the_help_groups_every_command_and_shows_common_flags_first():
    listed = re.findall(r"^  (\w+)  ", system1("--help").stdout.partition("Start here:")[2], re.M)
    assert listed == [*COMMANDS]
    common, _, more = system1("run", "--help").stdout.partition("More options:")
    assert "--hook " in common and "--concurrency" in more and "--concurrency" not in common


def test_report_sweep_and_compare_take_the_newest_runs(run):
    assert "system1 run" in system1("report").stderr
    run("--output", "first.json")
    assert "no earlier one" in system1("compare").stderr
    run("--name", "other")
    run("--risk-threshold", 0.3)
    second = REPORTS / "0003-development.json"

    assert system1("compare").stdout == system1("compare", "first.json", second).stdout
    run("--split", "heldout")
    assert system1("report").stdout == system1("report", REPORTS / "0004-heldout.json").stdout
    assert system1("sweep").stdout == system1("sweep", second).stdout != ""
    for command in ("report", "sweep", "ledger"):
        assert system1(command).stderr.startswith("Next, ")
