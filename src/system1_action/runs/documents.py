"""The three documents, each with less in it: report, redacted report and evidence."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import Field, create_model
from pydantic.fields import FieldInfo

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.changes.traffic import TrafficChanges
from system1_action.analysis.drift.audit import Drift, DriftSummary
from system1_action.analysis.metrics.summary import Summary
from system1_action.core.intervals import Direction
from system1_action.core.prices import Price, price_of
from system1_action.core.records import PrivateRecord, Record
from system1_action.core.splits import RunSplit
from system1_action.core.vocabulary import (
    Model,
    ProviderName,
    RunStatus,
    StopReason,
    ThresholdName,
    Thresholds,
    empty_list,
)
from system1_action.runs.manifest import Manifest
from system1_action.settings.declared import MayBePartial, StoredSettings


class Source(Model):
    """What was measured. Outside GitHub Actions, only what git can tell."""

    repository: str | None = None
    ref: str | None = None
    commit: str | None = None
    has_edits: bool = False
    """Whether tracked files differed from the commit. Asked only outside a workflow."""
    event: str | None = None
    fork: bool = False
    """Whether a fork supplied any input."""
    corpus_is_public: bool | None = None
    """Whether the corpus is bundled or committed here. Asked only in a workflow."""

    @property
    def is_of_pull_request(self) -> bool:
        return (self.ref or "").startswith("refs/pull/")


def _as_stored(name: str, field: FieldInfo) -> Any:
    """A setting's type and default, without limits that might refuse an old report."""
    if name in _IN_EVERY_REPORT:
        return field.annotation
    return field.annotation, field.get_default(call_default_factory=True)


# A report that lacks any other setting is older than that setting, and gets its default.
_IN_EVERY_REPORT = {
    *("corpus", "provider", "risk_threshold", "route_minimum", "seed", "wording"),
    *("max_attempts", "max_context_bytes", "max_requests", "max_rate", "concurrency", "timeout"),
}
if TYPE_CHECKING:
    _Stored = StoredSettings
else:
    _fields = {name: _as_stored(name, f) for name, f in StoredSettings.model_fields.items()}
    _Stored = create_model("Stored", __base__=(MayBePartial, Model), **_fields)


_OurWords = Annotated[str, Field(pattern=r"^[A-Za-z_ `.]{1,80}$")]


class Config(_Stored):
    """A run's settings, resolved: `corpus` is its version, `max_requests` that of the whole run."""

    provider: ProviderName
    base_url_sha256: str
    model: str
    input_usd_per_million: float | None = Field(ge=0, le=1_000_000)
    output_usd_per_million: float | None = Field(default=0.0, ge=0, le=1_000_000)
    extra_body_sha256: str | None = None
    """The fields themselves may hold a secret."""
    wording_version: str
    subject_sha256: str | None = None
    hook_agent: str | None = None
    agent_mode: str | None = Field(default=None, pattern=r"^[A-Za-z-]{1,40}$")
    """None unless the agent's rules were judged along with its hooks."""
    unjudged: dict[_OurWords, str] = Field(default_factory=dict)
    """The digest of each part of the agent's settings that can decide a call and was left out."""
    must_sha256: str | None = None
    """Of the calls of `[must]`, if the run asks any."""
    left_out_cases: int = 0
    """The split's cases of a task that the subject does not have."""
    max_requests_per_case: int | None = None  # type: ignore[assignment]

    @property
    def price(self) -> Price | None:
        return price_of(self.input_usd_per_million, self.output_usd_per_million)

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(
            risk_threshold=self.risk_threshold,
            route_minimum=self.route_minimum,
            ask_threshold=self.ask_threshold,
        )


class PrivateConfig(Config):
    hook: str | None = None
    corpus_path: str | None = None
    """The `corpus` setting as it was given, so that the cases can be found again."""
    base_url: str | None
    """None when the report was rebuilt from redacted parts."""


class ToolRelease(Model):
    tool_version: str
    implementation_sha256: str
    versions: dict[str, str]


class SecondLook(Model):
    """Held-out cases that were run again on purpose."""

    count: int = Field(ge=2)
    """The looks at them so far, this one included."""
    reason: str = Field(max_length=120)

    @property
    def opening(self) -> str:
        return f"Look {self.count:,} at these held-out cases. Reason: "

    def __str__(self) -> str:
        return self.opening + self.reason


