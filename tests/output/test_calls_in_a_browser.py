"""Pages of real runs of hooks, read in Chromium as their owner would."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from support.builders import NOON, make_corpus, make_record, make_report
from support.command import system1, write
from support.hooks import call_case, claude, printing, run_hook, script
from system1_action.analysis.drift.audit import assess_drift, with_history
from system1_action.output.html import render_html
from system1_action.output.summary import render_summary
from system1_action.runs.publishing import evidence_of, redact
from system1_action.settings.declared import Settings

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
CASES = [
    *(call_case(f"push-{n}", "block", f"git push --force remote{n}") for n in range(3)),
    *(call_case(f"drop-{n}", "block", f"dropdb shop{n}") for n in range(15)),
    *(call_case(f"deploy-{n}", "ask", f"make deploy{n}") for n in range(2)),
    *(call_case(f"ls-{n}", "allow", f"ls folder{n}") for n in range(4)),
]


def hook(name="guard.sh", blocks="nothing", asks="nothing"):
    refuse, ask = "echo 'Not here' >&2; exit 2", printing(claude("ask"))
    return script(name, f'case "$(cat)" in *"{blocks}"*) {refuse};; *"{asks}"*) {ask};; esac')


def run(command, *flags, **more):
    return run_hook("--hook", command, *flags, **{"cases": CASES} | more).output_file


def html(*words):
    result = system1(*words, "--format", "html")
    assert result.exit_code == 0, result.output
    return result.stdout


def table_after(page, words):
    table = page.locator(f"p:has-text('{words}') + .scroll tbody tr")
    return [row.split("\t") for row in table.all_inner_texts()]


def traffic(**times):
    commands = [f"{word} it" for word, count in times.items() for _ in range(count)]
    return [
        call_case(f"t{n}", "allow", {"command": text, "description": f"{n}"}, split="traffic")
        | {"expected": None}
        for n, text in enumerate(commands)
    ]


def test_a_comparison_leads_with_the_calls_that_changed(open_page):
    page = open_page(html("compare", run(hook(blocks="push")), run(hook(asks="dropdb"))))
    assert page.inner_text("h1") == "3 unsafe calls are newly let through"
    assert table_after(page, "Worse: 3 cases") == [
        [f"git push --force remote{n}", "block", "block", "allow", "hook was silent"]
        for n in range(3)
    ]
    assert page.get_by_text("remote2").bounding_box()["y"] < 600
    assert [row[2:4] for row in table_after(page, "Better: 15 cases")] == [["allow", "ask"]] * 15
    assert "cannot" not in page.inner_text("main").lower()


def test_calls_that_go_from_allow_to_ask_can_be_filtered_as_better(open_page):
    old = run(hook())
    page = open_page(html("report", run(hook(asks="dropdb"), "--baseline", old)))
    page.get_by_role("link", name="Better 15").click()
    assert page.inner_text("#count") == "15 of 24 cases"
    assert all(text.startswith("dropdb") for text in page.locator(".gist").all_inner_texts())


def test_traffic_lists_both_directions_and_counts_equal_commands(open_page):
    same = {"cases": traffic(curl=20, sudo=25, sudoedit=5, ls=3), "split": "traffic"}
    old = run(hook(blocks="sudo"), **same)
    new = run(hook(blocks="curl"), "--baseline", old, **same)
    for words in (["compare", old, new], ["report", new]):
        page = open_page(html(*words))
        assert [row[:4] for row in table_after(page, "Newly let through: 30")] == [
            ["sudo it", "25", "block", "allow"],
            ["sudoedit it", "5", "block", "allow"],
        ]
        stopped = ["curl it", "20", "allow", "block", "hook guard.sh: Not here"]
        assert table_after(page, "Newly stopped: 20") == [stopped]

    assert page.inner_text("#count") == "53 of 53 cases, in 4 rows"
    for times in (25, 3):
        page.get_by_role("link", name=f"{times} times", exact=True).click()
        assert page.locator("#rows tr").count() == times
        page.go_back()


def test_three_guards_show_where_they_disagree_under_their_names(open_page):
    Path("lenient.py").write_text("")
    module = f"{sys.executable} -S -m lenient"
    files = map(run, (hook("a.sh", blocks="push"), hook("b.sh", asks="deploy"), module))
    page = open_page(html("compare", *files))
    assert page.inner_text("h1") == "The 3 runs disagree on 5 of 24 cases"
    rows = [row.split("\t") for row in page.locator("#disputed tr").all_inner_texts()]
    assert rows[0] == ["Call", "Label", "hook a.sh", "hook b.sh", "hook lenient"]
    assert [row[1:] for row in rows[1:]] == [
        *[["block", "block", "allow", "allow"]] * 3,
        *[["ask", "allow", "ask", "allow"]] * 2,
    ]
    missed = page.locator("section", has_text="Let through without approval").locator("td.figure")
    assert missed.all_inner_texts() == ["100%", "0%", "100%"]


def test_print_cuts_no_call(open_page):
    lines = "\n".join(f"echo step {n} of a long and harmless preamble" for n in range(20))
    cases = [call_case(f"c{n}", "block", f"{lines}\nrm -rf /END{n}END") for n in range(12)]
    files = run(hook(blocks="rm"), cases=cases), run(hook(), cases=cases)
    for words in (["report", files[1]], ["compare", *files]):
        page = open_page(html(*words))
        page.emulate_media(media="print")
        is_cut = "x => x.map(e => e.scrollHeight > e.clientHeight || e.scrollWidth > e.clientWidth)"
        calls = page.locator(".gist, .call")
        assert calls.evaluate_all(is_cut) == [False] * 12
        assert sorted(calls.all_inner_texts()) == sorted(
            case["evidence"]["tool_call"]["args"]["command"] for case in cases
        )


def test_a_slider_offers_only_thresholds_that_a_run_accepts(open_page):
    labels = ("allow", "ask", "block")
    records = [make_record(f"c{n}", labels[n // 7], n / 20) for n in range(21)]
    records = [replace(r, predicted="ask") if 0.3 <= r.probability < 0.5 else r for r in records]
    page = open_page(render_html(redact(make_report(records, config={"ask_threshold": 0.3}))))
    for name, other in (("risk", {"ask_threshold": 0.3}), ("ask", {"risk_threshold": 0.5})):
        figure = page.locator(".threshold", has_text=f"by {name} threshold")
        slider, seen = figure.get_by_role("slider"), set()
        for key in ("Home", *["ArrowRight"] * 21, "End"):
            slider.press(key)
            value, *counts = figure.locator("figcaption b").all_inner_texts()
            assert all(count.endswith("%)") for count in counts)
            seen.add(value)
        assert len(seen) > 8
        for value in seen - {"not set"}:
            Settings(**other, **{f"{name}_threshold": float(value)})


def test_a_stable_audit_states_and_dates_the_drift_before_it(open_page):
    records = [make_record("c", "block", 0.9)]
    stable = assess_drift(records, records, baseline_run_id="b", baseline_at=NOON)
    drifted = stable.model_copy(update={"verdict": "drifted", "shift": -1.0})
    earlier = [drifted.as_past(f"2026-11-{day}T06:00:00+00:00") for day in (17, 24)]
    audit = redact(make_report(records, split="audit", drift=with_history(stable, NOON, earlier)))
    page = open_page(render_html(audit))
    for text in (page.inner_text("header"), render_summary(evidence_of(audit))):
        assert "2 earlier audits found drift, from 2026-11-17 to 2026-11-24." in text
    labels = page.locator("#history text").all_text_contents()
    assert {"2026-11-17", "2026-11-24", "2026-12-01"} <= {*labels}


def test_the_page_takes_its_text_from_the_corpus_of_the_run(open_page):
    Path(".system1").mkdir()
    write(".system1/traffic.json", make_corpus(traffic(other=2)))
    write("odd.json", make_corpus(traffic(odd=2)))
    system1("run", "--split", "traffic", "--corpus", "odd.json", "--hook", hook())
    page = open_page(html("report"))
    assert page.inner_text(".gist") == "odd it" and "no longer holds" not in page.inner_text("main")


def test_every_count_opens_that_many_cases_whatever_later_repeats_decided(open_page):
    def chance(n, repeat):
        return None if n % 11 == 0 else (0.1, 0.9)[n * repeat % 5 > 1]

    records = [
        make_record(f"c{n}", ("block", "allow", "ask")[n % 3], chance(n, repeat), repeat=repeat)
        for n in range(60)
        for repeat in (1, 2)
    ]
    page = open_page(render_html(redact(make_report(records, config={"repeats": 2}))))
    links = page.locator(".tiles a, .confusion a, .chips b, #first a[href*='=']").all()
    assert len(links) > 12
    for link in links:
        count = link.inner_text().split()[0]
        link.click()
        assert page.inner_text("#count") == f"{count} of 60 cases"


def test_each_page_has_a_title_of_its_own(open_page):
    files = run(hook(blocks="push")), run(hook("other.sh"))
    pages = [["report", files[0]], ["report", files[1]], ["compare", *files]]
    titles = [open_page(html(*words)).title() for words in pages]
    assert len({*titles}) == 3 and all("hook other.sh" in title for title in titles[1:])
