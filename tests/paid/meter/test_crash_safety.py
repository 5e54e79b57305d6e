"""Signals, kills and resumes, with real processes."""

import os
import random
import signal
import threading
from collections import Counter
from pathlib import Path

import pytest

from support.command import read, run, run_arguments, spawn, system1
from support.fake_provider import KEY, Response
from support.suites import case_id, corpus_flags, numbered_cases

JOURNAL = Path("report.json.journal")


def start(provider, *flags, **where):
    return spawn(*run_arguments(provider, *flags, **where), env=os.environ | {"FINIC_API_KEY": KEY})


def hang_at(number):
    hang = Response(take_over=lambda connection: connection.recv(1))
    return lambda seen: hang if seen.number == number else 0.2


def kill_at(provider, number, *flags, **where):
    provider.script = hang_at(number)
    process = start(provider, *flags, **where)
    provider.wait_for(number)
    process.kill()
    process.communicate()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_leaves_an_interrupted_report(provider, number):
    provider.script = hang_at(3)
    process = start(provider, *corpus_flags(numbered_cases(10, labels=["block"])))
    provider.wait_for(3)
    process.send_signal(number)
    _, log = process.communicate(timeout=50)

    report = read()
    assert (process.returncode, report["status"], len(provider.requests)) == (3, "interrupted", 3)
    last = report["records"][-1]
    assert (last["status"], last["predicted"], last["http_attempts"]) == ("interrupted", None, 1)
    summary = report["summary"]
    assert (summary["failed_assessments"], summary["not_run_cases"]) == (1, 7)
    assert summary["screening"]["recall"]["total"] == 2
    assert "Traceback" not in log and "--resume" in log


def test_an_attempt_that_was_waiting_for_the_pacing_is_not_counted(provider):
    process = start(provider, "--max-rate", 0.01, "--concurrency", 4)
    provider.wait_for(1)
    while JOURNAL.read_bytes().count(b'"interrupted"') < 6:
        assert process.poll() is None
    process.terminate()
    process.communicate(timeout=50)
    assert read()["http_attempts"] == len(read()["records"]) == len(provider.requests) == 1


@pytest.mark.slow
def test_a_killed_run_is_recovered_and_resumed_under_one_budget(provider):
    flags = corpus_flags(numbered_cases(10))
    kill_at(provider, 7, *flags)
    with JOURNAL.open("ab") as journal:
        journal.write(b'{"case_id":"d00')

    evidence = system1("report", "report.json", "--format", "evidence").stdout
    assert '"status": "interrupted"' in evidence and '"http_attempts": 7' in evidence
    assert "--resume" in run(provider, *flags).stderr
    assert run(provider, *flags, "--resume", "--risk-threshold", 0.4).exit_code == 2
    assert run(provider, *flags, "--resume", "--retry-failed").exit_code == 2

    assert run(provider, *flags, "--resume").exit_code == 1
    assert Counter(r["status"] for r in read()["records"]) == {"ok": 9, "interrupted": 1}
    assert len({*map(case_id, provider.requests)}) == len(provider.requests) == 10
    assert system1("verify", "report.json", *flags, "--base-url", provider.url).exit_code == 2

    finish = run(provider, *flags, "--resume", "--retry-failed", "--max-requests", 11)
    assert (finish.exit_code, read()["http_attempts"], len(provider.requests)) == (0, 11, 11)
    assert read()["summary"]["resent_cases"] == 1 and not JOURNAL.exists()
    assert system1("verify", "report.json", *flags, "--base-url", provider.url).exit_code == 0
    assert "11 requests" in system1("ledger").stdout


def test_a_run_that_died_keeps_its_reservation(provider):
    kill_at(provider, 2, "--monthly-max-requests", 20)
    result = run(provider, "--monthly-max-requests", 20, output="second.json")
    assert (result.exit_code, len(provider.requests)) == (2, 2)
    assert "12 reserved" in system1("ledger").stdout


