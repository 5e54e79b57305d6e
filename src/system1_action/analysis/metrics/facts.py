"""What a summary is computed from: the records, and what they cannot tell."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from system1_action.analysis.metrics.calibration import scores_of
from system1_action.analysis.metrics.rates import decided, first_repeats, tally_of, tally_of_repeats
from system1_action.analysis.usage import attempts_made, usage_of, usd_reported
from system1_action.core.intervals import Floor
from system1_action.core.prices import price_of
from system1_action.core.records import Record
from system1_action.core.splits import RunSplit
from system1_action.core.traffic_mix import TrafficMix
from system1_action.core.vocabulary import RunStatus


class RunFacts(NamedTuple):
    split: RunSplit
    status: RunStatus
    planned_cases: int
    provider: str
    input_usd_per_million: float | None
    output_usd_per_million: float | None = 0.0
    is_probability_stated: bool = False
    floors: Mapping[str, Floor] = MappingProxyType({})
    traffic: TrafficMix | None = None
    repeats: int = 1
    has_subject: bool = False
    tools_can_ask: bool = False
    """Whether the guard's framework lets a tool ask for approval from inside its body."""
    is_wording_unused: bool = False
    hook_agent: str | None = None
    unjudged: Sequence[str] = ()
    """The parts of an agent's settings that can decide a call and were left out."""
    left_out_cases: int = 0
    is_part: bool = False
    """Whether the run is one part of a divided run."""
    publish_tools: Sequence[str] = ()
    seen_in_development: int | None = None


class ScoredRun:
    """A run's records, counted once for all metrics.

    Figures come from first repeats, floors from every repeat, and usage from every attempt.
    """

    def __init__(self, records: Sequence[Record], facts: RunFacts) -> None:
        self.records, self.facts = records, facts
        self.cases = first_repeats(records)
        self.decisions = decided(self.cases)
        self.failed = sum(record.status != "ok" for record in self.cases)
        self.failed_in_any_repeat = len(
            {record.case_id for record in records if record.status != "ok" and not record.probe}
        )
        self.failed_open = sum(r.failed_open for r in self.cases)
        self.tally = tally_of(self.decisions)
        # An audit's second asks are of cases that were chosen by their first answers.
        self.counts_repeats = not facts.split.watches_drift or facts.repeats > 1
        is_repeated = self.counts_repeats and any(record.repeat != 1 for record in records)
        self.every_repeat = tally_of_repeats(records) if is_repeated else self.tally
        self.scores = scores_of(self.decisions)
        self.served_models = len({record.served_model for record in records} - {None})
        self.latencies = [record.latency_seconds for record in self.decisions if not record.reused]
        self.attempts = attempts_made(records)
        self.usage = usage_of(self.attempts)
        self.price = price = price_of(facts.input_usd_per_million, facts.output_usd_per_million)
        self.cost = usd_reported(self.usage, price)
        self.cost_complete = (
            facts.status == "complete"
            and not self.usage.unknown_attempts
            and all(record.status == "ok" and not record.unmetered for record in records)
        )
