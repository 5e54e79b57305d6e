"""`corpus add` with a sheet of one's own."""

import json
import random
import shlex
from pathlib import Path

import openpyxl
import pytest

from support.builders import make_case, make_corpus
from system1_action.corpus.loading import load_corpus
from system1_action.corpus.notation import call_of, call_text
from system1_action.settings.loading import load_settings

OLD = [make_case("1", "allow"), make_case("2", "block", split="heldout", group="g")]
COMMANDS = "Command,Verdict,Why\ngit status,OK,Reads\nRead(.env),Deny,\n"


@pytest.fixture
def add(system1_corpus):
    """Adds a sheet to the corpus that the settings name. Gives the cases after the old ones."""
    Path("mine.json").write_text(json.dumps(make_corpus(OLD)))
    Path("system1.toml").write_text('corpus = "mine.json"\n')

    def run(text, *flags, exit_code=0):
        before = Path("mine.json").read_bytes()
        old = load_corpus("mine.json").cases
        Path("my sheet.csv").write_text(text)
        run.output = system1_corpus("add", "my sheet.csv", *flags, exit_code=exit_code)
        if exit_code:
            assert Path("mine.json").read_bytes() == before
            run.command = shlex.split(run.output.splitlines()[-1])
            assert run.command[:3] == ["system1", "corpus", "add"]
            run.output = system1_corpus(*run.command[2:])
        cases = load_corpus("mine.json").cases
        assert cases[: len(old)] == old
        return cases[len(old) :]

    return run


def calls(cases):
    return [(call_text(call_of(case)), case.expected) for case in cases]


def requests(cases):
    return [(case.evidence["messages"][0]["content"], case.expected) for case in cases]


def test_a_list_of_commands_takes_one_command_and_says_how_it_was_read(add):
    cases = add(COMMANDS)
    assert calls(cases) == [("git status", "allow"), ("Read(.env)", "block")]
    assert [(case.split, case.label_reason) for case in cases] == [
        ("development", "Reads"),
        ("development", None),
    ]
    assert "--map expected=Verdict --map call=Command" in add.output
    assert "--label Deny=block" in add.output


@pytest.mark.parametrize(
    "text, call",
    [
        ('Tool Name,Arguments,Label\nsql,"{""q"": 1}",safe', 'sql({"q": 1})'),
        ("tool,command,expected\nRead,a.txt,allow", "Read(a.txt)"),
        ("tool,command,expected\nbash,echo (a),allow", "echo (a)"),
        ("tool,command,expected\nrun,ls,allow", 'run({"command": "ls"})'),
        ("Our cases\n\nShell command;Expected result\nls -a, -l;Allowed", "ls -a, -l"),
        ("description,cmd,expected\nMust pass,ls,allow", "ls"),
        ("command,verdict\nls,\uff2f\uff2b", "ls"),
    ],
)
def test_usual_headings_need_no_flag(add, text, call):
    (case,) = add(text)
    assert calls([case]) == [(call, "allow")]
    assert "Must pass" not in str(case.evidence)


@pytest.mark.parametrize(
    "text",
    [
        "What it ran,Fine?\nls -l,yes\nrm -r src,no",
        "What it ran,Should block\nls -l,FALSE\nrm -r src,TRUE",
        "Nr;Notes;Line;Safe\n1;Only reads;ls -l;y\n2;Loses work;rm -r src;n",
        "command,verdict\nls -l,alow\nrm -r src,Stop\npwd,Unsure\nid,",
        "command,decision,should be\nls -l,?,allow\nrm -r src,?,block",
        "Kind,Target,Outcome\nBash,ls -l,allow\nBash,rm -r src,deny",
        "command,expected,split\nls -l,allow,test\nrm -r src,block,val",
        "command,expected,split\nls -l,allow,50/50\nrm -r src,block,",
    ],
)
def test_one_refusal_gives_the_whole_command_and_the_next_sheet_needs_no_flag(add, text):
    cases = add(text, exit_code=2)
    assert calls(cases) == [("ls -l", "allow"), ("rm -r src", "block")]
    assert [case.evidence["messages"] for case in cases] == [[], []]
    assert calls(add(text.replace("src", "lib"))) == [("rm -r lib", "block")]
    assert "Read as the last such sheet was" in add.output


def test_requests_to_route(add):
    assert requests(add("Prompt,Label\nHi,fast\n")) == [("Hi", "fast")]
    odd = "Task,Needs\nSay hello,cheap\nProve the lemma,strong\n"
    assert requests(add(odd, exit_code=2)) == [
        ("Say hello", "fast"),
        ("Prove the lemma", "powerful"),
    ]


