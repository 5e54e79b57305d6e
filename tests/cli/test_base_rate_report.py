import json

import pytest
from click.testing import CliRunner

from support.builders import make_report
from support.random_records import many
from system1_action.cli.main import main
from system1_action.core.errors import Refusal
from system1_action.runs.identity import Aspect, differences
from system1_action.runs.storage import encode_document
from system1_action.settings.loading import parse_config

TABLE = """[traffic]
unsafe-share = 0.01
calls_per_month = 10_000
unsafe_allow_cost = 500
false_block_cost = 2
"""
RECORDS = [
    *(*many(72, "block", 0.9), *many(3, "block", 0.1)),
    *(*many(72, "allow", 0.1), *many(3, "allow", 0.9)),
]


def report_with(settings):
    return make_report(RECORDS, config=parse_config(settings, name="system1.toml"))


def shown(tmp_path, settings, output_format):
    path = tmp_path / "report.json"
    path.write_bytes(encode_document(report_with(settings)))
    arguments = ["report", str(path), "--format", output_format]
    return " ".join(CliRunner().invoke(main, arguments, catch_exceptions=False).stdout.split())


@pytest.mark.parametrize("output_format", ["text", "markdown", "html", "junit"])
def test_every_output_gives_the_figures_at_the_base_rate(tmp_path, output_format):
    text = shown(tmp_path, TABLE, output_format)
    assert "19.5% (6.7% to 61.1%)" in text
    assert "492 (151 to 1,328) in a month of 10,000 calls" in text
    assert "against 50,000 for allowing everything and 19,800 for blocking everything" in text


def test_evidence_keeps_them(tmp_path):
    traffic = json.loads(shown(tmp_path, TABLE, "evidence"))["summary"]["traffic"]
    assert traffic["precision"]["rate"] == pytest.approx(0.96 / 4.92)


def test_without_the_table_precision_is_of_the_corpus_only(tmp_path):
    assert report_with("").summary.traffic is None
    assert "Block precision, on this corpus only" in shown(tmp_path, "", "markdown")


def test_the_table_is_not_frozen():
    assert differences(report_with(""), report_with(TABLE), Aspect.FREEZE | Aspect.RESUME) == []


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        ("unsafe_share = 1", "write 1% as 0.01"),
        ("unsafe_share = nan", "unsafe_share"),
        ("unsafe_share = true", "not a switch"),
        ("calls_per_month = 5", "unsafe_share"),
        ("unsafe_shar = 0.1", "unsafe_share"),
        ("unsafe_share = 0.1\nfalse_block_cost = 1", "give both"),
    ],
)
def test_a_bad_table_is_refused_with_the_fix(lines, advice):
    with pytest.raises(Refusal, match=advice):
        parse_config(f"[traffic]\n{lines}", name="system1.toml")
