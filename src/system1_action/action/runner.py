"""The runner's side of a step: its log, outputs and job summary, and the folders it writes."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import gettempdir
from typing import Literal, TextIO

from system1_action.action.inputs import SECRET_INPUTS, given, input_name
from system1_action.core.errors import Refusal
from system1_action.core.escape import (
    command_data,
    log_text,
    markdown_prose,
    one_line,
    workflow_annotation,
)
from system1_action.core.files import write_file
from system1_action.providers.registry import KEY_VARIABLES

# Not hidden: upload-artifact leaves hidden files out.
ARTIFACTS = Path("system1-artifacts")
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Remarks:
    """What a summary says beside the figures, in Markdown. Stages return them, and they add up."""

    notes: Sequence[str] = ()
    caveat: str | None = None
    """Heads the summary, when its verdict is not about what readers would think."""
    omits_subject: bool = False

    def headed(self, summary: str) -> str:
        """The summary under the caveat, if there is one."""
        return f"### {self.caveat}\n\n{summary}" if self.caveat else summary

    def __add__(self, later: "Remarks") -> "Remarks":
        notes = list(dict.fromkeys([*self.notes, *later.notes]))
        return Remarks(
            notes, later.caveat or self.caveat, self.omits_subject or later.omits_subject
        )


class Console:
    def __init__(self, environment: Mapping[str, str], log: TextIO) -> None:
        self.has_failed = False
        """An output or the job summary could not be written."""
        self._environment = environment
        self._log = log
        values = [given(environment, name) for name in SECRET_INPUTS]
        values += [environment.get(variable) for variable in KEY_VARIABLES]
        self._secrets = sorted({value.strip() for value in values if value and value.strip()})

    def mask_secrets(self) -> None:
        for secret in self._secrets:
            self._print(f"::add-mask::{command_data(secret)}")

    def refuse_misplaced_secrets(self, prefix: str = "INPUT_") -> None:
        """Refuses a secret in an ordinary input, which an artifact would show unmasked."""
        for variable, value in self._environment.items():
            name = input_name(variable)
            is_public = variable.startswith(prefix) and name not in SECRET_INPUTS
            if is_public and self.holds_secret(value):
                raise Refusal(f"{name.replace('_', '-')}: holds a key or token. Correct the input.")

    def holds_secret(self, text: str) -> bool:
        return self.without_secrets(text) != text

    def without_secrets(self, text: str) -> str:
        """The text with each secret starred out. The runner masks no comment or artifact."""
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***")
        return text

    def say(self, text: str) -> None:
        self._print(log_text(self.without_secrets(text)))

    def warn(self, text: str) -> None:
        self.annotate("warning", text)

    def remark(self, warning: str) -> Remarks:
        """Warn in the log, and return the same words for the summary."""
        self.warn(warning)
        return Remarks([f"**Warning:** {markdown_prose(warning)}"])

    def annotate(
        self, level: Literal["notice", "warning", "error"], text: str, **properties: str
    ) -> None:
        self._print(workflow_annotation(level, self.without_secrets(text), **properties))

    def set_outputs(self, **outputs: str | int | bool | None) -> None:
        """Sets step outputs. A later value replaces an earlier one, and None is empty."""
        lines = []
        for name, value in outputs.items():
            text = str(value).lower() if isinstance(value, bool) else str(value)
            shown = "" if value is None else one_line(text, 10_000)
            lines.append(f"{name.replace('_', '-')}={shown}\n")
        self._write("GITHUB_OUTPUT", "".join(lines), mode="a")

    def set_summary(self, text: str) -> None:
        # The runner gives each step a file of its own.
        self._write("GITHUB_STEP_SUMMARY", self.without_secrets(text), mode="w")

    def _write(self, variable: str, text: str, *, mode: str) -> None:
        if path := self._environment.get(variable):
            try:
                with Path(path).open(mode, encoding="utf-8") as file:
                    file.write(text)
            except OSError as error:
                self.has_failed = True
                self.warn(f"{variable} cannot be written ({error.strerror}).")

    def _print(self, line: str) -> None:
        # A closed pipe or a full disk under the log must not end a paid run.
        with suppress(OSError):
            print(line, file=self._log, flush=True)


def artifact_name(suite: str, kind: str, part_name: str | None = None) -> str:
    return f"system1-{suite}-{kind}-{part_name}" if part_name else f"system1-{suite}-{kind}"


class Folders:
    """A folder to upload, and a private one outside the workspace."""

    def __init__(self, environment: Mapping[str, str], console: Console, name: str) -> None:
        self.name = name
        self._console = console
        self.workspace = Path(environment.get("GITHUB_WORKSPACE") or ".").absolute()
        self.temporary = Path(environment.get("RUNNER_TEMP") or gettempdir()).absolute()
        self.artifact = ARTIFACTS / name
        """Relative to the workspace, as later steps need it."""
        self._made: list[Path] = []

    @cached_property
    def private(self) -> Path:
        folder = self.temporary / f"{self.name}-{os.urandom(4).hex()}"
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            raise Refusal(
                f"RUNNER_TEMP: cannot be written ({error.strerror}). Name a writable folder."
            ) from None
        self._made.append(folder)
        return folder

    @property
    def report(self) -> Path:
        return self.private / "report.json"

    def inside(self, path: str | Path) -> str | None:
        """The path from the repository's root, by its spelling alone. None if it leads out."""
        full = Path(os.path.normpath(self.workspace / path))
        is_inside = full.is_relative_to(self.workspace)
        return full.relative_to(self.workspace).as_posix() if is_inside else None

    def start_artifact(self) -> None:
        """Makes the artifact's folder anew, since a pull request may have left anything there."""
        parent, folder = self.workspace / ARTIFACTS, self.workspace / self.artifact
        try:
            for path in (parent, folder):
                if path.is_symlink() or path.is_file():
                    path.unlink()
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir(parents=True)
        except OSError as error:
            raise Refusal(
                f"{self.artifact}: cannot be made ({error.strerror}). Make the workspace writable."
            ) from None
        self._made.append(parent)

    def write(self, name: str, content: bytes) -> None:
        write_file(self.workspace / self.artifact / name, content, overwrite=True)

    def publish(self, name: str, content: bytes) -> bool:
        """As `write`, but a failure is a warning, so that the rest of a result still gets out."""
        try:
            self.write(name, content)
        except Refusal as error:
            self._console.warn(str(error))
            return False
        return True

    def hand_over(self, *others: Path) -> None:
        """Gives our files to the workspace's owner, so that later steps can delete them."""
        with suppress(OSError):
            owner = self.workspace.stat()
            for top in (*self._made, *others) if os.geteuid() == 0 else ():
                for folder, _, files in os.walk(top):
                    for path in (Path(folder, name) for name in (".", *files)):
                        os.lchown(path, owner.st_uid, owner.st_gid)

    def checked_out_commit(self) -> str | None:
        """The workspace's commit, read from git's own files because the image has no git."""
        git = self.workspace / ".git"
        with suppress(OSError, ValueError):
            head = (git / "HEAD").read_text(encoding="utf-8").strip()
            if head.startswith("ref: refs/"):
                return (git / head.removeprefix("ref: ")).read_text(encoding="utf-8").strip()
            return head
        return None
