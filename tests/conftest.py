import os

import pytest

from support.agents import offline_cache
from support.fake_provider import FakeProvider

_AMBIENT = (
    "GITHUB_",
    "INPUT_",
    "RUNNER_",
    "ACTIONS_",
    "FINIC_",
    "TYPESAFE_",
    "OPENAI_",
    "SYSTEM1_EVAL_",
    "SYSTEM1_API_KEY",
)


@pytest.fixture(autouse=True)
def _no_ambient_credentials(monkeypatch):
    """A developer's key or a runner's token must never reach a test."""
    for name in [*os.environ]:
        if name == "CI" or (name.startswith(_AMBIENT) and name != "GITHUB_OPENAPI"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True, scope="session")
def _no_agent_is_installed():
    """A cache that cannot be made, so that no test downloads an agent or uses a developer's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SYSTEM1_CACHE", f"{os.devnull}/cache")
        yield


@pytest.fixture
def hooks_alone(monkeypatch):
    """Judges a settings file in this process without its agent, for tests that are about hooks."""
    monkeypatch.setattr("system1_action.subjects.agents.opening._ASKED", {})


@pytest.fixture
def pinned_agents(tmp_path_factory, monkeypatch):
    """Lets the product ask the real Claude Code and Codex. Mark the test slow."""
    monkeypatch.setenv("SYSTEM1_CACHE", str(offline_cache(tmp_path_factory.mktemp("cache"))))


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def provider(scratch):
    with FakeProvider() as fake:
        yield fake
