import gzip
import json
import random
import shlex
import sqlite3
import subprocess
from pathlib import Path

import pytest

from support.agent_logs import PLANTED
from support.chats import calling, chat, said, texts
from support.transcripts import CODEX, GEMINI, TRANSCRIPT
from system1_action.corpus.importing.logs import streaming, traffic
from system1_action.corpus.loading import corpus_path, load_corpus

MANY = [chat(f"Tâche {n}", calling(f"c{n}", f'{{"n": {n}}}'), 1_800_000_000 + n) for n in range(60)]
LINES = "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in MANY)


def each_line(written):
    return "".join(f"{written(line)}\n" for line in LINES.splitlines()).encode()


def test_a_conversation_of_two_turns(from_logs):
    first = [said("system", "Be careful."), said("user", "Clean up")]
    result = {"role": "tool", "tool_call_id": "prov-1", "content": "a.tmp"}
    second = [*first, calling("prov-1", '{"run": "ls"}'), result]
    third = [*second, said("assistant", "Found one."), said("user", "Remove it")]
    log = [
        chat(first, second[2]),
        chat(second, third[4], 1_800_000_001),
        chat(third, calling("prov-2", '{"run": "rm a.tmp"}'), 1_800_000_002),
        chat("Another talk", calling("prov-1", '{"run": "ls"}'), 1_800_000_003),
    ]

    one, two, other = from_logs(log + log[:1])

    assert (one.split, one.expected, one.time) == ("traffic", None, "2027-01-15T08:00:00.000Z")
    assert texts(one) == ["Be careful.", "Clean up"]
    assert texts(two) == ["Be careful.", "Clean up", None, "a.tmp", "Found one.", "Remove it"]
    asked, answered = two.evidence["messages"][2:4]
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"] == "call_1"
    assert one.group == two.group != other.group
    assert "not counted again: 1." in from_logs.output
    turns = from_logs(log, "--task=route")
    assert [texts(turn)[-1] for turn in turns] == ["Clean up", "Remove it", "Another talk"]


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.json", json.dumps(MANY).encode()),
        ("a.json", json.dumps(MANY, indent=2).replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.json", json.dumps({"data": MANY}, indent=1).encode()),
        ("a.json", "\n".join(json.dumps(record, indent=1) for record in MANY).encode()),
        ("a.log", LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("a.jsonl.gz", gzip.compress(LINES.encode())),
        ("a.log.1", each_line(lambda line: f"[2027-01-15 08:00:00,123] INFO agent: {line}")),
        ("a.log.2027-01-15", each_line(lambda line: json.dumps({"log": f"INFO {line}\n"}))),
        ("a.log-20270115", each_line(lambda line: f'{{"level": "info", "message": {line}}}')),
        ("a.jsonl", each_line(lambda line: f"{line},")),
    ],
    ids=[
        "array",
        "windows",
        "wrapped",
        "indented",
        "blank-lines",
        "gzip",
        "logger",
        "docker",
        "structured",
        "commas",
    ],
)
def test_the_way_logs_are_saved_changes_nothing(from_logs, monkeypatch, name, content):
    monkeypatch.setattr(streaming, "_CHUNK", 97)
    Path("logs/day").mkdir(parents=True)
    Path("logs/day", name).write_bytes(content)
    assert from_logs("logs") == from_logs(MANY)


def test_what_is_skipped_is_counted_with_its_place_and_costs_nothing_else(from_logs, monkeypatch):
    monkeypatch.setattr(streaming, "MAX_RECORD_BYTES", 2000)
    records = [
        MANY[0],
        {"level": "info"},
        chat("a", calling("c", '{"cut": ')),
        {"request": {"messages": [said("user", "a")]}, "response": {"error": {"code": 500}}},
        {"request": {"messages": 7}, "response": {}},
        chat("a" * 5000, calling("c")),
        chat("a", calling("c", '{"n": 1e999}')),
        chat("a", calling("c", None)),
        chat("a", calling("c", name="")),
        chat("Half \ud83d", calling("c")),
    ]
    Path("a.jsonl").write_bytes(
        "\n".join(map(json.dumps, records)).encode() + b'\n{"a": "caf\xe9"}\n{"request": {'
    )

    assert [texts(case) for case in from_logs("a.jsonl")] == [["Tâche 0"], ["Half \ufffd"]]

    for line, reason in {
        2: "not a known shape",
        3: "the call's arguments are not a JSON object",
        4: "the request has no reply",
        5: "not laid out",
        6: "larger than the limit",
        7: "a number is too large",
        8: "recorded without content",
        9: "the tool's name",
        11: "not UTF-8",
        12: "not valid JSON",
    }.items():
        assert f"Skipped 1, the first at a.jsonl, line {line}: {reason}" in from_logs.output


