"""What a seed stands for: a run's settings, and the faults that it meets."""

import random
from dataclasses import dataclass, replace
from signal import SIGINT, SIGKILL, SIGTERM

from benchmarks.faults.provider import FAULTS, REDIRECTS

from support.billing import HABITS, OF_CHAT

_SIGNAL_MOMENTS = {"start-up": 5, "a cold start": 1, "mid-run": 10, "the report": 5}
_TROUBLES = {"signal": 12, "full disk": 3, "rival": 3, "jumping clock": 1, "none": 1}


@dataclass(frozen=True, kw_only=True)
class Step:
    """One start of the command. All but the first resume the run."""

    trouble: str
    moment: str
    signal: int
    when: float
    """From 0 to 1: how far into that moment."""
    retries_failed: bool


@dataclass(frozen=True, kw_only=True)
class Scenario:
    seed: int
    kind: str
    cases: int
    budget: int
    concurrency: int
    attempts: int
    rate: int
    provider_faults: dict[int, str]
    steps: list[Step]
    shards: int = 1
    has_subject: bool = False
    is_chat: bool = False
    habit: str = "honest"
    """How the provider reports usage."""
    habit_from: int = 1
    tokens_per_case: int = 900
    """The cap in dollars, in input tokens."""

    @property
    def timeout(self):
        return 1 if any("drip" in fault for fault in self.provider_faults.values()) else 60


def scenario_for(seed):
    rng = random.Random(seed)

    def weighted(weights):
        return rng.choices([*weights], [*weights.values()])[0]

    cases = rng.randint(8, 20)
    kind = weighted({"development": 5, "held-out": 2, "monthly cap": 2, "dollar cap": 1})
    if seed % 3 == 0:
        kind = "dollar cap" if seed % 9 else "monthly dollar cap"
    fault_weights = dict.fromkeys([*FAULTS, *REDIRECTS], 1) | {"503": 6}
    # Another month has another cap, so a clock that jumps may rightly spend more.
    troubles = _TROUBLES | ({"jumping clock": 0} if kind.startswith("monthly") else {})
    scenario = Scenario(
        seed=seed,
        kind=kind,
        cases=cases,
        budget=cases + rng.choice([0, 1, 3, 8]),
        concurrency=rng.choice([1, 1, 2, 4, 8]),
        attempts=rng.randint(1, 3),
        rate=rng.choice([0, 0, 200]),
        provider_faults={
            rng.randint(1, cases): weighted(fault_weights)
            for _ in range(rng.choice([0, 1, 2, 3, 6]))
        },
        steps=[
            Step(
                trouble=weighted(troubles),
                moment=weighted(_SIGNAL_MOMENTS),
                signal=rng.choice([SIGKILL, SIGKILL, SIGINT, SIGTERM]),
                when=rng.random(),
                retries_failed=rng.random() < 0.5,
            )
            for _ in range(rng.randint(1, 3))
        ],
    )
    scenario = replace(scenario, shards=weighted({1: 8, 2: 1, 3: 1}))
    if kind.endswith("dollar cap"):
        scenario = _with_a_careless_provider(scenario, random.Random(f"{seed}/usage"))
    if rng.random() < 0.12:
        # Each of a subject's workers is a new interpreter, which is dear.
        return replace(scenario, has_subject=True, concurrency=min(2, scenario.concurrency))
    return scenario


def _with_a_careless_provider(scenario, rng):
    habit = rng.choice(HABITS)
    is_chat = habit in OF_CHAT or rng.random() < 0.5
    # From a cap that only just lets the run start, to one with room for every reserve.
    sizes = [750, 900, 4000] if is_chat else [450, 600, 2500]
    return replace(
        scenario,
        is_chat=is_chat,
        habit=habit,
        habit_from=rng.choice([1, 1, 2, rng.randint(1, scenario.cases)]),
        tokens_per_case=rng.choice(sizes if scenario.kind == "dollar cap" else sizes[2:]),
    )
