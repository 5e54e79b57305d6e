"""Earlier results in this repository's artifacts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal, Self

from pydantic import Field
from pydantic_core import from_json

from system1_action.action.step import Step
from system1_action.core.errors import Refusal
from system1_action.core.migrations import migrate
from system1_action.core.vocabulary import Model
from system1_action.github.artifacts import Artifact, download_members, list_artifacts
from system1_action.github.errors import BadArtifact, NotFound
from system1_action.paid.ledger.stores import LedgerUnavailable
from system1_action.runs.disclosure import stays_local
from system1_action.runs.documents import Evidence, RedactedReport
from system1_action.runs.storage import parse_document

EVIDENCE, REDACTED, ATTEMPT = "evidence.json", "report.redacted.json", "attempt.json"
MOST_DOWNLOADS = 30
# A check runs at every push, and a repository has 1,000 calls an hour for all of its workflows.
DOWNLOADS_OF_A_CHECK = 4
_PAGES_OF_A_CHECK = 2


class JobAttempt(Model, title="Attempt"):
    """Which attempt of a workflow run made an artifact, and the most that the run has paid for."""

    format: Literal["system1-attempt/1"] = "system1-attempt/1"
    attempt: int
    run_id: str | None = None
    requests: int | None = Field(default=None, ge=0)
    """Of all attempts so far: reserved until the run ends, and then sent. None if unknown."""
    usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)

    @classmethod
    def parsed(cls, content: bytes) -> Self | None:
        try:
            today = cls.model_fields["format"].default
            return cls.model_validate(migrate(from_json(content), today, name=ATTEMPT))
        except (Refusal, ValueError):
            return None

    def encoded(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode() + b"\n"


@dataclass(frozen=True)
class StoredResult:
    artifact: Artifact
    evidence: Evidence
    members: dict[str, bytes]

    @cached_property
    def report(self) -> RedactedReport | None:
        try:
            document = parse_document(self.members.get(REDACTED, b""), name=REDACTED)
        except Refusal:
            return None
        run = self.evidence
        is_same_run = document.run_id == run.run_id and document.source == run.source
        return document if is_same_run and isinstance(document, RedactedReport) else None


@dataclass(frozen=True)
class ArtifactShelf:
    """The artifacts of one name, newest first. Each is listed and downloaded at most once."""

    step: Step
    name: str
    run_id: int | None = None
    _opened: dict[int, StoredResult | None] = field(default_factory=dict, init=False)

    @cached_property
    def artifacts(self) -> list[Artifact]:
        """The unexpired artifacts.

        A fork's are left out, unless they are this very workflow run's.
        """
        if not self.step.reaches_github:
            return []
        is_own_run = self.run_id == self.step.event.run_id
        name = self.step.event.filed_as(self.name) if is_own_run else self.name
        pages = _PAGES_OF_A_CHECK if self.step.inputs.mode == "check" else None
        listed = list_artifacts(self.step.repo, name=name, run_id=self.run_id, most_pages=pages)
        return [a for a in listed if not a.expired and (is_own_run or not a.from_fork)]

    def opened(self, artifacts: Iterable[Artifact] | None = None) -> Iterator[StoredResult]:
        """The artifacts that are intact and hold evidence.

        The caller must still check its `source`.
        """
        for artifact in islice(self.artifacts if artifacts is None else artifacts, MOST_DOWNLOADS):
            if artifact.id not in self._opened and not self.is_out_of_calls:
                self._opened[artifact.id] = self._open(artifact)
            if stored := self._opened.get(artifact.id):
                yield stored

    @property
    def is_out_of_calls(self) -> bool:
        return self.step.inputs.mode == "check" and len(self._opened) >= DOWNLOADS_OF_A_CHECK

    def _open(self, artifact: Artifact) -> StoredResult | None:
        try:
            members = download_members(self.step.repo, artifact, (EVIDENCE, REDACTED))
            if EVIDENCE not in members:  # That run was refused.
                return None
            evidence = parse_document(members[EVIDENCE], name=EVIDENCE)
        except (BadArtifact, NotFound, Refusal):
            self.step.console.say(f"Artifact {artifact.id} is gone or damaged, and is passed over.")
            return None
        return StoredResult(artifact, evidence, members) if isinstance(evidence, Evidence) else None


def own_run_id(step: Step, name: str) -> str | None:
    """The id of the run that this workflow run measured, which another may have begun."""
    stored = next(ArtifactShelf(step, name, step.event.run_id).opened(), None)
    return stored.evidence.run_id if stored else step.workflow_run


def own_result(step: Step, name: str, ledger_id: str | None) -> RedactedReport:
    """What an earlier job of this workflow run measured: from its artifact, or the ledger."""
    if stays_local(split := step.settings.split):
        raise Refusal(f"split: the records of {split} never leave their job. Name another split.")
    stored = next(ArtifactShelf(step, name, step.event.run_id).opened(), None)
    if stored and stored.report:
        return stored.report
    try:
        return step.ledger.kept(stored.evidence.run_id if stored else ledger_id or "")
    except Refusal as error:
        cause = f" {error}" if isinstance(error, LedgerUnavailable) else ""
        raise Refusal(
            f"{name}: this workflow run has no records under that name, in an artifact or in the "
            f"ledger. Re-run that job, and upload its artifact.{cause}"
        ) from None
