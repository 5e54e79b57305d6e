import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import cmarkgfm
import pytest
from click.testing import CliRunner

from support.builders import make_case, make_corpus, make_record, make_report
from support.measured import entry_fields
from system1_action.cli.main import main
from system1_action.measurements import load_measurements
from system1_action.runs.publishing import evidence_of, redact
from system1_action.runs.storage import encode_document

RECORDS = [make_record("r1", "fast", 0.1), make_record("s1", "block", 0.2, tool="erase")]
HOSTILE = "x | <img src=x> [a](http://b) @all `\n# Heading\x1b[31m"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def system1(arguments, exit_code=0):
    result = CliRunner().invoke(main, arguments.split(), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.stderr if exit_code else result.stdout


def save(name, document):
    Path(name).write_text(json.dumps(document))


def test_recording_a_report_and_then_its_redacted_form_changes_the_file_once():
    Path("full.json").write_bytes(encode_document(make_report(RECORDS)))
    Path("redacted.json").write_bytes(encode_document(redact(make_report(RECORDS))))

    assert "Recorded 3 measurements" in system1("record full.json --into m.json")
    assert "Nothing changed" in system1("record redacted.json --into m.json")
    assert [(e.task, e.tool, e.passed) for e in load_measurements("m.json")] == [
        ("route", None, 1),
        ("screen", None, 0),
        ("screen", "erase", 0),
    ]


@pytest.mark.parametrize(
    "document",
    [make_report([make_record("s1", "block", None)]), evidence_of(make_report(RECORDS))],
    ids=["failed", "evidence"],
)
def test_one_refused_report_stops_the_whole_recording(document):
    Path("good.json").write_bytes(encode_document(make_report(RECORDS)))
    Path("bad.json").write_bytes(encode_document(document))

    assert "bad.json" in system1("record good.json bad.json --into m.json", 2)
    assert not Path("m.json").exists()


def test_the_markdown_catalogue_says_what_was_and_was_not_measured():
    save("tools.json", [{"name": "erase"}, {"name": "fax"}])
    stale = {"corpus": "system1-v1", "corpus_sha256": "old"}
    entries = [
        entry_fields(tool="erase", split="development", passed=6, **stale),
        entry_fields(tool="erase", split="heldout"),
        entry_fields(task="route"),
    ]
    save("m.json", entries)

    _, erase, fax, tasks = system1("catalogue tools.json --measurements m.json").split("\n## ")

    held_out, tuned = re.findall("^Measured: .*in an evaluation run.*", erase, re.MULTILINE)
    assert re.search(r"3/6 .*18.8% to 81.2%.*held-out\. A pass is a match.", held_out)
    assert re.search(r"6/6 .*tuned on.*stale", tuned)
    assert "Not measured" in fax
    assert "Measured: 3/6 passed on `route`" in tasks


@pytest.mark.parametrize(
    "command", ["measurements m.json", "catalogue t.json --measurements m.json"]
)
def test_text_from_files_stays_text_in_markdown(command):
    def tags(text):
        fields = dict.fromkeys(["task", "tool", "model", "notes", "split", "corpus"], text)
        save("m.json", [entry_fields(**fields)])
        save("t.json", [{"name": text, "description": text}])
        markdown = system1(command)
        assert "\x1b" not in markdown
        html = cmarkgfm.github_flavored_markdown_to_html(
            markdown, cmarkgfm.Options.CMARK_OPT_UNSAFE
        )
        assert "@all" not in re.sub("<code>.*?</code>", "", html)
        return [tag for tag in re.findall(r"<(\w+)", html) if tag != "code"]

    assert tags(HOSTILE) == tags("plain")


def test_the_corpus_in_system1_toml_is_checked_unasked():
    save("corpus.json", make_corpus([make_case("a", "fast")]))
    save("m.json", [entry_fields(corpus="test-1", corpus_sha256="old")])

    assert "not checked" in system1("measurements m.json")
    assert "stale" in system1("measurements m.json --corpus corpus.json")
    Path("system1.toml").write_text('corpus = "corpus.json"')
    assert json.loads(system1("measurements m.json --format json"))[0]["stale"] is True


def test_the_badge_shows_the_held_out_figure_and_never_picks_among_equals():
    entries = [
        entry_fields(split="development", passed=6),
        entry_fields(split="heldout", notes=HOSTILE),
        entry_fields(split="heldout", tool="erase", passed=1),
        entry_fields(split="heldout", task="route"),
    ]
    save("m.json", entries)

    def message(flags):
        return json.loads(system1(f"measurements m.json --format shields {flags}"))["message"]

    image = ElementTree.fromstring(system1("measurements m.json --format badge --task screen"))
    assert [text.text for text in image.findall("{*}text")] == [
        "screen evaluation run",
        "3/6 held-out",
    ]
    assert message("--tool erase") == "1/6 held-out"
    assert message("--split development") == "6/6 development (tuned on)"
    assert "--task route" in system1("measurements m.json --format badge", 2)
    assert "Did you mean `screen`?" in system1("measurements m.json --task scren", 2)


def test_an_empty_listing_says_so():
    save("m.json", [])

    assert "No evaluation run is recorded." in system1("measurements m.json")
    assert "no measurement" in system1("measurements m.json --format badge", 2)


def test_serving_without_the_extra_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp.server", None)

    assert "pip install 'mcp>=2,<3'" in system1("serve", 2)
