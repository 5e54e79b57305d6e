"""What `make generate` writes is current, and right."""

import importlib.util
import re
from typing import Annotated

import pytest
from pydantic import Field
from pydantic.fields import FieldInfo

from support.act_staging import read_yaml
from support.tools import ROOT
from system1_action.settings.marks import Mark

spec = importlib.util.spec_from_file_location("generate", ROOT / "scripts/generate.py")
generate = importlib.util.module_from_spec(spec)
spec.loader.exec_module(generate)

SECRETS = {"FINIC_API_KEY": "finic's", "TYPESAFE_API_KEY": "systemone's", "NEW_KEY": "new's"}


def test_no_generated_file_is_stale():
    assert [*generate.stale_files()] == [], "Run `make generate`."


def test_a_new_setting_reaches_what_its_marks_name_and_nothing_else(monkeypatch):
    field = FieldInfo.from_annotated_attribute(
        Annotated[bool, Mark.FILE | Mark.CHECK], Field(default=False, description="New.")
    )
    monkeypatch.setitem(generate.INPUTS, "brand_new", field)

    stale = generate.stale_files()

    workflows = {".github/workflows/evaluate.yml", ".github/workflows/check.yml"}
    assert stale.keys() == {"action.yml", "docs/workflows.md", *workflows}
    for name in workflows:
        # As a boolean it would arrive as false when unset, and override system1.toml.
        assert "      brand-new: { type: string }\n" in stale[name]
        kept = [line for line in stale[name].splitlines() if "brand-new" not in line]
        assert kept == (ROOT / name).read_text().splitlines()


def test_a_lost_marker_is_an_error_and_costs_no_text():
    text = "# generated: one\nold\nby hand\n# generated: two\n# end generated\n"

    with pytest.raises(SystemExit, match=r"some\.yml: has the regions"):
        generate.with_regions(text, {"one": list, "two": list}, name="some.yml")


def key_given(expression, provider, secrets, mode="run"):
    """Evaluates it as GitHub does, which compares text without regard to letter case."""
    python = re.search(r"\$\{\{(.*)\}\}", " ".join(expression.split()))[1]
    python = re.sub(r"secrets\.([\w-]+)", lambda name: repr(secrets.get(name[1], "")), python)
    python = python.replace("&&", "and").replace("||", "or")
    python = python.replace("inputs.provider", "provider").replace("env.SYSTEM1_MODE", "mode")
    return eval(python.strip(), {"provider": provider.lower(), "mode": mode})


@pytest.fixture(scope="module")
def choice():
    steps = read_yaml(ROOT / ".github/workflows/evaluate.yml")["jobs"]["run"]["steps"]
    return next(step for step in steps if step.get("id") == "system1")["with"]["api-key"]


@pytest.mark.parametrize(
    ("provider", "key"),
    [
        ("", "finic's"),
        ("finic", "finic's"),
        ("SystemOne", "systemone's"),
        (" systemone", ""),  # The action trims it, and once sent it finic's key.
        ("LOCAL", ""),
        ("unknown", ""),
    ],
)
def test_a_provider_gets_no_key_but_its_own(choice, provider, key):
    assert key_given(choice, provider, SECRETS) == key
    assert key_given(choice, provider, {n: v for n, v in SECRETS.items() if v != key}) == ""


def test_api_key_comes_first_and_goes_only_where_a_key_is_needed(choice):
    secrets = SECRETS | {"api-key": "given"}

    assert key_given(choice, "finic", secrets, mode="claim") == "given"
    assert key_given(choice, "local", secrets) == ""
    assert key_given(choice, "finic", secrets, mode="merge") == ""


@pytest.mark.parametrize("workflow", ["evaluate", "drift"])
def test_openais_key_is_a_variable_of_its_own_providers_and_never_the_api_key(workflow):
    job = next(iter(read_yaml(ROOT / f".github/workflows/{workflow}.yml")["jobs"].values()))
    step = next(step for step in job["steps"] if step.get("id") == "system1")
    variable, api_key = step["env"]["OPENAI_API_KEY"], step["with"]["api-key"]
    secrets = {"OPENAI_API_KEY": "openai's"}

    given = [name for name in (*generate.KEYS, "") if key_given(variable, name, secrets)]
    assert given == ["openai-chat", "openai-decisions"]
    assert key_given(api_key, "openai-chat", secrets) == ""
    assert key_given(api_key, "openai-chat", secrets | {"SYSTEM1_API_KEY": "any"}) == "any"
    if workflow == "evaluate":
        assert key_given(variable, "openai-chat", secrets, mode="record") == ""


def test_a_new_provider_gets_the_key_that_it_names(monkeypatch):
    monkeypatch.setitem(generate.KEYS, "new", "NEW_KEY")

    assert key_given("\n".join(generate.key_choice("finic")), "new", SECRETS) == "new's"
    assert "NEW_KEY:" in generate.declared_keys()
