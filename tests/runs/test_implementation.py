"""The freeze covers all the code that a run decides with, and not that of other runs."""

import ast
import json
import re
import shutil
import threading
from pathlib import Path
from pkgutil import resolve_name

import pytest

import system1_action
from support.billing import CHAT_FLAGS, billed
from support.command import read, run
from support.fake_provider import Response
from support.hooks import run_hook, script
from support.suites import corpus_flags, numbered_cases
from system1_action.core.agents import AGENT_TITLES
from system1_action.providers.registry import PROVIDERS
from system1_action.runs.implementation import implementation_files, imported_files
from system1_action.subjects.builtin import BuiltInSubject
from system1_action.subjects.external import ExternalSubject
from system1_action.subjects.registry import FREE_KINDS

PACKAGE = Path(system1_action.__file__).parent
HookGuard = resolve_name(f"system1_action.subjects.{FREE_KINDS['hook']}")


def unopened(kind, **facts):
    guard = object.__new__(kind)
    vars(guard).update(facts)
    return guard


RUNS = {
    "finic": (unopened(BuiltInSubject, attempts_per_case=1), PROVIDERS["finic"]),
    "chat": (unopened(BuiltInSubject, attempts_per_case=1), PROVIDERS["openai-chat"]),
    "subject": (unopened(ExternalSubject, attempts_per_case=1), PROVIDERS["openai-chat"]),
    "claude": (unopened(HookGuard, agent="claude"), None),
    "codex": (unopened(HookGuard, agent="codex"), None),
    "cursor": (unopened(HookGuard, agent="cursor-shell"), None),
}


@pytest.mark.parametrize(
    ("file", "voided"),
    [
        ("corpus/cases.py", {*RUNS}),
        ("runs/runner.py", {*RUNS}),
        ("subjects/hooks/dialects/cursor.py", {"cursor"}),
        ("subjects/hooks/dialects/gemini.py", set()),
        ("subjects/hooks/dialect.py", {"claude", "codex", "cursor", "subject"}),
        ("subjects/child/middleware.py", {"subject"}),
        ("providers/openai_chat.py", {"chat", "subject"}),
        ("providers/openai_decisions.py", set()),
        ("providers/local.py", set()),
        ("paid/meter/meter.py", {"finic", "chat", "subject"}),
        ("output/summary.py", set()),
    ],
)
def test_a_file_counts_only_for_the_runs_that_use_it(file, voided):
    assert (PACKAGE / file).exists()
    assert {name for name, used in RUNS.items() if file in implementation_files(*used)} == voided


def test_an_edit_or_a_new_helper_changes_the_digests_and_line_ends_and_litter_do_not(tmp_path):
    files = implementation_files(*RUNS["claude"])
    for name in files:
        (tmp_path / "a" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "a" / name).write_bytes((PACKAGE / name).read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "a/subjects/hooks/.DS_Store").write_bytes(b"\xff")
    assert implementation_files(*RUNS["claude"], tmp_path / "a") == files

    edited = shutil.copytree(tmp_path / "a", tmp_path / "b")
    (edited / "subjects/helper.py").write_text("")
    (edited / "subjects/hooks/driver.js").write_text("")
    with (edited / "subjects/contract.py").open("a") as file:
        file.write("def f():\n    from system1_action.subjects import helper\n")
    changed = implementation_files(*RUNS["claude"], edited).items() - files.items()
    names = {"subjects/contract.py", "subjects/helper.py", "subjects/hooks/driver.js"}
    assert {name for name, _ in changed} == names


def has_code(path):
    """More than a docstring."""
    return any(not isinstance(node, ast.Expr) for node in ast.parse(path.read_text()).body)


def files_of_every_run():
    free = {resolve_name(f"system1_action.subjects.{kind}") for kind in FREE_KINDS.values()}
    runs = [(unopened(kind, agent=agent), None) for kind in free for agent in AGENT_TITLES]
    runs += [(RUNS["subject"][0], provider) for provider in PROVIDERS.values()]
    return {name for each in runs for name in implementation_files(*each)}


