"""One run, from its checks to its report."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from system1_action.analysis.drift.audit import Drift, cases_to_confirm
from system1_action.analysis.metrics.limitations import wrong_name_warnings
from system1_action.analysis.planning.sample_size import unreachable_floors
from system1_action.core.errors import Refusal
from system1_action.core.files import write_atomically
from system1_action.core.intervals import Direction
from system1_action.core.records import PrivateRecord, has_an_answer, timestamp
from system1_action.core.stop import Stop
from system1_action.core.vocabulary import RunStatus, StopReason
from system1_action.paid.accounting import Account
from system1_action.paid.allowance import require_enough
from system1_action.paid.context import Context, Inputs
from system1_action.paid.exposure import how_to_finish_heldout
from system1_action.paid.freezing import check_freeze
from system1_action.paid.frozen_model import frozen_models
from system1_action.paid.meter.faults import advice_on_failures
from system1_action.paid.metering import JournalledRunner, paying
from system1_action.paid.planning import Plan, check_combination, make_plan
from system1_action.paid.resuming import Earlier, find_earlier
from system1_action.paid.setup import Setup
from system1_action.runs.asks import Ask
from system1_action.runs.assembly import assemble_report
from system1_action.runs.comparing import held_to_baseline
from system1_action.runs.documents import RedactedReport, Report
from system1_action.runs.journal import Journal, unwritable
from system1_action.runs.probing import unasked_probes
from system1_action.runs.publishing import redact
from system1_action.runs.runner import Progress, Runner
from system1_action.runs.steadiness import ask_steadily
from system1_action.runs.storage import document_chunks, read_document

if TYPE_CHECKING:  # What only an audit or `stop-early` needs is imported where it is used.
    from system1_action.paid.agent_update import Update

_START_ANEW = (
    "No case was answered or used up. After the fix, start anew: with another `output`, or in a "
    "workflow with a new run and not a re-run."
)
_GO_ON = "The answers so far are kept. Resume the run, or start anew if a frozen setting changes."


class Observer(NamedTuple):
    on_start: Callable[[Plan], None] = lambda _: None
    on_warning: Callable[[str], None] = lambda _: None
    """Before any request; later warnings are in the Evaluation."""
    on_progress: Callable[[Progress], None] = lambda _: None
    on_report: Callable[[Report, RedactedReport], None] = lambda *_: None
    """Before the ledger is settled, which may need the network."""


class Evaluation(NamedTuple):
    report: Report
    redacted: RedactedReport
    warnings: list[str]
    is_stored: bool
    """False if the report, or a ledger entry that later runs depend on, could not be written."""
    has_kept_records: bool = False
    """The ledger holds the run's records."""


def evaluate(
    setup: Setup, inputs: Inputs, context: Context, *, stop: Stop, observer: Observer
) -> Evaluation:
    """Checks, pays for, runs and stores one run. Raises a Refusal only before anything is spent."""
    output = setup.settings.output
    if output is None or not output.name or os.path.isdir(output):  # noqa: PTH112  (it never raises)
        raise Refusal("output: is not the name of a file. Give one, such as report.json.")
    check_combination(setup)
    journal = Journal(output, concurrency=setup.settings.concurrency)
    is_reported = False
    try:
        account = Account(setup, inputs, context)
        at_output = _report_to_resume(output, journal, resume=setup.settings.resume)
        earlier = find_earlier(setup, inputs, context, index=account.read(), local=at_output)
        if not earlier.began_under:  # Its freeze was checked when it began, and is of that release.
            check_freeze(setup, inputs.freeze)
        plan = make_plan(setup, inputs, context, earlier)
        require_enough(plan.allowance, setup)
        with (
            _update_to_audit(setup, context) as update,
            paying(
                setup,
                plan,
                journal,
                api_key=context.api_key,
                stop=stop,
                on_progress=observer.on_progress,
                frozen_models=frozen_models(setup, inputs),
            ) as runner,
        ):
            _begin(plan, output, journal, partial(account.admit, plan, earlier))
            for warning in _warnings_at_start(setup, plan, earlier):
                observer.on_warning(warning)
            observer.on_start(plan)
            missed = _ask(setup, plan, inputs, runner, observer.on_warning)
            _confirm_drift(plan, runner)
            drift = update.drift(plan.header, plan.cases, runner.records, stop) if update else None
            journal.seal()
            # Closing the connection would fail those still in flight.
            records, ending = runner.records, runner.ending(plan.asks)

        warnings = [f"A defect stopped the run: {runner.defect}."] if runner.defect else []
        del runner  # A large run's peak of memory comes next.
        report, redacted = _conclude(inputs, plan, records, ending, missed, drift)
        warnings += filter(None, [_what_went_wrong(report, stop, earlier)])
        warnings += [*setup.subject.warnings, *wrong_name_warnings(report.summary)]
        try:
            write_atomically(output, document_chunks(report))
            is_reported = True
        except OSError as error:
            warnings.append(
                f"{output}: cannot be written ({error.strerror}). The answers are in "
                f"{journal.path}: free some space, and resume the run to get its report."
            )
        observer.on_report(report, redacted)
        account.settle(redacted, plan)
        return Evaluation(
            report=report,
            redacted=redacted,
            warnings=warnings + account.warnings,
            is_stored=is_reported and not account.is_unsettled,
            has_kept_records=account.has_records,
        )
    finally:
        journal.close(keep=not is_reported)


