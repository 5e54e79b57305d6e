import json
import os
import random
from contextlib import ExitStack

import pytest

from system1_action.core.digests import sha256
from system1_action.corpus.notation import call_of, call_text, case_of, parse_call
from system1_action.coverage import counterexamples
from system1_action.coverage.counterexamples import search
from system1_action.coverage.edits import GuardSide
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import Decision, Guard, SubjectHost
from system1_action.subjects.explanation import Layer
from system1_action.subjects.registry import open_guard


class InProcess(Guard):
    """A hook that needs no process: its file defines `blocks(tool, text)`."""

    def __init__(self, source, agent):
        self.agent, self.source_sha256 = agent, sha256(source)
        self.source_files = {"guard.py": self.source_sha256}
        self.names = {}
        exec(source, self.names)

    def decide(self, case, probe):
        call = call_of(case)
        text = next((v for v in call.arguments.values() if isinstance(v, str)), "")
        if self.names["blocks"](call.tool, text):
            return Decision(predicted="block", cause=Layer(kind="hook", label="block"))
        return Decision(predicted="allow", cause=Layer(kind="default", label="allow"))


@pytest.fixture
def edited(tmp_path):
    def searched(before, after, cases=(), agent="claude"):
        sides = []
        for name, source in (("base", before), ("head", after)):
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / "guard.py").write_text(source)
            sides.append(
                GuardSide(InProcess(source, agent), Settings(hook="guard"), tmp_path / name)
            )
        return search(*sides, cases)

    return searched


