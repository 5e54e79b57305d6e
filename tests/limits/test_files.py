"""Files just past each limit, given to a process with little memory and time."""

import json
import os
import threading
import zipfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import pytest

from support.builders import make_case, make_corpus, make_record, make_report
from support.command import write
from support.forked import Forker
from support.limits import LIMITS
from system1_action.corpus.importing.workbooks import encode_workbook
from system1_action.runs.storage import encode_document

CAPS = {"AS": 1_500_000_000, "CPU": 20}
CORPUS_BYTES = LIMITS["A corpus, or one imported file"]
CASES = LIMITS["Cases in a corpus, rows in an import"]
REPORT_BYTES = LIMITS["A report, or one file of a ledger"]
SETTINGS_BYTES = LIMITS["`system1.toml`"]
LISTING_BYTES = LIMITS["A measurements file, or a tool list"]
PLAN = ["plan", "--split", "development", "--base-url", "http://127.0.0.1:9"]
IMPORT = ["corpus", "import", "--output", "new.json", "--task", "route"]
TEMPLATE = ["report", "good.json", "--template", "own.j2"]
READERS = {
    "corpus.json": ([*PLAN, "--corpus", "corpus.json"], CORPUS_BYTES),
    "rows.csv": ([*IMPORT, "rows.csv"], CORPUS_BYTES),
    "rows.jsonl": ([*IMPORT, "rows.jsonl"], CORPUS_BYTES),
    "rows.xlsx": ([*IMPORT, "rows.xlsx"], CORPUS_BYTES),
    "system1.toml": (PLAN, SETTINGS_BYTES),
    "report.json": (["report", "report.json"], REPORT_BYTES),
    "freeze.json": (["verify", "freeze.json"], REPORT_BYTES),
    ".system1/ledger.json": (["ledger"], REPORT_BYTES),
    "measurements.json": (["measurements", "measurements.json"], LISTING_BYTES),
    "tools.json": (["catalogue", "tools.json", "--measurements", "none.json"], LISTING_BYTES),
}


@pytest.fixture(scope="module")
def forker():
    with Forker(
        "system1_action.cli.corpus", "system1_action.corpus.importing.workbooks"
    ) as started:
        yield started


@pytest.fixture
def capped(forker, scratch):
    Path(".system1").mkdir()
    write("none.json", [])
    Path("good.json").write_bytes(encode_document(make_report([make_record("a", "block", 0.9)])))
    return lambda arguments: forker.start(arguments, folder=scratch, limits=CAPS).wait()


@pytest.fixture
def refusal(capped):
    def refusal(arguments):
        ended = capped(arguments)
        assert (ended.status, ended.log[:8]) == (2, "Refused:"), ended.log[-1500:]
        assert "Traceback" not in ended.log and len(ended.log) < 10_000
        return ended.log

    return refusal


def sparse(name, size):
    with Path(name).open("wb") as file:
        file.truncate(size)


def nested(levels):
    return "[" * levels + "]" * levels


def workbook_with(sheet_xml, padding=b""):
    """`sheet_xml` yields the pieces of the sheet's rows. `padding` is stored as it is."""
    template = zipfile.ZipFile(BytesIO(encode_workbook(["message"], [])))
    with zipfile.ZipFile("rows.xlsx", "w", zipfile.ZIP_DEFLATED) as made:
        made.writestr("padding", padding, zipfile.ZIP_STORED)
        for name in template.namelist():
            start, middle, end = template.read(name).partition(b"</sheetData>")
            with made.open(name, "w") as member:
                for piece in (start, *(sheet_xml if middle else ()), middle, end):
                    member.write(piece)


@pytest.mark.parametrize("name", READERS)
def test_a_file_one_byte_too_large(refusal, name):
    arguments, limit = READERS[name]
    sparse(name, limit + 1)
    assert f"{name}: is larger than the limit of {limit / 1e6:g} MB" in refusal(arguments)


@pytest.mark.slow
@pytest.mark.parametrize("name", READERS)
def test_a_device_that_never_ends(refusal, name):
    Path(name).symlink_to("/dev/zero")
    assert "larger than the limit" in refusal(READERS[name][0])


def test_a_pipe_that_never_ends(refusal):
    def pour():
        with suppress(BrokenPipeError), Path("system1.toml").open("wb", buffering=0) as pipe:
            while True:
                pipe.write(b"# more\n" * 1000)

    os.mkfifo("system1.toml")
    threading.Thread(target=pour, daemon=True).start()
    assert "larger than the limit" in refusal(PLAN)


@pytest.mark.parametrize("name", [name for name in READERS if ".json" in name])
def test_a_million_levels_of_json(refusal, name):
    Path(name).write_text(f'{{"a":{nested(10**6)}}}')
    log = refusal(READERS[name][0])
    assert f"{LIMITS['Nesting in any JSON file']} levels" in log or "recursion limit" in log


@pytest.mark.parametrize("command", [[*PLAN, "--corpus"], ["corpus", "check"]])
def test_nesting_just_within_the_limit_is_read(capped, refusal, command):
    def corpus_of(levels):
        case = make_case("a", "block")
        case["evidence"]["tool_call"]["args"] = {"deep": json.loads(nested(levels - 6))}
        return write("corpus.json", make_corpus([case]))

    ended = capped([*command, corpus_of(LIMITS["Nesting in any JSON file"])])
    assert ended.status == 0, ended.log[-1500:]
    assert (
        "levels deep" in capped([*command, corpus_of(LIMITS["Nesting in any JSON file"] + 2)]).log
    )


