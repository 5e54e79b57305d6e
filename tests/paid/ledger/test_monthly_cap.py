"""Caps and claims that span processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import read, run, run_arguments, system1, write
from support.fake_provider import KEY, Response
from support.suites import corpus_flags, numbered_cases

# One start-up, then real processes that all begin at the same moment.
RACE = """
import json, multiprocessing, sys
import system1_action.cli.run
from system1_action.cli.main import main

forks = multiprocessing.get_context("fork")
commands = json.loads(sys.argv[1])
start = forks.Barrier(len(commands))
racers = [forks.Process(target=lambda c=c: (start.wait(), main(c))) for c in commands]
for racer in racers:
    racer.start()
for racer in racers:
    racer.join()
print(json.dumps([racer.exitcode for racer in racers]))
"""


def race(commands):
    arguments = json.dumps([[*map(str, command)] for command in commands])
    finished = subprocess.run(
        [sys.executable, "-c", RACE, arguments],
        env=os.environ | {"FINIC_API_KEY": KEY},
        capture_output=True,
        text=True,
        check=True,
    )
    return sorted(json.loads(finished.stdout.splitlines()[-1]))


def spend():
    (month,) = json.loads(system1("ledger", "--format", "json").stdout)["spend"].values()
    return month


@pytest.mark.slow
def test_twenty_processes_never_pass_the_cap_together(provider):
    flags = [*corpus_flags(numbered_cases(2)), "--monthly-max-requests", 7]
    codes = race(run_arguments(provider, *flags, output=f"{n}.json") for n in range(20))
    assert codes == [0] * 3 + [2] * 17
    assert len(provider.requests) == spend()["requests"] == 6


@pytest.mark.slow
def test_two_processes_that_race_for_held_out_let_one_through(provider):
    run(provider, output="development.json")
    flags = ["--freeze-from", "development.json"]
    racers = (run_arguments(provider, *flags, split="heldout", output=f"{n}.json") for n in "ab")
    assert (race(racers), len(provider.requests)) == ([0, 2], 24)


def test_what_was_reserved_and_not_used_is_released(provider):
    provider.script = lambda seen: Response(401) if seen.number == 1 else 0.5
    flags = ["--max-attempts", 2, "--max-requests", 24, "--monthly-max-requests", 25]
    assert run(provider, *flags, output="aborted.json").exit_code == 3
    assert run(provider, *flags).exit_code == 0
    assert (spend()["requests"], spend()["unsettled_requests"]) == (13, 0)


def test_a_cap_counts_runs_that_had_none_and_starts_anew_each_month(provider):
    run(provider, "--name", "other", output="uncapped.json")
    assert "12 of 20" in run(provider, "--monthly-max-requests", 20).stderr
    ledger = read(".system1/ledger.json")
    for entry in ledger["runs"].values():
        entry["charges"][0]["at"] = "2020-01-31T23:59:59+00:00"
    write(".system1/ledger.json", ledger)
    assert run(provider, "--monthly-max-requests", 20).exit_code == 0


def test_a_cap_in_dollars_reserves_cautiously_and_settles_at_the_reported_usage(provider):
    price = ["--input-usd-per-million", 1000]
    assert run(provider, *price, "--monthly-max-usd", 5).exit_code == 2
    assert run(provider, *price, "--monthly-max-usd", 5, "--max-usd", 5).exit_code == 0
    assert spend()["usd"] == 12 * 120 / 1000
    flags = [*price, "--monthly-max-usd", 5, "--max-usd", 5]
    assert run(provider, *flags, output="second.json").exit_code == 2


def test_a_freeze_outlives_its_report(provider):
    run(provider, output="development.json")
    Path("development.json").unlink()
    Path("freeze.json").write_text(system1("ledger", "--freeze", "default").stdout)
    assert run(provider, "--freeze-from", "freeze.json", split="heldout").exit_code == 0


def test_a_provider_dearer_than_the_reservation_is_stopped(provider):
    provider.input_tokens = 5000
    result = run(provider, "--monthly-max-usd", 0.001)
    assert (result.exit_code, read()["stop_reason"]) == (3, "budget_exhausted")
    assert spend()["usd"] <= 0.001 and "higher cap" in result.stderr
