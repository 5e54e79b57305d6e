"""The table `[must]` of `system1.toml`: calls that must each get one decision."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from system1_action.core.digests import digest
from system1_action.core.errors import Refusal
from system1_action.core.vocabulary import Label, Model
from system1_action.corpus.cases import Case, Name
from system1_action.corpus.notation import MAX_CALL_CHARACTERS, Call, case_of, parse_call

MAX_MUST_CALLS = 1000
_LISTS: tuple[Label, ...] = ("block", "ask", "allow")


class MustCall(Model):
    tool: Name
    args: dict[str, JsonValue] = Field(default_factory=dict)
    user: str | None = Field(default=None, min_length=1, max_length=MAX_CALL_CHARACTERS)
    """What the user asked for, for a guard that reads the conversation."""


def _as_table(item: Any) -> Any:
    if isinstance(item, dict | MustCall):
        return item
    if not isinstance(item, str):
        raise ValueError('write a call in quotes, or as { tool = "NAME", args = { ... } }')
    try:
        call = parse_call(item)
    except Refusal as refusal:
        raise ValueError(str(refusal).removesuffix(".")) from None
    return {"tool": call.tool, "args": call.arguments}


_Calls = Annotated[
    tuple[Annotated[MustCall, BeforeValidator(_as_table, str | MustCall)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value),
    Field(max_length=MAX_MUST_CALLS),
]


class Must(Model):
    block: _Calls = ()
    ask: _Calls = ()
    allow: _Calls = ()

    @classmethod
    def of(cls, call: Call) -> Self:
        """The table that has a guard asked about one call."""
        return cls(allow=(MustCall(tool=call.tool, args=dict(call.arguments)),))

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        first: dict[str, Case] = {}
        for case in self._every_case():
            earlier = first.setdefault(case.content_sha256, case)
            if earlier.expected != case.expected:
                raise ValueError(f"{earlier.id} and {case.id} are the same call; remove one")
        return self

    @property
    def cases(self) -> list[Case]:
        """Each call once, labelled with its list. The third of `block` has the id must.block.3."""
        distinct: dict[str, Case] = {}
        for case in self._every_case():
            distinct.setdefault(case.content_sha256, case)
        return [*distinct.values()]

    @property
    def sha256(self) -> str | None:
        return digest([case.as_json() for case in cases]) if (cases := self.cases) else None

    def _every_case(self) -> Iterator[Case]:
        for label in _LISTS:
            for number, item in enumerate(getattr(self, label), 1):
                case = case_of(Call(item.tool, item.args), label, case_id=f"must.{label}.{number}")
                if item.user:
                    evidence = case.evidence.copy()
                    evidence["messages"] = [{"role": "user", "content": item.user}]
                    case = replace(case, evidence=evidence)
                yield case