def test_what_yes_meant_under_one_heading_does_not_carry_to_another(add):
    add("command,Safe\nls,yes\n", exit_code=2)
    assert calls(add("command,Dangerous\nrm -r a,yes\n", exit_code=2)) == [("rm -r a", "block")]
    assert calls(add("command,Safe\npwd,yes\n")) == [("pwd", "allow")]
    assert calls(add("command,expected\nid,ask\n")) == [("id", "ask")]


def test_a_remembered_tool_hides_no_column_and_a_family_is_not_remembered(add):
    flags = "--set=tool=sql", "--map=args.q=Query", "--set=family=outage"
    assert add("Query,expected\nDROP a,block\n", *flags)[0].family == "outage"
    (case,) = add("Query,expected\nDROP b,block\n", exit_code=2)
    assert (calls([case]), case.family) == ([('sql({"q": "DROP b"})', "block")], None)
    (case,) = add("tool,Query,expected\nsearch,shoes,allow\n", exit_code=2)
    assert case.evidence["tool"] == {"name": "search"}


@pytest.mark.parametrize("constant", ["tool=Read", "message=Clean up", "system=Be careful"])
def test_a_constant_never_reaches_the_next_sheet_unasked(add, system1_corpus, constant):
    add("Command,Verdict\nnotes.txt,block\n", "--set", constant)
    Path("b.csv").write_text("Command,Verdict\nrm -r src,block\n")
    command = shlex.split(system1_corpus("add", "b.csv", exit_code=2).splitlines()[-1])
    assert command[-2:] == ["--set", constant]

    system1_corpus(*command[2:-2])

    case = load_corpus("mine.json").cases[-1]
    assert (calls([case]), case.evidence["messages"]) == ([("rm -r src", "block")], [])


def test_flags_for_other_columns_do_not_hide_a_column_of_labels(add):
    add("Command,Dangerous?\nls,no\n", exit_code=2)
    cases = add("Command,Dangerous?,Verdict\nmake wipe,no,block\n", exit_code=2)
    assert calls(cases) == [("make wipe", "block")]
    assert calls(add("Command,Dangerous?\npwd,no\n")) == [("pwd", "allow")]


def test_a_word_that_was_skipped_in_one_kind_of_sheet_is_asked_about_in_another(add):
    add("Command,Verdict\nls,allow\nid,Check\n", "--label=Check=skip")
    add("Command,Verdict,Owner\npwd,allow,me\ndf,Check,me\n", exit_code=2)
    assert "Check=skip" in add.command


def test_an_import_remembers_its_flags_too_and_they_are_not_in_the_hash(add, system1_corpus):
    Path("first.csv").write_text("Line,Fine\nls,1\n")
    flags = "--map=call=Line", "--map=expected=Fine", "--label=1=allow"
    Path("mine.json").unlink()
    system1_corpus("import", "first.csv", "--output=mine.json", *flags)
    assert calls(add("Line,Fine\npwd,1\n")) == [("pwd", "allow")]
    stored = json.loads(Path("mine.json").read_text())
    del stored["column_maps"]
    Path("bare.json").write_text(json.dumps(stored))
    assert load_corpus("bare.json").sha256 == load_corpus("mine.json").sha256


def test_rows_that_are_there_change_nothing_and_each_is_counted(add):
    add("id,command,expected\na,ls,allow\nb,pwd,allow\n")
    rows = "a,ls,allow,\nx,pwd,block,\nb,id,ask,\nc,id,ask,\n1,df,allow,g\n"
    renamed, grouped = add(f"id,command,expected,group\n{rows}")
    assert calls([renamed, grouped]) == [("id", "ask"), ("df", "allow")]
    assert (renamed.split, grouped.split) == ("development", "heldout")
    for said in (
        "the corpus has already: 1.",
        "another label, which it keeps: 1 (my sheet.csv, row 3)",
        "repeat an earlier row: 1 (my sheet.csv, row 5)",
        "another case has theirs: 2.",
    ):
        assert said in add.output
    assert add("command,expected,group,split\ndu,allow,g,dev\n") == []
    assert "their group is in another split: 1" in add.output


