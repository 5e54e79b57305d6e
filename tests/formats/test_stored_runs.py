"""What users stored with a release opens whole in every later one.

Never rewrite a sample: add one for each new version. Their answers were scripted.
"""

import json
import shutil

import pytest

from support.builders import make_case
from support.command import system1
from support.stored import SAMPLES, holds
from system1_action.action.stored.artifacts import JobAttempt
from system1_action.corpus.cases import Case
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.heldout import spent_case_ids
from system1_action.paid.ledger.stores import FolderStore
from system1_action.runs.storage import encode_document, read_document


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("report-1.json", "scripted-1"),
        ("redacted-report-1.json", "scripted-1"),
        ("evidence-1.json", "scripted-1"),
        ("subject-report-1.json", "guard:build"),
        ("hook-report-1.json", "hook guard.sh"),
    ],
)
def test_a_document_loses_nothing_and_renders(name, shown):
    stored = json.loads((SAMPLES / name).read_text())
    if "records" in stored:
        del stored["summary"]  # It is computed from the records, so a correction may change it.
    assert holds(json.loads(encode_document(read_document(SAMPLES / name))), stored)
    assert shown in system1("report", SAMPLES / name).stdout


def test_a_journal_is_recovered(tmp_path):
    shutil.copy(SAMPLES / "journal-1.jsonl", tmp_path / "report.json.journal")
    report = read_document(tmp_path / "report.json")
    assert [record.status for record in report.records] == ["ok", "failed", "ok", "interrupted"]
    assert (report.status, report.http_attempts) == ("interrupted", 4)


def test_a_ledger_still_knows_its_spend_cases_freeze_and_baseline():
    ledger = Ledger(FolderStore(SAMPLES / "ledger-1"))
    index = ledger.read()
    stored = json.loads((SAMPLES / "ledger-1/ledger.json").read_text())
    assert holds(index.model_dump(mode="json"), stored | {"format": "system1-ledger/2"})
    assert index.spend("2026-12").requests == 33

    cases = [Case(**make_case(name, "block", text=f"{name} text")) for name in ("h000", "h999")]
    assert spent_case_ids(ledger, cases) == {"h000"}
    assert [freeze.can_serve_as_freeze for freeze in ledger.freezes("default")] == [True]
    series = index.series("default", "finic")
    assert len(ledger.kept(series.baselines[-1].run_id).records) == 4
    assert [check.drift.verdict for check in series.checks] == ["stable"]


def test_an_artifact_still_names_its_attempt():
    assert JobAttempt.model_validate_json((SAMPLES / "attempt-1.json").read_bytes()).attempt == 2
    assert JobAttempt.parsed((SAMPLES / "attempt-with-spend-1.json").read_bytes()).requests == 4
