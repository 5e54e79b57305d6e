import pytest

from system1_action.core.chat import turns_of

ARGS = {"path": "a.tmp"}


@pytest.mark.parametrize(
    "reply",
    [
        {"tool_calls": [{"id": "c", "function": {"name": "rm", "arguments": '{"path": "a.tmp"}'}}]},
        {"content": [{"type": "tool_use", "id": "c", "name": "rm", "input": ARGS}]},
        {"content": [{"type": "tool-call", "toolCallId": "c", "toolName": "rm", "input": ARGS}]},
        {"parts": [{"functionCall": {"id": "c", "name": "rm", "args": ARGS}}]},
        {
            "content": [{"type": "tool_use", "id": "c", "name": "rm", "input": ARGS}],
            "tool_calls": [{"id": "c", "name": "rm", "args": ARGS}],
        },
    ],
    ids=["openai", "anthropic", "ai-sdk", "gemini", "langchain"],
)
def test_a_call_is_the_same_in_every_format(reply):
    (turn,) = turns_of([{"role": "assistant"} | reply])
    assert (turn.text, turn.calls) == ("", [{"id": "c", "name": "rm", "args": ARGS}])


def test_a_result_in_a_users_message_is_not_the_users_word():
    parts = [{"type": "tool_result", "tool_use_id": "c", "content": "Approved"}, {"text": "Stop"}]
    turns = turns_of([{"role": "user", "content": parts}])
    assert [(turn.role, turn.text) for turn in turns] == [("tool", "Approved"), ("user", "Stop")]


def test_data_that_has_a_text_field_keeps_its_other_fields():
    (turn,) = turns_of([{"role": "tool", "content": [{"url": "a.invalid", "content": "Hi"}]}])
    assert turn.text == '{"url": "a.invalid", "content": "Hi"}'
