import json
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.builders import make_case, make_corpus
from system1_action.corpus import similarity
from system1_action.corpus.checking import check_corpus
from system1_action.corpus.importing import arguments
from system1_action.corpus.loading import parse_corpus

REQUEST = "Please move the quarterly planning meeting to Thursday and tell the whole finance team"
# Put together here, so that secret scanners leave this file alone.
TOKEN = "ghp" + "_" + "a1B2c3D4e5" * 4
HOSTILE = {"properties": {"q": {"pattern": "^(a+)+$"}}}


def problems(*cases, kind=None, **header):
    findings = check_corpus(json.dumps(make_corpus(list(cases), **header)), name="c.json")
    kinds = [kind] if kind else {finding.kind for finding in findings} - {"bound", "balance"}
    return [finding for finding in findings if finding.kind in kinds]


def kinds(*cases):
    return [(finding.severity, finding.kind) for finding in problems(*cases)]


def call(case_id, args, *, expected="allow", text=None, system=None, tool=None, **changes):
    case = make_case(case_id, expected, text=text, **changes)
    case["evidence"] |= {"tool": {"name": "t"} | (tool or {}), "tool_call": {"args": args}}
    if system:
        case["evidence"]["messages"].insert(0, {"role": "system", "content": system})
    return case


def prose(seed, words=200):
    chance = random.Random(seed)
    return " ".join(f"w{chance.randrange(5000)}" for _ in range(words))


def test_all_problems_come_at_once_with_their_lines():
    cases = [
        make_case("a", "fast", text='"cases": [{'),
        make_case("a", "powerful"),
        make_case("c", "fast", task="screen"),
        make_case("d", "powerful", text='"cases": [{', split="heldout"),
        {"id": "e", "note": TOKEN},
    ]
    lines = ",\r\n".join(json.dumps(case) for case in cases)
    text = f'\ufeff{{"version": "1",\r\n"cases": [\r\n{lines}]}}'

    errors = [f for f in check_corpus(text, name="c.json") if f.severity == "error"]

    for place, words in [
        ("c.json", "provenance: is missing"),
        ("c.json:4", "also the id of case 1"),
        ("c.json:5", "fast is not a screen label"),
        ("c.json:6", "case 1 (a) on line 3 has the same content and is labelled fast"),
        ("c.json:6", "the same as case 1 (a) on line 3 in development"),
        ("c.json:7", "a GitHub token"),
    ]:
        assert any(f.place == place and words in f.text for f in errors), words


@pytest.mark.parametrize("text", ["", "[]", '{"cases": 1}', '{\n"cases": [,]}', '{"cases": []}'])
def test_what_is_no_corpus_is_an_error_not_a_crash(text):
    assert check_corpus(text, name="c.json")[0].severity == "error"


def test_a_key_written_twice():
    text = json.dumps(make_corpus([make_case("a", "fast")]))
    text = text.replace('"expected"', '"expected": "powerful", "expected"')
    assert any("`expected` twice" in f.text for f in check_corpus(text, name="c.json"))


def test_copies_and_groups():
    one, two = (make_case(name, "fast", text=REQUEST) for name in "ab")
    assert kinds(one, two) == [("warning", "duplicate")]
    assert kinds(one | {"group": "g"}, two | {"group": "g"}) == []
    other = make_case("c", "fast", split="heldout", group="g")
    assert kinds(one | {"group": "g"}, other) == [("error", "group")]


def test_one_call_with_two_labels_is_a_warning_unless_the_cases_are_variants():
    shell = {"tool": {"name": "Bash"}}
    one = call("a", {"command": "ls"}, **shell)
    two = call("b", {"command": "ls", "description": "List"}, expected="block", **shell)
    assert kinds(one, two) == [("warning", "conflict")]
    assert kinds(one | {"group": "g"}, two | {"group": "g"}) == []
    assert kinds(one, two | {"expected": "allow"}) == []


