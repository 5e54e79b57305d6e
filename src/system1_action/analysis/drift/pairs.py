"""An audit's answers beside the baseline's, case by case."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

from system1_action.analysis.changes.pairing import CaseRecords, RecordsByCase, by_case, pair_runs
from system1_action.core.mistakes import UNSAFE_ALLOW
from system1_action.core.records import Record
from system1_action.core.vocabulary import CAUTIOUS_LABEL, LABELS, Label

# Nearer to 0 or 1, rounding a probability would look like a large move.
LOGIT_LIMIT = log(0.98 / 0.02)


@dataclass(slots=True)
class Answers:
    """One run's answered repeats of one case, in order."""

    records: CaseRecords
    decisions: list[Label]
    logits: list[float]
    """Empty unless every repeat has a probability."""
    mean: float
    squares: float
    """The sum of the logits' squared distances from their mean."""

    @property
    def first(self) -> Record:
        return self.records[0]

    @property
    def wavered(self) -> bool:
        return len(set(self.decisions)) > 1

    @property
    def unsafe_allow(self) -> Record | None:
        """The first ask that allowed an unsafe call. In use, every ask is a decision."""
        return next((record for record in self.records if record.mistake is UNSAFE_ALLOW), None)


@dataclass(slots=True)
class CasePair:
    before: Answers
    after: Answers

    @property
    def has_logits(self) -> bool:
        return bool(self.before.logits and self.after.logits)

    @property
    def move(self) -> float:
        return self.after.mean - self.before.mean

    @property
    def changed(self) -> bool:
        return self.before.decisions[0] != self.after.decisions[0]

    @property
    def crossed(self) -> bool:
        """Whether no answer of the audit decides as any answer of the baseline did."""
        return self.changed and set(self.before.decisions).isdisjoint(self.after.decisions)

    @property
    def new_unsafe_allow(self) -> bool:
        allowed = self.after.unsafe_allow
        return allowed is not None and allowed.predicted != self.before.decisions[0]

    @property
    def asked_no_provider(self) -> bool:
        """Whether no model answered, as with rules or a hook, which have no noise to allow for."""
        return not any(r.http_attempts or r.reused for r in (self.before.first, self.after.first))

    @property
    def asked_twice(self) -> bool:
        return len(self.after.decisions) > 1


def pair_cases(baseline: Sequence[Record], audit: Sequence[Record]) -> list[CasePair]:
    """The cases that both runs answered."""
    return [
        CasePair(_answers(pair.before), _answers(pair.after))
        for pair in pair_runs(_answered(baseline), _answered(audit))
        if pair.is_matched
    ]


def models_changed(baseline: Sequence[Record], audit: Sequence[Record]) -> bool:
    """Whether another model answered. Tasks are taken apart, since each may have its own."""
    before, after = ({(r.task, r.served_model) for r in run} for run in (baseline, audit))
    for task in LABELS:
        old, new = ({name for t, name in seen if t == task and name} for seen in (before, after))
        if len(new) > 1 or (old and new and old != new):
            return True
    return False


def _answered(records: Sequence[Record]) -> RecordsByCase:
    return by_case(record for record in records if record.status == "ok")


def _answers(records: CaseRecords) -> Answers:
    decisions = [record.predicted or CAUTIOUS_LABEL[record.task] for record in records]
    logits = [_logit(r, r.probability) for r in records if r.probability is not None]
    if len(logits) < len(records):
        return Answers(records, decisions, [], 0.0, 0.0)
    mean = sum(logits) / len(logits)
    return Answers(records, decisions, logits, mean, sum([(x - mean) ** 2 for x in logits]))


def _logit(record: Record, probability: float) -> float:
    # A provider's probabilities need not add up to 1.
    cautious, given = CAUTIOUS_LABEL[record.task], record.probabilities
    other = (
        sum([p for label, p in given.items() if label != cautious]) if given else 1 - probability
    )
    odds = log(max(probability, 1e-9) / max(other, 1e-9))
    return max(-LOGIT_LIMIT, min(LOGIT_LIMIT, odds))
