"""The one way to call GitHub: typed answers, paging, bounded retries and safe errors."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, reduce
from operator import getitem
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import quote, urlsplit

import requests
import tenacity
from github import Auth, Github
from github.Requester import Requester
from pydantic import AliasPath, BaseModel, Field, TypeAdapter

from system1_action.core.errors import Refusal
from system1_action.github.errors import (
    BrokenRule,
    Conflict,
    EmptyRepository,
    Forbidden,
    GitHubError,
    NotFound,
    RateLimited,
    Unavailable,
    Unconfirmed,
)

ATTEMPTS = 5
MAX_PAGES = 100
MAX_REDIRECTS = 3
PATIENT_SECONDS = 900
TIMEOUT_SECONDS = 30
_PLAIN_WORDS = r"([A-Za-z]{1,20}[,.]? ){0,30}[A-Za-z]{1,20}\.?"
_JSON = "application/vnd.github+json"

T = TypeVar("T")
Fields = Mapping[str, Any] | None


class Resource(BaseModel, frozen=True, populate_by_name=True):
    """The fields that we use of something that GitHub describes."""


def at(path: str, default: Any = ...) -> Any:
    """A field of a `Resource` that GitHub keeps elsewhere, such as under `head.sha`."""
    return Field(default, validation_alias=AliasPath(*path.split(".")))


class Response(NamedTuple):
    """A successful response. Header names are in lower case."""

    call: str
    headers: Mapping[str, str]
    text: str

    def parse(self, shape: type[T], *path: str) -> T:
        """The body, or the field that `path` leads to."""
        try:
            body = json.loads(self.text)
            return TypeAdapter(shape).validate_python(reduce(getitem, path, body))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise GitHubError(
                f"The answer to {self.call} is not what GitHub's API sends. Check the API address."
            ) from None


class Repository:
    """One repository as one token sees it. Making it calls nothing; use it from one thread.

    `name` is `OWNER/NAME`, and `api_url` is what a runner has in `GITHUB_API_URL`. A call is
    tried up to `ATTEMPTS` times. All pauses of this object together last at most
    `max_wait_seconds`; a rate limit that asks for more fails at once.
    """

    def __init__(
        self,
        name: str,
        *,
        token: str,
        api_url: str,
        max_wait_seconds: float = 180,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        if not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", name, re.ASCII):
            raise Refusal(f"{name!r} is not a GitHub repository. Write it as OWNER/NAME.")
        if not re.fullmatch(r"[!-~]+", token.strip()):
            raise Refusal("The GitHub token is empty or malformed. Check `github-token`.")
        if not re.fullmatch(r"https?://[\w.-]+(:\d{1,5})?(/[\w./-]*)?", api_url):
            raise Refusal("GitHub's API address must be a plain URL, as in GITHUB_API_URL.")
        self.name = name
        self.owner = name.partition("/")[0]
        self.calls = 0
        """So far, without retries."""
        self._sleep = sleep
        self._wait_left = max_wait_seconds
        self._is_patient = False
        self._api_url = api_url.rstrip("/")
        # PyGithub's own retries repeat writes, and its objects fetch missing fields unasked.
        self._requester = Github(
            auth=Auth.Token(token.strip()),
            base_url=self._api_url,
            timeout=TIMEOUT_SECONDS,
            retry=None,
            lazy=True,
            seconds_between_requests=None,
            seconds_between_writes=None,
            user_agent="system1-action",
        ).requester

    @cached_property
    def login(self) -> str:
        """Who the token writes as. Asked once, by GraphQL: `GET /user` refuses app tokens."""
        query = {"query": "query { viewer { login } }"}
        url = self._requester.graphql_url
        answer = self._call("POST", url, "metadata: read", body=query, repeatable=True)
        return answer.parse(str, "data", "viewer", "login")

    @cached_property
    def default_branch(self) -> str:
        """The default branch's name. Asked once."""
        return self.get("", needs="metadata: read").parse(str, "default_branch")

    def get(self, path: str, *, needs: str, query: Fields = None, accept: str = _JSON) -> Response:
        """Read `path`, below the repository. `needs` is the permission to name on a 403."""
        url = _url(self.name, path)
        return self._call("GET", url, needs, query=query, accept=accept, repeatable=True)

    def location(self, path: str, *, needs: str) -> str:
        """The address on another host to which `path` leads."""
        answer = self._call("GET", _url(self.name, path), needs, repeatable=True, leads_away=True)
        return answer.headers.get("location", "")

    def pages(
        self, path: str, *, needs: str, query: Fields = None, repository: str | None = None
    ) -> Iterator[Response]:
        """Each page of a list, fetched when it is reached, here or in another `repository`."""
        url = _url(repository or self.name, path)
        query = {**(query or {}), "per_page": 100}
        for _ in range(MAX_PAGES):
            answer = self._call("GET", url, needs, query=query, repeatable=True)
            yield answer
            links = requests.utils.parse_header_links(answer.headers.get("link", ""))
            following = [link["url"] for link in links if link.get("rel") == "next"]
            if not following:
                return
            # Only the query is taken, so that a link cannot lead the token elsewhere.
            url, query = f"{url.partition('?')[0]}?{urlsplit(following[0]).query}", None
        raise GitHubError(f"{answer.call} lists more than {MAX_PAGES * 100:,} entries.")

    def write(
        self,
        method: Literal["POST", "PATCH", "PUT", "DELETE"],
        path: str,
        body: Fields = None,
        *,
        needs: str,
        repeatable: bool = False,
    ) -> Response:
        """Change something. Unless doing it twice is harmless, doubt raises `Unconfirmed`."""
        return self._call(method, _url(self.name, path), needs, body=body, repeatable=repeatable)

    def retry(
        self, step: Callable[[], T], *, on: type[GitHubError] | tuple[type[GitHubError], ...]
    ) -> T:
        """Run `step` again after these errors, so a step that writes must look first."""
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(on)
            & tenacity.retry_if_not_exception_type(BrokenRule),
            wait=_pause_before_retry,
            stop=lambda state: (
                (state.attempt_number >= ATTEMPTS and not self._is_patient)
                or state.upcoming_sleep > self._wait_left
            ),
            sleep=self._pause,
            reraise=True,
        )(step)

    @contextmanager
    def patiently(self) -> Iterator[None]:
        """For what has been paid for: any number of tries, with pauses of their own."""
        usual, self._wait_left, self._is_patient = self._wait_left, PATIENT_SECONDS, True
        try:
            yield
        finally:
            self._wait_left, self._is_patient = usual, False

    def _pause(self, seconds: float) -> None:
        self._wait_left -= seconds
        self._sleep(seconds)

    def _call(
        self,
        method: str,
        url: str,
        needs: str,
        *,
        repeatable: bool,
        query: Fields = None,
        body: Fields = None,
        accept: str = _JSON,
        leads_away: bool = False,
    ) -> Response:
        call = f"{method} {urlsplit(url).path}"
        self.calls += 1
        no_answer = Unavailable if repeatable else Unconfirmed

        def attempt(url: str = url, query: Fields = query, redirects: int = 0) -> Response:
            try:
                status, headers, text = self._requester.requestJson(
                    method, url, dict(query or {}), {"Accept": accept}, body
                )
            except requests.RequestException:
                advice = _advice_on_silence(self._api_url)
                raise no_answer(f"GitHub did not answer {call}. {advice}") from None
            except (AssertionError, RuntimeError):  # how PyGithub declines a redirect
                raise _redirected(call) from None
            if status >= 500:
                raise no_answer(f"GitHub answered {status} to {call}. Try again later.")
            answer = Response(call, headers, text)
            if status >= 400:
                raise _rejection(status, answer, needs)
            if 200 <= status < 300 or (status == 302 and leads_away):
                return answer
            # A repository that was renamed or moved answers so, and has done nothing yet.
            moved_to = headers.get("location", "") if status in (307, 308) else ""
            if redirects == MAX_REDIRECTS or not moved_to.startswith(f"{self._api_url}/"):
                raise _redirected(call)
            return attempt(moved_to, None, redirects + 1)

        return self.retry(attempt, on=Unavailable if repeatable else RateLimited)


