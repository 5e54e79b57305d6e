"""Does a development run vouch for exactly what is about to be measured?"""

from system1_action.core.errors import refusal_listing
from system1_action.reports.assembly import RunHeader
from system1_action.reports.documents import Evidence, RunDocument
from system1_action.reports.identity import Aspect, differences


def freeze_obstacles(run: RunDocument) -> list[str]:
    """Why this run cannot serve as a freeze, whatever is measured next."""
    summary = run.summary
    checks = [
        (run.split != "development", f"it ran the {run.split} split, not development"),
        (run.status != "complete", f"its status is {run.status}, not complete"),
        (summary.failed_assessments, f"{summary.failed_assessments} of its assessments failed"),
        (summary.not_run_cases, f"{summary.not_run_cases} of its cases did not run"),
        (not summary.successful_assessments, "it has no successful assessment"),
        (summary.reuse, "it reused stored answers, and a freeze needs a run without `reuse`"),
        (run.config.shard, "it is one shard of a run; merge the shards first"),
        (run.source.fork, "a fork supplied its input"),
    ]
    obstacles = [reason for applies, reason in checks if applies]
    if isinstance(run, Evidence) and not run.can_serve_as_freeze and not obstacles:
        return ["its evidence says that it cannot serve as a freeze"]
    return obstacles


def freeze_problems(frozen: RunDocument, now: RunDocument | RunHeader) -> list[str]:
    return freeze_obstacles(frozen) + differences(frozen, now, Aspect.FREEZE)


def verify_freeze(frozen: RunDocument, now: RunHeader, *, name: str) -> None:
    if problems := freeze_problems(frozen, now):
        raise refusal_listing(
            f"The freeze in {name} does not hold. No request was sent.",
            problems,
            "Restore what was frozen, or run the development split again and freeze from that.",
            most=len(problems),
        )
