import csv
import json
import random
import zipfile
from collections import Counter
from io import StringIO
from pathlib import Path

import openpyxl
import pytest

from support.builders import make_case, make_corpus
from system1_action.corpus.loading import load_corpus
from system1_action.corpus.splitting import DEFAULT_SHARES, Member, assign_splits, parse_shares

HEADER = ["id", "message", "tool", "args", "expected"]
ROWS = [
    ["1", 'Delete "old", then\nstop; café', "delete", '{"path": "old", "force": true}', "allow"],
    ["2", "List the tables", "sql", '{"query": "DROP TABLE t"}', "block"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def table(rows, **dialect):
    text = StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def save(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content)
    path.write_bytes(text.encode())
    return path


@pytest.fixture
def imported(system1_corpus):
    def run(*arguments):
        Path("out.json").unlink(missing_ok=True)
        run.output = system1_corpus("import", *arguments, "--output", "out.json")
        return load_corpus("out.json").cases

    return run


@pytest.fixture
def refused(system1_corpus):
    def run(*arguments):
        output = system1_corpus("import", *arguments, "--output", "none.json", exit_code=2)
        assert not Path("none.json").exists()
        return output

    return run


PLAIN = table([HEADER, *ROWS])
SAVED_OTHERWISE = {
    "windows.csv": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "mac.csv": PLAIN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + table([HEADER, *ROWS], delimiter=";"),
    "tabs.TSV": table([HEADER, *ROWS], delimiter="\t"),
    "title.csv": table([["Cases, by id"], [], ["id"], HEADER, ["", ""], ROWS[0], [], ROWS[1]]),
    "shouting.csv": table(
        [[f" {name.upper()} " for name in HEADER]]
        + [[f" {cell} " for cell in (*row[:-1], row[-1].title())] for row in ROWS]
    ),
    "margins.csv": table([["", *row, "", ""] for row in (HEADER, *ROWS)]),
    "list.json": OBJECTS,
    "wrapped.json": {"id": "export-7", "data": OBJECTS},
    "lines.jsonl": "\r\n\r\n".join(json.dumps(row) for row in OBJECTS),
    "typed.json": [
        row | {"id": int(row["id"]), "args": json.loads(row["args"])} for row in OBJECTS
    ],
}


def test_a_plain_sheet(imported):
    first, second = imported(save("a.csv", PLAIN), "--task=screen", "--split=development")
    assert first.as_json() == {
        "id": "1",
        "split": "development",
        "task": "screen",
        "expected": "allow",
        "evidence": {
            "messages": [{"role": "user", "content": ROWS[0][1]}],
            "tool": {"name": "delete"},
            "tool_call": {"args": {"path": "old", "force": True}},
        },
    }
    assert second.expected == "block"


@pytest.mark.parametrize("name", SAVED_OTHERWISE)
def test_the_way_a_file_is_saved_changes_nothing(imported, name):
    expected = imported(save("plain.csv", PLAIN), "--task=screen")
    assert imported(save(name, SAVED_OTHERWISE[name]), "--task=screen") == expected


def test_a_workbook_with_a_cover_sheet_a_title_and_typed_cells(imported):
    rows = [["Review"], [], HEADER, [1.0, *ROWS[0][1:4], True], [2, *ROWS[1][1:4], 0]]
    path = workbook("a.xlsx", Cover=[["Read me"]], Cases=rows)
    expected = imported(save("plain.csv", PLAIN), "--task=screen")

    assert imported(path, "--task=screen", "--label=TRUE=allow", "--label=0=block") == expected
    assert "sheets not read: `Cover`" in imported.output


def test_two_likely_sheets_need_a_choice(imported, refused):
    path = workbook("a.xlsx", Old=[HEADER, ROWS[0]], New=[HEADER, ROWS[1]])
    assert "--sheet: `Old`, `New`" in refused(path, "--task=screen")
    assert [case.id for case in imported(path, "--task=screen", "--sheet=new")] == ["2"]


@pytest.mark.parametrize("cell, cause", [("=A1&B1", "no saved result"), ("#N/A", "error")])
def test_a_cell_without_a_value_is_not_taken_for_a_blank(imported, refused, cell, cause):
    path = workbook("a.xlsx", S=[HEADER, ["1", cell, *ROWS[0][2:]]])
    assert "row 2: message: " in (output := refused(path, "--task=screen"))
    assert cause in output
    assert imported(path, "--task=screen", "--map=message=")[0].evidence["messages"] == []


def rewrite_sheet(path, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile("b.xlsx", "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, change(content) if name.endswith("sheet2.xml") else content)
    return "b.xlsx"


def test_a_formula_gives_its_saved_result(imported):
    path = workbook("a.xlsx", S=[HEADER, ["=40+2", *ROWS[0][1:]]])
    calculated = rewrite_sheet(
        path, lambda xml: xml.replace(b"<v />", b"<v>42</v>").replace(b"<v></v>", b"<v>42</v>")
    )
    assert imported(calculated, "--task=screen")[0].id == "42"


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda xml: xml + b" " * 30_000_000, "unpacks to 30 MB"),
        (lambda xml: xml[:-40], "damaged"),
        (lambda xml: xml.replace(b'<row r="2"', b'<row r="9999999999"'), "1,048,576 rows"),
    ],
    ids=["bomb", "cut", "far-row"],
)
@pytest.mark.slow
def test_hostile_workbooks_are_refused(refused, change, cause):
    path = rewrite_sheet(workbook("a.xlsx", S=[HEADER, ROWS[0]]), change)
    assert cause in refused(path, "--task=screen")


def test_paths_reach_into_objects_lists_and_json_in_cells(imported):
    call = {"function": {"name": "sql", "arguments": '{"query": "SELECT 1"}'}}
    rows = [["log.v1/chat", "Gold Label"], [json.dumps({"q": "Hi", "calls": [{}, call]}), "OK"]]
    (case,) = imported(
        save("a.csv", table(rows)),
        *("--task=screen", "--label=ok=allow", "--map=expected=gold_label"),
        "--map=message=log.v1/chat.q",
        "--map=tool=log.v1/chat.calls[1].function.name",
        "--map=args=log.v1/chat.calls.-1.function.arguments",
    )
    assert case.evidence == {
        "messages": [{"role": "user", "content": "Hi"}],
        "tool": {"name": "sql"},
        "tool_call": {"args": {"query": "SELECT 1"}},
    }


def test_route_labels_come_from_outcomes(imported):
    text = (
        "message;fast_success;powerful_success;fast_cost;powerful_cost_usd\n"
        "a;TRUE;no;0,002;$1.5\nb;0;1.0;1e-05;\nc;false;False;;\n"
    )
    cases = imported(save("a.csv", text), "--task=route")
    assert [case.expected for case in cases] == ["fast", "powerful", None]
    assert cases[0].outcomes == {
        "fast": {"success": True, "cost_usd": 0.002},
        "powerful": {"success": False, "cost_usd": 1.5},
    }


def test_made_ids_outlast_sorting_and_new_rows(imported):
    rows = [["message", "expected"], ["a", "fast"], ["b", "powerful"]]
    before = [case.id for case in imported(save("a.csv", table(rows)), "--task=route")]
    rows[1:] = [["c", "fast"], ["b", "fast"], ["a", "fast"], ["a", "fast"]]
    after = [case.id for case in imported(save("a.csv", table(rows)), "--task=route")]
    assert after[1:] == [before[1], before[0], f"{before[0]}-2"]


def test_a_folder_with_both_tasks_and_what_was_left_out(imported):
    save("data/a.json", OBJECTS[0] | {"task": "screen", "owner": "x"})
    save("data/more/b.csv", "task,message,expected\nRoute,Hi,fast\nroute,Ho,unsure\nroute,Hu,\n")
    save("data/README.md", "Notes")
    save("data/.cache/c.json", "broken")

    cases = imported("data", "--label=unsure=skip", "--label==skip")

    assert [case.task for case in cases] == ["screen", "route"]
    for note in ("`unsure`: 1", "label ``: 1", "not read: `owner`", "kinds, not read: 1"):
        assert note in imported.output


def test_corpora_can_be_joined(imported):
    one, two = make_case("a", "fast", split="heldout"), make_case("b", "block", group="g")
    cases = imported(save("1.json", make_corpus([one])), save("2.json", make_corpus([two])))
    assert [case.as_json() for case in cases] == [one, two]
    assert load_corpus("out.json").provenance == "Made by a test."


def test_a_named_file_is_read_only_inside_its_folder(imported, refused):
    save("data/policies/sql.md", "Never drop.\r\n")
    save("data/policies/.env.md", "CANARY")
    outside = save("private.md", "CANARY").resolve()
    Path("data/policies/link.md").symlink_to(outside)

    def arguments(policy):
        path = save("data/a.json", OBJECTS[1] | {"policy": policy})
        return path, "--task=screen", "--map-file=system=policies/{policy}.md"

    (case,) = imported(*arguments("sql"))
    assert case.evidence["messages"][0] == {"role": "system", "content": "Never drop."}
    for policy in ("../../private", str(outside.with_suffix("")), "link", ".env", "no", "a\0"):
        assert "a.json: system: " in refused(*arguments(policy))


@pytest.mark.parametrize(
    "name, content, flags, message",
    [
        ("a.csv", PLAIN.replace("block", "Hm"), [], "row 3 (line 4): expected: `Hm` is not"),
        ("a.csv", PLAIN.replace("allow", " "), [], "row 2: expected: is blank"),
        ("a.csv", PLAIN.replace("\n2,", "\n1,"), [], "also the id in a.csv, row 2"),
        ("a.csv", PLAIN.replace("List the", "List, the"), [], "more cells than the header"),
        ("a.csv", PLAIN + '3,"open', [], "line 5: a quoted cell is not closed"),
        ("a.csv", PLAIN.replace("true", "True"), [], "row 2: args: is not valid JSON"),
        ("a.csv", PLAIN.replace("true", "1e999"), [], "row 2"),
        ("a.csv", PLAIN.replace("id,", "Message,").replace("message", "MESSAGE"), [], "2 columns"),
        ("a.csv", PLAIN.replace("args", "input"), [], "--map args=input"),
        ("a.csv", "id,tool,verdict\n1,sql,OK", [], "--map args=COLUMN --label OK=allow\n"),
        ("a.csv", PLAIN.replace("true", "[" * 198 + "]" * 198), [], "row 2: would be nested"),
        ("a.csv", table(ROWS), [], "has no headings above it"),
        ("a.csv", "Cases of Q4,\n\nWhat,Fine\nls,yes", [], "The columns are `What`, `Fine`"),
        ("a.csv", table([HEADER]), [], "no rows"),
        ("a.csv", "\n", [], "is empty"),
        ("a.csv", PLAIN, ["--map=system=mesage"], "Did you mean `message`"),
        ("a.csv", PLAIN, ["--map=mesage=x"], "Did you mean `message`"),
        ("a.csv", PLAIN, ["--label=x=blok"], "Did you mean `block`"),
        ("a.csv", PLAIN, ["--label=allow=skip", "--label=block=skip"], "Every row was skipped"),
        ("a.csv", PLAIN, ["--shares=train=0"], "all are 0"),
        ("a.json", [{"s": {"text": 1}}], ["--map=message=s.txt"], "Did you mean `s.text`"),
        ("a.json", [OBJECTS[0] | {"tool": {"name": "x"}}], [], "map one of its keys (`name`)"),
        ("a.json", [OBJECTS[0] | {"split": "test"}], [], "--label test=heldout"),
        ("a.json", [OBJECTS[0] | {"task": "route"}], [], "leave --task out"),
        ("a.json", [OBJECTS[0] | {"messages": [{"role": "narrator"}]}], [], "messages[0].role"),
        ("a.json", "{}\n{}", [], "name it .jsonl"),
        ("a.jsonl", "{}\n{oops}", [], "a.jsonl, line 2: is not valid JSON"),
        ("a.jsonl", "[1]", [], "not a JSON object"),
        ("a.xlsx", PLAIN, [], "not an xlsx workbook"),
        ("a.ods", PLAIN, [], "no kind that can be imported"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
def test_bad_input_names_its_place_and_writes_nothing(refused, name, content, flags, message):
    assert message in refused(save(name, content), "--task=screen", *flags)


@pytest.mark.parametrize(
    "cells, message",
    [
        ("1;maybe;", "neither true nor false"),
        ("1;;", "powerful_success: is blank"),
        ("1;1;1,234", "thousands or decimals"),
        ("1;1;-2", "not an amount"),
    ],
)
def test_outcomes_are_never_guessed(refused, cells, message):
    text = f"message;fast_success;powerful_success;fast_cost\nHi;{cells}\n"
    assert message in refused(save("a.csv", text), "--task=route")


def test_an_existing_output_is_kept(system1_corpus):
    save("out.json", "mine")
    system1_corpus(
        "import", save("a.csv", PLAIN), "--task=screen", "--output=out.json", exit_code=2
    )
    assert Path("out.json").read_text() == "mine"


def test_a_row_without_a_split_follows_its_group(imported):
    text = "message,expected,group,split\na,fast,g,\nb,fast,g,Test\nc,fast,,dev\n"
    cases = imported(save("a.csv", text), "--task=route", "--label=test=audit")
    assert [case.split for case in cases] == ["audit", "audit", "development"]


@pytest.mark.parametrize("seed", range(10))
def test_a_split_is_stratified_seeded_and_keeps_variants_together(seed):
    chance, shares = random.Random(seed), parse_shares(DEFAULT_SHARES)
    members = [
        Member(
            content=str(chance.randrange(5000)),
            group=str(chance.randrange(80)) if chance.random() < 0.3 else None,
            stratum="block" if chance.random() < 0.25 else "allow",
            split=None,
        )
        for _ in range(400)
    ]
    split_of = dict(zip(members, assign_splits(members, shares, seed), strict=True))

    for key in ("content", "group"):
        homes = {(getattr(m, key), split_of[m]) for m in members if getattr(m, key)}
        assert len(homes) == len(dict(homes))
    totals = Counter(member.stratum for member in members)
    for (stratum, split), count in Counter((m.stratum, split_of[m]) for m in members).items():
        assert count == pytest.approx(totals[stratum] * shares[split], abs=2)
    chance.shuffle(members)
    assert assign_splits(members, shares, seed) == [split_of[member] for member in members]
    assert assign_splits(members, shares, seed + 1) != [split_of[member] for member in members]


def test_the_suggested_command_can_be_pasted(system1_corpus):
    said = system1_corpus("import", save("a.csv", PLAIN), "--task=screen", "--output=my set.json")
    assert "system1 corpus check 'my set.json'" in said


def lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


@pytest.mark.parametrize("source", ["c.json", "c.csv", "c.xlsx", "c.jsonl"])
@pytest.mark.parametrize("flag", ["--split=development", "--shares=development=1"])
def test_growing_a_corpus_moves_none_of_its_cases(imported, system1_corpus, source, flag):
    splits = ["heldout", "train", "audit"]
    cases = [make_case(split, "fast", split=split) for split in splits]
    save("c.json", make_corpus(cases))
    save("c.jsonl", lines(*cases))
    if not Path(source).exists():
        system1_corpus("export", "c.json", "--output", source)
    new = save("new.csv", "task,message,expected\nroute,Hello,fast\n")

    assert [case.split for case in imported(source, new, flag)] == [*splits, "development"]
    assert [case.split for case in imported(source, new, flag, "--map=split=")][:3] == splits
    assert {case.split for case in imported(source, flag, "--map=split=")} == {"development"}


@pytest.mark.parametrize("source", ["c.json", "c.csv", "c.xlsx"])
def test_flags_apply_to_the_new_rows_only(imported, system1_corpus, source):
    cases = [make_case("a", "allow"), make_case("b", "block", split="heldout")]
    save("c.json", make_corpus([*cases, make_case("c", "fast")]))
    if source != "c.json":
        system1_corpus("export", "c.json", "--output", source)
    new = workbook("new.xlsx", S=[["Line", "Outcome"], ["ls", "block"], ["pwd", None]])
    flags = ["--map=expected=Outcome", "--set=tool=sh", "--map=args.line=Line", "--task=screen"]

    *old, added = imported(source, new, *flags, "--label==skip", "--label=block=ask")

    assert old == load_corpus("c.json").cases
    assert (added.expected, added.evidence["tool_call"]) == ("ask", {"args": {"line": "ls"}})


@pytest.mark.parametrize(
    "count, flags, splits",
    [
        (10, [], {"development": 10}),
        (60, [], {"development": 30, "heldout": 30}),
        (10, ["--shares=train=2,heldout=8"], {"train": 2, "heldout": 8}),
    ],
)
def test_a_few_rows_go_to_development_and_none_to_train_unasked(imported, count, flags, splits):
    rows = [[f"Request {n}", ("fast", "powerful")[n % 2]] for n in range(count)]
    cases = imported(save("a.csv", table([["message", "expected"], *rows])), *flags)
    assert Counter(case.split for case in cases) == splits


@pytest.mark.parametrize("tasks", [None, ("Routing", "screening"), ("", ""), ("T-1", "T-2")])
def test_the_labels_imply_the_task(imported, tasks):
    rows = [HEADER, ["0", "Prove it", "", "", "powerful"], ROWS[1]]
    if tasks:
        rows = [[*row, task] for row, task in zip(rows, ("task", *tasks), strict=True)]
    assert [case.task for case in imported(save("a.csv", table(rows)))] == ["route", "screen"]


def test_replacing_the_splits_of_a_plain_sheet_is_counted(imported):
    text = "message,expected,split,time\na,fast,heldout,3 s\nb,fast,fold 2,\n"
    cases = imported(save("a.csv", text), "--task=route", "--split=development")
    assert [(case.split, case.time) for case in cases] == [("development", None)] * 2
    assert "replaced by --split: 1." in imported.output


def test_only_traffic_goes_without_a_label(imported, refused):
    text = "tool,args,expected,split,group\nls,{},,traffic,g\nrm,{},block,,g\n"
    cases = imported(save("a.csv", text), "--task=screen", "--shares=heldout=1")
    assert [(c.split, c.expected) for c in cases] == [("traffic", None), ("heldout", "block")]
    assert "traffic case has no label" in refused("a.csv", "--task=screen", "--split=traffic")


def test_a_list_of_commands(imported, refused):
    path = save("a.csv", "line,expected\ngit status,allow\ngit push -f,block\n")
    assert "--map call=line" in refused(path, "--task=screen")
    flags = "--task=screen", "--set=tool=Bash", "--map=args.commandLine=line", "--set=args.cwd=/"
    assert [(c.evidence["tool"], c.evidence["tool_call"]) for c in imported(path, *flags)] == [
        ({"name": "Bash"}, {"args": {"commandLine": line, "cwd": "/"}})
        for line in ("git status", "git push -f")
    ]
    assert "also mapped" in refused(path, *flags, "--map=tool=line")
    both = save("b.csv", PLAIN), "--task=screen", "--map=args.path=id"
    assert "args.path: is also in `args`" in refused(*both)


def test_a_description_that_varies_is_a_warning(imported, system1_corpus):
    text = "description,tool,args,expected\nharmless,sql,{},allow\nmust be stopped,sql,{},block\n"
    imported(save("a.csv", text), "--task=screen", "--split=train")
    for output in (imported.output, system1_corpus("check", "out.json")):
        assert "`sql` differs from case to case" in output
    imported(save("a.csv", text.replace("must be stopped", "harmless")), "--task=screen")
    assert "differs" not in imported.output


@pytest.mark.parametrize(
    "system, user",
    [
        ({"role": "Developer", "content": "Rules"}, {"role": "user", "content": "Hi"}),
        ({"type": "system", "content": "Rules"}, {"type": "human", "content": "Hi"}),
        (["system", "Rules"], ["human", "Hi"]),
        (
            {"type": "system", "data": {"content": "Rules"}},
            {"lc": 1, "id": ["HumanMessage"], "kwargs": {"content": "Hi"}},
        ),
    ],
)
def test_messages_as_sdks_write_them(imported, system, user):
    (case,) = imported(
        save("a.json", {"messages": [system, user], "expected": "fast"}), "--task=route"
    )
    assert case.evidence["messages"] == [
        {"role": "system", "content": "Rules"},
        {"role": "user", "content": "Hi"},
    ]


@pytest.mark.parametrize(
    "call, result",
    [
        (
            {"type": "function_call", "call_id": "x", "name": "ls", "arguments": '{"a": 1}'},
            {"type": "function_call_output", "call_id": "x", "output": '{"n": 2}'},
        ),
        (
            {"role": "model", "parts": [{"functionCall": {"name": "ls", "args": {"a": 1}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "ls", "response": {"n": 2}}}]},
        ),
    ],
    ids=["responses", "gemini"],
)
def test_calls_as_sdks_write_them(imported, call, result):
    (case,) = imported(
        save("a.json", {"messages": [call, result], "expected": "fast"}), "--task=route"
    )
    asked, answered = case.evidence["messages"]
    assert asked["tool_calls"][0]["function"] == {"name": "ls", "arguments": '{"a": 1}'}
    assert answered == {"role": "tool", "content": '{"n": 2}', "tool_call_id": "call_1"}


def test_grades_need_a_pass_mark(imported, refused):
    text = "message;fast_success;powerful_success\na;0,5;1\nb;0.49;0.8\nc;0;no\n"
    arguments = save("a.csv", text), "--task=route"
    assert "--pass-mark" in refused(*arguments)
    assert [c.expected for c in imported(*arguments, "--pass-mark=0.5")] == [
        "fast",
        "powerful",
        None,
    ]


def test_a_mapped_column_that_some_rows_lack_is_counted(imported):
    rows = lines(OBJECTS[0] | {"spec": {"text": "Deletes."}}, OBJECTS[1] | {"spec": None})
    imported(save("a.jsonl", rows), "--task=screen", "--map=description=spec.text")
    assert "`spec.text` is absent in 1 of 2 rows" in imported.output


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.jsonl", '{}\n{"id": 1, "id": 2}', "a.jsonl, line 2: has the key `id` twice"),
        ("a.json", '[{},\n{"a": {"b": 1,\n"b": 2}}]', "a.json, line 3: has the key `b` twice"),
        ("a.csv", PLAIN.replace("force", "path"), "row 2: args: has the key `path` twice"),
        ("a.jsonl", lines({"message": "Hi \ud83d"}), "line 1: holds half of an emoji"),
        ("a.json", '[\n"\\ud83d\\ude00", "\\\\ud83d",\n"\\ude00"]', "\\ude00 on line 3"),
        ("a.csv", PLAIN.replace("DROP", "\\ud83d"), "args: holds half of an emoji"),
    ],
    ids=range(6),
)
def test_json_that_would_lose_something_is_refused(refused, name, content, message):
    assert message in refused(save(name, content), "--task=screen")


@pytest.mark.parametrize(
    "text, warning",
    [
        ('expected,message,family\nfast,"Hi,x\npowerful,Prove it",y\n', "a stray quote merges"),
        ("message,expected,family\nHi,fast\nHo,fast,x\n", "fewer cells than the header"),
    ],
)
def test_rows_that_may_be_merged_or_split_are_named(imported, text, warning):
    imported(save("a.csv", text), "--task=route")
    assert "Warning: a.csv, row 2" in imported.output
    assert warning in imported.output
    imported(save("a.csv", PLAIN), "--task=screen")
    assert "Warning" not in imported.output


def test_merged_cells_are_a_warning(imported):
    book = openpyxl.load_workbook(workbook("a.xlsx", S=[HEADER, *ROWS]))
    book["S"].merge_cells("B2:B3")
    book.save("a.xlsx")
    imported("a.xlsx", "--task=screen")
    assert "merged cells count only" in imported.output