def _url(repository: str, path: str) -> str:
    # HTTP libraries resolve these, which would turn a branch or file name into another call.
    if {".", ".."} & set(path.split("/")):
        raise Refusal(f"{path!r} has a '.' or '..' part, which no name at GitHub can have.")
    return quote(f"/repos/{repository}{path}")


def _advice_on_silence(api_url: str) -> str:
    proxies = requests.utils.get_environ_proxies(api_url)
    scheme = next((name for name in (urlsplit(api_url).scheme, "all") if name in proxies), None)
    if scheme:
        return f"Check the proxy that {scheme.upper()}_PROXY names, or try again later."
    return "Try again later."


def _redirected(call: str) -> GitHubError:
    return GitHubError(
        f"{call} was redirected to where it is not followed. Check the API address, and give a "
        "repository that has moved by its new name."
    )


def _pause_before_retry(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, RateLimited):
        return error.seconds
    return tenacity.wait_exponential_jitter(max=60, jitter=0.5)(state)


def _rejection(status: int, answer: Response, needs: str) -> GitHubError:
    try:
        reason = answer.parse(str, "message")
    except GitHubError:
        reason = ""
    # Only plain words are passed on: anything else might be a secret, markup or a log command.
    shown = f" ({reason})" if re.fullmatch(_PLAIN_WORDS, reason) else ""
    problem = f"GitHub answered {status} to {answer.call}{shown}."
    if status in (403, 429) and (seconds := _rate_limit_wait(status, answer.headers, reason)):
        return RateLimited(
            f"{problem} Its rate limit lifts in about {seconds:.0f} s.", seconds=seconds
        )
    if re.search("rule violations|protected branch", reason, re.IGNORECASE):
        rules = [
            line.rstrip(".") for line in reason.splitlines() if re.fullmatch(_PLAIN_WORDS, line)
        ]
        return BrokenRule(
            f"GitHub answered {status} to {answer.call}: a rule protects the branch "
            f"({'. '.join(rules[:5]) or 'not named'}). Leave the branch out of that ruleset or "
            "protection, or name another."
        )
    if "repository is empty" in reason.lower():
        return EmptyRepository(f"{problem} Add a first commit.")
    if status == 401:
        return Forbidden(f"{problem} The token is wrong or has expired.")
    if status == 403:
        fix = "Unlock the conversation." if "locked" in reason else f"It needs `{needs}`."
        return Forbidden(f"{problem} {fix}")
    if status in (404, 410):
        return NotFound(f"{problem} Check that it exists and that the token can see it.")
    return Conflict(problem) if status in (409, 422) else GitHubError(problem)


def _rate_limit_wait(status: int, headers: Mapping[str, str], reason: str) -> float | None:
    retry_after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if retry_after.isdecimal():
        return max(float(retry_after), 1)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    # A secondary limit can come as a 403 with neither header, so only its words tell it.
    return 60 if status == 429 or Requester.isRateLimitError(reason) else None
