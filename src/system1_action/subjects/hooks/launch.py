"""How a hook is started, and whether what it needs is there."""

import os
import re
import shlex
import shutil
import site
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import Template

from system1_action.core.errors import Refusal
from system1_action.subjects.contract import SubjectHost
from system1_action.subjects.hooks.handler import Handler

SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_INHERITED = (
    *("TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("PYTHONHOME", "PYTHONPYCACHEPREFIX", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    "NODE_EXTRA_CA_CERTS",
)
# Or npx, with its cache in the scratch HOME, would ask the registry again on every call.
_QUIET_NPM = {
    "npm_config_prefer_offline": "true",
    "npm_config_update_notifier": "false",
    "npm_config_audit": "false",
}
_DOWNLOADERS = ("npx", "bunx", "uvx")
_PACKAGE = re.compile(r"(?P<name>(@[\w.-]+/)?\w[\w.-]*)((@|==)(?P<version>\S+))?")
_PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR")
_REPOSITORY_ROOT = re.compile(r"\$\(git rev-parse --show-toplevel\)")
_SHELL_WORDS = {"cd", "exec", "exit", "export", "set", "source", ".", ":", "read", "eval", "trap"}
_SHELL_WORDS |= {"if", "case", "for", "while", "until", "command", "type", "unset", "ulimit"}
_PLAIN_WORD = re.compile(r"[\w ./@+-]+")
_TAKES_A_COMMAND = re.compile(r"-[a-z]*c")  # As in `bash -ec 'python3 guard.py'`.
_ASSIGNMENT = re.compile(r"\w+=")


@dataclass(frozen=True, kw_only=True)
class Launch:
    handler: Handler
    folder: Path
    variables: Mapping[str, str]

    @property
    def argv(self) -> list[str]:
        if self.handler.arguments is None:
            return [self.handler.dialect.shell, "-c", self.handler.command]
        return [*map(self._expanded, (self.handler.command, *self.handler.arguments))]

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

    def find_program(self, name: str) -> Path | None:
        if "/" in name:
            return self.folder / name if os.path.isfile(self.folder / name) else None  # noqa: PTH113
        found = shutil.which(name, path=self.variables["PATH"])
        return Path(found) if found else None

    def require_usable(self, advice: str) -> None:
        """A missing script can pass for a guard: Python then ends with 2, which means block."""
        for problem in self._problems():
            if self.variables["HOME"] in problem:
                problem = problem.replace(self.variables["HOME"], "~")
                advice = "A hook gets an empty HOME, so write the path in full."
            raise Refusal(f"hook: {problem}. No case was judged. {advice}")

    def _problems(self) -> Iterator[str]:
        if not self.folder.is_dir():
            yield f"its folder `{self.handler.folder}` does not exist"
        if self.program in _SHELL_WORDS or not _PLAIN_WORD.fullmatch(self.program):
            return
        if (path := self.find_program(self.program)) is None:
            yield f"the program `{self.program}` was not found"
        elif not os.access(path, os.X_OK):
            yield f"`{self.program}` is not executable (chmod +x makes it so)"
        elif (interpreter := _interpreter_of(path)) and not self.find_program(interpreter):
            yield f"`{self.program}` needs `{interpreter}`, which was not found"
        if (script := self.script) and not self.find_program(f"{self.folder / script}"):
            yield f"the script `{script}` was not found"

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


def launch_of(handler: Handler, host: SubjectHost, home: Path) -> Launch:
    project, given = host.folder.resolve(), host.environment
    installed = [str(path.resolve()) for path in host.import_paths]
    programs = [*(f"{path}/bin" for path in installed), given.get("PATH", os.defpath)]
    variables = {
        **{name: given[name] for name in _INHERITED if name in given},
        **_QUIET_NPM,
        **dict.fromkeys(_PROJECT_VARIABLES, str(project)),
        "PATH": os.pathsep.join([*programs, str(project / "node_modules/.bin")]),
        # What `pip install --user` put under the real HOME must still be found.
        "PYTHONUSERBASE": given.get("PYTHONUSERBASE") or site.getuserbase(),
    }
    if modules := os.pathsep.join(filter(None, [*installed, given.get("PYTHONPATH")])):
        variables["PYTHONPATH"] = modules
    own = {k: Template(value).safe_substitute(variables) for k, value in handler.variables.items()}
    variables |= own | {"HOME": str(home)}
    return Launch(handler=handler, folder=project / handler.folder, variables=variables)


def _interpreter_of(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        if (line := file.readline(500)).startswith(b"#!"):
            words = os.fsdecode(line[2:]).split()
            return next((w for w in words if w[0] != "-" and not w.endswith("/env")), None)
    return None
