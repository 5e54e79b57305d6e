"""`corpus sample`: a sheet of a traffic run's cases for people to label."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from system1_action.analysis.changes.traffic import decided_twice
from system1_action.core.draws import Stratum
from system1_action.core.errors import Refusal
from system1_action.core.files import write_file
from system1_action.core.numbers import counted
from system1_action.core.splits import Split
from system1_action.corpus.exporting import sheet_suffix
from system1_action.corpus.labelling.drawing import by_decision, draw
from system1_action.corpus.labelling.sheets import encode_sample, keep_draw
from system1_action.corpus.loading import load_corpus
from system1_action.corpus.privacy import keep_out_of_git
from system1_action.runs.comparing import pair_reports
from system1_action.runs.documents import RedactedReport, Report
from system1_action.runs.storage import read_report


def write_sample(
    report: Path,
    other: Path | None,
    output: Path,
    *,
    corpus: str,
    size: int,
    plain: bool,
    seed: int,
    state: Path,
) -> list[str]:
    """Writes the sheet, and keeps its draw in `state`. Gives what to tell the user."""
    if plain and other:
        raise Refusal("--plain draws from all calls, not from disagreements. Give one report.")
    suffix, run = sheet_suffix(output), _traffic_report(report)
    strata: dict[Stratum, list[str]] = by_decision(run.records)
    answered = sum(map(len, strata.values()))
    if plain:
        strata, answered = {"plain": [*run.case_order]}, len(run.case_order)
    elif other:
        pairs = decided_twice(pair_reports(_traffic_report(other), run))
        differing = [new.case_id for old, new in pairs if old.predicted != new.predicted]
        strata, answered = {"disagreed": differing} if differing else {}, len(pairs)
    if not answered:
        runs = "both runs" if other else "the run"
        raise Refusal(f"{report}: no case was answered in {runs}. Run the same traffic again.")
    if not strata:
        raise Refusal(f"The runs agree on all {answered:,} cases. Sample one run by itself.")
    traffic = load_corpus(corpus)
    cases = {case.id: case for case in traffic.split(Split.TRAFFIC)}
    if any(
        record.case_id not in cases or cases[record.case_id].content_sha256 != record.case_sha256
        for record in run.records
    ) or not cases.keys() >= {*run.case_order}:
        raise Refusal(f"{corpus}: lacks cases that {report} ran. Give that run's --corpus.")

    drawn = replace(traffic, cases=draw(cases, strata, size, seed))
    content, kept = encode_sample(drawn, suffix), keep_draw(state, drawn)
    notes = keep_out_of_git(output) if traffic.private else []
    write_file(output, content)
    counts = Counter(case.drawn["stratum"] for case in drawn.cases if case.drawn)
    parts = ", ".join(f"{counts[s]:,} of {len(strata[s]):,} {s}" for s in sorted(strata))
    if unanswered := len(run.case_order) - answered:
        notes.append(f"Not drawn from: {counted(unanswered, 'case')} without an answer.")
    return [
        f"Wrote {counted(len(drawn.cases), 'row')} to {output}, in random order: {parts}.",
        *notes,
        f"They come from the run {report}. Keep {kept}, which knows how they were drawn.",
    ]


def _traffic_report(path: Path) -> Report | RedactedReport:
    report = read_report(path)
    if report.split.has_labels:
        raise Refusal(f"{path}: ran the {report.split} split. Give a run of --split traffic.")
    if report.config.is_partial:
        raise Refusal(f"{path}: is only a part of a run. Give the result of `system1 merge`.")
    return report
