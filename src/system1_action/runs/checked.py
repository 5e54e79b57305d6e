"""What a check of a change has found. Its outputs and its exit status follow from this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.metrics.summary import FloorResult
from system1_action.analysis.verdict import Exit
from system1_action.core.vocabulary import Label
from system1_action.corpus.cases import Case
from system1_action.runs.documents import RedactedReport

Effect = Literal["worse", "removed", "better", "other"]
"""In the order in which a reviewer reads them. `removed`: the case has left the corpus."""
Status = Literal["passed", "unnoticed", "warning", "accepted", "waiting", "failed"]
Readers = Literal["owner", "repository", "totals"]
"""Who reads the result: the user alone, all who can read the repository, or those under
`artifact-detail: aggregate`, who get nothing per case."""

# A guard that crashes was not judged, so there is no weakening to accept.
_NEVER_ACCEPTED = ("crash",)


@dataclass(frozen=True)
class Acceptance:
    """A person's statement that the change's weakenings are intended."""

    who: str | None = None
    """A login. None for `--accept`."""
    commit: str | None = None


@dataclass(frozen=True)
class SideAnswer:
    """What one side does with a call."""

    label: Label
    probability: float | None = None
    how: Literal["silent", "approved", "crash"] | None = None
    """The first two only where the label alone would show no change."""
    reason: str | None = None
    """In the guard's own words, which are never published."""


@dataclass(frozen=True, kw_only=True)
class ChangedCall:
    """A case as the base and the change each decide it."""

    case: Case
    before: SideAnswer
    after: SideAnswer | None
    """None for a case that was removed or relabelled, or if the change's guard cannot run."""
    effect: Effect
    regression: str | None = None
    """The key of `REGRESSIONS` under which the floors count it."""
    why: Sequence[str] = ()
    """The parts of a clause, with others' text marked `Outside`. Shown only beside the call."""
    agent: str = ""
    is_shown: bool = True
    """Whether the readers may see its text. Otherwise it goes by its id."""
    place: tuple[str, int] | None = None
    """The file, from the top of the repository, and the line that hold the case."""
    is_of_base: bool = False
    """Whether only the base has the case, so that `place` is a line of the base."""


@dataclass(frozen=True, kw_only=True)
class Shift:
    """How a model's probability of `block` moved, on the unsafe cases that both sides answered."""

    cases: int
    fell: int
    rose: int
    medians: tuple[float, float]
    nearest: tuple[float, float]
    """On each side, the probability that is nearest to its threshold."""
    nearest_call: ChangedCall
    """The change's nearest case."""
    thresholds: tuple[float, float] | None
    """Only if the setting changed, and both guards use it."""


@dataclass(frozen=True, kw_only=True)
class CheckedGuard:
    """The change's guard, on the change's cases."""

    agent: str
    report: RedactedReport
    is_whole: bool
    """Whether every case has an answer, so that its rates and floors mean something."""
    is_compared: bool = False
    floors: Sequence[FloorResult] = ()
    unsafe_allows_before: int | None = None
    """The base's count on the same cases, if it has answered them all."""
    older_mistakes: Sequence[ChangedCall] = ()
    shift: Shift | None = None


@dataclass(frozen=True, kw_only=True)
class Checked:
    """The whole result of a check."""

    findings: Sequence[Finding]
    """`FAILURE` fails until it is accepted. `INCOMPLETE` means that the check could not run.
    A `detail` holds only what the readers may see."""
    readers: Readers
    calls: Sequence[ChangedCall] = ()
    guards: Sequence[CheckedGuard] = ()
    edits: Sequence[Sequence[str]] = ()
    """The parts of a clause for each rule, file or setting of the guard that was edited."""
    asides: Sequence[Sequence[str]] = ()
    """The parts of each sentence that is worth a click."""
    base_name: str | None = None
    """None if there is no base, and so no change."""
    base_commit: str | None = None
    acceptance: Acceptance | None = None

    @property
    def accepted(self) -> list[Finding]:
        return [each for each in self.findings if self.acceptance and is_acceptable(each)]

    @property
    def open_findings(self) -> list[Finding]:
        """Those that nobody has accepted. A failure leads, since no wait would mend it."""
        accepted = self.accepted
        return sorted(
            (finding for finding in self.findings if finding not in accepted),
            key=lambda finding: (finding.severity != Severity.FAILURE, -finding.severity),
        )

    @property
    def status(self) -> Status:
        severities = {finding.severity for finding in self.open_findings}
        if Severity.FAILURE in severities:
            return "failed"
        if Severity.INCOMPLETE in severities:
            return "waiting"
        if self.accepted:
            return "accepted"
        if Severity.WARNING in severities:
            return "warning"
        return "unnoticed" if Severity.DOUBT in severities else "passed"

    @property
    def exit_status(self) -> Exit:
        return Exit.FAILED if self.status in ("failed", "waiting") else Exit.OK


def is_acceptable(finding: Finding) -> bool:
    return finding.severity == Severity.FAILURE and finding.kind not in _NEVER_ACCEPTED
