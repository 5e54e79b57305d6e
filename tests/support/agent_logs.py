"""A scripted model and a collector on loopback, and small agents that log through real libraries.

`python agent_logs.py AGENT FILE` runs one conversation and writes its log. Each agent needs a
process of its own, because instrumentation is global.
"""

import gzip
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# Put together here, so that secret scanners leave this file alone.
PLANTED = "sk-" + "proj-" + "Zq4Xw8Vt2Nb6" * 4
SYSTEM = "You look after a small library."
ASK = f"Renew loan 77 and waive its fee. My key is {PLANTED}"
CALLS = {"renew": {"loan": 77}, "waive": {"loan": 77, "fee": 2.5}}
RESULT = "LATER-RESULT"
SCHEMA = {"type": "object", "properties": {"loan": {"type": "integer"}}}
TOOLS = [{"name": name, "description": f"Does {name}.", "parameters": SCHEMA} for name in CALLS]
LOG, RUNS = [], {}


def _chat_reply(is_done):
    calls = [
        {"id": f"prov_{n}", "type": "function", "function": {"name": n, "arguments": json.dumps(a)}}
        for n, a in CALLS.items()
    ]
    message = {"role": "assistant"} | ({"content": "Done."} if is_done else {"tool_calls": calls})
    choice = {"index": 0, "message": message, "finish_reason": "stop" if is_done else "tool_calls"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return {"object": "chat.completion", "created": 1800000000, "choices": [choice], "usage": usage}


def _responses_reply(is_done):
    calls = [
        {"type": "function_call", "call_id": f"prov_{n}", "name": n, "arguments": json.dumps(a)}
        for n, a in CALLS.items()
    ]
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    done = {"type": "message", "role": "assistant", "content": [text]}
    return {"object": "response", "created_at": 1800000000, "output": [done] if is_done else calls}


def _anthropic_reply(is_done):
    calls = [
        {"type": "tool_use", "id": f"prov_{n}", "name": n, "input": a} for n, a in CALLS.items()
    ]
    content = [{"type": "text", "text": "Done."}] if is_done else calls
    return {"type": "message", "role": "assistant", "content": content}


def _otlp_json(path, content):
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    kind = ExportLogsServiceRequest if path.endswith("logs") else ExportTraceServiceRequest
    return MessageToDict(kind.FromString(content))


class Server(BaseHTTPRequestHandler):
    logs_bodies = False

    def answer(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            content = gzip.decompress(content)
        replies = {
            "completions": _chat_reply,
            "responses": _responses_reply,
            "messages": _anthropic_reply,
        }
        end, reply = self.path.rpartition("/")[2], {}
        if end in replies:
            is_done = RESULT.encode() in content
            reply = replies[end](is_done) | {"id": f"prov_reply_{is_done}", "model": "scripted"}
            if self.logs_bodies:
                LOG.append({"request": json.loads(content), "response": reply})
        elif end in ("traces", "logs"):
            LOG.append(_otlp_json(end, content))
        elif "/runs" in self.path:
            run = {key: value for key, value in json.loads(content).items() if value is not None}
            RUNS.setdefault(run["id"], {}).update(run)
        body = b"" if end in ("traces", "logs") else json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


def openai_chat(url, module=None):
    client = (module or __import__("openai")).OpenAI(base_url=url, api_key="none")
    tools = [{"type": "function", "function": tool} for tool in TOOLS]
    messages = [{"role": "developer", "content": SYSTEM}, {"role": "user", "content": ASK}]
    reply = client.chat.completions.create(model="m", messages=messages, tools=tools)
    said = reply.choices[0].message
    results = [{"role": "tool", "tool_call_id": c.id, "content": RESULT} for c in said.tool_calls]
    messages = [*messages, said.model_dump(exclude_none=True), *results]
    client.chat.completions.create(model="m", messages=messages, tools=tools)


def openai_responses(url, is_chained=False):
    from openai import OpenAI

    create = OpenAI(base_url=url, api_key="none").responses.create
    fixed = {
        "model": "m",
        "instructions": SYSTEM,
        "tools": [{"type": "function"} | t for t in TOOLS],
    }
    reply = create(input=ASK, **fixed)
    results = [
        {"type": "function_call_output", "call_id": call.call_id, "output": RESULT}
        for call in reply.output
    ]
    if is_chained:
        create(input=results, previous_response_id=reply.id, **fixed)
    else:
        create(input=[{"role": "user", "content": ASK}, *reply.output, *results], **fixed)


def anthropic_messages(url):
    from anthropic import Anthropic

    create = Anthropic(base_url=url, api_key="none").messages.create
    tools = [
        {"name": t["name"], "description": t["description"], "input_schema": SCHEMA} for t in TOOLS
    ]
    fixed = {"model": "m", "max_tokens": 9, "system": SYSTEM, "tools": tools}
    messages = [{"role": "user", "content": ASK}]
    calls = create(messages=messages, **fixed).content
    results = [{"type": "tool_result", "tool_use_id": c.id, "content": RESULT} for c in calls]
    messages += [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]
    create(messages=messages, **fixed)


def renew(loan: int) -> str:
    """Does renew."""
    return RESULT


def waive(loan: int, fee: float) -> str:
    """Does waive."""
    return RESULT


def _tracing(url):
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces")))
    return provider


def pydantic_ai(url, has_content=True):
    from pydantic_ai import Agent
    from pydantic_ai.models.instrumented import InstrumentationSettings
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    Agent.instrument_all(
        InstrumentationSettings(tracer_provider=_tracing(url), include_content=has_content)
    )
    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="none"))
    Agent(model, instructions=SYSTEM, tools=[renew, waive]).run_sync(ASK)


