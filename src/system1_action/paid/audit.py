"""Which cases an audit asks, and what it holds them against."""

from dataclasses import dataclass

from system1_action.core.digests import sha256
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.splits import Split
from system1_action.corpus.cases import Case
from system1_action.paid.context import Context, Inputs
from system1_action.paid.ledger.heldout import spent_case_ids
from system1_action.paid.setup import Setup
from system1_action.providers.registry import provider_named
from system1_action.runs.documents import RedactedReport
from system1_action.runs.identity import Aspect, differences

_NEW_BASELINE = "To start a new series, run the audit split with `accept-baseline`."


@dataclass(frozen=True, kw_only=True)
class Audit:
    cases: list[Case]
    baseline: RedactedReport | None
    """None when this run starts a baseline."""


def choose_audit(setup: Setup, inputs: Inputs, context: Context) -> Audit:
    accepts = setup.settings.accept_baseline
    baseline = inputs.baseline or _stored_baseline(setup, context)
    if baseline and not accepts:
        return Audit(cases=_cases_of(baseline, setup), baseline=baseline)
    if not context.may_change_baseline:
        raise Refusal(
            "This audit would start a drift baseline, which is done only on the default branch. "
            "Run it there."
        )
    seen = {record.case_sha256 for record in baseline.records} if baseline else set()
    heldout = setup.cases_of(Split.HELDOUT)
    spent = spent_case_ids(context.ledger, heldout)
    cases = setup.cases_of(Split.AUDIT) + [
        case for case in heldout if case.id in spent or _was_seen(case, seen, baseline, setup)
    ]
    if not cases:
        raise Refusal(
            f"There is no drift baseline in the ledger ({context.ledger.name}), and no case to "
            "start one from. Run the heldout split first, give an earlier report as `baseline`, "
            "or add cases to the audit split."
        )
    return Audit(cases=cases, baseline=None)


def _stored_baseline(setup: Setup, context: Context) -> RedactedReport | None:
    series = context.ledger.read().series(setup.settings.name, setup.provider.name)
    return context.ledger.kept(series.baselines[-1].run_id) if series.baselines else None


def _was_seen(case: Case, seen: set[str], baseline: RedactedReport | None, setup: Setup) -> bool:
    """A `local` run spends no case, so it cannot open held-out cases to a paid audit."""
    is_comparable = baseline and (
        not setup.provider.uses_up_heldout
        or provider_named(baseline.config.provider).uses_up_heldout
    )
    return bool(is_comparable) and case.content_sha256 in seen


def _cases_of(baseline: RedactedReport, setup: Setup) -> list[Case]:
    """The baseline's cases, found by content: they may have been renamed or retired."""
    if not baseline.summary.successful_assessments:
        raise Refusal(f"The baseline has no answer to compare with. {_NEW_BASELINE}")
    problems = differences(baseline, setup.header, Aspect.DRIFT_SERIES)
    candidates: dict[str, list[Case]] = {}
    for case in setup.corpus.cases:
        if case.split.is_judged and case.split.has_labels:
            candidates.setdefault(case.content_sha256, []).append(case)
    cases, missing, reworded = [], 0, 0
    for record in baseline.records:
        same = candidates.get(record.case_sha256)
        if not same:
            missing += 1
            continue
        case = next((case for case in same if case.id == record.case_id), same[0])
        same.remove(case)
        cases.append(case)
        request = setup.subject.request_for(case, None)
        reworded += bool(request and record.request_sha256 not in (None, sha256(request)))
    if missing:
        problems.append(f"{missing} of its {len(baseline.records)} cases were edited or removed")
    if reworded and not problems:
        problems.append(f"{reworded} requests differ, as after a change of wording")
    if problems:
        raise refusal_listing(
            "The requests are not those of the drift baseline, so a change in the answers "
            "would not show drift. No request was sent.",
            problems,
            f"Restore them. {_NEW_BASELINE}",
        )
    return cases
