"""Runs side by side, as text, as Markdown and as a page."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from system1_action.analysis.changes.side_by_side import Standing
from system1_action.core.files import bundled
from system1_action.core.intervals import Proportion
from system1_action.core.mistakes import LET_THROUGH
from system1_action.core.numbers import (
    NO_DATA,
    counted,
    interval,
    percent,
    seconds,
    usd,
)
from system1_action.output.comparison import Compared
from system1_action.output.differences import difference_sections
from system1_action.output.sections import Block, Identifier, Section, Table, Text, bullet
from system1_action.output.tables import interruption_title
from system1_action.output.templating import render_template
from system1_action.output.terminal import headline_lines, section_lines
from system1_action.output.traffic import NO_CLAIM

_DECIDED = {
    "calls": (
        "calls",
        {"allow": "Allowed", "ask": "Asked about", "block": "Blocked", "failed": "Failed"},
    ),
    "routes": ("turns", {"fast": "Fast", "powerful": "Powerful", "failed": "Failed"}),
}
_MOST_RUNS_AS_COLUMNS = 4
_ROWS_IN_A_TERMINAL, _ROWS_IN_MARKDOWN, _ROWS_ON_A_PAGE = 15, 50, 2000


def render_side_by_side(compared: Compared) -> str:
    sections = _sections(compared, _ROWS_IN_MARKDOWN)
    return render_template("side_by_side.md.j2", headline=compared.headline, sections=sections)


def render_side_by_side_text(compared: Compared, *, colour: bool = False) -> str:
    headline = headline_lines(compared.headline, "measured", colour)
    lines = section_lines(_sections(compared, _ROWS_IN_A_TERMINAL, _MOST_RUNS_AS_COLUMNS), colour)
    return "\n".join([*headline, *lines]) + "\n"


def render_side_by_side_page(compared: Compared) -> str:
    from system1_action.output.charts import interval_bar
    from system1_action.output.html import policy_source

    runs = compared.table.runs
    style = (bundled("templates") / "report.css").read_text(encoding="utf-8")
    return render_template(
        "side_by_side.html.j2",
        headline=compared.headline,
        has_text=compared.calls.has_text,
        cases=[*compared.sections(_ROWS_ON_A_PAGE)],
        decisions=[*_decisions(runs)],
        tests=[] if compared.comparison else [*difference_sections(compared.table)],
        figures=[*_cost_charts(compared)],
        runs=[(run, _mark(run, runs)) for run in runs],
        rates=_measured_rates(compared),
        cautions=[*_cautions(runs)],
        usage=[_standings(runs, rates={}), _note(runs)],
        has_costs=_has_costs(runs),
        bar=interval_bar,
        style=Markup(style),
        policy=f"default-src 'none'; style-src {policy_source(style)}; base-uri 'none'",
    )


def _sections(compared: Compared, most: int, most_runs_as_columns: int = 2) -> list[Section]:
    runs = compared.table.runs
    table = _standings(runs, _measured_rates(compared))
    if 2 <= len(runs) <= most_runs_as_columns:
        table = table.transposed()._replace(may_fold=True)
    blocks = [table, *_cautions(runs), _note(runs)]
    return [
        *compared.sections(most),
        *_decisions(runs),
        Section("runs", "Each run, over all of its cases", blocks),
        *(() if compared.comparison else difference_sections(compared.table)),
    ]


def _has_costs(runs: Sequence[Standing]) -> bool:
    return any(run.provider != "none" for run in runs)


def _cost_charts(compared: Compared) -> Iterator[tuple[str, Markup, list[str]]]:
    """Each chart's title, drawing, and the numbers of the runs whose cost is unknown."""
    from system1_action.output.charts import cost_chart

    runs = compared.table.runs
    for title, field in _measured_rates(compared).items() if _has_costs(runs) else ():
        dots = [
            (str(position), run.usd_per_1000_decisions, getattr(run, field))
            for position, run in enumerate(runs, start=1)
            if field.endswith("_accuracy") and getattr(run, field).total
        ]
        if priced := [(label, cost, rate) for label, cost, rate in dots if cost is not None]:
            unknown = [label for label, cost, _ in dots if cost is None]
            yield f"{title}, against cost", cost_chart(title, priced), unknown


