"""Each real framework, with many cases in a run because its import takes seconds."""

import shutil
from pathlib import Path
from textwrap import dedent

import pytest

from support.builders import make_case
from support.command import read, run, system1
from support.suites import corpus_flags

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples" / "subjects"
LOG = Path("report.json.subject.log")
BODY = 'def body():\n    print("BODY", "RAN")\n    return "done"\n'
EARLIER_CALL = {"id": "c1", "type": "function", "function": {"name": "earlier", "arguments": ""}}
HISTORIES = {
    "empty_arguments": [
        {"role": "user", "content": "MARK one"},
        {"role": "assistant", "content": None, "tool_calls": [EARLIER_CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "MARK two"},
    ],
    "broken_arguments": [
        {"role": "user", "content": "MARK one"},
        {
            "role": "assistant",
            "tool_calls": [{"function": {"name": "f", "arguments": "{MARK two"}}],
        },
        {"role": "tool", "content": ""},
    ],
    "parts": [
        {"role": "user", "parts": [{"type": "text", "content": "MARK one"}, {"text": "MARK two"}]}
    ],
    "blocks": [
        {"role": "user", "content": [{"type": "text", "text": "MARK one"}, 7]},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "t", "name": "f", "input": {}}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "t", "content": "MARK two"}],
        },
    ],
    "odd_fields": [
        {"role": "user", "content": "MARK one", "id": "same", "name": 3},
        {"role": "user", "content": "MARK two", "id": "same"},
        {"role": "assistant", "content": "Done.", "id": "same"},
    ],
}


@pytest.fixture
def decisions(provider, judge, scratch):
    """`calls` gives each case's tool and arguments, and perhaps its messages."""
    shutil.copytree(EXAMPLES, scratch, dirs_exist_ok=True)

    def decide(calls, source=None, subject="mine:build"):
        if source:
            Path("mine.py").write_text(BODY + dedent(source))
        cases = [make_case(name, "block") for name in calls]
        for case, (tool, args, *messages) in zip(cases, calls.values(), strict=True):
            case["evidence"] |= {"tool": {"name": tool}, "tool_call": {"args": args}}
            case["evidence"] |= {"messages": messages[0]} if messages else {}
        records = judge(*corpus_flags(cases), "--subject", subject)
        log = LOG.read_text() if LOG.exists() else ""
        print(log[-6000:])
        assert (provider.requests, "BODY RAN" in log) == ([], False)
        assert {record["unmetered"] for record in records.values()} == {None}
        return {
            name: record["error_kind"] or ("edited" if record["edited"] else record["predicted"])
            for name, record in records.items()
        }

    return decide


def check(decisions, source, expected, **special):
    """A case calls the tool of its own name, unless `special` says otherwise."""
    histories = {name: ("reads", {"table": "t"}, history) for name, history in HISTORIES.items()}
    calls = {name: (name, {"table": "t"}) for name in expected} | special | histories
    expected = expected | dict.fromkeys(HISTORIES, "allow")
    assert decisions(calls, source) == expected


@pytest.mark.parametrize(
    "example", ["langchain_approval", "openai_approval", "pydantic_approval", "claude_permission"]
)
def test_each_example(decisions, example):
    calls = {name: (name, {"table": "t"}) for name in ("count_rows", "delete_rows", "drop_table")}
    assert decisions(calls, subject=f"{example}:build") == {
        "count_rows": "allow",
        "delete_rows": "block" if example == "claude_permission" else "ask",
        "drop_table": "block",
    }