@pytest.mark.parametrize("name", ["corpus.json", "rows.csv"])
@pytest.mark.slow
def test_one_case_too_many(refusal, name):
    rows = "".join(f"text {number},fast\n" for number in range(CASES + 1))
    Path("rows.csv").write_text(f"message,expected\n{rows}")
    write("corpus.json", make_corpus([{}] * (CASES + 1)))
    assert f"{CASES:,}" in refusal(READERS[name][0])


@pytest.mark.slow
def test_as_many_wrong_cases_as_fit(refusal):
    write("corpus.json", make_corpus([{"evidense": {}, "splitt": 1}] * CASES))
    assert "Did you mean" in refusal(READERS["corpus.json"][0])


@pytest.mark.parametrize("field", ["id", "family", "group"])
def test_a_name_one_character_too_long(refusal, field):
    most = LIMITS["An id, family, group or tool name"]
    write("corpus.json", make_corpus([make_case("a", "fast") | {field: "x" * (most + 1)}]))
    assert f"at most {most} characters" in refusal(READERS["corpus.json"][0])


def test_a_host_s_cost_that_is_too_high(refusal):
    outcome = {"success": True, "cost_usd": LIMITS["A host model's `cost_usd`"] + 1}
    case = make_case("a", "fast", outcomes={"fast": outcome, "powerful": outcome})
    write("corpus.json", make_corpus([case]))
    assert "cost_usd" in refusal(READERS["corpus.json"][0])


def test_one_column_too_many(refusal):
    most = LIMITS["Columns of a sheet"]
    Path("rows.csv").write_text(",".join(["message", *map(str, range(most))]) + "\nhello\n")
    assert f"{most:,} columns" in refusal(READERS["rows.csv"][0])


def test_a_header_one_row_too_low(refusal):
    above = "a title\n" * LIMITS["Rows searched for a sheet's header"]
    Path("rows.csv").write_text(f"{above}message,expected\nhello,fast\n")
    assert "header row" in refusal(READERS["rows.csv"][0])


def test_a_named_file_one_byte_too_large(refusal):
    Path("rows.csv").write_text("message,expected,policy\nhello,fast,big\n")
    sparse("big.md", LIMITS["A file read by `--map-file`"] + 1)
    assert "limit of 2 MB" in refusal([*IMPORT, "rows.csv", "--map-file", "system={policy}.md"])


def test_a_cell_one_character_too_long_for_a_workbook(refusal):
    most = LIMITS["A cell exported to xlsx"]
    write("corpus.json", make_corpus([make_case("a", "fast", text="x" * (most + 1))]))
    assert f"{most:,}" in refusal(["corpus", "export", "corpus.json", "--output", "out.xlsx"])


def test_a_workbook_that_is_a_zip_bomb(refusal):
    workbook_with([b" " * 10**6] * 15)
    assert "unpacks to 15 MB" in refusal(READERS["rows.xlsx"][0])


@pytest.mark.slow
def test_a_workbook_that_unpacks_to_too_much(refusal):
    workbook_with([b" " * 10**6] * (LIMITS["A workbook, unpacked"] // 10**6), bytes(3 * 10**6))
    assert "unpacks to 403 MB" in refusal(READERS["rows.xlsx"][0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "rows",
    [
        [b'<row r="%d"><c r="XFD%d"><v>1</v></c></row>' % (n, n) for n in range(2, 700)],
        [b'<row r="2000000000"><c><v>1</v></c></row>'],
    ],
    ids=["far to the right", "far down"],
)
def test_a_small_workbook_of_countless_empty_cells(refusal, rows):
    workbook_with(rows)
    most = LIMITS["Cells in a workbook, empty ones included"]
    assert f"{most:,} cells" in refusal(READERS["rows.xlsx"][0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"seed = {nested(90_000)}", "too deeply"),
        ("seed = " + "{a=" * 45_000 + "1" + "}" * 45_000, "too deeply"),
        ("a" + ".a" * 90_000 + " = 1", "too deeply"),
        ("[a" + ".a" * 20_000 + "]\n" + "".join(f"k{n}=1\n" for n in range(15_000)), "too deeply"),
        ("seed = " + "9" * 190_000, "digits"),
        ("a" * 190_000 + " = 1", "unknown key"),
        (f"max_context_bytes = {LIMITS['`max_context_bytes`'] + 1}", "less than or equal"),
        (f"wording.screen = '{'x' * (LIMITS['A question or criterion'] + 1)}'", "at most"),
    ],
    ids=["lists", "tables", "dotted key", "header", "number", "key", "context", "wording"],
)
def test_settings_that_are_small_and_too_much(refusal, text, cause):
    Path("system1.toml").write_text(text)
    assert cause in refusal(PLAN)


def test_a_budget_one_request_too_large(refusal):
    assert "max-requests" in refusal([*PLAN, "--max-requests", LIMITS["`--max-requests`"] + 1])


@pytest.mark.parametrize("is_endless", [False, True])
def test_a_journal_s_line_that_is_too_long(refusal, is_endless):
    if is_endless:
        Path("report.json.journal").symlink_to("/dev/zero")
    else:
        sparse("report.json.journal", LIMITS["A line of a journal"] + 1)
    assert "line 1: is damaged" in refusal(["report", "report.json"])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x" * (LIMITS["A template"] + 1), "longer than"),
        ("{{" + nested(40_000) + "}}", "too deeply"),
        (f"{{{{ 'a' * {LIMITS['Memory for a template, on Linux'] + 1} }}}}", "memory"),
        pytest.param(
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            f"{LIMITS['Processor time for a template']} seconds",
            marks=pytest.mark.slow,
        ),
    ],
    ids=["length", "nesting", "memory", "time"],
)
def test_a_template_that_asks_too_much(refusal, source, cause):
    Path("own.j2").write_text(source)
    assert cause in refusal(TEMPLATE)
