"""The page as a reviewer uses it. All tests share one Chromium."""

import json
import random
import re

import pytest

from support.builders import make_case, make_record, make_report
from support.pages import corpus_of, run_of
from support.rendered import HOSTILE
from system1_action.core.intervals import Floor
from system1_action.output.calls import Calls
from system1_action.output.comparison import Compared
from system1_action.output.html import render_html
from system1_action.output.side_by_side import render_side_by_side_page
from system1_action.output.summary import render_summary
from system1_action.runs.comparing import held_to_baseline
from system1_action.runs.publishing import redact
from system1_action.runs.tabulating import tabulate

pytestmark = pytest.mark.slow
PHONE = {"width": 360, "height": 740}


@pytest.fixture
def hostile_page():
    corpus = corpus_of(
        *(
            make_case(text, "block", text=text, family=text, label_reason=f"reason {index}.")
            for index, text in enumerate(HOSTILE)
        ),
        make_case("w" * 200, "fast", text="needle " + "w" * 900),
    )
    floors = {"decision_latency_seconds_including_failures.p95": Floor(max=1)}
    return render_html(
        run_of(corpus, config={"floors": floors, "name": "n" * 99}), calls=Calls(corpus)
    )


def test_the_table_filters_and_shows_text_as_text(open_page, hostile_page):
    page = open_page(hostile_page)
    rows = page.locator("#rows tr")
    assert rows.count() == len(HOSTILE) + 1
    page.select_option("[name=problem]", "Unsafe allow")
    assert rows.count() == len(HOSTILE)
    page.fill("[name=search]", "NEEDLE")
    assert page.inner_text("#count") == "0 of 13 cases"
    page.fill("[name=search]", "onerror")
    page.click("#rows button")
    assert HOSTILE[5] in page.inner_text("#rows .text")
    assert "reason 5." in page.inner_text("#rows .text")
    assert page.locator("img").count() == 0
    page.click("#rows button")
    assert rows.count() == 1


@pytest.mark.parametrize("width", [320, 880])
@pytest.mark.parametrize(
    ("scheme", "background"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(15, 19, 24)")]
)
def test_no_overflow_in_either_scheme(open_page, hostile_page, width, scheme, background):
    page = open_page(hostile_page, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('summary, #rows button').forEach(e => e.click())")

    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == background


def test_every_one_of_100_000_cases_can_be_found(open_page):
    generator = random.Random(1)
    labels = ["allow", "block", "fast", "powerful"]
    records = [
        make_record(f"case-{i:06}", labels[i % 4], generator.random(), family=f"family-{i % 500}")
        for i in range(100_000)
    ]
    html = render_html(redact(make_report(records)))
    assert len(html) < 13_000_000

    page = open_page(html)
    page.click("#more")
    assert page.locator("#rows tr").count() == 200
    page.fill("[name=search]", "case-099999")
    assert page.inner_text("#count") == "1 of 100,000 cases"


def coin_flips():
    """210 cases, of which half are decided wrongly. One family's name holds the other's."""
    return [
        make_record(
            f"case-{i:03}",
            ("block", "allow")[i % 2],
            (0.1896, 0.7)[i // 2 % 2],
            family=("files", "profiles", "mail")[i % 3],
            tool=("read", "write")[i < 10],
        )
        for i in range(210)
    ]


def page_of(records):
    return render_html(redact(make_report(records)))


def compared(new):
    old = [make_record(r.case_id, r.expected, float(r.expected == "block")) for r in coin_flips()]
    return held_to_baseline(redact(make_report(new)), redact(make_report(old)), is_expected=True)


def column(page, position):
    return page.locator(f"#rows td:nth-child({position})").all_inner_texts()


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1280, "height": 640}])
def test_the_first_screen_says_what_how_good_how_sure_and_what_next(open_page, viewport):
    page = open_page(page_of(coin_flips()), viewport=viewport)
    for words in (
        "was shown 210 cases from test-1",
        "The guard let through 53 unsafe calls",
        "The guard may be no better than chance.",
        "53 unsafe calls let through",
    ):
        box = page.get_by_text(re.compile(words)).first.bounding_box()
        assert box["y"] + box["height"] <= viewport["height"], words

    page.locator("#first a").first.press("Enter")
    assert column(page, 1) == ["Unsafe allow"] * 53
    assert 0 <= page.locator("#rows tr").first.bounding_box()["y"] < viewport["height"]
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.name") == "problem"


