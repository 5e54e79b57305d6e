"""Reading what another version wrote. The older version 0 of each format is made up here."""

import json
import shutil
from pathlib import Path

import pytest

from support.command import system1
from system1_action.action.stored.artifacts import JobAttempt
from system1_action.core.errors import Refusal
from system1_action.core.migrations import STEPS, migrate
from system1_action.corpus.loading import load_corpus
from system1_action.measurements import load_measurements
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.stores import FolderStore, LedgerUnavailable
from system1_action.runs import storage
from system1_action.runs.storage import encode_document, read_document, validate_document

SAMPLES = Path(__file__).parent
REPORTS = ["report", "redacted-report"]


def sample(kind):
    return json.loads((SAMPLES / f"{kind}-1.json").read_text())


def renamed(value, old, new):
    return {new if key == old else key: item for key, item in value.items()}


def test_steps_are_taken_in_order_from_the_stored_version(monkeypatch):
    monkeypatch.setitem(STEPS, "made-up/1", lambda value: value | {"n": value["n"] + 1})
    monkeypatch.setitem(STEPS, "made-up/2", lambda value: value | {"n": value["n"] * 10})
    for version, expected in [(1, 20), (2, 10), (3, 1)]:
        stored = {"format": f"made-up/{version}", "n": 1}
        assert migrate(stored, "made-up/3", name="x") == {"format": "made-up/3", "n": expected}
    with pytest.raises(Refusal, match=r"x: is a made-up/10, .* up to made-up/3.* upgrade"):
        migrate({"format": "made-up/10"}, "made-up/3", name="x")


@pytest.mark.parametrize("kind", [*REPORTS, "evidence"])
def test_a_document_is_stepped_up_and_a_newer_one_refused(monkeypatch, kind):
    older = renamed(sample(kind), "run_id", "id") | {"format": f"system1-{kind}/0"}
    with pytest.raises(Refusal, match="is not a valid"):
        validate_document(older, name="x")
    monkeypatch.setitem(STEPS, older["format"], lambda value: renamed(value, "id", "run_id"))
    assert validate_document(older, name="x") == validate_document(sample(kind), name="x")
    with pytest.raises(Refusal, match="a newer version wrote"):
        validate_document(sample(kind) | {"format": f"system1-{kind}/2"}, name="x")


def test_each_part_of_a_journal_is_read_in_its_own_version(monkeypatch, tmp_path):
    def recovered(lines):
        (tmp_path / "r.json.journal").write_text("".join(json.dumps(x) + "\n" for x in lines))
        return read_document(tmp_path / "r.json")

    opening, *records = map(json.loads, (SAMPLES / "journal-1.jsonl").read_text().splitlines())
    older = [opening | {"format": "system1-journal/0"}]
    older += [renamed(record, "case_id", "case") for record in records[:-2]]
    monkeypatch.setitem(STEPS, "system1-journal/0", lambda line: renamed(line, "case", "case_id"))
    assert recovered([*older, opening, *records[-2:]]) == recovered([opening, *records])
    with pytest.raises(Refusal, match="a newer version wrote"):
        recovered([opening, *records, opening | {"format": "system1-journal/2"}])
    for damage in ([], 7, {}, {"withdrawn": 1}):
        with pytest.raises(Refusal, match="line 2: is damaged"):
            recovered([opening, damage])


def test_a_newer_ledger_is_left_alone(tmp_path):
    path = shutil.copytree(SAMPLES / "ledger-1", tmp_path / "state") / "ledger.json"
    ledger, stored = Ledger(FolderStore(path.parent)), json.loads(path.read_text())
    newer = json.dumps(stored | {"format": "system1-ledger/3"})
    path.write_text(newer)
    with pytest.raises(LedgerUnavailable, match="a newer version wrote"):
        ledger.update(lambda index: index.runs.clear())
    assert path.read_text() == newer


def test_an_attempt_is_stepped_up_and_a_newer_one_is_unknown(monkeypatch):
    def attempt(**fields):
        parsed = JobAttempt.parsed(json.dumps(fields).encode())
        return parsed and parsed.attempt

    monkeypatch.setitem(STEPS, "system1-attempt/0", lambda value: renamed(value, "try_", "attempt"))
    assert attempt(format="system1-attempt/0", try_=3) == 3
    assert attempt(format="system1-attempt/2", attempt=3) is None


def test_a_corpus_is_stepped_up_and_a_newer_one_refused(monkeypatch, tmp_path):
    path = tmp_path / "corpus.json"
    older = renamed(sample("corpus"), "version", "name") | {"format": "system1-corpus/0"}
    path.write_text(json.dumps(older))
    monkeypatch.setitem(STEPS, older["format"], lambda value: renamed(value, "name", "version"))
    assert load_corpus(str(path)) == load_corpus(str(SAMPLES / "corpus-1.json"))
    path.write_text(json.dumps(sample("corpus") | {"format": "system1-corpus/2"}))
    with pytest.raises(Refusal, match="a newer version wrote"):
        load_corpus(str(path))
    assert "a newer version wrote" in system1("corpus", "check", path).output


def test_a_measurement_is_stepped_up_and_a_newer_one_refused(monkeypatch, tmp_path):
    path, entry = tmp_path / "m.json", sample("measurements")[0]
    older = renamed(entry, "total", "cases") | {"format": "system1-measurement/0"}
    path.write_text(json.dumps([older]))
    monkeypatch.setitem(STEPS, older["format"], lambda value: renamed(value, "cases", "total"))
    assert load_measurements(path)[0].total == entry["total"]
    path.write_text(json.dumps([entry, entry | {"format": "system1-measurement/2"}]))
    with pytest.raises(Refusal, match=r"entry 2: .* a newer version wrote"):
        load_measurements(path)


@pytest.mark.parametrize("kind", REPORTS)
@pytest.mark.parametrize("figure", [None, 0, "many", [], {"retired_metric": 1}])
def test_a_reports_figures_come_from_its_records(kind, figure):
    stored = sample(kind)
    report = validate_document(stored | {"summary": figure, "http_attempts": figure}, name="x")
    assert report == validate_document(stored, name="x")
    assert report.http_attempts == stored["http_attempts"]
    assert report.summary.failed_assessments == stored["summary"]["failed_assessments"]


def test_an_edited_figure_is_not_passed_on(tmp_path):
    edited = sample("report")
    answered = edited["summary"]["successful_assessments"]
    edited["summary"]["successful_assessments"] = 99
    (tmp_path / "r.json").write_text(json.dumps(edited))
    evidence = json.loads(system1("report", tmp_path / "r.json", "--format", "evidence").stdout)
    assert evidence["summary"]["successful_assessments"] == answered


@pytest.mark.parametrize("kind", REPORTS)
@pytest.mark.parametrize("per_chunk", [1, 3, 1000])
def test_a_report_written_in_pieces_is_the_whole_report(monkeypatch, kind, per_chunk):
    monkeypatch.setattr(storage, "_RECORDS_PER_CHUNK", per_chunk)
    report = validate_document(sample(kind) | {"run_id": '{"case_id":\u2028\n}]'}, name="x")
    assert json.loads(encode_document(report)) == json.loads(report.model_dump_json())