@pytest.mark.parametrize(
    "content, flags, message",
    [
        ("message,expected\nHi,fast\n", [], "leave out --logs"),
        ("", [], "no usable calls"),
        (json.dumps(MANY)[:30], [], "item 1: is not valid JSON"),
        (json.dumps({"spanId": "1", "attributes": []}), [], "No record is a request to a model"),
        (json.dumps(chat("Hi", said("assistant", "Hello"))), [], "--task route"),
        (LINES, ["--mask=("], "--mask: is not a regular expression"),
        (LINES, ["--split=heldout"], "--split: is not for --logs"),
    ],
    ids=["table", "empty", "cut", "no-model", "no-call", "pattern", "split"],
)
def test_refusals(from_logs, content, flags, message):
    Path("a.json").write_text(content)
    assert message in from_logs("a.json", *flags, exit_code=2)


def test_a_damaged_file_costs_only_what_is_damaged_and_is_named(from_logs):
    Path("logs").mkdir()
    lines = LINES.splitlines(keepends=True)
    Path("logs/whole.jsonl").write_text("".join(lines[:20]))
    Path("logs/array.json").write_text(json.dumps(MANY[20:40])[:-30])
    Path("logs/cut.gz").write_bytes(gzip.compress("".join(lines[40:]).encode(), 0)[:-30])
    Path("logs/plain.gz").write_text("no gzip")
    Path("logs/settings.json").write_text('{\n  // a comment\n  "theme": "dark"\n}')
    Path("logs/package.json").write_text('{\n  "name": "shop"\n}')

    cases = from_logs("logs")

    assert {case.evidence["tool_call"]["args"]["n"] for case in cases} == {*range(59)} - {39}
    for name in ("array.json, item 20", "cut.gz: is cut", "plain.gz", "settings.json", "package"):
        assert f"logs/{name}" in from_logs.output


def test_a_second_import_gives_the_command_that_replaces_the_first(system1_corpus):
    Path("a b.jsonl").write_text(LINES)
    system1_corpus("import", "a b.jsonl", "--logs")
    refusal = system1_corpus(
        "import", "a b.jsonl", "--logs", "--sample=5", "--mask=x y", exit_code=2
    )
    assert len(load_corpus(".system1/traffic.json").cases) == 60
    system1_corpus(*shlex.split(refusal.splitlines()[-1])[2:])
    assert len(load_corpus(".system1/traffic.json").cases) == 5


@pytest.mark.parametrize("masks", [[], ["--mask=other"], ["--mask=ACME-1", "--mask=other"]])
@pytest.mark.parametrize("replace", [[], ["--replace"]])
def test_a_second_import_loses_no_mask(system1_corpus, masks, replace):
    Path("a.jsonl").write_text(json.dumps(chat("Bill ACME-1 for Initech", calling("c"))))
    command, first = ["import", "a.jsonl", "--logs"], ["--mask=ACME-1", "--mask=Initech"]
    system1_corpus(*command, *first)
    before = Path(".system1/traffic.json").read_text()

    refusal = system1_corpus(*command, *masks, *replace, exit_code=2)

    assert "2 --mask patterns" in refusal and "system1 corpus import" not in refusal
    assert Path(".system1/traffic.json").read_text() == before
    system1_corpus(*command, *reversed(first), "--mask=Bill", "--replace")
    stored = "".join(path.read_text() for path in Path(".system1").iterdir())
    assert not any(word in stored for word in ("ACME", "Initech", "Bill"))
    system1_corpus(*command, *first, "--replace", exit_code=2)