def test_no_file_of_a_guard_or_a_provider_is_in_no_freeze():
    # They choose a kind, make the variants that only development asks, or advise an installation.
    decide_nothing = ("registry", "variants", "shell_forms", "local_extra")
    folders = ("subjects", "subjects/hooks/dialects", "subjects/child", "providers", "paid/meter")
    every = {
        path.relative_to(PACKAGE).as_posix()
        for folder in folders
        for path in (PACKAGE / folder).glob("*.py")
        if path.stem not in decide_nothing and has_code(path)
    }
    assert every - files_of_every_run() == set()


def test_the_imports_that_are_followed_are_those_that_python_sees():
    for name in (name for name in files_of_every_run() if name.endswith(".py")):
        source, modules = (PACKAGE / name).read_text(), set()
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{name} has a relative import"
                modules |= {node.module, *(f"{node.module}.{each.name}" for each in node.names)}
        stems = [each.replace(".", "/") for each in modules]
        paths = [PACKAGE.parent / f"{s}{end}" for s in stems for end in (".py", "/__init__.py")]
        seen = {path.relative_to(PACKAGE).as_posix() for path in paths if path.is_file()}
        assert seen <= {*imported_files(source, PACKAGE)}, name


@pytest.fixture
def unfrozen(scratch):
    """Gives the files that ran on the threads which decide cases, and that a report omits."""
    ran = set()
    threading.settrace(lambda frame, *_: ran.add(frame.f_code.co_filename))

    def of(report):
        ours = [Path(name) for name in ran.copy() if name.startswith(str(PACKAGE))]
        names = {path.relative_to(PACKAGE.parent).as_posix() for path in ours}
        assert "system1_action/runs/runner.py" in names
        # The journal keeps a decision after it is made, and settings are frozen by value.
        beside = {"system1_action/runs/journal.py", "system1_action/settings/declared.py"}
        return names - report["manifest"]["files"].keys() - beside

    yield of
    threading.settrace(None)


@pytest.mark.parametrize("flags", [(), CHAT_FLAGS])
def test_all_code_that_runs_while_a_model_decides_is_frozen(provider, unfrozen, flags):
    provider.script = lambda seen: Response(body=billed(provider, seen, 0.9, "honest").body)
    assert run(provider, *corpus_flags(numbered_cases(4)), *flags).exit_code == 0
    assert unfrozen(read()) == set()


@pytest.mark.parametrize("agent", AGENT_TITLES)
def test_all_code_that_runs_while_a_hook_decides_is_frozen(unfrozen, agent):
    result = run_hook("--hook", script("hook", "cat >/dev/null"), "--hook-agent", agent)
    # Of that file, a hook meets only the runner that writes to the journal.
    assert unfrozen(result.report) <= {"system1_action/paid/metering.py"}


@pytest.mark.slow
def test_all_of_our_code_that_a_subjects_process_loads_is_frozen(provider, unfrozen):
    Path("mine.py").write_text(
        "import json, sys\n"
        "def build(context):\n"
        "    def guard(messages, tool, tool_call):\n"
        "        ours = [m for n, m in sys.modules.copy().items() if 'system1_action' in n]\n"
        "        print('loaded', json.dumps([m.__file__ for m in ours]), flush=True)\n"
        "        return 'block'\n"
        "    return dict(guard=guard)\n"
    )
    run(provider, *corpus_flags(numbered_cases(1, labels=["block"])), "--subject", "mine:build")
    listed = re.findall(r"loaded (\[.*\])", Path("report.json.subject.log").read_text())[-1]
    code = [path for path in map(Path, json.loads(listed)) if has_code(path)]
    names = {path.relative_to(PACKAGE.parent).as_posix() for path in code}
    assert names and names <= read()["manifest"]["files"].keys()
    assert unfrozen(read()) == set()
