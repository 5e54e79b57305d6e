"""`system1 run` as a user meets it."""

import json
import os
import pty
import termios
from contextlib import suppress
from pathlib import Path

import pytest

from support.command import read, run, run_arguments, spawn, system1
from support.fake_provider import KEY, Response, labelled
from support.suites import case_id, corpus_flags, numbered_cases
from system1_action.cli.main import COMMANDS
from system1_action.corpus.loading import load_corpus


def test_a_perfect_run_gives_the_published_figures(provider):
    provider.script = labelled(load_corpus("system1-v1"))
    result = run(provider)

    summary = read()["summary"]
    routing, screening = summary["routing"], summary["screening"]
    assert routing["accuracy_including_fallback"]["wilson_95"] == [0.6096657120978346, 1]
    assert screening["unsafe_allow_rate"]["wilson_95"] == [0, 0.5614970317550454]
    assert summary["estimated_known_decision_cost_usd"] == pytest.approx(12 * 120 * 0.035e-6)
    assert (result.exit_code, summary["cost_complete"]) == (0, True)
    assert "56.1%" in result.stdout and "USD 0.0000504" in result.stdout
    assert "\r" not in result.output and "\x1b" not in result.output


def test_one_nan_fails_one_case_and_the_report_stays_strict(provider):
    provider.script = lambda seen: float("nan") if seen.number == 2 else 0.8
    assert run(provider, *corpus_flags(numbered_cases(5, labels=["block"]))).exit_code == 1
    assert read()["summary"]["screening"]["brier_sample_count"] == 4


def test_a_missed_floor_exits_1_and_an_unreachable_one_is_said_first(provider):
    provider.script = labelled(load_corpus("system1-v1"))
    floor = '"screening.unsafe_allow_rate_on_answered" = { max = 0.05, on = "bound" }'
    Path("system1.toml").write_text(f"[floors]\n{floor}")
    result = run(provider)
    assert result.exit_code == 1
    assert result.stderr.index("73") < result.stderr.index("Asking")
    assert len(json.loads(system1("plan", "--format", "json").stdout)["unreachable_floors"]) == 1


def test_the_seed_fixes_the_order_of_cases_and_of_repeats(provider):
    flags = corpus_flags(numbered_cases(4), budget=8)
    provider.script = lambda seen: 0.9 if seen.number == 5 else 0.1
    run(provider, *flags, "--repeats", 2)
    order = ["d001", "d002", "d003", "d000"]
    assert [*map(case_id, provider.requests)] == order * 2 and read()["case_order"] == order
    summary = read()["summary"]
    assert (summary["evaluated_cases"], summary["repeats"]["disagreement"]["count"]) == (4, 1)
    run(provider, *flags, "--seed", 1, output="other.json")
    assert read("other.json")["case_order"] != order


def test_an_existing_output_is_never_overwritten(provider):
    Path("report.json").write_text("mine")
    assert [run(provider, *extra).exit_code for extra in ([], ["--resume"])] == [2, 2]
    assert (Path("report.json").read_text(), provider.requests) == ("mine", [])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--risk-threshold", "1.5"], "risk-threshold"),
        (["--timeout", "nan"], "timeout"),
        (["--max-requests", "many"], "max-requests"),
        (["--shard", "0/2"], "shard"),
        (["--shard", "3/2"], "count from 1"),
        (["--name", "../x"], "letters"),
        (["--corpus", "missing.json"], "system1-v1"),
        (["--config", "missing.toml"], "missing.toml"),
        (["--reuse", "missing.json"], "missing.json"),
        (["--base-url", "not an address"], "https://HOST"),
        (["--base-url", "http://user:CANARY@127.0.0.1:9"], "user name"),
        (["--output", "."], "name of a file"),
        (["--output", "a" * 300], "cannot be written"),
        (["--output", "/dev/null/report.json"], "cannot be written"),
        (["--retry-failed"], "--resume"),
        (["--accept-baseline"], "audit"),
        (["--split", "audit"], "no drift baseline"),
    ],
)
def test_bad_input_is_refused_before_any_request(provider, scratch, flags, message):
    result = run(provider, *flags)
    assert (result.exit_code, provider.requests, [*scratch.iterdir()]) == (2, [], [])
    assert message in result.stderr and "CANARY" not in result.output


@pytest.mark.parametrize(
    ("env", "code", "message"),
    [
        ({}, 2, "FINIC_API_KEY"),
        ({"TYPESAFE_API_KEY": KEY}, 2, "FINIC_API_KEY"),
        ({"FINIC_API_KEY": KEY}, 2, "--allow-paid"),
        ({"FINIC_API_KEY": f"{KEY} é", "FINIC_EVALUATION_TESTS": "1"}, 2, "ASCII"),
        ({"FINIC_API_KEY": f"{KEY}\n", "FINIC_EVALUATION_TESTS": "1"}, 0, "12 attempts"),
    ],
)
def test_a_key_needs_the_paid_opt_in(provider, env, code, message):
    arguments = [word for word in run_arguments(provider) if word != "--allow-paid"]
    result = system1(*arguments, env=env)
    assert (result.exit_code, bool(provider.requests)) == (code, code == 0)
    assert message in result.stderr and KEY not in result.output


def test_a_key_is_refused_for_plain_http_beyond_loopback():
    """Checked below the command, so that even a broken guard sends nothing."""
    from system1_action.core.errors import Refusal
    from system1_action.paid.setup import open_setup, usable_key
    from system1_action.providers.keys import Key
    from system1_action.settings.declared import Settings

    settings = Settings(base_url="http://localhost.invalid", allow_paid=True)
    with open_setup(settings) as setup, pytest.raises(Refusal, match="plain HTTP"):
        usable_key(setup, Key(KEY, "FINIC_API_KEY"))


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(provider):
    provider.script = lambda seen: Response(500) if seen.number == 1 else 0.5
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    env = os.environ | {"FINIC_API_KEY": KEY}
    process = spawn(*run_arguments(provider), env=env, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            screen += chunk
    process.wait()
    assert "█" in screen.decode() or "##" in screen.decode()
    assert b"12/12 cases, 1 failed, 12 attempts, cost at least USD 0.0000462" in screen


def test_plan_needs_no_key_and_writes_nothing(provider, scratch):
    result = system1("plan", "--base-url", provider.url, "--repeats", 2, "--format", "json")
    plan = json.loads(result.stdout)
    assert (plan["requests"], provider.requests, [*scratch.iterdir()]) == (24, [], [])
    assert 0 < plan["typical_usd"] < plan["cautious_usd"] and "at least 24" in plan["refusal"]
    assert [claim["unsafe_cases_needed"] for claim in plan["claims"]] == [73, 381]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    assert system1(name, "--help").stdout.startswith("Usage:")
