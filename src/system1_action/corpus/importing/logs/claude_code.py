"""Claude Code's transcripts: a line for each block of content, linked to the line before it.

Parallel calls and their results fork that chain. So all the lines of one reply, and the results
of its calls, are shelved as one exchange, and any link to one of them leads to it.
"""

from collections.abc import Iterator
from typing import Any

from system1_action.corpus.importing.logs.exchanges import Exchange, Unusable, utc_time
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.messages import LoggedMessage, read_messages

# Lines in the user's name that ask the model nothing.
_NOT_A_TURN = ("<command-name>", "<local-command-", "<bash-", "[Request interrupted")
_THREAD = ("sessionId", "isSidechain", "agentId")
_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")


def recognises(record: dict[str, Any]) -> bool:
    has_chain = "parentUuid" in record or ("sessionId" in record and "type" in record)
    return has_chain or record.get("type") in _BOOKKEEPING


def read(line: dict[str, Any], shelf: Shelf) -> Iterator[Exchange]:
    """Shelves a line. It yields nothing, since a reply is whole only at the file's end."""
    is_message = "parentUuid" in line or isinstance(line.get("message"), dict)
    if "uuid" not in line and line.get("type") in ("user", "assistant") and is_message:
        raise Unusable("a transcript's message has no `uuid`")
    if not line.get("isSidechain"):  # A subagent may start in a folder further down.
        shelf.set_project(line.get("sessionId"), line.get("cwd"))
    # A resumed session repeats the lines of the one before it.
    if "uuid" in line and shelf.link(line["uuid"]) is None:
        latest = f"latest {[line.get(key) for key in _THREAD]}"
        before = shelf.link(parent) if (parent := line.get("parentUuid")) else ""
        if before is None:  # Its parent was skipped, which must not cost all the history.
            before = shelf.link(latest) or ""
        key = _shelve(line, before, shelf)
        shelf.add_link(line["uuid"], key)
        shelf.add_link(latest, key)
    return iter(())


def _shelve(line: dict[str, Any], before: str, shelf: Shelf) -> str:
    """Shelves a line, and gives the key of the exchange that a link to it leads to."""
    if said := _said_in_mid_turn(line):
        # It joins the step that it interrupts, so that every branch of that step leads to it.
        key = before or f"line {line['uuid']}"
        shelf.add(key, Exchange(output=said, is_whole=False), part=line["uuid"], for_later=False)
        return key
    if line.get("isMeta"):
        return before
    if line.get("type") not in ("user", "assistant"):
        if isinstance(line.get("message"), dict) and "role" in line["message"]:
            raise Unusable("a transcript's message is in a line of an unknown `type`")
        return before
    messages = read_messages({"role": line["type"]} | line["message"])
    exchange = Exchange(
        output=messages,
        is_whole=False,
        time=utc_time(line.get("timestamp")),
        conversation=line.get("sessionId"),
        earlier=None if line.get("isCompactSummary") else before or None,
    )
    key, is_result = before, messages[0]["role"] == "tool"
    if is_request := line["type"] == "assistant":
        key = f"reply {line['message'].get('id') or line['uuid']}"
    elif not (is_result and before):
        key = f"line {line['uuid']}"
        is_aside = line.get("isCompactSummary") or messages[0]["content"].startswith(_NOT_A_TURN)
        if is_request := not (is_result or is_aside):
            exchange.history, exchange.output = messages, []
    shelf.add(key, exchange, part=line["uuid"], for_later=is_request)
    return key


def _said_in_mid_turn(line: dict[str, Any]) -> list[LoggedMessage]:
    """What the user typed while the agent was at work, which is logged as an attachment."""
    attached = line.get("attachment") or {}
    if (
        attached.get("type") != "queued_command"
        or attached.get("commandMode", "prompt") != "prompt"
    ):
        return []
    return read_messages({"role": "user", "content": attached["prompt"]})
