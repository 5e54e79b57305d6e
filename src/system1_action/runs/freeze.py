"""Whether a development run matches what is about to be measured, and so can be its freeze."""

from collections.abc import Iterable

from system1_action.core.records import Record
from system1_action.runs.documents import Document, Evidence, Run
from system1_action.runs.identity import Aspect, differences
from system1_action.runs.model_names import public_model_name


def flaws_of(run: Document) -> list[str]:
    """Why no freeze can rest on this run's answers."""
    summary = run.summary
    checks = [
        (run.status != "complete", f"its status is {run.status}, not complete"),
        (summary.failed_assessments, f"{summary.failed_assessments} of its assessments failed"),
        (summary.not_run_cases, f"{summary.not_run_cases} of its cases did not run"),
        (not (summary.successful_assessments or summary.must), "it has no successful assessment"),
        (run.source.fork, "a fork supplied its input"),
    ]
    return [reason for applies, reason in checks if applies]


def freeze_obstacles(run: Document) -> list[str]:
    """Why this run cannot serve as a freeze, whatever is measured next."""
    obstacles = flaws_of(run)
    if not run.split.is_for_tuning:
        obstacles.insert(0, f"it ran the {run.split} split, not development")
    if run.summary.must and not run.summary.evaluated_cases:
        obstacles.append("it asked only the calls of `[must]`")
    if run.config.is_partial:
        obstacles.append("it is only a part of a run; merge the parts first")
    if isinstance(run, Evidence):
        if not (obstacles or run.can_serve_as_freeze):
            return run.freeze_obstacles or [
                "its stored result says that it cannot serve as a freeze"
            ]
    elif reused := [record for record in run.all_records if record.reused]:
        if not all(record.from_clean_run for record in reused):
            obstacles.append("it reused answers of a run that is not known to be whole and clean")
        if mixes_models(run.all_records):
            obstacles.append("it reused answers, and its answers are not all from one served model")
    return obstacles


def mixes_models(records: Iterable[Record]) -> bool:
    models = {record.served_model for record in records if record.probabilities}
    return len({name and public_model_name(name) for name in models}) > 1


def freeze_problems(frozen: Document, now: Run) -> list[str]:
    return freeze_obstacles(frozen) + differences(frozen, now, Aspect.FREEZE)
