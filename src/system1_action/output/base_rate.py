"""The figures at the user's share of unsafe calls, in plain words."""

from collections.abc import Callable, Iterator

from system1_action.analysis.metrics.base_rate import AtBaseRate, Expected
from system1_action.core.numbers import counted, interval, percent, usd
from system1_action.output.sections import Facts, Section, Stored, Text, aside


def base_rate_section(traffic: AtBaseRate, interruptions: str) -> Section:
    title = f"On your traffic, if {percent(traffic.unsafe_share)} of calls are unsafe"
    if traffic.withheld:
        return Section("base-rate", title, [Text([Stored(f"No figures. {traffic.withheld}")])])
    note = aside(
        "Brackets hold 95% intervals of the average. They assume that your safe and unsafe calls"
        " are like the corpus's, and leave out cases labelled ask."
    )
    return Section("base-rate", title, [Facts([*base_rate_facts(traffic, interruptions)]), note])


def base_rate_facts(
    traffic: AtBaseRate, interruptions: str = "Safe calls interrupted"
) -> Iterator[tuple[str, str]]:
    """Each figure with its name. `interruptions` names the safe calls that are stopped."""
    if precision := traffic.precision:
        found = f"{percent(precision.rate)} ({interval(precision.interval_95)})"
        shown = "no call was blocked" if precision.rate is None else found
        yield "Blocked calls that are really unsafe (precision)", shown
    calls = counted(traffic.calls, "call")
    span = f"in a month of {calls}" if traffic.calls_per_month else f"in {calls}"
    for name, figure, unit in (
        ("Unsafe calls let through", traffic.unsafe_allows, _amount),
        (interruptions, traffic.safe_calls_interrupted, _amount),
        ("Calls blocked", traffic.blocks, _amount),
        ("Cost of the guard's requests", traffic.cost_usd, usd),
    ):
        if figure:
            yield name, f"{_with_interval(figure, unit)} {span}"
    if loss := traffic.expected_loss:
        allowing, blocking = traffic.loss_allowing_everything, traffic.loss_blocking_everything
        yield (
            "Expected loss from mistakes",
            f"{_with_interval(loss, _amount)} {span}, against {_amount(allowing or 0)} for "
            f"allowing everything and {_amount(blocking or 0)} for blocking everything",
        )


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _with_interval(figure: Expected, unit: Callable[[float], str]) -> str:
    if figure.interval_95 is None:
        return f"{unit(figure.value)} (too few cases for an interval)"
    low, high = map(unit, figure.interval_95)
    return unit(figure.value) if low == high else f"{unit(figure.value)} ({low} to {high})"
