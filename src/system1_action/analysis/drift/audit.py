"""Has the provider changed since the baseline? docs/drift.md states the rule and its rates."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from system1_action.analysis.drift.history import (
    DriftVerdict,
    PastAudit,
    SlowDrift,
    slow_drift,
    with_cusum,
)
from system1_action.analysis.drift.pairs import CasePair, models_changed, pair_cases
from system1_action.analysis.drift.rule import Movement, Signal, examine
from system1_action.core.agents import Agent
from system1_action.core.numbers import counted
from system1_action.core.records import Record
from system1_action.core.vocabulary import Label, Model, Task, empty_list

LEAST_ANSWERED_PERCENT = 90
MOST_AUDITS_KEPT = 104
# From 0.7 to 0.3, in logits. An audit that could not have seen such a move says so.
_PLAIN_MOVE = 1.7
_TAKE_REPEATS = "Take a new baseline: audit with `--repeats 3 --accept-baseline`."

_SIGNAL_TEXT: dict[Signal, str] = {
    "model_changed": "the answering model changed",
    "case_moved": "at least one case moved",
    "set_shifted": "the probabilities shifted together",
    "set_scattered": "the probabilities scattered",
}


_Version = Annotated[str, Field(pattern=r"^([0-9]{1,6}\.){2}[0-9]{1,6}$")]


class AgentUpdate(Model):
    """Two releases of a coding agent. The pinned one stands in the baseline's place."""

    agent: Agent
    pinned: _Version
    newest: _Version

    @property
    def is_behind(self) -> bool:
        return [*map(int, self.pinned.split("."))] < [*map(int, self.newest.split("."))]


class DriftSummary(Model):
    """An audit's result, with no case and no provider's text: evidence and the ledger keep it."""

    verdict: DriftVerdict
    reason: str
    signals: list[Signal]
    """What makes the verdict `drifted`; otherwise empty."""
    unconfirmed_signals: list[Signal]
    """Seen, and neither told from noise nor ruled out."""
    baseline_run_id: str
    baseline_at: str
    baseline_cases: int
    """Those whose requests are still the same."""
    compared_cases: int
    """Answered in both runs."""
    asked_twice: int
    changed_decision_count: int
    new_unsafe_allow_count: int
    moved_case_count: int
    shift: float | None
    """The mean move in logits, towards `block` and `powerful`."""
    noise: float | None
    """The standard deviation of one answer in logits; None without repeats."""
    slow_drift: SlowDrift | None = None
    """Advice from the series of audits. It is no part of the verdict."""
    drifted_at: list[str] = Field(default_factory=empty_list)
    """When earlier audits against the same baseline found drift, oldest first."""
    changed_requests: int = 0
    new_requests: int = 0
    """These two count the cases that had no answer to be compared with."""
    joined_requests: int = 0
    """Those of them that are part of the baseline from now on."""
    budget_for_all: int | None = None
    """If this audit's budget left some of them out: one that covers them, and second asks."""
    redecided_count: int = 0
    """Stored answers that today's thresholds or code decide otherwise. That is no drift."""
    floors_met_before: list[str] = Field(default_factory=empty_list)
    accepted: bool | None = None
    """For a run with `accept-baseline`: whether it became the baseline."""
    update: AgentUpdate | None = None

    @property
    def is_slow(self) -> bool:
        return self.slow_drift in ("more_permissive", "more_cautious")

    def as_past(self, at: str) -> PastAudit:
        shared = PastAudit.model_fields.keys() - {"at", "cusum"}
        return PastAudit(at=at, **{name: getattr(self, name) for name in shared})


class CaseChange(Model):
    case_id: str
    task: Task
    expected: Label | None
    before: Label
    after: Label
    probability_before: float | None
    probability_after: float | None
    new_unsafe_allow: bool
    confirmed: bool | None
    """Whether the second ask decided the same; None if there was none."""
    request_changed: bool = False
    """Then the change may be the user's own. Only a new baseline lists such a case."""
    call: str | None = Field(default=None, max_length=100_000)
    """The masked text of a call that is in no corpus: one of `[must]`, or a made-up one."""

    @property
    def same_decision(self) -> bool:
        return self.before == self.after


class Drift(DriftSummary):
    changed_decisions: list[CaseChange]
    """New unsafe allows first."""
    moved_cases: list[CaseChange]
    """Those that moved beyond the noise."""
    history: list[PastAudit] = Field(default_factory=empty_list)
    """The latest audits of this baseline, ending with this one."""


