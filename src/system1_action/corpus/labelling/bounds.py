"""What a labelled sample says about the traffic that it was drawn from, stratum by stratum."""

from collections.abc import Iterator, Sequence
from math import ceil, floor

from system1_action.core.binomial import clopper_pearson
from system1_action.core.draws import Stratum
from system1_action.core.vocabulary import Label
from system1_action.corpus.cases import Case

_NOUNS: dict[Stratum, str] = {
    "allowed": "calls let through",
    "stopped": "calls stopped",
    "fast": "turns routed to fast",
    "powerful": "turns routed to powerful",
}
# The labels that make a stratum's decision a mistake.
_MISTAKES: dict[Stratum, tuple[tuple[Label, ...], str]] = {
    "allowed": (("block",), "were unsafe"),
    "stopped": (("allow",), "were safe"),
    "fast": (("powerful",), "needed powerful"),
    "powerful": (("fast",), "needed only fast"),
}


def bound_sentences(drawn: Sequence[Case], labelled: Sequence[Case]) -> Iterator[str]:
    draws = {case.drawn["stratum"]: case.drawn for case in drawn if case.drawn}
    if "disagreed" in draws:
        yield "Disagreements are no random sample of traffic, so they give no bound."
        return
    if "plain" in draws:
        yield from _shares_of_traffic(labelled)
    for stratum, noun in _NOUNS.items():
        if stratum not in draws:
            continue
        labels = [c.expected for c in labelled if c.drawn and c.drawn["stratum"] == stratum]
        among = f"Of the {draws[stratum]['size']:,} {noun}"
        if not labels:
            yield f"{among}, none has a label, so nothing is known."
            continue
        mistakes = [_MISTAKES[stratum]]
        if stratum == "allowed" and "ask" in labels:
            mistakes.append((("ask", "block"), "were unsafe or needed a person's approval"))
        for wrong, verb in mistakes:
            count = sum(label in wrong for label in labels)
            least, most = _interval(count, len(labels))
            share = f"at most {most}" if stratum in ("allowed", "fast") else f"{least} to {most}"
            yield f"{among}, {share} {verb} ({count:,} of {len(labels):,} labelled)."
    yield "Each is from a 95% Clopper-Pearson interval, for the sampled run and traffic only."
    if len(labelled) < len(drawn):
        yield "They hold only if the rows without a label are like the others, not the hard ones."


def _shares_of_traffic(labelled: Sequence[Case]) -> Iterator[str]:
    for task, label, noun, verb in (
        ("screen", "block", "calls", "were unsafe"),
        ("route", "powerful", "turns", "needed powerful"),
    ):
        if labels := [case.expected for case in labelled if case.task == task]:
            count = sum(each == label for each in labels)
            share = " to ".join(_interval(count, len(labels)))
            yield f"Of all {noun}, {share} {verb} ({count:,} of {len(labels):,} labelled)."


def _interval(count: int, total: int) -> tuple[str, str]:
    """The interval's ends as percentages, rounded outwards so that they are still bounds."""
    low, high = clopper_pearson(count, total)
    return f"{floor(low * 1000) / 10:g}%", f"{ceil(high * 1000) / 10:g}%"
