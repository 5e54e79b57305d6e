"""What `--help` shows first, and the step that a command ends with."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from system1_action.core.escape import log_text

_COMMON_FLAGS = (
    *("split", "hook", "subject", "corpus", "provider", "model", "base_url"),
    *("max_requests", "allow_paid", "baseline", "output", "output_format"),
)


class CommonFlagsFirst(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {p.name: row for p in self.get_params(ctx) if (row := p.get_help_record(ctx))}
        common = [rows.pop(name) for name in _COMMON_FLAGS if name in rows]
        for title, section in (("Common options", common), ("More options", [*rows.values()])):
            with formatter.section(title):
                formatter.write_dl(section)


def next_step(purpose: str, words: Sequence[object] = (), *, into: str | None = None) -> None:
    """On standard error, so that what a command prints can still be piped."""
    click.echo(log_text(step_text(purpose, words, into=into)), err=True)


def step_text(purpose: str, words: Sequence[object] = (), *, into: str | None = None) -> str:
    command = f": system1 {shlex.join(map(str, words))}" if words else "."
    return f"Next, {purpose}{command}" + (f" > {into}" if into else "")


def page_beside(report: Path, suffix: str = "") -> str:
    """Beside its report, since a page holds case text and git may be ignoring that folder."""
    return shlex.quote(str(report.with_name(f"{report.stem}{suffix}.html")))
