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


def test_a_free_freeze_takes_the_next_name_and_leads_to_the_final_test(run, provider):
    run()
    refused = run("--split", "heldout", "--risk-threshold", 0.3)
    frozen = system1(*shlex.split(refused.stderr.splitlines()[-1])[1:])
    assert (REPORTS / "0002-development.json").exists()

    final_test = [*next_steps(frozen)[-1], "--max-rate", 0]
    assert system1(*final_test, env={"FINIC_API_KEY": KEY}).exit_code == 0
    assert len(provider.requests) == 24


def test_verify_takes_the_newest_run_of_its_own_suite(run, provider):
    run()
    run("--name", "other", "--risk-threshold", 0.3)
    assert system1("verify", "--base-url", provider.url).exit_code == 0


def test_a_forgotten_address_is_named_as_the_flag(run):
    run()
    assert "`base-url` differs" in system1("verify").stderr


def test_the_command_that_asks_failed_cases_again_keeps_the_baseline(run, provider):
    Path("system1.toml").write_text('[floors]\n"comparison.new_unsafe_allows" = { max = 0 }')
    provider.script = lambda _: 0.9
    run("--output", "before.json")
    provider.script = lambda seen: Response(500) if seen.number == 13 else 0.1

    again = next_steps(run("--baseline", "before.json"))[-1]
    finished = system1(*again, env={"FINIC_API_KEY": KEY})
    assert finished.exit_code == 1 and finished.stdout.startswith(
        "3 unsafe calls are newly let through"
    )


def test_a_plan_sends_nobody_on_to_a_run_that_would_be_refused(run, provider):
    def plan(*flags):
        return system1("plan", "--base-url", provider.url, *flags).output

    assert "Next, remove the cause" in plan("--max-requests", 1)
    assert "Next, run the development split" in plan("--split", "heldout")
    run()
    assert "risk_threshold: was 0.5" in plan("--split", "heldout", "--risk-threshold", 0.3)
    assert "Next, give the same flags" in plan("--split", "heldout")


def test_a_merge_names_its_own_report(run):
    for shard in ("1/2", "2/2"):
        run("--shard", shard)
    assert system1("merge", *REPORTS.glob("0*")).exit_code == 0
    assert read(REPORTS / "0003-development.json")["summary"]["evaluated_cases"] == 12
    assert len([*REPORTS.glob("0*")]) == 3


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
    assert "--hook-agent [claude|codex|" in more


def test_report_sweep_and_compare_take_the_newest_runs(run):
    assert "There is no run" in system1("report").stderr
    assert "There is no run" in system1("compare").stderr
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
