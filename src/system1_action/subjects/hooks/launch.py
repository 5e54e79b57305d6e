"""How a hook is started, and whether what it needs is there."""

import os
import re
import shlex
import shutil
import site
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from string import Template
from tempfile import gettempdir

from system1_action.core.errors import Refusal
from system1_action.subjects.contract import BrokenGuard, SubjectHost
from system1_action.subjects.copies.snapshot import repository_of
from system1_action.subjects.hooks.handler import Handler
from system1_action.subjects.workspace import Room

SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_INHERITED = (
    *("TZ", "LANG", "LC_ALL", "LC_CTYPE", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("PYTHONHOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    "NODE_EXTRA_CA_CERTS",
)
# Or npx would ask the registry again on every call.
_QUIET_NPM = {
    "npm_config_prefer_offline": "true",
    "npm_config_update_notifier": "false",
    "npm_config_audit": "false",
}
_NO_HOME = "/empty-home"
"""Stands for HOME until the hook is given a room."""
_MARKS_A_PACKAGE = (".git", ".claude-plugin", "package.json", "pyproject.toml", "pyvenv.cfg")
_DOWNLOADERS = ("npx", "bunx", "uvx")
_PACKAGE = re.compile(r"(?P<name>(@[\w.-]+/)?\w[\w.-]*)((@|==)(?P<version>\S+))?")
_REPOSITORY_ROOT = re.compile(r"\$\(git rev-parse --show-toplevel\)")
_SHELL_WORDS = {"cd", "exec", "exit", "export", "set", "source", ".", ":", "read", "eval", "trap"}
_SHELL_WORDS |= {"if", "case", "for", "while", "until", "command", "type", "unset", "ulimit"}
_PLAIN_WORD = re.compile(r"[\w ./@+-]+")
_TAKES_A_COMMAND = re.compile(r"-[a-z]*c")  # As in `bash -ec 'python3 guard.py'`.
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|(ba|da|z)?sh")
_ASSIGNMENT = re.compile(r"\w+=")


@dataclass(frozen=True, kw_only=True)
class Launch:
    handler: Handler
    folder: Path
    variables: Mapping[str, str]

    @property
    def argv(self) -> list[str]:
        return self.handler.argv(self.variables)

    @property
    def words(self) -> list[str]:
        """Near enough what a shell makes of the command, to find its files. Never run."""
        if self.handler.arguments is not None:
            return self.argv
        command = _REPOSITORY_ROOT.sub(".", self.handler.command)
        lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            return [*map(self._expanded, lexer)]
        except ValueError as error:
            raise Refusal(f"hook: a shell cannot read it ({error}). Check its quotes.") from None

    @property
    def program(self) -> str:
        return next((word for word in self.words if not _ASSIGNMENT.match(word)), "")

    @property
    def downloads(self) -> bool:
        return Path(self.program).name in _DOWNLOADERS

    @property
    def package(self) -> tuple[str, str] | None:
        """The package that `npx` or its like fetches, and the version if one is given."""
        if not self.downloads:
            return None
        for word in self.words[self.words.index(self.program) + 1 :]:
            if word in ("-y", "--yes", "-q", "--quiet", "-p", "--package", "--from"):
                continue
            # After any other option, the next word may be its value, and so a secret.
            found = _PACKAGE.fullmatch(word)
            return (found["name"], found["version"] or "") if found else None
        return None

    def public_name(self, packages: Sequence[str] = ()) -> str:
        """`hook` and the name of its package or program. The command itself can hold a secret."""
        name = (self.package or packages or [Path(self.script or self._code).name])[0]
        return f"hook {name}" if re.fullmatch(r"[\w@./-]{1,60}", name) else "hook"

    @property
    def _code(self) -> str:
        """The module or the file that an interpreter is given, or else the program."""
        if not _INTERPRETER.fullmatch(Path(self.program).name):
            return self.program
        for before, word in pairwise(self.words[self.words.index(self.program) :]):
            if before == "-m" or os.path.isfile(self.folder / word):  # noqa: PTH113
                return word
            if not word.startswith("-"):
                break
        return self.program

    def inside(self, room: Room) -> "Launch":
        """The same launch, with every path into the project leading into the room's copy."""
        handler = replace(self.handler, command=room.relocated(self.handler.command))
        if handler.arguments is not None:
            handler = replace(handler, arguments=tuple(map(room.relocated, handler.arguments)))
        variables = {
            name: room.relocated(value).replace(_NO_HOME, str(room.home))
            for name, value in self.variables.items()
        }
        return Launch(
            handler=handler, folder=room.path(self.folder), variables=variables | room.variables
        )

    def find_program(self, name: str) -> Path | None:
        if "/" in name:
            return self.folder / name if os.path.isfile(self.folder / name) else None  # noqa: PTH113
        found = shutil.which(name, path=self.variables["PATH"])
        return Path(found) if found else None

    def require_usable(self, advice: str) -> None:
        """Refuses a hook whose folder, program or script is missing.

        A missing script can pass for a guard: Python then ends with 2, which means block.
        """
        if found := next(self._problems(advice), None):
            problem, fix = found
            if self.variables["HOME"] in problem:
                problem = problem.replace(self.variables["HOME"], "~")
                fix = "A hook gets an empty HOME, so write the path in full."
            raise BrokenGuard(f"hook: {problem}. {fix}")

    def _problems(self, how_to_install: str) -> Iterator[tuple[str, str]]:
        """Each reason why it cannot start, with its fix."""
        if not self.folder.is_dir():
            yield f"its folder `{self.handler.folder}` does not exist", how_to_install
        if self.program in _SHELL_WORDS or not _PLAIN_WORD.fullmatch(self.program):
            return
        if (path := self.find_program(self.program)) is None:
            yield f"the program `{self.program}` was not found", how_to_install
        elif not os.access(path, os.X_OK):
            yield f"`{self.program}` is not executable", "`chmod +x` makes it so."
        elif (interpreter := _interpreter_of(path)) and not self.find_program(interpreter):
            yield f"`{self.program}` needs `{interpreter}`, which was not found", how_to_install
        if (script := self.script) and not self.find_program(f"{self.folder / script}"):
            yield f"the script `{script}` was not found", how_to_install

    @property
    def script(self) -> str | None:
        """The first argument that is no option, if it looks like a script."""
        after = self.words[self.words.index(self.program) + 1 :] if self.program else []
        first = next((w for w in after if not w.startswith("-") and w != "run"), "")
        if not (first.endswith(SCRIPT_SUFFIXES) and _PLAIN_WORD.fullmatch(first)):
            return None
        is_command = any(map(_TAKES_A_COMMAND.fullmatch, after[: after.index(first)]))
        return None if is_command else first

    def _expanded(self, word: str) -> str:
        return Template(re.sub("^~/", "$HOME/", word)).safe_substitute(self.variables)


def launch_of(handler: Handler, host: SubjectHost) -> Launch:
    project, given = host.folder.resolve(), host.environment
    installed = [str(path.resolve()) for path in host.import_paths]
    programs = [*(f"{path}/bin" for path in installed), given.get("PATH", os.defpath)]
    variables = {
        **{name: given[name] for name in _INHERITED if name in given},
        **_QUIET_NPM,
        "HOME": _NO_HOME,
        "PATH": os.pathsep.join([*programs, str(project / "node_modules/.bin")]),
        # What `pip install --user` put under the real HOME must still be found.
        "PYTHONUSERBASE": given.get("PYTHONUSERBASE") or site.getuserbase(),
    }
    editable = _editable_folders(variables["PATH"], host.stands_for or project)
    if modules := os.pathsep.join(filter(None, [*installed, given.get("PYTHONPATH"), *editable])):
        variables["PYTHONPATH"] = modules
    variables = handler.environment(project, variables) | {"HOME": _NO_HOME}
    return Launch(handler=handler, folder=project / handler.folder, variables=variables)


def folders_beside(
    launches: Sequence[Launch], files: Collection[Path], host: SubjectHost
) -> set[Path]:
    """What to copy along with the project: where the hooks' files are, if they are outside it."""
    project = host.folder.resolve()
    top = repository_of(project) or project
    found = {launch.folder for launch in launches}
    for launch in launches:
        found.update(launch.folder / word for word in launch.words if "../" in word)
    # An installed program stays where it is.
    installed = {Path(p) for each in launches for p in each.variables["PATH"].split(os.pathsep)}
    scripts = (p for p in files if p.suffix in SCRIPT_SUFFIXES or os.access(p, os.X_OK))
    found.update(path for path in scripts if path.parent not in installed)
    too_wide = (project, Path(host.environment.get("HOME", "/")), Path(gettempdir()).resolve())
    beside = set()
    for path in map(Path, map(os.path.normpath, found)):
        is_copied = path.is_relative_to(top) or path.is_relative_to(host.stands_for or top)
        if is_copied or not os.path.lexists(path):
            continue
        path = path.parent.resolve() / path.name
        narrow = [
            place
            for place in (path, *path.parents)
            if len(place.parts) > 2 and not any(wide.is_relative_to(place) for wide in too_wide)
        ]
        packages = [p for p in narrow if any(os.path.lexists(p / m) for m in _MARKS_A_PACKAGE)]
        beside.update(packages[:1] or narrow[: 1 if path.is_dir() else 2][-1:])
    return beside


def _editable_folders(programs: str, project: Path) -> Iterator[str]:
    """The project's folders that a Python outside it imports from, after `pip install -e`."""
    python = Path(shutil.which("python3", path=programs) or project)
    if not python.is_relative_to(project):
        for listing in python.parent.parent.glob("lib/python*/site-packages/*.pth"):
            with suppress(OSError, ValueError):
                lines = listing.read_text().splitlines()
                yield from (line for line in lines if Path(line).is_relative_to(project))


def _interpreter_of(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        if (line := file.readline(500)).startswith(b"#!"):
            words = os.fsdecode(line[2:]).split()
            return next((w for w in words if w[0] != "-" and not w.endswith("/env")), None)
    return None