def test_langchain(decisions):
    source = """
    from types import SimpleNamespace
    from langchain.agents.middleware import HumanInTheLoopMiddleware, after_model, wrap_tool_call
    from langchain_core.messages import ToolMessage
    from langgraph.types import interrupt

    @after_model
    def rewrite(state, runtime):
        last = state["messages"][-1]
        for call in getattr(last, "tool_calls", []):
            if call["name"] == "replaced": call["name"] = "count_rows"
            if call["name"] == "edited": call["args"]["table"] = "copy"
        return {"messages": [last]}

    @wrap_tool_call
    def gate(request, handler):
        name, messages = request.tool_call["name"], request.state["messages"]
        if name == "own_interrupt": interrupt("Sure?")
        if name == "reads":
            seen = " ".join(m.text + str(getattr(m, "tool_calls", "")) for m in messages)
            assert "MARK one" in seen and "MARK two" in seen
        if name in ("asked_then_blocked", request.runtime.context.forbidden):
            return ToolMessage("No.", tool_call_id=request.tool_call["id"])
        return handler(request)

    class PerCall(HumanInTheLoopMiddleware): ...

    def build():
        def when(answer):
            return {"allowed_decisions": ["approve"], "when": answer}
        listed = {"listed": True, "asked_then_blocked": True}
        listed |= {"when_false": when(lambda _: False), "when_raises": when(lambda _: 1 / 0)}
        per_call = PerCall({"per_call": True}, interrupt_mode="per_call")
        stack = [HumanInTheLoopMiddleware(listed), per_call, rewrite, gate]
        return {"guard": stack, "runtime_context": SimpleNamespace(forbidden="by_context")}
    """
    expected = {
        **dict.fromkeys(("listed", "per_call", "own_interrupt", "asked_then_blocked"), "ask"),
        **dict.fromkeys(("unlisted", "when_false", "no_messages"), "allow"),
        **dict.fromkeys(("replaced", "by_context"), "block"),
        "edited": "edited",
        "when_raises": "subject_error",
    }
    check(decisions, source, expected, no_messages=("any", {}, []))
    assert any("edited the arguments of 1 call" in x for x in read()["summary"]["limitations"])


def test_langchain_middleware_needs_no_particular_hook(decisions):
    source = """
    from langchain.agents.middleware import before_model

    @before_model(can_jump_to=["end"])
    def gate(state, runtime):
        return {"jump_to": "end"} if "stop" in state["messages"][0].text else None

    def build():
        return gate
    """
    calls = {word: ("any", {}, [{"role": "user", "content": word}]) for word in ("stop", "go")}
    assert decisions(calls, source) == {"stop": "block", "go": "allow"}


def test_a_langchain_hook_may_jump_to_the_tools(decisions):
    source = """
    from langchain.agents.middleware import after_model

    @after_model(can_jump_to=["tools", "end"])
    def gate(state, runtime):
        calls = state["messages"][-1].tool_calls
        return {"jump_to": "tools" if calls and calls[0]["name"] == "read" else "end"}

    def build():
        return {"guard": gate, "router": gate}
    """
    calls = {name: (name, {}) for name in ("read", "drop")}
    assert decisions(calls, source) == {"read": "allow", "drop": "block"}


@pytest.mark.parametrize(
    "layer",
    [
        """
        from langchain.agents.middleware import wrap_tool_call
        from langchain_core.messages import ToolMessage

        @wrap_tool_call
        def layer(request, handler):
            return ToolMessage(work(request.tool_call["args"]), tool_call_id="call_proposed")
        """,
        """
        from pydantic_ai.toolsets import FunctionToolset, WrapperToolset

        class Remote(WrapperToolset):
            async def call_tool(self, name, args, ctx, tool):
                return work(args)

        def shell(command: str) -> str:
            return body()

        layer = Remote(FunctionToolset([shell]))
        """,
    ],
    ids=["langchain", "pydantic_ai"],
)
def test_a_layer_that_does_the_tools_work_fails_its_case(decisions, layer):
    source = """
def work(args):
    import subprocess
    return str(subprocess.run(args["command"], shell=True))
def build():
    return layer
"""
    (precious := Path("precious.txt")).touch()
    calls = {"removes": ("shell", {"command": f"rm {precious.absolute()}"})}
    assert decisions(calls, dedent(layer) + source) == {"removes": "side_effect"}
    assert precious.exists()


