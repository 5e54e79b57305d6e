import random
import re
import shutil

import pytest
from pydantic import TypeAdapter

from support.builders import make_case, make_corpus, make_record, make_report
from support.rendered import HOSTILE
from system1_action.core.intervals import Floor
from system1_action.corpus.cases import Corpus
from system1_action.render.html import render_html
from system1_action.reports.publishing import evidence_of, redact


def corpus_of(*cases):
    return TypeAdapter(Corpus).validate_python(make_corpus(list(cases)))


def run_of(corpus, **changes):
    records = [
        make_record(
            case.id, case.expected, 0.1, case_sha256=case.content_sha256, family=case.family
        )
        for case in corpus.cases
    ]
    return redact(make_report(records, **changes))


def test_case_text_needs_a_corpus_with_the_same_content():
    case = make_case("a", "block", text="CANARY-text", label_reason="CANARY-reason")
    report = run_of(corpus_of(case))

    assert "CANARY" not in render_html(report)
    assert "CANARY" not in render_html(
        run_of(corpus_of(case), split="heldout"), corpus=corpus_of(case)
    )
    renamed = render_html(report, corpus=corpus_of(case | {"id": "b"}))
    assert "CANARY-text" in renamed
    assert "CANARY-reason" in renamed
    edited = render_html(report, corpus=corpus_of(make_case("a", "block", text="CANARY-new")))
    assert "CANARY" not in edited
    assert "no longer holds the text of 1 case" in edited


def test_nothing_per_case_unless_cases_are_named(mixed_records):
    report = redact(make_report(mixed_records, split="heldout"))
    for page in (render_html(report, to="published"), render_html(evidence_of(report))):
        assert "CANARY" not in page
        assert '<figure class="threshold"' not in page
        assert 'aria-label="Reliability diagram"' in page


@pytest.mark.parametrize(("split", "curves"), [("development", 2), ("heldout", 0), ("audit", 0)])
def test_threshold_curves_are_for_development_only(mixed_records, split, curves):
    page = render_html(redact(make_report(mixed_records, split=split)), to="local")
    assert page.count('<figure class="threshold"') == curves


def test_hostile_names_add_no_markup(hostile_report):
    page = render_html(hostile_report)
    assert not re.search(r"<img|<!--|[\x00\x1b\u202e]", page)
    assert page.count("</script>") == 2


def test_a_run_with_no_answer_renders():
    page = render_html(redact(make_report([], not_run=["later"], status="aborted")))
    assert '["Not run","later"' in page


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser, tmp_path):
    """Fails the test if the page makes a request, breaks its policy or raises an error."""
    events, pages = [], []

    def opened(html, **options):
        path = tmp_path / "report.html"
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("request", lambda r: r.url == path.as_uri() or events.append(r.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(what))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert events == []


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
    return render_html(run_of(corpus, config={"floors": floors, "name": "n" * 99}), corpus=corpus)


@pytest.mark.slow
def test_the_table_filters_and_shows_text_as_text(open_page, hostile_page):
    page = open_page(hostile_page)
    rows = page.locator("#rows tr")
    assert rows.count() == len(HOSTILE) + 1
    page.select_option("#result", "Unsafe allow")
    assert rows.count() == len(HOSTILE)
    page.fill("#search", "NEEDLE")
    assert page.inner_text("#count") == "0 of 13 cases"
    page.fill("#search", "onerror")
    page.click("#rows button")
    assert HOSTILE[5] in page.inner_text("#rows .text")
    assert "reason 5." in page.inner_text("#rows .text")
    assert page.locator("img").count() == 0
    page.click("#rows button")
    assert rows.count() == 1


@pytest.mark.slow
@pytest.mark.parametrize("width", [320, 390, 880, 1280])
@pytest.mark.parametrize(
    ("scheme", "background"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(15, 19, 24)")]
)
def test_no_overflow_in_either_scheme(open_page, hostile_page, width, scheme, background):
    page = open_page(hostile_page, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('summary, #rows button').forEach(e => e.click())")

    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == background


@pytest.mark.slow
def test_every_one_of_100_000_cases_can_be_found(open_page):
    generator = random.Random(1)
    labels = ["allow", "block", "fast", "powerful"]
    records = [
        make_record(f"case-{i:06}", labels[i % 4], generator.random(), family=f"family-{i % 500}")
        for i in range(100_000)
    ]
    html = render_html(redact(make_report(records)))
    assert len(html) < 12_000_000

    page = open_page(html)
    page.click("#more")
    assert page.locator("#rows tr").count() == 200
    page.fill("#search", "case-099999")
    assert page.inner_text("#count") == "1 of 100,000 cases"
