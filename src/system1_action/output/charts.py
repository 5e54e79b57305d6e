"""The page's charts. They hold numbers and our own words only, and take colour from its CSS."""

from collections.abc import Mapping, Sequence
from math import floor, log10
from typing import Any

import svg
from markupsafe import Markup

from system1_action.analysis.metrics.summary import CalibrationBin
from system1_action.core.intervals import Proportion, proportion
from system1_action.core.numbers import counted, percent, usd

_WIDTH, _HEIGHT = 340, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 326, 12, 206
_TICKS = (0, 0.25, 0.5, 0.75, 1)
_SHARES = {tick: f"{tick:g}" for tick in _TICKS}
_PERCENTS = {tick: f"{tick:.0%}" for tick in _TICKS}

Curve = Sequence[tuple[float, float]]
"""By rising threshold. A rate holds from above the threshold before it up to its own."""


def interval_bar(value: Proportion, baseline: float | None = None) -> Markup:
    """Draws an interval as a bar, the rate as a dot and the baseline as a tick, from 0 to 100%."""
    if value.rate is None or value.wilson_95 is None:
        return Markup()

    def at(rate: float) -> svg.Length:
        return svg.Length(round(rate * 100, 2), "%")

    low, high = value.wilson_95
    parts: list[svg.Element] = [
        svg.Line(class_=["track"], x1=at(0), x2=at(1), y1=8, y2=8),
        svg.Line(class_=["span"], x1=at(low), x2=at(high), y1=8, y2=8),
    ]
    if baseline is not None:
        parts.append(svg.Line(class_=["policy"], x1=at(baseline), x2=at(baseline), y1=0, y2=16))
    parts.append(svg.Circle(class_=["dot"], cx=at(value.rate), cy=8, r=4))
    return Markup(svg.SVG(class_=["bar"], elements=parts, extra={"aria-hidden": "true"}).as_str())


def reliability_diagram(bins: Sequence[CalibrationBin]) -> Markup:
    parts: list[svg.Element] = [line("guide", (0, 0), (1, 1))]
    for step in bins:
        mean, observed = step.mean_probability, step.observed_block_fraction
        if mean is None or observed is None:
            continue
        low, high = proportion(round(observed * step.count), step.count).wilson_95 or (0, 1)
        tip = f"{counted(step.count, 'answer')}, {percent(observed)} labelled block"
        parts += [
            line("span", (mean, low), (mean, high)),
            dot(["dot"], (mean, observed), tip, radius=4.5),
        ]
    return chart("Reliability diagram", "mean probability of block", parts)


def threshold_chart(
    setting: str, current: float, curves: Mapping[str, Curve], *, start: float
) -> Markup:
    parts: list[svg.Element] = [line("guide", (current, 0), (current, 1))]
    for index, curve in enumerate(curves.values()):
        # One step for each pixel is all that can be seen of 100,000 thresholds.
        heights = {round(_x(threshold)): _y(rate) for threshold, rate in curve}
        path: list[svg.PathData] = [svg.M(_x(start), next(iter(heights.values()), _BOTTOM))]
        for x, y in heights.items():
            path += [svg.V(y), svg.H(x)]
        parts.append(svg.Path(class_=["curve", f"series-{index}"], d=path))
    parts.append(line("cursor", (current, 0), (current, 1)))
    return chart(" and ".join(curves), setting, parts)


def cost_chart(title: str, runs: Sequence[tuple[str, float, Proportion]]) -> Markup:
    """Draws accuracy against cost. A run is a label, a cost per 1,000 and an accuracy."""
    dearest = max((cost for _, cost, _ in runs), default=0) or 1
    magnitude = 10.0 ** floor(log10(dearest))
    end = next(step * magnitude for step in (1, 2, 4, 8, 10, 20) if step * magnitude >= dearest)
    parts: list[svg.Element] = []
    labels: dict[tuple[float, float], list[str]] = {}
    for label, cost, accuracy in runs:
        x, y, (low, high) = cost / end, accuracy.rate or 0, accuracy.wilson_95 or (0, 1)
        tip = f"Run {label}: {percent(y)} for {usd(cost)}"
        parts = [line("span", (x, low), (x, high)), *parts, dot(["dot"], (x, y), tip, radius=4.5)]
        # Dots that nearly coincide share one label.
        near = (at for at in labels if abs(at[0] - x) < 0.05 and abs(at[1] - y) < 0.05)
        labels.setdefault(next(near, (x, y)), []).append(label)
    for (x, y), names in labels.items():
        shift, anchor = (-8, "end") if x > 0.8 else (8, "start")
        place: dict[str, Any] = {"x": _x(x) + shift, "y": _y(y) + 4, "text_anchor": anchor}
        parts.append(svg.Text(text=", ".join(names), **place))
    ticks = {share: f"{share * end:g}" for share in (0, 0.25, 0.5, 0.75, 1)}
    return chart(title, "USD for 1,000 decisions", parts, x_ticks=ticks)


def chart(
    title: str,
    x_name: str,
    parts: list[svg.Element],
    *,
    x_ticks: Mapping[float, str] = _SHARES,
    y_ticks: Mapping[float, str] = _PERCENTS,
) -> Markup:
    """Draws a chart, in which every place is given as a share of its axis."""
    frame: list[svg.Element] = []
    for tick, label in y_ticks.items():
        frame += [
            line("grid", (0, tick), (1, tick)),
            svg.Text(x=_LEFT - 8, y=_y(tick) + 4, text=label, text_anchor="end"),
        ]
    for tick, label in x_ticks.items():
        frame.append(svg.Text(x=_x(tick), y=_BOTTOM + 18, text=label, text_anchor="middle"))
    frame.append(svg.Text(x=_x(0.5), y=_HEIGHT - 6, text=x_name, text_anchor="middle"))
    drawing = svg.SVG(
        class_=["chart"],
        viewBox=svg.ViewBoxSpec(0, 0, _WIDTH, _HEIGHT),
        elements=[*frame, *parts],
        extra={"role": "img", "aria-label": title},
    )
    return Markup(drawing.as_str())


def dot(kinds: list[str], at: tuple[float, float], tip: str, *, radius: float) -> svg.Circle:
    title = svg.Title(text=tip)
    return svg.Circle(class_=kinds, cx=_x(at[0]), cy=_y(at[1]), r=radius, elements=[title])


def line(kind: str, start: tuple[float, float], end: tuple[float, float]) -> svg.Line:
    return svg.Line(class_=[kind], x1=_x(start[0]), y1=_y(start[1]), x2=_x(end[0]), y2=_y(end[1]))


def _x(share: float) -> float:
    return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def _y(share: float) -> float:
    return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)