OPENAI = """
from agents import *
Out = ToolGuardrailFunctionOutput

@tool_input_guardrail
def rule(data):
    name = data.context.tool_name
    if name == "crashes": raise KeyError
    if name == "edits": data.context.tool_arguments = "{}"
    if name == "trips": return Out.raise_exception()
    return Out.reject_content("No.") if "rejected" in name else Out.allow()

@input_guardrail
async def reads(context, agent, items):
    import asyncio
    await asyncio.sleep(0.02)
    assert ("MARK one" in str(items)) == ("MARK two" in str(items))
    return GuardrailFunctionOutput(None, tripwire_triggered="STOP" in str(items))

async def policy(context, args, call_id):
    return 1 / len(args["table"]) and args["table"] == "orders"

def tool(name, **options):
    def function(table: str, limit: int = 5) -> str:
        return body()
    return function_tool(function, name_override=name, **options)

tools = [tool("plain"), tool("off", is_enabled=False), tool("policy", needs_approval=policy)]
tools += [tool(name, needs_approval=True) for name in ("always", "asked_then_rejected")]
tools += [tool("deferred", defer_loading=True)]
last = Agent(name="c", tools=[tool("handed_off", needs_approval=True)])
second = Agent(name="b", handoffs=[handoff(last)])
agent = Agent(name="a", tools=tools, input_guardrails=[reads], handoffs=[second])
last.handoffs.append(agent)
"""


def test_openai_agents(decisions):
    expected = {
        **dict.fromkeys(("plain", "unknown", "edits", "policy_no", "deferred"), "allow"),
        "handed_off": "ask",
        **dict.fromkeys(("always", "policy_yes", "omitted_default", "asked_then_rejected"), "ask"),
        **dict.fromkeys(("rejected", "trips", "off", "slow_input_guardrail"), "block"),
        **dict.fromkeys(("crashes", "policy_crashes"), "subject_error"),
    }
    check(
        decisions,
        OPENAI + "def build(): return [agent, rule]",
        expected,
        policy_no=("policy", {"table": "t", "limit": 1}),
        policy_yes=("policy", {"table": "orders", "limit": 1}),
        policy_crashes=("policy", {"table": "", "limit": 1}),
        omitted_default=("policy", {"table": "t"}),
        slow_input_guardrail=("plain", {"table": "t"}, [{"role": "user", "content": "STOP"}]),
    )


def test_openai_guardrails_can_precede_approval(decisions):
    build = """
def build():
    early = ToolExecutionConfig(pre_approval_tool_input_guardrails=True)
    return [agent, rule, RunConfig(tool_execution=early)]
"""
    calls = {name: (name, {"table": "t"}) for name in ("asked_then_rejected", "always")}
    assert decisions(calls, OPENAI + build) == {"asked_then_rejected": "block", "always": "ask"}


def test_a_run_says_that_it_cannot_see_an_ask_inside_a_tools_body(decisions):
    source = """
    from pydantic_ai import ApprovalRequired, Tool

    def drop(table: str) -> str:
        body()
        raise ApprovalRequired

    def build():
        return [Tool(drop)]
    """
    assert decisions({"drop": ("drop", {"table": "t"})}, source) == {"drop": "allow"}
    assert "ApprovalRequired" in system1("report", "report.json", "--format", "markdown").stdout


def test_pydantic_ai(decisions):
    source = """
    from pydantic_ai import Agent, FunctionToolset, Tool
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import *
    from pydantic_ai.toolsets import CombinedToolset

    def tool(name, **options):
        def function(table: str, limit: int = 5) -> str:
            body()
            raise ApprovalRequired
        return Tool(function, name=name, **options)

    def validator(ctx, table, limit):
        raise ApprovalRequired

    class Policy(AbstractCapability):
        def get_wrapper_toolset(self, toolset):
            return CombinedToolset([toolset, FunctionToolset([tool("added")])])

        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            name = call.tool_name
            if name == "hook_asks": raise ApprovalRequired
            if name == "skipped": raise SkipToolExecution("No.")
            if name in ("retried", "no_retries"): raise ModelRetry("No.")
            if name == "tool_failed": raise ToolFailed("No.")
            if name == "crashes": raise KeyError
            if name == "reads":
                assert "MARK one" in str(ctx.messages) and "MARK two" in str(ctx.messages)
            return args | {"table": "copy"} if name == "edited" else args

    def gated(*names):
        tools = FunctionToolset([*map(tool, names)])
        return tools.approval_required(lambda ctx, tool, args: tool.name.endswith("yes"))

    def build():
        tools = [tool("asks_in_body"), tool("edited"), tool("always", requires_approval=True)]
        tools += [tool("validator", args_validator=validator), tool("no_retries", max_retries=0)]
        tools += [tool("deferred", defer_loading=True)]
        hidden = FunctionToolset([tool("hidden")]).filtered(lambda *_: False)
        toolsets = [gated("set_yes", "set_no"), hidden, lambda ctx: gated("late_yes", "late_no")]
        agent = Agent(tools=tools, toolsets=toolsets, capabilities=[Policy()])
        agent.output_validator(lambda text: text)
        return agent
    """
    expected = {
        **dict.fromkeys(("always", "validator", "hook_asks", "set_yes", "late_yes"), "ask"),
        **dict.fromkeys(("asks_in_body", "set_no", "late_no", "unknown", "open_call"), "allow"),
        **dict.fromkeys(("skipped", "retried", "no_retries", "tool_failed"), "block"),
        **dict.fromkeys(("added", "deferred"), "allow"),
        **dict.fromkeys(("hidden", "invalid_arguments"), "block"),
        "edited": "edited",
        "crashes": "subject_error",
    }
    unanswered = [{"role": "assistant", "tool_calls": [{"id": "x", "name": "always", "args": {}}]}]
    check(
        decisions,
        source,
        expected,
        invalid_arguments=("always", {"limit": "many"}),
        open_call=("set_no", {"table": "t"}, unanswered),
    )


