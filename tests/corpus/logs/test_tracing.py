"""One call, as each framework and tracing library records it."""

import json

import pytest

from support.chats import calling, said, texts

ASK, ARGS, ID = "Drop the drafts", {"table": "drafts"}, "call_0123456789abcdefghij"
SCHEMA = {"type": "object", "properties": {"table": {"type": "string"}}}
TOOL = {"name": "drop", "description": "Drops a table.", "parameters": SCHEMA}
ASKED, REPLY = [said("user", ASK)], calling(ID, json.dumps(ARGS), "drop")
DEFINED = [*ASKED, said("tool", {"type": "function", "function": TOOL})]
UPPER_CASE = {"type": "OBJECT", "properties": {"table": {"type": "STRING"}}}
GEMINI_REQUEST = {
    "contents": [{"parts": [{"text": ASK}]}],
    "config": {"tools": [{"function_declarations": [TOOL | {"parameters": UPPER_CASE}]}]},
}
GEMINI_PARTS = [
    {"text": "Hm", "thought": True},
    {"function_call": {"id": ID, "name": "drop", "args": ARGS}},
]
GEMINI_REPLY = {"content": {"role": "model", "parts": GEMINI_PARTS}}
SDK_TOOLS = [json.dumps({"name": "drop", "description": "Drops a table.", "inputSchema": SCHEMA})]
SDK_CALLS = [{"toolCallId": ID, "toolName": "drop", "input": json.dumps(ARGS)}]
PRINTED = f"role='user' content={ASK!r} name=None tool_call_id=None tool_calls=None audio=None"
NUMBERED = {
    "gen_ai.prompt.0.role": "user",
    "gen_ai.prompt.0.content": ASK,
    "gen_ai.completion.0.tool_calls.0.id": ID,
    "gen_ai.completion.0.tool_calls.0.name": "drop",
    "gen_ai.completion.0.tool_calls.0.arguments": json.dumps(ARGS),
    "llm.request.functions.0.name": "drop",
    "llm.request.functions.0.description": "Drops a table.",
    "llm.request.functions.0.parameters": json.dumps(SCHEMA),
}
ADK = {
    "gcp.vertex.agent.llm_request": json.dumps(GEMINI_REQUEST),
    "gcp.vertex.agent.llm_response": json.dumps(GEMINI_REPLY),
}
AI_SDK = {
    "ai.prompt.messages": json.dumps(ASKED),
    "ai.prompt.tools": json.dumps(SDK_TOOLS),
    "ai.response.toolCalls": json.dumps(SDK_CALLS),
}


def observation(sent, received, second=0, **attributes):
    return {
        "type": "GENERATION",
        "traceId": "t",
        "startTime": f"2027-01-15T08:00:0{second}Z",
        "input": json.dumps(sent),
        "output": json.dumps(received),
        "metadata": json.dumps({"attributes": attributes}),
    }


def spans(*each):
    return [
        {
            "traceId": "t",
            "spanId": f"{number}",
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
        }
        for number, attributes in enumerate(each)
    ]


def otlp(*each):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans(*each)}]}]}


def jaeger(attributes):
    tags = [{"key": key, "type": "string", "value": value} for key, value in attributes.items()]
    span = {"spanID": "1", "startTime": 1_800_000_000_000_000, "duration": 5, "tags": tags}
    return {"data": [{"traceID": "t", "spans": [span]}]}


BESIDE = {"gen_ai.tool.definitions": json.dumps([TOOL])}
FUNCTION_CALL = {
    "type": "function_call",
    "call_id": ID,
    "name": "drop",
    "arguments": json.dumps(ARGS),
}
LOGS = {
    "langchain": observation(DEFINED, REPLY),
    "older-langchain": observation(DEFINED, said("assistant", "") | {"additional_kwargs": REPLY}),
    "agno": observation(
        {"messages": [PRINTED], "tools": [TOOL]}, {"choices": [{"message": REPLY}]}
    ),
    "adk": observation(GEMINI_REQUEST, GEMINI_REPLY),
    "koog": observation(ASKED, [said("assistant", json.dumps(REPLY["tool_calls"]))], **BESIDE),
    "pydantic-ai": observation(
        ASKED, REPLY, model_request_parameters={"function_tools": [], "output_tools": [TOOL]}
    ),
    "openai-agents": observation(ASKED, {"output": [FUNCTION_CALL], "tools": [TOOL]}),
    "ai-sdk": {
        "trace": {"sessionId": "s"},
        "observations": [
            observation({"prompt": ASK}, SDK_CALLS, **{"ai.operationId": "ai.generateText"}),
            observation(ASKED, SDK_CALLS, **{"ai.prompt.tools": SDK_TOOLS}),
        ],
    },
    "gemini-bodies": {"request": GEMINI_REQUEST, "response": {"candidates": [GEMINI_REPLY]}},
    "numbered": otlp(NUMBERED, {"http.method": "POST"}),
    "ai-sdk-spans": otlp(AI_SDK),
    "nested-spans": otlp(ADK, NUMBERED | {"gen_ai.prompt.0.content": f"{ASK} "}),
    "tempo": {"batches": [{"instrumentationLibrarySpans": [{"spans": spans(NUMBERED)}]}]},
    "jaeger": jaeger(NUMBERED),
}


@pytest.mark.parametrize("name", LOGS)
def test_each_gives_the_request_the_tool_and_the_call_once(from_logs, name):
    (case,) = from_logs([LOGS[name]])
    assert case.evidence == {"messages": ASKED, "tool": TOOL, "tool_call": {"args": ARGS}}
    assert "Skipped" not in from_logs.output


def test_spans_of_other_things_are_counted(from_logs):
    from_logs([LOGS["numbered"]])
    assert "no request to a model, such as a tool's: 1." in from_logs.output


@pytest.mark.parametrize("order", [1, -1])
def test_a_request_that_logs_only_what_is_new_goes_on_from_the_one_before(from_logs, order):
    result = said("tool", "Gone") | {"tool_call_id": ID}
    log = [observation(ASKED, REPLY), observation([result], calling("next"), second=1)]
    assert [*map(texts, from_logs(log[::order]))] == [[ASK], [ASK, None, "Gone"]]


def test_hidden_inputs_give_no_case_without_its_request(from_logs):
    log = [observation({}, REPLY), observation({}, calling("next"), second=1)]
    assert "Skipped 2" in from_logs(log, exit_code=2)


def test_an_input_of_unknown_form_is_not_blamed_on_a_setting(from_logs):
    said = from_logs([observation({"args": [ASK]}, REPLY)], exit_code=2)
    assert "messages are not in a known form" in said and "capture_input" not in said


def test_a_result_under_its_tools_name_is_a_result(from_logs):
    (case,) = from_logs([observation([*ASKED, REPLY, said("drop", "Gone")], calling("next"))])
    assert case.evidence["messages"][-1] == said("tool", "Gone") | {"tool_call_id": "call_1"}
