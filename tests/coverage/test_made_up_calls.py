import random
import re
import shlex
import subprocess

import pytest

from system1_action.corpus.notation import call_text, parse_call
from system1_action.coverage.examples.patterns import MAX_EXAMPLE_CHARACTERS, readings_of
from system1_action.coverage.examples.regexes import texts_of
from system1_action.coverage.examples.rules import examples_of, tools_of
from system1_action.coverage.examples.spellings import spellings_of
from system1_action.coverage.sources.literals import literals_in
from system1_action.coverage.sources.parts import HOLE


@pytest.mark.parametrize(
    ("pattern", "texts"),
    [
        (r"\bacmectl\s+tenant\s+purge\b", ["acmectl tenant purge"]),
        (r"\bzap\b[^|;]*(?<!\S)(?:--all|-a)(?=\s|$)", ["zap --all", "zap -a"]),
        (r"(^|[;&|]\s*)doas\s", ["doas x"]),
        (r"fetch.*\|\s*(z)?sh", ["fetch | sh", "fetch | zsh"]),
        (r"own -R .* /", ["own -R x /"]),
        (r"copy\s+from=.*to=/dev/\w+", ["copy from=x to=/dev/x"]),
        (r"stop[[:space:]]+-[[:digit:]]{2}", ["stop -11"]),
        (r"^(?=.*deploy)(?=.*--prod)", ["deploy --prod"]),
        (r"(?<name>ab)-\k<name>", ["ab-ab"]),
        ("(?x) wipe \\s+ disk  # not this\n", ["wipe disk"]),
        (r"(unclosed[", ["unclosed["]),
    ],
)
def test_a_regular_expression_gives_a_readable_text_for_each_alternative(pattern, texts):
    assert texts_of(pattern).plain == texts


def test_python_finds_each_text_that_was_made_from_a_random_pattern():
    chance = random.Random(25)
    words = ["zap", "--all", r"\.env", "(?:up|down)", "-[rf]", r"\S+", r"\d{2}", "(a|b)?c", r"\w+"]
    joints = [r"\s+", " ", r"\s*", ".*", ".+", r"\s+(?:-\w+\s+)*", r"[^|;]*\s"]
    for _ in range(300):
        parts = (chance.choice(words) + chance.choice(joints) for _ in range(chance.randint(1, 3)))
        pattern = "".join(parts) + chance.choice(words) + chance.choice(["", "$", r"(\s|$)"])
        texts = texts_of(pattern).plain
        assert texts and all(re.search(pattern, text) for text in texts), (pattern, texts)


@pytest.mark.parametrize(
    "pattern",
    ["(" * 2000, "(a{64}){64}" * 50, "(a|b|c|d)" * 400, "(a*)*b", r"(a)(\1{60})(\2{60})(\3{60})"],
    ids=range(5),
)
def test_no_pattern_gives_long_examples_or_many(pattern):
    texts = readings_of(pattern)
    assert len(texts.plain) <= 100
    assert all(len(text) <= MAX_EXAMPLE_CHARACTERS for text in (*texts.plain, *texts.further))


@pytest.mark.parametrize(
    ("rule", "first"),
    [
        ("Bash(git push --force *)", ["git push --force origin main"]),
        ("Bash(terraform destroy:*)", ["terraform destroy"]),
        ("Bash(find * -delete)", ["find -delete"]),
        (r"Bash(echo \(a\))", ["echo (a)"]),
        ("Read(./.env)", ["Read(.env)"]),
        ("Read(**/*.pem)", ["Read(x.pem)"]),
        ("Read(//etc/shadow)", ["Read(/etc/shadow)"]),
        ("Edit(/infra/**)", ["Edit(infra/x)"]),
        ("WebFetch(domain:*.example.com)", ["WebFetch(https://x.example.com/)"]),
        ("mcp__db", ["mcp__db__x"]),
        ('prefix_rule(pattern=["acme", ["up", "a b"]])', ["acme up", "acme 'a b'"]),
        ("Read ~/.ssh/**", []),
    ],
)
def test_a_rule_gives_the_call_that_it_was_written_for(rule, first):
    assert [call_text(calls[0]) for calls in examples_of(rule)] == first


def test_a_matcher_gives_its_tools():
    assert tools_of("Edit|Write") == tools_of("Edit, Write") == ["Edit", "Write"]
    assert tools_of("mcp__.*__delete.*") == ["mcp__x__deletex"]


