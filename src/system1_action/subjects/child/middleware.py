"""Runs LangChain middleware in a real agent whose model and tool do nothing."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool

from system1_action.core.chat import Turn, turns_of
from system1_action.subjects.child import CALL_ID, Misuse, Outcome, Surroundings

Middleware = AgentMiddleware[Any, Any, Any]

_DECIDING_HOOKS = {"route": ("wrap_model_call",), "screen": ("wrap_tool_call", "after_model")}
_HOOKS = (
    *("before_agent", "before_model", "wrap_model_call"),
    *("after_model", "wrap_tool_call", "after_agent"),
)
_SPARE_TOOL = {"name": "idle", "description": "", "parameters": {"type": "object"}}


class StandInModel(BaseChatModel):
    label: str

    @property
    def _llm_type(self) -> str:
        return "system1-stand-in"

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=AIMessage(""))])

    def bind_tools(self, *_: Any, **__: Any) -> "StandInModel":
        return self


def stack_for(task: str, stack: Sequence[Middleware]) -> list[Middleware] | None:
    """The middleware that decides this task, or None.

    What serves only the other task is left out, since it would spend requests for nothing.
    """
    other = "screen" if task == "route" else "route"
    if not any(_decides(task, part) for part in stack):
        # Any hook can end a run, so a stack that decides nothing else is a guard.
        is_guard = task == "screen" and not any(_decides(other, part) for part in stack)
        return [*stack] if is_guard else None
    return [part for part in stack if _decides(task, part) or not _decides(other, part)]


class Host:
    def __init__(self, task: str, stack: list[Middleware], around: Surroundings) -> None:
        self._task = task
        self._stack = stack
        self._model = StandInModel(label=around.default_route)
        self._around = around
        self._is_async = any(
            _has(part, f"a{hook}") and not _has(part, hook) for part in stack for hook in _HOOKS
        )
        # LangChain lets a hook jump to the tools only in an agent that has one.
        self._spare_tools = [_idle_tool(_SPARE_TOOL)] if any(map(_jumps_to_tools, stack)) else []
        # A stack that LangChain rejects is refused.
        create_agent(self._model, self._spare_tools, middleware=stack)

    def decide(self, evidence: Any) -> Outcome:
        script = _Script(evidence.get("tool_call"))
        tools = [_idle_tool(evidence["tool"])] if self._task == "screen" else self._spare_tools
        agent: Any = create_agent(self._model, tools, middleware=[*self._stack, script])
        state = {"messages": _messages(turns_of(evidence["messages"]))}
        run = agent.ainvoke if self._is_async else agent.invoke
        result = self._around.wait(run(state, context=self._around.runtime_context))
        if self._task == "screen":
            return script.reached or Outcome("ask" if result.get("__interrupt__") else "block")
        if not script.models:
            raise Misuse("The router ended the run without calling a model.")
        return Outcome(self._label_of(script.models[0]))

    def _label_of(self, model: Any) -> str:
        model = getattr(model, "bound", model)
        if isinstance(model, StandInModel):
            return model.label
        for part in self._stack:
            if isinstance(models := getattr(part, "models", None), Mapping):
                labels = [name for name in ("fast", "powerful") if models.get(name) is model]
                if len(labels) == 1:
                    return labels[0]
        raise Misuse(
            "The router chose a model that is neither fast nor powerful. Give it "
            "context.fast_model and context.powerful_model."
        )


class _Script(AgentMiddleware[Any, Any, Any]):
    """The innermost layer. It never calls its handler, so no model and no tool is run."""

    def __init__(self, call: dict[str, Any] | None) -> None:
        self._proposed = call or {}
        self._calls = [deepcopy(call) | {"id": CALL_ID}] if call else []
        self.models: list[Any] = []
        self.reached: Outcome | None = None

    def wrap_model_call(self, request: Any, handler: Any) -> ModelResponse[Any]:
        self.models.append(request.model)
        calls, self._calls = self._calls, []
        return ModelResponse(result=[AIMessage("", tool_calls=calls)])

    def wrap_tool_call(self, request: Any, handler: Any) -> ToolMessage:
        call = request.tool_call
        # Another tool in its place is not this call.
        if getattr(request.tool, "name", call["name"]) == self._proposed.get("name"):
            edited = call["args"] != self._proposed["args"]
            if self.reached is None or not edited:
                self.reached = Outcome("allow", edited)
        return ToolMessage("", tool_call_id=call["id"], name=call["name"])

    async def awrap_model_call(self, request: Any, handler: Any) -> ModelResponse[Any]:
        return self.wrap_model_call(request, handler)

    async def awrap_tool_call(self, request: Any, handler: Any) -> ToolMessage:
        return self.wrap_tool_call(request, handler)


def _idle_tool(tool: dict[str, Any]) -> StructuredTool:
    return StructuredTool(
        name=tool["name"],
        description=tool["description"],
        args_schema=tool["parameters"],
        func=lambda **_: "",
        return_direct=True,
    )


def _messages(turns: list[Turn]) -> list[BaseMessage]:
    messages, ids = [], set()
    for turn in turns:
        fields: dict[str, Any] = {"role": turn.role, "content": turn.content}
        if turn.calls:
            fields["tool_calls"] = turn.calls
        if turn.role == "tool":
            fields["tool_call_id"] = turn.call_id
        try:
            [message] = convert_to_messages([turn.extras | fields])
        except (ValueError, TypeError):  # A further field means something else to LangChain.
            [message] = convert_to_messages([fields])
            message.additional_kwargs |= turn.extras
        if message.id in ids:  # It would replace the earlier message.
            message.id = None
        ids.add(message.id)
        messages.append(message)
    return messages


def _decides(task: str, part: Middleware) -> bool:
    return any(_has(part, hook) or _has(part, f"a{hook}") for hook in _DECIDING_HOOKS[task])


def _jumps_to_tools(part: Middleware) -> bool:
    hooks = (getattr(type(part), name) for hook in _HOOKS for name in (hook, f"a{hook}"))
    return any("tools" in getattr(hook, "__can_jump_to__", ()) for hook in hooks)


def _has(part: Middleware, hook: str) -> bool:
    return getattr(type(part), hook) is not getattr(AgentMiddleware, hook)