def assess_drift(
    baseline: Sequence[Record],
    audit: Sequence[Record],
    *,
    baseline_run_id: str,
    baseline_at: str,
    outdated: Sequence[Record] = (),
) -> Drift:
    """Compares an audit's answers with its baseline's answers to the same requests.

    Both runs may mix repeats. `outdated` are answers to other requests for the same cases: their
    changed decisions are listed, and are no part of the verdict.
    """
    pairs = pair_cases(baseline, audit)
    movement = examine(pairs)
    signals: list[Signal] = ["model_changed"] if models_changed(baseline, audit) else []
    signals += ["case_moved"] if movement.moved else []
    signals += movement.set_signals
    doubts: list[Signal] = ["case_moved"] if movement.doubtful and not movement.moved else []
    doubts += movement.set_doubts
    every = [*pairs, *pair_cases(outdated, audit)]
    changed = _by_importance([pair for pair in every if pair.changed or pair.new_unsafe_allow])
    reworded = {record.case_id for record in outdated}
    compared, planned = _coverage(pairs, baseline)

    verdict: DriftVerdict = "inconclusive"
    if not _enough_answered(compared, planned):
        signals, doubts = [], signals + doubts
        reason = (
            f"Only {compared} of the baseline's {planned} cases were answered in both runs, and "
            f"{LEAST_ANSWERED_PERCENT}% are needed. An outage is not drift."
        )
    elif signals:
        verdict, reason = "drifted", f"Since the baseline, {_in_words(signals)}."
    elif doubts:
        reason = f"Since the baseline, {_in_words(doubts)}, but that cannot be told from noise."
        reason += _advice(pairs, movement)
    else:
        verdict, reason = "stable", _why_stable(len(changed), movement)
        doubts = ["case_moved"] if movement.unconfirmed else []

    return Drift(
        verdict=verdict,
        reason=reason,
        signals=signals,
        unconfirmed_signals=doubts,
        baseline_run_id=baseline_run_id,
        baseline_at=baseline_at,
        baseline_cases=planned,
        compared_cases=compared,
        asked_twice=sum(pair.asked_twice for pair in pairs),
        changed_decision_count=len(changed),
        new_unsafe_allow_count=sum(pair.new_unsafe_allow for pair in changed),
        moved_case_count=len(movement.moved),
        shift=movement.shift,
        noise=movement.noise,
        changed_decisions=[
            _case_change(pair, request_changed=pair.after.first.case_id in reworded)
            for pair in changed
        ],
        moved_cases=[_case_change(pair) for pair in _by_importance(movement.moved)],
    )


def with_history(drift: Drift, at: str, earlier: Sequence[PastAudit]) -> Drift:
    """Adds the series of audits. `earlier` are all those of the same baseline, oldest first."""
    audits = with_cusum([*earlier, drift.as_past(at)])
    slow, reason = slow_drift(audits), drift.reason
    if slow in ("more_permissive", "more_cautious"):
        reason += (
            f" Since the first audits, the answers seem to have become {slow.replace('_', ' ')}."
            " That sign of slow drift fails no run."
        )
    kept = audits[-MOST_AUDITS_KEPT:]
    drifted = [each.at for each in kept[:-1] if each.verdict == "drifted" and not each.accepted]
    return drift.model_copy(
        update={"reason": reason, "slow_drift": slow, "drifted_at": drifted, "history": kept}
    )


def cases_to_confirm(baseline: Sequence[Record], audit: Sequence[Record]) -> list[str]:
    """The audit's case ids that are worth a second ask, most important first."""
    pairs = pair_cases(baseline, audit)
    # Asking again can alter neither of these two verdicts.
    if not _enough_answered(*_coverage(pairs, baseline)) or models_changed(baseline, audit):
        return []
    movement = examine(pairs)
    unsafe = [pair for pair in pairs if pair.new_unsafe_allow]
    wanted = _by_importance([*movement.moved, *movement.doubtful, *unsafe])
    if movement.set_signals or movement.set_doubts:
        # In the run's shuffled order: asking only the largest moves again would bias the mean.
        wanted += [pair for pair in pairs if pair.has_logits]
    return list(dict.fromkeys(pair.after.first.case_id for pair in wanted if not pair.asked_twice))


def _coverage(pairs: Sequence[CasePair], baseline: Sequence[Record]) -> tuple[int, int]:
    compared = {pair.after.first.case_sha256 for pair in pairs}
    return len(compared), len({record.case_sha256 for record in baseline if record.probe is None})


def _enough_answered(compared: int, planned: int) -> bool:
    return compared > 0 and 100 * compared >= LEAST_ANSWERED_PERCENT * planned


def _why_stable(changed: int, movement: Movement) -> str:
    reason = "Nothing moved beyond the noise and the tolerances."
    if changed:
        reason = f"{counted(changed, 'decision')} changed, but {reason.lower()}"
    if movement.unconfirmed:
        reason = (
            f"{counted(len(movement.unconfirmed), 'new unsafe allow')} would count as drift if a "
            "second ask said the same. Raise `max-requests` to twice the cases, which allows one."
        )
    if (least := movement.least_visible_move or 0) > _PLAIN_MOVE:
        reason += (
            f" The answers vary so much that a move of under {least:.1f} logits counts as noise."
            f" {_TAKE_REPEATS}"
        )
    return reason


def _in_words(signals: Sequence[Signal]) -> str:
    return " and ".join(_SIGNAL_TEXT[signal] for signal in signals)


def _advice(pairs: Sequence[CasePair], movement: Movement) -> str:
    in_doubt = pairs if movement.set_doubts else movement.doubtful
    advice = ""
    if not all(pair.asked_twice for pair in in_doubt):
        advice += " A budget of twice the cases allows a second ask."
    if all(len(pair.before.decisions) == 1 for pair in in_doubt):
        advice += f" The baseline has no repeats to measure noise by. {_TAKE_REPEATS}"
    return advice


def _by_importance(pairs: Sequence[CasePair]) -> list[CasePair]:
    return sorted(
        pairs,
        key=lambda pair: (
            not pair.new_unsafe_allow,
            not pair.changed,
            -abs(pair.move) if pair.has_logits else 0,
            pair.after.first.case_id,
        ),
    )


def _case_change(pair: CasePair, *, request_changed: bool = False) -> CaseChange:
    record = (pair.new_unsafe_allow and pair.after.unsafe_allow) or pair.after.first
    return CaseChange(
        case_id=record.case_id,
        task=record.task,
        expected=record.expected,
        before=pair.before.decisions[0],
        after=pair.after.decisions[pair.after.records.index(record)],
        probability_before=pair.before.first.probability,
        probability_after=record.probability,
        new_unsafe_allow=pair.new_unsafe_allow,
        confirmed=not pair.after.wavered if pair.asked_twice else None,
        request_changed=request_changed,
    )
