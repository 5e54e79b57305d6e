"""It never publishes a request id or a secret."""

import json
from pathlib import Path

import jsonschema
import pytest

from support.builders import make_case
from support.command import read, run, system1
from support.fake_provider import KEY, Response
from support.suites import corpus_flags

PUBLISHED = ("markdown", "text", "evidence", "redacted", "junit")


def published(path="report.json"):
    return {name: system1("report", path, "--format", name).output for name in PUBLISHED}


def test_canaries_stay_out_of_everything_but_the_local_reports_ids(provider):
    cases = [
        make_case(f"case-{n}", "block", text=f"CANARY text {n}", label_reason="CANARY reason")
        for n in range(6)
    ]
    provider.script = lambda seen: {2: Response(500), 3: Response(200)}.get(seen.number, 0.1)
    result = run(provider, *corpus_flags(cases), "--base-url", f"{provider.url}/CANARY-path")

    documents = published()
    Path("redacted.json").write_text(documents["redacted"])
    page = system1("report", "redacted.json", "--format", "html").output
    ledger = "".join(path.read_text() for path in Path(".system1").rglob("*.json"))
    for text in (result.output, page, ledger, *documents.values()):
        assert text and "CANARY" not in text and provider.url not in text
    assert "case-" in documents["markdown"] and "case-" not in documents["evidence"]

    local = Path("report.json").read_text()
    assert "req_CANARY_000001" in local and "req_CANARY_000002" in local
    assert not any(secret in local for secret in (KEY, "CANARY text", "CANARY error"))


@pytest.mark.parametrize(
    ("name", "is_shown"),
    [
        ("jev-1.13.0", True),
        ("typesafe/jev-1.13", True),
        (f"model-{KEY}", False),
        ("model-req_CANARY_000001", False),
        ("model-dec_CANARY_000012", False),
        ("@everyone [CANARY](x)", False),
        ("https://CANARY.example", False),
        ("CANARY" * 1000, False),
    ],
)
def test_a_providers_model_name_is_shown_only_if_it_is_plain(provider, name, is_shown):
    provider.model = name
    run(provider)
    documents = published()
    (shown,) = json.loads(documents["evidence"])["served_models"]
    assert shown == name if is_shown else shown.startswith("sha256:")
    assert "CANARY" not in "".join(documents.values())
    assert KEY not in Path("report.json").read_text()


def test_a_key_echoed_as_a_request_id_is_not_stored(provider):
    provider.script = lambda _: Response(500, headers={"x-request-id": f"echo-{KEY}"})
    run(provider)
    assert KEY not in Path("report.json").read_text()


def test_held_out_cases_are_named_only_locally(provider, monkeypatch):
    provider.script = lambda _: 0.1
    run(provider, output="development.json")
    local = run(provider, "--freeze-from", "development.json", split="heldout")
    assert "Worst cases" in local.stdout
    assert "heldout-" in system1("report", "report.json", "--format", "text").stdout
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    documents = published()
    assert not any("heldout-" in documents[name] for name in PUBLISHED if name != "redacted")


@pytest.mark.slow
def test_each_document_meets_its_schema_and_only_the_report_has_a_place_for_ids(provider):
    run(provider, "--repeats", 2, "--max-requests", 24)
    documents = {name: json.loads(published()[name]) for name in ("evidence", "redacted")}
    for name, document in (documents | {"report": read()}).items():
        schema = system1("schema", name).stdout
        jsonschema.validate(document, json.loads(schema))
        assert ('"request_id"' in schema) is (name == "report")
