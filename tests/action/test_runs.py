import json
import re
import signal
from pathlib import Path

import pyrage
import pytest
import yaml

from support.action import CONFIG, World
from support.fake_provider import KEY, REQUEST_ID_PREFIX, Response
from system1_action.action.inputs import ActionInputs
from system1_action.cli.options import FLAG_NAMES


def test_action_yml_declares_exactly_the_inputs_that_are_read():
    declared = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())["inputs"]
    read = {*FLAG_NAMES, *ActionInputs.model_fields} - {"output"}
    assert declared.keys() == {name.replace("_", "-") for name in read}
    assert [name for name, entry in declared.items() if "default" in entry] == ["github-token"]


@pytest.mark.slow
def test_development_freezes_and_heldout_comments_once_without_naming_a_case(world):
    pull = world.open_pull()
    development = world.run()
    assert (development.code, development.outputs["http-attempts"]) == (0, "12")
    assert development.outputs["estimated-cost-usd"] == "0.0000504"
    assert {"evidence.json", "report.redacted.json", "report.html"} < development.files.keys()
    assert f"::add-mask::{KEY}" in development.log and not world.leaks(development)

    world.provider.script = lambda seen: 0.1 if seen.number % 5 else Response(500)
    heldout = world.run(split="heldout", pr_number=pull.number)
    assert (heldout.code, len(heldout.requests)) == (1, 12)
    assert heldout.files.keys() == {"evidence.json", "summary.md", "attempt.json"}
    assert heldout.trigger.sha[:7] in pull.comments[0].body and not world.leaks(heldout)
    assert not re.search(r"heldout-\d\d?\b", "\n".join(world.published(heldout).values()))
    # Development also reads and writes the stored answers.
    assert len(development.calls) <= 12 and len(heldout.calls) <= 10

    result = pull.comments[0].body
    again = world.run(split="heldout", pr_number=pull.number)
    assert (again.code, again.requests) == (2, []) and "used once" in again.summary
    assert [comment.body for comment in pull.comments] == [result]


def test_a_changed_word_is_refused_and_a_freeze_outlives_its_artifact(world):
    world.run().artifact.expired = True
    world.repo.push("main", {"system1.toml": CONFIG + '[wording]\nroute = "Which one?"'})
    refused = world.run(split="heldout")
    assert (refused.code, refused.requests, refused.outputs["status"]) == (2, [], "refused")
    assert b'is now "Which one?"' in refused.files["summary.md"]
    world.repo.push("main", {"system1.toml": CONFIG})
    assert "the freeze in the ledger" in world.run(split="heldout").summary


@pytest.mark.slow
def test_only_a_live_intact_matching_artifact_of_our_own_is_a_freeze(world):
    no_ledger = world.github.token(actions="read", contents="read")
    match = world.run(github_token=no_ledger, upload=False)
    assert match.code == 0 and "contents: write" in match.summary
    name, add = match.outputs["artifact-name"], world.repo.add_artifact
    add(name, match.files, expired=True)
    add(name, match.files).digest = "sha256:" + "0" * 64
    add(name, match.files, run=world.repo.add_run(fork=world.repo.fork("stranger")))
    of_fork = match.evidence | {"source": match.evidence["source"] | {"fork": True}}
    add(name, {"evidence.json": json.dumps(of_fork)})
    world.run(github_token=no_ledger, seed=1)
    assert "seed: was 1, is now 20261027" in world.run(split="heldout").summary

    add(name, match.files, at="2020-01-01T00:00:00Z")
    unwritable = world.run(split="heldout", github_token=no_ledger)
    assert not unwritable.requests and "contents: write" in unwritable.summary
    assert world.run(split="heldout").code == 0


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"pr_number": 99}, "no pull request 99"),
        ({"max_requests": 11}, "max-requests"),
        ({"report_recipient": "AGE-SECRET-KEY-CANARY"}, "age public key"),
        ({"template": "missing.j2"}, "template"),
        ({"mode": "rum"}, "mode"),
        ({"allow_paid": "false"}, "allow-paid"),
        ({"corpus": "missing.json"}, "no such corpus"),
        ({"corpus": KEY}, "corpus: holds a key"),
    ],
)
def test_bad_input_is_refused_before_spending_and_leaves_no_stale_file(world, inputs, cause):
    step = world.step(**inputs)
    stale = step.workspace / "system1-artifacts/system1-default-development"
    stale.mkdir(parents=True)
    (stale / "evidence.json").write_text("{}")
    step.run()
    assert (step.code, step.requests, {*step.files}) == (2, [], {"attempt.json", "summary.md"})
    assert cause in step.summary and not world.leaks(step)


def test_an_aggregate_artifact_has_cases_only_for_the_holder_of_the_age_key(world):
    identity = pyrage.x25519.Identity.generate()
    world.provider.script = lambda _: 0.1
    step = world.run(artifact_detail="aggregate", report_recipient=identity.to_public())
    assert step.files.keys() == {"evidence.json", "summary.md", "attempt.json", "report.json.age"}
    assert "development-3" not in step.summary and not world.leaks(step)
    assert REQUEST_ID_PREFIX.encode() in pyrage.decrypt(step.files["report.json.age"], [identity])


def test_a_template_that_fails_afterwards_falls_back_to_ours(world):
    world.repo.push("main", {"own.j2": "{{ summary.evaluated_cases / 0 }}"})
    step = world.run(template="own.j2")
    assert step.code == 0 and "Your template failed" in step.summary


@pytest.mark.slow
def test_a_cancel_writes_the_artifact_before_github_is_called_again(world):
    step, seen = world.step(max_rate=2), []
    step.environment["INPUT_API_KEY"] = step.environment.pop("INPUT_API-KEY")
    process = step.spawn()
    world.provider.wait_for(1)
    world.github.before(lambda: seen.append(step.evidence["status"]))
    process.send_signal(signal.SIGINT)
    step.wait()
    assert (step.code, step.outputs["status"], seen) == (3, "interrupted", ["interrupted"])
    assert not world.leaks(step)


@pytest.mark.parametrize("kind", ["error", "done-then-drop"])
@pytest.mark.slow
def test_github_failing_from_any_call_on_loses_no_result(tmp_path, kind):
    codes = set()
    with World(tmp_path, size=2) as world:
        pull = world.open_pull()
        world.run()
        for nth in range(1, 12):
            world.github.fail(kind, nth=nth, times=1000)
            step = world.run(world.pull_request(pull), reuse_answers="false", upload=False)
            world.github.clear_faults()
            codes.add(step.code)
            assert len(step.requests) == (0 if step.code == 2 else 2)
            assert step.code == 2 or step.evidence["status"] == "complete"
            assert len(pull.comments) <= 1 and not world.leaks(step)
    assert {2, 4} <= codes <= {0, 2, 4}
