"""One `system1 run` for the settings of several coding agents."""

from pathlib import Path

from system1_action.core.errors import Refusal
from system1_action.runs.recent import Recent, kind_of
from system1_action.settings.declared import Settings
from system1_action.subjects.registry import each_guard

_TOGETHER = "Another agent was judged by the same command."


def runs_of(settings: Settings) -> list[Settings]:
    """The settings of a run for each guard. Of several, each has a report of its own."""
    guards = each_guard(settings, Path())
    if len(guards) == 1:
        return [*guards.values()]
    for name in ("baseline", "freeze_from"):
        if getattr(settings, name):
            raise Refusal(
                f"{name.replace('_', '-')}: is the run of one agent, and the settings name "
                "several. Give that agent's files with --hook-settings."
            )
    runs = [
        own.model_copy(update={"output": _output_of(agent, settings.output)})
        for agent, own in guards.items()
    ]
    if settings.split.is_used_once and not settings.second_look:
        # The first uses the cases up, or is refused, and nothing can be tuned in between.
        runs[1:] = [own.model_copy(update={"second_look": _TOGETHER}) for own in runs[1:]]
    if not any(map(_has_begun, runs)):
        return runs
    # A cancel leaves the later agents with no run to resume.
    return [own if _has_begun(own) else own.model_copy(update={"resume": False}) for own in runs]


def _output_of(agent: str, given: Path | None) -> Path | None:
    return given.with_stem(f"{given.stem}-{agent}") if given and given.name else given


def _has_begun(settings: Settings) -> bool:
    if settings.output:
        return settings.output.exists()
    return bool(Recent(settings.state).newest(kind_of(settings.split, settings)))