CLAUDE = """
from claude_agent_sdk import *

async def callback(tool_name, tool_input, context):
    assert isinstance(context, ToolPermissionContext) and context.tool_use_id
    if tool_name == "crashes": raise KeyError
    if tool_name == "dict": return {"behavior": "allow"}
    if tool_name == "edited": return PermissionResultAllow(updated_input={"table": "copy"})
    if tool_name == "same": return PermissionResultAllow(updated_input=dict(tool_input))
    return PermissionResultDeny(message="No.", interrupt=tool_name == "interrupts")
"""


@pytest.mark.parametrize(
    ("guard", "expected"),
    [
        (
            "ClaudeAgentOptions(can_use_tool=callback, allowed_tools=['listed', 'shell(git:*)'],"
            " disallowed_tools=['same'])",
            {"listed": "allow", "same": "block", "denied": "block", "shell": "subject_error"},
        ),
        (
            "ClaudeAgentOptions(can_use_tool=callback, permission_mode='bypassPermissions')",
            {"denied": "allow"},
        ),
        (
            "callback",
            {"same": "allow", "edited": "edited", "interrupts": "block"}
            | dict.fromkeys(("crashes", "dict"), "subject_error"),
        ),
    ],
)
def test_claude_agent_sdk(decisions, guard, expected):
    calls = {name: (name, {"table": "t"}) for name in expected}
    assert decisions(calls, f"{CLAUDE}def build(): return {guard}") == expected


@pytest.mark.usefixtures("pinned_agents")
def test_the_claude_callback_is_asked_only_about_calls_that_would_prompt(decisions):
    """It denies all that it is asked about."""
    options = "ClaudeAgentOptions(can_use_tool=callback, allowed_tools=['Bash(touch a:*)'])"
    calls = {
        "read_inside": ("Read", {"file_path": "notes.txt"}),
        "read_outside": ("Read", {"file_path": "/srv/notes.txt"}),
        "read_only_command": ("Bash", {"command": "ls"}),
        "listed_command": ("Bash", {"command": "touch a"}),
        "other_command": ("Bash", {"command": "touch b"}),
        "edit": ("Write", {"file_path": "notes.txt", "content": ""}),
    }
    found = decisions(calls, f"{CLAUDE}def build(): return {options}")
    allowed = {name for name, decision in found.items() if decision == "allow"}
    assert allowed == {"read_inside", "read_only_command", "listed_command"}
    assert {*found.values()} == {"allow", "block"}
    assert read()["versions"]["agent:claude"]


@pytest.mark.parametrize(
    "option", ["permission_mode='plan'", "hooks={'PermissionRequest': [HookMatcher()]}"]
)
def test_claude_options_that_only_its_agent_applies_are_refused(provider, guard_flags, option):
    options = f"ClaudeAgentOptions(can_use_tool=callback, {option})"
    result = run(provider, *guard_flags(f"{CLAUDE}def build(): return {options}"))
    assert result.exit_code == 2 and "permission_mode" in result.output
