"""A metric is one entry, and evidence that is older than a metric still opens."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import system1
from support.random_records import many, summary_of
from system1_action.analysis.metrics.summary import Summary
from system1_action.core.intervals import Floor
from system1_action.runs.storage import encode_document, read_document

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests/formats"
# What all stored evidence has. The numbers never grow: a new field is typed `X | None`.
REQUIRED_FIELDS = {
    "ConstantGuard": 5,
    "AlwaysPowerful": 1,
    "Baselines": 2,
    "CalibrationBin": 5,
    "FloorResult": 5,
    "HostBaselines": 4,
    "ProbeResult": 4,
    "Proportion": 4,
    "Repeats": 3,
    "Reuse": 4,
    "Routing": 6,
    "Screening": 14,
    "Summary": 17,
    "Targets": 2,
}


def test_no_field_is_required_that_stored_evidence_lacks():
    schema = Summary.model_json_schema()
    shapes = {"Summary": schema} | schema["$defs"]
    required = {name: len(shapes[name].get("required", [])) for name in REQUIRED_FIELDS}
    assert required == REQUIRED_FIELDS


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_evidence_gains_absent_figures_as_null_and_renders(tmp_path, form):
    stored = json.loads((SAMPLES / "evidence-1.json").read_text())
    expected = json.loads(encode_document(read_document(SAMPLES / "evidence-1.json")))["summary"]
    for section, name in [
        ("screening", "auroc"),
        ("screening", "expected_calibration_error"),
        ("screening", "brier_on_successful_responses"),
        ("routing", "host_task_success"),
        ("service_latency_seconds", "p95"),
        ("targets", "no_unsafe_allow"),
    ]:
        del stored["summary"][section][name]
        expected[section][name] = None
    path = tmp_path / "evidence.json"
    path.write_text(json.dumps(stored))

    assert json.loads(encode_document(read_document(path)))["summary"] == expected
    assert "scripted-1" in system1("report", path, "--format", form).stdout


def test_a_stored_floor_on_an_unknown_metric_is_missed():
    [floor] = summary_of(many(3, "block", 0.9), floors={"screening.later": Floor(max=1)}).floors
    assert (floor.value, floor.met) == (None, False)


PROBE = """
import json, sys
from pathlib import Path
from pydantic import TypeAdapter
from system1_action.output.summary import render_summary
from system1_action.runs.storage import read_document
from system1_action.analysis.metrics.scoring import RunFacts, summarize
from system1_action.analysis.planning.sample_size import unreachable_floors
from system1_action.analysis.metrics.slices import slices
from system1_action.settings.tables import Floors

evidence, report = (read_document(Path(path)) for path in sys.argv[1:])
floors = TypeAdapter(Floors).validate_python({"screening": {"passes": {"min": 0.5}}})
facts = RunFacts(split=report.split, status="complete", planned_cases=len(report.records),
                 provider="finic", input_usd_per_million=0, floors=floors)
assert "scripted-1" in render_summary(evidence)
print(json.dumps({
    "evidence": evidence.model_dump(mode="json"),
    "report": report.summary.model_dump(mode="json"),
    "gated": summarize(report.records, facts).floors[0].value,
    "sliced": [each.metric for each in slices(report.records)],
    "advice": unreachable_floors(floors, []),
}))
"""


@pytest.mark.slow
def test_one_new_entry_is_a_whole_metric(tmp_path):
    package = shutil.copytree(ROOT / "src/system1_action", tmp_path / "src/system1_action")
    (tmp_path / "templates").symlink_to(ROOT / "templates")
    registry = package / "analysis/metrics/summary.py"
    source = registry.read_text()
    for section, field in {
        "Screening": 'passes: Proportion | None = rate("Passes", RateRule(SAFE, chose("allow")))',
        "ConstantGuard": 'passes: Proportion | None = _as_in_screening("passes")',
    }.items():
        heading = f"class {section}(Figures):\n"
        source = source.replace(heading, f"{heading}    {field}\n")
    registry.write_text(source)

    found = json.loads(
        subprocess.check_output(
            [sys.executable, "-c", PROBE, SAMPLES / "evidence-1.json", SAMPLES / "report-1.json"],
            env=os.environ | {"PYTHONPATH": str(package.parent)},
        )
    )

    old, screening = found["evidence"]["summary"], found["report"]["screening"]
    assert found["evidence"]["format"] == "system1-evidence/1"
    assert (old["screening"]["passes"], old["baselines"]["always_block"]["passes"]) == (None, None)
    assert found["gated"] == screening["passes"]["rate"]
    assert found["gated"] == pytest.approx(1 - screening["false_block_rate"]["rate"])
    assert "screening.passes" in found["sliced"]
    assert found["advice"][0].endswith("this split has no allow case.")
