import re

import pytest

from support.act_staging import read_yaml
from support.tools import ROOT, lint_workflows, output_of, require

WORKFLOWS = sorted((ROOT / ".github/workflows").glob("*.yml"))
FAULTY = """
on: issue_comment
jobs:
  greet:
    runs-on: ubuntu-latest
    colour: red
    steps:
      - run: echo hello
"""
INJECTABLE = FAULTY.replace("    colour: red\n", "").replace(
    "hello", "${{ github.event.comment.body }}"
)


@pytest.mark.slow
def test_the_action_and_every_workflow_pass_the_linters():
    findings = lint_workflows(ROOT)

    assert not findings, "\n".join(findings)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("workflow", "linters"),
    [(FAULTY, {"actionlint", "check-jsonschema"}), (INJECTABLE, {"actionlint", "zizmor"})],
    ids=["unknown key", "injection"],
)
def test_the_linters_object_to_a_bad_workflow(tmp_path, workflow, linters):
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/bad.yml").write_text(workflow)

    assert {finding.partition(":")[0] for finding in lint_workflows(tmp_path)} >= linters


@pytest.mark.slow
def test_the_scripts_pass_shellcheck():
    scripts = [path for path in (ROOT / ".ci").iterdir() if path.is_file()]

    assert output_of(require("shellcheck"), *scripts) == ""


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_actions_are_pinned_and_no_shell_step_holds_an_expression(path):
    for job in read_yaml(path)["jobs"].values():
        for step in job.get("steps", []):
            assert "${{" not in step.get("run", "")
            assert re.fullmatch(r"\./.*|.+@[0-9a-f]{40}", step.get("uses", "./"))