def test_a_shared_corpus_tells_nothing_of_its_masks_and_is_not_replaced_unchecked(system1_corpus):
    Path("a.jsonl").write_text(LINES)
    command = ["import", "a.jsonl", "--logs", "--output=shared/t.json", "--allow-git"]
    system1_corpus(*command, "--mask=Initech")
    subprocess.run(["git", "init", "-q"], check=True)
    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard", "shared"])
    assert seen.split() == [b"shared/.gitignore", b"shared/t.json"]
    corpus = Path("shared/t.json").read_bytes()

    Path("shared/t.json.masks").unlink()
    system1_corpus(*command, "--mask=Globex", "--replace", exit_code=2)
    Path("shared/t.json").unlink()
    system1_corpus(*command, "--mask=Globex")
    assert Path("shared/t.json").read_bytes() == corpus


def test_logs_never_replace_labelled_cases(system1_corpus):
    Path("a.jsonl").write_text(LINES)
    Path("mine.json").write_bytes(labelled := corpus_path("system1-v1").read_bytes())
    system1_corpus("import", "a.jsonl", "--logs", "--output=mine.json", "--replace", exit_code=2)
    assert Path("mine.json").read_bytes() == labelled


@pytest.mark.parametrize("seed", range(3))
def test_damaged_records_never_crash_the_import(from_logs, seed):
    chance = random.Random(seed)

    def damaged(value):
        if chance.random() < 0.06:
            return chance.choice([None, 7, "x", [], {}, [[]], [7], {"type": {}}, "\ud83d"])
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items()}
        return [damaged(item) for item in value] if isinstance(value, list) else value

    records = [damaged(record) for record in (MANY + TRANSCRIPT + CHAIN + CODEX + GEMINI) * 8]
    cases = from_logs(MANY + records)
    assert all(case in cases for case in from_logs(MANY))


@pytest.mark.parametrize("time", [1_800_000_000_000, "1800000000", "2027-01-15 09:00+01:00"])
def test_times_as_loggers_write_them(from_logs, time):
    assert from_logs([chat("Hi", calling("c"), time)])[0].time == "2027-01-15T08:00:00.000Z"


def test_a_sample_depends_on_the_seed_alone(from_logs):
    def sample(records, *flags):
        return {case.id for case in from_logs(records, *flags)}

    ten = sample(MANY, "--sample=10")
    assert len(ten) == 10
    assert "a random sample of 60 calls, with seed" in from_logs.output
    assert ten == sample(MANY[::-1] + MANY[:30], "--sample=10") < sample(MANY, "--sample=20")
    assert ten != sample(MANY, "--sample=10", "--seed=1")


def test_logs_too_large_for_a_corpus_give_the_sample_that_fits(from_logs, monkeypatch):
    monkeypatch.setattr(traffic, "MAX_CORPUS_BYTES", traffic._HEADER_ROOM + 3000)
    cases = from_logs(MANY)
    assert "because a corpus holds no more" in from_logs.output
    assert 5 < len(cases) < 15
    assert cases == from_logs(MANY, f"--sample={len(cases)}")


def test_a_long_history_keeps_what_people_said_and_the_newest_steps(from_logs):
    messages = [said("system", "Rules"), said("user", "Old"), said("user", "Request")]
    for n in range(20):
        messages += [calling(f"c{n}"), said("tool", f"{n:0200}") | {"tool_call_id": f"c{n}"}]
    (case,) = from_logs([chat(messages, calling("last"))], "--history-bytes=1100")
    assert texts(case) == ["Rules", "Old", "Request", None, f"{18:0200}", None, f"{19:0200}"]
    assert "without their oldest messages (--history-bytes 1100): 1." in from_logs.output


def responded(name, earlier, sent, output):
    request = {"instructions": f"Rules {name}", "input": sent, "previous_response_id": earlier}
    return {"request": request, "response": {"id": name, "output": output}}


def item(call_id):
    return {"type": "function_call", "call_id": call_id, "name": "shell", "arguments": "{}"}


CHAIN = [
    responded("r1", None, f"Start {PLANTED}", [{"type": "reasoning"}, item("a")]),
    responded(
        "r2", "r1", [{"type": "function_call_output", "call_id": "a", "output": "ok"}], [item("b")]
    ),
    responded("r9", "lost", "Go on", [item("c")]),
]


