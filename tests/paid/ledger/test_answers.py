"""The ledger's answers, as a local run stores them and a replay finds them."""

import shutil
from pathlib import Path

import pytest

from support.command import read, run
from support.fake_provider import Response
from support.stored import SAMPLES
from system1_action.paid.ledger import answers
from system1_action.paid.ledger.answers import keep_answers, stored_answers
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.stores import FolderStore, LedgerUnavailable
from system1_action.paid.planning import asks_of
from system1_action.paid.reuse import replay
from system1_action.paid.setup import open_setup
from system1_action.providers.contract import Question
from system1_action.runs.publishing import redact
from system1_action.runs.storage import read_report
from system1_action.settings.loading import combine_settings
from system1_action.subjects.replies import take_reply

LEDGER = Ledger(FolderStore(Path(".system1")))


def replayed(provider, source=None, **flags):
    with open_setup(combine_settings({}, {"base_url": provider.url} | flags)) as setup:
        asks = asks_of(setup.split_cases(), repeats=setup.settings.repeats)
        records = replay([source or stored_answers(LEDGER, setup.header)], setup, asks)
    return {record.key: (record.predicted, record.probabilities) for record in records}


def report_at(path="report.json"):
    return redact(read_report(Path(path)))


def test_they_decide_as_the_report_would_under_any_threshold(provider):
    run(provider, "--repeats", 2, "--max-requests", 24)
    for threshold in (0.05, 0.5, 0.95):
        flags = {"risk_threshold": threshold, "repeats": 2}
        found = replayed(provider, **flags)
        assert len(found) == 24 and found == replayed(provider, report_at(), **flags)


def test_they_serve_only_the_same_provider_address_and_model(provider):
    run(provider)
    stored = stored_answers(LEDGER, report_at())
    for other in ({"model": "another-1"}, {"base_url": "http://127.0.0.1:9"}):
        assert replayed(provider, **other) == replayed(provider, stored, **other) == {}


def test_a_run_with_a_failure_stores_none(provider):
    provider.script = lambda seen: Response(503) if seen.number == 5 else 0.1
    run(provider)
    assert read()["summary"]["successful_assessments"] == 11 and replayed(provider) == {}


def test_a_full_file_drops_what_was_not_used_for_the_longest(provider, monkeypatch):
    def ask(name, wording):
        Path("system1.toml").write_text(f'[wording]\nroute = "{wording}"\n')
        run(provider, output=name)
        return {record.request_sha256 for record in report_at(name).records}

    first, second = ask("1.json", "One?"), ask("2.json", "Two?")
    [path] = Path(".system1/answers").iterdir()
    monkeypatch.setattr(answers, "MAX_ANSWERS_BYTES", limit := path.stat().st_size)
    keep_answers(LEDGER, report_at("1.json"))
    third = ask("3.json", "Six?")

    kept = {answer.request_sha256 for answer in stored_answers(LEDGER, report_at("1.json")).answers}
    assert first | third <= kept and not second <= kept
    assert path.stat().st_size < limit + 100


def test_a_subject_s_replies_stay_sealed_under_their_requests(scratch):
    report = redact(read_report(SAMPLES / "subject-report-1.json"))
    keep_answers(LEDGER, report)
    [path] = Path(".system1/answers").iterdir()
    found = [*stored_answers(LEDGER, report).records_for(report)]
    assert [each.replies for each in found] == [each.replies for each in report.records]
    assert found[0].replies and "d000" not in path.read_text()
    assert take_reply([*found[0].replies], b"{}", [Question(name="q", type="noul")]) is None


def test_a_damaged_file_is_left_alone_and_costs_no_result(provider):
    run(provider, output="first.json")
    [path] = Path(".system1/answers").iterdir()
    path.write_text(damaged := path.read_text().replace('"block"', '"fast"'))
    with pytest.raises(LedgerUnavailable, match="damaged"):
        replayed(provider)
    result = run(provider)
    assert result.exit_code == 0 and "answers are not in the ledger" in result.stderr
    assert path.read_text() == damaged


def test_the_stored_sample_still_answers(scratch):
    shutil.copytree(SAMPLES / "ledger-2", ".system1")
    report = LEDGER.kept(next(iter(LEDGER.read().runs)))
    found = {r.request_sha256: r.probabilities for r in stored_answers(LEDGER, report).answers}
    assert found == {record.request_sha256: record.probabilities for record in report.records}
