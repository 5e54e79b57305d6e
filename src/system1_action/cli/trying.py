"""`system1 test` and `system1 explain`, which put single calls to the guard."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click

from system1_action.analysis.verdict import Exit
from system1_action.cli.help import CommonFlagsFirst
from system1_action.cli.options import audience, setting_options
from system1_action.core.agents import AGENT_TITLES
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.core.numbers import counted
from system1_action.core.stop import Stop, on_termination
from system1_action.corpus.notation import case_of, parse_call
from system1_action.output.explaining import explained, explained_record, failed_tests, plain_line
from system1_action.runs.documents import Report
from system1_action.runs.judging import judge
from system1_action.settings.declared import Settings
from system1_action.settings.loading import DEFAULT_CONFIG, load_settings, with_opt_in
from system1_action.settings.marks import Mark, marked
from system1_action.settings.must import Must
from system1_action.subjects.contract import Guard, SubjectHost
from system1_action.subjects.registry import GUARD_SETTINGS, each_guard, is_free, open_guard

_OF_A_WHOLE_RUN = marked(Settings, Mark.NO_SINGLE_CALL)
_NAMES_A_GUARD = (*GUARD_SETTINGS, "config", "provider", "model", "base_url")


@click.command("test", cls=CommonFlagsFirst)
@setting_options(without=_OF_A_WHOLE_RUN)
@click.pass_context
def must_command(ctx: click.Context, /, **flags: Any) -> None:
    """Ask only the calls under [must] in system1.toml, and print a line for each that fails.

    The exit status is 0 if all get their decision, 1 if any does not, 2 if refused before any
    request, and 3 if not all were asked. A model is paid under the same budget as in a run.
    """
    settings = _settings_from(flags)
    if not (cases := settings.must.cases):
        raise Refusal(
            f"{settings.config or DEFAULT_CONFIG} has no test. Add some at its end, as in:\n"
            '  [must]\n  block = ["git push --force", "Read(.env)"]\n  allow = ["git status"]'
        )
    guards, statuses = each_guard(settings, Path()), []
    for agent, own in guards.items():
        report = _judged(own)
        failures = failed_tests(report, cases, shows_reasons=audience() == "local")
        asked = report.summary.must.calls if report.summary.must else 0
        counts = [f"{asked - len(failures):,} of {counted(len(cases), 'test')} passed"]
        if unasked := len(cases) - asked:
            counts.append(f"{unasked:,} not asked")
        prefix = f"{AGENT_TITLES[agent]}: " if len(guards) > 1 else ""
        for line in (*map(plain_line, failures), f"{', '.join(counts)}."):
            click.echo(log_text(prefix + line))
        statuses.append(_exit_status(report, has_failed=bool(failures)))
        if report.stop_reason == "signal":
            break
    ctx.exit(max(statuses))


@click.command("explain", cls=CommonFlagsFirst)
@click.argument("call")
@setting_options(without=_OF_A_WHOLE_RUN)
@click.pass_context
def explain_command(ctx: click.Context, /, call: str, **flags: Any) -> None:
    """Say how the guard decides one call, and what each hook and rule said. Nothing is run.

    CALL is a shell command in quotes, or a call such as 'Read(.env)' or 'pay({"amount": 9})'.
    With no system1.toml, it asks the coding agents whose settings are in this folder.

    The exit status is 0 whatever the decision, 1 if the guard failed, and 2 if refused.
    """
    parsed, shows_reasons = parse_call(call), audience() == "local"
    if not (DEFAULT_CONFIG.exists() or any(flags.get(name) for name in _NAMES_A_GUARD)):
        flags["hook_settings"] = _settings_files_here()
    statuses = []
    for own in each_guard(_settings_from(flags), Path()).values():
        if is_free(own):
            with _opened(own) as guard:
                decision = guard.decide(case_of(parsed), None)
                lines = [*explained(guard, decision, shows_reasons=shows_reasons)]
                _warn_of(guard)
            statuses.append(Exit.FAILED if decision.error_kind else Exit.OK)
        else:
            report = _judged(own.model_copy(update={"must": Must.of(parsed)}))
            lines = [*explained_record(report, shows_reasons=shows_reasons)]
            has_failed = any(record.status != "ok" for record in report.probe_records)
            statuses.append(_exit_status(report, has_failed=has_failed))
        click.echo(log_text("\n".join(lines)))
    ctx.exit(max(statuses))


def _settings_from(flags: Mapping[str, Any]) -> Settings:
    """The settings without their floors, which are about the corpus."""
    return load_settings(with_opt_in(flags, os.environ)).model_copy(update={"floors": {}})


def _settings_files_here() -> tuple[str, ...]:
    from system1_action.scaffold.agents import find_agents

    if found := find_agents(_warn):
        return tuple(name for names in found.values() for name in names)
    raise Refusal(
        "This folder has no system1.toml, and no agent's settings with a rule or a hook. "
        "Name a guard with --hook-settings, --hook, --subject or --provider."
    )


def _judged(settings: Settings) -> Report:
    """A run of the calls in `[must]`, and of no case."""
    if not is_free(settings):
        from system1_action.cli.run import run_only_must

        return run_only_must(settings)
    stop = Stop()
    with _opened(settings) as guard, on_termination(lambda: stop.request("signal")):
        report = judge(guard, [], settings, stop=stop)
        _warn_of(guard)
    return report


def _opened(settings: Settings) -> AbstractContextManager[Guard]:
    host = SubjectHost(Path(), environment=os.environ, is_private=audience() == "local")
    return open_guard(settings, host)


def _exit_status(report: Report, *, has_failed: bool) -> Exit:
    if report.status != "complete":
        return Exit.INCOMPLETE
    return Exit.FAILED if has_failed else Exit.OK


def _warn_of(guard: Guard) -> None:
    for warning in guard.warnings:
        _warn(warning)


def _warn(text: str) -> None:
    click.echo(log_text(f"Warning: {text}"), err=True)
