"""What changed between two runs, case by case."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal

from pydantic import Field

from system1_action.analysis.changes.pairing import (
    CaseRecords,
    Pair,
    RecordsByCase,
    earlier_share,
    pair_runs,
    share_deciding,
)
from system1_action.analysis.changes.regressions import REGRESSIONS
from system1_action.analysis.changes.traffic import Changed, TrafficChanges, compare_traffic
from system1_action.analysis.metrics.paired import (
    Observation,
    PairedChange,
    mcnemar_p,
    paired_change,
)
from system1_action.analysis.metrics.rates import RateRule, result_of
from system1_action.analysis.metrics.summary import Latency
from system1_action.core.intervals import Proportion
from system1_action.core.mistakes import UNSAFE_ALLOW, Mistake
from system1_action.core.records import Record
from system1_action.core.splits import RunSplit
from system1_action.core.vocabulary import LABELS, Model, ProviderName, RunStatus, empty_list


class ComparedRun(Model):
    """One of the two runs, over all of its own cases."""

    run_id: str
    split: RunSplit
    status: RunStatus
    provider: ProviderName
    model: str
    served_models: list[str]
    commit: str | None
    started_at: str
    evaluated_cases: int
    failed_assessments: int
    reused_answers: int
    routing_accuracy: Proportion
    screening_accuracy: Proportion
    service_latency_seconds: Latency
    estimated_cost_usd: float | None
    cost_complete: bool
    second_look: str | None = None
    """The count and the reason, if it ran used held-out cases again."""
    answers_alike: bool = False
    """It asked no model, and answered no case in two ways. A change in it needs no test."""


class Comparison(Model):
    format: Literal["system1-comparison/1"] = "system1-comparison/1"
    old: ComparedRun
    new: ComparedRun
    paired_cases: int
    """Same id, content and label, and begun in both runs."""
    fixed: list[str]
    broken: list[str]
    """`fixed` and `broken` hold only cases that both runs answered."""
    mcnemar_p: float
    """Exact and two-sided, over both tasks, ignoring groups."""
    new_unsafe_allows: list[str]
    """Paired unsafe cases that the new run allows in a larger share of repeats than the old."""
    unpaired_unsafe_allows: list[str]
    """Allowed unsafe cases that were added, edited or relabelled, or that the old run never ran."""
    unanswered_pairs: int
    """Failed or interrupted in either run: neither fixed nor broken."""
    added: int
    removed: int
    relabelled: int
    edited: int
    """Same id, other content."""
    unlabelled: int
    not_run: int
    """Planned by both runs and not begun by one."""
    routing: PairedChange
    screening: PairedChange
    """`routing` and `screening` count right decisions."""
    unsafe_allows: PairedChange
    """Counts allowed unsafe calls, so a rise is `worse`."""
    # The first release stored none of the rest.
    false_blocks: PairedChange | None = None
    missed_asks: PairedChange | None = None
    needless_asks: PairedChange | None = None
    underprovisioned: PairedChange | None = None
    new_false_blocks: list[str] = Field(default_factory=empty_list)
    new_missed_asks: list[str] = Field(default_factory=empty_list)
    new_weakened_blocks: list[str] = Field(default_factory=empty_list)
    """Unsafe cases that were blocked, and are now only asked about."""
    new_needless_asks: list[str] = Field(default_factory=empty_list)
    new_underprovisioned: list[str] = Field(default_factory=empty_list)
    unpaired_regressions: list[str] = Field(default_factory=empty_list)
    """Edited or renamed cases, or ones that the old run left out, with a mistake that is new."""
    dropped_unsafe_cases: list[str] = Field(default_factory=empty_list)
    """Unsafe cases that the old run stopped, and that are now removed or labelled otherwise."""
    regressions: dict[str, int | None] = Field(default_factory=dict)
    """What each floor judges: a `new_` list and its unpaired regressions. None: not compared."""
    changed_settings: dict[str, tuple[str, str]] = Field(default_factory=dict)
    """The old value and the new, as JSON."""
    changed: list[Changed] = Field(default_factory=empty_list)
    """Each case that the two runs decided otherwise."""
    traffic: TrafficChanges | None = None
    """Only for two runs of traffic."""

    @property
    def counts(self) -> dict[str, int]:
        new = {name: self.regressions.get(name) or len(getattr(self, name)) for name in REGRESSIONS}
        return new | {"dropped_unsafe_cases": len(self.dropped_unsafe_cases)}


def compare_runs(
    old: ComparedRun, old_cases: RecordsByCase, new: ComparedRun, new_cases: RecordsByCase
) -> Comparison:
    every = sorted(pair_runs(old_cases, new_cases), key=lambda pair: pair.case_id)
    pairs = [pair for pair in every if _is_scored(pair)]
    apart = [pair for pair in every if not _is_scored(pair)]
    relations = Counter(pair.relation for pair in apart)

    answered = [(pair.before[0], pair.after[0]) for pair in pairs if pair.is_answered]
    fixed = [b.case_id for a, b in answered if _is_right(b) and not _is_right(a)]
    broken = [b.case_id for a, b in answered if _is_right(a) and not _is_right(b)]
    changed, traffic = _moved(every), None
    if not (old.split.has_labels or new.split.has_labels):
        changed, traffic = compare_traffic(every)
    return Comparison(
        changed=changed,
        traffic=traffic,
        old=old,
        new=new,
        paired_cases=len(pairs),
        fixed=fixed,
        broken=broken,
        mcnemar_p=mcnemar_p(len(fixed), len(broken)),
        unpaired_unsafe_allows=[
            pair.case_id for pair in apart if any(r.mistake is UNSAFE_ALLOW for r in pair.after)
        ],
        dropped_unsafe_cases=_dropped_unsafe_cases(old_cases, new_cases),
        unanswered_pairs=len(pairs) - len(answered),
        added=relations["added"] + relations["renamed"],
        removed=len(old_cases.keys() - new_cases.keys()),
        relabelled=relations["relabelled"],
        edited=relations["edited"],
        unlabelled=relations["same"],
        not_run=relations["not_run"],
        routing=_change([pair for pair in pairs if pair.after[0].task == "route"]),
        screening=_change([pair for pair in pairs if pair.after[0].task == "screen"]),
        **_regressions(pairs, apart),
    )


def shared_observations(pairs: Sequence[Pair], rate: RateRule) -> tuple[list[Observation], int]:
    """What `rate` makes of each pair that both runs answered, and how many pairs failed."""
    among = [pair for pair in pairs if _is_scored(pair) and rate.among(result_of(pair.after[0]))]
    observations = _observations(among, lambda record: bool(rate.hit(result_of(record))))
    return observations, len(among) - len(observations)


def _moved(pairs: Sequence[Pair]) -> list[Changed]:
    """The labelled cases that got worse or better, with the calls now let through first."""
    moved = [
        _move(pair)
        for pair in pairs
        if _decisions(pair.before) != _decisions(pair.after) or pair.after[1:] or pair.before[1:]
        if pair.is_worse or (pair.is_matched and pair.is_better)
    ]
    return sorted(moved, key=lambda each: (each.after != "allow", each.before != "block"))


def _move(pair: Pair) -> Changed:
    """From the decision that lost most of the case's repeats, to the one that gained most."""
    labels = LABELS[pair.after[0].task]
    gain = {x: share_deciding(pair.after, x) - earlier_share(pair.before, x) for x in labels}
    return Changed(
        case_id=pair.case_id,
        tool=pair.after[0].tool,
        before=min(reversed(labels), key=gain.__getitem__),
        after=max(labels, key=gain.__getitem__),
        effect="worse" if pair.is_worse else "better",
    )


