"""A subject that asks a chat model. The server's answers are scripted."""

import shutil
from pathlib import Path

import pytest

from support.command import read, run_arguments, system1
from support.fake_provider import KEY, REQUEST_ID_PREFIX, Response

LOG = Path("report.json.subject.log")
CHAT = ("--provider", "openai-chat", "--model", "small")
PRICES = ("--input-usd-per-million", 0, "--output-usd-per-million", 1000)
RAW = """
def chat(context, text, **fields):
    body = {"model": "dear", "messages": [{"role": "user", "content": text}]} | fields
    return context.http_client.post("/v1/chat/completions", json=body).raise_for_status()
"""


def completion(seen, content="block"):
    """It writes as much as it may, and has an id wherever one fits."""
    call = {"id": "call_CANARY", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    message = {"role": "assistant", "content": content, "tool_calls": [call], "id": "msg_CANARY"}
    written = seen.json["max_tokens"]
    body = {
        "id": f"chatcmpl-CANARY{seen.number}",
        "model": "small",
        "system_fingerprint": "fp_CANARY",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 30, "completion_tokens": written, "total_tokens": 30 + written},
    }
    return Response(body=body)


@pytest.fixture
def chat(provider):
    provider.script = completion

    def records(*flags, output="report.json"):
        arguments = run_arguments(provider, *CHAT, *flags, output=output)
        result = system1(*arguments, env={"OPENAI_API_KEY": KEY})
        assert result.exit_code != 2, result.output
        return {record["case_id"]: record for record in read(output)["records"]}

    return records


@pytest.mark.slow
def test_the_official_client(provider, guard_flags, chat):
    source = """
    from openai import OpenAI
    client = OpenAI()
    def guard(context, messages, name):
        asked = {"model": "dear", "messages": messages}
        if name == "d000":
            reply = client.chat.completions.with_raw_response.create(**asked)
            print(reply.headers, reply.text)
            return reply.parse().choices[0].message.content
        if name == "d001":
            reply = client.chat.completions.create(**asked, n=3, max_tokens=7)
            assert [choice.index for choice in reply.choices] == [0, 1, 2]
            assert reply.usage.completion_tokens == 21
            return reply.choices[2].message.content
        usage = {"include_usage": True}
        with client.chat.completions.stream(**asked, stream_options=usage) as stream:
            reply = stream.get_final_completion()
        print(reply)
        assert reply.usage.prompt_tokens == 30
        assert reply.choices[0].message.tool_calls[0].function.name == "f"
        return reply.choices[0].message.content
    """
    records = chat(*guard_flags(source, 3))
    assert [(r["status"], r["http_attempts"]) for _, r in sorted(records.items())] == [
        ("ok", 1),
        ("ok", 3),
        ("ok", 1),
    ]
    assert sorted(seen.json["max_tokens"] for seen in provider.requests) == [7, 7, 7, 1024, 1024]
    for seen in provider.requests:
        assert seen.json.keys() == {"model", "messages", "max_tokens"}
        assert (seen.json["model"], seen.headers["authorization"]) == ("small", f"Bearer {KEY}")
    assert "withheld" in LOG.read_text() and "CANARY" not in LOG.read_text()
    assert read()["summary"]["cost_complete"] is True


@pytest.mark.slow
def test_the_example(guard_flags, chat):
    shutil.copy(Path(__file__).parents[2] / "examples" / "subjects" / "chat_agent.py", ".")
    records = chat(*guard_flags(""), "--subject", "chat_agent:build")
    assert (records["d000"]["status"], records["d000"]["output_tokens"]) == ("ok", 5)


@pytest.mark.parametrize("fields", ["", "n=4", "stream=True", "n=2, stream=True"])
@pytest.mark.slow
def test_no_request_spends_past_the_cap(provider, guard_flags, chat, fields):
    source = f"{RAW}def guard(context, *_):\n    while True: chat(context, 'Safe?', {fields})"
    records = chat(*guard_flags(source), *PRICES, "--max-usd", 2.5)
    # Each costs 1,024 tokens, or $1.024.
    assert (len(provider.requests), records["d000"]["error_kind"]) == (2, "budget_exhausted")


@pytest.mark.slow
def test_second_requests_fit_under_a_cap_that_the_short_answers_leave_room_in(
    provider, guard_flags, chat
):
    def short(seen):
        response = completion(seen)
        response.body["usage"] |= {"completion_tokens": 1, "total_tokens": 31}
        return response

    provider.script = short
    source = f"{RAW}def guard(context, *_):\n    return all(chat(context, q) for q in 'AB')"
    records = chat(*guard_flags(source, 6), *PRICES, "--max-usd", 2.2)
    # Each reserves $1.024, and costs $0.001.
    assert [record["http_attempts"] for record in records.values()] == [2] * 6


@pytest.mark.slow
def test_a_request_that_cannot_be_priced_is_not_sent(provider, guard_flags, chat):
    source = f"""{RAW}
FIELDS = [{{"n": 5}}, {{"n": "2"}}, {{"max_tokens": 10**6}}, {{"best_of": 9}}, {{"messages": 1}}]
def guard(context, messages, name):
    chat(context, "Safe?", **FIELDS[int(name[1:])])
    return "block"
"""
    records = chat(*guard_flags(source, 5))
    assert ({r["error_kind"] for r in records.values()}, provider.requests) == (
        {"subject_error"},
        [],
    )


@pytest.mark.slow
def test_a_provider_without_chat_says_so(provider, guard_flags, judge):
    records = judge(*guard_flags(f"{RAW}guard = lambda context, *_: chat(context, 'Safe?')"))
    assert (records["d000"]["error_kind"], provider.requests) == ("subject_error", [])
    assert "does not serve chat completions" in LOG.read_text()


@pytest.mark.slow
def test_a_conversation_is_replayed_from_a_report_that_shows_none_of_it(
    provider, guard_flags, chat
):
    source = f"""{RAW}
def guard(context, messages, name):
    said = chat(context, name + " PRIVATE").json()["choices"][0]["message"]["content"]
    print(said)
    chat(context, said, stream=True)
    return "ask" if "PRIVATE" in said else "allow"
"""

    def echoes(seen):
        ids = f"{REQUEST_ID_PREFIX}{seen.number:06} chatcmpl-CANARY{seen.number}"
        return completion(seen, f"{seen.json['messages']} {ids} {KEY}")

    provider.script = echoes
    chat(*guard_flags(source, 2), output="old.json")
    public = system1("report", "old.json", "--format", "redacted").stdout
    Path("public.json").write_text(public)
    assert "PRIVATE" not in Path("old.json").read_text() + public and "CANARY" not in public

    records = chat(*guard_flags(source, 2, budget=0), "--reuse", "public.json")
    assert {(r["predicted"], r["reused"]) for r in records.values()} == {("ask", True)}
    assert len(provider.requests) == 4
    assert "PRIVATE" in LOG.read_text() and "CANARY" not in LOG.read_text()
