import pytest

from support.builders import make_record, make_report


@pytest.mark.slow
def test_suites_and_a_file_are_posted_in_one_table(world):
    stored = make_report([make_record("CANARY", "block", 0.1)], split="heldout")
    world.repo.push("main", {"old.json": stored.model_dump_json()})
    pull = world.open_pull()
    trigger = world.pull_request(pull)
    world.run(trigger, name="strict")
    world.run(trigger, name="lax", risk_threshold=0.95)

    step = world.run(trigger, mode="compare", compare="strict\nlax\nold.json", api_key=None)

    assert (step.code, step.outputs["status"], step.requests) == (0, "compared", [])
    assert len(pull.comments) == 3 and not world.leaks(step)
    assert "`strict` cannot be told apart from `lax`." in pull.comments[-1].body
    assert step.files.keys() == {"summary.md", "comparison.json", "comparison.html"}
    assert not any(b"development-" in content for content in step.files.values())


@pytest.mark.slow
def test_heldout_suites_come_from_the_ledger_and_name_no_case(world):
    trigger = world.dispatch()
    for name, look in (("a", None), ("b", "a second model")):
        world.run(name=name)
        assert world.run(trigger, name=name, split="heldout", second_look=look).code == 0
    step = world.run(trigger, mode="compare", compare="a\nb", split="heldout")
    assert step.code == 0 and "`a` cannot be told apart from `b`." in step.summary
    assert "`b`: " in step.summary and "a second model" in step.summary
    assert not any(b"heldout-" in content for content in step.files.values())


def test_a_missing_suite_or_a_single_one_is_refused(world):
    for names, cause in (
        ("one", "give 2 to"),
        ("one\ntwo", "artifact-detail: aggregate"),
    ):
        step = world.run(mode="compare", compare=names)
        assert step.code == 2 and cause in step.summary
