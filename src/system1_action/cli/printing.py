"""What `run`, `merge` and `report` print of a run."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.findings.finding import Finding
from system1_action.cli.options import audience, has_colour
from system1_action.core.errors import Refusal
from system1_action.core.numbers import counted
from system1_action.output.brief import Brief
from system1_action.output.calls import Calls
from system1_action.output.view import View
from system1_action.paid.progress import NOTED, note, rows_of
from system1_action.runs.disclosure import disclose
from system1_action.runs.documents import RedactedReport
from system1_action.subjects.log import SubjectLog

MOST_LINES = 30
_FOR_EARLY_WARNINGS = 6
_FOR_THE_RESULT = 12


class RunOutput:
    """Keeps all that one run prints within `MOST_LINES`. Create it before anything is printed."""

    def __init__(self) -> None:
        self._start = NOTED.rows
        self._held: list[str] = []

    @property
    def _used(self) -> int:
        return NOTED.rows - self._start

    def warn(self, text: str) -> None:
        """Prints a warning before the run ends, or holds it back if there have been many."""
        if self._used + rows_of(text) <= _FOR_EARLY_WARNINGS:
            note(f"Warning: {text}")
        else:
            self._held.append(f"Warning: {text}")

    def finish(
        self,
        report: RedactedReport,
        more: Sequence[Finding] = (),
        *,
        calls: Calls,
        last_run: Comparison | None = None,
        notices: Sequence[str] = (),
        steps: Sequence[str],
        log: Path,
    ) -> None:
        """Prints the result, the notices and the next steps. Notices with no room go to `log`."""
        room = MOST_LINES - self._used - sum(map(rows_of, steps))
        notices = _within([*notices, *self._held], room - _FOR_THE_RESULT, log)
        brief = Brief(View(disclose(report, audience()), more, calls), last_run, has_colour())
        click.echo("\n".join(brief.lines(max(1, room - sum(map(rows_of, notices))))))
        for line in (*notices, *steps):
            note(line)


def _within(notices: Sequence[str], room: int, log: Path) -> list[str]:
    """The notices that fit in `room`, and a pointer to the log that then gets them all."""
    if sum(map(rows_of, notices)) <= max(room, 4):
        return [*notices]
    with suppress(Refusal), SubjectLog(log) as file:
        for notice in notices:
            file.note(notice)
    pointer = f"Read {counted(len(notices), 'notice')} in full in {log}"
    kept, room = [], max(room - rows_of(pointer), 3)
    for line in (line for notice in notices for line in notice.split("\n")):
        if rows_of(line) > room:
            break
        kept.append(line)
        room -= rows_of(line)
    return [*(kept or [f"{notices[0].splitlines()[0][:290]}…"]), pointer]
