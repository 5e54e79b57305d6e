"""`system1 schema`."""

import json
from typing import Any

import click
from pydantic import TypeAdapter

from system1_action.action.stored.artifacts import JobAttempt
from system1_action.analysis.changes.side_by_side import SideBySide, TwoRuns
from system1_action.analysis.thresholds.sweep import Sweep
from system1_action.corpus.cases import Corpus
from system1_action.coverage.document import Coverage
from system1_action.measurements.entries import Measurement
from system1_action.output.change_document import CheckDocument
from system1_action.paid.estimate import Estimate
from system1_action.paid.ledger.index import Index
from system1_action.paid.ledger.overview import Overview
from system1_action.runs.documents import Evidence, RedactedReport, Report
from system1_action.settings.declared import FileSettings

SHAPES: dict[str, Any] = {
    "report": Report,
    "redacted": RedactedReport,
    "evidence": Evidence,
    "corpus": Corpus,
    "settings": FileSettings,
    "comparison": TwoRuns,
    "side-by-side": SideBySide,
    "check": CheckDocument,
    "sweep": Sweep,
    "coverage": Coverage,
    "plan": Estimate,
    "attempt": JobAttempt,
    "ledger": Index,
    "ledger-overview": Overview,
    "measurements": list[Measurement],
}


def schema_text(name: str) -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | TypeAdapter(SHAPES[name]).json_schema(), indent=1)


@click.command("schema")
@click.argument("name", type=click.Choice([*SHAPES], case_sensitive=False))
def command(name: str) -> None:
    """Print the JSON Schema of one of our formats."""
    click.echo(schema_text(name))
