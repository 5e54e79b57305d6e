"""The `system1` command. Each subcommand is imported only when it is used."""

from importlib import import_module
from typing import Any

import click

# Each name is a module of this package, which defines `command`, unless it is listed below.
COMMANDS = (
    "run",
    "plan",
    "verify",
    "report",
    "compare",
    "sweep",
    "merge",
    "corpus",
    "ledger",
    "record",
    "measurements",
    "catalogue",
    "serve",
    "schema",
    "init",
    "action",
)
_IN_MODULE = dict.fromkeys(("measurements", "catalogue", "serve", "record"), "measurements")
EXIT_REFUSED = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"system1_action.cli.{_IN_MODULE.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, cmd_name if cmd_name in _IN_MODULE else "command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        from system1_action.core.errors import Refusal
        from system1_action.core.escape import log_text

        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            click.echo(log_text(f"Refused: {refusal}"), err=True)
            ctx.exit(EXIT_REFUSED)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="system1-action")
def main() -> None:
    """Measure how often a decision model routes or screens wrongly, under a fixed budget."""
