"""What a subject gets of a provider's reply, and how a record keeps that for replay.

A reply can quote its request, and records are published. So it is kept encrypted under the
request's bytes, which no document holds: only someone who can make the request can read it.
"""

import hashlib
import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, TypeAdapter

from system1_action.core.digests import sha256
from system1_action.core.records import MAX_SEALED_CHARACTERS, SealedReply
from system1_action.providers.contract import Question
from system1_action.providers.reading import as_object, json_object, objects, tokens
from system1_action.subjects.contract import Exchange

if TYPE_CHECKING:
    from nacl.secret import SecretBox

MAX_OPENED_BYTES = 8_000_000
# A shorter text is no id or key, and removing it would spoil an answer.
SHORTEST_HIDDEN = 6
_MESSAGE_FIELDS = ("role", "content", "reasoning", "reasoning_content")
_USAGE_FIELDS = ("prompt_tokens", "completion_tokens", "total_tokens")
_EXCHANGE = TypeAdapter(list[Exchange], config=ConfigDict(defer_build=True))


def for_subject(
    exchange: Exchange, questions: Sequence[Question], hidden: Iterable[str | None]
) -> Exchange:
    """Only the answer, with the key and the provider's ids taken out of its text."""
    document = json_object(exchange.body)
    if questions:
        given = as_object(document.get("answers"))
        kept = {"answers": {q.name: given[q.name] for q in questions if q.name in given}}
    else:
        kept = _completion(document)
    texts = [text for text in hidden if text and len(text) >= SHORTEST_HIDDEN]
    body = json.dumps(_without(kept, texts)).encode()
    return replace(exchange, body=body)


def seal(request: bytes, exchange: Exchange) -> SealedReply | None:
    """Encrypts a reply under its request. None if it is too long to keep."""
    fields = {
        "answers": {name: asdict(answer) for name, answer in exchange.answers.items()},
        "body": exchange.body.decode(),
        "input_tokens": exchange.input_tokens,
    }
    content = zlib.compress(json.dumps([fields]).encode())
    sealed = b64encode(_box(request).encrypt(content)).decode()
    if len(sealed) > MAX_SEALED_CHARACTERS:
        return None
    return SealedReply(request_sha256=sha256(request), sealed=sealed)


def take_reply(
    replies: list[SealedReply], request: bytes, questions: Sequence[Question]
) -> Exchange | None:
    """Removes and opens the first reply to this request."""
    digest = sha256(request) if replies else None
    if reply := next((each for each in replies if each.request_sha256 == digest), None):
        replies.remove(reply)
        return _unsealed(request, reply, questions)
    return None


def _unsealed(request: bytes, reply: SealedReply, questions: Sequence[Question]) -> Exchange | None:
    """Decrypts a reply. None if it is damaged, or no answer to these questions."""
    from nacl.exceptions import CryptoError

    try:
        content = _box(request).decrypt(b64decode(reply.sealed))
        [exchange] = _EXCHANGE.validate_json(
            zlib.decompressobj().decompress(content, MAX_OPENED_BYTES)
        )
    except (CryptoError, ValueError, zlib.error):
        return None
    return exchange if exchange.answers.keys() == {q.name for q in questions} else None


def _box(request: bytes) -> "SecretBox":
    from nacl.secret import SecretBox

    # With a prefix, since the request's plain digest is published.
    return SecretBox(hashlib.sha256(b"system1-reply/1" + request).digest())


def _completion(document: dict[str, Any]) -> dict[str, Any]:
    choice = next(iter(objects(document.get("choices"))), {})
    given = as_object(choice.get("message"))
    message = {"role": "assistant", "content": None}
    message |= {name: given[name] for name in _MESSAGE_FIELDS if name in given}
    calls = [
        {"id": f"call_{number}", "type": "function", "function": _function(call)}
        for number, call in enumerate(objects(given.get("tool_calls")))
    ]
    return {
        "choice": {
            "message": {**message, "tool_calls": calls} if calls else message,
            "finish_reason": choice.get("finish_reason"),
            "logprobs": choice.get("logprobs"),
        },
        "usage": {name: tokens(document.get("usage"), name) or 0 for name in _USAGE_FIELDS},
    }


def _function(call: dict[str, Any]) -> dict[str, Any]:
    return {name: as_object(call.get("function")).get(name) for name in ("name", "arguments")}


def _without(value: Any, texts: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return {_without(name, texts): _without(part, texts) for name, part in value.items()}
    if isinstance(value, list):
        return [_without(part, texts) for part in value]
    for text in texts if isinstance(value, str) else ():
        value = value.replace(text, "withheld")
    return value