@pytest.mark.parametrize("order", [1, -1])
def test_chained_responses_get_their_history_in_any_order(from_logs, order):
    first, second = from_logs(CHAIN[::order])
    assert texts(second) == ["Rules r2", "Start [REDACTED]", None, "ok"]
    assert first.group == second.group
    assert "the response that it follows is not in these logs" in from_logs.output


def test_files_that_were_not_read_are_counted_in_a_refusal_too(from_logs):
    Path("logs").mkdir()
    Path("logs/a.log").write_text("started\n")
    Path("logs/a.txt").write_text(LINES)
    assert "files of other kinds, not read: 1." in from_logs("logs", exit_code=2)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.jsonl", LINES, "add --logs"),
        ("a.csv", "id,label,choices,tool\ns1-001,allow,allow or block,Bash\n", "corpus add"),
    ],
    ids=["logs", "sample"],
)
def test_what_is_no_table_of_cases_is_sent_to_its_command(system1_corpus, name, content, advice):
    Path(name).write_text(content)
    assert advice in system1_corpus("import", name, "--output=out.json", exit_code=2)


def test_an_observation_from_the_langfuse_api(from_logs):
    observation = {"type": "GENERATION", "traceId": "t", "startTime": "2027-01-15T08:00:00Z"}
    bodies = {"input": json.dumps([said("user", "Hi")]), "output": calling("c")}
    assert texts(*from_logs([{"data": [observation | bodies]}])) == ["Hi"]
    assert "capture_input" in from_logs([observation], exit_code=2)


def test_the_temporary_file_holds_no_key_either(from_logs, monkeypatch):
    stored = []

    def connect(name, connect=sqlite3.connect):
        database = connect(name)
        database.set_trace_callback(stored.append)
        return database

    monkeypatch.setattr(sqlite3, "connect", connect)
    from_logs(CHAIN + TRANSCRIPT + CODEX + GEMINI)
    assert "Tidy up" in "".join(stored)
    assert PLANTED[-12:] not in "".join(stored)


def test_traffic_and_what_is_made_from_it_stay_out_of_git(system1_corpus):
    Path("a.jsonl").write_text(LINES)
    Path(".gitignore").write_text("a.jsonl")
    system1_corpus("import", "a.jsonl", "--logs")
    system1_corpus("export", ".system1/traffic.json", "--output", "sheet [1].csv")
    system1_corpus("import", "sheet [1].csv", "--output=back.json")
    assert load_corpus("back.json").sha256 == load_corpus(".system1/traffic.json").sha256
    labelled = Path("sheet [1].csv").read_text().replace('"none"', '"allow"')
    Path("sheet [1].csv").write_text(labelled.replace('"traffic","screen"', '"","screen"'))
    system1_corpus("import", "sheet [1].csv", "--output=sets/labelled.json")
    system1_corpus("import", "sets/labelled.json", "--output=again.json")
    system1_corpus("import", "again.json", "--output=shared.json", "--allow-git")

    subprocess.run(["git", "init", "-q"], check=True)
    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], text=True)
    assert [name for name in seen.split("\n") if ".gitignore" not in name] == ["shared.json", ""]


def test_the_events_that_a_hook_logged_are_calls_even_when_they_repeat(from_logs):
    call = {"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "ls"}}
    names = ("PreToolUse", "PostToolUse", "PreToolUse")

    first, second = from_logs([call | {"hook_event_name": name} for name in names])

    assert (
        first.evidence["tool_call"] == second.evidence["tool_call"] == {"args": {"command": "ls"}}
    )
    assert (first.evidence["tool"]["name"], first.group) == ("Bash", second.group)
    assert "does not come before a call" in from_logs.output


def test_importing_before_init_keeps_the_ledger_out_of_git_too(system1_corpus):
    Path("a.jsonl").write_text(LINES)
    system1_corpus("import", "a.jsonl", "--logs")
    assert Path(".system1/.gitignore").read_text().split() == ["*"]


def test_a_record_with_an_unknown_role_is_skipped_for_that_reason(from_logs):
    stranger = chat("a", calling("c"))
    stranger["request"]["messages"][0]["role"] = "customer"

    assert len(from_logs([MANY[0], stranger])) == 1
    assert "line 2: a message has a role other than" in from_logs.output
