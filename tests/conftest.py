import os

import pytest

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
)


@pytest.fixture(autouse=True)
def _no_ambient_credentials(monkeypatch):
    """A developer's key or a runner's token must never reach a test."""
    for name in [*os.environ]:
        if name.startswith(_AMBIENT) and name != "GITHUB_OPENAPI":
            monkeypatch.delenv(name)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def provider(scratch):
    with FakeProvider() as fake:
        yield fake
