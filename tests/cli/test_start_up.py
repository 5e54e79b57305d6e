"""A plain paid run loads only what it uses. Imports are most of a short run's time."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from support.command import read, run, run_arguments
from support.fake_provider import KEY
from support.suites import corpus_flags, numbered_cases
from system1_action.runs.storage import read_report

LIBRARIES = ("github", "ijson", "jinja2", "jsonschema", "nacl", "numpy", "openpyxl", "pyrage")
LIBRARIES += ("requests", "rich", "svg", "tenacity", "tqdm")
OURS = (
    *("action", "check", "coverage", "github", "measurements", "scaffold"),
    *("analysis.changes.side_by_side", "analysis.planning.power", "analysis.planning.reach"),
    *("corpus.importing", "corpus.labelling", "output.templating"),
    *("paid.agent_update", "paid.audit", "paid.estimate", "paid.stopping"),
    *("subjects.agents", "subjects.external", "subjects.hooks", "subjects.shell_forms"),
)
REPORTING_AT_EXIT = """
import atexit, pathlib, sys
from system1_action.__main__ import start

def report():
    from system1_action.runs.documents import Report

    pathlib.Path("modules").write_text(" ".join(sys.modules))
    pathlib.Path("has schema").write_text(str(Report.__pydantic_complete__))

atexit.register(report)
start()
"""


def test_a_plain_run_imports_nothing_that_it_does_not_use(provider):
    arguments = run_arguments(provider, *corpus_flags(numbered_cases(2)))
    command = [sys.executable, "-c", REPORTING_AT_EXIT, *map(str, arguments)]
    subprocess.run(command, env=os.environ | {"FINIC_API_KEY": KEY}, check=True)

    loaded = {*Path("modules").read_text().split()}
    assert "system1_action.paid.meter.wire" in loaded
    assert not loaded & {*LIBRARIES, *(f"system1_action.{name}" for name in OURS)}
    assert Path("has schema").read_text() == "False"


def test_each_module_that_is_kept_out_exists():
    assert [name for name in OURS if not find_spec(f"system1_action.{name}")] == []


def test_a_report_written_part_by_part_is_what_its_schema_would_write(provider):
    flags = corpus_flags(numbered_cases(4))
    run(provider, *flags, output="old.json")
    run(provider, *flags, "--baseline", "old.json")

    report = read_report(Path("report.json"))
    assert report.comparison
    assert [*read().items()] == [*report.model_dump(mode="json").items()]
