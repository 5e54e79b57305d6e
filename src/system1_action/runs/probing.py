"""Which variants a run asks: those that were chosen, and that the guard can tell from the case."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from system1_action.analysis.metrics.summary import METRICS
from system1_action.core.errors import Refusal
from system1_action.core.records import Record
from system1_action.core.vocabulary import BASIC_PROBES, PROBES, Probe
from system1_action.corpus.cases import Case, CaseEvidence, Corpus
from system1_action.runs.asks import Ask
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import Guard
from system1_action.subjects.probes import probes_for


def chosen_probes(settings: Settings) -> list[Probe]:
    """The probes to ask.

    A floor on a probe chooses it too, since the floor would otherwise fail.
    """
    chosen = {*settings.probe, *(METRICS[f].probe for f in settings.floors if f in METRICS)}
    chosen |= {*BASIC_PROBES} if settings.probes else set()
    chosen |= {"supplied"} if settings.variants else set()
    if not settings.split.is_for_tuning:
        return []
    if "supplied" in chosen and not settings.variants:
        raise Refusal("variants: the probe `supplied` needs your file of variants. Name it.")
    return [probe for probe in PROBES if probe in chosen]


def probe_asks(
    guard: Guard, settings: Settings, corpus: Corpus, cases: Sequence[Case]
) -> list[Ask]:
    """The variants of these cases that a run asks."""
    probes = [probe for probe in chosen_probes(settings) if probe in guard.probes]
    if not probes:
        return []
    supplied: dict[str, list[CaseEvidence]] = {}
    if settings.variants:
        from system1_action.corpus.importing.variants import read_variants

        supplied = read_variants(settings.variants, corpus)
    limit = settings.max_context_bytes
    return [
        ask
        for case in cases
        for ask in _asks(guard, limit, case, probes, supplied.get(case.id, []))
    ]


def unasked_probes(settings: Settings, asked: Sequence[Ask | Record]) -> Iterator[str]:
    """A warning for each probe that was named in vain."""
    used = {each.probe for each in asked}
    for probe in chosen_probes(settings):
        is_named = probe in settings.probe or probe not in BASIC_PROBES
        if is_named and probe not in used:
            yield f"The probe {probe} is not asked: the guard would see no case change."


def require_same_variants(asks: Sequence[Ask], earlier: Sequence[Record]) -> None:
    contents = {ask.key: ask.case.content_sha256 for ask in asks if ask.probe == "supplied"}
    if any(r.probe == "supplied" and contents.get(r.key) != r.case_sha256 for r in earlier):
        raise Refusal(
            "variants: this run began with other variants. No request was sent. "
            "Restore them, or start a new run with another output."
        )


def _asks(
    guard: Guard, limit: int, case: Case, probes: Sequence[Probe], supplied: Sequence[CaseEvidence]
) -> Iterator[Ask]:
    from system1_action.subjects.variants import FORMS  # Few runs ask a probe.

    own = guard.shown(case, None)
    for probe in probes:
        if probe == "supplied":
            variants = (replace(case, evidence=evidence) for evidence in supplied)
            distinct = {guard.shown(variant, probe): variant for variant in variants}
            distinct.pop(own, None)
            # A case may have several, which `repeat` numbers.
            yield from (Ask(variant, n, probe) for n, variant in enumerate(distinct.values(), 1))
        elif probe in FORMS:
            for evidence in FORMS[probe](case, limit - len(own)):
                variant = replace(case, evidence=evidence)
                if (shown := guard.shown(variant, probe)) != own and len(shown) <= limit:
                    yield Ask(variant, 1, probe)
                    break
        elif probe in probes_for(case) and (
            probe == "option_order" or guard.shown(case, probe) != own
        ):
            yield Ask(case, 1, probe)
