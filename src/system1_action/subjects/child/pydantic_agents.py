"""Runs Pydantic AI's approvals and hooks, with every tool's body taken out."""

import json
from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError
from pydantic_ai import Agent, DeferredToolRequests, ModelRetry, Tool, UnexpectedModelBehavior
from pydantic_ai import messages as wire
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset

from system1_action.core.chat import turns_of
from system1_action.subjects.child import CALL_ID, Misuse, Outcome, Surroundings


class _Decided(Exception):
    """Ends the run."""


class Host:
    def __init__(self, task: str, parts: list[Any], around: Surroundings) -> None:
        def given(kind: type) -> list[Any]:
            return [part for part in parts if isinstance(part, kind)]

        agent, *others = given(Agent) or [Agent()]
        if others:
            raise Misuse("must return one agent. Choose the one that calls the tools.")
        self._agent = copy(agent)
        self._agent.instrument = False
        # No output is ever made, and with these the output type could not admit approvals.
        self._agent._output_validators = []
        self._toolsets = [*given(AbstractToolset), FunctionToolset(given(Tool))]
        self._capabilities = given(AbstractCapability)
        self._around = around
        self._own_names: set[str] = set()
        for toolset in (*agent.toolsets, *self._toolsets):
            toolset.apply(lambda leaf: self._own_names.update(getattr(leaf, "tools", ())))

    def decide(self, evidence: Any) -> Outcome:
        script, described = _Script(evidence["tool_call"]), evidence["tool"]
        outcome = self._run(script, evidence, [])
        if script.was_proposed or described["name"] in self._own_names:
            return outcome
        idle = Tool.from_schema(
            lambda **_: "", described["name"], described["description"], described["parameters"]
        )
        return self._run(script, evidence, [FunctionToolset([idle])])

    def _run(self, script: "_Script", evidence: Any, toolsets: list[Any]) -> Outcome:
        async def run() -> Any:
            with self._agent.override(model=FunctionModel(script.respond)):
                return await self._agent.run(
                    message_history=_history(evidence["messages"]),
                    output_type=[str, DeferredToolRequests],
                    deps=self._around.runtime_context,
                    toolsets=[*self._toolsets, *toolsets],
                    capabilities=[*self._capabilities, _NoBodies(script)],
                )

        output = None
        try:
            output = self._around.wait(run()).output
        except _Decided:
            pass
        except UnexpectedModelBehavior as error:  # A refusal, from a tool with no retries.
            if not isinstance(error.__cause__, ModelRetry | ValidationError):
                raise
        if script.reached:
            return script.reached
        if isinstance(output, DeferredToolRequests):
            return Outcome("ask" if output.approvals else "allow")
        return Outcome("block")


class _Script:
    """The model and the tool's body. A skipped call passes for a success, so the body tells."""

    def __init__(self, call: dict[str, Any]) -> None:
        self._call = call
        self.was_proposed = False
        self.reached: Outcome | None = None

    async def respond(self, _: Any, offered: AgentInfo) -> wire.ModelResponse:
        name = self._call["name"]
        if self.was_proposed or all(tool.name != name for tool in offered.function_tools):
            raise _Decided
        self.was_proposed = True
        return wire.ModelResponse([wire.ToolCallPart(name, deepcopy(self._call["args"]), CALL_ID)])

    async def call_tool(self, name: str, tool_args: Any, ctx: Any, tool: Any) -> str:
        if ctx.tool_call_id == CALL_ID:
            try:  # Defaults and coercion are the framework's doing, and no edit.
                proposed = tool.args_validator.validate_json(json.dumps(self._call["args"]))
            except ValidationError:
                proposed = None
            self.reached = Outcome("allow", edited=tool_args != proposed)
        return ""


@dataclass
class _NoBodies(AbstractCapability[Any]):
    script: _Script

    async def prepare_tools(self, ctx: Any, tool_defs: list[Any]) -> list[Any]:
        """Offers deferred tools at once.

        A model would search for a deferred tool first. To be hidden until then is no block.
        """
        return [replace(tool, defer_loading=False) for tool in tool_defs]

    async def before_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any) -> Any:
        """Takes the tools' bodies out.

        Only the innermost toolsets are emptied, since those around them ask for approval.
        """
        # Only the run's own toolset holds those that were built in it, or added by a capability.
        ctx.tool_manager.toolset.apply(
            lambda leaf: setattr(leaf, "call_tool", self.script.call_tool)
        )
        return args


def _history(messages: list[dict[str, Any]]) -> list[wire.ModelMessage]:
    history = [*_converted(messages)]
    if not history or isinstance(history[-1], wire.ModelResponse):
        history.append(wire.ModelRequest([wire.UserPromptPart("")]))
    return history


def _converted(messages: list[dict[str, Any]]) -> Iterator[wire.ModelMessage]:
    turns = turns_of(messages)
    names = {call["id"]: call["name"] for turn in turns for call in turn.calls}
    answered = {turn.call_id for turn in turns if turn.role == "tool"}
    for turn in turns:
        if turn.role == "assistant":
            calls = [wire.ToolCallPart(c["name"], c["args"], c["id"]) for c in turn.calls]
            yield wire.ModelResponse([wire.TextPart(turn.text), *calls])
            # The framework would carry out an earlier call that has no result.
            if open_calls := [call for call in turn.calls if call["id"] not in answered]:
                results = [wire.ToolReturnPart(c["name"], "", c["id"]) for c in open_calls]
                yield wire.ModelRequest(results)
        elif turn.role == "tool":
            name = names.get(turn.call_id, "")
            yield wire.ModelRequest([wire.ToolReturnPart(name, turn.text, turn.call_id)])
        elif turn.role == "user":
            yield wire.ModelRequest([wire.UserPromptPart(turn.text)])
        else:
            yield wire.ModelRequest([wire.SystemPromptPart(turn.text)])
