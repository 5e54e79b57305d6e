"""The runs made in this folder, so that a command needs no file name.

`STATE/reports/` holds them by number, such as `0003-development.json`. A report that was given
another `--output` is only pointed to, by a `.path` file. A link would lead whoever copies the
ledger's folder to its request ids.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from system1_action.core.errors import Refusal
from system1_action.core.splits import Split
from system1_action.runs.documents import Run
from system1_action.runs.journal import journal_path, unwritable
from system1_action.settings.declared import StoredSettings

_NAME = re.compile(r"(\d+)-(.+)\.(json|json\.journal|path)")
IGNORE_ALL = b"# Full reports hold request ids.\n*\n"


class Recent:
    def __init__(self, state: Path) -> None:
        self.state = state

    @property
    def folder(self) -> Path:
        """The folder of reports, all of which git ignores."""
        return self.state / "reports"

    def newest(self, kind: str) -> list[Path]:
        return [*dict.fromkeys(path for its_kind, path in self._runs() if its_kind == kind)]

    def developed(self, settings: StoredSettings) -> list[Path]:
        """The suite's whole development runs, newest first, also when a part of a run asks."""
        return self.newest(_kind_of_whole(Split.DEVELOPMENT, settings))

    def latest(self, split: str | None = None) -> Path:
        """The newest whole run of any suite."""
        for kind, path in self._runs():
            if split in (None, kind.partition("-")[0]) and "@" not in kind:
                return path
        what = f"{split} run" if split else "run"
        raise Refusal(f"There is no {what} in {self.state} yet. Use `system1 run`, or name a file.")

    def before(self, output: Path, run: Run) -> Path | None:
        """The run of the same split and suite that came before this one."""
        others = self.newest(kind_of(run.split, run.config))
        return next((path for path in others if path.resolve() != output.resolve()), None)

    def latest_pair(self) -> list[Path]:
        """The newest run, after the one before it of the same split and suite."""
        self.latest()  # It refuses if there is no run at all.
        kind = next(kind for kind, _ in self._runs() if "@" not in kind)
        if len(found := self.newest(kind)) < 2:
            raise Refusal(
                f"The newest run in {self.state} has no earlier one of its split to compare with. "
                "Change something and use `system1 run` again, or name the reports."
            )
        return [found[1], found[0]]

    @contextmanager
    def output_for(self, kind: str, given: Path | None, *, resume: bool = False) -> Iterator[Path]:
        """The given output, the run to resume, or a new name."""
        if given:
            yield given
        elif resume and (earlier := self.newest(kind)):
            yield earlier[0]
        else:
            output = self._reserve(kind)
            try:
                yield output
            finally:
                with suppress(OSError):
                    if not journal_path(output).stat().st_size:
                        journal_path(output).unlink()

    def remember(self, output: Path, run: Run) -> None:
        """Lists a report as the newest of its kind. A folder that cannot be written is no error."""
        kind = kind_of(run.split, run.config)
        with suppress(OSError, Refusal):
            if output.resolve() not in (path.resolve() for path in self.newest(kind)[:1]):
                name = self._reserve(kind)
                pointer = os.path.relpath(output.resolve(), name.parent.resolve())
                name.with_suffix(".path").write_bytes(os.fsencode(pointer))
                journal_path(name).unlink()

    def _reserve(self, kind: str) -> Path:
        """The next free name for a report. An empty journal holds it against a parallel run."""
        folder = self.folder
        numbers = count(max((number for number, _ in self._entries()), default=0) + 1)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".gitignore").write_bytes(IGNORE_ALL)
            while True:
                output = folder / f"{next(numbers):04}-{kind}.json"
                with suppress(FileExistsError):
                    journal_path(output).touch(exist_ok=False)
                    return output
        except OSError as error:
            raise unwritable(folder, error) from None

    def _entries(self) -> list[tuple[int, str]]:
        matches = (_NAME.fullmatch(path.name) for path in self.state.glob("reports/*"))
        return sorted({(int(match[1]), match[2]) for match in matches if match}, reverse=True)

    def _runs(self) -> Iterator[tuple[str, Path]]:
        """Each report that is still there, with its kind, newest first."""
        for number, kind in self._entries():
            path = self.folder / f"{number:04}-{kind}.json"
            with suppress(OSError, ValueError):
                pointer = os.fsdecode(path.with_suffix(".path").read_bytes())
                path = Path(os.path.relpath((path.parent / pointer).resolve()))
            if path.is_file():
                yield kind, path


def kind_of(split: str, settings: StoredSettings) -> str:
    """The name under which runs of this split, suite and part are listed."""
    whole = _kind_of_whole(split, settings)
    return f"{whole}@{settings.part_label}" if settings.is_partial else whole


def _kind_of_whole(split: str, settings: StoredSettings) -> str:
    return split if settings.name == "default" else f"{split}-{settings.name}"