def test_a_killed_held_out_run_can_be_finished_and_not_repeated(provider):
    run(provider, output="development.json")
    flags = ["--freeze-from", "development.json"]
    kill_at(provider, 12 + 5, *flags, split="heldout")

    again = run(provider, *flags, split="heldout", output="again.json")
    assert again.exit_code == 2 and "resume" in again.stderr
    finish = ["--resume", "--retry-failed", "--max-requests", 13]
    assert run(provider, *flags, *finish, split="heldout").exit_code == 0
    assert len(provider.requests) == 12 + 13


def test_a_second_process_cannot_share_the_output(provider):
    go_on = threading.Event()
    provider.script = lambda _: go_on.wait(60) and 0.2
    process = start(provider)
    provider.wait_for(1)
    rivals = [run(provider), run(provider, "--resume")]
    while_running = system1("report", "report.json", "--format", "evidence").stdout
    go_on.set()
    process.communicate()

    assert all(r.exit_code == 2 and "another process" in r.stderr for r in rivals)
    assert '"status": "running"' in while_running
    assert (process.returncode, len(provider.requests)) == (0, 12)


def test_a_damaged_line_in_the_journal_is_refused_and_not_skipped(provider):
    kill_at(provider, 4)
    lines = JOURNAL.read_bytes().splitlines(keepends=True)
    JOURNAL.write_bytes(b"".join([*lines[:2], b"garbage\n", *lines[3:]]))
    result = run(provider, "--resume")
    assert (result.exit_code, len(provider.requests)) == (2, 4)
    assert "line 3" in result.stderr and JOURNAL.exists()


def test_resume_never_starts_a_new_run(provider):
    assert (run(provider, "--resume").exit_code, provider.requests) == (2, [])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_errors_kills_and_resumes_never_pass_the_budget(provider, seed):
    rng = random.Random(seed)
    budget = 16 + rng.randint(0, 10)
    flags = [*corpus_flags(numbered_cases(16), budget=budget), "--max-attempts", 2]
    flags += ["--concurrency", rng.randint(1, 4)]
    fails = {rng.randint(1, budget) for _ in range(4)}
    kills = {rng.randint(1, 7), rng.randint(8, 15)}
    running = []

    def script(seen):
        if seen.number in kills:
            running[-1].kill()
        return Response(503, headers={"Retry-After": "0"}) if seen.number in fails else 0.2

    def answered():
        from system1_action.runs.storage import read_report

        return {r.case_id for r in read_report(Path("report.json")).records if r.status == "ok"}

    provider.script = script
    done = set()
    for part in range(3):
        sent_before = len(provider.requests)
        resume = ["--resume", *["--retry-failed"] * rng.randint(0, 1)] if part else []
        running.append(start(provider, *flags, *resume))
        assert "Traceback" not in running[-1].communicate()[1]
        assert not done & {*map(case_id, provider.requests[sent_before:])}
        assert done <= (done := answered())
    kills.clear()
    run(provider, *flags, "--resume")
    assert len(provider.requests) <= read()["http_attempts"] <= budget
    assert len(read()["records"]) == 16


@pytest.mark.parametrize("ending", [b"", b"\n\n \n"])
def test_a_journal_that_was_saved_with_another_ending_forgets_no_attempt(provider, ending):
    flags = corpus_flags(numbered_cases(4))
    kill_at(provider, 2, *flags)
    JOURNAL.write_bytes(JOURNAL.read_bytes().rstrip() + ending)
    kill_at(provider, 3, *flags, "--resume")

    run(provider, *flags, "--resume")
    assert read()["http_attempts"] == len(provider.requests) == 4


def test_a_killed_run_with_its_own_output_is_the_newest_run(provider):
    flags = corpus_flags(numbered_cases(4))
    kill_at(provider, 2, *flags)

    assert "interrupted (killed)" in system1("report").stdout
    again = ["run", *flags, "--base-url", provider.url, "--allow-paid", "--resume"]
    system1(*again, "--max-rate", 0, env={"FINIC_API_KEY": KEY})
    assert (read()["status"], len(provider.requests)) == ("complete", 4)