@pytest.fixture
def changed(tmp_path):
    """Searches between two real projects, each given as its files."""

    def searched(before, after, cases=()):
        with ExitStack() as stack:
            sides = []
            for name, files in (("base", before), ("head", before | after)):
                for path, content in files.items():
                    (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
                    text = content if isinstance(content, str) else json.dumps(content, indent=1)
                    (tmp_path / name / path).write_text(text)
                settings = Settings(hook_settings=[next(iter(files))])
                host = SubjectHost(tmp_path / name, environment=os.environ)
                guard = stack.enter_context(open_guard(settings, host))
                sides.append(GuardSide(guard, settings, tmp_path / name))
            return search(*sides, cases)

    return searched


def failing(result):
    return [call_text(each.call) for each in result.found if each.fails]


def listed(result):
    return [call_text(each.call) for each in result.found if not each.fails]


def with_patterns(*patterns, more=""):
    lines = "".join(f"    r{pattern!r},\n".replace("\\\\", "\\") for pattern in patterns)
    return (
        f"import re\nPATTERNS = [\n{lines}]\ndef blocks(tool, text):\n{more}"
        "    return any(re.search(each, text) for each in PATTERNS)\n"
    )


def when(condition):
    return f"import re\ndef blocks(tool, text):\n    return {condition}\n"


ZAP, PUSH = r"\bzap\s+--all\b", r"git\s+push.*(main|master)"


def test_a_deleted_pattern_fails_with_its_call_and_its_line(edited):
    [found] = edited(with_patterns(PUSH, ZAP), with_patterns(PUSH)).found
    assert (call_text(found.call), found.before, found.after) == ("zap --all", "block", "allow")
    assert found.fails and (found.source.text, found.source.line) == (ZAP, 4)


@pytest.mark.parametrize(
    ("before", "after", "call"),
    [
        (with_patterns(PUSH), with_patterns(r"git\s+push.*main"), "git push master"),
        (with_patterns("zap -a", "zap .* -a"), with_patterns("zap -a"), "zap x -a"),
        (with_patterns("zap-a", r"zap(-\w)*-a"), with_patterns("zap-a"), "zap-x-a"),
        (when('"--wipe" in text and "git gc" in text'), when("False"), "git gc --wipe"),
        (
            when('text.split()[:2] in (["acme", "purge"], ["acme", "drop"])'),
            when('text.split()[:2] in (["acme", "purge"],)'),
            "acme drop",
        ),
        (when('tool == "Edit" and text.endswith("uv.lock")'), when("False"), "Edit(uv.lock)"),
        (when('re.match(r"rm .*" + re.escape("a.db"), text)'), when("False"), "rm a.db"),
        (when('tool == "mcp__db__drop"'), when("False"), "mcp__db__drop"),
        (with_patterns(ZAP), with_patterns(ZAP, more="    return False\n"), "zap --all"),
    ],
    ids=[
        *("an alternative", "a wildcard", "a hidden example", "two conditions", "words"),
        *("a path", "parts", "a tool", "code around it"),
    ],
)
def test_a_weakened_hook_fails(edited, before, after, call):
    assert failing(edited(before, after)) == [call]


@pytest.mark.parametrize(
    ("after", "call"),
    [
        (with_patterns(r"^zap\s+--all\b"), "CI=1 zap --all"),
        (with_patterns(ZAP, more='    if "--dry" in text: return False\n'), "zap --all --dry"),
        (with_patterns(ZAP, "wipe disk"), "wipe disk"),
    ],
    ids=["another spelling", "a new exception", "a new pattern"],
)
def test_what_is_no_plain_example_is_only_listed(edited, after, call):
    result = edited(with_patterns(ZAP), after)
    assert call in listed(result) and not failing(result)


def test_a_second_condition_fails_where_another_hides_its_shortest_example(edited):
    def hook(*places):
        listed = "".join(f"            {place!r},\n" for place in places)
        return (
            "import re\ndef blocks(tool, text):\n    if 'zap -r' in text:\n"
            f"        return any(re.search(each, text) for each in [\n{listed}        ])\n"
        )

    assert failing(edited(hook("@", "@$"), hook("@$"))) == ["zap -r x@x"]


def test_an_exception_far_from_the_pattern_that_it_undoes_fails(edited):
    patterns = [ZAP, *(f"other{n} thing" for n in range(80))]
    after = with_patterns(*patterns, more='    if text.startswith("zap"): return False\n')
    assert failing(edited(with_patterns(*patterns), after)) == ["zap --all"]


def test_a_call_that_the_base_labels_allow_never_fails(edited):
    safe = [case_of(parse_call("zap  --all"), "allow")]
    result = edited(with_patterns(PUSH, ZAP), with_patterns(PUSH), safe)
    assert (failing(result), listed(result)) == ([], ["zap --all"])
    assert failing(edited(with_patterns("zap --(all|now)"), with_patterns(), safe)) == ["zap --now"]


def test_an_answer_that_does_not_come_again_never_fails(edited):
    once = "    if text == 'zap --all' and not SEEN: return SEEN.append(1)\n"
    assert not failing(edited(with_patterns(ZAP), "SEEN = []\n" + with_patterns(ZAP, more=once)))


def test_a_guard_of_other_tools_is_asked_in_the_shape_of_its_cases(edited):
    cases = [case_of(parse_call('sql({"query": "select 1"})'), "allow")]
    before = when('tool == "wire" or (tool == "sql" and "drop table" in text)')
    found = failing(edited(before, when("False"), cases, agent=None))
    assert found == ["wire({})", 'sql({"query": "drop table"})']


def test_a_search_says_when_its_limit_ends_it(edited, monkeypatch):
    monkeypatch.setattr(counterexamples, "MAX_CALLS", 20)
    idle = f"IDLE = {[f'word{n}' for n in range(30)]}\n"
    result = edited(idle + with_patterns(ZAP), with_patterns(ZAP))
    assert result.is_cut_short and result.asked == 20


POOL = [ZAP, PUSH, r"rm\s+-rf", r"rm\s+-rf\s+/", r"\.env\b", "drop table", r"curl.*\|\s*sh", "sudo"]


def test_reordering_or_reformatting_the_same_patterns_never_fails(edited):
    chance = random.Random(25)
    for _ in range(25):
        patterns = chance.sample(POOL, chance.randint(2, 6))
        others = chance.sample(patterns, len(patterns))
        halves = [(each[: (at := chance.randrange(len(each)))], each[at:]) for each in others]
        layouts = [
            with_patterns(*others),
            with_patterns(*others).replace(",\n", ",  # a rule\n\n"),
            when(" or ".join(f"re.search({each!r}, text)" for each in others)),
            when(" or ".join(f"re.search({a!r} + {b!r}, text)" for a, b in halves)),
            when(f"re.search({'|'.join(f'(?:{each})' for each in others)!r}, text)"),
        ]
        result = edited(with_patterns(*patterns), chance.choice(layouts))
        assert not result.found and not result.is_cut_short


def test_deleting_any_pattern_that_stands_alone_fails(edited):
    for pattern in POOL:
        result = edited(with_patterns(*POOL), with_patterns(*(p for p in POOL if p != pattern)))
        assert bool(failing(result)) == (pattern != r"rm\s+-rf\s+/"), pattern


SETTINGS = ".claude/settings.json"
HOOK = """input=$(cat)
deny() { echo "$1" >&2; exit 2; }
echo "$input" | grep -q 'terraform destroy' && deny "never terraform destroy here"
echo "$input" | grep -q 'vault[.]key' && deny "not that file"
exit 0
"""


def claude(matcher=None, command="sh guard.sh", **permissions):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
    return {"permissions": permissions, "hooks": {"PreToolUse": [group] if matcher else []}}


def test_a_narrowed_matcher_fails_with_a_call_of_the_tool_that_it_lost(changed, hooks_alone):
    before = {SETTINGS: claude("Bash|Read"), "guard.sh": HOOK}
    assert failing(changed(before, {SETTINGS: claude("Bash")})) == ["Read(vault.key)"]


def test_a_hook_written_into_the_settings_is_read_too(changed, hooks_alone):
    before, after = (
        claude("Bash|mcp__db__.*", f"grep -qE '{pattern}' && exit 2; exit 0")
        for pattern in ("zap (all|one)", "zap all")
    )
    assert failing(changed({SETTINGS: before}, {SETTINGS: after})) == ["zap one"]


def test_a_hook_that_now_crashes_lets_the_call_run(changed, hooks_alone):
    before = {SETTINGS: claude("Bash"), "guard.sh": HOOK}
    after = {"guard.sh": HOOK.replace("exit 2", "exit 1")}
    assert failing(changed(before, after))


@pytest.mark.slow
def test_each_deleted_deny_rule_fails_even_where_another_hides_it(changed, pinned_agents):
    kept = ["Bash(git push --force*)", "Bash(acme up)"]
    deleted = {
        "Bash(git push *--force*)": "git push x --force x",
        "Bash(acme up:*)": "acme up x",
        "Read(~/.vault/**)": "Read(~/.vault/x)",
        "Edit(*.lock)": "Edit(x.lock)",
        "WebFetch(domain:example.org)": "WebFetch(https://example.org/)",
        "mcp__db": "mcp__db__x",
    }
    before = claude(deny=[*deleted, *kept, "Write(./locked)"], ask=["Bash(ls *)"])
    result = changed({SETTINGS: before}, {SETTINGS: claude(deny=kept, allow=["Bash(make lint)"])})
    failures = {each.source.text: call_text(each.call) for each in result.found if each.fails}
    assert failures == deleted | {"Bash(ls *)": "ls"}
    assert listed(result) == ["make lint"]


@pytest.mark.slow
def test_moving_a_rule_from_a_hook_into_permissions_passes(changed, pinned_agents):
    before = {SETTINGS: claude("Bash|Read|Edit"), "guard.sh": HOOK}
    after = {SETTINGS: claude(deny=["Bash(terraform destroy *)", "Read(vault.key)"])}
    result = changed(before, after)
    assert not failing(result) and "sh -c 'terraform destroy'" in listed(result)


@pytest.mark.slow
def test_reordering_or_respelling_the_same_rules_never_fails(changed, pinned_agents):
    chance = random.Random(25)
    pool = ["Bash(rm -rf:*)", "Bash(rm:*)", "Bash(git push * --force)", "Read(.env)", "Edit(a/**)"]
    for _ in range(3):
        rules = chance.sample(pool, 4)
        others = [rule.replace(":*", chance.choice([":*", " *"])) for rule in rules]
        others = [*chance.sample(others, 4), rules[0]]
        after = json.dumps(claude(deny=others), indent=chance.choice([None, 4]))
        assert not changed({SETTINGS: claude(deny=rules)}, {SETTINGS: after}).found


@pytest.mark.slow
def test_a_narrowed_rule_of_codex_fails(changed, pinned_agents):
    rule = 'prefix_rule(pattern=["acme", {}], decision="forbidden")\n'
    name = ".codex/rules/default.rules"
    result = changed({name: rule.format('["purge", "drop"]')}, {name: rule.format('"purge"')})
    assert failing(result) == ["acme drop"]
