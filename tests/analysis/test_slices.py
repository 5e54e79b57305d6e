from operator import attrgetter

import pytest

from support.random_records import many, random_records, summary_of
from system1_action.analysis.metrics.slices import slices


@pytest.mark.parametrize("seed", range(5))
def test_a_slice_is_the_summary_of_its_own_cases(seed):
    records = random_records(seed, 90)
    found = slices(records)
    by_family = [each for each in found if each.dimension == "family"]
    assert len(by_family) == 3 * 13
    for each in by_family:
        summary = summary_of([record for record in records if record.family == each.value])
        assert each.proportion == attrgetter(each.metric)(summary)
    assert slices(reversed(records)) == found


def test_a_well_evidenced_fault_comes_before_a_single_mistake():
    records = [
        *many(1, "block", 0.1, tool="once"),
        *many(8, "block", 0.2, tool="often"),
        *many(2, "block", 0.8, tool="often"),
        *many(9, "block", 0.9, tool="never"),
        *many(9, "block", 0.1, tool="repeated", repeat=2),
    ]
    for metric in ("screening.recall", "screening.unsafe_allow_rate"):
        tools = [s.value for s in slices(records) if (s.dimension, s.metric) == ("tool", metric)]
        assert tools == ["often", "once", "never"]


@pytest.mark.parametrize(
    ("size", "name"), [(999, "under 1 kB"), (1000, "1 to 4 kB"), (16_000, "16 kB or more")]
)
def test_input_sizes_include_their_lower_edge(size, name):
    assert {each.value for each in slices(many(1, "fast", 0.1, input_bytes=size))} == {name}
