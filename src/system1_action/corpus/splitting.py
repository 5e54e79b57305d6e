"""A seeded, stratified split that keeps variants of one case together."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from system1_action.core.digests import sha256
from system1_action.core.errors import Refusal, suggestion
from system1_action.core.splits import Split

SPLITS: dict[str, Split] = {split.value: split for split in Split}
DEFAULT_SEED = 20261027
DEFAULT_SHARES = "development=50,heldout=50"
FEWEST_TO_DIVIDE = 40
"""Half of fewer rows would bound no rate usefully, and a gate would never see them."""


@dataclass(frozen=True, slots=True)
class Member:
    content: str
    group: str | None
    stratum: str
    split: Split | None
    """Where the data puts it, if it does."""


def parse_shares(text: str) -> dict[Split, float]:
    weights: dict[Split, int] = {}
    for part in text.lower().split(","):
        name, _, weight = (piece.strip() for piece in part.partition("="))
        if name in SPLITS and not SPLITS[name].has_labels:
            raise Refusal("--shares: traffic has no labels, so it takes no share. Leave it out.")
        if name not in SPLITS:
            raise Refusal(f"--shares: `{name}` is not a split.{suggestion(name, SPLITS)}")
        if not (weight.isdecimal() and len(weight) < 10) or name in weights:
            raise Refusal(f"--shares: give each split one whole number, as in {DEFAULT_SHARES}.")
        weights[SPLITS[name]] = int(weight)
    if not any(weights.values()):
        raise Refusal("--shares: all are 0. Give at least one split a share.")
    total = sum(weights.values())
    return {name: weights[name] / total for name in SPLITS.values() if weights.get(name)}


def assign_splits(
    members: Sequence[Member], shares: Mapping[Split, float], seed: int
) -> list[Split]:
    """Gives each member a split.

    The result depends on the cases and the seed, not on their order or the Python version.
    """

    def large_first_then_shuffled(unit: list[int]) -> tuple[int, str]:
        return -len(unit), sha256(f"{seed}:{min(members[index].content for index in unit)}")

    chosen: dict[int, Split] = {}
    placed: dict[Split, Counter[str]] = defaultdict(Counter)
    seen: Counter[str] = Counter()
    for unit in sorted(_units(members), key=large_first_then_shuffled):
        split = next(filter(None, (members[index].split for index in unit)), None)
        if split is None:
            strata = Counter(members[index].stratum for index in unit)
            seen.update(strata)
            shortfall = {
                name: sum(strata[s] * (seen[s] * share - placed[name][s]) for s in sorted(strata))
                for name, share in shares.items()
            }
            split = max(shortfall, key=shortfall.__getitem__)
            placed[split].update(strata)
        chosen |= {index: members[index].split or split for index in unit}
    return [chosen[index] for index in range(len(members))]


def _units(members: Sequence[Member]) -> list[list[int]]:
    """Members that share a group or their content, directly or through others."""
    parent: dict[str, str] = {}

    def root(key: str) -> str:
        while parent.setdefault(key, key) != key:
            parent[key] = parent[parent[key]]
            key = parent[key]
        return key

    for member in members:
        if member.group is not None:
            parent[root(member.content)] = root(f"group {member.group}")
    units = defaultdict(list)
    for index, member in enumerate(members):
        units[root(member.content)].append(index)
    return list(units.values())