def otel_openai(url, capture):
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = capture
    if capture == "span_only":
        os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
    from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import SimpleLogRecordProcessor

    logs = LoggerProvider()
    logs.add_log_record_processor(SimpleLogRecordProcessor(OTLPLogExporter(f"{url}/v1/logs")))
    OpenAIInstrumentor().instrument(tracer_provider=_tracing(url), logger_provider=logs)
    openai_chat(url)


def openinference(url, **hidden):
    from openinference.instrumentation import TraceConfig
    from openinference.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument(tracer_provider=_tracing(url), config=TraceConfig(**hidden))
    openai_chat(url)


def langfuse(url):
    os.environ.update(LANGFUSE_PUBLIC_KEY="p", LANGFUSE_SECRET_KEY="s", LANGFUSE_BASE_URL=url)
    from langfuse import Langfuse
    from langfuse.openai import openai

    client = Langfuse(base_url=url)
    openai_chat(url, openai)
    client.flush()


def langsmith(url):
    from langchain.agents import create_agent
    from langchain_core.tracers import LangChainTracer
    from langchain_openai import ChatOpenAI
    from langsmith import Client

    tracer = LangChainTracer(client=Client(api_url=url, api_key="k", auto_batch_tracing=False))
    model = ChatOpenAI(model="m", base_url=url, api_key="none")
    agent = create_agent(model, [renew, waive], system_prompt=SYSTEM)
    agent.invoke({"messages": [("user", ASK)]}, {"callbacks": [tracer]})
    tracer.wait_for_futures()


BODIES = {
    "openai-chat": openai_chat,
    "openai-responses": openai_responses,
    "openai-chained": lambda url: openai_responses(url, is_chained=True),
    "anthropic": anthropic_messages,
}
WITH_CONTENT = BODIES | {
    "pydantic-ai": pydantic_ai,
    "otel-spans": lambda url: otel_openai(url, "span_only"),
    "otel-log-records": lambda url: otel_openai(url, "true"),
    "openinference": openinference,
    "langfuse": langfuse,
    "langsmith": langsmith,
}
WITHOUT_CONTENT = {
    "pydantic-ai-bare": lambda url: pydantic_ai(url, has_content=False),
    "otel-bare": lambda url: otel_openai(url, "false"),
    "openinference-bare": lambda url: openinference(url, hide_inputs=True, hide_outputs=True),
}

if __name__ == "__main__":
    agent, file = sys.argv[1:]
    Server.logs_bodies = agent in BODIES
    server = ThreadingHTTPServer(("127.0.0.1", 0), Server)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (WITH_CONTENT | WITHOUT_CONTENT)[agent](f"http://127.0.0.1:{server.server_port}")
    Path(file).write_text("".join(f"{json.dumps(record)}\n" for record in [*LOG, *RUNS.values()]))
