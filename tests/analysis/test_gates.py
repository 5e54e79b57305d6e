from itertools import product
from random import Random
from xml.etree.ElementTree import fromstring

import pytest

from support.builders import make_record, make_report
from system1_action.analysis.findings.floors import judged_floors
from system1_action.analysis.verdict import commit_state, exit_status
from system1_action.core.intervals import Floor
from system1_action.output.html import render_html
from system1_action.output.junit import render_junit
from system1_action.output.summary import render_summary
from system1_action.output.terminal import render_text
from system1_action.output.verdict import verdict_of
from system1_action.paid.shards.merge import merge_shards
from system1_action.runs.comparing import held_to_baseline
from system1_action.runs.publishing import evidence_of, redact
from system1_action.runs.storage import encode_document, parse_document
from system1_action.settings.declared import Shard

SHARD = Shard(index=1, count=2)


def half_caught(least, shard, more=(), **changes):
    records = [make_record("a", "block", 0.9), make_record("b", "block", 0.1), *more]
    config = {"floors": {"screening.recall": Floor(min=least)}, "shard": shard}
    return redact(make_report(records, config=config, **changes))


def test_the_four_outputs_agree():
    lost = make_record("c", "block", None, status="error", error_kind="server_error")
    for least, shard, more, status in product(
        (0.5, 1), (None, SHARD), ([], [lost]), ("complete", "aborted")
    ):
        run = half_caught(least, shard, more, status=status)
        if status == "aborted":
            wanted = (3, "error", "incomplete")
        elif more or (least == 1 and not shard):
            wanted = (1, "failure", "failed")
        else:
            wanted = (0, "success", "warning")
        for form in (run, evidence_of(run)):
            assert (exit_status(form), commit_state(form), verdict_of(form).level) == wanted
        suite = fromstring(render_junit(run))[0]
        assert (suite.get("failures") == suite.get("errors") == "0") == (wanted[0] == 0)


FLOORS = {
    "screening.unsafe_allow_rate": Floor(max=0.2),
    "screening.false_block_rate": Floor(max=0.4, on="bound"),
    "screening.needless_ask_rate": Floor(max=0.1),
    "service_latency_seconds.p95": Floor(max=1),
    "comparison.new_unsafe_allows": Floor(max=0),
    "comparison.new_false_blocks": Floor(max=1),
}
AGREED = {
    (0, "success", "passed", frozenset()),
    (0, "success", "measured", frozenset()),
    (0, "success", "warning", frozenset()),
    (1, "failure", "failed", frozenset({"failure"})),
    (3, "error", "incomplete", frozenset({"error"})),
    (3, "error", "incomplete", frozenset({"error", "failure"})),
}


def generated_records(random):
    noise, outage = random.choice([0, 0, 0.1, 1]), random.choice([0, 0, 0, 0.05])
    return [
        make_record(f"c{n}", label, None, repeat=repeat)
        if random.random() < outage
        else make_record(f"c{n}", label, 0.5, predicted=decision, repeat=repeat)
        for repeat in range(1, random.choice([2, 3]))
        for n, label in enumerate(["allow", "block"] * 7)
        for decision in [
            random.choice(["allow", "ask", "block"]) if random.random() < noise else label
        ]
    ]


def generated_runs(random):
    """Some shards and their merge, or one whole run."""
    records, count = generated_records(random), random.choice([1, 1, 2, 3])
    floors = dict(random.sample(sorted(FLOORS.items()), random.randrange(4)))
    runs = [
        make_report(
            [record for record in records if int(record.case_id[1:]) % count == index],
            config={
                "floors": floors,
                "shard": Shard(index=index + 1, count=count) if count > 1 else None,
            },
            status=random.choice(["complete"] * 7 + ["aborted"]),
        )
        for index in range(count)
    ]
    if count > 1:
        runs.append(merge_shards({str(index): run for index, run in enumerate(runs)}))
    baseline = random.choice([None, redact(make_report(generated_records(random)))])
    is_expected = random.random() < 0.5
    return [redact(held_to_baseline(run, baseline, is_expected=is_expected)) for run in runs]


@pytest.mark.slow
def test_the_outputs_of_generated_runs_always_agree():
    seen = set()
    for seed in range(50):
        for run in generated_runs(Random(seed)):
            gates = fromstring(render_junit(run))[0].findall("testcase")
            problems = frozenset(child.tag for test in gates for child in test) - {"skipped"}
            forms = [run, evidence_of(run)]
            forms += [parse_document(encode_document(form), name="stored") for form in forms]
            [outputs] = {(exit_status(f), commit_state(f), verdict_of(f).level) for f in forms}
            assert (*outputs, problems) in AGREED, seed
            seen.add((*outputs, problems))
    assert seen == AGREED


def test_every_output_of_a_shard_says_that_floors_were_not_judged():
    for least in (0.5, 1):
        for render in (render_text, render_summary, render_html, render_junit):
            text = render(half_caught(least, SHARD))
            assert "not judged until the merge" in text
            assert "missed" not in text


@pytest.mark.parametrize("status", ["aborted", "interrupted"])
@pytest.mark.parametrize("risk", [0.1, 0.9])
def test_no_output_of_an_incomplete_run_judges_a_floor(status, risk):
    config = {"floors": {"screening.unsafe_allow_rate": Floor(max=0)}}
    records = [make_record("one", "block", risk)]
    run = redact(make_report(records, config=config, status=status, not_run=["two"]))
    assert [each.status for each in judged_floors(run)] == ["not_judged"]
    assert exit_status(run) == 3
    for render in (render_text, render_summary, render_html, render_junit):
        assert "not judged" in render(run)
        assert "merge" not in render(run)
