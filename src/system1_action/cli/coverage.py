"""`system1 coverage`."""

import os
from pathlib import Path
from typing import Any

import click

from system1_action.cli.options import FLAG_NAMES, audience, format_option, setting_options
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_json, log_text
from system1_action.core.splits import Split
from system1_action.corpus.loading import load_corpus
from system1_action.coverage.counting import coverage_of
from system1_action.coverage.document import joined
from system1_action.output.coverage import render_coverage
from system1_action.paid.progress import warn
from system1_action.paid.setup import open_setup
from system1_action.settings.declared import HOOK_SETTINGS
from system1_action.settings.loading import load_settings
from system1_action.subjects.contract import SubjectHost
from system1_action.subjects.registry import each_guard, runs_user_code

_TAKEN = (
    *("config", "corpus", *HOOK_SETTINGS, "hook_agent", "hook_map", "hook_files", "hook_silence"),
    *("agent_mode", "agent_version", "agent_path", "subject", "provider", "concurrency", "timeout"),
)


@click.command("coverage")
@format_option("text", "json")
@setting_options(without=[name for name in FLAG_NAMES if name not in _TAKEN])
def coverage_command(output_format: str, **flags: Any) -> None:
    """Say which rules the cases test, which can never decide, and the ways round each.

    It counts the development cases and the calls in [must]. It sends no request, stores nothing
    and runs no call. The exit status is 0 whatever it finds, and 2 if it is refused.
    """
    settings = load_settings(flags)
    if not runs_user_code(dict(settings)):
        raise Refusal(
            "There are no rules to cover. Name an agent's settings with --hook-settings, or a "
            "hook with --hook. `system1 init` finds them."
        )
    corpus = load_corpus(settings.corpus)
    is_private = audience() == "local"
    host = SubjectHost(Path(), environment=os.environ, is_private=is_private)
    parts = []
    for own in each_guard(settings, host.folder).values():
        with open_setup(own, corpus, subject_host=host) as setup:
            cases = corpus.split(Split.DEVELOPMENT)
            parts.append(coverage_of(setup.subject, own, cases, shows_reasons=is_private))
            for warning in setup.subject.warnings:
                warn(warning)
    if output_format == "json":
        click.echo(log_json(joined(parts).model_dump_json(indent=1)))
    else:
        click.echo(log_text(render_coverage(joined(parts))))
