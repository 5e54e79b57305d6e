"""Taking keys and tokens out of a log's messages."""

import re
from collections.abc import Iterable

from system1_action.core.errors import Refusal
from system1_action.core.secrets import Masker
from system1_action.corpus.importing.messages import Message


def masker_with(own_patterns: Iterable[str]) -> Masker:
    try:
        return Masker([re.compile(pattern) for pattern in own_patterns])
    except re.error as error:
        raise Refusal(f"--mask: is not a regular expression ({error}). Correct it.") from None


def masked_message(masker: Masker, message: Message) -> Message:
    """A masked copy. The ids of calls stay, so that results find their calls; no case gets them."""
    masked = message | {"content": masker.value(message["content"])}
    if "calls" in message:
        masked["calls"] = [
            call | {"name": masker.value(call["name"]), "args": masker.value(call["args"])}
            for call in message["calls"]
        ]
    return masked
