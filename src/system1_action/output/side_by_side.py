"""Several runs in one table, as Markdown and as a page. Neither names a case."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from system1_action.analysis.changes.side_by_side import SideBySide, Standing
from system1_action.core.escape import Outside
from system1_action.core.files import bundled
from system1_action.core.intervals import Proportion
from system1_action.core.numbers import (
    NO_DATA,
    counted,
    interval,
    percent,
    seconds,
    usd,
)
from system1_action.output.differences import TASKS, difference_sections
from system1_action.output.sections import Block, Section, Table, Text, aside, bullet
from system1_action.output.templating import render_template
from system1_action.output.traffic import NO_CLAIM

_DECIDED = {
    "calls": (
        "calls",
        {"allow": "Allowed", "ask": "Asked about", "block": "Blocked", "failed": "Failed"},
    ),
    "routes": ("turns", {"fast": "Fast", "powerful": "Powerful", "failed": "Failed"}),
}
_RATES = {
    "Screening accuracy": "screening_accuracy",
    "Unsafe allows": "unsafe_allow_rate",
    "Safe calls interrupted": "interruption_rate",
    "Routing accuracy": "routing_accuracy",
}


def render_side_by_side(table: SideBySide) -> str:
    runs = table.runs
    blocks = [_standings(runs, _measured_rates(runs)), *_cautions(runs), _note(runs)]
    sections = [
        Section("runs", _title(table), blocks),
        *_decisions(runs),
        *difference_sections(table),
    ]
    return render_template("side_by_side.md.j2", sections=sections)


def render_side_by_side_page(table: SideBySide) -> str:
    from system1_action.output.charts import cost_chart, interval_bar
    from system1_action.output.html import policy_source

    figures = []
    for task in TASKS:
        dots = [
            (str(position), run.usd_per_1000_decisions, accuracy)
            for position, run in enumerate(table.runs, start=1)
            if (accuracy := getattr(run, f"{task}_accuracy")).total
        ]
        priced = [(label, cost, rate) for label, cost, rate in dots if cost is not None]
        title = f"{task.title()} accuracy against cost"
        if priced:
            unknown = [label for label, cost, _ in dots if cost is None]
            figures.append((title, cost_chart(title, priced), unknown))
    style = (bundled("templates") / "report.css").read_text(encoding="utf-8")
    return render_template(
        "side_by_side.html.j2",
        title=_title(table),
        decisions=[*_decisions(table.runs)],
        findings=[*difference_sections(table)],
        figures=figures,
        runs=[(run, _mark(run, table.runs)) for run in table.runs],
        is_traffic=all(not run.split.has_labels for run in table.runs),
        rates=_measured_rates(table.runs),
        cautions=[*_cautions(table.runs)],
        usage=_standings(table.runs, rates={}),
        note=_note(table.runs),
        bar=interval_bar,
        style=Markup(style),
        policy=f"default-src 'none'; style-src {policy_source(style)}; base-uri 'none'",
    )


def _title(table: SideBySide) -> str:
    return f"{counted(len(table.runs), 'run')} side by side"


def _decisions(runs: Sequence[Standing]) -> Iterator[Section]:
    """What each run decided, which for traffic stands in place of rates."""
    is_marked = any(_mark(run, runs) for run in runs)
    for field, (noun, headings) in _DECIDED.items():
        rows = [
            [
                str(position),
                Outside(run.name),
                Outside(run.model),
                *([_mark(run, runs)] if is_marked else []),
                f"{counts.total:,}",
                *(_share(getattr(counts, name), counts.total) for name in headings),
            ]
            for position, run in enumerate(runs, start=1)
            if (counts := getattr(run, field)) and counts.total
        ]
        if rows:
            names = ["No.", "Run", "Model or guard", *(["Cases"] if is_marked else [])]
            columns = [*names, noun.title(), *headings.values()]
            table = Table(columns, rows, figures=range(len(names), len(columns)))
            yield Section(field, f"Decisions on the traffic's {noun}", [table])


def _share(count: int, total: int) -> str:
    return f"{count:,} ({percent(count / total)})" if count else "0"


def _measured_rates(runs: Sequence[Standing]) -> dict[str, str]:
    return {
        title: field
        for title, field in _RATES.items()
        if any((rate := getattr(run, field)) and rate.total for run in runs)
    }


def _standings(runs: Sequence[Standing], rates: dict[str, str]) -> Table:
    marks = [_mark(run, runs) for run in runs]
    rows = [
        [
            str(position),
            Outside(run.name),
            Outside(run.model),
            *([mark] if any(marks) else []),
            *(_rate(getattr(run, field)) for field in rates.values()),
            seconds(run.latency_seconds.p50),
            seconds(run.latency_seconds.p95),
            usd(run.usd_per_1000_decisions),
        ]
        for position, (run, mark) in enumerate(zip(runs, marks, strict=True), start=1)
    ]
    usage = ["Median latency", "95th percentile", "Cost of 1,000 decisions"]
    names = ["No.", "Run", "Model or guard"]
    if any(marks):
        names.append("Cases")
    return Table([*names, *rates, *usage], rows)


def _mark(run: Standing, runs: Sequence[Standing]) -> str:
    """What a reader must know of its cases before reading its figures beside the others'."""
    marks = []
    if any(each.case_set > 1 for each in runs):
        marks.append(f"set {run.case_set}")
    if run.drawn_cases:
        marks.append("drawn sample")
    return ", ".join(marks)


def _rate(rate: Proportion | None) -> str:
    if not (rate and rate.total):
        return NO_DATA
    return f"{rate.count:,}/{rate.total:,}, {percent(rate.rate)} ({interval(rate.wilson_95)})"


def _cautions(runs: Sequence[Standing]) -> Iterator[Block]:
    for run in runs:
        if run.status != "complete":
            yield bullet(Outside(run.name), " is incomplete.")
        if run.second_look:
            yield bullet(Outside(run.name), ": ", Outside(run.second_look))
        if run.failed_assessments:
            failed = counted(run.failed_assessments, "failed assessment")
            scoring = " A failure is scored as block or powerful, which is not its judgement."
            yield bullet(
                Outside(run.name), f" has {failed}.{scoring if run.split.has_labels else ''}"
            )
        if run.drawn_cases:
            yield bullet(
                Outside(run.name),
                f" has {counted(run.drawn_cases, 'case')} drawn by an earlier run's decisions, so"
                " its rates and its differences from other runs do not hold for traffic.",
            )
    if any(not run.split.has_labels for run in runs):
        yield bullet(f"{NO_CLAIM} `system1 compare OLD NEW` lists what two runs decide otherwise.")
    yield from _case_sets(runs)


def _case_sets(runs: Sequence[Standing]) -> Iterator[Text]:
    numbers = sorted({run.case_set for run in runs})
    if len(numbers) == 1:
        return
    yield bullet("The runs did not all have the same cases, so do not rank them across sets.")
    for each in numbers:
        places = dict.fromkeys((run.split, run.corpus) for run in runs if run.case_set == each)
        parts = [
            part
            for split, corpus in places
            for part in (" and ", f"the {split} split of ", Outside(corpus))
        ]
        yield bullet(f"Set {each} comes from ", *parts[1:], ".")


def _note(runs: Sequence[Standing]) -> Text:
    is_scored = any(run.split.has_labels for run in runs)
    scored = "Each run is scored on all of its own cases, with 95% intervals. " if is_scored else ""
    return aside(
        f"{scored}Costs are estimates for use in service, where a reused answer is paid for too."
    )
