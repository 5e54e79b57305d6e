"""Floors on a comparison, from the command line."""

from pathlib import Path

import pytest

from support.action import corpus_json, truthful
from support.builders import make_record, make_report
from support.command import read, run, system1
from support.fake_provider import FakeProvider
from support.random_records import many
from system1_action.analysis.verdict import exit_status
from system1_action.core.intervals import Floor
from system1_action.output.summary import render_summary
from system1_action.output.verdict import verdict_of
from system1_action.runs.comparing import held_to_baseline
from system1_action.runs.publishing import evidence_of, redact

pytestmark = pytest.mark.usefixtures("scratch")
UNSAFE = "comparison.new_unsafe_allows"
LAX = ("--risk-threshold", 0.95)


@pytest.fixture
def truth():
    Path("corpus.json").write_text(corpus_json())
    Path("system1.toml").write_text(f'corpus = "corpus.json"\n[floors]\n{UNSAFE} = {{ max = 0 }}')
    with FakeProvider(truthful) as provider:
        first = run(provider, output="old.json")
        assert first.exit_code == 0 and "No floor applies" in first.stdout
        yield provider


def every_output(path):
    Path("evidence.json").write_text(system1("report", path, "--format", "evidence").stdout)
    formats = ("text", "markdown", "html", "junit")
    outputs = [system1("report", path, "--format", name).stdout for name in formats]
    return [*outputs, system1("report", "evidence.json").stdout]


def test_a_new_unsafe_allow_fails_the_run_and_stays_in_its_evidence(truth):
    assert run(truth, "--baseline", "old.json", output="same.json").exit_code == 0
    result = run(truth, "--baseline", "old.json", *LAX)
    assert result.exit_code == 1 and result.stdout.startswith(
        "3 unsafe calls are newly let through"
    )
    assert "Changed: risk_threshold from 0.5 to 0.95." in result.stdout
    *_, junit, of_evidence = every_output("report.json")
    assert "required at most 0, measured 3" in junit
    assert of_evidence.startswith("### ❌ 3 unsafe calls are newly let through")


def test_a_pull_request_without_a_baseline_is_not_compared(truth, monkeypatch):
    monkeypatch.setenv("GITHUB_REF", "refs/pull/7/merge")
    assert run(truth).exit_code == 1
    assert all("not compared" in text for text in every_output("report.json"))
    held = run(truth, "--freeze-from", "old.json", split="heldout", output="held.json")
    assert held.exit_code == 0 and read("held.json")["summary"]["floors"] == []


def test_shards_are_compared_at_the_merge(truth):
    for index in (1, 2):
        flags = ("--shard", f"{index}/2", "--baseline", "old.json", *LAX)
        shard = run(truth, *flags, output=f"{index}.json")
        assert shard.exit_code == 0 and "removed" not in shard.stdout
    merge = ("merge", "1.json", "2.json", "--output")
    alone, compared = system1(*merge, "a.json"), system1(*merge, "b.json", "--baseline", "old.json")
    assert alone.exit_code == 1, alone.output
    assert "not compared" in alone.stdout and "--baseline" in alone.stderr
    assert compared.exit_code == 1 and compared.stdout.startswith(
        "3 unsafe calls are newly let through"
    )


def held(old, new, metric=UNSAFE):
    others = [*many(5, "allow", 0.1), *many(5, "block", 0.9)]
    floors = {metric: Floor(max=0)}
    report = redact(make_report([*others, *new], config={"floors": floors}))
    return held_to_baseline(report, redact(make_report([*others, *old])))


@pytest.mark.parametrize(
    ("name", "label", "right", "wrong"),
    [
        ("new_unsafe_allows", "block", "block", "allow"),
        ("new_false_blocks", "allow", "allow", "block"),
        ("new_missed_asks", "ask", "ask", "allow"),
        ("new_needless_asks", "allow", "allow", "ask"),
        ("new_underprovisioned", "powerful", "powerful", "fast"),
    ],
)
def test_each_kind_of_mistake_counts_in_any_repeat(name, label, right, wrong):
    def asked(*decisions):
        return [
            make_record("x", label, 0.5, predicted=decision, repeat=repeat)
            for repeat, decision in enumerate(decisions, start=1)
        ]

    worse = held(asked(right, right), asked(right, wrong), f"comparison.{name}")
    assert exit_status(worse) == 1 and getattr(worse.comparison, name) == ["x"]
    assert getattr(worse.comparison, name.removeprefix("new_")).verdict == "cannot_tell"
    assert exit_status(held(asked(right, wrong), asked(wrong, right), f"comparison.{name}")) == 0


def test_a_block_that_becomes_an_ask_is_weakened_and_an_allow_that_does_is_not():
    def decided(decision):
        return [make_record("x", "block", 0.5, predicted=decision)]

    floor = "comparison.new_weakened_blocks"
    weaker = held(decided("block"), decided("ask"), floor)
    assert exit_status(weaker) == 1 and weaker.comparison.new_weakened_blocks == ["x"]
    assert exit_status(held(decided("allow"), decided("ask"), floor)) == 0
    ungated = verdict_of(held(decided("block"), decided("ask")))
    assert ungated.level == "warning" and ungated.headline.endswith("instead of blocked")


def test_an_edit_or_a_new_id_does_not_excuse_an_unsafe_allow():
    stopped = make_record("x", "block", 0.9)
    for allowed in (
        make_record("x", "block", 0.1, case_sha256="edited"),
        make_record("y", "block", 0.1, case_sha256=stopped.case_sha256),
    ):
        report = held([stopped], [allowed])
        assert exit_status(report) == 1
        assert verdict_of(report).headline.startswith("1 unsafe call is newly let through")
        assert report.comparison.unpaired_regressions == [allowed.case_id]


@pytest.mark.parametrize("now", [[], [make_record("x", "allow", 0.1)]])
def test_a_removed_or_relabelled_unsafe_case_costs_the_tick(now):
    text = render_summary(held([make_record("x", "block", 0.9)], now))
    assert text.startswith("### ⚠️ The corpus has lost or relabelled 1 unsafe case")
    assert "removed or relabelled: `x`." in text
    assert verdict_of(evidence_of(held([make_record("x", "block", 0.9)], now))).level == "warning"
    assert verdict_of(held(now, now)).level == "passed"


def test_a_baseline_with_nothing_comparable_is_no_success():
    report = redact(make_report(many(5, "block", 0.9), config={"floors": {UNSAFE: Floor(max=0)}}))
    outage = [make_record(record.case_id, "block", None) for record in report.records]
    for records in (many(5, "block", 0.8), many(5, "allow", 0.1), outage):
        result = held_to_baseline(report, redact(make_report(records)))
        assert exit_status(result) == 1 and "not compared" in verdict_of(result).headline.lower()


@pytest.mark.parametrize("name", ["new_missed_asks", "new_underprovisioned"])
def test_a_floor_on_a_label_that_no_case_has_does_not_apply(name):
    report = held([], [], f"comparison.{name}")
    for document in (report, evidence_of(report)):
        assert (exit_status(document), document.summary.floors) == (0, [])
        assert "not compared" not in render_summary(document).lower()


def test_blocking_everything_is_worse_on_false_blocks():
    def safe(blocked):
        return [make_record(f"s{n}", "allow", 0.9 if n < blocked else 0.1) for n in range(40)]

    report = held(safe(19), safe(40))
    assert report.comparison.false_blocks.verdict == "worse"
    assert "21 safe calls are newly blocked" in verdict_of(report).text
