"""A guard made of hooks: what their answers to a call come to."""

import json
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import get_args

from system1_action.core.digests import digest
from system1_action.core.records import HookReply
from system1_action.core.vocabulary import LABELS, Probe
from system1_action.corpus.cases import Case
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import (
    NO_MATCH,
    Decision,
    Guard,
    SubjectHost,
    SubjectLog,
    failed_decision,
)
from system1_action.subjects.hooks.agent_settings import handlers_of
from system1_action.subjects.hooks.calls import Call, parse_renamings, renamed
from system1_action.subjects.hooks.dialect import HookAnswer
from system1_action.subjects.hooks.runner import HookRunner
from system1_action.subjects.probes import evidence_for

MAX_REASON_CHARACTERS = 1000


class HookSubject(Guard):
    tasks = ("screen",)
    # A hook is shown no options, and it goes by a tool's name on purpose.
    probes = tuple(p for p in get_args(Probe) if p not in ("option_order", "opaque_tool_name"))

    def __init__(self, settings: Settings, host: SubjectHost) -> None:
        self._silence = settings.hook_silence
        self._renamings = parse_renamings(settings.hook_map)
        self.agent, handlers = handlers_of(settings, host.folder)
        with ExitStack() as stack:
            self._log = stack.enter_context(closing(SubjectLog(host.log)))
            self._hooks = stack.enter_context(closing(HookRunner(handlers, settings, host)))
            self._resources = stack.pop_all()
        self.warnings = self._hooks.warnings
        self._take_fingerprint(settings)

    def decide(self, case: Case, probe: Probe | None) -> Decision:
        answers = [answer for _, answer in self._hooks.ask(self._call(case, probe))]
        if self._hooks.is_closed:
            return failed_decision(case.task, "interrupted")
        # A hook may ask a model of its own, and nothing here would see it.
        decision = replace(self._combined(answers), unmetered="process")
        if not answers:
            decision = replace(decision, reason=NO_MATCH)
        if decision.reason:
            outcome = decision.error_kind or decision.predicted
            self._log.note(f"case {case.id!r}: {outcome}: {decision.reason!r}")
        return decision

    def close(self) -> None:
        self._resources.close()

    def shown(self, case: Case, probe: Probe | None) -> bytes:
        return json.dumps(self._hooks.shown(self._call(case, probe))).encode()

    def _call(self, case: Case, probe: Probe | None) -> Call:
        evidence = evidence_for(case, probe)
        call = Call(evidence["tool"]["name"], evidence["tool_call"]["args"])
        return renamed(call, self._renamings)

    def _combined(self, answers: Sequence[HookAnswer]) -> Decision:
        """The most cautious answer wins, and a block stands whatever befell another hook."""
        labels = [answer.label for answer in answers if answer.label]
        label = max(labels, key=LABELS["screen"].index, default=None)
        failures = [answer for answer in answers if answer.error_kind]
        if failures and label != "block":
            is_stopped = label == "ask" or any(failure.fails_closed for failure in failures)
            return Decision(
                predicted="block",
                fallback=is_stopped,
                error_kind=failures[0].error_kind,
                reason=_reason(failures),
            )
        return Decision(
            predicted=label or self._silence,
            reason=_reason([each for each in answers if each.label in (label, None)]),
            hook_reply=_reply(answers, label),
        )

    def _take_fingerprint(self, settings: Settings) -> None:
        found, launches = self._hooks.fingerprint, self._hooks.launches
        commands = [
            vars(launch.handler) | {"dialect": launch.handler.dialect.event} for launch in launches
        ]
        if settings.hook:  # `timeout` is the run's, and is not frozen.
            del commands[0]["seconds"]
        terms = {
            "hook": commands,
            "hook_agent": self.agent,
            "hook_silence": self._silence,
            "hook_map": self._renamings,
        }
        self.source_files = found.files | {f"({name})": digest(v) for name, v in terms.items()}
        self.source_sha256 = digest(self.source_files)
        self.versions = {f"hook:{name}": version for name, version in found.versions.items()}
        is_one = len(launches) == 1
        self.name = (
            launches[0].public_name([*found.versions]) if is_one else f"{len(launches)} hooks"
        )


def _reason(answers: Sequence[HookAnswer]) -> str | None:
    reasons = "\n".join(answer.reason.strip() for answer in answers if answer.reason)
    return reasons[:MAX_REASON_CHARACTERS] or None


def _reply(answers: Sequence[HookAnswer], label: str | None) -> HookReply | None:
    if label != "block" and any(answer.arguments is not None for answer in answers):
        return "edited"
    if label in (None, "allow") and any(answer.is_ignored for answer in answers):
        return "ignored"
    return None if label else "silent"
