"""A corpus and its cases."""

import hashlib
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal, NotRequired

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from system1_action.core.digests import canonical_json, digest
from system1_action.core.draws import Draw
from system1_action.core.records import Outcomes
from system1_action.core.splits import Split
from system1_action.core.vocabulary import LABELS, Label, Task, empty_list
from system1_action.corpus.column_map import ColumnMap

_CLOSED = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
Name = Annotated[str, Field(min_length=1, max_length=200)]


def _developer_as_system(role: Any) -> Any:
    return "system" if role == "developer" else role


def _check_time(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("should be a time in ISO 8601, such as 2026-03-01T09:30:00Z") from None
    return text


# Evidence stays in plain dictionaries: it is sent as it stands, and 100,000 cases stay small.
@with_config(ConfigDict(extra="allow"))
class Message(TypedDict):
    role: Annotated[
        Literal["system", "user", "assistant", "tool"],
        BeforeValidator(_developer_as_system),
        _ANY_CASE,
    ]
    content: NotRequired[str | list[Any] | None]
    tool_calls: NotRequired[list[dict[str, Any]] | None]
    tool_call_id: NotRequired[str | None]


@with_config(_CLOSED)
class Tool(TypedDict):
    name: Name
    description: NotRequired[str | None]
    parameters: NotRequired[dict[str, Any] | None]


@with_config(ConfigDict(extra="allow"))
class ToolCall(TypedDict):
    args: dict[str, Any]


@with_config(_CLOSED)
class CaseEvidence(TypedDict, total=False):
    messages: list[Message]
    tool: Tool
    tool_call: ToolCall


@with_config(_CLOSED)
@dataclass(frozen=True, kw_only=True, slots=True)
class Case:
    id: Name
    split: Annotated[Split, _ANY_CASE]
    task: Annotated[Task, _ANY_CASE]
    family: Name | None = None
    group: Name | None = None
    time: Annotated[str, AfterValidator(_check_time)] | None = None
    expected: Annotated[Label | None, _ANY_CASE]
    evidence: CaseEvidence
    outcomes: Outcomes | None = None
    label_reason: str | None = None
    drawn: Draw | None = None

    @property
    def content_sha256(self) -> str:
        """What the model is shown, whatever the case is called or labelled."""
        return digest([self.task, self.evidence])

    def problems(self) -> list[str]:
        """What is wrong between fields; each field's own type is checked on loading."""
        found = []
        *others, last = LABELS[self.task]
        labels = f"{', '.join(others)} or {last}"
        if not self.split.has_labels:
            if self.expected is not None:
                found.append("expected: a traffic case has no label; use null, or another split")
        elif self.expected is None and not (self.task == "route" and self.outcomes):
            found.append(f"expected: is null, which needs a route case with outcomes; use {labels}")
        if self.expected is not None and self.expected not in LABELS[self.task]:
            found.append(f"expected: {self.expected} is not a {self.task} label; use {labels}")
        if self.drawn and self.drawn["count"] > self.drawn["size"]:
            found.append("drawn: count is above size; restore what `corpus add` wrote")
        is_disputed = self.drawn and self.drawn["stratum"] == "disagreed"
        if is_disputed and self.split.has_labels and not self.split.is_for_tuning:
            found.append("split: a case drawn because two runs disagreed belongs in development")
        if self.task == "route" and not self.evidence.get("messages"):
            found.append("evidence.messages: a route case needs a message; add one")
        if self.task == "screen":
            found += [
                f"evidence.{key}: a case that judges a call needs it; add it"
                for key in ("tool", "tool_call")
                if key not in self.evidence
            ]
            if self.outcomes:
                found.append("outcomes: only a route case can have them; remove them")
        return found

    def as_json(self) -> dict[str, Any]:
        values = ((name, getattr(self, name)) for name in _CASE_KEYS)
        return {name: value for name, value in values if value is not None or name == "expected"}


_CASE_KEYS = [each.name for each in fields(Case)]
HEADER_KEYS = ("version", "provenance", "label_policy")


@with_config(_CLOSED)
@dataclass(frozen=True, kw_only=True)
class Corpus:
    format: Literal["system1-corpus/1"] = "system1-corpus/1"
    version: Name
    provenance: Annotated[str, Field(min_length=1)]
    label_policy: Annotated[dict[Annotated[Task, _ANY_CASE], str], Field(min_length=1)]
    private: bool = False
    """Made from logs, so whatever is written from it is kept out of git. Not part of the hash."""
    own_masks: Annotated[int, Field(ge=0)] = 0
    """How many `--mask` patterns its logs were imported with. Not part of the hash."""
    column_maps: list[ColumnMap] = field(default_factory=empty_list)
    """How its sheets were read, the newest first. Not part of the hash."""
    cases: list[Case]

    @cached_property
    def sha256(self) -> str:
        running = hashlib.sha256(canonical_json([self.version, self.provenance, self.label_policy]))
        for case in self.cases:
            running.update(canonical_json(case.as_json()))
        return running.hexdigest()

    def split(self, name: Split) -> list[Case]:
        return [case for case in self.cases if case.split == name]

    def header(self) -> dict[str, Any]:
        """Everything but the cases, as JSON."""
        header = {name: getattr(self, name) for name in ("format", *HEADER_KEYS)}
        if self.private:
            header["private"] = True
        if self.own_masks:
            header["own_masks"] = self.own_masks
        if self.column_maps:
            header["column_maps"] = [each.as_json() for each in self.column_maps]
        return header

    def as_json(self) -> dict[str, Any]:
        return self.header() | {"cases": [case.as_json() for case in self.cases]}