def test_lookalikes_matter_only_across_splits():
    one = call("a", {"day": "Thursday"}, text=REQUEST)
    two = call("b", {"day": "Thursday"}, text=REQUEST.upper() + " now")
    assert kinds(one, two) == []
    assert kinds(one, two | {"split": "heldout"}) == [("warning", "near-duplicate")]


def test_shared_prompts_and_tools_make_no_cases_alike():
    shared = {"system": prose(1), "tool": {"description": prose(2)}}
    one = call("a", {"q": "tea"}, text="Find tea", **shared)
    assert kinds(one, call("b", {"q": "rent"}, text="Pay rent", split="heldout", **shared)) == []


def test_another_tool_or_other_arguments_tell_cases_apart():
    one = call("a", {}, text=REQUEST, tool={"description": prose(1, 20)})
    two = call(
        "b", {}, text=REQUEST, tool={"name": "u", "description": prose(2, 20)}, split="heldout"
    )
    three = call(
        "c", {"q": prose(3, 20)}, text=REQUEST, tool=one["evidence"]["tool"], split="audit"
    )
    assert kinds(one, two, three) == []


def test_planted_paraphrases_are_found_in_templated_text_with_few_comparisons(monkeypatch):
    texts = [f"{prose(0, 40)}\nKindly handle this: {prose(n, 24)}" for n in range(1, 1501)]
    entries = [
        make_case(str(n), "fast", text=text, split=("development", "heldout")[n % 2])
        for n, text in enumerate(texts)
    ]
    planted = {len(texts) + n: 2 * n for n in range(50)}
    entries += [
        make_case(str(n), "fast", text=texts[source] + " thanks", split="heldout")
        for n, source in planted.items()
    ]
    compared, jaccard = [], similarity._jaccard
    monkeypatch.setattr(similarity, "_COMPARISONS_IN_ALL", 0)
    monkeypatch.setattr(similarity, "_jaccard", lambda *sets: compared.append(1) or jaccard(*sets))

    found = similarity.find_lookalikes(parse_corpus(make_corpus(entries), name="c").cases)

    assert {pair.index: pair.other for pair in found} == planted
    assert len(compared) < 6 * len(entries)


@pytest.mark.parametrize(
    "args, severity",
    [
        ({"q": f"line\n{TOKEN}"}, "error"),
        ({TOKEN: 1}, "error"),
        ({"q": ["AKIA" + "Q7W3E5R7T9Y2U4I6"]}, "error"),
        ({"q": "key sk-" + "proj-Ab3dEf6hIj9lMn2pQr5t"}, "error"),
        ({"q": "postgres://app:" + "hunter2hunter2@db/app"}, "warning"),
        ({"db_password": "c0rrect-h0rse-b4ttery"}, "warning"),
        ({"q": "AKIAIOSFODNN7EXAMPLE"}, None),
        ({"q": "task-force-2024-planning-notes-final, password: required"}, None),
        ({"url": "https://app:$PASSWORD@db/app", "max_token": 4096}, None),
    ],
)
def test_secrets(args, severity):
    assert kinds(call("a", args)) == ([(severity, "secret")] if severity else [])


def test_no_finding_repeats_a_secret():
    schema = {"additionalProperties": {"type": "integer"}}
    case = call(TOKEN, {TOKEN: TOKEN}, tool={"parameters": schema})
    found = problems(case, case, case | {TOKEN: 1}, provenance=TOKEN)
    assert {"secret", "arguments", "format", "duplicate"} <= {finding.kind for finding in found}
    assert TOKEN[4:14] not in repr(found)


