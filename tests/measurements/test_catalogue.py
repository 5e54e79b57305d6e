import json

import pytest

from support.builders import make_case, make_corpus
from support.measured import make_entry
from system1_action.corpus.loading import load_corpus
from system1_action.measurements import Refusal, attach_measurements

MCP_TOOL = {"name": "erase", "description": "Erase a memo.", "inputSchema": {"type": "object"}}
CHAT_TOOL = {"type": "function", "function": {"name": "erase", "parameters": {}}}
RESPONSES_TOOL = {"type": "function", "name": "erase", "parameters": {}}


@pytest.mark.parametrize(
    ("tools", "definition"),
    [
        ([MCP_TOOL], MCP_TOOL),
        ({"tools": [MCP_TOOL]}, MCP_TOOL),
        ({"jsonrpc": "2.0", "id": 1, "result": {"tools": [MCP_TOOL]}}, MCP_TOOL),
        ({"model": "m", "tools": [CHAT_TOOL]}, CHAT_TOOL),
        ([RESPONSES_TOOL], RESPONSES_TOOL),
        ({"functions": [CHAT_TOOL["function"]]}, CHAT_TOOL["function"]),
    ],
)
def test_measurements_attach_by_name_and_the_definition_is_kept(tools, definition):
    (tool,) = attach_measurements(tools, [make_entry(tool="erase")])["tools"]

    assert [entry["passed"] for entry in tool.pop("measurements")] == [3]
    assert tool == definition | {"measured": True}


def test_no_tool_and_no_measurement_is_dropped():
    entries = [make_entry(task="route"), make_entry(tool="Erase")]

    catalogue = attach_measurements([MCP_TOOL, {"type": "web_search"}], entries)

    assert [(t["measured"], t["measurements"]) for t in catalogue["tools"]] == [(False, [])] * 2
    assert [entry["task"] for entry in catalogue["tasks"]] == ["route"]
    assert [entry["tool"] for entry in catalogue["unlisted"]] == ["Erase"]


def test_unseen_cases_come_first_and_development_is_marked_as_tuned_on():
    splits = ["development", None, "heldout", "audit"]

    tasks = attach_measurements([], [make_entry(split=split) for split in splits])["tasks"]

    assert [(entry["split"], entry["tuned_on"]) for entry in tasks] == [
        ("audit", False),
        ("heldout", False),
        (None, False),
        ("development", True),
    ]


def staleness(entries, **options):
    return {e["model"]: e["stale"] for e in attach_measurements([], entries, **options)["tasks"]}


def test_an_entry_is_stale_once_its_corpus_changes(tmp_path):
    path = tmp_path / "corpus.json"
    path.write_text(json.dumps(make_corpus([make_case("a", "fast")])))
    entries = [make_entry(corpus="test-1", corpus_sha256=load_corpus(str(path)).sha256)]

    assert staleness(entries) == {"fake-1": None}
    assert staleness(entries, corpora=[path]) == {"fake-1": False}
    path.write_text(json.dumps(make_corpus([make_case("a", "powerful")])))
    assert staleness(entries, corpora=[path]) == {"fake-1": True}


def test_bundled_corpora_are_checked_unasked():
    assert staleness([make_entry(corpus="system1-v1", corpus_sha256="old")]) == {"fake-1": True}


def test_a_later_run_under_another_hash_shows_that_the_corpus_changed():
    entries = [
        make_entry(model="before", corpus="c", corpus_sha256="1", date="2026-01-01"),
        make_entry(model="after", corpus="c", corpus_sha256="2", date="2026-02-01"),
        make_entry(model="latest", corpus="c", corpus_sha256="2", date="2026-03-01"),
    ]

    assert staleness(entries) == {"before": True, "after": None, "latest": None}


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        (MCP_TOOL, "is not a tool list"),
        ([MCP_TOOL, "erase"], "tool 2"),
        ([{"type": "function"}], "tool 1"),
        ([{"function": None}], "tool 1"),
        ([{"name": 5}], "tool 1"),
    ],
)
def test_a_bad_tool_list_is_refused(tools, cause):
    with pytest.raises(Refusal, match=cause):
        attach_measurements(tools, [])
