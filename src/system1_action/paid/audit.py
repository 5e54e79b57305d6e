"""Which cases an audit asks, and what it holds them against.

Today's guard decides each case again from the baseline's stored answers, with no request. That
works only if it would send the same requests, and it leaves the provider as the one difference.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from system1_action.analysis.drift.audit import Drift, assess_drift, with_history
from system1_action.analysis.drift.history import PastAudit
from system1_action.core.errors import Refusal
from system1_action.core.numbers import counted
from system1_action.core.prices import PROMPT_OVERHEAD_TOKENS, TYPICAL_BYTES_PER_TOKEN
from system1_action.core.records import Record
from system1_action.core.splits import Split
from system1_action.corpus.cases import Case
from system1_action.paid.context import Context, Inputs
from system1_action.paid.ledger.heldout import spent_case_ids
from system1_action.paid.ledger.settlement import can_be_a_baseline
from system1_action.paid.ledger.stores import LedgerUnavailable
from system1_action.paid.reuse import replay
from system1_action.paid.setup import Setup
from system1_action.providers.registry import provider_named
from system1_action.runs.asks import asks_of
from system1_action.runs.documents import RedactedReport
from system1_action.runs.identity import Aspect, differences

LEAST_CASES_LEFT = 4
LEAST_SHARE_LEFT = 0.1
# Of a budget that is too small for every new request, this much is kept for second asks.
_SPARED_SHARE = 0.1
_NEW_BASELINE = "Run the audit with `accept-baseline`, which shows what it accepts."


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """A baseline's answers, as today's guard decides from them."""

    run: RedactedReport
    records: list[Record]
    """Of the cases whose requests are unchanged, under today's ids and labels."""
    outdated: list[Record]
    """As they were stored, for the cases whose requests have changed."""
    redecided: int
    has_other_code: bool
    """The guard asks no model and was edited, so a change may be the user's own."""
    earlier_audits: list[PastAudit] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Audit:
    cases: list[Case]
    baseline: Baseline | None = None
    starts_baseline: bool = False
    new_requests: int = 0
    """Cases that the baseline has never had, whether or not they are asked."""
    budget_for_all: int | None = None
    """Set if the budget leaves out some of the new and changed requests."""
    may_join: bool = False

    @property
    def is_check(self) -> bool:
        """Whether it only looks for drift: it asks once, and suspect cases a second time."""
        return self.baseline is not None and not self.starts_baseline


def choose_audit(setup: Setup, inputs: Inputs, context: Context, run_id: str) -> Audit:
    """The audit's cases and baseline.

    If it is resumed, the ledger may know its `run_id` already.
    """
    if setup.audits_an_update:
        return Audit(cases=_everyday_cases(setup))
    accepts = setup.settings.accept_baseline
    runs = [inputs.baseline] if inputs.baseline else _stored_runs(setup, context, run_id)
    runs = [run for run in runs if run.run_id != run_id]
    starts = accepts or not runs
    if starts and not context.may_change_baseline:
        raise Refusal(
            "This audit would start a drift baseline, which is done only on the default branch. "
            "Run it there."
        )
    may_join = context.may_change_baseline and not inputs.baseline
    seen = _seen_cases(setup, runs)
    heldout = setup.cases_of(Split.HELDOUT)
    spent = spent_case_ids(context.ledger, heldout) if starts or may_join else set()
    cases = setup.cases_of(Split.AUDIT) + [c for c in heldout if c.id in spent or c.id in seen]
    if not starts:
        cases += [case for case in setup.cases_of(Split.DEVELOPMENT) if case.id in seen]
    if starts and not cases:
        raise Refusal(
            f"There is no drift baseline in the ledger ({context.ledger.name}), and no case to "
            "start one from. Run the heldout split first, give an earlier report as `baseline`, "
            "or add cases to the audit split."
        )
    if not runs:
        return Audit(cases=cases, starts_baseline=True)
    baseline = _as_decided_today(runs, cases, setup)
    same = {record.case_id for record in baseline.records}
    new_requests = len(cases) - len(same) - len(baseline.outdated)
    if starts:
        return Audit(
            cases=cases, baseline=baseline, starts_baseline=True, new_requests=new_requests
        )
    _require_enough_left(baseline, setup)
    others = [case for case in cases if case.id not in same] if may_join else []
    room, budget_for_all = _room_for(others, baseline, setup)
    return Audit(
        cases=[case for case in cases if case.id in same] + others[:room],
        baseline=replace(baseline, earlier_audits=_earlier_audits(runs[0], setup, context, run_id)),
        new_requests=new_requests,
        budget_for_all=budget_for_all,
        may_join=may_join,
    )


