"""Does a development run vouch for exactly what is about to be measured?"""

import json
from collections.abc import Mapping
from typing import Any

from system1_action.core.digests import digest
from system1_action.core.errors import refusal_listing
from system1_action.reports.assembly import RunHeader
from system1_action.reports.documents import Evidence, RunDocument
from system1_action.reports.model_names import public_model_name

FROZEN_SETTINGS = (
    "provider",
    "base_url_sha256",
    "model",
    "risk_threshold",
    "route_minimum",
    "input_usd_per_million",
    "seed",
    "max_attempts",
    "max_context_bytes",
    "repeats",
    "subject",
    "subject_sha256",
    "max_requests_per_case",
)


def fingerprints(run: RunDocument | RunHeader) -> dict[str, Any]:
    """Everything that the freeze covers, by the name that a refusal shows."""
    frozen = {name: getattr(run.config, name) for name in FROZEN_SETTINGS}
    return {
        "implementation_sha256": run.implementation_sha256,
        "corpus_sha256": run.corpus_sha256,
        **frozen,
        # Evidence may hold the name only as a hash, so both sides take the published form.
        "model": public_model_name(run.config.model),
        **{f"wording.{name}": text for name, text in run.config.wording},
        **{f"versions.{name}": version for name, version in run.versions.items()},
    }


def fingerprint_sha256(run: RunDocument | RunHeader) -> str:
    return digest(fingerprints(run))


def has_same_answerer(one: RunDocument | RunHeader, other: RunDocument | RunHeader) -> bool:
    ours, theirs = fingerprints(one), fingerprints(other)
    return all(ours[name] == theirs[name] for name in ("provider", "base_url_sha256", "model"))


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    def shown(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    return [
        f"{name}: was {shown(before.get(name))}, is now {shown(now.get(name))}"
        for name in {**before, **now}
        if before.get(name) != now.get(name)
    ]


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
    return freeze_obstacles(frozen) + differences(fingerprints(frozen), fingerprints(now))


def verify_freeze(frozen: RunDocument, now: RunHeader, *, name: str) -> None:
    if problems := freeze_problems(frozen, now):
        raise refusal_listing(
            f"The freeze in {name} does not hold. No request was sent.",
            problems,
            "Restore what was frozen, or run the development split again and freeze from that.",
            most=len(problems),
        )
