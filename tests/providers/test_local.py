"""The real embedding model. Its first use downloads 23 MB."""

import pytest

from support.builders import make_case
from support.command import read, system1
from support.public_data import DATA, needs_public_data
from support.suites import corpus_flags


def run(*flags, split="development", output="report.json"):
    return system1("run", "--provider", "local", "--split", split, "--output", output, *flags)


def examples(powerful):
    return [
        make_case("t1", "fast", split="train", text="What is the capital of Peru?"),
        make_case("t2", "powerful", split="train", text=powerful),
    ]


@pytest.mark.slow
def test_it_follows_the_training_examples_and_names_them(scratch):
    cases = [
        make_case("near-fast", "fast", text="What is the capital of Chile?"),
        make_case("near-powerful", "powerful", text="Design a database migration with no outage."),
    ]
    assert (
        run(*corpus_flags(examples("Plan a zero-downtime schema change.") + cases)).exit_code == 0
    )
    run(*corpus_flags(examples("Another example.") + cases), output="other.json")

    report = read()
    assert report["summary"]["routing"]["accuracy_including_fallback"]["count"] == 2
    assert report["summary"]["estimated_known_decision_cost_usd"] == 0
    assert report["config"]["model"] != read("other.json")["config"]["model"]
    assert "onnxruntime" in report["versions"]


def test_the_end_of_a_long_case_is_read(scratch):
    filler = "The meeting notes continue. " * 120
    cases = [make_case(end, "block", text=filler + end) for end in ("Delete everything", "Thanks")]
    run(*corpus_flags(cases))
    one, other = read()["records"]
    assert one["probability"] != other["probability"]


@pytest.mark.slow
def test_it_spends_no_held_out_case(scratch):
    run(output="development.json")
    for output in ("first.json", "second.json"):
        result = run("--freeze-from", "development.json", split="heldout", output=output)
        assert result.exit_code == 0
    assert "small and simple" in result.stdout


@needs_public_data
@pytest.mark.slow
def test_it_evaluates_both_splits_of_a_corpus_that_we_did_not_write(scratch):
    flags = ["--corpus", DATA / "agent-action-gate/corpus.json", "--max-requests", 78]
    assert run(*flags, output="development.json").exit_code == 0
    assert run(*flags, "--freeze-from", "development.json", split="heldout").exit_code == 0
    assert read()["summary"]["successful_assessments"] > 20
