"""Asking hooks about a call as their agent would. The call is only ever text on their input."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from system1_action.core.errors import Refusal
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import SubjectHost
from system1_action.subjects.hooks import trial
from system1_action.subjects.hooks.calls import Call, rewrite_texts
from system1_action.subjects.hooks.dialect import BLOCKING_STATUS, HookAnswer, Session
from system1_action.subjects.hooks.fingerprint import Fingerprint
from system1_action.subjects.hooks.handler import Handler
from system1_action.subjects.hooks.home_paths import files_read, layout_for
from system1_action.subjects.hooks.launch import Launch, folders_beside, launch_of
from system1_action.subjects.hooks.processes import (
    MAX_OUTPUT_BYTES,
    Finished,
    OutputLeftOpen,
    TooMuchOutput,
    run_once,
)
from system1_action.subjects.workspace import Room, Workspace

PROMPT_EVENT = "PermissionRequest"
# A shell script goes on without a program such as jq, and then finds nothing wrong.
_LACKS_A_PROGRAM = re.compile(r"^\S+: (line )?\d+: \S+: (command )?not found$", re.MULTILINE)


class HookRunner:
    """Runs hooks in a throwaway copy of the project, each case in a room of its own.

    Calls and answers hold the user's own paths. Only the hooks see those of the copy.
    """

    def __init__(self, handlers: Sequence[Handler], settings: Settings, host: SubjectHost) -> None:
        self.folder = host.folder.resolve()
        self.launches = [launch_of(handler, host) for handler in handlers]
        self.warnings: list[str] = []
        """What the harmless calls showed, in words that fit the host's readers."""
        self._host = host
        home = host.environment.get("HOME", "/home")
        self._at_home = Session(id="", folder=str(self.folder), home=home, transcript="")
        self._cannot_run: set[int] = set()
        self._standing_messages: set[str] = set()
        for launch in self.launches:
            launch.require_usable(host.how_to_install)
        listed = [f"{home}{name[1:]}" if name[:2] == "~/" else name for name in settings.hook_files]
        self.fingerprint = Fingerprint(self.folder, self.launches, listed)
        self._texts = [" ".join(launch.argv) for launch in self.launches]
        self._texts += self.fingerprint.texts
        self._workspace: Workspace | None = None
        self.is_closed = False
        if self.launches:
            with ExitStack() as stack:
                self._workspace = stack.enter_context(closing(self._copy_project()))
                self._try_hooks(self._workspace)
                stack.pop_all()

    def ask(
        self, call: Call, *, event: str | None = None, mode: str = "default"
    ) -> list[tuple[Handler, HookAnswer]]:
        """The answer of each hook that the agent would run. It may be called on any thread.

        Without an `event`, all hooks are asked but those that answer a prompt. They are told
        that `mode` is the agent's permission mode.
        """
        if not (self._workspace and (due := self._due(call, event))):
            return []
        try:
            with self._workspace.borrowed() as room:
                # A session each, so that a guard's memory of one case does not decide the next.
                session = _session_in(room, mode)
                answers = [self._ask(launch, call, room, session) for launch in due]
        except (OSError, ValueError, Refusal) as error:  # As when the run is closed meanwhile.
            answers = [HookAnswer(error_kind="subject_error", reason=str(error))] * len(due)
        if changed := self.fingerprint.changed(self._not_copied):
            reason = f"`{changed.name}` changed during the run."
            answers = [HookAnswer(error_kind="subject_error", reason=reason)] * len(due)
        return [(launch.handler, one) for launch, one in zip(due, answers, strict=True)]

    def shown(self, call: Call) -> list[dict[str, Any]]:
        """What the hooks would be told, less what differs from one run to the next."""
        session = Session(id="", folder="/project", home="/home", transcript="")
        dialects = [launch.handler.dialect for launch in self._due(call, None)]
        return [
            dialect.request(dialect.native(call, session), session) | {"timestamp": None}
            for dialect in dialects
        ]

    def close(self) -> None:
        self.is_closed = True
        if self._workspace:
            self._workspace.close()

    def _copy_project(self) -> Workspace:
        host, files = self._host, self.fingerprint.paths
        listed = [path for path in self.fingerprint.listed if not path.is_relative_to(self.folder)]
        return Workspace(
            self.folder,
            host.environment,
            named={*files, *(path.resolve() for path in files)},
            beside=folders_beside(self.launches, files, host),
            stands_for=host.stands_for,
            home_layout=layout_for(self._texts, Path(self._at_home.home), listed),
        )

    def _due(self, call: Call, event: str | None) -> list[Launch]:
        """The hooks that the agent would run."""
        due: dict[object, Launch] = {}
        for launch in self.launches:
            handler, own = launch.handler, launch.handler.dialect.event
            is_asked = own == event if event else not handler.dialect.answers_prompts
            if is_asked and handler.is_for(call, self._at_home):
                # An agent runs the same hook once, however many matchers lead to it.
                due.setdefault((own, launch.folder, *launch.argv), launch)
        return [*due.values()]

    def _ask(self, launch: Launch, call: Call, room: Room, session: Session) -> HookAnswer:
        answer, finished = _run(launch, call, room, session)
        if finished and finished.status == BLOCKING_STATUS:
            own = [*self._texts, str(call.arguments)]
            if id(launch) in self._cannot_run or trial.is_stopped_by(room, finished.errors, own):
                reason = answer.reason
                return HookAnswer(error_kind="subject_error", reason=reason, fails_closed=True)
        if not answer.label and answer.reason in self._standing_messages:
            return replace(answer, is_ignored=True)
        return answer

    def _try_hooks(self, workspace: Workspace) -> None:
        """Gives each hook harmless calls, one at a time. One that downloads itself does so now."""
        if changed := self.fingerprint.changed(self.fingerprint.watched):
            raise Refusal(f"hook: `{changed.name}` changed while it was being read. Run again.")
        with workspace.borrowed() as room:
            self._not_copied = [p for p in self.fingerprint.watched if not room.has_copy_of(p)]
        self.warnings += workspace.warnings
        self.warnings += [
            f"A hook reads `~/{file}`, but was judged without it, in an empty HOME. "
            f"To judge it with that file, add `--hook-files '~/{file}'`."
            for file in files_read(self._texts, workspace.home_layout.real)
            if file not in workspace.home_layout.copied
        ]
        for launch in self.launches:
            self.warnings += [
                warning for warning in self._try(launch, workspace) if warning not in self.warnings
            ]

    def _try(self, launch: Launch, workspace: Workspace) -> Iterator[str]:
        handler, name = launch.handler, launch.public_name()
        calls = [*trial.HARMLESS_CALLS]
        matching = [call for call in calls if handler.is_for(call, self._at_home)]
        for call in matching or calls[:1]:
            with workspace.borrowed() as room:
                session = _session_in(room)
                answer, finished = _run(launch, call, room, session)
            if not finished or finished.status != BLOCKING_STATUS or answer.error_kind:
                break
        else:
            told = handler.dialect.input_bytes(
                handler.dialect.native(call, session), session
            ).decode()
            own = (told, handler.command, *launch.words, *self.fingerprint.texts)
            assert finished
            is_stopped = trial.is_stopped_by(room, finished.errors, own)
            if is_stopped or not trial.is_own_message(finished.errors, own):
                self._cannot_run.add(id(launch))
                yield (
                    f"The {name} could not run: it ends with status 2 even on harmless calls, so "
                    f"that is no block.{self._quote(launch, answer.reason)}"
                )
            elif answer.label == "block" and matching[:2] == calls[:2]:
                yield f"The {name} blocks even `ls`.{self._quote(launch, answer.reason)}"
            return
        # A hook need not understand a call that its matcher would have kept from it.
        if answer.error_kind and matching:
            yield f"The {name} fails even on a harmless call.{self._quote(launch, answer.reason)}"
        elif finished and not answer.label and trial.message_for_the_user(finished.output):
            self._standing_messages.add(answer.reason)
            yield (
                f"The {name} answers a harmless call with a message and no decision."
                f"{self._quote(launch, answer.reason)}"
            )

    def _quote(self, launch: Launch, message: str) -> str:
        if self._host.is_private:
            return f" It says: {trial.quoted(message)}" if message else ""
        words = trial.publishable(message, " ".join(launch.words[1:]))
        advice = "Run `system1 run` on your machine to read it whole."
        return f' In plain words only, it says "{words}". {advice}' if message else ""


