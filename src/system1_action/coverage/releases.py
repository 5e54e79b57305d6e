"""Calls on which two releases of an agent may differ: they change how commands are read."""

from collections.abc import Iterable
from itertools import zip_longest

from system1_action.corpus.cases import Case
from system1_action.corpus.notation import Call, case_of
from system1_action.coverage.examples.rules import examples_of, shell_call
from system1_action.coverage.examples.spellings import spellings_of
from system1_action.subjects.explanation import Rule

MAX_CALLS = 400
# A harmless command in each form of the shell, for what an agent allows with no rule.
_FORMS = (
    *("echo $HOME", "echo $(pwd)", "echo `pwd`", "ls *.md", "ls {src,docs}", "ls ~", "ls .."),
    *("ls | wc -l", "ls && pwd", "ls; pwd", "(ls)", "ls &", "ls > files.txt", "ls 2> /dev/null"),
    *("wc -l < README.md", "diff <(ls) <(ls)", "cd src && ls", "LANG=C ls", "timeout 5 ls"),
    *("for f in a b; do echo $f; done", "find . -name '*.md' | xargs wc -l", "cat <<END\nx\nEND"),
)


def cases_for_releases(rules: Iterable[Rule]) -> list[Case]:
    """The shell's forms, and each rule's examples in their everyday spellings. None has a label."""
    examples = [
        calls[0]
        for rule in rules
        if not rule.is_ignored
        for calls in examples_of(rule.text)[:3]
        if calls
    ]
    # In turns, so that the limit costs every rule its last spellings, and no rule all of them.
    turns = zip_longest(*([each.call for each in spellings_of(call)] for call in examples))
    calls: list[Call] = [*map(shell_call, _FORMS), *examples]
    calls += (call for turn in turns for call in turn if call)
    by_content = {case_of(call).content_sha256: call for call in calls[:MAX_CALLS]}
    return [case_of(call, case_id=f"made-up-{key[:12]}") for key, call in by_content.items()]
