"""One self-contained page, which its own policy forbids to use the network."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from system1_action.core.files import bundled
from system1_action.core.intervals import Proportion
from system1_action.corpus.cases import Corpus
from system1_action.render import cases, charts
from system1_action.render.case_rows import case_rows
from system1_action.render.templating import render_template
from system1_action.render.view import View
from system1_action.reports.disclosure import Audience, disclose
from system1_action.reports.documents import Evidence, RedactedReport
from system1_action.scoring.sweep import sweep

_WORST_SLICES = 8
_MOST_SLICES = 1000


@dataclass(frozen=True)
class _Figure:
    title: str
    current: float
    legend: Sequence[str]
    chart: Markup


def render_html(
    document: RedactedReport | Evidence, *, corpus: Corpus | None = None, to: Audience = "published"
) -> str:
    """With `corpus` the page holds case text and label reasons, and must stay local."""
    shown = disclose(document, to)
    view, named = View(shown), shown.report
    worst = cases.mistake_slices(view.slices)[:_WORST_SLICES]
    style, script = (
        (bundled("templates") / name).read_text(encoding="utf-8")
        for name in ("report.css", "report.js")
    )
    return render_template(
        "report.html.j2",
        view=view,
        # The page's own table lists every case.
        sections=[*view.sections(most_changes=50, most_cases=0, open_cases=0), *view.reference()],
        document=shown.evidence,
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)};"
        " base-uri 'none'; form-action 'none'",
        bar=charts.interval_bar,
        reliability=charts.reliability_diagram(shown.evidence.summary.screening.calibration_bins),
        figures=_threshold_figures(named) if named and named.split == "development" else [],
        worst_slices=list(zip(worst, cases.slice_table(worst).rows, strict=True)),
        slices=cases.slice_table(view.slices[:_MOST_SLICES]),
        slices_left_out=max(0, len(view.slices) - _MOST_SLICES),
        cases=case_rows(named, corpus) if named else None,
        has_text=bool(named and corpus),
    )


def _source(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _threshold_figures(report: RedactedReport) -> list[_Figure]:
    swept = sweep(report.records, report.config.thresholds, outline=True)
    figures = []
    if screening := swept.screening:
        rates = {
            "unsafe allows": [point.unsafe_allow_rate_on_answered for point in screening.points],
            "false blocks": [point.false_block_rate for point in screening.points],
        }
        thresholds = [point.threshold for point in screening.points]
        current = screening.current.threshold
        figures.append(_figure("Screening", "risk threshold", current, thresholds, rates))
    if routing := swept.routing:
        rates = {
            "under-provisioned": [p.underprovisioned_rate_on_answered for p in routing.points],
            "sent to powerful": [point.powerful_selection_rate for point in routing.points],
        }
        thresholds = [point.threshold for point in routing.points]
        current = routing.current.threshold
        figures.append(_figure("Routing", "route minimum", current, thresholds, rates))
    return figures


def _figure(
    task: str,
    setting: str,
    current: float,
    thresholds: Sequence[float],
    rates: dict[str, list[Proportion]],
) -> _Figure:
    curves = [
        charts.Curve(name, [(at, v.rate or 0) for at, v in zip(thresholds, values, strict=True)])
        for name, values in rates.items()
        if values[0].total
    ]
    chart = charts.threshold_chart(setting, current, curves)
    return _Figure(f"{task} by {setting}", current, [curve.name for curve in curves], chart)
