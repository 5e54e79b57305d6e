import pytest

from support.fake_github import FakeGitHub
from system1_action.github.client import Repository


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake


@pytest.fixture
def remote(github):
    return github.add_repository("octo/app")


@pytest.fixture
def pauses():
    return []


@pytest.fixture
def connect(github, remote, pauses):
    def connect(name=remote.name, **grants):
        token = github.token(**grants)
        return Repository(name, token=token, api_url=github.url, sleep=pauses.append)

    return connect


@pytest.fixture
def repo(connect):
    return connect()
