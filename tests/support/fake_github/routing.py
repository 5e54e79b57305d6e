"""Requests, replies, and the table that maps GitHub's paths to handlers and permissions."""

import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

NOT_ACCESSIBLE = "Resource not accessible by integration"
ROUTES = []


@dataclass
class Call:
    """A logged request. `host` is `api`, `storage` or `test`; `status` is None if dropped."""

    host: str
    method: str
    path: str
    query: dict
    headers: dict = field(repr=False)
    data: bytes = field(repr=False)
    status: int | None = None
    response: Any = field(default=None, repr=False)
    injected: bool = False

    @property
    def body(self):
        return json.loads(self.data) if self.data else None


@dataclass
class Reply:
    status: int
    body: Any = None  # JSON, or bytes
    headers: dict = field(default_factory=dict)


class Rejected(Exception):
    def __init__(self, status, message="Not Found", headers=None):
        body = {"message": message, "documentation_url": "https://docs.github.com/rest"}
        self.reply = Reply(status, body, headers or {})


@dataclass
class Token:
    login: str
    grants: dict
    repositories: list | None

    def covers(self, repo):
        return self.repositories is None or repo.name in self.repositories

    def allows(self, repo, permission, level):
        if not self.covers(repo):
            return level == "read" and not repo.private
        return self.grants.get(permission) in (level, "write")


@dataclass
class Request:
    call: Call
    repo: Any
    token: Token

    def require(self, *permissions):
        """Any one of these will do: to read for a GET, and otherwise to write."""
        level = "read" if self.call.method == "GET" else "write"
        if not any(self.token.allows(self.repo, name, level) for name in permissions):
            raise Rejected(403, NOT_ACCESSIBLE)

    def body(self, *required):
        body = self.call.body or {}
        if any(body.get(name) is None for name in required):
            raise Rejected(422, "Invalid request.")
        return body

    def page(self, items, describe, *, key=None):
        query = self.call.query
        size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        shown = [describe(self.repo, item) for item in items[(number - 1) * size : number * size]]
        last = -(-len(items) // size)
        links = {"prev": number - 1} if number > 1 else {}
        links |= {"next": number + 1, "last": last} if number < last else {}
        url = self.repo.github.url + quote(self.call.path)
        link = ", ".join(
            f'<{url}?{urlencode(query | {"page": page})}>; rel="{name}"'
            for name, page in links.items()
        )
        body = {"total_count": len(items), key: shown} if key else shown
        return Reply(200, body, {"Link": link} if link else {})


def route(method, pattern, *permissions):
    """Serve `pattern`, below /repos/OWNER/NAME, to tokens with one of `permissions`."""

    def register(handler):
        ROUTES.append((method, re.compile(pattern), permissions, handler))
        return handler

    return register


def dispatch(request, path):
    for method, pattern, permissions, handler in ROUTES:
        if method == request.call.method and (match := pattern.fullmatch(path)):
            request.require(*permissions)
            reply = handler(request, request.repo, *match.groups())
            return reply if isinstance(reply, Reply) else Reply(200, reply)
    raise Rejected(404)


def found(value):
    if value is None:
        raise Rejected(404)
    return value