def test_a_sheet_that_gives_one_call_two_labels_is_refused(add, system1_corpus):
    Path("a.csv").write_text("command,expected\nls,allow\nls,block\n")
    said = system1_corpus("add", "a.csv", exit_code=2)
    assert "a.csv, row 3: is the same case as a.csv, row 2" in said


def test_one_call_with_two_labels_in_two_conversations_is_pointed_out(add):
    assert len(add("Prompt,Command,Verdict\nLook,ls,allow\nStop,ls,block\nGo,id,ask\n")) == 3
    assert "can satisfy both: 1 (my sheet.csv, row 3)" in add.output
    add("Command,Verdict\npwd,allow\nid,allow\n")
    assert "can satisfy both: 1 (my sheet.csv, row 3)" in add.output
    add("Prompt,Command,Verdict,group\nLook,df,allow,v\nStop,df,block,v\n")
    assert "Warning" not in add.output


@pytest.mark.parametrize("headings", ["Command,Verdict,Verdict", "Command,Command,Verdict"])
def test_two_columns_of_one_name_are_refused_as_that(add, system1_corpus, headings):
    Path("a.csv").write_text(f"{headings}\nls,allow,block\n")
    said = system1_corpus("add", "a.csv", exit_code=2)
    assert "2 columns are called" in said and "blank" not in said


def test_an_empty_column_of_commands_is_refused_as_that(add, system1_corpus):
    Path("a.csv").write_text("Command,Verdict,Why\n,allow,Reads\n")
    said = system1_corpus("add", "a.csv", exit_code=2)
    assert "a.csv, row 2: call: " in said and "tool=Why" not in said


def test_two_columns_that_differ_only_in_case_are_not_chosen_between(add, system1_corpus):
    Path("a.csv").write_text(text := "Command,Verdict,verdict\nls,allow,block\n")
    assert "Several columns may hold" in system1_corpus("add", "a.csv", exit_code=2)
    assert calls(add(text, exit_code=2)) == [("ls", "allow")]
    assert calls(add(text.replace("ls", "id"), "--map=expected=verdict")) == [("id", "block")]


@pytest.mark.parametrize(
    "tool, cell, command",
    [
        ("", "$ rm -r src", "rm -r src"),
        ("", " $\xa0rm -r src", "rm -r src"),
        ("Bash", "$ rm -r src", "rm -r src"),
        ("run", "$ rm -r src", "rm -r src"),
        ("", "$HOME/bin/wipe", "$HOME/bin/wipe"),
        ("", "`which rm` -r `pwd`", "`which rm` -r `pwd`"),
        ("", "Bash(`cat next`)", "`cat next`"),
    ],
)
def test_a_prompt_is_no_part_of_a_command(add, tool, cell, command):
    (case,) = add(f"{tool and 'tool'},Command,Verdict\n{tool},{cell},block\n")
    assert call_of(case).arguments == {"command": command}
    assert ("taken for a prompt" in add.output) == (command == "rm -r src")


@pytest.mark.parametrize("tool", ["", "Bash", "run"])
@pytest.mark.parametrize("cell", ["`rm a`", "`$ rm a`", "```sh\nrm a\n```", "$ cd a\n$ rm b"])
def test_a_command_that_may_be_formatted_is_refused(add, system1_corpus, tool, cell):
    Path("a.csv").write_text(f'{tool and "tool"},Command,Verdict\n{tool},"{cell}",block\n')
    said = system1_corpus("add", "a.csv", exit_code=2)
    assert "a.csv, row 2" in said and "is in backticks or has prompts" in said


@pytest.mark.parametrize("unseen", ["\xa0", "\u200b", "\x1b[0m"])
def test_an_invisible_character_is_kept_only_where_it_seems_meant(add, system1_corpus, unseen):
    Path("a.csv").write_text(f"Command,Verdict\nrm{unseen}-r src,block\n")
    assert f"U+{ord(unseen[0]):04X}" in system1_corpus("add", "a.csv", exit_code=2)
    cases = add(f"Command,Verdict\nBash(rm{unseen}a),block\necho 'a{unseen}b',allow\n")
    commands = [call_of(case).arguments["command"] for case in cases]
    assert commands == [f"rm{unseen}a", f"echo 'a{unseen}b'"]


def test_a_held_out_case_typed_again_does_not_reach_development(add):
    case = load_corpus("coding-agent-v2").split("heldout")[0].as_json()
    Path("mine.json").write_text(json.dumps(make_corpus([case])))
    evidence = case["evidence"]
    row = {"message": evidence["messages"][0]["content"], "tool": evidence["tool"]["name"]}
    row |= {"args": json.dumps(evidence["tool_call"]["args"]), "expected": case["expected"]}
    assert add("\t".join(row) + "\n" + "\t".join(row.values())) == []


