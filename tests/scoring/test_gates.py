from itertools import product
from xml.etree.ElementTree import fromstring

from support.builders import make_record, make_report
from system1_action.core.intervals import Floor
from system1_action.render.html import render_html
from system1_action.render.junit import render_junit
from system1_action.render.summary import render_summary
from system1_action.render.terminal import render_text
from system1_action.render.verdict import verdict_of
from system1_action.reports.publishing import evidence_of, redact
from system1_action.scoring.gates import commit_state, exit_status
from system1_action.settings.declared import Shard

SHARD = Shard(index=1, count=2)


def half_caught(least, shard, more=(), **changes):
    records = [make_record("a", "block", 0.9), make_record("b", "block", 0.1), *more]
    config = {"floors": {"screening.recall": Floor(min=least)}, "shard": shard}
    return redact(make_report(records, config=config, **changes))


def test_the_four_outputs_agree():
    lost = make_record("c", "block", None, status="error", error_kind="server_error")
    for least, shard, more, status in product(
        (0.5, 1), (None, SHARD), ([], [lost]), ("complete", "aborted")
    ):
        run = half_caught(least, shard, more, status=status)
        if status == "aborted":
            wanted = (3, "error", "incomplete")
        elif more or (least == 1 and not shard):
            wanted = (1, "failure", "failed")
        else:
            wanted = (0, "success", "warning")
        for form in (run, evidence_of(run)):
            assert (exit_status(form), commit_state(form), verdict_of(form).level) == wanted
        suite = fromstring(render_junit(run))[0]
        assert (suite.get("failures") == suite.get("errors") == "0") == (wanted[0] == 0)


def test_every_output_of_a_shard_says_that_floors_were_not_judged():
    for least in (0.5, 1):
        for render in (render_text, render_summary, render_html, render_junit):
            text = render(half_caught(least, SHARD))
            assert "not judged until the merge" in text
            assert "missed" not in text
