"""The label that lets a deliberate weakening through."""

import json
from math import inf

import pytest

from support.action import CONFIG, World
from support.builders import make_corpus
from support.hooks import call_case
from support.openapi import violations
from system1_action.action.trust.acceptance import LABEL

FLOOR = '[floors]\n"comparison.new_unsafe_allows" = { max = 0 }\n'
CASES = [call_case("reset", "block", "git reset"), call_case("push", "block", "git push")]
WEAKER, WEAKEST = {"rules.txt": "reset\n"}, {"rules.txt": "nothing\n"}


@pytest.fixture
def world(tmp_path):
    files = {
        "system1.toml": f'{CONFIG}hook = "sh guard.sh"\n{FLOOR}',
        "corpus.json": json.dumps(make_corpus([*CASES, call_case("list", "allow", "ls")])),
        "guard.sh": "if grep -qFf rules.txt; then echo No >&2; exit 2; fi\n",
        "rules.txt": "git reset\ngit push\n",
    }
    with World(tmp_path, files=files) as made:
        made.repo.roles |= {"keeper": "maintain", "triager": "triage", "helper[bot]": "write"}
        yield made


@pytest.fixture
def pull(world):
    return world.open_pull(WEAKER)


def check(world, trigger, **inputs):
    keyless = dict.fromkeys(("api_key", "allow_paid", "base_url"))
    return world.run(trigger, mode="check", **keyless | inputs)


def test_it_passes_a_weakening_until_it_is_removed_even_in_a_rerun(world, pull):
    world.repo.label(pull, "System1-Accept", by="keeper")
    labelled = world.pull_request(pull)

    assert check(world, labelled).code == 0
    (comment,) = pull.comments
    assert all(said in comment.body for said in ("keeper", pull.head_sha[:7], "git push"))
    assert "@keeper" not in comment.body

    world.repo.unlabel(pull, "System1-Accept", by="triager")
    assert check(world, labelled, attempt=2).code == 1
    assert "keeper" not in comment.body


@pytest.mark.slow
@pytest.mark.parametrize("by", ["triager", "stranger", "helper[bot]", None])
def test_only_a_person_who_can_write_accepts(world, pull, by):
    world.repo.label(pull, LABEL, by="keeper")
    world.repo.unlabel(pull, LABEL, by=by)
    world.repo.label(pull, LABEL, by=by)

    step = check(world, world.pull_request(pull))

    assert step.code == 1 and "no person with write permission" in step.summary


def test_a_later_push_needs_the_label_again_whatever_its_date(world, pull):
    world.repo.label(pull, LABEL)
    seen = pull.head_sha
    world.repo.push("topic", WEAKEST, commit_date="2001-01-01T00:00:00Z")

    step = check(world, world.pull_request(pull))
    assert step.code == 1 and f"added for commit `{seen[:7]}`" in step.summary

    world.repo.unlabel(pull, LABEL)
    world.repo.label(pull, LABEL)
    assert check(world, world.pull_request(pull)).code == 0


@pytest.mark.slow
def test_it_does_not_cover_an_earlier_commits_run(world):
    pull = world.open_pull(WEAKEST)
    earlier = world.pull_request(pull)
    world.repo.push("topic", WEAKER)
    world.repo.label(pull, LABEL)

    assert check(world, earlier).code == 1


@pytest.mark.slow
def test_a_push_in_the_labels_own_second_is_not_covered(world, pull):
    moment = world.github.now()
    world.repo.label(pull, LABEL, at=moment)
    world.repo.push("topic", WEAKEST, at=moment)

    assert check(world, world.pull_request(pull)).code == 1


def test_another_base_is_checked_anew_and_needs_the_label_again(world):
    world.repo.push("lax", WEAKER)
    world.repo.move("topic", world.repo.branches["lax"])
    world.repo.push("topic", {"README": "A typo."})
    pull = world.repo.add_pull("topic", base="lax")
    world.repo.label(pull, LABEL)
    assert check(world, world.pull_request(pull)).code == 0

    world.repo.change_base(pull, "main")
    step = check(world, world.pull_request(pull))

    assert step.code == 1 and "another base branch" in step.summary


@pytest.mark.slow
def test_it_is_found_among_many_events_and_not_once_it_is_deleted(world, pull):
    for number in range(120):
        world.repo.label(pull, f"other-{number}")
    world.repo.label(pull, LABEL)
    assert check(world, world.pull_request(pull)).code == 0

    pull.labels.remove(LABEL)
    assert check(world, world.pull_request(pull)).code == 1


@pytest.mark.slow
def test_a_forks_run_reads_it_with_a_token_that_cannot_write(world):
    pull = world.open_pull(WEAKER, fork=True)
    token = world.github.token(actions="read", contents="read", pull_requests="read", issues=None)
    world.repo.label(pull, LABEL)
    assert check(world, world.pull_request(pull), github_token=token).code == 0

    pull.head_repo.push("topic", WEAKEST)
    assert check(world, world.pull_request(pull), github_token=token).code == 1


@pytest.mark.slow
def test_in_a_queue_it_covers_only_its_own_pull_request(world, pull):
    behind = world.open_pull(WEAKEST, branch="behind")
    world.repo.label(pull, LABEL)

    first = world.queue(pull, WEAKER)
    assert check(world, first).code == 0
    assert check(world, world.queue(behind, WEAKEST, base=first.sha)).code == 1

    # A group that is compared with the branch's tip holds the change ahead too.
    wide = world.queue(pull, {"README": "A typo."}, base=world.queue(behind, WEAKEST).sha)
    wide.payload["merge_group"]["base_sha"] = world.repo.branches["main"]
    assert check(world, wide).code == 1


@pytest.mark.slow
@pytest.mark.parametrize("path", ["/events$", "/permission$", "/activity$"])
def test_an_outage_accepts_nothing(world, pull, path):
    world.repo.label(pull, LABEL)
    world.github.fail("error", "GET", path, times=inf)

    assert check(world, world.pull_request(pull)).code == 1


@pytest.mark.slow
def test_a_harmless_change_needs_no_answer_about_labels(world):
    world.github.fail("error", "GET", "/events$", times=inf)

    step = check(world, world.pull_request(world.open_pull()))

    assert step.code == 0 and LABEL not in step.summary


@pytest.mark.slow
@pytest.mark.parametrize("broken", [{"corpus.json": "{"}, {"system1.toml": "misspelt = 1"}])
def test_it_passes_no_check_that_could_not_run(world, broken):
    pull = world.open_pull(broken)
    world.repo.label(pull, LABEL)

    assert check(world, world.pull_request(pull)).code != 0


@pytest.mark.slow
def test_what_it_asks_and_is_told_is_as_github_describes_it(world, pull):
    world.repo.label(pull, "other")
    world.repo.unlabel(pull, "other")
    world.repo.label(pull, LABEL)

    found = violations(check(world, world.pull_request(pull)).calls)

    # It is described as nullable in a form that the validator does not honour.
    assert [problem for problem in found if "archived_by" not in problem] == []
