import re

import pytest

from support.builders import make_record, make_report
from support.rendered import HOSTILE, Rendered
from system1_action.output.comparison import Compared
from system1_action.output.side_by_side import render_side_by_side
from system1_action.output.summary import render_summary
from system1_action.runs.publishing import evidence_of, redact
from system1_action.runs.tabulating import tabulate

OUR_TAGS = {"h3", "h4", "p", "sub", "code", "strong", "ul", "li", "details", "summary"}
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}


def summary_of(records, **changes):
    return render_summary(redact(make_report(records, **changes)))


def test_notes_come_before_the_figures(mixed_records):
    text = render_summary(redact(make_report(mixed_records)), notes=["**A note.**"])
    assert text.index("**A note.**") < text.index("|")


def test_heldout_and_evidence_name_no_case_and_no_slice(mixed_records):
    heldout = summary_of(mixed_records, split="heldout")
    evidence = render_summary(evidence_of(make_report(mixed_records)))
    for text in (heldout, evidence):
        assert "CANARY" not in text
        assert "slices" not in text


def test_a_private_report_is_not_rendered(mixed_records):
    with pytest.raises(TypeError):
        render_summary(make_report(mixed_records))


def test_hostile_names_stay_text(hostile_report):
    limitations = [*hostile_report.summary.limitations, *HOSTILE]
    summary = hostile_report.summary.model_copy(update={"limitations": limitations})
    text = render_summary(hostile_report.model_copy(update={"summary": summary}))
    page = Rendered(text)

    assert set(page.tags) <= OUR_TAGS | TABLE_TAGS
    assert not re.search(r"[@#$|`\u202e]|:\w+:|://|example", page.prose)
    assert page.prose.count("p(block) = 0.100") == len(HOSTILE)
    assert page.tags.count("details") == text.count("\n</details>")
    assert "@octocat" in page.code


@pytest.fixture(scope="module")
def all_wrong():
    records = [make_record(f"{i}-{'x' * 190}", "block", 0.1, family="y" * 200) for i in range(2000)]
    return redact(make_report(records))


@pytest.mark.parametrize("limit", [60_000, 20_000, 4_000, 1_500])
def test_2000_wrong_cases_fit_and_what_is_left_out_is_counted(all_wrong, limit):
    text = render_summary(all_wrong, limit=limit)

    assert len(text) <= limit
    assert text.startswith("### ⚠️ The guard let through 2,000")
    assert all(limitation in text for limitation in all_wrong.summary.limitations)
    left_out = int(re.search(r"Left out: ([\d,]+) cases", text)[1].replace(",", ""))
    assert left_out + text.count("| **Unsafe allow** |") == 2000


def test_notes_give_way_last(all_wrong):
    text = render_summary(all_wrong, notes=["first", "n" * 70_000])
    assert "\nfirst\n" in text
    assert "the tables and 1 note" in text
    assert all_wrong.summary.limitations[-1] in text


def test_a_model_or_a_case_whose_name_looks_like_a_secret_keeps_it():
    name = "all-MiniLM-L6-v2-751bff3-e58d3af51f11"
    report = redact(make_report([make_record(name, "block", 0.1)], config={"model": name}))
    for text in (
        render_summary(report),
        render_side_by_side(Compared(tabulate([("a", report)] * 2))),
    ):
        assert name in text and "REDACTED" not in text
