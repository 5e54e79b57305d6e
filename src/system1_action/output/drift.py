"""What an audit found: the calls that changed, the next step, and what was compared."""

from collections.abc import Iterator, Sequence

from system1_action.analysis.drift.audit import CaseChange, Drift, DriftSummary
from system1_action.core.escape import Outside
from system1_action.core.numbers import counted, number
from system1_action.core.records import Record
from system1_action.output.calls import Calls
from system1_action.output.sections import (
    Block,
    CallText,
    Section,
    Stored,
    Strong,
    Table,
    Text,
    aside,
    bullet,
)

_SECOND_ASK = {True: "the same", False: "otherwise", None: "not asked"}


def changes_of(
    drift: DriftSummary, records: Sequence[Record], calls: Calls
) -> list[tuple[CaseChange, Outside]]:
    """The cases that changed or moved, each with its call or id. Evidence has none."""
    if not isinstance(drift, Drift):
        return []
    by_id = {record.case_id: record for record in records}

    def name_of(change: CaseChange) -> Outside:
        if record := by_id.get(change.case_id):
            return calls.name_of(record)
        return CallText(change.call) if change.call else Outside(change.case_id)

    every = [*drift.changed_decisions, *(case for case in drift.moved_cases if case.same_decision)]
    return [(change, name_of(change)) for change in every]


def drift_section(
    drift: DriftSummary, records: Sequence[Record], calls: Calls, *, most: int, next_step: str
) -> Section:
    changes = changes_of(drift, records, calls)
    blocks: list[Block] = [Text([Stored(f"{drift.reason} {next_step}".strip())])]
    if changes[:most]:
        blocks.append(_table(drift, changes[:most]))
    elif drift.changed_decision_count or drift.moved_case_count:
        changed = counted(drift.changed_decision_count, "decision")
        moved = counted(drift.moved_case_count, "answer")
        blocks.append(Text([f"{changed} changed, and {moved} moved beyond the noise."]))
    if most and changes[most:]:
        blocks.append(Text([f"Left out: {counted(len(changes) - most, 'case')}."]))
    if drift.update:
        note = "The figures are the pinned release's. A call with no label is made up."
        blocks.append(aside(note))
        return Section("drift", "What an update would change", blocks, "essential")
    blocks += [_what_was_compared(drift), *map(bullet, not_compared(drift))]
    if not all(isinstance(name, CallText) for _, name in changes[:most]):
        hint = (
            "A call is published only from a committed corpus, and a held-out one only after "
            "`system1 corpus retire`."
        )
        blocks.append(bullet(hint))
    blocks.append(aside("These cases were seen before, so they show change and not quality."))
    title = "What is accepted" if drift.accepted else "Drift check"
    return Section("drift", title, blocks, "essential")


def not_compared(drift: DriftSummary) -> Iterator[str]:
    """Sentences on what the user changed, which is no drift."""
    if count := drift.redecided_count:
        yield (
            f"Your own threshold or code now decides {counted(count, 'stored answer')} otherwise. "
            "That is not drift, and is not counted."
        )
    kinds = {"changed request": drift.changed_requests, "new case": drift.new_requests}
    if not (parts := [counted(count, kind) for kind, count in kinds.items() if count]):
        return
    said, joined = f"No earlier answer fits {' and '.join(parts)}.", drift.joined_requests
    if drift.accepted is not None:
        yield said
    elif joined == sum(kinds.values()):
        yield f"{said} Today's answers joined the baseline."
    elif joined:
        yield f"{said} {joined:,} of them joined the baseline."
    else:
        yield f"{said} They join the baseline at a stable audit of the default branch."
    if budget := drift.budget_for_all:
        yield f"The budget has no room for all. Allow {budget} in `max-requests` and any `max-usd`."


def _what_was_compared(drift: DriftSummary) -> Text:
    cases = counted(drift.baseline_cases, "case")
    if drift.compared_cases < drift.baseline_cases:
        cases = f"{drift.compared_cases:,} of {cases}"
    parts = [f"Compared {cases} with the baseline of ", Outside(drift.baseline_at[:10]), "."]
    if drift.shift is not None:
        noise = "" if drift.noise is None else f", and the noise {drift.noise:.2f}"
        parts.append(f" The mean move was {drift.shift:+z.2f} logits{noise}.")
    return bullet(*parts)


def _table(drift: DriftSummary, rows: Sequence[tuple[CaseChange, Outside]]) -> Table:
    cells = [
        [
            name,
            change.expected or "none",
            _decided(change.before, change.probability_before),
            (Strong if change.new_unsafe_allow else str)(
                _decided(change.after, change.probability_after)
            ),
            *_last_cell(drift, change),
        ]
        for change, name in rows
    ]
    first = "Call" if any(isinstance(name, CallText) for _, name in rows) else "Case"
    if update := drift.update:
        return Table([first, "Label", update.pinned, update.newest], cells)
    last = "Second ask" if drift.accepted is None else "Request"
    return Table([first, "Label", "Baseline", "Now", last], cells)


def _last_cell(drift: DriftSummary, change: CaseChange) -> list[str]:
    if drift.update:
        return []
    if drift.accepted is None:
        return [_SECOND_ASK[change.confirmed]]
    return ["changed" if change.request_changed else "the same"]


def _decided(decision: str, probability: float | None) -> str:
    return decision if probability is None else f"{decision} ({number(probability)})"
