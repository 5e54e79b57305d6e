"""Ledgers and unfinished runs as the releases stored them. Their answers were scripted."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support.action import World
from support.command import read, run, system1
from support.stored import SAMPLES, holds
from system1_action.core.digests import sha256
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.shards import spending
from system1_action.paid.ledger.stores import FolderStore, LedgerUnavailable

INDEXES = sorted(SAMPLES.rglob("ledger.json"))


def at_address(sample, url):
    """A sample's files, as if its runs had asked the server at `url`."""
    files = {}
    for path in (SAMPLES / sample).rglob("*.json"):
        text = re.sub(r'(?<="base_url_sha256": ")\w+', sha256(url), path.read_text())
        files[str(path.relative_to(SAMPLES / sample))] = re.sub(r"http://127[\d.:]+", url, text)
    return files


def unpack(sample, provider):
    for name, text in at_address(sample, provider.url).items():
        path = Path(name.replace("ledger/", ".system1/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.mark.parametrize("path", INDEXES, ids=lambda path: path.relative_to(SAMPLES).parts[0])
def test_a_ledger_loses_nothing_when_it_is_written_again(path, tmp_path):
    stored = read(path)
    hidden = stored["suites"].pop("(ledger)", {"freezes": {"newer": {}}})["freezes"]["newer"]
    for run_id, look in hidden.pop("second_looks", {}).items():
        stored["runs"][run_id]["second_look"] = look
    shutil.copy(path, tmp_path)

    Ledger(FolderStore(tmp_path)).update(lambda _: None)

    written = read(tmp_path / "ledger.json")
    assert holds(written, stored | hidden | {"format": "system1-ledger/2"})
    assert written["suites"].keys() == stored["suites"].keys()


def test_a_second_look_is_still_shown():
    shown = system1("ledger", "--state", SAMPLES / "second-look-ledger-1").stdout
    assert shown.count("Look 2 at these held-out cases. Reason: another model") == 1


@pytest.mark.parametrize(
    ("sample", "claim", "sent"),
    [("half-run-shards-1", "gh1008-a3f5dd2af3", [6]), ("sharded-ledger-1", "gh-1", [])],
)
def test_a_claim_is_told_from_what_was_sent(sample, claim, sent):
    index = Ledger(FolderStore(SAMPLES / sample)).read()
    assert [charge.is_claim for charge in index.runs[claim].charges] == [True]
    assert [charge.requests for charge in spending(index, claim)] == sent


@pytest.mark.parametrize(
    "damage", [{"runs": 1}, {"runs": {"a": {"charges": [{}]}}}, {"suites": {"(ledger)": []}}]
)
def test_a_damaged_older_ledger_is_left_alone(tmp_path, damage):
    content = json.dumps({"format": "system1-ledger/1"} | damage)
    (tmp_path / "ledger.json").write_text(content)
    with pytest.raises(LedgerUnavailable, match="is damaged"):
        Ledger(FolderStore(tmp_path)).update(lambda _: None)
    assert (tmp_path / "ledger.json").read_text() == content


@pytest.mark.parametrize("output", ["held.json", "from-the-ledger.json"])
def test_an_older_release_s_aborted_held_out_run_is_finished(provider, output):
    unpack("aborted-heldout-1", provider)
    began = read("held.json")["implementation_sha256"]
    more = ("--freeze-from", "dev.json", "--resume", "--retry-failed", "--max-requests", 13)

    result = run(provider, *more, split="heldout", output=output)

    report = read(output)
    assert (result.exit_code, len(provider.requests)) == (0, 7)
    assert report["summary"]["successful_assessments"] == 12
    assert [each["implementation_sha256"] for each in report["began_under"]] == [began]


def test_an_older_release_s_freeze_is_renewed_and_its_spend_and_cases_still_count(provider):
    unpack("aborted-heldout-1", provider)
    assert "2026-12  18 requests" in system1("ledger").stdout

    renewed = run(provider, "--reuse", "dev.json", "--max-requests", 0, "--name", "other")
    used = run(provider, "--name", "other", split="heldout", output="again.json")

    assert (renewed.exit_code, provider.requests) == (0, [])
    assert "12 of these 12 held-out cases were used" in used.stderr


def test_an_older_release_s_half_run_shards_are_finished(tmp_path):
    with World(tmp_path) as world:
        world.repo.push("system1-ledger", at_address("half-run-shards-1", world.provider.url))
        for _ in range(20):  # Past the numbers of the sample's workflow runs.
            world.dispatch()

        whole = world.run(split="heldout", resume="true")

        assert (whole.code, len(whole.requests), whole.evidence["http_attempts"]) == (0, 6, 12)
        charges = [c for each in world.ledger()["runs"].values() for c in each["charges"]]
        assert sum(charge["requests"] for charge in charges) == 24