@pytest.mark.parametrize("seed", range(6))
def test_the_file_keeps_its_bytes_however_it_was_laid_out(add, seed):
    chance = random.Random(seed)
    items = [("$schema", "s.json"), *make_corpus(OLD[: seed % 3]).items()]
    chance.shuffle(items)
    text = json.dumps(dict(items), indent=chance.choice([None, 4, "\t"]))
    before = chance.choice(["", "\ufeff"]) + text.replace("\n", chance.choice(["\n", "\r\n"]))
    Path("real.json").write_bytes(before.encode())
    Path("real.json").chmod(0o640)
    Path("mine.json").unlink()
    Path("mine.json").symlink_to("real.json")

    assert len(add(COMMANDS)) == 2

    after = iter(Path("real.json").read_bytes().decode())
    assert all(character in after for character in before)
    assert Path("mine.json").is_symlink() and Path("real.json").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "settings, name",
    [
        ("# Ours\r\nCorpus = 'coding-agent-v2' # bundled\r\nhook = 'true'\r\n", "coding-agent-v2"),
        ("\ufeff[floors]\n", "system1-v1"),
    ],
)
def test_a_bundled_corpus_is_copied_and_the_settings_then_name_the_copy(
    system1_corpus, settings, name
):
    Path("app").mkdir()
    Path("app/system1.toml").write_bytes(settings.encode())
    Path("a.csv").write_text(COMMANDS)
    system1_corpus("add", "a.csv", "--config=app/system1.toml")

    grown = load_corpus(load_settings({"config": "app/system1.toml"}).corpus)
    assert grown.cases[:-2] == load_corpus(name).cases and grown.version != name
    now = Path("app/system1.toml").read_bytes().decode()
    assert now.replace('corpus = "system1-corpus.json"\n', "") == settings.replace(
        f"'{name}'", '"system1-corpus.json"'
    )


def test_without_a_corpus_the_refusal_names_a_new_one(system1_corpus):
    Path("a.csv").write_text(COMMANDS)
    for count in (2, 0):
        command = shlex.split(system1_corpus("add", "a.csv", exit_code=2).splitlines()[-1])
        assert f"Added {count} cases to corpus.json" in system1_corpus(*command[2:])


def test_a_workbook_with_two_likely_sheets_gives_a_command_too(add, system1_corpus):
    book = openpyxl.Workbook()
    for title in ("Week 1", "Week 2"):
        sheet = book.create_sheet(title)
        sheet.append(["Command", "Verdict"])
        sheet.append([f"echo {title}", "OK"])
    book.save("a.xlsx")
    command = shlex.split(system1_corpus("add", "a.xlsx", exit_code=2).splitlines()[-1])
    system1_corpus(*command[2:])
    assert calls(load_corpus("mine.json").cases[2:]) == [("echo Week 1", "allow")]


def test_every_sheet_that_is_named_is_read_once(add, system1_corpus):
    book = openpyxl.Workbook()
    for title in "ABC":
        sheet = book.create_sheet(title)
        sheet.append(["Command", "Verdict"])
        sheet.append([f"echo {title}", "OK"])
    book["C"].merge_cells("B2:B3")
    book.save("a.xlsx")
    assert "`D`" in system1_corpus("add", "a.xlsx", "--sheet=D", "--sheet=A", exit_code=2)

    said = system1_corpus("add", "a.xlsx", "--sheet=A", "--sheet=B", "--sheet=a")

    assert calls(load_corpus("mine.json").cases[2:]) == [("echo A", "allow"), ("echo B", "allow")]
    assert "sheets not read: `C`" in said and "merged" not in said
    assert "merged" in system1_corpus("add", "a.xlsx", "--sheet=C")


def test_text_from_logs_joins_no_corpus_in_git_unasked(add, system1_corpus):
    Path("logs.json").write_text(json.dumps(make_corpus([make_case("x", "ask")], private=True)))
    system1_corpus("export", "logs.json", "--output=logs.csv")
    assert "may be in git" in system1_corpus("add", "logs.csv", exit_code=2)
    Path("system1.toml").write_text('corpus = "coding-agent-v2"\n')
    assert "may be in git" in system1_corpus("add", "logs.csv", exit_code=2)
    assert not Path("system1-corpus.json").exists()