def drift_of(audit: Audit, report: RedactedReport) -> Drift | None:
    """What a finished audit shows. None if it had no baseline."""
    if (baseline := audit.baseline) is None:
        return None
    drift = assess_drift(
        baseline.records,
        report.all_records,
        baseline_run_id=baseline.run.run_id,
        baseline_at=baseline.run.started_at,
        outdated=baseline.outdated if audit.starts_baseline else (),
    )
    same = {record.case_id for record in baseline.records}
    answered = {record.case_id for record in report.records if record.status == "ok"}
    # Answers from a provider that has drifted would hide that drift from later audits.
    joins = audit.may_join and (drift.verdict, report.status) == ("stable", "complete")
    facts: dict[str, object] = {
        "changed_requests": len(baseline.outdated),
        "new_requests": audit.new_requests,
        "joined_requests": len(answered - same) if joins else 0,
        "budget_for_all": audit.budget_for_all,
        "redecided_count": baseline.redecided,
        "floors_met_before": [floor.metric for floor in baseline.run.summary.floors if floor.met],
        "accepted": can_be_a_baseline(report) if audit.starts_baseline else None,
    }
    if audit.starts_baseline and not baseline.records:
        facts["reason"] = "No request is the same as before, so any change may be your own."
    if baseline.has_other_code and drift.changed_decisions:
        facts["reason"] = f"{drift.reason} The guard itself was edited too, which may be the cause."
    drift = drift.model_copy(update=facts)
    if audit.starts_baseline:
        return drift
    earlier = [each for each in baseline.earlier_audits if each.at <= report.started_at]
    return with_history(drift, report.started_at, earlier)


def _everyday_cases(setup: Setup) -> list[Case]:
    """The development and audit cases, which may be asked and shown at will."""
    if cases := setup.cases_of(Split.DEVELOPMENT) + setup.cases_of(Split.AUDIT):
        return cases
    raise Refusal(
        f"{setup.settings.corpus}: has no call in the development or the audit split. Add some."
    )


def _stored_runs(setup: Setup, context: Context, run_id: str) -> list[RedactedReport]:
    """The baseline that was in force when this audit began, and the audits that added to it."""
    settings, ledger = setup.settings, context.ledger
    baselines = ledger.read().series(settings.name, setup.provider.name).baselines
    own = [index for index, each in enumerate(baselines) if each.run_id == run_id]
    if not (earlier := baselines[: min(own, default=None)]):
        return []
    try:
        return [*map(ledger.kept, [earlier[-1].run_id, *earlier[-1].additions])]
    except Refusal:
        if settings.accept_baseline:  # It is the way out of a baseline that is lost.
            return []
        raise


def _seen_cases(setup: Setup, runs: Sequence[RedactedReport]) -> set[str]:
    """Today's ids of the cases that these runs asked. They may have been renamed or retired."""
    # A `local` run spends no case, so it cannot open held-out cases to a paid audit.
    contents = {
        record.case_sha256
        for run in runs
        if not setup.provider.uses_up_heldout or provider_named(run.config.provider).uses_up_heldout
        for record in run.records
    }
    return {case.id for case in setup.corpus.cases if case.content_sha256 in contents}


def _as_decided_today(
    runs: Sequence[RedactedReport], cases: Sequence[Case], setup: Setup
) -> Baseline:
    """The baseline as today's guard decides from its answers.

    Each case gets the oldest answers that fit it, so no later run can move the baseline.
    """
    records: list[Record] = []
    latest: dict[str, Record] = {}
    pending, redecided = [*cases], 0
    for run in runs:
        stored: dict[str, list[Record]] = {}
        for record in run.all_records:
            if record.status == "ok" and not record.probe:
                stored.setdefault(record.case_sha256, []).append(record)
        found = _decided_from(run, stored, pending, setup)
        then = {content: repeats[0] for content, repeats in stored.items()}
        redecided += sum(
            record.predicted != then.get(record.case_sha256, record).predicted
            for record in found
            if record.repeat == 1 and record.status == "ok"
        )
        records += found
        latest |= then
        matched = {record.case_id for record in found}
        pending = [case for case in pending if case.id not in matched]
    outdated = [
        _renamed(latest[case.content_sha256], case)
        for case in pending
        if case.content_sha256 in latest
    ]
    is_edited = bool(differences(runs[0], setup.header, Aspect.SUBJECT))
    return Baseline(
        run=runs[0],
        records=records,
        outdated=outdated,
        redecided=redecided,
        has_other_code=is_edited and not setup.subject.asks_model,
    )


