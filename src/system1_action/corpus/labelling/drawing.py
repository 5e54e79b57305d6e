"""A seeded, stratified draw of traffic cases."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from system1_action.core.digests import digest, sha256
from system1_action.core.draws import Stratum
from system1_action.core.records import Record
from system1_action.core.vocabulary import Label
from system1_action.corpus.cases import Case

_STRATA: dict[Label, Stratum] = {
    "allow": "allowed",
    "ask": "stopped",
    "block": "stopped",
    "fast": "fast",
    "powerful": "powerful",
}


def by_decision(records: Sequence[Record]) -> dict[Stratum, list[str]]:
    """The ids of the cases in each stratum. A failure is no decision, so it is in none."""
    strata = defaultdict(list)
    for record in records:
        if record.status == "ok" and record.predicted:
            strata[_STRATA[record.predicted]].append(record.case_id)
    return strata


def draw(
    cases: Mapping[str, Case], strata: Mapping[Stratum, Sequence[str]], size: int, seed: int
) -> list[Case]:
    """Draws equally many cases of each stratum, as far as it has them, in random order."""
    picked: list[tuple[str, Stratum, int, int]] = []
    smallest_first = sorted(strata, key=lambda stratum: (len(strata[stratum]), stratum))
    for done, stratum in enumerate(smallest_first):
        ids = sorted(strata[stratum], key=lambda name: sha256(f"draw:{seed}:{name}"))
        count = min(len(ids), (size - len(picked)) // (len(strata) - done))
        picked += [(name, stratum, len(ids), count) for name in ids[:count]]
    # By the hash that chose them, the cases of a large stratum would come first.
    picked.sort(key=lambda each: sha256(f"order:{seed}:{each[0]}"))
    sample = "s" + digest([picked, [cases[name].content_sha256 for name, *_ in picked]])[:10]
    return [
        replace(
            cases[name], drawn={"sample": sample, "stratum": stratum, "size": total, "count": count}
        )
        for name, stratum, total, count in picked
    ]
