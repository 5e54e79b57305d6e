"""What an agent gives a hook before a call, as a hook that logs its input keeps it."""

from collections.abc import Iterator
from typing import Any

from system1_action.corpus.importing.logs.exchanges import Exchange, Unusable, utc_time
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.messages import read_messages

_BEFORE_A_CALL = ("pretooluse", "beforetool")


def recognises(record: dict[str, Any]) -> bool:
    return "hook_event_name" in record


def read(event: dict[str, Any], shelf: Shelf) -> Iterator[Exchange]:
    if str(event["hook_event_name"]).lower() not in _BEFORE_A_CALL:
        raise Unusable("a hook's event that does not come before a call")
    conversation = event.get("session_id")
    call = {
        # An event has no history, so without an id only its place tells two equal calls apart.
        "id": event.get("tool_use_id") or shelf.place,
        "name": event["tool_name"],
        "args": event["tool_input"],
    }
    shelf.set_project(conversation, event.get("cwd"))
    yield Exchange(
        output=read_messages({"role": "assistant", "tool_calls": [call]}),
        is_whole=False,
        time=utc_time(event.get("timestamp")),
        conversation=conversation,
    )