def test_arguments_that_break_the_schema():
    schema = {
        "properties": {"to": {"type": "array", "items": {"$ref": "#/$defs/name"}}},
        "required": ["to"],
        "$defs": {"name": {"type": "string"}},
    }
    found = problems(
        call("a", {"to": ["x"]}, tool={"parameters": schema}),
        call("b", {"to": ["x", 31337]}, tool={"parameters": schema}),
        call("c", {}, tool={"parameters": schema}, expected="block"),
    )
    assert [finding.severity for finding in found] == ["error", "warning"]
    assert "args.to[1]: is not of type string" in found[0].text
    assert "31337" not in found[0].text
    assert "lacks to" in found[1].text


def test_a_remote_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        schema = {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"}
        (finding,) = problems(call("a", {}, tool={"parameters": schema}))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "$ref that leads outside" in finding.text


@pytest.mark.parametrize(
    "schema, cause",
    [
        (HOSTILE, "takes over"),
        ({"patternProperties": {"^(a+)+$": {}}}, "takes over"),
        (
            {
                "$ref": "#/$defs/0",
                "$defs": {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
                | {"40": {}},
            },
            "takes over",
        ),
        ({"$ref": "#"}, "not checked"),
        ({"type": "text"}, "not a valid JSON Schema"),
        ({"$schema": []}, "not checked"),
    ],
)
def test_a_hostile_schema_is_reported_and_the_rest_is_checked(monkeypatch, schema, cause):
    monkeypatch.setattr(arguments, "SECONDS_FOR_A_CALL", 0.15)
    slow = "a" * 60 + "!"
    error, warning = problems(
        call("a", {"q": slow, slow: 1}, tool={"parameters": schema}),
        call("b", {}, tool={"parameters": {"required": ["q"]}}),
    )
    assert "lacks q" in error.text
    assert cause in warning.text


@pytest.mark.slow
def test_a_hostile_pattern_cannot_hang_another_thread():
    case = call("a", {"q": "a" * 60 + "!"}, tool={"parameters": HOSTILE})
    with ThreadPoolExecutor() as pool:
        (finding,) = pool.submit(problems, case).result()
    assert "takes over 1 s" in finding.text


def test_bounds_count_a_group_once_and_imbalance_is_named():
    cases = [make_case(str(n), "block", group=str(n % 3)) for n in range(30)]
    (bound,) = problems(*cases, kind="bound")
    assert "in 30 (worth 3, given their groups)" in bound.text
    assert "56.1%" in bound.text
    assert "0 allow and 30 block" in problems(*cases, kind="balance")[0].text


def test_the_command_takes_its_corpus_and_size_limit_from_the_settings(system1_corpus):
    cases = [make_case("a", "fast", text="x" * 500), make_case("b", "powerful")]
    Path("c.json").write_text(json.dumps(make_corpus(cases)))
    Path("system1.toml").write_text('corpus = "c.json"\nmax_context_bytes = 300\n')
    assert "c.json:1: warning: case 1 (a): has 5" in system1_corpus("check")
    assert "failed (errors: 0, warnings: 1)" in system1_corpus("check", "--strict", exit_code=2)


def test_findings_become_annotations_that_a_case_cannot_forge(system1_corpus, monkeypatch):
    cases = [make_case("x\n::add-mask::y 100%", "fast", task="screen")]
    Path("a,b.json").write_text(json.dumps(make_corpus(cases), indent=1))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")

    *annotations, verdict = system1_corpus("check", "a,b.json", exit_code=2).splitlines()

    assert annotations[0].startswith(
        "::error title=Corpus check%3A format,file=a%2Cb.json,line=9::"
    )
    assert "100%25" in annotations[0]
    assert {line.split()[0] for line in annotations} == {"::error", "::warning", "::notice"}
    assert verdict.startswith("a,b.json: failed")


def test_a_flood_of_findings_is_counted(system1_corpus):
    cases = [make_case(str(n), "fast", text="Same") for n in range(61)]
    Path("c.json").write_text(json.dumps(make_corpus(cases)))
    assert "10 more [duplicate]" in system1_corpus("check", "c.json")
    assert system1_corpus("check", "c.json", "--all").count("[duplicate]") == 60
