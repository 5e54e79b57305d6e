"""A large file is read in pieces, and must give what the same file gives when read whole."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from system1_action.core import large_json
from system1_action.core.errors import Refusal
from system1_action.core.files import parse_json
from system1_action.corpus.loading import corpus_path, load_corpus
from system1_action.corpus.packing import PackedCase
from system1_action.runs import storage

DOCUMENT = {"a": -12.5e3, "items": [{"b": ["é😀\n", None]}, 1.25, 1e-07, [], "x"], "z": {}}


@pytest.fixture
def every_file_is_large(monkeypatch):
    monkeypatch.setattr(large_json, "LARGE_BYTES", 0)
    monkeypatch.setattr(large_json, "MEGABYTE", 3)


def in_pieces(path, text):
    path.write_text(text, encoding="utf-8", newline="")
    return large_json.read_large_object(path, {"items": lambda item, _: item}, limit=10**6)


@pytest.mark.parametrize("indent", [None, 1, "\r\n\t"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_any_layout_is_read(every_file_is_large, tmp_path, indent, mark):
    assert in_pieces(tmp_path / "f", mark + json.dumps(DOCUMENT, indent=indent)) == DOCUMENT


def test_a_damaged_file_is_accepted_only_as_the_strict_parser_reads_it(
    every_file_is_large, tmp_path
):
    rng, whole = random.Random(0), json.dumps(DOCUMENT)
    texts = [whole[:end] for end in range(len(whole))]
    texts += [f'{{"items": [{"[" * depth}{"]" * depth}]}}' for depth in range(196, 203)]
    texts += ['{"a": "\\ud83d"}', "[]", '{"items": 1}', '{"a": 1, "items.item": [2], "items": [3]}']
    odd = ['"\\ude00"', '"\\ud83dx"', "1e999", "-0", "9" * 30, "0.1234567890123456789", "{} {}"]
    texts += [f'{{"items": [{value}], "": {value}}}' for value in odd]
    for _ in range(500):
        at = rng.randrange(len(whole) + 1)
        extra = rng.choice(["", ",", "]", "}", '"', "NaN", "1", ".", " ", "\\ud83d"])
        texts.append(whole[:at] + extra + whole[at + rng.randrange(2) :])
    for text in texts:
        try:
            expected = parse_json(text, name="f")
        except Refusal:
            expected = None
        assert in_pieces(tmp_path / "f", text) in (expected, None), text


def test_a_packed_corpus_is_the_same_corpus(request):
    plain = load_corpus("system1-v1")
    request.getfixturevalue("every_file_is_large")
    packed = load_corpus("system1-v1")
    assert all(isinstance(case, PackedCase) for case in packed.cases)
    assert (packed.sha256, packed.as_json()) == (plain.sha256, plain.as_json())
    assert replace(packed.cases[0], id="other").evidence == plain.cases[0].evidence


@pytest.mark.parametrize("damage", [{"expected": "maybe"}, {"expected": None}, {"lable": 1}])
def test_a_large_corpus_is_refused_in_the_same_words(request, tmp_path, damage):
    corpus = json.loads(corpus_path("system1-v1").read_text(encoding="utf-8"))
    corpus["cases"][3] |= damage
    (path := tmp_path / "corpus.json").write_text(json.dumps(corpus))
    with pytest.raises(Refusal) as whole:
        load_corpus(str(path))
    request.getfixturevalue("every_file_is_large")
    with pytest.raises(Refusal) as pieces:
        load_corpus(str(path))
    assert str(pieces.value) == str(whole.value)


@pytest.mark.parametrize("name", ["report-1.json", "redacted-report-1.json"])
def test_a_large_report_is_the_same_report(request, monkeypatch, name):
    path = Path(__file__).parents[1] / "formats" / name
    whole = storage.read_report(path)
    request.getfixturevalue("every_file_is_large")
    monkeypatch.delattr(storage, "read_json")
    assert storage.read_report(path) == whole


def test_a_large_redacted_report_cannot_hold_a_request_id(every_file_is_large, tmp_path):
    report = json.loads((Path(__file__).parents[1] / "formats/redacted-report-1.json").read_bytes())
    report["records"][0]["request_id"] = "req_1"
    (path := tmp_path / "report.json").write_text(json.dumps(report))
    with pytest.raises(Refusal, match="request_id"):
        storage.read_report(path)
