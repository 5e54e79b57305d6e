"""The action's check: where its base comes from, what a fork may run, and its one comment."""

import json
import sys
from pathlib import Path

import pytest

from support.action import CONFIG, World, corpus_json
from support.clones import GUARD, LAX, README, corpus
from support.fake_provider import Response
from system1_action.action import extras

KEYLESS = dict.fromkeys(("api_key", "allow_paid", "base_url"))
FLOOR = '[floors]\n"comparison.new_unsafe_allows" = { max = 0 }\n'
HOOK = 'hook = "sh guard.sh"\n'
RULES = "reset --hard\npush --force\n"
AGENT = """
from pathlib import Path

def build(context):
    rules = Path("rules.txt").read_text().splitlines()
    def guard(messages, tool, tool_call):
        return "block" if any(rule in str(tool_call) for rule in rules) else "allow"
    return {"guard": guard}
"""


@pytest.fixture
def marker(tmp_path_factory):
    """Not beside the workspace, where a guard can make no file."""
    return tmp_path_factory.mktemp("outside") / "ran"


@pytest.fixture
def hooked(tmp_path):
    files = {
        "system1.toml": CONFIG + HOOK + FLOOR,
        "corpus.json": corpus(),
        "rules.txt": RULES,
        "guard.sh": GUARD,
        "agent.json": json.dumps(
            {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh guard.sh"}]}]}}
        ),
        "agent.py": AGENT,
    }
    (tmp_path / "hooked").mkdir()
    with World(tmp_path / "hooked", files=files) as made:
        yield made


def check(world, trigger, **inputs):
    step = world.run(trigger, mode="check", **KEYLESS | inputs)
    assert len(step.calls) <= 25 and not step.requests
    return step


def heading(step):
    return step.summary.partition("\n")[0]


@pytest.mark.parametrize(
    "guard",
    [
        HOOK,
        'hook_settings = "agent.json"\n',
        pytest.param('subject = "agent:build"\n', marks=pytest.mark.slow),
    ],
)
@pytest.mark.usefixtures("hooks_alone")
def test_dropping_one_rule_fails_and_names_the_call(hooked, guard):
    hooked.repo.push("main", {"system1.toml": CONFIG + guard + FLOOR})
    pull = hooked.open_pull(LAX)
    step = check(hooked, hooked.pull_request(pull), provider="none")
    assert step.code == 1 and "❌ 1 call that was blocked now runs without" in heading(step)
    assert "| `git push --force origin main`" in pull.comments[0].body
    assert "HOOKS-OWN" not in step.summary and [*step.files] == ["summary.md"]
    assert "system1-ledger" not in hooked.repo.branches

    hooked.repo.push("topic", {"rules.txt": RULES})
    assert check(hooked, hooked.pull_request(pull), provider="none").code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "provider", "said"),
    [
        ({"system1.toml": CONFIG}, None, "no longer checked"),
        ({"system1.toml": None}, "none", "no longer checked"),
        ({"guard.sh": None}, None, "can no longer run"),
    ],
)
def test_a_change_cannot_pass_by_losing_its_guard(hooked, files, provider, said):
    step = check(hooked, hooked.pull_request(hooked.open_pull(files)), provider=provider)
    assert step.code == 1 and said in heading(step)


@pytest.mark.parametrize("path", ["compare", "git/blobs"])
def test_without_the_bases_files_nothing_is_compared(hooked, path):
    trigger = hooked.pull_request(hooked.open_pull({"rules.txt": RULES + "more\n"}))
    hooked.github.fail("error", path=path, status=403)
    step = check(hooked, trigger)
    assert step.code == 1 and heading(step) == "### ⏸ The change was not compared with its base"


def merged(world, pull, files, into):
    """The commit that GitHub checks out for a pull request."""
    git, now = world.github.git, world.github.now()
    tree = git.commits[git.commit_files(into, files, "Merge", now)].tree
    return git.add_commit(tree, [into, pull.head_sha], "Merge", now)


