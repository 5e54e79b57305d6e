"""What a setting's declaration can say of it, beside its type and default."""

from enum import Flag, auto
from typing import Any, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo


class Mark(Flag):
    """Goes in `Annotated`. Unmarked, a setting is a flag, an action input and in evaluate.yml."""

    FILE = auto()  # Also in system1.toml, which a pull request can edit: no money or secrets.
    FROZEN = auto()  # Held-out must match development in it.
    NAMES_FREE_GUARD = auto()  # It chooses a guard that asks no model, listed in subjects/registry.
    IN_GUARD_DIGEST = auto()  # The freeze covers it through the guard's own `source_sha256`.
    SECRET = auto()
    CHECK = auto()  # This and the next two name the other workflows that offer it.
    COMMAND = auto()
    DRIFT = auto()
    NO_WORKFLOW = auto()
    NO_INPUT = auto()
    NO_FLAG = auto()
    NO_SINGLE_CALL = auto()  # It is about a whole split, so `test` and `explain` do not offer it.
    RESET_BY_CHECK = auto()  # A check pays for nothing and stores nothing, so it takes the default.

    SUITE = CHECK | DRIFT
    FLAG_ONLY = NO_INPUT | NO_WORKFLOW
    FILE_ONLY = FILE | NO_FLAG | FLAG_ONLY


class See(str):
    """The place in the manual that explains it."""


class Metavar(str):
    """What `--help` shows in place of its value, where its type does not say."""


class InAction(str):
    """Its description as an action input, where that differs from the flag's."""


def has(field: FieldInfo, mark: Mark) -> bool:
    return any(isinstance(each, Mark) and mark in each for each in field.metadata)


def marked(model: type[BaseModel], mark: Mark, *, present: bool = True) -> dict[str, Any]:
    return {name: f for name, f in model.model_fields.items() if has(f, mark) == present}


def is_list(field: FieldInfo) -> bool:
    """Whether the setting is a list: a repeatable flag, and an input with an item on each line."""
    return get_origin(field.annotation) in (list, tuple)
