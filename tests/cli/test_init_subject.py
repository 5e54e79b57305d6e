"""`system1 init` in a Python project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.act_staging import read_yaml
from support.command import read, run, system1
from support.tools import ROOT
from system1_action.scaffold.choosing import OFFERED_SUBJECT
from system1_action.scaffold.files import DRIFT, GATE
from system1_action.settings.loading import load_settings

pytestmark = pytest.mark.usefixtures("scratch")

PROJECT = '[project]\nname = "app"\n'
EXTRAS = 'optional-dependencies = { dev = ["pytest", "LangChain"], agent = ["langchain>=1"] }'


def depend_on(package):
    Path("pyproject.toml").write_text(f'{PROJECT}dependencies = ["{package}"]')


def given(name):
    workflows = [read_yaml(path) for path in (GATE, DRIFT) if path.exists()]
    return {job["with"].get(name) for each in workflows for job in each["jobs"].values()}


def test_a_named_subject_and_corpus_run_as_they_are_written(provider, scratch):
    shutil.copy(ROOT / "examples/subjects/plain_agent.py", "agent.py")
    shutil.copy(ROOT / "corpus/system1-v1/corpus.json", "our cases.json")
    depend_on("httpx")

    printed = system1(
        "init", "--subject", "agent:build", "--corpus", str(scratch / "our cases.json")
    )

    assert "assumes that your guard asks finic" in printed.stdout
    assert load_settings({}).corpus == "our cases.json"
    assert (given("subject-install"), given("provider")) == ({"."}, {"finic"})
    assert not Path("system1-corpus.json").exists()
    assert run(provider).exit_code == 0
    assert read()["config"]["subject"] == "agent:build"


@pytest.mark.parametrize(
    ("files", "install"),
    [
        ({}, None),
        ({"setup.py": ""}, "."),
        ({"requirements.txt": "openai_agents==0.28"}, "requirements.txt"),
        ({"pyproject.toml": PROJECT + EXTRAS}, ".[agent]"),
        ({"pyproject.toml": f'{PROJECT}dependencies = ["langchain"]\n{EXTRAS}'}, "."),
        ({"pyproject.toml": PROJECT + 'optional-dependencies.rules = ["PyYAML"]'}, ".[rules]"),
        ({"pyproject.toml": PROJECT, "requirements.txt": "sphinx"}, "."),
        ({"pyproject.toml": "[tool.ruff]", "requirements.txt": "httpx"}, "requirements.txt"),
        ({"pyproject.toml": '[tool.poetry]\nname = "app"\ndependencies.langchain = "^1"'}, "."),
    ],
)
def test_every_job_installs_what_the_subject_needs(files, install):
    for name, text in (files | {"agent.py": "import yaml"}).items():
        Path(name).write_text(text)

    assert system1("init", "--subject", "agent:build").exit_code == 0

    assert given("subject-install") == {install}


@pytest.mark.parametrize(
    ("package", "provider"),
    [
        ("langchain-finic[middleware]==0.1.0a6", "finic"),
        ("langchain_typesafe", "systemone"),
        ("LangChain >= 1", "none"),
        ("openai-agents", "none"),
        ("pydantic-ai-slim[openai]", "none"),
        ("claude-agent-sdk", "none"),
    ],
)
def test_a_project_with_a_framework_is_offered_a_subject(package, provider):
    depend_on(package)

    printed = system1("init").stdout

    assert f"Fill in {OFFERED_SUBJECT}" in printed
    assert (load_settings({}).subject, given("provider")) == ("system1_subject:build", {provider})
    assert (len(read_yaml(GATE)["jobs"]) == 1) is (provider == "none") is (not DRIFT.exists())
    compile(OFFERED_SUBJECT.read_text(), OFFERED_SUBJECT, "exec")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("requirements.txt", "langchain".encode("utf-16"), "is not UTF-8"),
        ("pyproject.toml", b"[project", "is not valid TOML"),
        ("pyproject.toml", b"project = 1", "not as pip reads it"),
    ],
)
def test_a_list_of_packages_that_cannot_be_read_is_named(name, content, cause):
    Path(name).write_bytes(content)

    said = system1("init").stdout.splitlines()[0]

    assert name in said and cause in said


def test_a_named_provider_gets_the_built_in_guard_and_is_told_so():
    depend_on("langchain")

    printed = system1("init", "--provider", "local").stdout

    assert "depends on LangChain" in printed and "built-in guard" in printed
    assert not OFFERED_SUBJECT.exists()


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "is_taken"), [(None, True), (b"n\n", False), (b"\n", True)])
def test_it_asks_only_on_a_terminal(typed, is_taken):
    depend_on("langchain")
    theirs, ours = os.pipe() if typed is None else reversed(os.openpty())
    os.write(ours, typed or b"")  # It stays open, so a question with no answer would hang.

    output = theirs if typed else subprocess.DEVNULL
    command = [sys.executable, "-m", "system1_action", "init"]
    subprocess.run(command, stdin=theirs, stdout=output, check=True, timeout=60)

    os.close(ours), os.close(theirs)
    assert OFFERED_SUBJECT.exists() is is_taken


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "example", "last_line"),
    [
        ("langchain", "langchain_approval", "middleware = build()['guard']"),
        ("pydantic-ai", "pydantic_approval", ""),
        ("openai-agents", "openai_approval", "agent = build()['guard']"),
        ("claude-agent-sdk", "claude_permission", "options = build()"),
    ],
)
def test_the_offered_subject_is_refused_until_its_example_is_followed(package, example, last_line):
    depend_on(package)
    code = (ROOT / f"examples/subjects/{example}.py").read_text()
    Path("my_project.py").write_text(f"{code}\n{last_line}")
    command = system1("init").stdout.splitlines()[-1].split()[1:]
    unfilled = system1(*command)
    assert unfilled.exit_code == 2 and "NotImplementedError" in unfilled.stderr

    OFFERED_SUBJECT.write_text(re.sub(r"# (?=from |return )", "", OFFERED_SUBJECT.read_text()))

    assert system1(*command, "--output", "report.json").exit_code == 0
    assert {record["status"] for record in read()["records"]} == {"ok"}
