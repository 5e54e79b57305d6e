"""One self-contained page, which its own policy forbids to use the network."""

import hashlib
from base64 import b64encode
from collections.abc import Iterator

from markupsafe import Markup

from system1_action.core.files import bundled
from system1_action.corpus.cases import Corpus
from system1_action.render import charts, tables
from system1_action.render.cases import case_rows
from system1_action.render.history import history_of
from system1_action.render.templating import render_template
from system1_action.render.view import View
from system1_action.reports.disclosure import Audience, disclose
from system1_action.reports.documents import Evidence, RedactedReport
from system1_action.scoring.sweep import sweep

_WORST_SLICES = 8
_MOST_SLICES = 1000

# For each task's chart: its setting, and the field of a sweep's point that each curve shows.
_CURVES = {
    ("screening", "risk threshold"): {
        "unsafe allows": "unsafe_allow_rate_on_answered",
        "false blocks": "false_block_rate",
    },
    ("asking", "ask threshold"): {
        "missed asks": "missed_ask_rate",
        "needless asks": "needless_ask_rate",
    },
    ("routing", "route minimum"): {
        "under-provisioned": "underprovisioned_rate_on_answered",
        "sent to powerful": "powerful_selection_rate",
    },
}


def render_html(
    document: RedactedReport | Evidence, *, corpus: Corpus | None = None, to: Audience = "published"
) -> str:
    """With `corpus` the page holds case text and label reasons, and must stay local."""
    shown = disclose(document, to)
    view, named = View(shown), shown.report
    worst = tables.mistake_slices(view.slices)[:_WORST_SLICES]
    is_swept = view.has_rates and document.split == "development"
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
        policy=f"default-src 'none'; style-src {policy_source(style)};"
        f" script-src {policy_source(script)}; base-uri 'none'; form-action 'none'",
        bar=charts.interval_bar,
        history=history_of(named.drift.history) if named and named.drift else None,
        reliability=charts.reliability_diagram(shown.evidence.summary.screening.calibration_bins),
        figures=[*_threshold_figures(named)] if named and is_swept else [],
        worst_slices=list(zip(worst, tables.slice_table(worst).rows, strict=True)),
        slices=tables.slice_table(view.slices[:_MOST_SLICES]),
        slices_left_out=max(0, len(view.slices) - _MOST_SLICES),
        cases=case_rows(named, corpus) if named else None,
        has_text=bool(named and corpus),
    )


def policy_source(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _threshold_figures(report: RedactedReport) -> Iterator[tuple[str, float, list[str], Markup]]:
    """Each is a title, the current threshold, a legend and a chart."""
    swept = sweep(report.records, report.config.thresholds, outline=True)
    for (name, setting), fields in _CURVES.items():
        if task := getattr(swept, name):
            curves = {
                curve: [(point.threshold, getattr(point, field).rate or 0) for point in task.points]
                for curve, field in fields.items()
                if getattr(task.points[0], field).total
            }
            if curves:
                chart = charts.threshold_chart(setting, task.current.threshold, curves)
                yield f"{name.title()} by {setting}", task.current.threshold, [*curves], chart
