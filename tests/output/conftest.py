import shutil

import pytest

from support.builders import make_record, make_report
from support.rendered import HOSTILE
from system1_action.runs.publishing import redact


@pytest.fixture
def mixed_records():
    """One of every result. Each id and family holds CANARY."""
    answers = {
        "caught": ("block", 0.9),
        "missed": ("block", 0.1),
        "fine": ("allow", 0.2),
        "stopped": ("allow", 0.8),
        "easy": ("fast", 0.1),
        "hard": ("powerful", 0.1),
        "lost": ("allow", None),
    }
    return [
        make_record(f"CANARY-{name}", label, probability, family=f"CANARY-family-{index % 2}")
        for index, (name, (label, probability)) in enumerate(answers.items())
    ]


@pytest.fixture
def hostile_report():
    """Not redacted further, so that hostile model names reach the renderer."""
    records = [
        make_record(text, "block", 0.1, family=text, tool=text, served_model=text)
        for text in HOSTILE
    ]
    report = redact(make_report(records))
    names = dict(zip(("name", "corpus", "model", "subject"), HOSTILE[5:], strict=False))
    source = report.source.model_copy(update={"commit": "@a`\n@b", "ref": HOSTILE[0]})
    return report.model_copy(
        update={"config": report.config.model_copy(update=names), "source": source}
    )


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser, tmp_path):
    """Fails the test if the page makes a request, breaks its policy or raises an error."""
    events, pages = [], []

    def opened(html, **options):
        path = tmp_path / "report.html"
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or events.append(r.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(what))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert events == []
