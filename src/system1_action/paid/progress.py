"""A progress bar on a terminal, and plain lines in a log."""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from math import ceil, inf
from typing import TYPE_CHECKING, Never

from system1_action.core.escape import log_text
from system1_action.core.numbers import counted, usd
from system1_action.core.prices import Price
from system1_action.core.screen import screen_width
from system1_action.paid.execution import Observer
from system1_action.paid.planning import Plan
from system1_action.runs.runner import Progress

if TYPE_CHECKING:
    from tqdm import tqdm

SECONDS_BETWEEN_LINES = 10


@dataclass
class _Count:
    rows: int = 0


NOTED = _Count()
"""How much has been printed, for a command that keeps to a limit."""


def rows_of(text: str) -> int:
    """How many rows the text takes in a terminal."""
    return sum(max(1, ceil(len(line) / screen_width())) for line in text.split("\n"))


def note(text: str) -> None:
    NOTED.rows += rows_of(text)
    # A closed pipe or a full disk under the log must not end a paid run.
    with suppress(OSError):
        print(log_text(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    note(f"Warning: {text}")


class ProgressDisplay:
    def __init__(self, *, most_updates: float = inf) -> None:
        """A log gets at most `most_updates` lines between the first and the last."""
        self._most_updates, self._updates = most_updates, 0
        self._bar: tqdm[Never] | None = None
        self._price: Price | None = None
        self._unit = "cases"
        self._can_send = True
        self._latest: Progress | None = None
        self._next_line_at = time.monotonic() + SECONDS_BETWEEN_LINES
        self.observer = Observer(on_start=self._start, on_warning=warn, on_progress=self._show)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            NOTED.rows += 1
        elif self._latest and self._latest.planned:
            self._line(self._latest)

    def _start(self, plan: Plan) -> None:
        config = plan.header.config
        self._price = config.price
        if not plan.asks:
            note("Every case has a stored answer or result, so no request is needed.")
            return
        if len(plan.asks) > len(plan.cases) or (plan.audit and plan.audit.is_check):
            self._unit = "decisions"
        self._can_send = bool(plan.allowance.requests)
        asked = config.provider if self._can_send else config.subject
        limit = f", in at most {counted(plan.allowance.requests, 'request')}"
        note(
            f"Asking {asked} about {counted(len(plan.cases), 'case')} of the "
            f"{plan.header.split} split{limit if self._can_send else ''}."
        )
        if sys.stderr.isatty():
            from tqdm import tqdm

            layout = "{bar:24} {n_fmt}/{total_fmt} {unit}{postfix} [{elapsed}<{remaining}]"
            self._bar = tqdm(total=len(plan.asks), bar_format=layout, unit=self._unit, miniters=0)

    def _show(self, progress: Progress) -> None:
        self._latest = progress
        if self._bar is not None:
            self._bar.total = progress.planned
            self._bar.set_postfix_str(self._counts(progress), refresh=False)
            self._bar.update(progress.done - self._bar.n)
        elif time.monotonic() >= self._next_line_at and self._has_come_far_enough(progress):
            self._updates += 1
            self._next_line_at = time.monotonic() + SECONDS_BETWEEN_LINES
            self._line(progress)

    def _has_come_far_enough(self, progress: Progress) -> bool:
        """Spreads the lines that are allowed evenly over the run."""
        share = (self._updates + 1) / (self._most_updates + 1)
        return share < 1 and progress.done >= share * progress.planned

    def _line(self, progress: Progress) -> None:
        note(f"{progress.done:,}/{progress.planned:,} {self._unit}, {self._counts(progress)}")

    def _counts(self, progress: Progress) -> str:
        if not self._can_send:
            return f"{progress.failed:,} failed"
        failed = f"{progress.failed:,} failed, " if progress.failed else ""
        tokens = (progress.input_tokens, progress.output_tokens)
        cost = usd(self._price.usd(*tokens) if self._price else None)
        if progress.lacks_usage and self._price and not self._price.is_free:
            cost = f"at least {cost}" if any(tokens) else "unknown"
        return f"{failed}{counted(progress.attempts, 'attempt')}, cost {cost}"