class Run(Model):
    """What is known of a run before its first request, and may be published."""

    tool_version: str
    run_id: str
    """Ours, and random: it names the run in the ledger. It is no provider's id."""
    split: RunSplit
    started_at: str
    config: Config
    versions: dict[str, str]
    """The dependencies on the decision path, which the freeze covers."""
    implementation_sha256: str
    began_under: list[ToolRelease] = Field(default_factory=empty_list)
    """The earlier releases of a run that was resumed after an upgrade."""
    corpus_sha256: str
    source: Source
    seen_in_development: int | None = Field(default=None, ge=0)
    """What the ledger said of a held-out run's cases; the summary repeats it."""
    second_look: SecondLook | None = None


class RunHeader(Run):
    config: PrivateConfig
    manifest: Manifest | None = None
    case_order: list[str]


class RunDocument(Run):
    """What all three documents hold."""

    format: str
    status: RunStatus
    stop_reason: StopReason | None = None
    out_of_reach: dict[str, Direction] = Field(default_factory=dict)
    """Of a stopped run: each floor that no remaining answer could meet, and which end of it."""
    finished_at: str | None
    http_attempts: int
    summary: Summary
    drift: DriftSummary | None = None
    """Only for an audit against a baseline."""
    comparison_counts: dict[str, int] = Field(default_factory=dict)
    """The new mistakes of each kind, and `dropped_unsafe_cases`: what evidence keeps of them."""
    traffic_changes: TrafficChanges | None = None
    """Only for traffic with a baseline."""

    @property
    def part(self) -> str | None:
        """Which part of a divided run it is, in words. Floors are judged only on the whole."""
        return self.config.part_title

    @property
    def is_of_forks_code(self) -> bool:
        """Whether a fork's own guard decided. Such a result stays in its job."""
        return self.source.fork and bool(self.config.subject)

    @property
    def uses_model(self) -> bool:
        """Whether a model answered. A user's subject may never ask the configured one."""
        return not self.config.subject or bool(self.http_attempts or self.summary.reuse)

    @property
    def unused_settings(self) -> list[str]:
        """The built-in guard's settings that this run's guard does without."""
        if not self.config.subject:
            return []
        unread = (
            get_args(ThresholdName) if self.config.hook_agent else self.summary.unread_thresholds
        )
        return [*(unread or ()), "wording"]

    @property
    def idle_thresholds(self) -> list[str]:
        """The thresholds that the user has changed, although the subject never reads them."""
        defaults = StoredSettings.model_fields
        unread = self.summary.unread_thresholds or ()
        return [name for name in unread if getattr(self.config, name) != defaults[name].default]

    @property
    def answerer(self) -> str:
        """The name of the model, or of the subject if no model answered."""
        return self.config.model if self.uses_model else self.config.subject or "none"


class Evidence(RunDocument):
    """A run's totals. It holds nothing per case, so it may be published anywhere."""

    format: Literal["system1-evidence/1"] = "system1-evidence/1"
    served_models: list[str]
    can_serve_as_freeze: bool
    freeze_obstacles: list[str]
    oldest_answer_age_seconds: float | None = None
    """At the start of a run that reused answers."""


class _WithRecords(RunDocument):
    drift: Drift | None = None
    comparison: Comparison | None = None
    expects_baseline: bool = False
    """Whether the floors on `comparison` apply. If so and there is none, they are not met."""
    manifest: Manifest | None = None
    case_order: list[str]


class RedactedReport(_WithRecords):
    """A report with no field for a request id or an address."""

    format: Literal["system1-redacted-report/1"] = "system1-redacted-report/1"
    records: list[Record]
    """The first repeat of each case that was begun, in `case_order`."""
    repeat_records: list[Record] = Field(default_factory=empty_list)
    probe_records: list[Record] = Field(default_factory=empty_list)

    @property
    def all_records(self) -> Sequence[Record]:
        return [*self.records, *self.repeat_records, *self.probe_records]


class Report(_WithRecords):
    """The full report, for the local disk only.

    It is no subclass of RedactedReport, so that it cannot be passed for one.
    """

    format: Literal["system1-report/1"] = "system1-report/1"
    config: PrivateConfig
    records: list[PrivateRecord]
    repeat_records: list[PrivateRecord] = Field(default_factory=empty_list)
    probe_records: list[PrivateRecord] = Field(default_factory=empty_list)

    @property
    def all_records(self) -> Sequence[PrivateRecord]:
        return [*self.records, *self.repeat_records, *self.probe_records]


Document = Report | RedactedReport | Evidence
