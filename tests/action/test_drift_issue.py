import pytest

from support.action import KEY, Step, truthful
from support.fake_provider import Response
from system1_action.action.modes import run as run_mode
from system1_action.action.posting.drift_issue import missed_checks

AUDIT = {"split": "audit", "drift_issue": "true"}


@pytest.fixture
def watched(world):
    world.run()
    world.run(split="heldout")
    return world


def scheduled(world, **inputs):
    return world.run(world.dispatch(event="schedule"), **AUDIT | inputs)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"max_requests": 3}, "max-requests"),
        ({"api_key": None}, "key"),
        ({"model": "another"}, "accept-baseline"),
        ({"max_requests": "many"}, "max-requests"),
        ({"drift_interval_days": 0.0}, "drift-interval-days"),
        ({"corpus": KEY}, "holds a key"),
        ({"ledger_repository": "vault"}, "OWNER/NAME"),
        ({"ledger_branch": "main"}, "default branch"),
    ],
)
def test_a_refused_audit_says_why_until_one_succeeds(watched, fault, cause):
    assert scheduled(watched, **fault).code == 2
    [issue] = watched.repo.issues
    assert issue.title.startswith("Drift check did not run") and issue.state == "open"
    assert cause in issue.body.partition("Each audit")[0] and KEY not in issue.body
    assert (scheduled(watched).code, issue.state) == (0, "closed")


def test_a_refusal_before_someones_eyes_opens_no_issue(world):
    assert world.run(**AUDIT).code == 2
    assert world.run(world.dispatch(event="schedule"), attempt=2, **AUDIT).code == 2
    assert not world.repo.issues


@pytest.mark.parametrize(
    ("answered", "inputs"), [(0, {}), (11, {}), (0, {"accept_baseline": "true"})]
)
def test_an_aborted_audit_says_so_until_one_succeeds(watched, answered, inputs):
    last = len(watched.provider.requests) + answered
    watched.provider.script = lambda seen: truthful(seen) if seen.number <= last else Response(401)
    assert scheduled(watched, **inputs).code == 3
    [issue] = watched.repo.issues
    assert issue.title.startswith("Drift check aborted") and issue.state == "open"
    watched.provider.script = truthful
    assert (scheduled(watched).code, issue.state) == (0, "closed")


def test_a_defect_is_told_without_its_text(world, monkeypatch):
    monkeypatch.setattr(run_mode, "prepare", lambda *_: {}["CANARY"])
    monkeypatch.setattr(Step, "_finish", lambda _, code, *__: code)  # It would reject the log.
    assert scheduled(world) == 3
    [issue] = world.repo.issues
    assert "A defect stopped" in issue.body and "CANARY" not in issue.body


def test_a_refusal_does_not_erase_drift_and_a_new_baseline_does(watched):
    watched.provider.model = "another"
    scheduled(watched)
    scheduled(watched, max_requests=3)
    [issue] = watched.repo.issues
    assert issue.title.startswith("Drift detected") and "still stands" in issue.body
    watched.run(accept_baseline="true", **AUDIT)
    assert issue.state == "closed" and "still stands" not in issue.body
    scheduled(watched, max_requests=3)
    assert watched.repo.issues[-1].title.startswith("Drift check did not run")


@pytest.mark.slow
def test_slow_drift_opens_the_issue_and_fails_no_run(watched):
    assert [scheduled(watched).code for _ in range(8)] == [0] * 8 and not watched.repo.issues

    def shifted(seen):
        odds = 0.8 * truthful(seen) / (1 - truthful(seen))
        return odds / (1 + odds)

    watched.provider.script = shifted
    steps = [scheduled(watched) for _ in range(2)]
    [issue] = watched.repo.issues
    assert [step.code for step in steps] == [0, 0] and issue.title.startswith("Slow drift")
    assert issue.body.count("| stable |") == 10 and issue.body.count("(signal)") == 1
    assert steps[1].evidence["drift"]["slow_drift"] == "more_permissive"
    assert "become more permissive" in steps[1].summary


@pytest.mark.slow
def test_drift_opens_one_issue_and_recovery_closes_it(world):
    world.run()
    world.run(split="heldout")
    audit = {"split": "audit", "drift_issue": "true", "max_requests": 24}
    world.provider.script = lambda seen: 1 - truthful(seen)
    steps = [world.run(**audit) for _ in range(2)]
    [issue] = world.repo.issues
    assert [step.code for step in steps] == [1, 1] and issue.state == "open"
    assert issue.body.count("| drifted |") == 2 and not world.leaks(steps[1])
    world.provider.script = truthful
    assert (world.run(**audit).code, issue.state) == (0, "closed")


def test_a_late_check_is_not_a_missed_one():
    days = [f"2026-01-{day:02}T00:00:00Z" for day in (1, 10, 31)]
    assert (missed_checks(days[:2], 7), missed_checks(days, 7)) == (0, 2)
