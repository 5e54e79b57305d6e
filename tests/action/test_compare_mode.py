from support.builders import make_record, make_report


def test_suites_and_a_file_are_posted_in_one_table(world):
    stored = make_report([make_record("CANARY", "block", 0.1)], split="heldout")
    world.repo.push("main", {"old.json": stored.model_dump_json()})
    pull = world.open_pull()
    trigger = world.pull_request(pull)
    world.run(trigger, name="strict")
    world.run(trigger, name="lax", risk_threshold=0.95, artifact_detail="aggregate")

    step = world.run(trigger, mode="compare", compare="strict\nlax\nold.json", api_key=None)

    assert (step.code, step.outputs["status"], step.requests) == (0, "compared", [])
    assert len(pull.comments) == 3 and not world.leaks(step)
    assert "`strict` cannot be told apart from `lax`." in pull.comments[-1].body
    assert step.files.keys() == {"summary.md", "comparison.json", "comparison.html"}
    assert not any(b"development-" in content for content in step.files.values())


def test_a_missing_suite_or_a_single_one_is_refused(world):
    for names, cause in (("one", "give 2 to"), ("one\ntwo", "no records under that name")):
        step = world.run(mode="compare", compare=names)
        assert step.code == 2 and cause in step.summary
