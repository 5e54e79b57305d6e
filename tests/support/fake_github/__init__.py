"""A strict stand-in for GitHub on loopback, for tests and for the processes that they start.

    with FakeGitHub() as github:
        repo = github.add_repository("octo/app")
        repo.push("topic", {"system1.toml": "seed = 1"})
        pull = repo.add_pull("topic")
        token = github.token(contents="read", pull_requests="write")
        github.fail("done-then-error", "POST", "/comments$")
        ...  # point the code under test at github.url
        assert len(pull.comments) == 1 and len(github.api_calls) <= 10

`FakeGitHub` holds tokens, faults and the log of calls. `FakeRepository` seeds and shows state.
`payloads` describes that state as GitHub would, which also serves to build event files.
"""

from . import payloads
from .git import Symlink
from .repository import BOT, FakeRepository, zip_of
from .server import FakeGitHub

__all__ = ["BOT", "FakeGitHub", "FakeRepository", "Symlink", "payloads", "zip_of"]