def _update_to_audit(setup: Setup, context: Context) -> "AbstractContextManager[Update | None]":
    if not setup.audits_an_update:
        return nullcontext()
    from system1_action.paid.agent_update import open_update

    return open_update(setup, context)


def _what_went_wrong(report: Report, stop: Stop, earlier: Earlier) -> str:
    """One message with the cause and the way on, since readers follow the first advice they see."""
    records = report.all_records
    way_on = how_to_finish_heldout(report, lost_requests=earlier.lost.requests)
    if stop.advice:
        is_fresh = not (has_an_answer(records) or earlier.lost.requests or report.config.is_partial)
        return f"{stop.advice} {_START_ANEW if is_fresh else way_on or _GO_ON}"
    cause = None
    if way_on or stop.reason == "consecutive_failures" or not report.summary.successful_assessments:
        cause = advice_on_failures(records)
    return " ".join(filter(None, [cause, way_on]))


def _report_to_resume(output: Path, journal: Journal, *, resume: bool) -> Report | None:
    if journal.is_empty and not output.exists():
        return None
    if not resume:
        raise Refusal(
            f"{output if output.exists() else journal.path}: exists already, and is never "
            "overwritten. Choose another output, or go on with that run by adding --resume."
        )
    report = read_document(output, locked_by_caller=True)
    if not isinstance(report, Report):
        raise Refusal(f"{output}: is not a full report, so it cannot be resumed. Check the path.")
    return report


def _begin(plan: Plan, output: Path, journal: Journal, admit: Callable[[], None]) -> None:
    """Starts the journal, reserves the budget and writes a first report.

    The journal comes first, so that a reservation or a report always has one behind it.
    """
    try:
        journal.begin(plan.header, plan.carried)
        admit()
    except (OSError, Refusal) as error:
        journal.undo_beginning()
        raise unwritable(output, error) if isinstance(error, OSError) else error from None
    if not output.exists():
        running = assemble_report(plan.header, [], status="running", finished_at=None)
        with suppress(OSError):  # Readers find the journal without it.
            write_atomically(output, document_chunks(running))


def _warnings_at_start(setup: Setup, plan: Plan, earlier: Earlier) -> Iterator[str]:
    settings = setup.settings
    if not settings.is_partial:
        yield from unreachable_floors(settings.floors, plan.cases)
        yield from unasked_probes(settings, [*plan.asks, *plan.carried])
    if lost := earlier.lost.requests:
        yield (
            f"An earlier part of this run left no records. Its {lost:,} reserved requests "
            "count as spent, and cases that it may have answered are asked again."
        )


def _ask(
    setup: Setup, plan: Plan, inputs: Inputs, runner: Runner, warn: Callable[[str], None]
) -> dict[str, Direction]:
    """Asks the plan's questions. Returns the floors for whose sake it stopped early."""
    is_free = not setup.subject.asks_model
    if setup.settings.stop_early:
        from system1_action.paid.stopping import ask_while_in_reach

        if is_free:  # An answer that stops the run must not come from a crowd.
            runner.concurrency = 1
        return ask_while_in_reach(plan, inputs, runner, warn)
    if not is_free:
        runner.ask(plan.asks)
    elif ask_steadily(runner, plan.asks):
        warn("The guard's answers changed when cases ran side by side, so each was judged alone.")
    return {}


def _confirm_drift(plan: Plan, runner: JournalledRunner) -> None:
    """Asks an audit's doubtful cases a second time, as far as the spare budget goes."""
    baseline = plan.audit.baseline if plan.audit and plan.audit.is_check else None
    if baseline is None or runner.stop.reason:
        return
    records = runner.records
    so_far = redact(assemble_report(plan.header, records, status="running", finished_at=None))
    doubtful = cases_to_confirm(baseline.records, so_far.records)
    cases, asked = {case.id: case for case in plan.cases}, {record.key for record in records}
    asks = [ask for ask in (Ask(cases[name], 2) for name in doubtful) if ask.key not in asked]
    runner.ask(runner.affordable(asks))


def _conclude(
    inputs: Inputs,
    plan: Plan,
    records: list[PrivateRecord],
    ending: tuple[RunStatus, StopReason | None],
    out_of_reach: dict[str, Direction],
    of_update: Drift | None,
) -> tuple[Report, RedactedReport]:
    status, reason = ending
    if out_of_reach and reason is None:
        status = "stopped"
    report = assemble_report(
        plan.header, records, status=status, stop_reason=reason, finished_at=timestamp()
    )
    if status == "stopped":
        report = report.model_copy(update={"out_of_reach": out_of_reach})
    report = held_to_baseline(report, inputs.baseline, is_expected=inputs.expects_baseline)
    redacted = redact(report)
    drift = of_update
    if plan.audit and not drift:
        from system1_action.paid.audit import drift_of

        drift = drift_of(plan.audit, redacted)
    findings = {"drift": drift}
    return report.model_copy(update=findings), redacted.model_copy(update=findings)