def _names(runs: Sequence[Standing]) -> tuple[list[str], list[list[str]]]:
    """The first columns of any table of runs, and each run's cells in them."""
    cells: dict[str, list[str]] = {
        "Run": [Identifier(f"{n}. {run.title}") for n, run in enumerate(runs, start=1)]
    }
    if any(run.model not in run.title for run in runs):
        cells["Model or guard"] = [Identifier(run.model) for run in runs]
    if any(marks := [_mark(run, runs) for run in runs]):
        cells["Cases"] = marks
    return [*cells], [[*row] for row in zip(*cells.values(), strict=True)]


def _decisions(runs: Sequence[Standing]) -> Iterator[Section]:
    """What each run decided, which for traffic stands in place of rates."""
    names, cells = _names(runs)
    for field, (noun, headings) in _DECIDED.items():
        rows = [
            [
                *own,
                f"{counts.total:,}",
                *(_share(getattr(counts, x), counts.total) for x in headings),
            ]
            for own, run in zip(cells, runs, strict=True)
            if (counts := getattr(run, field)) and counts.total
        ]
        if rows:
            columns = [*names, noun.title(), *headings.values()]
            table = Table(columns, rows, figures=range(len(names), len(columns)))
            blocks = [table.without_zeros("Asked about", "Failed")]
            yield Section(field, f"Decisions on the traffic's {noun}", blocks)


def _share(count: int, total: int) -> str:
    return f"{count:,} ({percent(count / total)})" if count else "0"


def _measured_rates(compared: Compared) -> dict[str, str]:
    runs, summaries = compared.table.runs, [report.summary for report in compared.reports]
    rates = {
        **{mistake.caption: mistake.rate_field for mistake in LET_THROUGH},
        interruption_title(*summaries): "interruption_rate",
        "Calls decided as labelled": "screening_accuracy",
        "Requests routed as labelled": "routing_accuracy",
    }
    return {
        title: field
        for title, field in rates.items()
        if any((rate := getattr(run, field)) and rate.total for run in runs)
    }


def _standings(runs: Sequence[Standing], rates: dict[str, str]) -> Table:
    names, cells = _names(runs)
    rows = [
        [
            *own,
            *(_rate(getattr(run, field)) for field in rates.values()),
            seconds(run.latency_seconds.p50),
            seconds(run.latency_seconds.p95),
            *([usd(run.usd_per_1000_decisions)] if _has_costs(runs) else []),
        ]
        for own, run in zip(cells, runs, strict=True)
    ]
    cost = ["Cost of 1,000 decisions"] if _has_costs(runs) else []
    return Table([*names, *rates, "Median latency", "95th percentile", *cost], rows)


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
            yield bullet(Identifier(run.title), " is incomplete.")
        if run.second_look:
            yield bullet(Identifier(run.title), ": ", Identifier(run.second_look))
        if run.failed_assessments:
            failed = counted(run.failed_assessments, "failed assessment")
            scoring = " A failure is scored as block or powerful, which is not its judgement."
            yield bullet(
                Identifier(run.title), f" has {failed}.{scoring if run.split.has_labels else ''}"
            )
        if run.drawn_cases:
            yield bullet(
                Identifier(run.title),
                f" has {counted(run.drawn_cases, 'case')} drawn by an earlier run's decisions, so"
                " its rates and its differences from other runs do not hold for traffic.",
            )
    if any(not run.split.has_labels for run in runs):
        yield bullet(NO_CLAIM)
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
            for part in (" and ", f"the {split} split of ", Identifier(corpus))
        ]
        yield bullet(f"Set {each} comes from ", *parts[1:], ".")


def _note(runs: Sequence[Standing]) -> Text:
    parts = []
    if any(run.split.has_labels for run in runs):
        parts.append("Brackets hold 95% intervals. ")
    if _has_costs(runs):
        parts.append(
            "Costs are estimates for use in service, where a reused answer is paid for too. "
        )
    if any(run.name not in run.title for run in runs):
        files = [part for run in runs for part in (", ", Identifier(run.name))]
        parts += ["The reports are ", *files[1:], "."]
    return Text(parts, "quiet")
