"""The fake's two hosts, its tokens, its faults and its log."""

import itertools
import json
import re
import secrets
import socketserver
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from . import api_actions, api_git, api_threads  # noqa: F401 (importing registers the routes)
from .faults import Trap, failure
from .git import GitObjects
from .repository import BOT, FakeRepository
from .routing import NOT_ACCESSIBLE, Call, Rejected, Reply, Request, Token, dispatch

PERMISSIONS = ("actions", "contents", "issues", "pull_requests", "statuses")


class FakeGitHub:
    """Serves inside a `with` block, one call at a time.

    `url`, `graphql_url` and `server_url` are a runner's `GITHUB_API_URL`, `GITHUB_GRAPHQL_URL`
    and `GITHUB_SERVER_URL`. With `enterprise`, the API lies under /api/v3. `calls` logs both
    hosts; clear it at will.
    """

    def __init__(self, *, enterprise=False):
        self.repositories = {}
        self._former_names = {}
        self.git = GitObjects()
        self.calls = []
        self.signed = {}
        self.next_id = itertools.count(1001).__next__
        self._tokens = {}
        self._traps = []
        self._clock = datetime.now(UTC) - timedelta(hours=1)
        self._lock = threading.Lock()
        self._prefix = "/api/v3" if enterprise else ""
        self._graphql = "/api/graphql" if enterprise else "/graphql"

    def __enter__(self):
        self._hosts = [_Host(self, "api"), _Host(self, "storage")]
        self.server_url, self.storage_url = (host.url for host in self._hosts)
        self.url = self.server_url + self._prefix
        self.graphql_url = self.server_url + self._graphql
        return self

    def __exit__(self, *exception):
        for host in self._hosts:
            host.shutdown()
            host.server_close()

    @property
    def api_calls(self):
        """The calls that count against GitHub's rate limit: no downloads, no test uploads."""
        return [call for call in self.calls if call.host == "api"]

    def now(self):
        """A timestamp one second after the last, so that seeded events have an order."""
        self._clock += timedelta(seconds=1)
        return self._clock.strftime("%Y-%m-%dT%H:%M:%SZ")

    def add_repository(self, name="octo/app", *, files=None, default_branch="main", private=False):
        """A repository with one commit, of `files` or a README."""
        repo = FakeRepository(self, name, default_branch=default_branch, private=private)
        self.repositories[name] = repo
        repo.push(default_branch, files or {"README.md": name})
        return repo

    def rename(self, repo, name):
        """The old name then answers a GET with 301 and any other call with 307."""
        self._former_names[repo.name] = self.repositories[name] = self.repositories.pop(repo.name)
        repo.name = name

    def token(self, *, login=BOT, repositories=None, **grants):
        """A token such as `token(contents="read")`. As in a workflow, naming one permission
        denies the rest; naming none grants all. Outside `repositories` (names; default all) it
        can only read what is public.
        """
        assert grants.keys() <= set(PERMISSIONS), f"permissions are {PERMISSIONS}"
        grants = grants or dict.fromkeys(PERMISSIONS, "write")
        value = f"ghs_{secrets.token_hex(20)}"
        self._tokens[value] = Token(login, grants | {"metadata": "read"}, repositories)
        return value

    def upload_url(self, repository, run_id, name):
        """Where a stand-in for upload-artifact POSTs a zip, with no token.

        An unknown run is created on the default branch. A name that the run has already gives
        409, unless `?overwrite=true` is added.
        """
        return f"{self.server_url}/_test/repos/{repository}/runs/{run_id}/artifacts/{name}"

    def fail(
        self, kind, method=None, path="", *, nth=1, times=1, status=None, wait=5, message=None
    ):
        """From now on, fail the `nth` call whose path has the regex `path`, `times` in a row.

        `kind` is `error` (502, or `status`), `drop`, `done-then-error`, `done-then-drop`,
        `rate-limit` (403 with a reset in `wait` seconds), `retry-after` (429) or `redirect` (to the
        storage host, whose paths begin with /blobs/). `times` may be `math.inf`. The result tells
        if it `.fired`.
        """
        spring = failure(kind, status, wait, message, self.storage_url)
        self._traps.append(Trap(spring, method, path, nth, times))
        return self._traps[-1]

    def before(self, action, method=None, path="", *, nth=1, times=1):
        """Run `action()` just before a matching call, to play a rival. It may only seed."""

        def spring(serve):
            action()
            return serve()

        self._traps.append(Trap(spring, method, path, nth, times))
        return self._traps[-1]

    def clear_faults(self):
        self._traps.clear()

    def answer(self, call):
        with self._lock:
            self.calls.append(call)
            traps = [trap for trap in self._traps if call.host != "test" and trap.catches(call)]
            call.injected = bool(traps)
            reply = traps[0].spring(lambda: self._serve(call)) if traps else self._serve(call)
            if reply:
                call.status, call.response = reply.status, reply.body
            return reply

    def call_from(self, host, method, target, headers, data):
        parts = urlsplit(target)
        path = unquote(parts.path)
        if path.startswith("/_test/"):
            host = "test"
        elif path == self._graphql:
            path = "/graphql"
        elif host == "api":
            inside = path.startswith(self._prefix)
            path = path.removeprefix(self._prefix) if inside else f"/outside-the-api{path}"
        return Call(host, method, path, dict(parse_qsl(parts.query)), headers, data)

    def _serve(self, call):
        others = {"storage": api_actions.serve_storage, "test": api_actions.serve_upload}
        try:
            return others[call.host](self, call) if call.host in others else self._serve_api(call)
        except Rejected as rejected:
            return rejected.reply
        except json.JSONDecodeError:
            return Rejected(400, "Problems parsing JSON").reply

    def _serve_api(self, call):
        token = self._tokens.get(call.headers.get("authorization", "").partition(" ")[2])
        if token is None:
            raise Rejected(401, "Bad credentials")
        if call.path == "/user":
            raise Rejected(403, NOT_ACCESSIBLE)
        if (call.method, call.path) == ("POST", "/graphql"):
            if re.fullmatch(r"(query)?\{viewer\{login\}\}", "".join(call.body["query"].split())):
                return Reply(200, {"data": {"viewer": {"login": token.login}}})
            return Reply(200, {"errors": [{"message": "The fake knows only viewer.login"}]})
        match = re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", call.path)
        if match and (moved := self._former_names.get(match[1])):
            query = f"?{urlencode(call.query)}" if call.query else ""
            location = f"{self.url}/repos/{moved.name}{quote(match[2])}{query}"
            status = 301 if call.method == "GET" else 307
            raise Rejected(status, "Moved Permanently", {"Location": location})
        repo = self.repositories.get(match[1]) if match else None
        if repo is None or (repo.private and not token.covers(repo)):
            raise Rejected(404)
        return dispatch(Request(call, repo, token), match[2])


class _Host(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, github, name):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.github, self.name = github, name
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def _handle(self):
        github = self.server.github
        headers = {name.lower(): value for name, value in self.headers.items()}
        data = self.rfile.read(int(headers.get("content-length", 0)))
        call = github.call_from(self.server.name, self.command, self.path, headers, data)
        if (reply := github.answer(call)) is None:
            return
        body = b"" if reply.body is None else reply.body
        body = body if isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()
        standard = {"Content-Type": "application/json; charset=utf-8", "Content-Length": len(body)}
        self.send_response(reply.status)
        for name, value in (standard | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _handle

    def log_message(self, *arguments):
        pass
