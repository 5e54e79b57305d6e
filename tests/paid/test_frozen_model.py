import json
from pathlib import Path

import pytest

from support.command import read, run
from support.fake_provider import Response
from support.suites import corpus_flags, correct, numbered_cases

CASES = numbered_cases(4) + numbered_cases(8, split="heldout")


@pytest.fixture
def flags(provider):
    provider.script = correct(CASES)
    flags = corpus_flags(CASES)
    run(provider, *flags, output="development.json")
    provider.requests.clear()
    return flags


def switching(provider, after):
    def script(seen):
        provider.model = "grayson-1.1" if seen.number > after else None
        return correct(CASES)(seen)

    provider.script = script


def ledger_runs(split):
    runs = json.loads(Path(".system1/ledger.json").read_text())["runs"].values()
    return [each for each in runs if each["split"] == split]


@pytest.mark.parametrize(("after", "concurrency"), [(0, 4), (3, 1)])
def test_another_model_stops_the_run_which_shows_nothing_and_uses_up_nothing(
    provider, flags, after, concurrency
):
    switching(provider, after)
    result = run(provider, *flags, "--concurrency", concurrency, split="heldout")

    report = read("report.json")
    assert (result.exit_code, report["stop_reason"]) == (3, "other_model")
    assert len(provider.requests) == report["http_attempts"] == after + 1
    assert {(r["predicted"], r["probability"]) for r in report["records"]} == {(None, None)}
    assert "grayson-1.1" in result.stderr and "text" not in result.stdout
    [entry] = ledger_runs("heldout")
    assert (entry["heldout_cases"], entry["charges"][0]["requests"]) == ([], after + 1)
    assert entry["charges"][0]["usd"] > 0

    run(provider, *flags, output="again.json")
    assert run(provider, *flags, split="heldout", output="held.json").exit_code == 0
    assert read("held.json")["second_look"] is None


def test_what_an_earlier_part_showed_stays_used(provider, flags):
    provider.script = lambda seen: correct(CASES)(seen) if seen.number <= 3 else Response(503)
    run(provider, *flags, split="heldout")
    switching(provider, 0)
    result = run(
        provider, *corpus_flags(CASES, budget=13), "--resume", "--retry-failed", split="heldout"
    )

    report = read("report.json")
    assert (result.exit_code, report["stop_reason"], report["http_attempts"]) == (
        3,
        "other_model",
        9,
    )
    assert sum(record["status"] == "ok" for record in report["records"]) == 3
    assert len(ledger_runs("heldout")[0]["heldout_cases"]) == 8


def test_a_name_that_changes_with_each_request_stops_nothing(provider):
    def script(seen):
        provider.model = f"m-req_CANARY_{seen.number:06}"
        return correct(CASES)(seen)

    provider.script = script
    run(provider, *corpus_flags(CASES), output="development.json")
    assert run(provider, *corpus_flags(CASES), split="heldout").exit_code == 0
