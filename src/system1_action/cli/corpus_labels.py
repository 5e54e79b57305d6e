"""`system1 corpus sample` and `add`."""

import stat
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from system1_action.analysis.changes.traffic import decided_twice
from system1_action.cli.corpus_import import count_table
from system1_action.cli.help import next_step
from system1_action.cli.options import FILE
from system1_action.cli.recent import Recent
from system1_action.core.draws import Stratum
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.core.files import write_file
from system1_action.core.numbers import counted
from system1_action.core.splits import Split
from system1_action.corpus.cases import Case, Corpus
from system1_action.corpus.exporting import sheet_suffix
from system1_action.corpus.importing.tables import DEFAULT_SEED
from system1_action.corpus.labelling.adding import place
from system1_action.corpus.labelling.bounds import bound_sentences
from system1_action.corpus.labelling.drawing import by_decision, draw
from system1_action.corpus.labelling.sheets import encode_sample, keep_draw, read_labels
from system1_action.corpus.loading import TRAFFIC, bundled_corpora, load_corpus, save_corpus
from system1_action.corpus.privacy import keep_copy_out_of_git, keep_out_of_git
from system1_action.corpus.splitting import parse_shares
from system1_action.runs.comparing import pair_reports

if TYPE_CHECKING:
    from system1_action.runs.documents import RedactedReport, Report

_POLICY = "Not stated: the labels were given in a sheet of sampled traffic."
_state_option = click.option(
    "--state",
    type=FILE,
    default=TRAFFIC.parent,
    show_default=True,
    help="The folder that remembers the runs, and how each sheet was drawn.",
)


@click.command("sample")
@click.argument("report", type=FILE, required=False)
@click.argument("other", type=FILE, required=False)
@click.option("--output", required=True, type=FILE, help="A new .csv, .tsv or .xlsx file.")
@click.option("--corpus", default=str(TRAFFIC), show_default=True, help="The run's corpus.")
@click.option("--size", type=click.IntRange(4), default=150, show_default=True, help="Most rows.")
@click.option(
    "--plain",
    is_flag=True,
    help="Draw from all calls alike, as a certified threshold and [traffic] need. It takes many "
    "more rows to find rare unsafe calls.",
)
@click.option("--seed", default=DEFAULT_SEED, show_default=True, help="For the draw.")
@_state_option
def sample(
    report: Path | None,
    other: Path | None,
    output: Path,
    corpus: str,
    size: int,
    plain: bool,
    seed: int,
    state: Path,
) -> None:
    """Write a sheet of traffic to label, with the decisions hidden.

    It draws equally from the calls that REPORT allowed and stopped. With OTHER, it draws from
    those on which the two runs disagree. REPORT is by default the newest run of traffic.
    """
    if plain and other:
        raise Refusal("--plain draws from all calls, not from disagreements. Give one report.")
    report = report or Recent(state).latest(Split.TRAFFIC)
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
    lines = [
        f"Wrote {counted(len(drawn.cases), 'row')} to {output}, in random order: {parts}.",
        *notes,
        f"They come from the run {report}. Keep {kept}, which knows how they were drawn.",
    ]
    click.echo(log_text("\n".join(lines)))
    # Among drawn cases, a plain sample would no longer be one.
    name = "plain.json" if plain else "labelled.json"
    target = ["--corpus" if not plain and Path(name).exists() else "--output", name]
    words = ["corpus", "add", output, *target, *["--state", state] * (state != TRAFFIC.parent)]
    next_step("fill in the column `label`, and take the sheet back", words)


def _traffic_report(path: Path) -> "Report | RedactedReport":
    from system1_action.runs.storage import read_report

    report = read_report(path)
    if report.split.has_labels:
        raise Refusal(f"{path}: ran the {report.split} split. Give a run of --split traffic.")
    if report.config.is_partial:
        raise Refusal(f"{path}: is only a part of a run. Give the result of `system1 merge`.")
    return report


@click.command("add")
@click.argument("sheet", type=FILE)
@click.option("--corpus", help="A corpus to add to. It is changed, unless --output is given.")
@click.option("--output", type=FILE, help="A new corpus to write.")
@click.option(
    "--shares",
    default="development=50,heldout=50",
    show_default=True,
    help="For conversations that are in no split yet.",
)
@click.option("--seed", default=DEFAULT_SEED, show_default=True, help="For the splits.")
@click.option("--allow-git", is_flag=True, help="Do not keep the corpus out of git.")
@_state_option
def add(
    sheet: Path,
    corpus: str | None,
    output: Path | None,
    shares: str,
    seed: int,
    allow_git: bool,
    state: Path,
) -> None:
    """Take a labelled sample into a new or an existing corpus."""
    if output is None and (corpus is None or corpus in bundled_corpora()):
        raise Refusal("Name a new corpus with --output, or one of your own with --corpus.")
    target = output or Path(str(corpus))
    if output and output.suffix.lower() != ".json":
        raise Refusal(f"{output}: a corpus is one JSON file. Give --output a name ending in .json.")
    drawn, labelled = read_labels(sheet, state)
    base = load_corpus(corpus) if corpus else _empty_corpus(target.stem, drawn)
    is_private = base.private or (drawn.private and not allow_git)
    if is_private and not base.private and output is None:
        raise Refusal(
            f"{corpus}: may be in git, and the sample holds text from your logs. Write a private "
            "copy with --output, or agree with --allow-git."
        )
    added, passed_over = place(
        [*map(_for_a_corpus, labelled)], base.cases, parse_shares(shares), seed
    )
    passed_over["Rows with no label, skipped"] = len(drawn.cases) - len(labelled)
    policy = {case.task: _POLICY for case in added} | base.label_policy
    grown = replace(base, label_policy=policy, private=is_private, cases=[*base.cases, *added])
    lines = [f"Added {counted(len(added), 'case')} to {target}."]
    lines += count_table(added) if added else []
    lines += [f"{reason}: {count:,}." for reason, count in passed_over.items() if count]
    if output:
        lines += save_corpus(output, grown)
    elif added:
        mode = stat.S_IMODE(target.stat().st_mode)
        lines += save_corpus(target.resolve(), grown, overwrite=True)
        target.chmod(mode)
        lines.append("The corpus has changed, so a held-out run needs a new development run.")
    if drawn.private and not allow_git:
        lines += keep_copy_out_of_git(sheet)
    click.echo(log_text("\n".join([*lines, *bound_sentences(drawn.cases, labelled)])))
    next_step("see what these cases can show", ["corpus", "check", target])


def _for_a_corpus(case: Case) -> Case:
    """No decision chose a plain sample, so its cases are like any others."""
    return replace(case, drawn=None) if case.drawn and case.drawn["stratum"] == "plain" else case


def _empty_corpus(version: str, drawn: Corpus) -> Corpus:
    return Corpus(
        version=version[:200],
        provenance=f"A labelled sample of the traffic in {drawn.version}.",
        label_policy={case.task: _POLICY for case in drawn.cases},
        cases=[],
    )
