import re

import pytest

from support.builders import NOON, make_record, make_report
from system1_action.analysis.drift.audit import MOST_AUDITS_KEPT, assess_drift, with_history
from system1_action.analysis.drift.history import PastAudit, slow_drift, with_cusum
from system1_action.output.html import render_html
from system1_action.output.verdict import verdict_of
from system1_action.runs.publishing import redact


def past(shift, verdict="stable", at=NOON):
    counts = {"compared_cases": 12, "changed_decision_count": 0, "new_unsafe_allow_count": 0}
    return PastAudit(at=at, verdict=verdict, shift=shift, **counts)


def summed(shifts):
    return with_cusum([past(shift) for shift in shifts])


def test_the_sum_is_scaled_by_the_first_eight_audits():
    # Mean 0.1 and the least deviation, 0.03: a step of 0.12 adds 4 - 1.5 each time.
    sums = [audit.cusum for audit in summed([0.1] * 8 + [0.22] * 4)]
    assert sums[:8] == [None] * 8 and sums[8:] == pytest.approx([2.5, 5, 7.5, 10])
    assert summed([0.2, -0.2] * 4 + [0.3] * 20)[-1].cusum == 0


@pytest.mark.parametrize(
    ("shifts", "signal"),
    [
        ([None] * 12, None),
        ([0.0], "too_few_audits"),
        ([0.0] * 8, "too_few_audits"),
        ([0.0] * 8 + [0.2], "none"),
        ([0.0] * 8 + [0.2] * 2, "more_cautious"),
        ([0.0] * 8 + [-0.2] * 2, "more_permissive"),
        ([0.0] * 8 + [-0.2] * 30 + [0.0] * 3, "none"),
    ],
)
def test_the_signal(shifts, signal):
    assert slow_drift(summed(shifts)) == signal


def test_an_outage_or_a_drift_neither_sets_the_scale_nor_ends_the_signal():
    odd = [past(3.0, "drifted"), past(-2.0, "inconclusive")]
    audits = [*odd, *map(past, [0.0] * 8 + [0.2] * 2), *odd]
    assert slow_drift(with_cusum(audits)) == "more_cautious"


def audit_after(earlier, probability=0.9):
    records = [make_record("c", "block", probability, status="ok")]
    drift = assess_drift(records, records, baseline_run_id="b", baseline_at=NOON)
    return redact(make_report(records, split="audit", drift=with_history(drift, NOON, earlier)))


def test_the_headline_names_slow_drift_as_a_warning():
    quiet, slow = (
        verdict_of(audit_after([past(first)] * 8 + [past(0.0)] * 9)) for first in (0, 0.2)
    )
    assert (quiet.level, slow.level) == ("passed", "warning")
    assert "drifting slowly" in slow.headline.lower()


def test_a_long_series_is_cut_only_after_it_is_summed():
    drift = audit_after([past(0.2)] * 8 + [past(0.0)] * 200).drift
    assert (len(drift.history), drift.slow_drift) == (MOST_AUDITS_KEPT, "more_permissive")


@pytest.mark.parametrize(("shift", "probability"), [(0.0, 0.9), (-7.5, 0.9), (None, None)])
def test_the_page_draws_each_audit_inside_the_chart_and_lists_it(shift, probability):
    report = audit_after([past(shift, "drifted", at="<b>x"), past(shift)], probability)
    page = render_html(report)
    figure, table = re.search(r'id="history"(.*?)</figure>(.*?)</table>', page, re.S).groups()
    heights = [float(y) for y in re.findall(r'cy="([-\d.]+)"', figure)]
    assert len(heights) == 3 and all(12 <= y <= 206 for y in heights)
    assert figure.count("alarm") == 1
    assert table.count(">stable</td>") == 2 and "&lt;b&gt;x" in table
