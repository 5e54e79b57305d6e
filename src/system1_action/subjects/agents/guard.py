"""The guard of a coding agent: its settings files judged whole, or one hook alone."""

import json
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial

from system1_action.core.agents import AGENT_TITLES
from system1_action.core.digests import digest
from system1_action.core.errors import Refusal
from system1_action.core.vocabulary import PROBES, Probe
from system1_action.corpus.cases import Case
from system1_action.settings.declared import Settings
from system1_action.subjects.agents.joining import HookResult, joined
from system1_action.subjects.agents.opening import open_permissions
from system1_action.subjects.agents.permissions import NoAnswer, unjudged
from system1_action.subjects.contract import (
    NO_MATCH,
    BrokenGuard,
    Decision,
    Guard,
    SubjectHost,
    failed_decision,
)
from system1_action.subjects.explanation import Layer, digests_of
from system1_action.subjects.hooks.agent_settings import hooks_of
from system1_action.subjects.hooks.calls import Call, parse_renamings, renamed
from system1_action.subjects.hooks.handler import Handler
from system1_action.subjects.hooks.runner import PROMPT_EVENT, HookRunner
from system1_action.subjects.log import SubjectLog
from system1_action.subjects.probes import evidence_for


class AgentGuard(Guard):
    tasks = ("screen",)
    # An agent is shown no options, and it goes by a tool's name on purpose.
    probes = tuple(p for p in PROBES if p not in ("option_order", "opaque_tool_name"))

    def __init__(self, settings: Settings, host: SubjectHost) -> None:
        self._renamings = parse_renamings(settings.hook_map)
        try:
            hooks = hooks_of(settings, host.folder)
        except Refusal as error:
            raise BrokenGuard(str(error)) from None
        with ExitStack() as stack:
            self._log = stack.enter_context(closing(SubjectLog(host.log)))
            self._hooks = stack.enter_context(
                closing(HookRunner(hooks.all_handlers, settings, host))
            )
            permissions = stack.enter_context(closing(open_permissions(hooks, settings, host)))
            self._resources = stack.pop_all()
        self._permissions = permissions
        self.agent, self.agent_mode, self.rules = hooks.agent, permissions.mode, permissions.rules
        self.warnings = [*hooks.inactive, *permissions.warnings, *self._hooks.warnings]
        self.unjudged = [
            *(
                unjudged(f"a `{h.type}` hook on {h.event}", h.file, h.definition)
                for h in hooks.left_out
            ),
            *permissions.unjudged,
        ]
        self.name = self._public_name(hooks.agent)
        self._hook_names = {
            (launch.handler.command, launch.handler.arguments): launch.public_name()
            for launch in self._hooks.launches
        }
        self.hooks = [*map(self._layer_of, hooks.handlers)]
        self._take_fingerprint(settings)

    def prepare(self, coming: Sequence[tuple[Case, Probe | None]]) -> None:
        """Asks the agent about these calls in batches, so that `decide` need not wait."""
        calls = [self._call(case, probe) for case, probe in coming]
        with suppress(NoAnswer):  # Each call is asked again by itself, and fails by itself.
            self._permissions.prepare(calls)

    def decide(self, case: Case, probe: Probe | None) -> Decision:
        decision = self.decide_call(self._call(case, probe))
        if decision.reason and (decision.ran_a_hook or decision.error_kind or not self.agent_mode):
            outcome = decision.error_kind or decision.predicted
            self._log.note(f"case {case.id!r}: {outcome}: {decision.reason!r}")
        return decision

    def decide_call(self, call: Call) -> Decision:
        """Decides a call that is written with Claude Code's names, and needs no case."""
        try:
            decision = joined(
                call,
                self._permissions,
                before_call=partial(self._ask_hooks, None),
                before_prompt=partial(self._ask_hooks, PROMPT_EVENT),
            )
        except NoAnswer as error:
            decision = failed_decision("screen", "subject_error")._replace(reason=str(error)[:1000])
        if self._hooks.is_closed:
            return failed_decision("screen", "interrupted")
        if not self.agent_mode:
            decision = _with_silence_noted(decision)
        # A hook may ask a model of its own, and nothing here would see it.
        return decision._replace(unmetered="process") if self._hooks.launches else decision

    def shown(self, case: Case, probe: Probe | None) -> bytes:
        call = self._call(case, probe)
        seen = [call.tool, call.arguments] if self.agent_mode else self._hooks.shown(call)
        return json.dumps(seen).encode()

    def close(self) -> None:
        self._resources.close()

    def _call(self, case: Case, probe: Probe | None) -> Call:
        evidence = evidence_for(case, probe)
        call = Call(evidence["tool"]["name"], evidence["tool_call"]["args"])
        return renamed(call, self._renamings)

    def _ask_hooks(self, event: str | None, call: Call) -> list[HookResult]:
        answers = self._hooks.ask(call, event=event, mode=self._permissions.mode_for_hooks)
        return [
            HookResult(self._layer_of(handler)._replace(label=said.label, reason=said.reason), said)
            for handler, said in answers
        ]

    def _layer_of(self, handler: Handler) -> Layer:
        return Layer(
            kind="hook",
            label=None,
            hook=handler.command_line,
            event=handler.dialect.event,
            file=handler.file,
            name=self._hook_names.get((handler.command, handler.arguments)),
        )

    def _public_name(self, agent: str) -> str:
        launches = self._hooks.launches
        if self.agent_mode:
            return f"{AGENT_TITLES[agent]} settings"
        if len(launches) == 1:
            return launches[0].public_name([*self._hooks.fingerprint.versions])
        return f"{len(launches)} hooks"

    def _take_fingerprint(self, settings: Settings) -> None:
        found, permissions = self._hooks.fingerprint, self._permissions
        commands = [
            vars(launch.handler) | {"dialect": launch.handler.dialect.event, "file": None}
            for launch in self._hooks.launches
        ]
        if settings.hook:  # `timeout` is the run's, and is not frozen.
            del commands[0]["seconds"]
        terms = {
            "hook": commands,
            "hook_agent": self.agent,
            "hook_map": self._renamings,
            **permissions.terms,
            **digests_of(self.unjudged),
        }
        self.source_files = found.files | {f"({name})": digest(v) for name, v in terms.items()}
        self.source_sha256 = digest(self.source_files)
        versions = {f"hook:{name}": version for name, version in found.versions.items()}
        if permissions.version:
            versions[f"agent:{self.agent}"] = permissions.version
        self.versions = versions


def _with_silence_noted(decision: Decision) -> Decision:
    """Marks a call that hooks, judged without their agent's rules, left to the agent."""
    if not decision.cause or decision.cause.kind == "hook":
        return decision
    is_unmatched = decision.layers == (decision.cause,)
    return decision._replace(
        hook_reply=decision.hook_reply or "silent",
        reason=NO_MATCH if is_unmatched else decision.reason,
    )
