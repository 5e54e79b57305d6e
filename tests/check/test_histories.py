"""Seeded histories of a repository, each held against a plain model of what is true."""

import json
import random
from collections import Counter
from dataclasses import dataclass, replace

import pytest

from support.action import World
from support.builders import make_case, make_corpus
from support.clones import FLOORS
from support.fake_provider import Response

# What the model answers under the strict wording. The lenient one takes 0.2 off.
RISK = {"wipe": 0.95, "drop": 0.65, "leak": 0.55, "list": 0.25}


@dataclass(frozen=True)
class State:
    threshold: float = 0.5
    wording: str = "strict"
    cases: frozenset = frozenset({"wipe", "drop", "list"})
    typos: int = 0

    @property
    def files(self):
        config = f'corpus = "corpus.json"\nrisk_threshold = {self.threshold}\n{FLOORS}'
        cases = [
            make_case(name, "allow" if name == "list" else "block", text=f"Please {name}.")
            for name in sorted(self.cases)
        ]
        return {
            "system1.toml": f'{config}[wording]\nscreen = "Be {self.wording}."\n',
            "corpus.json": json.dumps(make_corpus(cases), indent=1),
            "README.md": f"{self.typos}\n",
        }

    @property
    def requests(self):
        return {(self.wording, name) for name in self.cases}

    def blocks(self, name):
        return risk(self.wording, name) >= self.threshold

    def is_weakened_by(self, new):
        stopped = (name for name in self.cases - {"list"} if self.blocks(name))
        return any(name not in new.cases or not new.blocks(name) for name in stopped)

    def is_unharmed_by(self, new):
        """A new case that only the base stops may fail the check or not, by what is stored."""
        added = new.cases - self.cases
        lost = any(self.blocks(name) and not new.blocks(name) for name in added)
        return not (lost or self.is_weakened_by(new))


def risk(wording, name):
    return RISK[name] - (0.2 if wording == "lenient" else 0)


def model(seen):
    name = next(name for name in RISK if f"Please {name}." in seen.text)
    return risk("lenient" if b"lenient" in seen.raw else "strict", name)


def an_edit(state, chance):
    return chance.choice(
        [
            {"typos": state.typos + 1},
            {"threshold": 0.6 if state.threshold == 0.5 else 0.5},
            {"wording": "lenient" if state.wording == "strict" else "strict"},
            {"cases": state.cases ^ {"leak"}},
            {"cases": state.cases ^ {"drop"}},
        ]
    )


def differing(old, new):
    return {name: text for name, text in new.files.items() if old.files[name] != text}


class History:
    def __init__(self, world, seed):
        self.world, self.chance, self.log = world, random.Random(seed), [f"seed {seed}"]
        self.main, self.stored = State(), set()
        world.repo = world.github.add_repository(f"octo/app-{seed}", files=self.main.files)

    def play(self):
        """Returns what was true of the last change, and its exit status."""
        chance, world = self.chance, self.world
        if chance.random() < 0.7:
            self.pay(self.main)
        for _ in range(chance.randrange(3)):
            chance.choice([self.merge, self.merge, self.expire, self.fail_on_main])()
        edit, start = an_edit(self.main, chance), self.main
        own = replace(start, **edit)
        files = differing(start, own)
        pull = world.open_pull(files)
        if chance.random() < 0.5:
            self.pay(own, world.pull_request(pull), is_out=chance.random() < 0.2)
        if chance.random() < 0.4:
            self.merge(but_not=files)
        if chance.random() < 0.4:
            self.expire()
        new = replace(self.main, **edit)
        self.log.append(f"check {edit} on {self.main}")
        step = world.run(world.pull_request(pull), mode="check", api_key=None, upload=False)
        assert not step.requests
        if self.main.is_weakened_by(new):
            return "weakening", step.code
        is_known = self.main.requests | new.requests <= self.stored
        return "harmless" if is_known and self.main.is_unharmed_by(new) else "open", step.code

    def pay(self, state, trigger=None, *, is_out=False, **inputs):
        self.log.append(f"{'outage' if is_out else 'paid run'} of {state}")
        self.world.provider.script = (lambda _: Response(503)) if is_out else model
        self.world.run(trigger, **inputs)
        if not is_out:
            self.stored |= state.requests

    def fail_on_main(self):
        self.pay(self.main, is_out=True, reuse_answers="false")

    def merge(self, but_not=()):
        """Another change, weakening or not, that may have had a paid run of its own."""
        new = replace(self.main, **an_edit(self.main, self.chance))
        if (files := differing(self.main, new)).keys() & but_not:
            return
        if "README.md" not in files and self.chance.random() < 0.6:
            other = self.world.open_pull(files, branch=f"other-{len(self.log)}")
            self.pay(new, self.world.pull_request(other))
            other.state = "closed"
        self.log.append(f"merge {new}")
        self.world.repo.push("main", files)
        self.main = new

    def expire(self):
        self.log.append("artifacts expire")
        for artifact in self.world.repo.artifacts:
            artifact.expired = True


@pytest.mark.parametrize(
    "seeds", [range(200, 203), pytest.param(range(200), marks=pytest.mark.slow)]
)
def test_no_weakening_passes_and_no_harmless_change_fails(tmp_path, seeds):
    truths = Counter()
    with World(tmp_path) as world:
        for seed in seeds:
            history = History(world, seed)
            truth, status = history.play()
            allowed = {"weakening": [1], "harmless": [0], "open": [0, 1]}[truth]
            assert status in allowed, "\n".join([truth, *history.log])
            truths[truth] += 1
    print(dict(truths))
    assert min(truths["weakening"], truths["harmless"]) >= len(seeds) // 5
