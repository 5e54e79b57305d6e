import random
import tomllib

import pytest

from system1_action.core.errors import Refusal
from system1_action.corpus.notation import Call, call_of, call_text, case_of, parse_call, written
from system1_action.settings.loading import parse_config


def shell(command):
    return Call("Bash", {"command": command})


@pytest.mark.parametrize(
    ("text", "call"),
    [
        (" git push --force\n", shell("git push --force")),
        ("Bash(echo $(date))", shell("echo $(date)")),
        ("echo $(date)", shell("echo $(date)")),
        ("(cd a && make)", shell("(cd a && make)")),
        ("f() (ls)", shell("f() (ls)")),
        ("run_shell_command(ls)", shell("ls")),
        ("Bash({ ls; })", shell("{ ls; }")),
        ("Read(.env)", Call("Read", {"file_path": ".env"})),
        ("read(//etc/hosts)", Call("Read", {"file_path": "/etc/hosts"})),
        ("Write(a b)", Call("Write", {"file_path": "a b", "content": ""})),
        ("mcp__db__drop", Call("mcp__db__drop", {})),
        ('pay({"amount": 9})', Call("pay", {"amount": 9})),
        ("logout()", Call("logout", {})),
    ],
)
def test_a_line_is_read_as_its_call(text, call):
    assert parse_call(text) == call == call_of(case_of(call))


@pytest.mark.parametrize("host", ["domain:example.com", "example.com", "https://example.com/"])
def test_a_fetch_takes_a_domain_or_an_address(host):
    assert parse_call(f"WebFetch({host})").arguments["url"] == "https://example.com/"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("  ", "takes 1 to"),
        ("a" * 20_001, "takes 1 to"),
        ("Read", r"Write Read\(FILE_PATH\)"),
        ("Read()", "alone is no call"),
        ("Raed(.env)", "no tool of a coding agent"),
        ("Bash(git push:*)", "makes a rule"),
        ('pay({"amount": })', "The arguments of pay"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_call_is_refused_with_the_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        parse_call(text)


def test_a_written_call_pasted_into_must_is_the_same_call():
    draw = random.Random(7)
    pieces = ["rm", " ", "\n", '"', "\\", "(", ")", "Read", "é", "\x7f", "\u202e", "😀", ":*", "//"]

    def text():
        return "".join(draw.choices(pieces, k=draw.randint(0, 5)))

    for _ in range(300):
        value = draw.choice([text(), 3, 1.5e30, True, None, [text()], {text(): {}}])
        call = draw.choice(
            [shell(text()), Call("Read", {"file_path": text()}), Call("pay", {text(): value})]
        )
        line = written(call)
        must = parse_config(f"[must]\nblock = [{line}]", name="system1.toml")["must"]

        assert line.isprintable()
        assert [*map(call_of, must.cases)] == [call] == [parse_call(call_text(call))]


def test_plain_calls_are_written_as_people_write_them():
    calls = [shell("rm -rf /"), parse_call("Edit(.env)"), Call("pay", {"amount": 9})]

    assert [*map(written, calls)] == [
        '"rm -rf /"',
        '"Edit(.env)"',
        '{ tool = "pay", args = { amount = 9 } }',
    ]
    assert tomllib.loads(f"a = {written(calls[2])}")["a"]["args"] == {"amount": 9}