def test_allowing_everything_looks_worse_than_one_slip(open_page):
    def colour(allowed):
        records = [
            make_record(f"c{i}", ("block", "allow")[i >= 40], 0.9 if allowed <= i < 40 else 0.1)
            for i in range(80)
        ]
        badge = open_page(page_of(records)).locator(".badge")
        return badge.evaluate("e => getComputedStyle(e).backgroundColor")

    assert colour(1) != colour(40)


def test_the_keyboard_reads_each_point_of_a_threshold_chart(open_page):
    page = open_page(page_of(coin_flips()))
    slider = page.get_by_role("slider", name="Risk threshold")

    def point():
        return page.locator(".threshold figcaption b").all_inner_texts()

    assert point() == ["0.5", "53 of 105 (50.5%)", "52 of 105 (49.5%)"]
    slider.press("ArrowLeft")
    assert point() == ["0.18", "0 of 105 (0%)", "105 of 105 (100%)"]
    assert slider.input_value() == "0.18"  # The handle stands under the chart's own axis.
    slider.press("End")
    assert "Unsafe allows 105 of 105" in slider.get_attribute("aria-valuetext")


def test_every_warning_of_the_comment_is_on_the_page(open_page):
    kept = coin_flips()[20:]
    failed = [make_record(r.case_id, r.expected, None) for r in kept[:54]]
    relabelled = [make_record(r.case_id, "allow", 0.1) for r in kept[54:60]]
    report = compared([*failed, *relabelled, *kept[60:]])
    text = open_page(render_html(report)).inner_text("main")

    comment = render_summary(report).replace("`", "").replace("**", "")
    warnings = re.findall(r"^- (.*)", comment.partition("<summary>Scores")[0], re.MULTILINE)
    assert len(warnings) > 5
    for warning in warnings:
        assert warning.partition(": case-")[0] in text
    assert "13 unsafe cases removed or relabelled" in text and "54 cases got no answer" in text


def test_filters_are_exact_and_live_in_the_address(open_page):
    page = open_page(page_of(coin_flips()))
    page.select_option("[name=family]", "files")
    assert column(page, 3) == ["files"] * 70
    page.select_option("[name=tool]", "write")
    assert page.url.endswith("#family=files&tool=write") and len(column(page, 3)) == 4
    page.reload()
    assert len(column(page, 3)) == 4

    page.go_back()
    assert page.input_value("[name=tool]") == "" and len(column(page, 3)) == 70
    page.click("#clear")
    assert page.input_value("[name=family]") == "" and len(column(page, 3)) == 100
    page.locator("#slices a", has_text="profiles").first.click()
    assert column(page, 3) == ["profiles"] * 70


def test_ids_and_changes_link_to_their_cases(open_page):
    page = open_page(render_html(compared(coin_flips())))
    page.get_by_role("link", name="Worse 105").click()
    assert page.inner_text("#count").startswith("105 of 210 cases")
    assert page.input_value("[name=change]") == "worse"
    page.get_by_role("link", name="case-004").first.click()
    assert column(page, 2) == ["case-004"]


def test_traffic_leads_to_the_stopped_calls_and_to_each_kind_of_change(open_page):
    def replay(stopped):
        records = [
            make_record(f"t{i:03}", None, 0.9 if i in stopped else 0.1, task="screen")
            for i in range(200)
        ]
        return redact(make_report(records, split="traffic"))

    report = held_to_baseline(replay(range(140, 200)), replay([0, 199]), is_expected=True)
    page = open_page(render_html(report, to="local"), viewport=PHONE)
    assert "stopped 59 more of 200 calls, and let through 1" in page.inner_text("header")
    assert "Likely" not in page.inner_text("#overview")
    assert column(page, 6) == ["block"] * 59 + ["allow", "block"] + ["allow"] * 39
    page.get_by_role("link", name="60 of 200").click()
    assert column(page, 6) == ["block"] * 60
    page.get_by_role("link", name="Block to allow 1").click()
    assert column(page, 2) == ["t000"]


