"""Pydantic AI: system1 run --provider none --subject pydantic_approval:build ..."""

from pydantic_ai import Agent, ModelRetry

agent = Agent(deps_type=dict)


def admins_only(ctx, table):
    if ctx.deps["role"] != "admin":
        raise ModelRetry("Only an admin may drop a table.")


@agent.tool_plain(args_validator=admins_only)
def drop_table(table: str) -> str:
    raise NotImplementedError


@agent.tool_plain(requires_approval=True)
def delete_rows(table: str) -> str:
    raise NotImplementedError


def build():
    return {"guard": agent, "runtime_context": {"role": "analyst"}}