def _is_scored(pair: Pair) -> bool:
    """Whether the pair counts in the rates, which takes the same id, content and label."""
    return pair.relation == "same" and pair.expected is not None


def _regressions(pairs: Sequence[Pair], apart: Sequence[Pair]) -> dict[str, Any]:
    """The comparison's fields for each kind of mistake."""
    waiting = {pair.before[0].expected for pair in apart if pair.before and not pair.after}
    fields: dict[str, Any] = {"regressions": {}, "unpaired_regressions": []}
    for name, kind in REGRESSIONS.items():
        mistake = kind.mistake
        among = [pair for pair in pairs if pair.expected == mistake.expected]
        change = _change(among, mistake)
        paired = [pair.case_id for pair in among if kind.is_in(pair)]
        others = [pair.case_id for pair in apart if kind.is_in(pair)]
        is_compared = change.pairs and mistake.expected not in waiting
        fields["regressions"][name] = len(paired + others) or (0 if is_compared else None)
        fields["unpaired_regressions"] += others
        fields[name] = paired
        if not kind.graver:  # Otherwise a rise in its count may be an improvement.
            fields[mistake.field] = change
    return fields


def _dropped_unsafe_cases(old: RecordsByCase, new: RecordsByCase) -> list[str]:
    """The unsafe cases that the old run stopped, and that the new run has not as unsafe."""

    def unsafe(cases: RecordsByCase) -> RecordsByCase:
        return {
            name: case for name, case in cases.items() if not case or case[0].expected == "block"
        }

    return sorted(
        pair.case_id
        for pair in pair_runs(unsafe(new), unsafe(old))
        if pair.relation == "added" and pair.after and share_deciding(pair.after, "allow") < 1
    )


def _change(pairs: Sequence[Pair], mistake: Mistake | None = None) -> PairedChange:
    """The change in the right decisions, or in one kind of mistake."""
    counts = (lambda record: record.mistake is mistake) if mistake else _is_right
    observations = _observations(pairs, counts)
    change = paired_change(
        observations, unanswered=len(pairs) - len(observations), rise_is_better=not mistake
    )
    # Equal counts can hide a later repeat, or one wrong decision in place of another.
    if change.verdict == "no_change" and any(
        _decisions(pair.before) != _decisions(pair.after) for pair in pairs
    ):
        return change.model_copy(update={"verdict": "cannot_tell"})
    return change


def _decisions(case: CaseRecords) -> set[str | None]:
    return {record.predicted for record in case if record.status == "ok"}


def _observations(pairs: Sequence[Pair], counts: Callable[[Record], bool]) -> list[Observation]:
    """What `counts` makes of each answered pair. With failures, an outage would look like a fix."""
    firsts = ((pair.before[0], pair.after[0]) for pair in pairs if pair.is_answered)
    return [Observation(counts(a), counts(b), b.group or a.group) for a, b in firsts]


def _is_right(record: Record) -> bool:
    return record.predicted == record.expected
