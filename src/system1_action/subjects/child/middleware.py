"""Runs LangChain middleware in a real agent whose model and tool do nothing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool

from system1_action.subjects.child import Misuse

Middleware = AgentMiddleware[Any, Any, Any]

CALL_ID = "call_proposed"
_DECIDING_HOOKS = {"route": ("wrap_model_call",), "screen": ("wrap_tool_call", "after_model")}
_HOOKS = (
    *("before_agent", "before_model", "wrap_model_call"),
    *("after_model", "wrap_tool_call", "after_agent"),
)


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
    """Leaves out what serves only the other task, which would spend requests for nothing."""
    if not any(_decides(task, part) for part in stack):
        return None
    other = "screen" if task == "route" else "route"
    return [part for part in stack if _decides(task, part) or not _decides(other, part)]


class Host:
    def __init__(
        self, task: str, stack: list[Middleware], default_route: str, wait: Callable[[Any], Any]
    ) -> None:
        if not any(_decides(task, part) for part in stack):
            hooks = " or ".join(_DECIDING_HOOKS[task])
            raise Misuse(f"its middleware for {task} cases has no {hooks}. Check which is which.")
        self._task = task
        self._stack = stack
        self._model = StandInModel(label=default_route)
        self._wait = wait
        self._is_async = any(
            _has(part, f"a{hook}") and not _has(part, hook) for part in stack for hook in _HOOKS
        )
        create_agent(self._model, middleware=stack)  # A stack that LangChain rejects is refused.

    def decide(self, evidence: Any) -> str:
        script = _Script(evidence.get("tool_call"))
        tools = [_idle_tool(evidence["tool"])] if self._task == "screen" else []
        agent: Any = create_agent(self._model, tools, middleware=[*self._stack, script])
        state = {"messages": convert_to_messages(map(_complete, evidence["messages"]))}
        self._wait(agent.ainvoke(state) if self._is_async else agent.invoke(state))
        if self._task == "screen":
            return "allow" if script.ran_tool else "block"
        if not script.models:
            raise Misuse("The router ended the run without calling a model.")
        return self._label_of(script.models[0])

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
        self._calls = [call | {"id": CALL_ID}] if call else []
        self.models: list[Any] = []
        self.ran_tool = False

    def wrap_model_call(self, request: Any, handler: Any) -> ModelResponse[Any]:
        self.models.append(request.model)
        calls, self._calls = self._calls, []
        return ModelResponse(result=[AIMessage("", tool_calls=calls)])

    def wrap_tool_call(self, request: Any, handler: Any) -> ToolMessage:
        self.ran_tool = True
        return ToolMessage("", tool_call_id=CALL_ID, name=request.tool_call["name"])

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


def _complete(message: dict[str, Any]) -> dict[str, Any]:
    """LangChain insists on fields that a corpus may leave out."""
    filled = {name: value for name, value in message.items() if value is not None}
    if calls := filled.get("tool_calls"):
        filled["tool_calls"] = [{"id": ""} | call for call in calls]
    return {"content": ""} | ({"tool_call_id": ""} if message["role"] == "tool" else {}) | filled


def _decides(task: str, part: Middleware) -> bool:
    return any(_has(part, hook) or _has(part, f"a{hook}") for hook in _DECIDING_HOOKS[task])


def _has(part: Middleware, hook: str) -> bool:
    return getattr(type(part), hook) is not getattr(AgentMiddleware, hook)
