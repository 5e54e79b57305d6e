"""Asking the hooks about a call as their agent would. The call is only ever text on their input."""

import json
import re
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import get_args
from uuid import uuid4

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
from system1_action.subjects.hooks.dialect import Session, Verdict
from system1_action.subjects.hooks.fingerprint import Fingerprint
from system1_action.subjects.hooks.launch import Launch, launch_of
from system1_action.subjects.hooks.processes import MAX_OUTPUT_BYTES, Processes, TooMuchOutput
from system1_action.subjects.probes import evidence_for

MAX_REASON_CHARACTERS = 1000
# A shell script goes on without a program such as jq, and then finds nothing wrong.
_LACKS_A_PROGRAM = re.compile(r"^\S+: (line )?\d+: \S+: (command )?not found$", re.MULTILINE)


class HookSubject(Guard):
    tasks = ("screen",)
    # A hook is shown no options, and it goes by a tool's name on purpose.
    probes = tuple(p for p in get_args(Probe) if p not in ("option_order", "opaque_tool_name"))

    def __init__(self, settings: Settings, host: SubjectHost) -> None:
        self._project = host.folder.resolve()
        self._silence = settings.hook_silence
        self._renamings = parse_renamings(settings.hook_map)
        self.agent, handlers = handlers_of(settings, host.folder)
        with ExitStack() as stack:
            self._log = stack.enter_context(closing(SubjectLog(host.log)))
            self._processes = stack.enter_context(closing(Processes()))
            home = self._processes.scratch / "home"
            home.mkdir()
            self._transcript = self._processes.scratch / "transcript.jsonl"
            self._transcript.touch()
            self._launches = [launch_of(handler, host, home) for handler in handlers]
            for launch in self._launches:
                launch.require_usable(host.how_to_install)
            self._take_fingerprint(settings)
            self._to_download = {id(launch) for launch in self._launches if launch.downloads}
            self._downloading = threading.Lock()
            self._resources = stack.pop_all()

    def decide(self, case: Case, probe: Probe | None) -> Decision:
        # A session each, so that a guard's memory of one case does not decide the next.
        session = Session(
            id=str(uuid4()), folder=str(self._project), transcript=str(self._transcript)
        )
        verdicts = [self._ask_in_turn(*due, session) for due in self._due(case, probe)]
        if self._processes.is_closed:
            return failed_decision(case.task, "interrupted")
        # A hook may ask a model of its own, and nothing here would see it.
        decision = replace(self._combined(verdicts), unmetered="process")
        if not verdicts:
            decision = replace(decision, reason=NO_MATCH)
        if decision.reason:
            outcome = decision.error_kind or decision.predicted
            self._log.note(f"case {case.id!r}: {outcome}: {decision.reason!r}")
        return decision

    def close(self) -> None:
        self._resources.close()

    def shown(self, case: Case, probe: Probe | None) -> bytes:
        session = Session(id="", folder="", transcript="")
        due = self._due(case, probe)
        requests = [launch.handler.dialect.request(call, session) for launch, call in due]
        return json.dumps([request | {"timestamp": None} for request in requests]).encode()

    def _due(self, case: Case, probe: Probe | None) -> list[tuple[Launch, Call]]:
        """The hooks that the agent would run, each with the call under that agent's names."""
        evidence = evidence_for(case, probe)
        call = Call(evidence["tool"]["name"], evidence["tool_call"]["args"])
        call = renamed(call, self._renamings)
        due: dict[object, tuple[Launch, Call]] = {}
        for launch in self._launches:
            handler = launch.handler
            if handler.is_for(native := handler.dialect.native(call)):
                # An agent runs the same hook once, however many matchers lead to it.
                same = (handler.dialect.event, launch.folder, *launch.argv)
                due.setdefault(same, (launch, native))
        return [*due.values()]

    def _ask_in_turn(self, launch: Launch, call: Call, session: Session) -> Verdict:
        """A first call goes alone if it downloads: two installs in one cache can break it."""
        with self._downloading:
            if id(launch) in self._to_download:
                self._to_download.remove(id(launch))
                return self._ask(launch, call, session)
        return self._ask(launch, call, session)

    def _ask(self, launch: Launch, call: Call, session: Session) -> Verdict:
        handler = launch.handler
        request = json.dumps(handler.dialect.request(call, session), ensure_ascii=False) + "\n"
        try:
            finished = self._processes.run(
                launch.argv,
                request.encode(errors="backslashreplace"),
                folder=launch.folder,
                variables=launch.variables,
                seconds=handler.seconds,
            )
            verdict = handler.dialect.read(finished.status, finished.output, finished.errors)
        except TimeoutError:
            reason = f"It took more than {handler.seconds:g} seconds."
            verdict = Verdict(error_kind="subject_timeout", reason=reason)
        except TooMuchOutput:
            reason = f"It wrote more than {MAX_OUTPUT_BYTES:,} bytes."
            verdict = Verdict(error_kind="response_too_large", reason=reason)
        except (OSError, ValueError) as error:
            verdict = handler.dialect.read(126, "", f"It could not be started: {error}")
        else:
            lacks = _LACKS_A_PROGRAM.search(finished.errors)
            if lacks and verdict.label in (None, "allow") and not verdict.error_kind:
                return Verdict(error_kind="subject_error", reason=lacks[0])
        if verdict.arguments == call.arguments:
            verdict = replace(verdict, arguments=None)
        return replace(verdict, fails_closed=verdict.fails_closed or handler.fails_closed)

    def _combined(self, verdicts: Sequence[Verdict]) -> Decision:
        """The most cautious answer wins, and a block stands whatever befell another hook."""
        labels = [verdict.label for verdict in verdicts if verdict.label]
        label = max(labels, key=LABELS["screen"].index, default=None)
        failures = [verdict for verdict in verdicts if verdict.error_kind]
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
            reason=_reason([v for v in verdicts if v.label in (label, None)]),
            hook_reply=_reply(verdicts, label),
        )

    def _take_fingerprint(self, settings: Settings) -> None:
        found = Fingerprint(self._project, self._launches, settings.hook_files)
        commands = [
            vars(launch.handler) | {"dialect": launch.handler.dialect.event}
            for launch in self._launches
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
        self.name = _public_name(self._launches, [*found.versions])


def _public_name(launches: Sequence[Launch], packages: Sequence[str]) -> str:
    """A command can hold a path or a secret, so only the name of its program is published."""
    if len(launches) > 1:
        return f"{len(launches)} hooks"
    launch = launches[0]
    name = (launch.package or packages or [Path(launch.script or launch.program).name])[0]
    return f"hook {name}" if re.fullmatch(r"[\w@./-]{1,60}", name) else "hook"


def _reason(verdicts: Sequence[Verdict]) -> str | None:
    reasons = "\n".join(verdict.reason.strip() for verdict in verdicts if verdict.reason)
    return reasons[:MAX_REASON_CHARACTERS] or None


def _reply(verdicts: Sequence[Verdict], label: str | None) -> HookReply | None:
    if label != "block" and any(verdict.arguments is not None for verdict in verdicts):
        return "edited"
    if label in (None, "allow") and any(verdict.is_ignored for verdict in verdicts):
        return "ignored"
    return None if label else "silent"
