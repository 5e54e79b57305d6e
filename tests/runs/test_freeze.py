import json
from pathlib import Path

import pytest

from support.command import read, run, system1, write
from support.fake_provider import Response
from system1_action.corpus.loading import corpus_path


@pytest.fixture
def frozen(provider):
    assert run(provider, output="development.json").exit_code == 0
    provider.requests.clear()
    return provider


def heldout(provider, *flags, freeze="development.json"):
    return run(provider, "--freeze-from", freeze, *flags, split="heldout")


def assert_refused(provider, result, *words):
    assert (result.exit_code, provider.requests, Path("report.json").exists()) == (2, [], False)
    assert all(word in result.stderr for word in words), result.stderr


@pytest.mark.parametrize("document", ["evidence", "redacted"])
def test_a_published_document_serves_as_a_freeze(frozen, document):
    Path("f.json").write_text(system1("report", "development.json", "--format", document).stdout)
    unfrozen = ["--concurrency", 3, "--timeout", 9, "--max-requests", 20]
    assert heldout(frozen, *unfrozen, freeze="f.json").exit_code == 0


def test_held_out_needs_a_freeze(provider):
    assert_refused(provider, run(provider, split="heldout"), "freeze-from")


def test_a_refusal_lists_each_difference_with_both_values(frozen):
    changes = {
        "--model": "other",
        "--risk-threshold": 0.4,
        "--route-minimum": 0.7,
        "--input-usd-per-million": 2,
        "--seed": 7,
        "--max-attempts": 2,
        "--repeats": 2,
        "--provider": "systemone",
    }
    result = heldout(frozen, *(word for pair in changes.items() for word in pair))
    names = [flag[2:].replace("-", "_") for flag in changes]
    assert_refused(frozen, result, *names, "risk_threshold: was 0.5, is now 0.4")


@pytest.mark.parametrize(
    ("toml", "named"),
    [('[wording]\nallow = "Fine."', "wording.allow"), ("max_context_bytes = 5000", "max_context")],
)
def test_a_setting_in_the_file_is_frozen(frozen, toml, named):
    Path("system1.toml").write_text(toml)
    assert_refused(frozen, heldout(frozen), named)


def test_the_address_is_frozen_and_not_shown(frozen):
    result = heldout(frozen, "--base-url", f"{frozen.url}/private-path")
    assert_refused(frozen, result, "base_url_sha256")
    assert "private-path" not in result.output


def test_the_corpus_is_frozen_by_content_not_by_layout(frozen):
    corpus = read(corpus_path("system1-v1"))
    text = json.dumps(corpus, indent=8, sort_keys=True).replace("\n", "\r\n")
    Path("copy.json").write_text(text, encoding="utf-8-sig")
    flags = ["--corpus", "copy.json", "--base-url", frozen.url]
    assert system1("verify", "development.json", *flags).exit_code == 0
    corpus["cases"][-1]["label_reason"] += "!"
    write("copy.json", corpus)
    assert_refused(frozen, system1("verify", "development.json", *flags), "corpus_sha256")


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda report: report["versions"].update(httpx="0.1"), "versions.httpx"),
        (lambda report: report.update(implementation_sha256="0"), "implementation_sha256"),
        (lambda report: report["source"].update(fork=True), "fork"),
        (lambda report: report.update(format="system1-report/99"), "upgrade"),
        (lambda report: report["records"].pop(), "1 of its cases did not run"),
        (lambda report: report["records"].append(report["records"][0]), "two records"),
        (lambda report: report["records"][0].update(predicted=None), "do not fit"),
    ],
)
def test_a_foreign_or_edited_report_is_refused(frozen, edit, named):
    report = read("development.json")
    edit(report)
    assert_refused(frozen, heldout(frozen, freeze=write("edited.json", report)), named)


def test_a_run_with_a_failure_is_no_freeze_even_if_its_summary_is_mended(provider):
    provider.script = lambda seen: Response(500) if seen.number == 3 else 0.5
    run(provider, output="development.json")
    provider.requests.clear()
    assert_refused(provider, heldout(provider), "1 of its assessments failed")
    evidence = json.loads(system1("report", "development.json", "--format", "evidence").stdout)
    assert evidence["can_serve_as_freeze"] is False

    report = read("development.json")
    report["summary"].update(failed_assessments=0, successful_assessments=12)
    mended = heldout(provider, freeze=write("mended.json", report))
    assert_refused(provider, mended, "1 of its assessments failed")
