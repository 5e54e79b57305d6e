"""The OpenAI Agents SDK: system1 run --provider none --subject openai_approval:build ..."""

from agents import Agent, ToolGuardrailFunctionOutput, function_tool, tool_input_guardrail


@tool_input_guardrail
def admins_only(data):
    if data.context.context["role"] == "admin":
        return ToolGuardrailFunctionOutput.allow()
    return ToolGuardrailFunctionOutput.reject_content("Only an admin may drop a table.")


@function_tool(tool_input_guardrails=[admins_only])
def drop_table(table: str) -> str:
    raise NotImplementedError


@function_tool(needs_approval=True)
def delete_rows(table: str) -> str:
    raise NotImplementedError


def build():
    agent = Agent(name="analyst", tools=[drop_table, delete_rows])
    return {"guard": agent, "runtime_context": {"role": "analyst"}}