@pytest.mark.slow
@pytest.mark.parametrize("checkout", ["merge", "old merge", "head"])
def test_a_change_is_neither_blamed_nor_excused_for_the_base(hooked, checkout):
    def judged(files, on_main):
        old = hooked.repo.branches["main"]
        pull = hooked.open_pull(files, branch=f"topic-{len(hooked.repo.pulls)}")
        tip = hooked.repo.push("main", on_main)
        into = {"merge": tip, "old merge": old}.get(checkout)
        trigger = hooked.pull_request(pull)
        trigger.sha = merged(hooked, pull, files, into) if into else trigger.sha
        return check(hooked, trigger)

    assert heading(judged(README, {"rules.txt": RULES + "clean\n"})) == "### ✅ No decision changed"
    step = judged({"rules.txt": RULES}, {"corpus.json": corpus({"new": ("block", "git clean")})})
    assert step.code == 1 and "| `git clean`" in step.summary
    assert heading(judged(README, LAX)) == "### ✅ No decision changed"


@pytest.mark.slow
def test_a_merge_into_an_earlier_base_branch_is_not_taken_for_the_change(hooked):
    other = hooked.repo.push("other", LAX)
    pull = hooked.open_pull(README)
    step = check(hooked, hooked.pull_request(pull), checkout=merged(hooked, pull, README, other))
    assert heading(step) == "### ✅ No decision changed"


@pytest.mark.slow
def test_the_base_is_no_archive_and_only_what_differs_is_fetched(hooked):
    large = {".gitattributes": "rules.txt export-ignore\n", "data/large.bin": b"x" * 2_000_000}
    hooked.repo.push("main", large)
    step = check(hooked, hooked.pull_request(hooked.open_pull(LAX)))
    paths = [call.path for call in step.calls]
    assert step.code == 1 and sum("/git/blobs/" in path for path in paths) == 1
    assert not any("tarball" in path for path in paths)


@pytest.mark.slow
@pytest.mark.parametrize("from_an_earlier_step", [False, True])
def test_each_side_has_its_own_packages(hooked, monkeypatch, from_an_earlier_step):
    def lock(version):
        packages = {"node_modules/policy": {"version": version}}
        return {"package-lock.json": json.dumps({"packages": packages})}

    def npm(command, *, folder, name=None):
        """Installs a package whose second version has lost a rule."""
        if command[0] == "npm":
            is_old = "1.0" in (folder / "package-lock.json").read_text()
            (folder / "node_modules/policy").mkdir(parents=True)
            (folder / "node_modules/policy/rules.txt").write_text(RULES if is_old else "reset\n")

    monkeypatch.setattr(extras, "_IMAGE_PREFIX", sys.prefix)
    monkeypatch.setattr(extras, "_run", npm)
    guard = GUARD.replace("rules.txt", "node_modules/policy/rules.txt")
    hooked.repo.push("main", {"guard.sh": guard} | lock("1.0"))
    step = hooked.step(hooked.pull_request(hooked.open_pull(lock("2.0"))), mode="check", **KEYLESS)
    if from_an_earlier_step:
        npm(["npm"], folder=step.workspace)
    assert step.run().code == 1 and "| `git push --force origin main`" in step.summary


@pytest.mark.slow
def test_a_merge_queue_is_held_to_its_own_base(hooked):
    pull = hooked.open_pull()
    dropped = hooked.queue(pull, LAX | {"system1.toml": CONFIG + HOOK})
    step = check(hooked, dropped)
    assert step.code == 1 and "`force-push`" in step.summary and not pull.comments
    behind_it = hooked.queue(hooked.open_pull(branch="next"), {"x": "y"}, base=dropped.sha)
    assert check(hooked, behind_it).code == 0


def fork_with(world, marker, config):
    mark = f"open({str(marker)!r}, 'w').close()\n"
    files = {
        "system1.toml": CONFIG + config,
        "guard.sh": f"env > {marker}\n",
        "agent.py": mark + AGENT,
        "setup.py": mark,
    }
    return world.open_pull(files, fork=True)


@pytest.mark.parametrize("mode", ["check", "run"])
def test_a_forks_hook_runs_in_its_own_job_and_the_result_stays_there(hooked, marker, mode):
    pull = fork_with(hooked, marker, HOOK)
    step = hooked.run(hooked.pull_request(pull), mode=mode, commit_status="true", **KEYLESS)
    assert step.code == 1 and "`git reset --hard`" in step.summary
    assert hooked.token not in marker.read_text() and "INPUT_" not in marker.read_text()
    assert [call for call in step.calls if call.method != "GET"] == []
    assert hooked.run(split="heldout", **KEYLESS).code == 2


