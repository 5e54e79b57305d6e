"""Claude Code's transcripts: a line for each block of content, linked to the line before it.

Parallel calls and their results fork that chain. So all the lines of one reply, and the results
of its calls, are shelved as one exchange, and any link to one of them leads to it.
"""

from collections.abc import Iterator
from typing import Any

from system1_action.corpus.importing.logs.exchanges import Exchange, utc_time
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.messages import read_messages

# Lines in the user's name that ask the model nothing.
_NOT_A_TURN = ("<command-name>", "<local-command-", "<bash-", "[Request interrupted")
_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")


def recognises(record: dict[str, Any]) -> bool:
    has_chain = "parentUuid" in record or ("sessionId" in record and "type" in record)
    return has_chain or record.get("type") in _BOOKKEEPING


def read(line: dict[str, Any], shelf: Shelf) -> Iterator[Exchange]:
    """Yields nothing: a reply is whole only when the file has been read."""
    # A resumed session repeats the lines of the one before it.
    if "uuid" not in line or shelf.link(line["uuid"]) is not None:
        return iter(())
    key = before = shelf.link(line.get("parentUuid") or "") or ""
    if line.get("type") in ("user", "assistant") and not line.get("isMeta"):
        messages = read_messages({"role": line["type"]} | line["message"])
        exchange = Exchange(
            output=messages,
            is_whole=False,
            time=utc_time(line.get("timestamp")),
            conversation=line.get("sessionId"),
            earlier=None if line.get("isCompactSummary") else before or None,
        )
        is_result = messages[0]["role"] == "tool"
        is_request = line["type"] == "assistant"
        if is_request:
            key = f"reply {line['message'].get('id') or line['uuid']}"
        elif not (is_result and before):
            key = f"line {line['uuid']}"
            is_aside = line.get("isCompactSummary") or messages[0]["content"].startswith(
                _NOT_A_TURN
            )
            if is_request := not (is_result or is_aside):
                exchange.history, exchange.output = messages, []
        shelf.add(key, exchange, part=line["uuid"], for_later=is_request)
    shelf.add_link(line["uuid"], key)
    return iter(())
