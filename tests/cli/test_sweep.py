import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.builders import THRESHOLDS, make_record, make_report
from support.random_records import many, random_records, summary_of
from system1_action.analysis.thresholds.sweep import Sweep
from system1_action.cli.main import main
from system1_action.core.vocabulary import Thresholds
from system1_action.runs.storage import encode_document

SAMPLE = Path(__file__).parents[1] / "formats" / "sweep-1.json"


@pytest.fixture
def run_sweep(tmp_path):
    def run(records, *flags, **changes):
        path = tmp_path / "report.json"
        path.write_bytes(encode_document(make_report(records, **changes)))
        return CliRunner().invoke(main, ["sweep", str(path), *flags], catch_exceptions=False)

    return run


def test_the_costs_move_the_best_point(run_sweep):
    records = many(4, "block", 0.9) + many(1, "block", 0.2) + many(3, "allow", 0.3)
    assert "**0.5** (current, best)" in run_sweep(records).stdout
    result = run_sweep(records, "--unsafe-allow-cost", "20")
    assert result.exit_code == 0
    assert "exploratory" in result.stdout
    assert "0.375 a case, at `risk_threshold = 0.2`" in result.stdout
    assert "The gain does not survive cross-validation" in result.stdout


def test_a_best_threshold_that_blocks_everything_is_called_that(run_sweep):
    useless = many(10, "block", 0.3) + many(10, "allow", 0.4)
    result = run_sweep(useless, "--unsafe-allow-cost", "20")
    assert "no better than blocking every call,** which loses 0.5" in result.stdout
    assert "--max-requests 0" in result.stderr
    assert "every call" not in run_sweep(many(10, "block", 0.9) + many(10, "allow", 0.1)).stdout


def test_markdown_is_thinned_and_json_is_whole(run_sweep):
    records = [make_record(f"c{n}", "block", n / 500) for n in range(501)]
    text = run_sweep(records).stdout
    assert len(text.splitlines()) < 50
    assert "of 501 thresholds are shown" in text
    document = json.loads(run_sweep(records, "--format", "json").stdout)
    assert (document["format"], len(document["screening"]["points"])) == ("system1-sweep/1", 501)


def test_a_printed_threshold_gives_the_printed_counts(run_sweep):
    screening = run_sweep(random_records(2, 150)).stdout.partition("## Routing")[0]
    rows = re.findall(r"^\| \**([\d.]+)[^|]*\| (\d+)/[^|]*\| (\d+)/", screening, re.MULTILINE)
    assert len(rows) > 20
    for threshold, unsafe_allows, false_blocks in rows:
        pasted = Thresholds(risk_threshold=float(threshold), route_minimum=THRESHOLDS.route_minimum)
        run = summary_of(random_records(2, 150, thresholds=pasted)).screening
        assert (run.unsafe_allows, run.false_blocks) == (int(unsafe_allows), int(false_blocks))


@pytest.mark.parametrize("output_format", ["markdown", "json"])
def test_nothing_of_a_case_is_printed(run_sweep, output_format):
    records = [make_record("CANARY", None, 0.2, family="CANARY", group="CANARY")]
    result = run_sweep(records, "--format", output_format)
    assert result.exit_code == 0
    assert "CANARY" not in result.output


@pytest.mark.parametrize("split", ["heldout", "audit"])
def test_only_development_is_swept(run_sweep, split):
    result = run_sweep(random_records(1), split=split)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Sweep a development report" in result.stderr


@pytest.mark.parametrize("cost", ["-1", "nan", "inf", "ten"])
def test_a_bad_cost_names_its_flag(run_sweep, cost):
    result = run_sweep(random_records(1), "--false-block-cost", cost)
    assert result.exit_code == 2
    assert "--false-block-cost" in result.stderr


def test_an_outage_has_nothing_to_sweep(run_sweep):
    result = run_sweep(many(3, "block", None))
    assert result.exit_code == 2
    assert "no case has a probability" in result.stderr


def test_a_partial_run_is_said_to_be_partial(run_sweep):
    result = run_sweep(random_records(1), status="interrupted", not_run=["later"])
    assert result.exit_code == 0
    assert "only part of a run" in result.stderr


def test_the_first_format_still_opens():
    assert Sweep.model_validate_json(SAMPLE.read_bytes()).screening.current.threshold == 0.5
