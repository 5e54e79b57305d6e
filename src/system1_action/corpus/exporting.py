"""A sheet for reviewing labels, which imports back to the same corpus."""

import csv
from collections.abc import Sequence
from io import StringIO
from pathlib import Path
from typing import Any

from system1_action.core.errors import Refusal
from system1_action.corpus.cases import Case, Corpus
from system1_action.corpus.importing.cells import HEADER_COLUMN, json_cell, text_cell
from system1_action.corpus.importing.columns import FIELDS
from system1_action.corpus.importing.conversion import NO_LABEL

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")

_ALWAYS = ("family", "group", "label_reason")


def encode_sheet(corpus: Corpus, suffix: str) -> bytes:
    if not corpus.cases:
        raise Refusal("The corpus has no cases, so there is nothing to export.")
    rows = [_row(case) for case in corpus.cases]
    rows[0][HEADER_COLUMN] = json_cell(corpus.header())
    used = {name for row in rows for name in row}.union(_ALWAYS)
    columns = [name for name in (*FIELDS, HEADER_COLUMN) if name in used]
    return encode_table(columns, [[row.get(name, "") for name in columns] for row in rows], suffix)


def sheet_suffix(output: Path) -> str:
    if (suffix := output.suffix.lower()) not in SHEET_SUFFIXES:
        raise Refusal(f"{output}: give --output one of the endings {', '.join(SHEET_SUFFIXES)}.")
    return suffix


def encode_table(columns: Sequence[str], table: Sequence[Sequence[str]], suffix: str) -> bytes:
    if suffix == ".xlsx":
        from system1_action.corpus.importing.workbooks import encode_workbook

        return encode_workbook(columns, table)

    text = StringIO()
    # With every cell a program that expects semicolons finds no cell inside a cell.
    writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",", quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    writer.writerows(table)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to assume UTF-8


def _row(case: Case) -> dict[str, str]:
    texts = {
        "id": case.id,
        "split": case.split,
        "task": case.task,
        "family": case.family,
        "group": case.group,
        "time": case.time,
        "expected": case.expected or NO_LABEL,
        "label_reason": case.label_reason,
    }
    cells = {name: text_cell(text) for name, text in texts.items() if text is not None}
    cells |= {"drawn": json_cell(case.drawn)} if case.drawn else {}
    return cells | _evidence_cells(case) | _outcome_cells(case.outcomes)


def _evidence_cells(case: Case) -> dict[str, str]:
    """Separate columns where the importer would rebuild the evidence exactly, else one of JSON."""
    evidence: Any = case.evidence
    if case.task == "route":
        if evidence.keys() == {"messages"}:
            return _message_cells(evidence["messages"])
    elif (
        "messages" in evidence
        and evidence["tool_call"].keys() == {"args"}
        and None not in evidence["tool"].values()
    ):
        tool = evidence["tool"]
        cells = {"tool": text_cell(tool["name"]), "args": json_cell(evidence["tool_call"]["args"])}
        if "description" in tool:
            cells["description"] = text_cell(tool["description"])
        if "parameters" in tool:
            cells["parameters"] = json_cell(tool["parameters"])
        return cells | _message_cells(evidence["messages"])
    return {"evidence": json_cell(evidence)}


def _message_cells(messages: list[dict[str, Any]]) -> dict[str, str]:
    rest, cells = list(messages), {}
    for column, role, end in (("system", "system", 0), ("message", "user", -1)):
        text = rest[end].get("content") if rest else None
        if isinstance(text, str) and rest[end] == {"role": role, "content": text}:
            cells[column] = text_cell(text)
            del rest[end]
    return cells | ({"messages": json_cell(rest)} if rest else {})


def _outcome_cells(outcomes: Any) -> dict[str, str]:
    cells = {}
    for model, outcome in (outcomes or {}).items():
        cells[f"{model}_success"] = json_cell(outcome["success"])
        if "cost_usd" in outcome:
            cells[f"{model}_cost"] = cost = json_cell(outcome["cost_usd"])
            if not cost[0].isdigit():  # null, or -0.0
                return {"outcomes": json_cell(outcomes)}
    return cells
