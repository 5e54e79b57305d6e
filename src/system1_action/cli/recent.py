"""The runs made in this folder, so that a command needs no file name.

`STATE/reports/` holds them by number, such as `0003-development.json`. A report that was given
another `--output` is there as a link.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from system1_action.core.errors import Refusal
from system1_action.reports.documents import Run
from system1_action.reports.journal import journal_path, unwritable
from system1_action.settings.declared import Settings, StoredSettings

_NAME = re.compile(r"(\d+)-(.+)\.json(\.journal)?")
_IGNORE_ALL = "# Full reports hold request ids.\n*\n"


@dataclass(frozen=True)
class Recent:
    state: Path

    def newest(self, kind: str | None = None) -> list[Path]:
        """Newest first. Without a `kind`, of any split and suite, but no shard."""
        return [
            _as_named(path)
            for _, its_kind, path in self._entries()
            if (its_kind == kind if kind else "@" not in its_kind) and path.exists()
        ]

    def latest(self, split: str | None = None) -> Path:
        for _, kind, path in self._entries():
            if split in (None, kind.partition("-")[0]) and "@" not in kind and path.exists():
                return _as_named(path)
        what = f"{split} run" if split else "run"
        raise Refusal(f"There is no {what} in {self.state} yet. Use `system1 run`, or name a file.")

    def latest_pair(self) -> list[Path]:
        """The newest run, after the one before it of the same split and suite."""
        kinds = [kind for _, kind, path in self._entries() if "@" not in kind and path.exists()]
        if len(found := [*dict.fromkeys(self.newest(kinds[0]))] if kinds else []) < 2:
            raise Refusal(
                f"The newest run in {self.state} has no earlier one of its split to compare with. "
                "Change something and use `system1 run` again, or name the reports."
            )
        return [found[1], found[0]]

    @contextmanager
    def output_for(self, settings: Settings) -> Iterator[Path]:
        """The given output, the run to resume, or a new name."""
        kind = kind_of(settings.split, settings)
        if settings.output:
            yield settings.output
        elif settings.resume and (earlier := self.newest(kind)):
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
        """A folder that cannot take the link costs only this convenience."""
        kind = kind_of(run.split, run.config)
        with suppress(OSError, Refusal):
            if output.resolve() not in (path.resolve() for path in self.newest(kind)[:1]):
                link = self._reserve(kind)
                journal_path(link).unlink()
                link.symlink_to(os.path.relpath(output.resolve(), link.parent.resolve()))

    def _reserve(self, kind: str) -> Path:
        """Its empty journal holds the name against a run that starts at the same moment."""
        folder = self.state / "reports"
        numbers = count(max((number for number, _, _ in self._entries()), default=0) + 1)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".gitignore").write_text(_IGNORE_ALL, encoding="utf-8")
            while True:
                output = folder / f"{next(numbers):04}-{kind}.json"
                with suppress(FileExistsError):
                    journal_path(output).touch(exist_ok=False)
                    return output
        except OSError as error:
            raise unwritable(folder, error) from None

    def _entries(self) -> list[tuple[int, str, Path]]:
        matches = (_NAME.fullmatch(path.name) for path in self.state.glob("reports/*"))
        found = {(int(match[1]), match[2]) for match in matches if match}
        return [
            (number, kind, self.state / "reports" / f"{number:04}-{kind}.json")
            for number, kind in sorted(found, reverse=True)
        ]


def kind_of(split: str, settings: StoredSettings) -> str:
    suite = f"-{settings.name}" if settings.name != "default" else ""
    shard = f"@{settings.shard.index}of{settings.shard.count}" if settings.shard else ""
    return split + suite + shard


def _as_named(path: Path) -> Path:
    """A link's target, beside which its journal lies."""
    return Path(os.path.relpath(path.resolve())) if path.is_symlink() else path