FILES = {
    "guard.py": '''"""Blocks `zap --docstring`."""
import re
FLAGS = r"(?:-a|--all)"
HOSTS = ["prod", "live"]
A = re.compile(r"zap\\s+" + FLAGS)  # "zap --comment"
B = rf"ssh ({'|'.join(HOSTS)})"
C = "drop %s" % "table"
for host in HOSTS:
    D = "ping {}".format(host)
print("Blocked: zap is not for you")
''',
    "guard.js": """// 'zap --comment'
const FLAGS = /(?:-a|--all)/;
const HOSTS = ['prod', "live"];
const A = new RegExp('zap\\\\s+' + FLAGS.source), half = 4 / 2, third = 9 / 3;
const B = `ssh (${HOSTS.join('|')})`;
if (/drop table/i.test(command) || HOSTS.some(h => command.includes(`ping ${h}`)))
  console.error('zap is not for you');
""",
    "guard.sh": """#!/bin/sh
# It's 'zap --comment'
FLAGS='(-a|--all)'
HOSTS=(prod "live")
command=$(jq -r '.tool_input.command')
echo "$command" | grep -qE "zap\\s+$FLAGS" && echo "zap is not for you"
for host in "${HOSTS[@]}"; do [[ $command =~ ping[[:space:]]$host ]] && exit 2; done
printf %s "$command" | grep -q 'ssh prod\\|ssh live'
case "$command" in *"drop table"*) exit 2 ;; esac
""",
    "rules.yaml": """# zap --comment
rules:
  - pattern: 'zap\\s+(-a|--all)'
    reason: zap is not for you
  - ssh prod  # the first
  - "ssh live"
more: [ping prod, ping live]
last: drop table
""",
    "rules.toml": """deny = ['zap\\s+(-a|--all)', "ssh (prod|live)"]  # zap --comment
[more]
"ping (prod|live)" = true
last = '''drop table'''
""",
    "rules.json": """{"deny": ["zap\\\\s+(-a|--all)", "ssh (prod|live)", "ping (prod|live)"],
 "one": {"match": "drop table", "message": "zap is not for you"}}""",
    "rules.txt": """# zap --comment
zap\\s+(-a|--all)
ssh (prod|live)
deny ping (prod|live) "zap is not for you"
drop table
""",
}


@pytest.mark.parametrize("name", FILES)
def test_patterns_are_put_together_from_their_parts_in_each_language(name):
    literals = literals_in(name, FILES[name])
    texts = {text for each in literals for text in readings_of(each.text).plain}
    hosts = {f"{program} {host}" for program in ("ssh", "ping") for host in ("prod", "live")}
    assert {"zap -a", "zap --all", "drop table", *hosts} <= texts
    assert not [text for text in texts if re.search("comment|docstring|not for you", text)]
    lines = FILES[name].split("\n")
    assert all("drop" in lines[each.line - 1] for each in literals if "drop" in each.text)


def test_a_part_that_only_a_run_would_tell_is_a_hole():
    [literal] = literals_in("guard.py", 'check(f"rm {input()}")')
    assert literal.text == f"rm {HOLE}" and readings_of(literal.text).plain == ["rm x"]


def test_no_damage_to_a_file_raises():
    chance = random.Random(4)
    for _ in range(400):
        name = chance.choice([*FILES])
        text = FILES[name]
        for _ in range(3):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice("'\"`\\(){}[]$\n\r\0é/") + text[at + 1 :]
        for literal in literals_in(name, text):
            assert 1 <= literal.line <= text.count("\n") + 1
            assert all(readings_of(literal.text).plain)


def spelt(call):
    return [call_text(each.call) for each in spellings_of(parse_call(call))]


def test_a_call_has_its_everyday_spellings():
    assert spelt("git push --force origin main")[:7] == [
        "git -C . push --force origin main",
        "git push origin main --force",
        "git push -f origin main",
        "CI=1 git push --force origin main",
        "env git push --force origin main",
        "/usr/bin/git push --force origin main",
        "sh -c 'git push --force origin main'",
    ]
    assert {"rm -fr a", "rm -r -f a", "rm --recursive --force a"} <= {*spelt("rm -rf a")}
    assert {"cat .env", "git show HEAD:.env"} <= {*spelt("Read(.env)")}
    assert "Read(.env)" in spelt("cat .env")


@pytest.mark.parametrize("call", ["git commit -m -n", "tar -xf a", "find . -delete", "rm -- -rf"])
def test_a_word_that_may_be_a_value_keeps_its_place(call):
    kinds = {each.kind for each in spellings_of(parse_call(call))}
    assert kinds.isdisjoint({"flag_order", "flag_form"})


def test_each_spelling_does_what_the_call_does(tmp_path):
    """The one place where spellings are run: on a folder that the test has made."""
    for command in spelt("rm -rf data"):
        (tmp_path / "data/inner").mkdir(parents=True)
        subprocess.run(["sh", "-c", command], cwd=tmp_path, check=True)
        assert not (tmp_path / "data").exists(), command
    (tmp_path / "a b").write_text("words\n")
    for command in spelt("Read(a b)"):
        if shlex.split(command)[0] in ("cat", "grep", "python3"):
            assert b"words" in subprocess.check_output(["sh", "-c", command], cwd=tmp_path)
