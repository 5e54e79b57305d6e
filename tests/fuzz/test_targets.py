"""Each fuzz target without atheris: on its seeds, on what it once found, and on a few changes."""

import random

import pytest
from fuzz.seeds import found
from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_and_earlier_findings(name):
    for data in [*TARGETS[name].seeds(), *found(name)]:
        TARGETS[name].check(data)


@pytest.mark.parametrize("name", [name for name, target in TARGETS.items() if target.mutate])
def test_a_few_changes_that_keep_the_structure(name):
    target, rng = TARGETS[name], random.Random(1)
    for data in rng.choices(target.seeds(), k=30):
        target.check(target.mutate(data, rng))