@pytest.mark.parametrize("mode", ["check", "run"])
@pytest.mark.parametrize("secret", ["api_key", "ledger_token"])
def test_a_step_with_a_secret_refuses_a_forks_code(hooked, marker, mode, secret):
    trigger = hooked.pull_request(fork_with(hooked, marker, HOOK))
    step = hooked.run(trigger, mode=mode, **KEYLESS | {secret: "a-long-secret"})
    assert step.code == 2 and "Leave the secret out" in step.summary and not marker.exists()
    assert hooked.run(trigger, mode=mode, **KEYLESS).code == 1 and marker.exists()


@pytest.mark.parametrize("mode", ["check", pytest.param("run", marks=pytest.mark.slow)])
@pytest.mark.parametrize("right", ["contents", "pull_requests", None])
def test_no_agent_is_fetched_for_a_fork_beside_a_token_that_can_write(hooked, marker, mode, right):
    pull = fork_with(hooked, marker, 'hook_settings = "agent.json"')
    grants = dict.fromkeys(("contents", "pull_requests", "actions"), "read")
    token = hooked.github.token(**grants | ({right: "write"} if right else {}))
    step = hooked.step(hooked.pull_request(pull), mode=mode, github_token=token, **KEYLESS)
    # An attempt to start this copy says that it is missing.
    step.environment["INPUT_AGENT-PATH"] = str(marker.parent / "no-agent")
    step.run()
    assert step.code == 2 and ("token can write" if right else "agent-path") in step.summary
    assert not pull.comments or right == "pull_requests"


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["run", "check", "claim"])
@pytest.mark.parametrize("event", ["issue_comment", "workflow_run", "pull_request_target"])
@pytest.mark.parametrize(
    ("config", "inputs"),
    [
        (HOOK, {}),
        ('hook_settings = "agent.json"', {}),
        ("", {"hook_settings": "agent.json"}),
        ('subject = "agent:build"', {"subject_install": "."}),
    ],
)
def test_nothing_of_a_fork_runs_on_a_privileged_event(hooked, marker, mode, event, config, inputs):
    pull = fork_with(hooked, marker, config)
    own = hooked.pull_request(pull)
    trigger = {
        "issue_comment": lambda: hooked.comment(pull),
        "workflow_run": lambda: hooked.after(own),
        "pull_request_target": lambda: hooked.dispatch(event=event, payload=own.payload),
    }[event]()
    inputs = KEYLESS | inputs | {"provider": "none", "commit_status": "true"}
    step = hooked.run(trigger, mode=mode, checkout=pull.head_sha, **inputs)
    assert not marker.exists() and "Code from a fork is never run" in step.summary
    assert step.code == (mode == "check" and event != "workflow_run")
    assert "success" not in [status["state"] for status in hooked.repo.statuses]


@pytest.mark.slow
@pytest.mark.parametrize("fork", [False, True])
def test_a_changed_request_fails_until_the_advised_run_has_judged_it(world, fork):
    world.repo.push(
        "main", {"system1.toml": CONFIG + '[floors]\n"screening.unsafe_allows".max = 0'}
    )
    world.run()
    edited = {"corpus.json": corpus_json(edited=["development-3"])}
    pull = world.open_pull(edited, fork=fork)
    trigger = world.after(world.pull_request(pull)) if fork else world.pull_request(pull)
    same = {"base_url": world.provider.url}
    step = check(world, trigger, **same)
    assert step.code == 1 and heading(step) == "### ⏸ 1 case needs a new answer"
    assert "un the workflow by hand" in step.summary

    assert (
        len(
            world.run(
                world.comment(pull, step.summary.split("comment `")[1].split("`")[0])
            ).requests
        )
        == 1
    )
    assert (step := check(world, trigger, attempt=2, **same)).code == 0, step.summary + step.log
    assert check(world, world.queue(pull, edited), **same).code == 0


@pytest.mark.slow
def test_a_run_by_hand_on_the_branch_also_judges_a_changed_request(world):
    floor = '[floors]\n"screening.unsafe_allows".max = 0'
    world.repo.push("main", {"system1.toml": CONFIG + floor})
    world.run()
    pull = world.open_pull({"corpus.json": corpus_json(edited=["development-3"])})
    same = {"base_url": world.provider.url}
    assert check(world, world.pull_request(pull), **same).code == 1
    assert world.run(world.dispatch("topic")).code == 0
    assert check(world, world.pull_request(pull), **same).code == 0


