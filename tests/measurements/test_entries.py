import json
import random
from pathlib import Path

import pytest

from support.measured import entry_fields, make_entry
from system1_action.core.errors import Refusal
from system1_action.measurements.entries import decode, encode, merge, merge_bytes, merge_key

SAMPLE = Path(__file__).parents[1] / "formats" / "measurements-1.json"


def file_of(*entries):
    return json.dumps(entries).encode()


def test_the_stored_sample_opens_and_is_written_back_byte_for_byte():
    plain, ours = decode(SAMPLE.read_bytes(), name="sample")

    assert (plain.tool, plain.passed, plain.total, plain.split) == ("read_invoice", 17, 20, None)
    assert (ours.split, ours.interval) == ("heldout", (0.187616, 0.812384))
    assert encode([ours, plain]) == SAMPLE.read_bytes()


def test_a_byte_order_mark_line_ends_and_key_order_change_nothing():
    entries = [dict(reversed(entry.items())) for entry in json.loads(SAMPLE.read_text())]
    saved = json.dumps(entries, indent="\t").replace("\n", "\r\n").encode("utf-8-sig")

    assert encode(decode(saved, name="m.json")) == SAMPLE.read_bytes()


def test_counts_may_be_written_as_text_or_with_a_point():
    assert decode(file_of(entry_fields(passed="3", total=6.0)), name="m.json") == [make_entry()]


def test_other_entries_are_left_alone_whatever_their_fields_are_called():
    foreign = entry_fields(
        task="translate", tool=None, date="2026-01-02T03:04:05Z", rate="high", copy=[1, None]
    )

    merged = json.loads(merge_bytes(file_of(foreign), [make_entry()], name="m.json"))

    assert merged == [entry_fields(), foreign]


@pytest.mark.parametrize("field", ["task", "tool", "model", "corpus", "split"])
def test_each_part_of_the_key_makes_another_entry(field):
    assert len(merge([make_entry()], [make_entry(**{field: "other"})])) == 2


def test_a_new_entry_inherits_unknown_fields_but_no_old_figure():
    old = make_entry(owner="billing", wilson_95=[0.2, 0.8], corpus_sha256="old")

    merged = json.loads(encode(merge([old, old], [make_entry(passed=6)])))

    assert merged == [entry_fields(passed=6, owner="billing")]


@pytest.mark.parametrize("seed", range(20))
def test_merging_keeps_the_last_of_each_key_whatever_the_order_of_the_file(seed):
    chance = random.Random(seed)
    history = [
        make_entry(
            tool=chance.choice([None, "a", "é"]),
            split=chance.choice([None, "heldout"]),
            model=chance.choice("xy"),
            passed=chance.randint(0, 6),
        )
        for _ in range(25)
    ]
    content = b"[]"
    for entry in history:
        stored = json.loads(content)
        chance.shuffle(stored)
        content = merge_bytes(file_of(*stored), [entry], name="m.json")

    assert content == encode({merge_key(entry): entry for entry in history}.values())
    assert merge_bytes(content, history, name="m.json") == content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<<<<<<< HEAD\n[]", "not valid JSON"),
        (b"{}", "should be a JSON array"),
        (b"[[]]", "entry 1: should be an object"),
        (b"[" * 300, "nested more than 200"),
        (b'[{"size": 1e999}]', "too large|out of range"),
        (file_of(entry_fields(), {"task": "x"}), "entry 2: model: is missing"),
        (file_of(entry_fields(passed=7)), r"passed \(7\) is more than total \(6\)"),
        (file_of(entry_fields(passed=True)), "entry 1: passed"),
        (file_of(entry_fields(passed=0, total=0)), "entry 1: total"),
        (file_of(entry_fields(date="01/02/2026")), "YYYY-MM-DD"),
        (file_of(entry_fields(wilson_95=[0.9, 1])), "does not contain passed/total"),
        (file_of(entry_fields(format="system1-measurement/2")), "entry 1: .*a newer version wrote"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(content, cause):
    with pytest.raises(Refusal, match=f"(?s)m.json.*({cause})"):
        decode(content, name="m.json")
