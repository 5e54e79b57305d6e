"""The `system1` command. Each subcommand is imported only when it is used."""

from importlib import import_module
from typing import Any

import click

# The modules of this package, with the commands that each defines.
_MODULES = {
    "run": ("run", "plan", "verify", "merge"),
    "report": ("report", "sweep"),
    "compare": ("compare",),
    "corpus": ("corpus",),
    "ledger": ("ledger",),
    "measurements": ("record", "measurements", "catalogue", "serve"),
    "schema": ("schema",),
    "init": ("init",),
    "action": ("action",),
}
COMMANDS = {name: module for module, names in _MODULES.items() for name in names}
EXIT_REFUSED = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        defined = vars(import_module(f"system1_action.cli.{COMMANDS[cmd_name]}")).values()
        return next(c for c in defined if isinstance(c, click.Command) and c.name == cmd_name)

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
