"""Holding a run to its freeze, and saying what has changed and how to mend it."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.vocabulary import PROBES
from system1_action.paid.context import Freeze, Inputs
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.planning import manifest_of
from system1_action.paid.reuse import reusable_records
from system1_action.paid.setup import Setup
from system1_action.runs.documents import Evidence, RedactedReport, Report, Run
from system1_action.runs.freeze import freeze_problems, mixes_models
from system1_action.runs.identity import Aspect, differences
from system1_action.runs.recent import Recent
from system1_action.runs.storage import read_report
from system1_action.settings.declared import Settings
from system1_action.settings.marks import Mark, has

T = TypeVar("T")
# A cap binds only the runs that are given it, so an advised command must keep it.
_CAPS = ("max_usd", "monthly_max_requests", "monthly_max_usd")


def nearest_freeze(candidates: Iterable[tuple[Evidence, T]], now: Run) -> tuple[Evidence, T] | None:
    """The first freeze that holds, or else the one that is least trouble to mend."""
    nearest: dict[tuple[bool, int], tuple[Evidence, T]] = {}
    for evidence, place in candidates:
        problems = freeze_problems(evidence, now)
        nearest.setdefault((not evidence.can_serve_as_freeze, len(problems)), (evidence, place))
        if not problems:
            break
    return nearest[min(nearest)] if nearest else None


def check_freeze(setup: Setup, freeze: Freeze | None) -> None:
    """Refuse a run whose freeze is missing or does not hold, and say how to mend it."""
    if freeze is None:
        if setup.settings.split.is_used_once:
            raise Refusal(
                "freeze-from: the heldout split needs a freeze. No request was sent. Run the "
                "development split first, or give the report or evidence of such a run."
            )
    elif freeze.document is None:
        raise Refusal(
            f"There is no freeze of the suite {setup.settings.name} in {freeze.name}. No request "
            f"was sent. {' '.join([*freeze.obstacles, 'Run the development split first.'])}"
        )
    elif problems := named_problems(freeze, setup):
        heading = (
            f"The freeze in {freeze.name} does not hold. No request was sent."
            if freeze.path
            else f"No stored freeze holds. No request was sent. The nearest is in {freeze.name}:"
        )
        fix = " ".join([*freeze.obstacles, _mend(freeze, setup)])
        raise refusal_listing(heading, problems, fix, most=len(problems))


def named_problems(freeze: Freeze, setup: Setup) -> list[str]:
    """Why the freeze does not hold. A report can also say which cases and files have changed."""
    frozen = freeze.document
    problems = freeze_problems(frozen, setup.header) if frozen else []
    if problems and isinstance(frozen, Report | RedactedReport) and frozen.manifest:
        problems += frozen.manifest.changes_to(manifest_of(setup))
    return problems


def _mend(freeze: Freeze, setup: Setup) -> str:
    settings, frozen = setup.settings, freeze.document
    has_changed = frozen is None or bool(differences(frozen, setup.header, Aspect.FREEZE))
    restore = "Restore what was frozen, or" if has_changed else "To mend it,"
    if frozen is None or isinstance(frozen, Evidence):
        how = "`--reuse REPORT` with its report" if freeze.path else "`max-requests: 0`"
        return f"{restore} run development again. {how} does it for free if no request changed."
    terms = [*terms_as_flags(setup, settings.model_fields_set)]
    if freeze.path and not has_changed and (words := words_to_finish(frozen, freeze.path, setup)):
        words = ["system1", *words, *terms]
        if setup.is_paid:
            words.append("--allow-paid")
        return f"{restore} ask only what has no answer with this:\n  {shlex.join(words)}"
    asks = setup.development_asks()
    reused = reusable_records([frozen], setup, asks)
    if any(record.reused and not record.from_clean_run for record in reused) or mixes_models(
        reused
    ):
        reused = []
    needed = len(asks) - len(reused) if setup.subject.attempts_per_case else 0
    if freeze.path is None:
        how = "in one job with" if needed else "with"
        return f"{restore} run development {how} `max-requests: {needed}` to freeze again."
    words = ["system1", "run", "--split", "development", "--max-requests", str(needed)]
    if reused:
        words += ["--reuse", str(freeze.path)]
    if freeze.path.parent != settings.state / "reports":  # There, a run picks its own name.
        words += ["--output", str(_unused_name(freeze.path))]
    words += terms
    if needed and setup.is_paid:
        words.append("--allow-paid")
    return f"{restore} freeze again with this:\n  {shlex.join(words)}"


def words_to_finish(report: Report | RedactedReport, path: Path, setup: Setup) -> list[str]:
    """The command that makes a freeze of a run that lacks only answers. Empty for any other."""
    records = report.all_records
    is_plain = not (report.config.is_partial or any(r.reused or r.probe in PROBES for r in records))
    if not (isinstance(report, Report) and report.split.is_for_tuning and is_plain):
        return []
    asks = setup.development_asks()
    unanswered = len(asks) - sum(record.status == "ok" for record in records)
    if unanswered <= 0 or report.source.fork:
        return []
    words = ["run", "--output", str(path), "--resume", "--retry-failed"]
    budget = ["--max-requests", str(report.http_attempts + unanswered)]
    return words + budget if setup.subject.attempts_per_case else words


def terms_as_flags(setup: Setup, given: Collection[str]) -> Iterator[str]:
    """The flags, of those `given`, that another run needs in order to match this one."""
    settings, url = setup.settings, setup.endpoint.url
    for name, field in Settings.model_fields.items():
        matters = has(field, Mark.FROZEN) or name in ("config", "name", "state", *_CAPS)
        if not matters or has(field, Mark.NO_FLAG) or name not in given:
            continue
        value, flag = getattr(settings, name), f"--{name.replace('_', '-')}"
        # Any other address may be private, and this message may reach a public log.
        if name == "base_url" and not (
            setup.endpoint.is_loopback and value.endswith(url.netloc.decode())
        ):
            value = "YOUR_ADDRESS"
        if name == "hook" and _may_hold_a_secret(value):
            value = "YOUR_HOOK"
        if name == "extra_body":
            value = "YOUR_FIELDS"
        if isinstance(value, bool):
            if value:
                yield flag
        else:
            for item in value if isinstance(value, list | tuple) else [value]:
                yield from (flag, str(item))


def _may_hold_a_secret(command: str) -> bool:
    """Whether it has more than a program, options without values, and files that exist."""
    program, *words = command.split()
    plain = (re.fullmatch(r"-\w|--[a-z-]+|\d", word) or os.path.lexists(word) for word in words)
    return not (re.fullmatch(r"""[\w./~${}"-]+""", program) and all(plain))


def _unused_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(name for name in names if not name.exists())


def with_a_freeze(
    inputs: Inputs, setup: Setup, ledger: Ledger, say: Callable[[str], None]
) -> Inputs:
    if not setup.settings.split.is_used_once or inputs.freeze:
        return inputs
    return inputs._replace(freeze=_newest_freeze(setup, ledger, say))


def _newest_freeze(setup: Setup, ledger: Ledger, say: Callable[[str], None]) -> Freeze | None:
    """The ledger's freeze that holds, or else the nearest one.

    That comes as a local report if there is one, since only a report can say what has changed.
    """
    stored = ((evidence, None) for evidence in ledger.freezes(setup.settings.name))
    evidence, _ = nearest_freeze(stored, setup.header) or (None, None)
    if evidence and not freeze_problems(evidence, setup.header):
        say(f"The settings are those of the freeze, the run of {evidence.started_at}.")
        return Freeze(evidence, ledger.name)
    for path in Recent(setup.settings.state).developed(setup.settings):
        with suppress(Refusal):
            report = read_report(path)
            if evidence is None or report.run_id == evidence.run_id:
                return Freeze(report, str(path), path)
    return Freeze(evidence, ledger.name, setup.settings.state) if evidence else None
