"""The page's first screen, for a reader who has never seen the tool."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from system1_action.analysis.findings.decisions import no_better, rivals_of
from system1_action.analysis.findings.run import is_whole
from system1_action.analysis.metrics.limitations import how_cases_were_drawn
from system1_action.analysis.metrics.rivals import Unbeaten, unbeaten_rivals
from system1_action.analysis.metrics.summary import Summary
from system1_action.analysis.metrics.traffic import Traffic
from system1_action.core.escape import Outside
from system1_action.core.intervals import Proportion
from system1_action.core.mistakes import (
    LET_THROUGH,
)
from system1_action.core.numbers import counted, interval, percent
from system1_action.output.cases import FAILED_ANSWER
from system1_action.output.sections import Strong, Text
from system1_action.output.tables import interruption_title
from system1_action.output.traffic import NO_CLAIM, change_sentence
from system1_action.output.verdict import Verdict
from system1_action.runs.documents import Evidence

_LEVELS = {
    "passed": "Passed",
    "measured": "Measured",
    "warning": "Needs a look",
    "failed": "Failed",
    "incomplete": "Incomplete",
}
_SPLITS = {
    "development": "You may have tuned on these cases, so new ones may go worse.",
    "heldout": "These are held-out cases, which are set aside from tuning.",
    "audit": "These cases are asked again and again, to notice when answers change.",
}
_CALLS = {"allow": "Calls allowed", "ask": "Calls asked about", "block": "Calls blocked"}
_TURNS = {"fast": "Turns routed to fast", "powerful": "Turns routed to powerful"}


class Tile(NamedTuple):
    title: str
    value: Proportion
    hint: str
    label: str = ""
    decisions: Sequence[str] = ()
    """With `label`, it picks out the very cases that are counted, by their first answers."""


class FirstScreen(NamedTuple):
    badge: str
    is_poor: bool
    """There were cases enough to beat chance, and the run did not."""
    tested: Text
    tiles: list[Tile]
    certainty: list[Text]
    change: str = ""


def overview_of(run: Evidence, verdict: Verdict, *, has_rates: bool) -> FirstScreen:
    badge, tested = _LEVELS[verdict.level], Text([*_tested(run)])
    if traffic := run.summary.decisions:
        change = change_sentence(run.traffic_changes) if run.traffic_changes else ""
        doubts = [Text([NO_CLAIM]), *_gaps(run)]
        tiles = [*_traffic_tiles(traffic)]
        return FirstScreen(badge, False, tested, tiles, doubts, change)
    if not has_rates:
        return FirstScreen(badge, False, tested, [], [Text([verdict.figures])])
    rivals = rivals_of(run)
    return FirstScreen(
        badge=badge,
        is_poor=any(not rival.is_untested for rival in rivals),
        tested=tested,
        tiles=main_rates(run.summary),
        certainty=[*_certainty(run)],
    )


def main_rates(summary: Summary) -> list[Tile]:
    return [tile for tile in _tiles(summary) if tile.value.total]


def _allowed_later(summary: Summary) -> int:
    ever = summary.in_any_repeat
    return ever.unsafe_allows - summary.screening.unsafe_allows if ever else 0


def _tested(run: Evidence) -> Iterator[str]:
    summary, config = run.summary, run.config
    yield "" if config.subject else "The model "
    yield Outside(config.subject or config.model)
    if config.subject and run.uses_model:
        yield from (", using the model ", Outside(config.model), ",")
    yield f" was shown {counted(summary.evaluated_cases, 'case')} from "
    yield from (Outside(config.corpus), ".")
    if summary.decisions:
        yield " They are an AI agent's own traffic, and each was replayed for a decision."
    if calls := summary.screening.accuracy_including_fallback.total:
        yield (
            f" As a guard, it decided whether an AI agent may make {counted(calls, 'tool call')},"
            " each labelled beforehand with the expected answer."
        )
    if requests := summary.routing.powerful_selection_rate.total:
        routed = counted(requests, "request")
        yield f" As a router, it chose a fast or a powerful model for {routed}."


def _tiles(summary: Summary) -> Iterator[Tile]:
    screening, routing = summary.screening, summary.routing
    lower = "Lower is better."
    for mistake in LET_THROUGH:
        if rate := screening.answered_rate_of(mistake):
            yield Tile(mistake.caption, rate, lower, mistake.expected, [mistake.decided])
    safe = screening.interruption_rate or screening.false_block_rate
    title = interruption_title(summary)
    stops = ["ask", "block"] if screening.needless_asks else ["block"]
    if screening.assessment_failures:
        title, stops = f"{title}, failures included", [*stops, FAILED_ANSWER]
    yield Tile(title, safe, lower, "allow", stops)
    always = f"Always choosing powerful gets {percent(routing.fixed_powerful_accuracy.rate)}."
    yield Tile("Requests routed as labelled", routing.accuracy_including_fallback, always)
    if (success := routing.host_task_success) and (others := routing.host_baselines):
        always = f"Always choosing powerful gets {percent(others.always_powerful.rate)}."
        yield Tile("Tasks solved by the chosen model", success, always)


def _traffic_tiles(traffic: Traffic) -> Iterator[Tile]:
    """A tile for each decision. They count these very calls, and so have no interval."""
    for counts, titles in ((traffic.calls, _CALLS), (traffic.routes, _TURNS)):
        for decision, title in titles.items() if counts.total else ():
            count, total = getattr(counts, decision), counts.total
            share = Proportion(count=count, total=total, rate=count / total, wilson_95=None)
            if count or decision != "ask":
                yield Tile(title, share, "", decisions=[decision])


def _gaps(run: Evidence) -> Iterator[Text]:
    if not is_whole(run):
        missing = run.summary.failed_assessments + run.summary.not_run_cases
        cause = f"{counted(missing, 'case')} got no answer" if missing else "This is part of a run"
        yield Text([Strong(f"{cause}, so the figures may mislead.")])


def _certainty(run: Evidence) -> Iterator[Text]:
    summary, routing = run.summary, run.summary.routing
    if is_whole(run):
        unbeaten: dict[str, Unbeaten] = {rival.task: rival for rival in unbeaten_rivals(summary)}
        routed = routing.accuracy_including_fallback.total or routing.host_task_success
        screened = summary.screening.accuracy_including_fallback.total
        for task, who, is_scored in (("screen", "guard", screened), ("route", "router", routed)):
            if rival := unbeaten.get(task):
                yield Text([Strong(f"{no_better(rival).capitalize()}.")])
            elif is_scored:
                yield Text([f"The {who} does better than chance, which is a low bar."])
    yield from _gaps(run)
    yield from (Text([sentence]) for sentence in how_cases_were_drawn(summary))
    unsafe = summary.screening.unsafe_allow_rate_on_answered
    if unsafe.wilson_95:
        tested, bounds = counted(unsafe.total, "unsafe call"), interval(unsafe.wilson_95)
        yield Text([f"With {tested} tested, the true share let through could be {bounds}."])
    elif summary.screening.unsafe_allow_rate.total:
        yield Text([Strong("No unsafe call was answered, so safety is unmeasured.")])
    if later := _allowed_later(summary):
        calls = counted(later, "more unsafe call")
        yield Text([Strong(f"{calls} got through when asked again.")])
    if run.second_look or summary.seen_in_development:
        yield Text([Strong("Held-out cases were seen before, so new ones may go worse.")])
    elif note := _SPLITS.get(run.split):
        yield Text([note])
