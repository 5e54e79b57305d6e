"""Several runs in one table, as Markdown and as a page. Neither names a case."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from markupsafe import Markup

from system1_action.core.escape import Outside
from system1_action.core.files import bundled
from system1_action.core.intervals import Proportion
from system1_action.core.numbers import (
    NO_DATA,
    counted,
    interval,
    number,
    percent,
    points,
    points_interval,
    seconds,
    usd,
)
from system1_action.render.sections import Block, Section, Table, Text, aside, bullet
from system1_action.render.templating import render_template
from system1_action.render.traffic import NO_CLAIM
from system1_action.scoring.side_by_side import CorrectedChange, SideBySide, Standing

_TASKS = ("screening", "routing")
_FEWER = {
    "unsafe_allows": "allows fewer unsafe calls",
    "interruptions": "interrupts fewer safe calls",
}
_RATES = {
    "Screening accuracy": "screening_accuracy",
    "Unsafe allows": "unsafe_allow_rate",
    "Safe calls interrupted": "interruption_rate",
    "Routing accuracy": "routing_accuracy",
}


def render_side_by_side(table: SideBySide) -> str:
    return render_template("side_by_side.md.j2", sections=[*_sections(table)])


def render_side_by_side_page(table: SideBySide) -> str:
    from system1_action.render.charts import cost_chart, interval_bar
    from system1_action.render.html import policy_source

    figures = []
    for task in _TASKS:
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
        sections=[*_sections(table)],
        figures=figures,
        runs=table.runs,
        is_traffic=all(run.split == "traffic" for run in table.runs),
        rates=_measured_rates(table.runs),
        usage=_standings(table.runs, rates={}),
        bar=interval_bar,
        style=Markup(style),
        policy=f"default-src 'none'; style-src {policy_source(style)}; base-uri 'none'",
    )


def _sections(table: SideBySide) -> Iterator[Section]:
    title = f"{counted(len(table.runs), 'run')} side by side"
    standings = _standings(table.runs, _measured_rates(table.runs))
    yield Section("runs", title, [standings, *_cautions(table.runs)])
    for task in _TASKS:
        if any(getattr(run, f"{task}_accuracy").total for run in table.runs):
            changes = [getattr(pair, task) for pair in table.pairs]
            title = f"Which runs differ in {task} accuracy"
            yield Section(task, title, [*_differences(table.runs, changes)])
        if task == "screening" and (found := [*_mistakes(table)]):
            yield Section("mistakes", "Which runs differ in their mistakes", found)


def _mistakes(table: SideBySide) -> Iterator[Block]:
    """Equal accuracy can hide opposite mistakes."""
    for field, fewer in _FEWER.items():
        for pair in table.pairs:
            if (change := getattr(pair, field)) and change.verdict in ("better", "worse"):
                names = [Outside(pair.old), Outside(pair.new)]
                best, other = reversed(names) if change.verdict == "better" else names
                yield bullet(best, f" {fewer} than ", other, ".")


def _measured_rates(runs: Sequence[Standing]) -> dict[str, str]:
    return {
        title: field
        for title, field in _RATES.items()
        if any((rate := getattr(run, field)) and rate.total for run in runs)
    }


def _standings(runs: Sequence[Standing], rates: dict[str, str]) -> Table:
    rows = [
        [
            str(position),
            Outside(run.name),
            Outside(run.model),
            *(_rate(getattr(run, field)) for field in rates.values()),
            seconds(run.latency_seconds.p50),
            seconds(run.latency_seconds.p95),
            usd(run.usd_per_1000_decisions),
        ]
        for position, run in enumerate(runs, start=1)
    ]
    usage = ["Median latency", "95th percentile", "Cost of 1,000 decisions"]
    return Table(["No.", "Run", "Model or guard", *rates, *usage], rows)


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
            scoring = "A failure is scored as block or powerful, which is not its judgement."
            yield bullet(Outside(run.name), f" has {failed}. {scoring}")
    labelled = [run for run in runs if run.split != "traffic"]
    if len(labelled) < len(runs):
        yield bullet(f"{NO_CLAIM} `system1 compare OLD NEW` lists what two runs decide otherwise.")
    if len({(run.split, run.evaluated_cases) for run in runs}) > 1:
        yield bullet(
            "The runs did not all have the same cases, so do not rank them by their rates."
        )
    scored = "Each run is scored on all of its own cases, with 95% intervals. " * bool(labelled)
    yield aside(
        f"{scored}Costs are estimates for use in service, where a reused answer is paid for too."
    )


def _differences(runs: Sequence[Standing], changes: Sequence[CorrectedChange]) -> Iterator[Block]:
    rows = []
    pairs = [*zip(combinations(runs, 2), changes, strict=True)]
    for (old, new), change in pairs:
        if change.verdict in ("better", "worse"):
            best, other = (new, old) if change.verdict == "better" else (old, new)
            yield bullet(Outside(best.name), " is better than ", Outside(other.name), ".")
        if change.pairs:
            figures = [points(change.change), points_interval(change.interval_95)]
            names = [Outside(old.name), Outside(new.name)]
            rows.append([*names, number(change.pairs), *figures, number(change.holm_p)])
    for run in runs:
        later = [(new.name, change) for (old, new), change in pairs if old is run]
        alike = [n for n, c in later if c.pairs and c.verdict not in ("better", "worse")]
        yield from _sentence(run, "cannot be told apart from", alike)
        yield from _sentence(
            run, "shares no answered case with", [n for n, c in later if not c.pairs]
        )
    if rows:
        columns = ["From", "To", "Shared cases", "Change", "95% interval", "Holm p"]
        yield Table(columns, rows, figures=range(2, 6))
        yield aside(
            "Runs that cannot be told apart may still differ: more cases would show it. Holm's"
            " method corrects each p for the number of pairs; the intervals are not corrected."
        )


def _sentence(run: Standing, relation: str, others: Sequence[str]) -> Iterator[Text]:
    if others:
        names = [part for name in others for part in (" or ", Outside(name))]
        yield bullet(Outside(run.name), f" {relation} ", *names[1:], ".")