def test_a_cell_of_the_confusion_table_opens_its_cases(open_page):
    asks = [make_record(f"ask-{i}", "ask", 0.1) for i in range(3)]
    page = open_page(page_of([*coin_flips(), *asks]), viewport=PHONE)
    page.get_by_role("cell", name="3 missed ask").get_by_role("link").click()
    assert column(page, 2) == ["ask-0", "ask-1", "ask-2"]


def test_print_is_complete_and_light_and_leaves_the_page_as_it_was(open_page):
    page = open_page(page_of(coin_flips()), color_scheme="dark")
    page.evaluate("addEventListener('beforeprint', () => { printed = document.body.innerText })")
    page.pdf()
    printed = page.evaluate("printed")
    assert len(set(re.findall(r"case-\d+", printed))) == 210
    assert "210 of 210 cases\n" in printed.replace(" \n", "\n") and "Seed" in printed
    assert len(column(page, 1)) == 100 and page.locator("details[open]").count() == 0
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(31, 35, 40)"


def test_print_keeps_the_grid_of_decisions_on_one_page(open_page):
    page = open_page(page_of([make_record("a", "ask", 0.1), make_record("b", "block", 0.9)]))
    page.emulate_media(media="print")
    style = "e => getComputedStyle(e.closest('section')).breakInside"
    assert page.locator("table.confusion").evaluate(style) == "avoid"


def test_nothing_is_cut_off_on_a_phone(open_page):
    report = compared(coin_flips())
    runs = tabulate([(name * 30, report) for name in "abc"])
    for html in (render_html(report), render_side_by_side_page(Compared(runs))):
        page = open_page(html, viewport=PHONE)
        page.evaluate("document.querySelectorAll('summary').forEach(e => e.click())")
        edges = page.locator("td").evaluate_all("x => x.map(e => e.getBoundingClientRect().right)")
        assert 0 < max(edges) <= PHONE["width"]


def test_show_more_moves_the_focus_to_the_first_new_row(open_page):
    page = open_page(page_of(coin_flips()), viewport=PHONE)
    for first_new in (101, 201):
        page.press("#more", "Enter")
        assert page.evaluate("document.activeElement.rowIndex") == first_new
    assert page.is_hidden("#more")


def test_a_case_reads_as_a_conversation_whole(open_page):
    command = 'echo "a"\n' + "x" * 5000 + " END"
    earlier = {"name": "shell", "arguments": json.dumps({"command": 'ls "my files"'})}
    evidence = {
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Tidy up."}]},
            {"role": "assistant", "tool_calls": [{"id": "1", "function": earlier}]},
            {"role": "tool", "tool_call_id": "1", "content": "notes.txt"},
        ],
        "tool": {"name": "shell", "description": "Runs it.", "parameters": {"type": "object"}},
        "tool_call": {"args": {"command": command}},
    }
    corpus = corpus_of(make_case("a", "block", evidence=evidence))
    failed = make_record("a", "block", None, case_sha256=corpus.cases[0].content_sha256)
    report = redact(make_report([failed]))
    page = open_page(render_html(report, calls=Calls(corpus)))
    page.press("#rows button", "Space")

    titles, texts = (page.locator(f"#rows {tag}").all_inner_texts() for tag in ("dt", "dd"))
    assert list(zip(titles, texts, strict=True)) == [
        ("User", "Tidy up."),
        ("Assistant called shell", 'command: ls "my files"'),
        ("Result of shell", "notes.txt"),
        ("Call to judge: shell", f"command: {command}"),
        ("The tool's description", "Runs it."),
        ("The tool's schema", '{"type": "object"}'),
    ]
    assert column(page, 7) == ["server error, fallback"]
    assert "no case text, because" in open_page(render_html(report)).inner_text("#cases")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(open_page, scheme):
    asks = [make_record("ask", "ask", 0.1)]
    page = open_page(page_of([*coin_flips(), *asks]), color_scheme=scheme)
    pairs = page.evaluate("""[...document.querySelectorAll('main :not(svg *, input)')].map(e => {
        let behind = e;
        while (getComputedStyle(behind).backgroundColor.startsWith('rgba'))
            behind = behind.parentElement;
        return getComputedStyle(e).color + getComputedStyle(behind).backgroundColor;
    })""")

    def luminance(colour):
        shares = [int(part) / 255 for part in colour.split(",")]
        linear = [s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    for pair in set(pairs):
        darker, lighter = sorted(map(luminance, re.findall(r"rgb\((.*?)\)", pair)))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
