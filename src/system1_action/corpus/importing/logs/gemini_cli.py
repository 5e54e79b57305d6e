"""Gemini CLI's transcripts: a heading, then messages, each written again whenever it changes."""

from collections.abc import Iterator
from typing import Any

from system1_action.corpus.importing.logs.exchanges import Exchange, utc_time
from system1_action.corpus.importing.logs.project_paths import folder_with_hash
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.logs.threads import TranscriptThread
from system1_action.corpus.importing.messages import read_messages

_KINDS_OF_MESSAGE = ("user", "gemini", "info", "warning", "error")
# What Gemini CLI writes in the user's name.
_NOT_A_TURN = ("<session_context>", "<state_snapshot>")


def unpack(session: dict[str, Any]) -> Iterator[Any]:
    """The lines of a session that older releases saved as one object."""
    yield {key: value for key, value in session.items() if key != "messages"}
    yield from session["messages"]


class Transcript:
    """Reads the lines of one file."""

    def __init__(self, shelf: Shelf) -> None:
        self._thread = TranscriptThread(shelf)
        self._project_hash = ""
        self._keys: dict[str, str] = {}
        self._earlier: dict[str, str | None] = {}
        """Both by a message's id: its exchange, and the one before that."""

    def recognises(self, record: dict[str, Any]) -> bool:
        if "projectHash" in record:
            return "messages" not in record
        is_message = "id" in record and record.get("type") in _KINDS_OF_MESSAGE
        is_change = bool(record.keys() & {"$set", "$rewindTo"})
        return self._thread.conversation is not None and (is_message or is_change)

    def read(self, line: dict[str, Any], shelf: Shelf) -> Iterator[Exchange]:
        """Shelves a line. It yields nothing, since a reply is whole only at the file's end."""
        if "projectHash" in line:
            self._thread.conversation = str(line.get("sessionId"))
            self._project_hash = line["projectHash"]
            self._start_again([])
        elif "$rewindTo" in line:
            self._thread.last = self._earlier.get(line["$rewindTo"])
        elif "$set" not in line:
            self._add(line)
        elif "messages" in line["$set"]:  # The history was replaced, as by a summary.
            self._start_again(line["$set"]["messages"])
        return iter(())

    def _start_again(self, messages: list[dict[str, Any]]) -> None:
        self._thread.last, self._keys, self._earlier = None, {}, {}
        for message in messages:
            self._add(message)

    def _add(self, line: dict[str, Any]) -> None:
        self._earlier.setdefault(line["id"], self._thread.last)
        if line["type"] == "gemini":
            self._add_reply(line)
        elif line["type"] == "user" and line["id"] not in self._keys:
            self._add_from_user(line)

    def _add_from_user(self, line: dict[str, Any]) -> None:
        thread, time = self._thread, utc_time(line.get("timestamp"))
        for message in read_messages({"role": "user", "content": line["content"]}):
            if message["role"] == "tool" and thread.last:
                thread.extend(thread.last, message, part=f"result {message['tool_call_id']}")
            elif message["content"].startswith(_NOT_A_TURN):
                self._keys[line["id"]] = thread.add_aside([message], time)
            else:
                self._keys[line["id"]] = thread.add_turn([message], time)

    def _add_reply(self, line: dict[str, Any]) -> None:
        thread, calls = self._thread, line.get("toolCalls") or []
        (said,) = read_messages({"role": "assistant", "content": line.get("content")})
        listed = [{"functionCall": call} for call in calls]
        in_content = said.pop("calls", [])
        if line["id"] not in self._keys:
            self._keys[line["id"]] = thread.add_reply([said], utc_time(line.get("timestamp")))
        key = self._keys[line["id"]]
        (calling,) = read_messages({"role": "assistant", "content": listed})
        for call in calling.get("calls") or in_content:
            part = f"call {call['id'] or call}"
            thread.extend(key, {"role": "assistant", "content": "", "calls": [call]}, part=part)
            if self._project_hash and (folder := folder_with_hash(call, self._project_hash)):
                thread.shelf.set_project(thread.conversation, folder)
                self._project_hash = ""
        for call in filter(lambda call: call.get("result"), calls):
            result = {"role": "tool", "content": call["result"], "tool_call_id": call.get("id")}
            for message in read_messages(result):
                thread.extend(key, message, part=f"result {message['tool_call_id']}")
