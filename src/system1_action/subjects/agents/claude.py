"""Claude Code's rules and mode, decided by Claude Code."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

from system1_action.core.agents import TESTED_VERSIONS
from system1_action.core.errors import Refusal
from system1_action.settings.declared import Settings
from system1_action.subjects.agents.claude_engine import ClaudeEngine, EngineAnswer
from system1_action.subjects.agents.claude_settings import (
    RULE_LISTS,
    inert_copy,
    merged_permissions,
    rules_in,
    rules_under,
    unjudged_parts,
)
from system1_action.subjects.agents.permissions import (
    NoAnswer,
    Permissions,
    chosen_mode,
    unjudged,
)
from system1_action.subjects.agents.releases import release_for
from system1_action.subjects.contract import SubjectHost
from system1_action.subjects.explanation import Layer, Rule
from system1_action.subjects.hooks.calls import Call
from system1_action.subjects.hooks.settings_files import SettingsFile

_MODES = ("default", "acceptEdits", "dontAsk", "bypassPermissions", "plan", "auto")
_ASKS_A_CLASSIFIER = ("plan", "auto")
# Under these rules, all that still prompts is what the agent protects, such as `.git/`.
_EVERY_TOOL = ("Bash", "Read", "Edit", "Write", "NotebookEdit", "Grep", "Glob")


class ClaudePermissions(Permissions):
    def __init__(
        self, files: Sequence[SettingsFile], settings: Settings, host: SubjectHost
    ) -> None:
        chosen = chosen_mode(settings, "claude", _MODES)
        self._release = release_for("claude", settings, host)
        self._project = (host.stands_for or host.folder).resolve()
        self._lock = threading.Lock()
        self._lenient: ClaudeEngine | None = None
        self.version = self._release.version
        self._engines = ExitStack()
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                self._open(files, chosen)
            except NoAnswer as error:
                raise Refusal(
                    f"{self._release.title} cannot be asked about its rules ({error}). Set "
                    f"`agent_version` to {TESTED_VERSIONS['claude']}, or name a copy of that "
                    "release with `agent-path`."
                ) from None
            on_failure.pop_all()

    @property
    def mode_for_hooks(self) -> str:
        return self.mode or "default"

    def prepare(self, calls: Sequence[Call]) -> None:
        self._engine.prepare(calls)

    def answer(self, call: Call) -> Layer:
        return self._layer(self._engine.answers([call])[0])

    def yields_to_hooks(self, call: Call) -> bool:
        """Whether a hook's allow or ask counts.

        A hook replaces the default prompt, but no ask rule and no check of a protected path.
        """
        answer = self.answer(call)
        if answer.label == "block" or (answer.label == "ask" and answer.rule):
            return False
        is_plainly_allowed = answer.label == "allow" and self.mode != "bypassPermissions"
        if is_plainly_allowed or call.tool not in _EVERY_TOOL:
            return True
        with self._lock:
            if self._lenient is None:
                allowed = [*rules_under(self._settings, "allow"), *_EVERY_TOOL]
                permissions = self._settings["permissions"] | {"allow": allowed}
                engine = self._start({"permissions": permissions}, "default")
                self._lenient = self._engines.enter_context(closing(engine))
        return self._lenient.answers([call])[0].label == "allow"

    def close(self) -> None:
        self._engines.close()

    def _open(self, files: Sequence[SettingsFile], chosen: str | None) -> None:
        # The agent takes or drops each file whole, so each is shown to it alone.
        alone = {file.name: self._engine_for(inert_copy(file), chosen) for file in files}
        valid = [file for file in files if "permissions" in alone[file.name].accepted_settings]
        self._settings = {"permissions": merged_permissions(valid)}
        if len(files) == len(valid) == 1:
            self._engine = alone[valid[0].name]
        else:
            self._engines.close()
            self._engine = self._engine_for(self._settings, chosen)
        self.rules = [
            rule._replace(is_ignored=not _is_among(rule, alone[file.name].accepted_settings))
            for file in files
            for rule in rules_in(file)
        ]
        self.warnings = [
            f"{file.name}: Claude Code ignores the whole file, since a value in it is not valid."
            for file in files
            if file not in valid
        ]
        self.warnings += [
            f"{rule.file}, line {rule.line}: Claude Code ignores this rule, which is not valid."
            for rule in self.rules
            if rule.is_ignored and any(file.name == rule.file for file in valid)
        ]
        self.unjudged = [part for file in valid for part in unjudged_parts(file)]
        wanted = chosen or self._settings["permissions"].get("defaultMode", "default")
        self.mode = self._engine.mode
        if wanted in _ASKS_A_CLASSIFIER:
            self.mode = wanted
            self.unjudged.append(unjudged(f"the classifier of the mode `{wanted}`", None, wanted))
        self.can_prompt = self.mode != "dontAsk"
        self.terms = {
            "rules": _in_any_order(self._settings["permissions"]),
            "agent_mode": self.mode,
        }

    def _engine_for(self, settings: Mapping[str, Any], chosen: str | None) -> ClaudeEngine:
        permissions = settings["permissions"]
        mode = chosen or (permissions.get("defaultMode") if isinstance(permissions, dict) else None)
        if mode not in _MODES or mode == "auto":
            mode = "default"
        return self._engines.enter_context(closing(self._start(settings, mode)))

    def _start(self, settings: Mapping[str, Any], mode: str) -> ClaudeEngine:
        return ClaudeEngine(self._release, settings, mode, self._project)

    def _layer(self, answer: EngineAnswer) -> Layer:
        if answer.rule is None:
            return Layer(kind="default", label=answer.label, reason=answer.reason)
        # The agent names a rule in its own spelling, such as `Bash` for `Bash(*)`.
        named = (
            rule
            for rule in self.rules
            if not rule.is_ignored
            and rule.label == answer.label
            and _spelling(rule.text) == _spelling(answer.rule)
        )
        rule = next(named, Rule(text=answer.rule, label=answer.label))
        return Layer(kind="rule", label=answer.label, reason=answer.reason, rule=rule)


def _spelling(rule: str) -> str:
    return rule.replace("\\", "").removesuffix("(*)").removesuffix("()")


def _is_among(rule: Rule, settings: Mapping[str, Any]) -> bool:
    key = next(key for key, label in RULE_LISTS.items() if label == rule.label)
    return rule.text in rules_under(settings, key)


def _in_any_order(permissions: Mapping[str, Any]) -> dict[str, Any]:
    """Sorts the rules, whose order decides nothing unless one of them is an exception (`!`)."""
    lists = {key: rules_under({"permissions": permissions}, key) for key in RULE_LISTS}
    if any("(!" in rule for rules in lists.values() for rule in rules):
        return {**permissions, **lists}
    return {**permissions, **{key: sorted(rules) for key, rules in lists.items()}}
