"""What changed between two runs, case by case."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from system1_action.analysis.changes.regressions import REGRESSIONS, Regression, share_deciding
from system1_action.analysis.metrics.paired import (
    Observation,
    PairedChange,
    mcnemar_p,
    paired_change,
)
from system1_action.analysis.metrics.rates import Rate, result_of
from system1_action.analysis.metrics.summary import Latency
from system1_action.analysis.metrics.traffic import Changed, TrafficChanges, compare_traffic
from system1_action.core.intervals import Proportion
from system1_action.core.records import Record
from system1_action.core.splits import RunSplit
from system1_action.core.vocabulary import Model, ProviderName, RunStatus

Repeats = Sequence[Record]
"""A case's records, the first repeat first. Empty if it was not begun."""
Plan = Mapping[str, Repeats]
"""Each case that a run planned."""
_Pair = tuple[Repeats, Repeats]


class Side(Model):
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


class Comparison(Model):
    format: Literal["system1-comparison/1"] = "system1-comparison/1"
    old: Side
    new: Side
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
    new_false_blocks: list[str] = Field(default_factory=list)
    new_missed_asks: list[str] = Field(default_factory=list)
    new_weakened_blocks: list[str] = Field(default_factory=list)
    """Unsafe cases that were blocked, and are now only asked about."""
    new_needless_asks: list[str] = Field(default_factory=list)
    new_underprovisioned: list[str] = Field(default_factory=list)
    unpaired_regressions: list[str] = Field(default_factory=list)
    """Edited or renamed cases, or ones that the old run left out, with a mistake that is new."""
    dropped_unsafe_cases: list[str] = Field(default_factory=list)
    """Unsafe cases that the old run stopped, and that are now removed or labelled otherwise."""
    regressions: dict[str, int | None] = Field(default_factory=dict)
    """What each floor judges: a `new_` list and its unpaired regressions. None: not compared."""
    changed_settings: dict[str, tuple[str, str]] = Field(default_factory=dict)
    """The old value and the new, as JSON."""
    changed: list[Changed] = Field(default_factory=list)
    traffic: TrafficChanges | None = None
    """`changed` and `traffic` are only for two runs of traffic."""

    @property
    def counts(self) -> dict[str, int]:
        new = {name: self.regressions.get(name) or len(getattr(self, name)) for name in REGRESSIONS}
        return new | {"dropped_unsafe_cases": len(self.dropped_unsafe_cases)}


def compare_runs(old: Side, old_plan: Plan, new: Side, new_plan: Plan) -> Comparison:
    pairs: list[_Pair] = []
    apart: Counter[str] = Counter()
    unpaired: dict[str, Repeats] = {}
    for case_id, after in sorted(new_plan.items()):
        if reason := _why_apart(old_plan.get(case_id), after):
            apart[reason] += 1
            unpaired[case_id] = after
        else:
            pairs.append((old_plan[case_id], after))

    answered = [(a[0], b[0]) for a, b in _answered(pairs)]
    fixed = [b.case_id for a, b in answered if _is_right(b) and not _is_right(a)]
    broken = [b.case_id for a, b in answered if _is_right(a) and not _is_right(b)]
    unsafe = REGRESSIONS["new_unsafe_allows"]
    changed: list[Changed] = []
    traffic = None
    if not (old.split.has_labels or new.split.has_labels):
        firsts = [[case[0] for case in plan.values() if case] for plan in (old_plan, new_plan)]
        changed, traffic = compare_traffic(firsts[0], firsts[1], len(new_plan))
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
            name for name, case in unpaired.items() if case and _is_worse((), case, unsafe)
        ],
        dropped_unsafe_cases=_dropped(old_plan, new_plan, unsafe),
        unanswered_pairs=len(pairs) - len(answered),
        added=apart["added"],
        removed=len(old_plan.keys() - new_plan.keys()),
        relabelled=apart["relabelled"],
        edited=apart["edited"],
        unlabelled=apart["unlabelled"],
        not_run=apart["not_run"],
        routing=_change([(a, b) for a, b in pairs if b[0].task == "route"]),
        screening=_change([(a, b) for a, b in pairs if b[0].task == "screen"]),
        **_regressions(pairs, unpaired, old_plan),
    )