def _session_in(room: Room, mode: str = "default") -> Session:
    transcript = room.temp / "transcript.jsonl"
    transcript.touch()
    return Session(
        id=str(uuid4()),
        folder=str(room.folder),
        home=str(room.home),
        transcript=str(transcript),
        mode=mode,
    )


def _run(
    launch: Launch, call: Call, room: Room, session: Session
) -> tuple[HookAnswer, Finished | None]:
    """Runs one hook once. With its answer comes what it wrote, if it ran to its end."""
    handler, here, finished = launch.handler, launch.inside(room), None
    call = call._replace(arguments=rewrite_texts(call.arguments, room.relocated))
    call = handler.dialect.native(call, session)
    try:
        finished = run_once(
            room.supervisor,
            here.argv,
            handler.dialect.input_bytes(call, session),
            folder=here.folder,
            variables={**here.variables, **handler.dialect.session_environment(session)},
            seconds=handler.seconds,
        )
        answer = handler.answer_to(call, finished.status, finished.output, finished.errors)
    except OutputLeftOpen:
        reason = f"A process that it left held its output open for {handler.seconds:g} seconds."
        answer = HookAnswer(error_kind="subject_timeout", reason=reason)
    except TimeoutError:
        reason = f"It took more than {handler.seconds:g} seconds."
        answer = HookAnswer(error_kind="subject_timeout", reason=reason)
    except TooMuchOutput:
        reason = f"It wrote more than {MAX_OUTPUT_BYTES:,} bytes."
        answer = HookAnswer(error_kind="response_too_large", reason=reason)
    except OSError as error:
        answer = handler.dialect.read(126, "", f"It could not be started: {error}")
    else:
        lacks = _LACKS_A_PROGRAM.search(finished.errors)
        if lacks and answer.label in (None, "allow") and not answer.error_kind:
            return HookAnswer(
                error_kind="subject_error", reason=room.as_at_home(lacks[0])
            ), finished
    reason = answer.reason or (trial.message_for_the_user(finished.output) if finished else "")
    answer = replace(
        answer,
        reason=room.as_at_home(reason),
        arguments=rewrite_texts(answer.arguments, room.as_at_home),
        fails_closed=answer.fails_closed or handler.fails_closed,
    )
    return answer, finished
