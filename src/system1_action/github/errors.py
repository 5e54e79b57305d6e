"""Failures at GitHub. A message never holds a token, a signed address or a response body."""


class GitHubError(Exception):
    """A call did not succeed. The message is one line, safe to log and to publish."""


class Forbidden(GitHubError):
    """The token may not do this. The message names the permission that it needs."""


class NotFound(GitHubError):
    """It does not exist, has expired, is switched off, or is hidden from this token."""


class Conflict(GitHubError):
    """GitHub rejected a change: it exists already, someone was quicker, or it is not valid."""


class BrokenRule(Conflict):
    """A ruleset or a branch protection forbids the change, so another try is no use."""


class EmptyRepository(GitHubError):
    """It has no commit yet, and GitHub serves no git data until it has one."""


class Unavailable(GitHubError):
    """A server error, a lost connection or a rate limit outlasted the retries."""


class RateLimited(Unavailable):
    """GitHub did nothing, and asks to be left alone for `seconds`."""

    def __init__(self, message: str, *, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Unconfirmed(Unavailable):
    """A write got no clear answer, so it may or may not have happened."""


class BadArtifact(GitHubError):
    """One artifact is damaged or beyond the limits. Others may still be usable."""
