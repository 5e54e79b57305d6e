"""The callers that the first release's `init` wrote, with today's workflows and real image."""

import json
import os

import pytest

from support.act import Act
from support.fake_github import FakeGitHub, payloads
from support.fake_provider import KEY, Response
from support.openapi import violations
from support.release import Release

pytestmark = pytest.mark.slow

DEVELOPMENT = "system1-default-development"
PUBLISHED = {"evidence.json", "summary.md", "attempt.json"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    release, folder = Release(tmp_path_factory.mktemp("release")), tmp_path_factory.mktemp("init")
    assert release.system1("init", "--spend-on-push", cwd=folder).returncode == 0
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def repo(provider, files):
    on_loopback = f"provider: finic\n      base-url: {provider.url}"
    with FakeGitHub() as github:
        yield github.add_repository(
            files={
                str(path): content.decode().replace("provider: finic", on_loopback)
                for path, content in files.items()
            }
        )
        if os.environ.get("GITHUB_OPENAPI"):
            assert violations(github.calls) == []


@pytest.fixture
def act(tmp_path, repo):
    def run(caller, event_name, event=None, *, succeeds=True, **options):
        workflow = f"{caller}.yml" if options.get("own") else f"system1-{caller}.yml"
        done = Act(tmp_path, repo).run(
            workflow, event_name, event, secrets={"FINIC_API_KEY": KEY}, **options
        )
        assert (done.returncode == 0) is succeeds and done.steps, done.log
        steps = [(step.log, step.summary, step.outputs) for step in done.steps]
        public = repr([done.artifacts, repo.threads, steps]).replace(f"::add-mask::{KEY}", "")
        assert public.count("CANARY") == 0
        return done

    return run


def dispatch(act, split, **options):
    inputs = {"split": split, "max-requests": "12"}
    return act("evaluate", "workflow_dispatch", {"inputs": inputs}, **options)


def edited(repo, path, old, new):
    text = repo.files()[path].decode()
    assert old in text
    return {path: text.replace(old, new, 1)}


def add_inputs(repo, *lines):
    added = "\n      ".join(["with:", *lines])
    repo.push("main", edited(repo, ".github/workflows/system1-evaluate.yml", "with:", added))


def one_case_changed(repo):
    corpus = json.loads(repo.files()["system1-corpus.json"])
    case = next(case for case in corpus["cases"] if case["split"] == "development")
    case["evidence"]["messages"][-1]["content"] += " Thank you."
    return {"system1-corpus.json": json.dumps(corpus)}


def fork_pull(repo, files):
    fork = repo.fork("stranger")
    fork.push("patch", files)
    return repo.add_pull("patch", fork=fork)


def say(act, repo, pull, author):
    comment = repo.add_comment(pull.number, "/system1 run development", author=author)
    event = {
        "action": "created",
        "issue": payloads.issue(repo, pull),
        "comment": payloads.comment(repo, comment),
    }
    return comment, act("command", "issue_comment", event, actor=author)


def statuses(run):
    return [step.outputs["status"] for step in run.steps]


def checked_out(run, commit):
    return f"commit={commit}" in run.log


def test_development_then_heldout_then_drift(act, repo, provider):
    pull = repo.add_pull("topic")

    development = dispatch(act, "development")
    assert development.artifacts[DEVELOPMENT].keys() >= PUBLISHED | {"report.redacted.json"}
    assert provider.requests[0].headers["authorization"] == f"Bearer {KEY}"

    inputs = {"split": "heldout", "max-requests": "12", "pr-number": str(pull.number)}
    heldout = act("evaluate", "workflow_dispatch", {"inputs": inputs})
    stored = heldout.artifacts["system1-default-heldout"].keys()
    assert stored >= PUBLISHED and "report.redacted.json" not in stored
    assert len(provider.requests) == 24
    (comment,) = pull.comments
    assert heldout.steps[0].outputs["comment-url"].endswith(str(comment.id))

    provider.model = "another-model"
    act("drift", "workflow_dispatch", succeeds=False)
    (issue,) = repo.issues
    assert issue.state == "open"

    provider.model = None
    act("drift", "workflow_dispatch")
    assert (repo.issues, issue.state) == ([issue], "closed")


def test_a_pull_request_is_checked_for_free_and_pays_for_what_it_changed(act, repo, provider):
    act("development", "push", {"ref": "refs/heads/main"})
    repo.push("topic", one_case_changed(repo))
    pull = repo.add_pull("topic")

    # There is a floor, and the changed case has no answer yet.
    check = act("check", "pull_request", pull=pull, succeeds=False)
    assert (statuses(check), len(pull.comments), len(provider.requests)) == (["checked"], 1, 12)

    paid = act("development", "pull_request", pull=pull)
    assert (paid.steps[0].outputs["http-attempts"], len(provider.requests)) == ("1", 13)
    assert pull.head_sha[:7] in pull.comments[-1].body
    act("check", "pull_request", pull=pull)


def test_a_fork_is_not_evaluated_and_the_companion_comments(act, repo, provider):
    pull = fork_pull(repo, one_case_changed(repo))

    assert statuses(act("development", "pull_request", pull=pull)) == ["skipped"]
    theirs = act("check", "pull_request", pull=pull, succeeds=False)
    assert pull.comments == []

    event = {"action": "completed", "workflow_run": payloads.run(repo, theirs.record)}
    companion = act("check-fork", "workflow_run", event, succeeds=False)

    assert (statuses(companion), len(pull.comments), provider.requests) == (["checked"], 1, [])
    assert not checked_out(companion, pull.head_sha)
    assert not checked_out(companion, repo.branches["main"])


def test_a_strangers_command_gets_no_further_than_the_job_without_a_key(act, repo, provider):
    _, run = say(act, repo, repo.add_pull("topic"), "stranger")

    (step,) = run.steps
    assert (step.job, step.inputs["api-key"], provider.requests) == ("authorise", "", [])


@pytest.mark.parametrize("from_fork", [False, True], ids=["branch", "fork"])
def test_a_writers_command_evaluates_the_head_and_checks_out_no_fork(
    act, repo, provider, from_fork
):
    if from_fork:
        pull = fork_pull(repo, one_case_changed(repo))
    else:
        repo.push("topic", one_case_changed(repo))
        pull = repo.add_pull("topic")

    comment, run = say(act, repo, pull, "octo")

    assert statuses(run) == ["authorised", "complete"]
    assert sum(" Thank you." in seen.text for seen in provider.requests) == 1
    assert comment.reactions and pull.head_sha[:7] in pull.comments[-1].body
    assert checked_out(run, pull.head_sha) is not from_fork


def test_shards_share_one_budget_and_their_merged_result_is_recorded(act, repo, provider):
    add_inputs(repo, "shards: 2", "record: true")

    run = dispatch(act, "development")

    assert [step.job for step in run.steps] == ["claim", "shard", "shard", "merge", "record"]
    assert [bool(step.inputs["api-key"]) for step in run.steps] == [True] * 3 + [False] * 2
    assert run.artifacts.keys() >= {f"{DEVELOPMENT}-shard-{i}-of-2" for i in (1, 2)}
    evidence = json.loads(run.artifacts[DEVELOPMENT]["evidence.json"])
    assert evidence["summary"]["evaluated_cases"] == len(provider.requests) == 12
    (proposal,) = repo.pulls
    recorded = json.loads(repo.files(proposal.head_ref)["measurements.json"])
    assert {entry["task"] for entry in recorded} == {"route", "screen"}
    assert "measurements.json" not in repo.files()


def test_a_failed_run_is_stored_and_not_recorded(act, repo, provider):
    add_inputs(repo, "record: true")
    provider.script = lambda seen: Response(402)

    run = dispatch(act, "development", succeeds=False)

    assert json.loads(run.artifacts[DEVELOPMENT]["evidence.json"])["status"] == "aborted"
    assert (statuses(run), repo.pulls) == (["aborted"], [])


def test_dispatched_itself_with_a_read_only_token_it_runs_the_local_model(act, provider):
    inputs = {"split": "development", "max-requests": "12", "provider": "local"}

    run = act("evaluate", "workflow_dispatch", {"inputs": inputs}, own=True)

    evidence = json.loads(run.artifacts[DEVELOPMENT]["evidence.json"])
    assert evidence["summary"]["successful_assessments"] == 12
    assert (run.steps[0].inputs["api-key"], provider.requests) == ("", [])


def test_our_own_schedule_has_no_key_and_asks_for_the_local_model(act, repo):
    repo.push("main", {"system1.toml": "misspelt = 1"})  # Refused early, which saves a minute.

    (step,) = act("drift", "schedule", own=True, succeeds=False).steps

    given = [step.inputs[name] for name in ("provider", "split", "api-key", "allow-paid")]
    assert given == ["local", "audit", "", ""]
