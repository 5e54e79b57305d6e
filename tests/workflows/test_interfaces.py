"""No linter looks across repositories, so callers, workflows and the action are matched here."""

import json
import re

import pytest
from ruamel.yaml import YAML

from support.act_staging import read_yaml
from support.tools import ROOT
from system1_action.scaffold.choosing import Choice
from system1_action.scaffold.files import Options, starter_files
from system1_action.settings.declared import Settings

ACTION = read_yaml(ROOT / "action.yml")
OURS = {path.name: read_yaml(path) for path in (ROOT / ".github/workflows").glob("*.yml")}
REUSABLE = ["check.yml", "command.yml", "drift.yml", "evaluate.yml"]
LEVELS = ["none", "read", "write"]


def interface(name, part):
    return OURS[name]["on"]["workflow_call"].get(part, {})


def action_steps(name):
    steps = [step for job in OURS[name]["jobs"].values() for step in job.get("steps", [])]
    return [step for step in steps if step["uses"] == "./.system1-action"]


def calling_jobs():
    options = Options(fork_comments=True, comment_commands=True, subject_install=".")
    agents = {"hook_settings": [".claude/settings.json", ".codex/rules/a.rules"]}
    texts = [
        content.decode()
        for guard in ({"provider": "finic"}, {"provider": "local"}, agents)
        for path, content in starter_files(Choice(Settings(**guard)), options).items()
        if path.suffix == ".yml"
    ]
    for page in (ROOT / "README.md", ROOT / "docs/workflows.md"):
        texts += re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    workflows = [*OURS.values(), *map(YAML(typ="safe").load, texts)]
    jobs = [job for each in workflows for job in each.get("jobs", {}).values()]
    return [job for job in jobs if any(name in job.get("uses", "") for name in REUSABLE)]


def test_evaluate_offers_every_input_of_the_action():
    set_by_the_workflow = {"mode", "shard", "api-key", "github-token", "ledger-token"}
    for_self_hosted_runners = {"state", "agent-path"}
    for_a_job_after_several_suites = {"compare"}

    missing = ACTION["inputs"].keys() - interface("evaluate.yml", "inputs").keys()

    assert missing == set_by_the_workflow | for_self_hosted_runners | for_a_job_after_several_suites


@pytest.mark.parametrize("name", REUSABLE)
def test_each_input_reaches_the_action_under_its_own_name(name):
    own = {"environment", "record", "command-ref", "timeout-minutes", "shards"}
    own |= {"provider", "max-requests"} if name == "drift.yml" else set()
    inputs = {key: spec for key, spec in interface(name, "inputs").items() if key not in own}

    assert action_steps(name)
    for step in action_steps(name):
        assert step["with"].keys() <= ACTION["inputs"].keys()
        assert {key: step["with"][key] for key in inputs} == {
            key: f"${{{{ inputs.{key} }}}}" for key in inputs
        }
    # An unset number would arrive as 0, which is a budget and a threshold.
    assert all(spec["type"] != "number" for spec in inputs.values())
    read = re.findall(r"steps\.system1\.outputs\.([\w-]+)", json.dumps(OURS[name]))
    assert set(read) <= ACTION["outputs"].keys()


@pytest.mark.parametrize("name", REUSABLE)
def test_it_calls_no_other_workflow_and_so_works_at_an_annotated_tag(name):
    assert not any("uses" in job for job in OURS[name]["jobs"].values())


@pytest.mark.parametrize("name", REUSABLE)
def test_all_that_it_takes_is_used(name):
    jobs = json.dumps(OURS[name]["jobs"])

    for part in ("inputs", "secrets"):
        assert all(f"{part}.{each}" in jobs for each in interface(name, part))


def test_callers_pass_a_key_under_its_own_name_so_that_an_environments_arrives():
    passed = [pair for job in calling_jobs() for pair in job.get("secrets", {}).items()]

    assert passed
    assert all(value == f"${{{{ secrets.{name} }}}}" for name, value in passed)


def test_the_manual_names_only_a_ref_that_exists():
    text = "".join(page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))

    assert set(re.findall(r"system1-action(?:/\S+\.yml)?@([a-z][\w.]*)", text)) <= {
        "main",
        "sha256",
    }


def test_every_caller_gives_what_the_workflow_takes_and_grants_what_it_needs():
    jobs = calling_jobs()

    assert len(jobs) > 15
    for job in jobs:
        name = re.search(r"\w+\.yml", job["uses"])[0]
        assert job.get("with", {}).keys() <= interface(name, "inputs").keys()
        assert job.get("secrets", {}).keys() <= interface(name, "secrets").keys()
        for called in OURS[name]["jobs"].values():
            for scope, level in called.get("permissions", {}).items():
                assert LEVELS.index(level) <= LEVELS.index(job["permissions"].get(scope, "none"))


@pytest.mark.parametrize("name", REUSABLE)
def test_jobs_end_and_have_no_shell_step_or_stored_credential(name):
    for job in OURS[name]["jobs"].values():
        assert "uses" in job or "timeout-minutes" in job
        for step in job.get("steps", []):
            assert "run" not in step
            if step["uses"].startswith("actions/checkout"):
                assert step["with"]["persist-credentials"] is False


@pytest.mark.parametrize("name", ["check.yml", "command.yml"])
def test_what_a_stranger_can_start_has_no_key_queue_or_environment(name):
    assert not re.search(r"(?i)api.key|concurrency|environment", json.dumps(OURS[name]))


@pytest.mark.parametrize("name", ["drift.yml", "evaluate.yml"])
def test_a_newer_run_cancels_no_paid_one(name):
    concurrency = OURS[name]["concurrency"]

    assert (concurrency["cancel-in-progress"], concurrency["queue"]) == (False, "max")
