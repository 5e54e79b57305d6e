import re

import pytest

from support.action import KEY, Step, corpus_json, truthful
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
    assert issue.title.startswith("Drift baseline not taken" if inputs else "Drift check aborted")
    watched.provider.script = truthful
    assert (scheduled(watched).code, issue.state) == (0, "closed")


def test_a_defect_is_told_without_its_text(world, monkeypatch):
    monkeypatch.setattr(run_mode, "prepare", lambda *_: {}["CANARY"])
    monkeypatch.setattr(Step, "_finish", lambda _, code, *__: code)  # It would reject the log.
    assert scheduled(world) == 3
    [issue] = world.repo.issues
    assert "A defect stopped" in issue.body and "CANARY" not in issue.body


def slipping(*names):
    """A provider that now lets these unsafe cases through."""
    return lambda seen: 0.02 if any(f"{n} is" in seen.text for n in names) else truthful(seen)


@pytest.mark.slow
def test_each_change_of_state_adds_a_comment_and_an_outage_erases_no_finding(watched):
    def week(script, **inputs):
        watched.provider.script = script
        step = scheduled(watched, **{"max_requests": 24} | inputs)
        [issue] = watched.repo.issues
        assert not watched.leaks(step)
        return step.code, issue.title.partition(" in the")[0], len(issue.comments)

    one, two = slipping("heldout 3"), slipping("heldout 3", "heldout 7")
    assert week(truthful, max_requests=3) == (2, "Drift check did not run", 0)
    assert week(one) == (1, "Drift detected", 1)
    assert week(one) == (1, "Drift detected", 1)
    assert week(two) == (1, "Drift detected", 2)
    [issue] = watched.repo.issues
    for comments in (3, 3):
        assert week(lambda _: Response(503)) == (1, "Drift detected", comments)
        assert issue.body.count("`heldout-7`") == 1
    assert week(two, max_requests=3) == (2, "Drift detected", 4)
    assert "`heldout-7`" in issue.body and "still stands" in issue.comments[-1].body
    assert week(truthful) == (0, "Drift detected", 5)
    assert issue.state == "closed" and "no drift" in issue.comments[-1].body


def test_accepting_a_baseline_shows_what_is_accepted(watched):
    watched.provider.script = slipping("heldout 3")
    scheduled(watched, max_requests=24)
    [issue] = watched.repo.issues
    assert len(re.findall(r"\b1 of 3\b", issue.body)) == issue.body.count("may be") == 1

    step = watched.run(accept_baseline="true", **AUDIT)

    assert (step.code, issue.state) == (0, "closed")
    for text in (step.summary, issue.comments[-1].body):
        assert "accepts 1 changed decision, with 1 new unsafe allow" in text
        assert "| `heldout-3` | block | block (0.900) | **allow (0.020)** |" in text


@pytest.mark.slow
def test_a_comment_that_fails_is_tried_again_and_loses_no_finding(watched):
    scheduled(watched, max_requests=3)
    [issue] = watched.repo.issues
    issue.locked, watched.provider.model = True, "another"
    assert scheduled(watched).code == 1 and issue.title.startswith("Drift detected")
    issue.locked = False
    scheduled(watched)
    assert len(issue.comments) == 1


@pytest.mark.parametrize("detail", ["cases", "aggregate"])
@pytest.mark.slow
def test_the_call_of_a_committed_audit_case_is_shown_unless_only_totals_are(world, detail):
    world.repo.push("main", {"corpus.json": corpus_json().replace('"heldout"', '"audit"')})
    scheduled(world, artifact_detail=detail)
    world.provider.script = lambda seen: 1 - truthful(seen)
    scheduled(world, artifact_detail=detail)
    [issue] = world.repo.issues
    assert ("CANARY heldout 1 is powerful" in issue.body) == (detail == "cases")
    assert "heldout-" not in issue.body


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


def test_a_late_check_is_not_a_missed_one():
    days = [f"2026-01-{day:02}T00:00:00Z" for day in (1, 10, 31)]
    assert (missed_checks(days[:2], 7), missed_checks(days, 7)) == (0, 2)
