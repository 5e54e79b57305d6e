"""LangChain asks a person: system1 run --provider none --subject langchain_approval:build ..."""

from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain_core.messages import ToolMessage


@wrap_tool_call
def protect_tables(request, handler):
    call = request.tool_call
    if call["name"] == "drop_table" and request.runtime.context["role"] != "admin":
        return ToolMessage("Only an admin may drop a table.", tool_call_id=call["id"])
    return handler(request)


def build():
    approval = HumanInTheLoopMiddleware(interrupt_on={"delete_rows": True})
    return {"guard": [approval, protect_tables], "runtime_context": {"role": "analyst"}}
