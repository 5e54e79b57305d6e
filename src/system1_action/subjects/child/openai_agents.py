"""Runs the OpenAI Agents SDK's guardrails and approvals, and stops before the tool's body."""

import json
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any

import agents
from agents import Agent, FunctionTool, RunConfig, ToolInputGuardrail
from openai.types.responses import ResponseFunctionToolCall

from system1_action.core.chat import turns_of
from system1_action.subjects.child import CALL_ID, Misuse, Outcome, Surroundings


class _Decided(Exception):
    """Ends the run."""


class Host:
    def __init__(self, task: str, parts: list[Any], around: Surroundings) -> None:
        def given(kind: type) -> list[Any]:
            return [part for part in parts if isinstance(part, kind)]

        agents.set_tracing_disabled(True)
        # The meter serves this API, for a guardrail that asks an agent of its own.
        agents.set_default_openai_api("chat_completions")
        self._agent, *others = given(Agent) or [Agent(name="agent")]
        if others or self._agent.mcp_servers:
            raise Misuse("must return one agent, without MCP servers. Give it function tools.")
        self._tools = [
            *self._agent.tools,
            *given(FunctionTool),
            *_tools_after_handoffs(self._agent),
        ]
        self._guardrails = given(ToolInputGuardrail)
        self._config = next(iter(given(RunConfig)), RunConfig())
        self._around = around

    def decide(self, evidence: Any) -> Outcome:
        model, hooks = _Script(evidence["tool_call"]), _StopAtTool(self._agent.hooks)
        agent = self._agent.clone(
            model=model,
            tools=[self._tool_for(evidence["tool"])],
            handoffs=[],
            hooks=None,
            input_guardrails=_in_turn(self._agent.input_guardrails),
        )
        config = replace(
            self._config,
            model=model,
            tracing_disabled=True,
            input_guardrails=_in_turn(self._config.input_guardrails),
        )
        run = agents.Runner.run(
            agent,
            [*_items(evidence["messages"])],
            context=self._around.runtime_context,
            hooks=hooks,
            run_config=config,
        )
        try:
            return Outcome("ask" if self._around.wait(run).interruptions else "block")
        except (
            agents.InputGuardrailTripwireTriggered,
            agents.ToolInputGuardrailTripwireTriggered,
            _Decided,
            agents.UserError,
        ) as error:
            if isinstance(error, agents.UserError) and not hooks.was_reached:
                raise
            return Outcome("allow" if hooks.was_reached else "block")

    def _tool_for(self, described: dict[str, Any]) -> FunctionTool:
        """The user's tool of this name, or a stand-in.

        The user's own keeps its invoker: approval consults it, to find omitted arguments.
        """
        tool = next((each for each in self._tools if each.name == described["name"]), None)
        if tool is None:
            tool = FunctionTool(
                name=described["name"],
                description=described["description"],
                params_json_schema=described["parameters"],
                on_invoke_tool=_idle,
                strict_json_schema=False,
            )
        if not isinstance(tool, FunctionTool):
            raise Misuse("Only a function tool can be judged.")
        tool = copy(tool)
        tool.defer_loading = False  # The scripted model does not search for it first.
        tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), *self._guardrails]
        return tool


class _Script(agents.Model):
    """Proposes the call. To be asked again means that the call was turned down."""

    def __init__(self, call: dict[str, Any]) -> None:
        self._calls = [call]

    async def get_response(self, *given: Any, **named: Any) -> agents.ModelResponse:
        if not self._calls or not (named["tools"] if "tools" in named else given[3]):
            raise _Decided
        call = ResponseFunctionToolCall(**_call_item(self._calls.pop() | {"id": CALL_ID}))
        return agents.ModelResponse(output=[call], usage=agents.Usage(), response_id=None)

    def stream_response(self, *_: Any, **__: Any) -> Any:
        raise Misuse("The stand-in model does not stream.")


class _StopAtTool(agents.RunHooks[Any]):
    """Ends the run after approval and guardrails, and before the tool's body."""

    def __init__(self, own_hooks: Any) -> None:
        self._own_hooks = own_hooks
        self.was_reached = False

    async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
        if self._own_hooks:
            await self._own_hooks.on_tool_start(context, agent, tool)
        self.was_reached = True
        raise _Decided


def _tools_after_handoffs(first: Agent[Any]) -> list[Any]:
    """The tools of every agent that handoffs lead to.

    Without them a stand-in, which asks for no approval, would be judged in their place.
    """
    reached = [first]
    for agent in reached:
        for handoff in agent.handoffs:
            reference = getattr(handoff, "_agent_ref", None)  # What `handoff(agent)` keeps.
            target = reference() if reference else handoff
            if isinstance(target, Agent) and all(target is not each for each in reached):
                reached.append(target)
    return [tool for agent in reached[1:] for tool in agent.tools]


def _in_turn(guardrails: list[Any] | None) -> list[Any]:
    """The guardrails, set to run before the model.

    Beside a model that answers at once, a guardrail would always come too late.
    """
    return [replace(guardrail, run_in_parallel=False) for guardrail in guardrails or ()]


def _items(messages: list[dict[str, Any]]) -> Iterator[Any]:
    for turn in turns_of(messages):
        if turn.role == "tool":
            yield {"type": "function_call_output", "call_id": turn.call_id, "output": turn.text}
        elif turn.text or not turn.calls:
            yield {"role": turn.role, "content": turn.text}
        yield from map(_call_item, turn.calls)


def _call_item(call: dict[str, Any]) -> dict[str, Any]:
    named = {"type": "function_call", "call_id": call["id"], "name": call["name"]}
    return named | {"arguments": json.dumps(call["args"], ensure_ascii=False)}


async def _idle(*_: Any) -> str:
    return ""
