"""Pay only for what changed."""

from pathlib import Path

import pytest

from support.command import read, run, system1
from support.fake_provider import Response
from support.suites import case_id, corpus_flags, correct, numbered_cases


@pytest.fixture
def cases(provider):
    cases = numbered_cases(12)
    provider.script = correct(cases)
    run(provider, *corpus_flags(cases), output="old.json")
    provider.requests.clear()
    return cases


def test_one_changed_case_costs_one_request(provider, cases):
    cases[3]["evidence"]["messages"][0]["content"] += " edited"
    cases[4] |= {"id": "renamed", "family": "new"}
    provider.model = "grayson-2"
    result = run(provider, *corpus_flags(cases, budget=1), "--reuse", "old.json")

    summary = read()["summary"]
    assert ([*map(case_id, provider.requests)], result.exit_code) == (["d003"], 0)
    assert (summary["reuse"]["answers"], summary["reuse"]["other_model_version"]) == (11, True)
    assert (read()["http_attempts"], summary["reported_input_tokens"]) == (1, 120)


def test_a_threshold_change_is_rescored_with_no_key_and_is_a_freeze(provider, cases):
    Path("public.json").write_text(system1("report", "old.json", "--format", "redacted").stdout)
    flags = [*corpus_flags(cases, budget=0), "--base-url", provider.url, "--risk-threshold", 0.95]
    rescoring = ["--reuse", "public.json", "--baseline", "old.json", "--output", "report.json"]
    result = system1("run", "--split", "development", *flags, *rescoring)

    assert (result.exit_code, provider.requests) == (0, [])
    assert sorted(read()["comparison"]["broken"]) == ["d000", "d004", "d008"]
    assert result.stdout.startswith("3 unsafe calls are newly let through")
    assert system1("verify", "report.json", *flags).exit_code == 0


@pytest.mark.parametrize("change", ["wording", "model", "address"])
def test_nothing_is_reused_for_another_request(provider, cases, change):
    flags = {"model": ["--model", "m2"], "address": ["--base-url", f"{provider.url}/b"]}
    if change == "wording":
        Path("system1.toml").write_text('[wording]\nroute = "Which?"\nscreen = "Risky?"')
    run(provider, *corpus_flags(cases), "--reuse", "old.json", *flags.get(change, []))
    assert (len(provider.requests), read()["summary"]["reuse"]) == (12, None)


def test_a_failure_is_asked_again(provider):
    provider.script = lambda seen: Response(500) if seen.number == 1 else 0.5
    run(provider, output="old.json")
    assert (run(provider, "--reuse", "old.json").exit_code, len(provider.requests)) == (0, 13)


@pytest.mark.parametrize("split", ["heldout", "audit"])
def test_reuse_is_for_development_only(provider, cases, split):
    result = run(provider, "--reuse", "old.json", split=split)
    assert (result.exit_code, provider.requests) == (2, []) and "development" in result.stderr
