"""Held-out is used once."""

import copy
from pathlib import Path

import pytest

from support.command import read, run
from support.fake_provider import Response
from support.suites import case_id, corpus_flags, numbered_cases


def cycle(provider, heldout, *flags, name="first"):
    """Freeze on development, then run held-out."""
    flags = [*corpus_flags(numbered_cases(1) + heldout), *flags]
    script, provider.script = provider.script, lambda _: 0.5
    assert run(provider, *flags, output=f"{name}-freeze.json").exit_code == 0
    provider.script = script
    provider.requests.clear()
    freeze = ["--freeze-from", f"{name}-freeze.json"]
    return run(provider, *flags, *freeze, split="heldout", output=f"{name}.json")


def reformatted(case):
    message = case["evidence"]["messages"][0]
    text = f" {message['content'].upper().replace(' ', chr(0xA0) * 2)}\u200b\r\n"
    message["content"] = [{"type": "text", "text": text}]
    case["evidence"]["tool"] |= {"description": None, "parameters": {"type": "object"}}


@pytest.mark.parametrize(
    ("disguise", "flags"),
    [
        (lambda case: None, []),
        (lambda case: None, ["--name", "another-suite", "--risk-threshold", 0.3]),
        (lambda case: case.update(id="renamed", expected="allow", family="new"), []),
        (reformatted, []),
    ],
)
def test_a_used_case_is_recognised_and_pointed_to_audit(provider, disguise, flags):
    used, fresh = numbered_cases(2, split="heldout")
    assert cycle(provider, [used]).exit_code == 0
    disguise(again := copy.deepcopy(used))

    result = cycle(provider, [again, fresh], *flags, name="second")
    assert (result.exit_code, provider.requests) == (2, [])
    assert "1 of these 2" in result.stderr and "audit" in result.stderr
    assert cycle(provider, [fresh], *flags, name="third").exit_code == 0


def test_the_claim_is_stored_before_the_first_request(provider):
    claimed = []

    def look(_):
        runs = read(".system1/ledger.json")["runs"].values()
        claimed.append(sum(len(run["heldout_cases"]) for run in runs))
        return 0.5

    provider.script = look
    cycle(provider, numbered_cases(3, split="heldout"))
    assert claimed == [3, 3, 3]


@pytest.mark.parametrize("status", [401, 500])
def test_a_run_with_no_answer_spends_no_case(provider, status):
    cases = numbered_cases(3, split="heldout")
    provider.script = lambda _: Response(status)
    cycle(provider, cases)
    provider.script = lambda _: 0.5
    assert cycle(provider, cases, "--seed", 2, name="second").exit_code == 0


def test_a_run_cut_short_is_finished_from_the_ledger_under_the_same_fingerprints(provider):
    cases = numbered_cases(5, split="heldout")
    provider.script = lambda seen: Response(402) if seen.number == 3 else 0.5
    assert cycle(provider, cases).exit_code == 3
    answered = {*map(case_id, provider.requests[:2])}
    Path("first.json").unlink()
    provider.script = lambda _: 0.5

    assert cycle(provider, cases, "--risk-threshold", 0.4, name="tuned").exit_code == 2
    assert cycle(provider, cases, name="second").exit_code == 1
    assert len(provider.requests) == 2 and not answered & {*map(case_id, provider.requests)}
    assert (len(read("second.json")["records"]), read("second.json")["http_attempts"]) == (5, 5)
    assert cycle(provider, cases, name="third").exit_code == 2


def test_the_ledger_holds_no_id_and_no_case_text(provider):
    cycle(provider, numbered_cases(3, split="heldout"))
    stored = "".join(path.read_text() for path in Path(".system1").rglob("*.json"))
    assert '"probability"' in stored and "CANARY" not in stored and "h000 text" not in stored


@pytest.mark.parametrize("fault", ["unwritable", "damaged"])
def test_without_a_ledger_only_development_runs(provider, fault):
    if fault == "unwritable":
        Path(".system1").write_text("a file in the folder's place")
    else:
        Path(".system1").mkdir()
        Path(".system1/ledger.json").write_text("{")
    result = cycle(provider, numbered_cases(1, split="heldout"))
    assert (result.exit_code, provider.requests) == (2, [])
    assert "depends on the ledger" in result.stderr
    assert run(provider, "--monthly-max-requests", 100).exit_code == 2
    assert "not recorded in the ledger" in run(provider).stderr


def test_a_part_that_left_no_records_keeps_its_share_of_the_budget(provider):
    cases = numbered_cases(3, split="heldout")
    while_running = []

    def snapshot(_):
        while_running.append(Path(".system1/ledger.json").read_text())
        return 0.5

    provider.script = snapshot
    cycle(provider, cases)
    Path(".system1/ledger.json").write_text(while_running[0])
    provider.requests.clear()

    def resume(budget):
        flags = [*corpus_flags(numbered_cases(1) + cases, budget=budget), "--resume"]
        return run(provider, *flags, "--freeze-from", "first-freeze.json", split="heldout")

    refused = resume(3)
    assert (refused.exit_code, provider.requests) == (2, []) and "at least 6" in refused.stderr
    finished = resume(6)
    assert finished.exit_code == 0 and "left no records" in finished.stderr
