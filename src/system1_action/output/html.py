"""One self-contained page, which its own policy forbids to use the network."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence

from markupsafe import Markup

from system1_action.analysis.findings.finding import Finding
from system1_action.analysis.metrics.inspection import FAILED
from system1_action.analysis.metrics.slices import Slice
from system1_action.core.files import bundled
from system1_action.core.mistakes import MISTAKES, WORTH_READING
from system1_action.output import charts, tables
from system1_action.output.calls import Calls
from system1_action.output.case_table import case_table, filter_link
from system1_action.output.history import history_of
from system1_action.output.overview import overview_of
from system1_action.output.templating import render_template
from system1_action.output.threshold_figures import threshold_figures
from system1_action.output.view import View
from system1_action.runs.disclosure import Audience, disclose
from system1_action.runs.documents import Evidence, RedactedReport

_WORST_SLICES = 8
_MOST_SLICES = 1000
_PROBLEMS = {
    **{mistake.name.capitalize(): (mistake.case, mistake.fate) for mistake in WORTH_READING},
    FAILED: ("case", "that got no answer"),
}


def render_html(
    document: RedactedReport | Evidence,
    more: Sequence[Finding] = (),
    *,
    calls: Calls | None = None,
    to: Audience = "published",
) -> str:
    """The run as a page. With `calls` it holds case text, and must stay local."""
    shown = disclose(document, to)
    view, named, run = View(shown, more, calls), shown.report, shown.evidence
    worst = [*filter(tables.has_mistakes, tables.mistake_slices(view.slices))][:_WORST_SLICES]
    cases = case_table(named, view.problems, shown.comparison, view.calls) if named else None
    is_swept = view.has_rates and run.split.is_for_tuning
    style, script = (
        (bundled("templates") / name).read_text(encoding="utf-8")
        for name in ("report.css", "report.js")
    )
    # The page's own table lists every case, and it draws the worst slices itself.
    most_changes = 50 if run.split.has_labels or view.calls.has_text else 0  # or bare hashes
    sections = [
        *view.sections(most_changes=most_changes, most_cases=0, open_cases=0),
        *view.reference(),
    ]
    links = {(each.dimension, each.value): _slice_link(each) for each in view.slices[:_MOST_SLICES]}
    return render_template(
        "report.html.j2",
        view=view,
        overview=overview_of(run, view.verdict, has_rates=view.has_rates),
        sections=[section for section in sections if section.key != "worst"],
        document=run,
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {policy_source(style)};"
        f" script-src {policy_source(script)}; base-uri 'none'; form-action 'none'",
        bar=charts.interval_bar,
        filter_link=filter_link,
        first_link=lambda label, decisions: filter_link(
            **({"label": label} if label else {}), first=" or ".join(decisions)
        ),
        decisions=tables.decisions_of(run.summary),
        has_repeats=bool(named and named.repeat_records),
        case_link=lambda text, _: filter_link(case=text) if cases and text in cases.ids else "",
        tool_link=lambda text, _: filter_link(tool=text),
        slice_link=lambda text, row: links.get((row[0], text), ""),
        problems=_PROBLEMS,
        mistakes={labels: mistake.name for labels, mistake in MISTAKES.items()},
        history=history_of(named.drift.history) if named and named.drift else None,
        reliability=charts.reliability_diagram(run.summary.screening.calibration_bins),
        figures=[*threshold_figures(named)] if named and is_swept else [],
        worst_slices=[
            (each, row, _slice_link(each))
            for each, row in zip(worst, tables.slice_table(worst).rows, strict=True)
        ],
        slices=tables.slice_table(view.slices[:_MOST_SLICES]),
        slices_left_out=max(0, len(view.slices) - _MOST_SLICES),
        cases=cases,
        dropped=[*filter(None, shown.comparison.dropped_unsafe_cases)] if shown.comparison else [],
        has_text=view.calls.has_text,
    )


def policy_source(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _slice_link(each: Slice) -> str:
    return "" if each.dimension == "input_size" else filter_link(**{each.dimension: each.value})
