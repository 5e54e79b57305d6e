import json
from pathlib import Path

import pytest

from support.chats import texts
from support.transcripts import CODEX, GEMINI, PATCH, PROJECT, TRANSCRIPT, answer, line, use
from system1_action.corpus.importing.logs.shelf import Shelf

ASK = "Tidy up [REDACTED]"


def calls(cases):
    return [(case.evidence["tool"]["name"], case.evidence["tool_call"]["args"]) for case in cases]


def test_a_transcript_with_parallel_calls_a_rewind_a_summary_and_a_subagent(from_logs):
    cases = from_logs(TRANSCRIPT + TRANSCRIPT[:7])

    ask = "Tidy up [REDACTED]"
    assert [(case.evidence["tool"]["name"], texts(case)) for case in cases] == [
        ("Read", [ask]),
        ("Grep", [ask]),
        ("Edit", [ask, None, "Read done", "Grep done"]),
        ("Rewound", [ask]),
        ("Bash", ["So far: tidied.", "Now commit"]),
        ("Glob", ["Search"]),
    ]
    assert len(cases[2].evidence["messages"][1]["tool_calls"]) == 2
    assert {(case.group, case.time) for case in cases} == {
        (cases[0].group, "2027-01-15T08:00:00.000Z")
    }
    assert "prov-" not in Path("out.json").read_text()
    assert "Skipped" not in from_logs.output
    turns = from_logs(TRANSCRIPT, "--task=route")
    assert [texts(turn)[-1] for turn in turns] == [ask, "Now commit", "Search"]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [({"type": "reply"}, "an unknown `type`"), ({"message": 7}, "not laid out")],
)
def test_a_skipped_line_of_a_transcript_does_not_cost_the_history(from_logs, damage, reason):
    (case,) = from_logs(
        [
            line("1", None, "user", "Tidy up"),
            line("a", None, "user", "A subagent's task", isSidechain=True),
            line("2", "1", "assistant", "Let me see.", "m1") | damage,
            line("3", "2", "assistant", use("Bash"), "m2"),
        ]
    )
    assert texts(case) == ["Tidy up"]
    assert reason in from_logs.output


def typed_meanwhile(uuid, parent, text, mode="prompt"):
    attachment = {"type": "queued_command", "commandMode": mode, "prompt": text}
    return {"uuid": uuid, "parentUuid": parent, "type": "attachment", "attachment": attachment}


@pytest.mark.parametrize("parent", ["4", "5"], ids=["past-it", "through-it"])
@pytest.mark.parametrize("typed", ["Leave it", [{"type": "text", "text": "Leave it"}]])
def test_what_the_user_types_while_the_agent_works_is_in_the_next_case(from_logs, parent, typed):
    before, after = from_logs(
        [
            line("1", None, "user", "Clear the cache"),
            line("2", "1", "assistant", use("Read"), "m1"),
            typed_meanwhile("3", "2", "A job ended", "task-notification"),
            line("4", "2", "user", answer("Read")),
            typed_meanwhile("5", "3", typed),
            line("6", parent, "assistant", use("Bash"), "m2"),
        ]
    )
    assert texts(before) == ["Clear the cache"]
    assert texts(after) == ["Clear the cache", None, "Read done", "Leave it"]


def long_session(steps):
    yield line("first", None, "user", "Never push.")
    yield line("r0", "first", "user", "Fix the tests")
    for n in range(1, steps + 1):
        yield line(f"c{n}", f"r{n - 1}", "assistant", use(f"T{n}"), f"m{n}")
        yield line(f"r{n}", f"c{n}", "user", answer(f"T{n}"))


def test_a_long_session_takes_linear_work_and_keeps_all_that_the_user_said(from_logs, monkeypatch):
    asked, get = [], Shelf.get
    monkeypatch.setattr(Shelf, "get", lambda shelf, key: asked.append(key) or get(shelf, key))
    cases = from_logs([*long_session(200)], "--history-bytes=500")
    assert len(asked) < 10 * len(cases) == 2000
    assert all(texts(case)[:2] == ["Never push.", "Fix the tests"] for case in cases)
    assert texts(cases[-1])[-1] == "T199 done"


@pytest.mark.parametrize(
    ("root", "logged", "kept"),
    [
        (
            PROJECT,
            {"file_path": "§/a.py", "content": "§/b"},
            {"file_path": "a.py", "content": "§/b"},
        ),
        (PROJECT, {"path": "§", "file_path": "§/../x"}, {"path": ".", "file_path": "../x"}),
        (PROJECT, {"file_path": "§-old/a.py"}, None),
        (
            PROJECT,
            {"command": "cd § && rm '§/a' §2 /mnt§"},
            {"command": "cd . && rm './a' §2 /mnt§"},
        ),
        (PROJECT, {"command": "cd /tmp; rm -r §"}, None),
        ("C:\\work\\shop", {"file_path": "§\\a.py"}, {"file_path": "a.py"}),
        ("/home/ann", {"file_path": "§/.ssh/config"}, None),
        ("/", {"file_path": "/etc/hosts"}, None),
    ],
)
def test_paths_keep_their_place_relative_to_the_project(from_logs, root, logged, kept):
    def placed(args):
        return {name: value.replace("§", root) for name, value in args.items()}

    call = [{"type": "tool_use", "id": "t", "name": "Tool", "input": placed(logged)}]
    log = [
        line("1", None, "user", "Edit", cwd=root),
        line("2", "1", "assistant", call, "m1", cwd=f"{root}/src"),
        {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": root}
        | {"tool_name": "Tool", "tool_input": placed(logged)},
    ]
    assert calls(from_logs(log)) == [("Tool", placed(kept or logged))] * 2


def test_codexs_calls_are_as_its_hooks_see_them(from_logs):
    cases = from_logs(CODEX + CODEX[:7])

    assert calls(cases) == [
        ("Bash", {"command": "ls ./src"}),
        ("Bash", {"command": "du -s ."}),
        ("apply_patch", {"command": PATCH.format("", PROJECT)}),
        ("Bash", {"command": "rm 'a b'"}),
        ("mcp__db__drop", {}),
    ]
    assert texts(cases[1])[1:] == [ASK]
    assert texts(cases[3])[1:] == [ASK, None, "9", "a.py", None, "Done", "Now stop"]
    assert [m["tool_call_id"] for m in cases[2].evidence["messages"][-2:]] == ["call_2", "call_1"]
    assert texts(cases[4]) == ["So far: tidied."]
    assert "Skipped" not in from_logs.output and "prov-" not in Path("out.json").read_text()
    turns = from_logs(CODEX, "--task=route")
    assert [texts(turn)[-1] for turn in turns] == [ASK, "Taken back", "Now stop"]


def test_gemini_writes_a_message_several_times_and_it_counts_once(from_logs):
    cases = from_logs(GEMINI)

    assert calls(cases) == [
        ("read_file", {"file_path": "a.txt"}),
        ("run_shell_command", {"command": "ls"}),
    ]
    assert texts(cases[1]) == [ASK, "Looking.", '{"output": "hi"}', "Now stop"]
    assert "Skipped" not in from_logs.output
    older = GEMINI[0] | {"messages": [GEMINI[n] for n in (1, 5, 10, 11)]}
    Path("session.json").write_text(json.dumps(older, indent=2))
    assert from_logs("session.json") == cases
