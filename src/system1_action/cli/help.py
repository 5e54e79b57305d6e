"""What `--help` shows first, and printing the step that a command ends with."""

from collections.abc import Sequence

import click

from system1_action.core.escape import log_text
from system1_action.output.steps import step_text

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
    """Prints a next step on standard error, so that the command's result can still be piped."""
    click.echo(log_text(step_text(purpose, words, into=into)), err=True)
