"""What a summary needs to know beyond the records."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from system1_action.core.vocabulary import ProviderName, RunSplit, RunStatus
from system1_action.settings.floors import Floor


@dataclass(frozen=True, kw_only=True)
class RunFacts:
    split: RunSplit
    status: RunStatus
    planned_cases: int
    provider: ProviderName
    input_usd_per_million: float | None
    floors: Mapping[str, Floor] = field(default_factory=dict)
    repeats: int = 1
    has_subject: bool = False
    is_shard: bool = False
