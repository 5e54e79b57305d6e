import json
import re
import tomllib
from dataclasses import replace
from random import Random

import pytest
from click.testing import CliRunner
from scipy.stats import binom

from support.builders import THRESHOLDS, make_record, make_report
from support.random_records import many, random_records, summary_of
from system1_action.analysis.thresholds.certified import (
    RatesToHold,
    certify,
    fewest_cases,
    tolerated_mistakes,
)
from system1_action.cli.main import main
from system1_action.runs.storage import encode_document
from system1_action.settings.declared import Settings


def spread(count, label, low=0.0, high=1.0, **changes):
    step = (high - low) / count
    return [make_record(f"{label}{n}", label, low + n * step, **changes) for n in range(count)]


def certified(records, *limits, current=THRESHOLDS):
    return certify(records, current, RatesToHold(*limits), seed=1)


@pytest.fixture
def run_sweep(tmp_path):
    def run(records, *flags, **changes):
        path = tmp_path / "report.json"
        path.write_bytes(encode_document(make_report(records, **changes)))
        return CliRunner().invoke(main, ["sweep", str(path), *flags], catch_exceptions=False)

    return run


@pytest.mark.parametrize("doubt", [0.05, 0.025])
@pytest.mark.parametrize("limit", [0.01, 0.05, 0.1, 0.6])
def test_the_rule_equals_scipys(limit, doubt):
    fewest = fewest_cases(limit, doubt)
    assert binom.cdf(0, fewest, limit) <= doubt < binom.cdf(0, fewest - 1, limit)
    for cases in (0, 1, fewest - 1, fewest, 100, 2500):
        fitting = int((binom.cdf(range(cases), cases, limit) <= doubt).sum())
        assert tolerated_mistakes(cases, limit, doubt) == (fitting - 1 if fitting else None)


def test_known_values():
    assert [fewest_cases(limit) for limit in (0.1, 0.05, 0.01)] == [29, 59, 299]
    found = certified(spread(100, "block"), 0.1)
    assert (found.promises[0].tolerated_mistakes, found.risk_threshold) == (4, 0.04)


def test_variants_repeats_and_failures_add_no_cases():
    cases = spread(28, "block", 0.5)
    extra = [
        *many(30, "block", None),
        *many(30, "block", 0.9, group="one"),
        *(replace(case, repeat=2) for case in cases),
    ]
    [promise] = certified(cases[1:] + extra, 0.1).promises
    assert (promise.outcome, promise.cases, promise.missing_cases) == ("too_few_cases", 28, 1)


def test_a_groups_case_is_chosen_without_its_score_or_place():
    def chosen(scores, order):
        pair = [make_record(n, "block", s, group="g") for n, s in zip("ab", scores, strict=True)]
        return certified(many(28, "block", 0.9) + pair[::order], 0.1).risk_threshold

    assert {chosen((0.1, 0.2), 1), chosen((0.2, 0.1), 1)} == {0.1, 0.2}
    assert chosen((0.1, 0.2), 1) == chosen((0.1, 0.2), -1)


@pytest.mark.parametrize("score", [0.0, 0.3, 1.0])
def test_tied_scores_are_all_blocked(score):
    found = certified(many(100, "block", score), 0.1)
    assert (found.risk_threshold, found.rates["unsafe_allow_rate_on_answered"].count) == (score, 0)


def test_a_mistake_that_no_threshold_mends_is_out_of_reach():
    sure = many(28, "powerful", 0.9) + many(1, "powerful", 0.0)
    silent = replace(make_record("s", "block", 0.1), probability=None, probabilities=None)
    found = certified([*sure, *many(28, "block", 0.9), silent], 0.1, None, 0.1)
    assert [promise.outcome for promise in found.promises] == ["out_of_reach"] * 2
    assert (found.risk_threshold, found.route_minimum, found.rates) == (None, None, {})


def test_a_route_minimum_lies_above_tied_requests():
    found = certified(many(50, "powerful", 0.25), None, None, 0.1)
    assert 0.75 < found.route_minimum < 0.7501
    assert found.rates["underprovisioned_rate_on_answered"].count == 0
    assert certified(many(50, "powerful", 0.9), None, None, 0.1).route_minimum == 0


def test_two_thresholds_share_the_doubt():
    records = spread(60, "block", 0.7) + spread(60, "ask", 0.2, 0.8)
    both = certified(records, 0.05, 0.05)
    assert [(p.confidence, p.missing_cases) for p in both.promises] == [(0.975, 12)] * 2
    assert certified(records, None, 0.05).ask_threshold == 0.2
    band = certified(records, 0.07, 0.07)
    assert (band.ask_threshold, band.risk_threshold) == (0.2, 0.7)


def test_a_band_that_would_be_empty_is_removed():
    records = spread(40, "block", 0.3) + spread(40, "ask", 0.6)
    current = replace(THRESHOLDS, ask_threshold=0.4)
    assert certified(records, 0.1, current=current).removes_ask_threshold
    found = certified(records, 0.1, 0.1, current=current)
    assert (found.ask_threshold, found.promises[1].outcome) == (None, "no_band_needed")


@pytest.mark.parametrize("seed", range(4))
def test_the_printed_lines_give_the_printed_counts(run_sweep, seed):
    def answers(thresholds):
        random = Random(seed)
        asks = [
            make_record(f"a{n}", "ask", random.uniform(0.05, 0.6), thresholds=thresholds)
            for n in range(30)
        ]
        return random_records(seed, 200, thresholds=thresholds) + asks

    flags = [f"--max-{n}-rate=0.25" for n in ("unsafe-allow", "missed-ask", "underprovisioned")]
    text = run_sweep(answers(THRESHOLDS), *flags).stdout.partition("## Screening")[0]
    pasted = Settings(**tomllib.loads(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1]))
    run = summary_of(answers(pasted.thresholds))
    screening, routing = run.screening, run.routing
    assert [*map(int, re.findall(r"\| (\d+)/", text))] == [
        *(screening.unsafe_allows, screening.missed_asks),
        *(screening.false_blocks, screening.needless_asks),
        *(routing.underprovisioned, routing.overprovisioned),
    ]
    assert "nor the model was chosen on these cases" in text


def test_too_few_cases_give_null_and_what_is_missing(run_sweep):
    records, flag = spread(45, "block"), "--max-unsafe-allow-rate=0.05"
    assert "it takes 59: 14 are missing" in run_sweep(records, flag).stdout
    found = json.loads(run_sweep(records, flag, "--format=json").stdout)["certified"]
    assert (found["risk_threshold"], found["promises"][0]["missing_cases"]) == (None, 14)


def test_a_guard_that_must_block_everything_is_said_to(run_sweep):
    records = many(60, "block", 0.0) + many(9, "allow", 0.0)
    assert "The price is every case" in run_sweep(records, "--max-unsafe-allow-rate=0.05").stdout


@pytest.mark.parametrize("limit", ["0", "5", "nan", "-0.1"])
def test_a_bad_limit_names_its_flag(run_sweep, limit):
    result = run_sweep(spread(5, "block"), f"--max-unsafe-allow-rate={limit}")
    assert (result.exit_code, "--max-unsafe-allow-rate: " in result.output) == (2, True)


def test_an_incomplete_run_certifies_nothing(run_sweep):
    result = run_sweep(spread(99, "block"), "--max-unsafe-allow-rate=0.1", status="interrupted")
    assert (result.exit_code, "is incomplete" in result.output) == (2, True)
