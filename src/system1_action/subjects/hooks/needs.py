"""What a hook plainly starts or imports, to install it beforehand. Nothing is run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from system1_action.core.agents import for_agent
from system1_action.core.files import MEGABYTE, read_bytes
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import SubjectHost
from system1_action.subjects.hooks.agent_settings import hooks_of
from system1_action.subjects.hooks.fingerprint import Fingerprint
from system1_action.subjects.hooks.launch import SCRIPT_SUFFIXES, Launch, launch_of
from system1_action.subjects.hooks.settings_files import holds_codex_rules

# A guard's rules name programs too, so a word counts only where it would be started.
_IN_A_SHELL = re.compile(
    r"(?:^|[|;&`{!]|\$\(|\b(?:exec|if|then|else|do|env|command -v)\s)"
    r"[ \t]*+(?:\w+=[^\s(`]* )*+([\w-]+)",
    re.MULTILINE,
)
_IN_A_CALL = re.compile(r"""(?:run|call|output|Popen|exec\w*|spawn\w*)\([\s\[]*["'`]([\w-]+)""")
_INTERPRETER = re.compile(r"\A#!\s*\S*/(?:env\s+(?:-S\s+)?)?([\w-]+)")
_LOADED = re.compile(
    r"""(?:\b(?:from|import|require)|\s(?:-r|--loader))[\s(=]*["'`]?((?:@[\w.-]+/)?\w[\w.-]*)"""
)
_INSTALLED = re.compile(r"(?:node_modules/(?:\.bin/)?|\bnpx (?:-\S+ )*)((?:@[\w.-]+/)?\w[\w.-]*)")
_OF_NODE = (".js", ".mjs", ".cjs", ".ts")
_IMPORTED = re.compile(r"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Dependencies:
    programs: set[str]
    """By their bare names."""
    packages: set[str]
    """Names that a Python package may stand behind: commands, imports and `-m` modules."""
    node_packages: set[str]
    """Names that an npm package may stand behind: imports, and what `npx` is to start."""
    installs_agent: bool
    """Whether a run takes the agent itself from npm, unless the cache has it."""


def needs_of(settings: Settings, project: Path) -> Dependencies:
    project, host = project.resolve(), SubjectHost(project)
    found = hooks_of(settings, project)
    launches = [launch_of(handler, host) for handler in found.all_handlers]
    packages = {Path(launch.program).name for launch in launches} - {""}
    programs = set(packages)
    of_node = {package[0] for launch in launches if (package := launch.package)}
    for launch in launches:
        of_node.update(_LOADED.findall(launch.handler.command))
        of_node.update(_INSTALLED.findall(launch.handler.command))
        programs.update(_IN_A_SHELL.findall(launch.handler.command))
        packages.update(word for flag, word in pairwise(launch.words) if flag == "-m")
    for path, text in _files(project, launches):
        interpreter = _INTERPRETER.findall(text)
        of_node.update(_INSTALLED.findall(text))
        if path.suffix in _OF_NODE or "node" in interpreter:
            of_node.update(_LOADED.findall(text))
        if path.suffix in (".sh", ".bash") or {"sh", "bash"} & {*interpreter}:
            programs.update(_IN_A_SHELL.findall(text))
        elif interpreter or path.suffix in SCRIPT_SUFFIXES:
            programs.update(interpreter, _IN_A_CALL.findall(text))
            packages.update(_IMPORTED.findall(text))
    return Dependencies(
        programs,
        {name.partition(".")[0] for name in packages},
        of_node,
        _installs_agent(found.agent, settings),
    )


def _installs_agent(agent: str, settings: Settings) -> bool:
    names = settings.hook_settings
    is_asked = bool(names) if agent == "claude" else any(map(holds_codex_rules, names))
    return is_asked and not for_agent(settings.agent_path, agent)


def _files(project: Path, launches: Sequence[Launch]) -> Iterator[tuple[Path, str]]:
    for name in Fingerprint(project, launches, ()).files:
        if (path := project / name).is_file() and path.stat().st_size < MEGABYTE:
            yield path, read_bytes(path, limit=MEGABYTE).decode(errors="replace")
