import json
import subprocess
import sys

import pytest

from support.builders import make_case, make_corpus
from system1_action.core.errors import Refusal
from system1_action.corpus import loading
from system1_action.corpus.loading import load_corpus

DOCUMENT = make_corpus([make_case("a", "allow", text="Café\nmenu"), make_case("b", "fast")])


def load(tmp_path, content):
    if not isinstance(content, bytes):
        content = json.dumps(content).encode()
    (tmp_path / "corpus.json").write_bytes(content)
    return load_corpus(str(tmp_path / "corpus.json"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + json.dumps(DOCUMENT),
        json.dumps(DOCUMENT, indent="\t").replace("\n", "\r\n"),
        json.dumps(DOCUMENT, sort_keys=True, ensure_ascii=False),
        json.dumps({"$schema": "corpus.schema.json", "format": "system1-corpus/1"} | DOCUMENT),
        json.dumps(DOCUMENT).replace('"allow"', '" Allow"'),
    ],
    ids=["mark", "crlf", "key-order", "schema", "letter-case"],
)
def test_the_way_a_file_is_saved_keeps_its_hash(tmp_path, text):
    assert load(tmp_path, text.encode()).sha256 == load(tmp_path, DOCUMENT).sha256


@pytest.mark.parametrize("old, new", [("allow", "block"), ("menu", "menu "), ("test-1", "test-2")])
def test_changed_content_changes_the_hash(tmp_path, old, new):
    changed = json.dumps(DOCUMENT).replace(old, new).encode()
    assert load(tmp_path, changed).sha256 != load(tmp_path, DOCUMENT).sha256


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('"provenance"', '"provenence"', "Did you mean `provenance`"),
        ('"expected"', '"Expected"', r"case 1 \(a\): Expected: .*Did you mean `expected`"),
        ('"tool_call"', '"toolcall"', "Did you mean `tool_call`"),
        ('"name"', '"nam"', "evidence.tool.nam: .*Did you mean `name`"),
        ('"id": "b"', '"id": "a"', "also the id of case 1"),
        ('"fast"', '"block"', "block is not a route label"),
        ('"fast"', "null", "needs a route case with outcomes"),
        ('"Caf\\u00e9\\nmenu"', "7", r"messages\[0\].content: should be text"),
        ('"notes.txt"', "NaN", "not valid JSON.*line 1"),
        ('"notes.txt"', "1e999", "too large|out of range"),
        ('"notes.txt"', "[" * 300 + "]" * 300, "more than 200 levels"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_names_the_place_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(Refusal, match=message):
        load(tmp_path, json.dumps(DOCUMENT).replace(old, new).encode())


def test_other_kinds_of_file_are_pointed_to_the_fix(tmp_path):
    (tmp_path / "cases.csv").write_text("message,expected\n")
    for path in (tmp_path, tmp_path / "cases.csv"):
        with pytest.raises(Refusal, match="corpus import"):
            load_corpus(str(path))
    with pytest.raises(Refusal, match="corpus import"):
        load(tmp_path, DOCUMENT["cases"])
    with pytest.raises(Refusal, match="Save the file as UTF-8"):
        load(tmp_path, json.dumps(DOCUMENT).encode("utf-16"))
    with pytest.raises(Refusal, match=r"no such corpus.*system1-v1"):
        load_corpus("system1-v0")


def test_limits(tmp_path):
    with pytest.raises(Refusal, match="limit of 200,000"):
        load(tmp_path, make_corpus([0] * (loading.MAX_CASES + 1)))
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(loading.MAX_CORPUS_BYTES + 1)
    with pytest.raises(Refusal, match="limit of 200 MB"):
        load_corpus(str(tmp_path / "huge.json"))


def test_listing_the_commands_imports_no_heavy_library():
    script = (
        "import sys, system1_action.cli.corpus;"
        "print(sorted({'openpyxl', 'jsonschema', 'github'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
