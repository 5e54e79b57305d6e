"""Who may see a split's single cases. Everyone may see its totals."""

from collections.abc import Set
from typing import Literal, NamedTuple

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.changes.traffic import Changed
from system1_action.runs.documents import Evidence, RedactedReport
from system1_action.runs.publishing import evidence_of

Audience = Literal["local", "published", "ledger"]
"""`local` is the user's own terminal or page; `published` a comment, log, JUnit or artifact."""
Detail = Literal["cases", "aggregate"]

# A split that is not listed shows its cases to nobody.
_SEEN_BY: dict[str, set[Audience]] = {
    "development": {"local", "published", "ledger"},
    "audit": {"local", "published", "ledger"},
    "heldout": {"local", "ledger"},
    "traffic": {"local"},
}


class Disclosed(NamedTuple):
    """All that one audience may see of a run."""

    evidence: Evidence
    report: RedactedReport | None
    comparison: Comparison | None

    @property
    def document(self) -> RedactedReport | Evidence:
        return self.report or self.evidence


def discloses_cases(split: str, to: Audience, detail: Detail = "cases") -> bool:
    """Whether this audience may see the single cases of the split."""
    return to in _SEEN_BY.get(split, ()) and (to, detail) != ("published", "aggregate")


def discloses_together(splits: Set[str], to: Audience, detail: Detail = "cases") -> bool:
    """Whether the cases of runs of these splits may be named on one page."""
    # Nobody expects one split's cases on another's page, so that page may get shared.
    audience = to if len(splits) == 1 else "published"
    return all(discloses_cases(split, audience, detail) for split in splits)


def disclose(run: RedactedReport | Evidence, to: Audience, detail: Detail = "cases") -> Disclosed:
    """The part of a run that this audience may see."""
    if isinstance(run, Evidence):
        return Disclosed(run, None, None)
    if not isinstance(run, RedactedReport):
        raise TypeError("Redact a report before showing it.")
    comparison = run.comparison and disclose_comparison(run.comparison, to, detail)
    report = run if comparison is run.comparison else run.model_copy(update={"comparison": None})
    is_named = discloses_cases(run.split, to, detail)
    return Disclosed(evidence_of(run), report if is_named else None, comparison)


def disclose_comparison(
    comparison: Comparison, to: Audience, detail: Detail = "cases"
) -> Comparison:
    """The comparison, with each id that may not be shown left empty so that the counts stay."""
    if discloses_together({comparison.old.split, comparison.new.split}, to, detail):
        return comparison
    lists = {name: [""] * len(ids) for name, ids in comparison if isinstance(ids, list)}
    nameless = [
        Changed(before=c.before, after=c.after, effect=c.effect) for c in comparison.changed
    ]
    return comparison.model_copy(update=lists | {"changed": nameless})


def stays_local(split: str) -> bool:
    """Whether the split's records may leave the machine in no form, not even encrypted."""
    return _SEEN_BY.get(split, set()) <= {"local"}
