"""The `system1` command. Each subcommand is imported only when it is used."""

from importlib import import_module
from typing import Any

import click

# By job: each command, the module of this package that defines it, and its line in the help.
_JOBS = {
    "Start here": [
        ("init", "init", "Write the settings and a workflow for this repository."),
        ("run", "run", "Judge a guard or router on one split of a corpus."),
        ("check", "check", "Judge your change against its base, as a pull request's check does."),
        ("test", "trying", "Ask only the calls under [must] in system1.toml."),
        ("explain", "trying", "Say which rule or hook decides one call."),
        ("report", "report", "Show a run as a summary, a page or a file to publish."),
    ],
    "Decide": [
        ("coverage", "coverage", "Say which rules no case protects, and the ways round them."),
        ("compare", "compare", "Say how runs differ, case by case."),
        ("sweep", "report", "Find a threshold from stored answers."),
        ("plan", "plan", "Say what a run would cost and what it could show."),
    ],
    "Bring your own cases": [
        ("corpus", "corpus", "Import, sample, check and retire cases."),
    ],
    "Keep records": [
        ("ledger", "ledger", "Show spend, held-out use and drift history."),
        ("verify", "run", "Check that a development run still matches the settings."),
        ("merge", "merge", "Join the shards of a run."),
    ],
    "Publish results": [
        ("record", "measurements", "Add a run's results to a measurements file."),
        ("measurements", "measurements", "Print recorded measurements, or a badge."),
        ("catalogue", "measurements", "Attach measurements to a list of tools."),
        ("serve", "measurements", "Offer the catalogue and measurements over MCP."),
    ],
    "For programs": [
        ("schema", "schema", "Print the JSON Schema of a format."),
        ("action", "action", "Run as the container action."),
    ],
}
COMMANDS = {name: module for commands in _JOBS.values() for name, module, _ in commands}
EXIT_REFUSED = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        defined = vars(import_module(f"system1_action.cli.{COMMANDS[cmd_name]}")).values()
        return next(c for c in defined if isinstance(c, click.Command) and c.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, commands in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(f"{name:12}", line) for name, _, line in commands])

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
    """Measure how often an agent's guard or router is wrong, and gate merges on it."""
