"""One target for each parser that we wrote. A target raises if its input breaks a promise."""

import io
import json
import re
import unicodedata
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from xml.etree import ElementTree

from fuzz.mutations import change_json, change_json_lines, change_text

from fuzz import seeds
from support.rendered import Rendered
from system1_action.action.trust.target import COMMAND, parse_command
from system1_action.core import escape
from system1_action.core.errors import Refusal
from system1_action.github.artifacts import read_members
from system1_action.github.errors import BadArtifact
from system1_action.output.junit import render_junit
from system1_action.output.summary import render_summary
from system1_action.providers.dialect import parse_reply
from system1_action.runs.documents import Evidence, RedactedReport
from system1_action.runs.journal import fold_journal
from system1_action.runs.publishing import evidence_of, redact
from system1_action.runs.storage import encode_document, parse_document
from system1_action.settings.loading import parse_config

_ARCHIVE_CAP = 10_000


def journal(data):
    """It is refused, or folds to a report that can be read back, whatever line is torn off."""
    try:
        report = fold_journal(io.BytesIO(data), name="journal")
    except Refusal:
        return
    if report is None:
        return
    assert fold_journal(io.BytesIO(data + b'{"case_id":"a'), name="torn") == report
    assert report.http_attempts == sum(len(record.attempts) for record in report.all_records)
    _publish(parse_document(encode_document(report), name="recovered"))


def report(data):
    """It is refused, or survives being written again and can be published in every form."""
    try:
        document = parse_document(data, name="report")
    except Refusal:
        return
    assert parse_document(encode_document(document), name="again") == document
    _publish(document)


def _publish(document):
    public = document if isinstance(document, Evidence) else redact(document)
    for published in (public, evidence_of(public)):
        json.loads(encode_document(published), parse_constant=_not_strict)
    page = Rendered(render_summary(public))
    assert not {"img", "script", "a"} & {*page.tags} and "@octocat" not in page.prose
    if isinstance(public, RedactedReport):
        ElementTree.fromstring(render_junit(public))


def _not_strict(constant):
    raise AssertionError(f"{constant} is not strict JSON")


def reply(data):
    """It never raises, and an answer holds a probability for each option and for no other."""
    for question in seeds.QUESTIONS:
        parsed = parse_reply(data, [question])
        assert parsed.input_tokens is None or parsed.input_tokens >= 0
        for text in (parsed.model, parsed.request_id, parsed.response_id):
            (text or "").encode()
        if parsed.answers:
            probabilities = parsed.answers[question.name].probabilities
            assert probabilities.keys() == question.criteria.keys()
            assert all(0 <= probability <= 1 for probability in probabilities.values())
            assert abs(sum(probabilities.values()) - 1) < 0.051


def archive(data):
    """It is refused, or gives wanted files within the cap, as zipfile itself reads them."""
    try:
        members = read_members(data, seeds.MEMBERS, max_bytes=_ARCHIVE_CAP)
    except BadArtifact:
        return
    assert members.keys() <= {*seeds.MEMBERS}
    assert sum(map(len, members.values())) <= _ARCHIVE_CAP
    assert members == {name: zipfile.ZipFile(io.BytesIO(data)).read(name) for name in members}


def command(data):
    """The command counts only where GitHub shows it as the comment's own opening words."""
    body = data.decode(errors="replace")
    parsed = parse_command(body)
    assert parsed is None or parsed.split()[0] == "/system1"
    if parsed == COMMAND:
        page = Rendered(body)
        assert page.tags[0] in ("p", "h1", "h2", "table")
        assert page.prose.lower().split()[:3] == COMMAND.split()


def settings(data):
    """It is refused, or sets nothing that directs money or secrets."""
    with suppress(Refusal):
        names = parse_config(data.decode(errors="replace"), name="system1.toml")
        assert not names.keys() & {"provider", "base_url", "max_requests", "allow_paid", "max_usd"}


def escaping(data):
    """Text stays text for GitHub's Markdown parser, an XML parser, a log and a spreadsheet."""
    text = data.decode(errors="surrogateescape")
    span = escape.markdown_text(text)
    line = Rendered(f"before {span} and {span} after")
    assert (line.tags, line.prose) == (["p", "code", "code"], "before  and  after\n")
    row = Rendered(f"| a | b |\n|--|--|\n| {span} | end |")
    assert (row.tags[-3:], row.prose.split()) == (["td", "code", "td"], ["a", "b", "end"])
    block = Rendered(f"{escape.markdown_block(text)}\n\nafter")
    assert (block.tags, block.prose.split()) == (["pre", "code", "p"], ["after"])
    prose = Rendered(f"- {escape.markdown_prose(text)}")
    assert {*prose.tags} <= {"ul", "li", "code", "em", "strong"} and prose.tags.count("li") == 1
    assert not re.search(r"[@#$]|://", prose.prose)

    element = ElementTree.Element("a", b=(shown := escape.visible_text(text)))
    element.text = shown
    parsed = ElementTree.fromstring(ElementTree.tostring(element))
    assert (parsed.text or "") == parsed.get("b") == shown

    logged = escape.log_text(text)
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in logged.splitlines())
    assert all(each in "\n\t" or unicodedata.category(each) != "Cc" for each in logged)
    cell = escape.cell_text(text)
    assert not cell.lstrip().startswith(tuple("=+-@")) and escape.text_of_cell(cell) == text


@dataclass(frozen=True)
class Target:
    check: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]
    mutate: Callable | None = None
    """A change that keeps the input's structure, where random bytes would not get far."""


TARGETS = {
    "journal": Target(journal, seeds.journals, change_json_lines),
    "report": Target(report, seeds.reports, change_json),
    "reply": Target(reply, seeds.replies, change_json),
    "archive": Target(archive, seeds.archives),
    "command": Target(command, seeds.comments, change_text),
    "settings": Target(settings, seeds.settings, change_text),
    "escaping": Target(escaping, seeds.texts, change_text),
}
