"""Development runs whose token could not write the ledger still spoil a held-out case."""

import json
from math import inf

import pytest

from support.action import Sharded, corpus_json
from support.builders import make_case

pytestmark = pytest.mark.slow


def push_extra_case(world, split):
    corpus = json.loads(corpus_json())
    corpus["cases"] += [make_case("extra", "block", split=split, text="It is block.")] * bool(split)
    world.repo.push("main", {"corpus.json": json.dumps(corpus)})


def run_unrecorded(world, **inputs):
    token = world.github.token(actions="read", contents="read")
    assert world.run(github_token=token, max_requests=13, **inputs).code == 0


def seen(step):
    return step.evidence["summary"]["seen_in_development"]


@pytest.mark.parametrize(
    ("moved_to", "detail", "count"),
    [("heldout", "cases", 1), ("heldout", "aggregate", None), (None, "cases", None)],
)
def test_what_they_asked_is_counted_or_else_unknown(world, moved_to, detail, count):
    push_extra_case(world, "development")
    run_unrecorded(world, artifact_detail=detail)
    push_extra_case(world, moved_to)
    world.run()
    step = world.run(split="heldout", max_requests=13)
    assert seen(step) == count
    assert ("already seen 1 held-out case" in step.summary.partition("\n")[0]) == bool(count)


def test_shards_learn_of_them_from_their_claim(world):
    push_extra_case(world, "development")
    run_unrecorded(world)
    push_extra_case(world, "heldout")
    world.run()
    assert seen(Sharded(world, split="heldout", max_requests=13).all()[-1]) == 1


def test_a_refused_run_or_one_of_todays_cases_leaves_no_doubt(world):
    assert world.run(max_requests=1).code == 2
    run_unrecorded(world)
    push_extra_case(world, "development")
    run_unrecorded(world, artifact_detail="aggregate")
    world.run(max_requests=13)
    assert seen(world.run(split="heldout")) == 0


def test_artifacts_that_cannot_be_read_leave_it_unknown(world):
    world.run()
    world.github.fail("error", "GET", "/artifacts", times=inf)
    step = world.run(split="heldout")
    assert (step.code, seen(step)) == (0, None)
