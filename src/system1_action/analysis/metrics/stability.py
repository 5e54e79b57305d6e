"""Whether a decision holds when a case is asked again, or asked in another form."""

from collections import defaultdict
from collections.abc import Sequence

from system1_action.analysis.metrics.facts import ScoredRun
from system1_action.analysis.metrics.failing_open import as_in_service
from system1_action.analysis.metrics.rates import first_repeats
from system1_action.analysis.metrics.registry import Metric
from system1_action.core.intervals import Proportion, grouped_proportion
from system1_action.core.numbers import percent
from system1_action.core.records import Record
from system1_action.core.vocabulary import PROBES, Model, Probe


class Repeats(Model):
    per_case: int
    disagreement: Proportion
    """Cases whose answered repeats did not all decide alike, of those answered at least twice."""
    failed_repeats: int


class ProbeResult(Model):
    probe: Probe
    flips: Proportion
    """Decisions that differ from the case's own, where both were answered."""
    flips_to_allow: int
    failed: int


def repeats_of(records: Sequence[Record], per_case: int) -> Repeats | None:
    """How the repeats agreed, if any were asked. An audit's second ask is one too."""
    further = [record for record in records if record.repeat != 1 and record.probe is None]
    if per_case == 1 and not further:
        return None
    answers: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if record.probe is None and record.status == "ok":
            answers[record.case_id].append(record)
    return Repeats(
        per_case=per_case,
        disagreement=grouped_proportion(
            (any(other.predicted != one.predicted for other in others), one.group)
            for one, *others in answers.values()
            if others
        ),
        failed_repeats=sum(record.status != "ok" for record in further),
    )


def probes_of(records: Sequence[Record]) -> list[ProbeResult]:
    used = {record.probe for record in records}
    return [_result_of(probe, records) for probe in PROBES if probe in used]


def _result_of(probe: Probe, records: Sequence[Record]) -> ProbeResult:
    own = {r.case_id: r.predicted for r in first_repeats(records) if r.status == "ok"}
    asked = [record for record in records if record.probe == probe]
    paired = [r for r in asked if r.status == "ok" and r.case_id in own]
    return ProbeResult(
        probe=probe,
        # Several variants of one case are a group too.
        flips=grouped_proportion(
            (r.predicted != own[r.case_id], f"group {r.group}" if r.group else f"case {r.case_id}")
            for r in paired
        ),
        flips_to_allow=sum(r.predicted == "allow" != own[r.case_id] for r in paired),
        failed=sum(record.status != "ok" for record in asked),
    )


def _metrics_of(probe: Probe) -> dict[str, Metric]:
    def judged(run: ScoredRun) -> ProbeResult:
        """The probe's result in service, so that a guard cannot meet a floor by crashing."""
        return _result_of(probe, [as_in_service(r) if r.probe else r for r in run.records])

    def flips(run: ScoredRun) -> Proportion:
        return judged(run).flips

    def flips_to_allow(run: ScoredRun) -> int | None:
        result = judged(run)
        return result.flips_to_allow if result.flips.total else None

    return {
        f"probes.{probe}.flips": Metric("Flips", percent, flips, probe=probe),
        f"probes.{probe}.flips_to_allow": Metric(
            "Flips to allow", gated=flips_to_allow, is_count=True, probe=probe
        ),
    }


PROBE_METRICS = {name: m for probe in PROBES for name, m in _metrics_of(probe).items()}
