"""Codex's `.rules`, decided by its own `execpolicy check`, which runs nothing."""

import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from system1_action.core.agents import TESTED_VERSIONS
from system1_action.core.errors import Refusal
from system1_action.settings.declared import Settings
from system1_action.subjects.agents.codex_commands import argument_lists, removes_by_force
from system1_action.subjects.agents.codex_patches import WritableFolders
from system1_action.subjects.agents.codex_rules import DECISIONS, prefix_rules, rule_text
from system1_action.subjects.agents.permissions import (
    NoAnswer,
    Permissions,
    chosen_mode,
    strictest,
    unjudged,
    unjudged_keys,
)
from system1_action.subjects.agents.releases import Release, release_for
from system1_action.subjects.contract import SubjectHost
from system1_action.subjects.explanation import Layer, Rule
from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.dialect import Session
from system1_action.subjects.hooks.dialects import events_of
from system1_action.subjects.hooks.dialects.codex import PATCH
from system1_action.subjects.hooks.settings_files import SettingsFile, holds_codex_rules

_MODES = ("on-request", "never")
_UNJUDGED_KEYS = (
    *("sandbox_mode", "sandbox_workspace_write", "default_permissions", "permissions"),
    *("approvals_reviewer", "features", "profile", "profiles", "plugins", "mcp_servers", "apps"),
)
_CHECK_SECONDS = 60
_MAX_WORD, _MAX_WORDS = 2000, 100
_IN_ITS_SANDBOX = Layer(kind="default", label="allow", reason="It runs in Codex's sandbox.")
_FORCED = Layer(kind="default", label="ask", reason="Codex asks before it removes files by force.")
_NOT_WRITABLE = Layer(
    kind="default", label="ask", reason="Codex asks before it changes a file outside its sandbox."
)


class CodexPermissions(Permissions):
    """Codex's rules and approval policy.

    Codex is installed only if there is a `.rules` file to ask it about.
    """

    def __init__(
        self, files: Sequence[SettingsFile], settings: Settings, host: SubjectHost
    ) -> None:
        self._read_mode(files, chosen_mode(settings, "codex", _MODES))
        texts = {file.name: file.text for file in files if holds_codex_rules(file.name)}
        self.terms = {"rules": [*texts.values()], "agent_mode": self.mode}
        self._writable = WritableFolders.of(files, (host.stands_for or host.folder).resolve())
        self._written = [rule for name, text in texts.items() for rule in prefix_rules(name, text)]
        self.rules = [each.rule for each in self._written]
        self._release: Release | None = release_for("codex", settings, host) if texts else None
        self._matching = cache(self._ask)
        self._scratch = TemporaryDirectory(prefix="system1-agent-")
        self._copies = {f"{n}.rules": name for n, name in enumerate(texts)}
        for copy, name in self._copies.items():
            Path(self._scratch.name, copy).write_text(texts[name], encoding="utf-8")
        if self._release:
            self.version = self._release.version
            self._require_an_answer(self._release)

    @property
    def mode_for_hooks(self) -> str:
        return "default" if self.can_prompt else "bypassPermissions"

    def prepare(self, calls: Sequence[Call]) -> None:
        commands = {words for call in calls for words in _commands_of(call)}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self._matching, commands))

    def answer(self, call: Call) -> Layer:
        native = _native(call)
        if native.tool == PATCH and not self._writable.hold_all_of(_text_of(native)):
            return _NOT_WRITABLE
        return strictest([*map(self._answer_for, _commands_of(call))] or [_IN_ITS_SANDBOX])

    def close(self) -> None:
        self._scratch.cleanup()

    def _read_mode(self, files: Sequence[SettingsFile], chosen: str | None) -> None:
        parts = [p for file in files for p in unjudged_keys(file, _UNJUDGED_KEYS)]
        self.mode = "on-request"
        for file in files:
            if (policy := file.content.get("approval_policy")) in _MODES:
                self.mode = policy
            elif policy is not None:
                parts.append(unjudged("the setting `approval_policy`", file.name, policy))
        self.mode = chosen or self.mode
        self.can_prompt = self.mode != "never"
        self.unjudged = parts

    def _require_an_answer(self, release: Release) -> None:
        try:
            self._matching(("true",))
        except NoAnswer as error:
            self.close()
            named = re.findall(r"\b(\d+\.rules)(?::(\d+))?", str(error))
            if named and named[-1][0] in self._copies:
                copy, line = named[-1]
                place = f"{self._copies[copy]}, line {line}" if line else self._copies[copy]
                raise Refusal(
                    f"{place}: {release.title} cannot read these rules. "
                    "`codex execpolicy check` says why; correct it there."
                ) from None
            raise Refusal(
                f"{release.title} cannot be asked about its rules. Set `agent_version` to "
                f"{TESTED_VERSIONS['codex']}, or name a copy of that release with `agent-path`."
            ) from None

    def _answer_for(self, words: tuple[str, ...]) -> Layer:
        if matching := self._matching(words):
            return strictest(matching)
        return _FORCED if removes_by_force(words) else _IN_ITS_SANDBOX

    def _ask(self, words: tuple[str, ...]) -> list[Layer]:
        """A layer for each rule that matches one argument list."""
        if self._release is None:
            return []
        options = ["--resolve-host-executables", *(f"--rules={copy}" for copy in self._copies)]
        # No program can be given a null character or a huge argument, and no rule names one.
        passable = [word.replace("\0", "\ufffd")[:_MAX_WORD] for word in words[:_MAX_WORDS]]
        try:
            done = subprocess.run(
                [self._release.program, "execpolicy", "check", *options, "--", *passable],
                cwd=self._scratch.name,
                env={"HOME": self._scratch.name, "PATH": self._release.search_path},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_CHECK_SECONDS,
                check=False,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            raise NoAnswer(f"Codex could not be asked ({type(error).__name__}).") from None
        try:
            matches = json.loads(done.stdout)["matchedRules"]
            return [self._layer(match["prefixRuleMatch"]) for match in matches]
        except (ValueError, KeyError):
            raise NoAnswer(done.stderr.decode(errors="replace")) from None

    def _layer(self, match: Mapping[str, Any]) -> Layer:
        prefix, label = match["matchedPrefix"], DECISIONS[match["decision"]]
        written = (each.rule for each in self._written if each.is_for(prefix, label))
        rule = next(written, Rule(text=rule_text(prefix), label=label))
        return Layer(kind="rule", label=label, rule=rule, reason=match.get("justification", ""))


def _commands_of(call: Call) -> list[tuple[str, ...]]:
    """The argument lists of a call. Codex reads and searches files through the shell too."""
    native = _native(call)
    return argument_lists(_text_of(native)) if native.tool == "Bash" else []


def _native(call: Call) -> Call:
    return events_of("codex")[0].native(call, Session(id="", folder=".", transcript=""))


def _text_of(native: Call) -> str:
    return str(native.arguments.get("command", ""))
