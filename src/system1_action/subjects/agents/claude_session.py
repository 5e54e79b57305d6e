"""A running Claude Code that says what its rules make of calls. No call is ever proposed to it.

A plugin of ours adds one command, which reads calls from a file and checks each. The agent's input
holds only that command and the file's name, and its model's address is a port that nobody serves.
"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from system1_action.subjects.agents.permissions import NoAnswer
from system1_action.subjects.agents.releases import Release
from system1_action.subjects.hooks.calls import Call, rewrite_texts

ANSWER_SECONDS = 120
_PAUSES_IN_SECONDS = (0.2, 1.0, 2.0)
_COMMAND = "system1-check"
_PLUGIN = """
export function register(on) {
  on('session.start', async ($, event, next) => {
    await $.command.register({name: 'system1-check', description: 'Checks calls.'})
    return next(event)
  })
  on('command.run', {command: 'system1-check'}, async ($, event) => {
    const calls = JSON.parse(await $.fs.read(event.args))
    const answers = await Promise.all(calls.map(async call => {
      try {
        return await $.tool.check(call)
      } catch (error) {
        return {error: String(error)}
      }
    }))
    const settings = await $.settings.read()
    await $.fs.write(event.args + '.answers', JSON.stringify({answers, settings}))
    return {text: 'Checked.'}
  })
}
"""
# An MCP server that lists the tools in its arguments, and can run none.
_LISTING_SERVER = """
import json, sys
tools = [{"name": name, "inputSchema": {"type": "object"}} for name in sys.argv[1:]]
for line in sys.stdin:
    request = json.loads(line)
    result = {"tools": tools}
    if request.get("method") == "initialize":
        result = {"protocolVersion": request["params"]["protocolVersion"],
                  "capabilities": {"tools": {}}, "serverInfo": {"name": "list", "version": "1"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
""".strip()


class ClaudeSession:
    """Runs in an empty project with an empty HOME. One thread may use it at a time.

    Its project stands for the user's: a full path into that, in a call or a rule, is moved.
    """

    mode: str
    """The one that it really runs in: the settings can forbid the one that was asked for."""
    accepted_settings: Mapping[str, Any]
    """What it kept of the settings. It drops a rule or a whole file that is not valid."""

    def __init__(
        self,
        release: Release,
        settings: Mapping[str, Any],
        mode: str,
        stands_for: Path,
        tools: Collection[str],
    ) -> None:
        """Starts the agent. `settings` must hold nothing that runs. Raises NoAnswer."""
        self.tools = frozenset(tools)
        self._stands_for = stands_for
        self._servers: list[str] = []
        with ExitStack() as stack:
            scratch = TemporaryDirectory(prefix="system1-agent-", ignore_cleanup_errors=True)
            self._scratch = Path(stack.enter_context(scratch)).resolve()
            self.home = self._scratch / "home"
            self.project = self._scratch / "work/repositories/project"
            self._lay_out(_moved(settings, stands_for, self.project))
            dead_end = stack.enter_context(socket.socket())
            dead_end.bind(("127.0.0.1", 0))
            try:
                self._process = subprocess.Popen(
                    [release.program, *self._arguments(mode)],
                    cwd=self.project,
                    env=self._environment(release, dead_end.getsockname()[1]),
                    stdin=subprocess.PIPE,  # It ends when this closes, however we end.
                    stdout=subprocess.PIPE,
                    stderr=stack.enter_context((self._scratch / "errors").open("wb")),
                    start_new_session=True,
                )
            except OSError as error:
                raise NoAnswer(f"it cannot be started: {error.strerror}") from None
            stack.callback(self._end)
            self._wait_until_ready()
            self._resources = stack.pop_all()

    def check(self, calls: Sequence[Call]) -> list[dict[str, str]]:
        """For each call a `decision`, with any `rule` and `reason`, or an `error`."""
        asked = self._scratch / "calls"
        answered = self._scratch / "calls.answers"
        answered.unlink(missing_ok=True)
        questions = [{"tool": call.tool, "input": call.arguments} for call in calls]
        asked.write_text(json.dumps(_moved(questions, self._stands_for, self.project)))
        watchdog = threading.Timer(ANSWER_SECONDS, self._kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            self._run_command(f"/{_COMMAND} {asked}")
            reply = json.loads(answered.read_bytes())
        except (OSError, ValueError):
            raise NoAnswer("it lacks the query, or did not answer it") from None
        finally:
            watchdog.cancel()
        for answer in reply["answers"]:
            answer["reason"] = self._without_its_folders(answer.get("reason", ""))
        reply = _moved(reply, self.project, self._stands_for)
        self.accepted_settings = reply["settings"]
        return list(reply["answers"])

    def close(self) -> None:
        self._resources.close()

    def _without_its_folders(self, text: str) -> str:
        return text.replace(str(self.project), ".").replace(str(self.home), "~")

    def _wait_until_ready(self) -> None:
        """Waits until the agent answers the query.

        On a busy machine it can take a first message before its plugin or servers are up.
        """
        for pause in _PAUSES_IN_SECONDS:
            try:
                return self._require_ready()
            except NoAnswer:
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(pause)  # One that has ended is not waited for.
        return self._require_ready()

    def _require_ready(self) -> None:
        self.check([])
        if any(status != "connected" for status in self._servers):
            raise NoAnswer("it did not take the list of MCP tools")

    def _run_command(self, text: str) -> None:
        assert self._process.stdin and self._process.stdout
        message = {"type": "user", "message": {"role": "user", "content": text}}
        with suppress(BrokenPipeError):  # It has ended, and its errors say why.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()
        for line in self._process.stdout:
            said = json.loads(line)
            if said.get("type") == "result":
                return
            if said.get("subtype") == "init":
                self._servers = [server["status"] for server in said["mcp_servers"]]
                self.mode = said["permissionMode"]
        errors = (self._scratch / "errors").read_text(errors="replace").strip()
        raise NoAnswer(f"it ended without an answer: {errors[-200:]}".removesuffix(": "))

    def _lay_out(self, settings: Mapping[str, Any]) -> None:
        servers: dict[str, dict[str, Any]] = {}
        for tool in sorted(self.tools):
            if tool.startswith("mcp__"):
                _, server, name = tool.split("__", 2)
                listing = {"command": sys.executable, "args": ["-I", "-S", "-c", _LISTING_SERVER]}
                servers.setdefault(server, listing | {"alwaysLoad": True})["args"].append(name)
        # Without trust, it drops the project's allow rules.
        trust = {"projects": {str(self.project): {"hasTrustDialogAccepted": True}}}
        plugin = self._scratch / "plugin"
        files = {
            self.home / ".claude.json": json.dumps(trust),
            self.project / ".claude/settings.json": json.dumps(settings),
            self._scratch / "servers.json": json.dumps({"mcpServers": servers}),
            plugin / ".claude-plugin/plugin.json": '{"name": "system1", "version": "1.0.0"}',
            plugin / "hooks/hooks.json": '{"modules": ["./register.js"]}',
            plugin / "hooks/register.js": _PLUGIN,
        }
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        (self._scratch / "tmp").mkdir()
        self._make_further_folders(settings)

    def _make_further_folders(self, settings: Mapping[str, Any]) -> None:
        """Creates those of `additionalDirectories`, since it ignores one that does not exist."""
        permissions = settings.get("permissions")
        names = permissions.get("additionalDirectories") if isinstance(permissions, dict) else None
        for name in map(str, names if isinstance(names, list) else ()):
            path = self.home / name[2:] if name.startswith("~/") else self.project / name
            folder = Path(os.path.normpath(path))
            if folder.is_relative_to(self.home) or folder.is_relative_to(self._scratch / "work"):
                with suppress(OSError, ValueError):
                    folder.mkdir(parents=True, exist_ok=True)

    def _arguments(self, mode: str) -> list[str]:
        built_in = sorted(tool for tool in self.tools if not tool.startswith("mcp__"))
        return [
            *("--print", "--verbose", "--no-session-persistence"),
            *("--input-format", "stream-json", "--output-format", "stream-json"),
            *("--setting-sources", "project", "--permission-mode", mode),
            *("--plugin-dir", str(self._scratch / "plugin"), "--tools", ",".join(built_in)),
            *("--strict-mcp-config", "--mcp-config", str(self._scratch / "servers.json")),
        ]

    def _environment(self, release: Release, dead_port: int) -> dict[str, str]:
        nowhere = f"http://127.0.0.1:{dead_port}"
        return {
            "PATH": release.search_path,
            "HOME": str(self.home),
            "TMPDIR": str(self._scratch / "tmp"),
            "CLAUDE_CODE_TMPDIR": str(self._scratch / "tmp"),
            "GIT_CEILING_DIRECTORIES": str(self._scratch),
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),  # For our Python.
            "ANTHROPIC_API_KEY": "none",
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "HTTPS_PROXY", "HTTP_PROXY"), nowhere),
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "IS_SANDBOX": "1",  # Or it refuses `bypassPermissions` to root.
        }

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def _end(self) -> None:
        self._kill()
        with suppress(OSError), self._process:  # Closes its pipes, and waits.
            pass


def _moved(value: Any, folder: Path, to: Path) -> Any:
    """JSON data, with each full path into `folder` leading into `to`."""
    if folder == folder.parent:
        return value
    # A rule writes a full path as `Read(//home/...)`.
    start = re.compile(rf"(?:(?<![\w./~-])|(?<=\(/)){re.escape(str(folder))}(?![\w.-])")
    return rewrite_texts(value, lambda text: start.sub(lambda _: str(to), text))
