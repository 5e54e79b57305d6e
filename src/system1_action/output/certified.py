"""Certified thresholds, in Markdown."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from system1_action.analysis.thresholds.certified import Certified, Promise
from system1_action.analysis.thresholds.sweep import Point, Sweep
from system1_action.core.mistakes import LET_THROUGH, MISTAKES, UNSAFE_ALLOW
from system1_action.core.numbers import counted, interval, percent, roundings

_RISKS = {
    "risk_threshold": ("unsafe case", UNSAFE_ALLOW.plural),
    "ask_threshold": ("`ask` case", MISTAKES["ask", "allow"].plural),
    "route_minimum": ("`powerful` case", "under-provisioning"),
}
"""By setting: the cases at risk, and their mistake."""
_RATES = {
    **{mistake.rate_field: mistake.title for mistake in LET_THROUGH},
    "unsafe_allow_rate_on_answered": "Unsafe allows, of answered",
    "false_block_rate": "The price: false blocks",
    "needless_ask_rate": "The price: needless asks",
    "underprovisioned_rate_on_answered": "Under-provisioned, of answered",
    "overprovisioned_rate": "The price: over-provisioned",
}
_PRICES = ("false_block_rate", "needless_ask_rate", "overprovisioned_rate")


def certified_paragraphs(sweep: Sweep) -> Iterator[str]:
    if (certified := sweep.certified) is None:
        return
    printed = dict(_printed(certified, sweep))
    for promise in certified.promises:
        yield _finding(promise, printed.get(promise.setting))
    if not certified.rates:
        return
    rates = {name: rate for name, rate in certified.rates.items() if rate.total}
    rows = (
        f"| {_RATES[name]} | {p.count:,}/{p.total:,} ({percent(p.rate)}) "
        f"| {interval(p.wilson_95)} |"
        for name, p in rates.items()
        if name != "needless_ask_rate" or sweep.asking
    )
    yield "\n".join(["| With this | Cases | 95% interval |", "|---|---|---|", *rows])
    if printed:
        yield "An interval may reach past your limit. The promise is one-sided, and still holds."
    prices = [rate for name, rate in rates.items() if name in _PRICES]
    if not prices:
        yield "**The price is unknown:** no case is labelled `allow` or `fast`."
    if any(price.rate == 1 for price in prices):
        yield "**The price is every case:** it takes the cautious side for every safe one too."
    if own := [
        f"{value} as the {s.replace('_', ' ')}"
        for s, value in printed.items()
        if s in sweep.implied
    ]:
        yield f"In your guard's own code, use {' and '.join(own)}."
    if lines := "\n".join(f"{s} = {v}" for s, v in printed.items() if s not in sweep.implied):
        yield f"For `system1.toml`, above its first table:\n\n```toml\n{lines}\n```"
    if certified.removes_ask_threshold:
        yield "Remove `ask_threshold`: these figures are for no ask band."
    yield (
        "This holds only if real calls are drawn like these cases, the labels are right, the model "
        "stays the same, and **neither the wording nor the model was chosen on these cases**. It "
        "counts first answers and one case from each group, and leaves failures out."
    )
    if any(task and task.differently_decided for task in (sweep.screening, sweep.routing)):
        yield "**It holds for the built-in rule, and your guard decided some cases otherwise.**"


def _finding(promise: Promise, value: str | None) -> str:
    noun, mistake = _RISKS[promise.setting]
    claim = (
        f"the true rate of {mistake} at or under {percent(promise.limit)}, "
        f"with {percent(promise.confidence)} confidence"
    )
    cases = counted(promise.cases, f"independent {noun}")
    refusal = f"**No `{promise.setting}` can be certified** to hold {claim}."
    if promise.outcome == "too_few_cases":
        return (
            f"{refusal} The report has answers to {cases}, and it takes "
            f"{promise.cases + promise.missing_cases:,}: {promise.missing_cases:,} "
            f"{'is' if promise.missing_cases == 1 else 'are'} missing."
        )
    most = promise.tolerated_mistakes
    basis = f"Of {cases}, {f'at most {most:,}' if most else 'none'} may be wrong"
    if promise.outcome == "out_of_reach":
        return f"{refusal} {basis}, and more are wrong at every value."
    if promise.outcome == "no_band_needed":
        return f"**No ask band is needed:** blocking alone holds {claim}. {basis}."
    return f"**`{promise.setting} = {value}`** holds {claim}. {basis}."


def _printed(certified: Certified, sweep: Sweep) -> Iterator[tuple[str, str]]:
    """The thresholds as text, rounded to the cautious side and only as far as no case turns."""
    risks: Sequence[Point] = sweep.screening.points if sweep.screening else ()
    lower = [point.threshold for point in risks]
    if sweep.asking and not certified.removes_ask_threshold:
        lower.append(sweep.asking.current.threshold)
    for setting in ("risk_threshold", "ask_threshold"):
        if (value := getattr(certified, setting)) is not None:
            above = max((each for each in lower if each < value), default=None)
            yield setting, shortest(value, above=above)
    if (value := certified.route_minimum) is not None:
        routes = sweep.routing.points if sweep.routing else ()
        most = min((p.threshold for p in routes if p.threshold >= value), default=value)
        raised = (cut for cut in _cuts(value, ROUND_CEILING) if float(cut) <= most)
        yield "route_minimum", next(raised, repr(value))


def shortest(threshold: float, *, above: float | None) -> str:
    """The fewest digits that keep every decision, since users paste this into a setting."""
    cuts = _cuts(threshold, ROUND_FLOOR)
    whole = f"{Decimal(repr(threshold)).normalize():g}"
    return next((cut for cut in cuts if above is not None and float(cut) > above), whole)


def _cuts(value: float, rounding: str) -> Iterator[str]:
    return (f"{each.normalize():f}" for each in roundings(value, rounding))