def _decided_from(
    run: RedactedReport, stored: dict[str, list[Record]], cases: Sequence[Case], setup: Setup
) -> list[Record]:
    def as_stored(chosen: Iterable[Case]) -> list[Record]:
        return [_renamed(r, case) for case in chosen for r in stored.get(case.content_sha256, ())]

    if not setup.subject.asks_model:
        return as_stored(cases)
    # Equal requests are what counts, also if they now go to another address.
    answers = [run.model_copy(update={"config": setup.header.config})]
    by_id = {case.id: case for case in cases}
    first = replay(answers, setup, asks_of(cases, repeats=1))
    asked = [by_id[record.case_id] for record in first if record.reused]
    repeats = max((record.repeat for record in run.repeat_records), default=1)
    later = replay(answers, setup, asks_of(asked, repeats=repeats)[len(asked) :])
    records: list[Record] = [*later]
    is_same_code = not differences(run, setup.header, Aspect.SUBJECT)
    for record in first:
        before = as_stored([by_id[record.case_id]])
        if record.reused or record.status != "ok":
            records.append(record)
        elif before and not before[0].request_sha256:
            # It asks nothing through the meter, but may depend on something else that moves.
            records += before if is_same_code else [record]
    return records


def _renamed(record: Record, case: Case) -> Record:
    return replace(record, case_id=case.id, expected=case.expected)


def _require_enough_left(baseline: Baseline, setup: Setup) -> None:
    run, changed = baseline.run, len(baseline.outdated)
    answered = [record for record in run.records if record.status == "ok"]
    if not answered:
        raise Refusal(f"The baseline has no answer to compare with. {_NEW_BASELINE}")
    left = [record for record in baseline.records if record.repeat == 1]
    if requested := [record for record in answered if record.request_sha256]:
        answered = requested
        left = [record for record in left if record.request_sha256 or record.status != "ok"]
    least = max(min(LEAST_CASES_LEFT, len(answered)), LEAST_SHARE_LEFT * (len(left) + changed))
    if len(left) >= least:
        return
    if not changed:
        cause = "Its other cases were edited or removed."
    elif differences(run, setup.header, Aspect.ANSWERER):
        cause = "Another provider or `model` is asked now."
    elif setup.subject.knows_requests or differences(run, setup.header, Aspect.SUBJECT):
        cause = f"The guard now sends other requests for {counted(changed, 'case')}."
    else:
        cause = (
            f"The guard's code is the same, but it sends other requests for {changed:,} cases. If "
            "they hold the date or a random id, leave that out in the guard's factory first."
        )
    raise Refusal(
        f"Only {len(left):,} of the drift baseline's {counted(len(answered), 'request')} would be "
        f"sent today, which is too few to show drift. {cause} No request was sent. {_NEW_BASELINE}"
    )


def _room_for(others: Sequence[Case], baseline: Baseline, setup: Setup) -> tuple[int, int | None]:
    """How many new requests the budget has room for, and if not all, which budget would do."""
    if not setup.subject.asks_model:
        return len(others), None
    sent = Counter(len(r.replies) or 1 for r in baseline.records if r.repeat == 1)
    needed, each = sum(sent.elements()), max(sent)
    budget, for_all = setup.settings.max_requests, needed + each * len(others)
    room = len(others)
    if budget < for_all:
        room = min(room, max(0, int(budget * (1 - _SPARED_SHARE)) - needed) // each)
    price, cap = setup.endpoint.price, setup.settings.max_usd
    if price and not price.is_free and cap is not None:
        first = [record for record in baseline.records if record.repeat == 1]
        usual = sum(
            price.usd(max(r.input_tokens or 0, r.input_bytes / TYPICAL_BYTES_PER_TOKEN))
            for r in first
        )
        # A new request counts at its reserve, since its size is not known yet.
        most_bytes = max(record.input_bytes for record in first)
        written = max(record.output_tokens or 0 for record in first)
        reserve = each * price.usd(most_bytes + PROMPT_OVERHEAD_TOKENS, written)
        left = cap - usual - price.usd(0, written) * len(first)
        room = min(room, max(0, int(left / reserve) - 1)) if reserve else room
    return room, None if room == len(others) else 2 * for_all


def _earlier_audits(
    baseline: RedactedReport, setup: Setup, context: Context, run_id: str
) -> list[PastAudit]:
    """The baseline's earlier audits, oldest first. They only advise, so an outage gives none."""
    try:
        checks = context.ledger.read().series(setup.settings.name, setup.provider.name).checks
    except LedgerUnavailable:
        return []
    return [
        check.drift.as_past(check.at)
        for check in sorted(checks, key=lambda check: check.at)
        if check.drift.baseline_run_id == baseline.run_id and check.run_id != run_id
    ]