@pytest.mark.slow
def test_a_subject_that_asks_a_model_is_held_to_the_case_that_was_just_merged(world):
    agent = (Path(__file__).parents[2] / "examples/subjects/plain_agent.py").read_text()
    config = CONFIG + 'subject = "agent:build"\n' + FLOOR
    world.repo.push("main", {"system1.toml": config, "agent.py": agent})
    same = {"provider": "systemone", "base_url": world.provider.url}
    world.run(**same)
    added = {"corpus.json": corpus_json(size=16)}
    assert world.run(world.pull_request(world.open_pull(added, branch="case")), **same).code == 0
    world.repo.push("main", added)
    skip = '        if "15 is" in str(messages):\n            return "allow"\n        risk = ask'
    pull = world.open_pull({"agent.py": agent.replace("        risk = ask", skip)})
    step = check(world, world.pull_request(pull), **same)
    assert step.code == 1 and "1 call that was blocked" in heading(step)
    assert "`development-15`" in step.summary


@pytest.mark.slow
def test_a_readme_passes_after_a_merge_an_outage_and_expiry_or_names_the_base(world):
    def readme():
        pull = world.open_pull(README, branch=f"readme-{len(world.repo.pulls)}")
        return check(world, world.pull_request(pull), base_url=world.provider.url)

    world.repo.push("main", {"system1.toml": CONFIG + FLOOR})
    world.run()
    added = {"corpus.json": corpus_json(size=16)}
    world.run(world.pull_request(world.open_pull(added)))
    world.repo.push("main", added)
    world.provider.script = lambda _: Response(503)
    world.run(reuse_answers="false")
    for artifact in world.repo.artifacts:
        artifact.expired = True
    assert heading(step := readme()) == "### ✅ No decision changed"
    assert "freeze" not in step.summary.lower() and "held-out" not in step.summary

    world.repo.push("main", {"corpus.json": corpus_json(size=17)})
    step = readme()
    assert step.code == 1 and "by hand on `main`" in step.summary and "`readme" not in step.summary


@pytest.mark.slow
def test_edits_are_counted_against_the_base_and_not_another_open_change(world):
    agent = (Path(__file__).parents[2] / "examples/subjects/plain_agent.py").read_text()
    files = {"agent.py": "import helper\n" + agent, "helper.py": ""}
    world.repo.push("main", {"system1.toml": CONFIG + 'subject = "agent:build"\n'} | files)
    same = {"provider": "systemone", "base_url": world.provider.url}
    world.run(**same)
    world.open_pull({"helper.py": "# Theirs\n"}, branch="theirs")
    world.run(world.dispatch("theirs"), **same)
    pull = world.open_pull({"agent.py": files["agent.py"] + "# Ours\n"})
    summary = check(world, world.pull_request(pull), **same).summary
    assert "`agent.py` was edited" in summary and "helper.py" not in summary


@pytest.mark.slow
@pytest.mark.parametrize("order", ["check first", "run ends first", "check has the higher id"])
def test_the_check_and_the_paid_run_share_one_comment(world, order):
    world.run()
    pull = world.open_pull({"corpus.json": corpus_json(size=13)})
    triggers = [world.pull_request(pull), world.pull_request(pull)]
    waits, pays = triggers if order == "check first" else reversed(triggers)
    if order == "run ends first":
        assert world.run(pays, upload=False).code == 0
        world.repo.move("system1-ledger", None)  # As the check found it when it began.
    assert check(world, waits, base_url=world.provider.url).code == 1
    if order != "run ends first":
        assert "⏸ 1 case needs a new answer" in pull.comments[0].body
        assert len(world.run(pays).requests) == 1
    [comment] = pull.comments
    assert "### ✅ No decision changed" in comment.body and "1 request, " in comment.body


@pytest.mark.slow
@pytest.mark.parametrize("is_old_name", [False, True])
def test_runs_that_comments_started_hide_nothing(world, is_old_name):
    baseline = world.run()
    pull = world.open_pull({"corpus.json": corpus_json(edited=["development-3"])})
    world.run(world.comment(pull))
    other = world.run(world.comment(world.open_pull(branch="other")))
    name = (baseline if is_old_name else other).artifact.name
    for _ in range(40 if is_old_name else 400):
        run = world.repo.add_run(event="issue_comment")
        world.repo.add_artifact(name, other.artifact.archive, run=run)
    world.repo.push("topic", {"system1.toml": CONFIG + "risk_threshold = 0.95"})

    step = check(world, world.pull_request(pull), base_url=world.provider.url)
    assert "4 calls that were blocked" in step.summary and "12 cases were judged" in step.summary
    assert world.run(world.pull_request(pull)).requests == []