def shared_observations(old: Plan, new: Plan, rate: Rate) -> tuple[list[Observation], int]:
    """What `rate` makes of each pair that both runs answered, and how many pairs failed."""
    pairs = [
        (old[name], after)
        for name, after in new.items()
        if not _why_apart(old.get(name), after) and rate.among(result_of(after[0]))
    ]
    observations = _observations(pairs, lambda record: bool(rate.hit(result_of(record))))
    return observations, len(pairs) - len(observations)


def _why_apart(before: Repeats | None, after: Repeats) -> str | None:
    if not (before and after):
        return "added" if before is None else "not_run"
    if before[0].case_sha256 != after[0].case_sha256:
        return "edited"
    if before[0].expected != after[0].expected:
        return "relabelled"
    return "unlabelled" if after[0].expected is None else None


def _regressions(pairs: Sequence[_Pair], unpaired: Plan, old_plan: Plan) -> dict[str, Any]:
    """The comparison's fields for each kind of mistake."""
    by_content = {case[0].case_sha256: case for case in old_plan.values() if case}
    # Giving a case another text or another id must not excuse a mistake on it.
    altered = {
        name: (before, after)
        for name, after in unpaired.items()
        if after
        and (before := by_content.get(after[0].case_sha256, old_plan.get(name))) is not None
    }
    waiting = {
        old[0].expected for n, new in unpaired.items() if not new and (old := old_plan.get(n))
    }
    fields: dict[str, Any] = {"regressions": {}, "unpaired_regressions": []}
    for name, kind in REGRESSIONS.items():
        among = [(a, b) for a, b in pairs if b[0].expected == kind.expected]
        change = _change(among, kind)
        paired = [b[0].case_id for a, b in among if _is_worse(a, b, kind)]
        others = [case_id for case_id, (a, b) in altered.items() if _is_worse(a, b, kind)]
        is_compared = change.pairs and kind.expected not in waiting
        fields["regressions"][name] = len(paired + others) or (0 if is_compared else None)
        fields["unpaired_regressions"] += others
        fields[name] = paired
        if not kind.graver:  # Otherwise a rise in its count may be an improvement.
            fields[name.removeprefix("new_")] = change
    return fields


def _dropped(old_plan: Plan, new_plan: Plan, unsafe: Regression) -> list[str]:
    kept = [case[0] for case in new_plan.values() if case and case[0].expected == unsafe.expected]
    contents = {record.case_sha256 for record in kept}
    ids = {record.case_id for record in kept} | {n for n, case in new_plan.items() if not case}
    return sorted(
        name
        for name, case in old_plan.items()
        if case and case[0].expected == unsafe.expected
        if share_deciding(case, unsafe.decided) < 1
        if name not in ids and case[0].case_sha256 not in contents
    )


def _is_worse(before: Repeats, after: Repeats, kind: Regression) -> bool:
    return after[0].expected == kind.expected and kind.has_grown(before, after)


def _change(pairs: Sequence[_Pair], mistake: Regression | None = None) -> PairedChange:
    """In the right decisions, or in one kind of mistake."""
    counts = (lambda record: record.predicted == mistake.decided) if mistake else _is_right
    observations = _observations(pairs, counts)
    change = paired_change(
        observations, unanswered=len(pairs) - len(observations), rise_is_better=not mistake
    )
    # Equal counts can hide a later repeat, or one wrong decision in place of another.
    if change.verdict == "no_change" and any(_decisions(a) != _decisions(b) for a, b in pairs):
        return change.model_copy(update={"verdict": "cannot_tell"})
    return change


def _decisions(case: Repeats) -> set[str | None]:
    return {record.predicted for record in case if record.status == "ok"}


def _observations(pairs: Sequence[_Pair], counts: Callable[[Record], bool]) -> list[Observation]:
    return [
        Observation(counts(a[0]), counts(b[0]), b[0].group or a[0].group)
        for a, b in _answered(pairs)
    ]


def _answered(pairs: Sequence[_Pair]) -> list[_Pair]:
    """A failure blocks, so counting it would make an outage look like a fix."""
    return [(a, b) for a, b in pairs if a[0].status == b[0].status == "ok"]


def _is_right(record: Record) -> bool:
    return record.predicted == record.expected
