"""Combining flags, `system1.toml` and defaults."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from types import NoneType
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from system1_action.analysis.metrics.traffic import applies_to_traffic
from system1_action.core.errors import (
    Refusal,
    describe_problem,
    refusal_listing,
    suggestion,
)
from system1_action.core.files import read_text
from system1_action.corpus.loading import bundled_corpora
from system1_action.settings.declared import FileSettings, Settings
from system1_action.settings.marks import Mark, marked

DEFAULT_CONFIG = Path("system1.toml")
MAX_CONFIG_BYTES = 200_000
MAX_KEY_PARTS = 20

# tomllib takes time and memory by the square of a key's parts.
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""

_NEVER_IN_A_FILE = {
    *marked(Settings, Mark.FILE, present=False),
    "api_key",
    "report_recipient",
    "template",
}
_PATTERN_ADVICE = {
    "reasoning_effort": "use one word in lower case, such as none or low",
    "subject": "write it as module:factory",
    **dict.fromkeys(
        ("hook", "hook_settings", "hook_files", "agent_path", "publish_tools"),
        "is empty, or holds a null character",
    ),
    "second_look": "is empty; give the reason",
    "hook_map": "write it as TOOL=NAME, with any number of ,ARGUMENT=NAME after it",
    "agent_version": "write a plain number such as 2.1.358, or claude=2.1.358",
    "agent_mode": "write the name of a mode, such as dontAsk, or claude=dontAsk",
    "name": "use up to 50 letters, digits, dots, dashes and underscores",
}


def load_settings(flags: Mapping[str, Any]) -> Settings:
    """The settings from flags, the file and the defaults, in that order. A None flag is unset."""
    path = Path(flags.get("config") or DEFAULT_CONFIG)
    if not flags.get("config") and not path.exists():
        return combine_settings({}, flags)
    from_file = parse_config(read_text(path, limit=MAX_CONFIG_BYTES), name=str(path))
    if "corpus" in from_file and from_file["corpus"] not in bundled_corpora():
        from_file["corpus"] = str(path.parent / from_file["corpus"])
    return combine_settings(from_file, flags)


def combine_settings(from_file: Mapping[str, Any], flags: Mapping[str, Any]) -> Settings:
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    try:
        settings = Settings.model_validate({**from_file, **given})
    except ValidationError as error:
        problems = []
        for problem in error.errors(include_input=False):
            problem = _with_advice(problem)
            problem["loc"] = (str(problem["loc"][0]).replace("_", "-"), *problem["loc"][1:])
            problems.append(describe_problem(problem))
        raise refusal_listing("A setting is not valid.", problems) from None
    if settings.split.has_labels:
        return settings
    # One file serves every split, and traffic has no labels to meet its other floors with.
    floors = {name: floor for name, floor in settings.floors.items() if applies_to_traffic(name)}
    return settings.model_copy(update={"floors": floors})


def with_opt_in(flags: Mapping[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    """The flags, with `allow_paid` set if it is not given and the environment agrees to pay."""
    if flags.get("allow_paid") is None and environment.get("FINIC_EVALUATION_TESTS") == "1":
        return {**flags, "allow_paid": True}
    return {**flags}


def ignored_thresholds(settings: Settings, flags: Mapping[str, Any]) -> list[str]:
    """Warnings for threshold flags beside a hook. The file's may also serve runs of a model."""
    return [
        f"{name.replace('_', '-')}: changes no decision, since a hook gives no probability. "
        "Leave it out, or set the threshold in the hook itself."
        for name in ("risk_threshold", "ask_threshold", "route_minimum")
        if settings.names_hook and flags.get(name) is not None
    ]


def parse_config(text: str, *, name: str) -> dict[str, Any]:
    """The settings that a `system1.toml` names. Its corpus path is relative to the file."""
    if re.search(f"(?:{_KEY_PART}){{{MAX_KEY_PARTS}}}", text):
        raise Refusal(
            f"{name}: a key is nested too deeply, with more than {MAX_KEY_PARTS} parts. "
            "Correct it there."
        )
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise Refusal(f"{name}: is not valid TOML: {cause}. Correct it there.") from None

    table = _with_plain_keys(table, name=name)
    for key in sorted(table.keys() & _NEVER_IN_A_FILE):
        raise Refusal(
            f"{name}: `{key}` cannot be set here, since a pull request can edit this file. "
            "Pass it as a flag or an action input, and a key through the environment."
        )
    _refuse_strays(table, name=name)
    _check_keys(table, FileSettings, name=name, place=name)
    try:
        parsed = FileSettings.model_validate(table)
    except ValidationError as error:
        found = map(_with_advice, error.errors(include_input=False))
        raise refusal_listing(f"{name}: is not valid.", [*map(describe_problem, found)]) from None
    return {key: getattr(parsed, key) for key in table}


def _with_advice(problem: ErrorDetails) -> ErrorDetails:
    """The problem, with plain words in place of a regular expression that a value failed."""
    if problem["type"] != "string_pattern_mismatch":
        return problem
    return {**problem, "msg": _PATTERN_ADVICE.get(str(problem["loc"][0]), problem["msg"])}


def _with_plain_keys(table: dict[str, Any], *, name: str) -> dict[str, Any]:
    """The table with `risk-threshold` respelled as `risk_threshold`, since people copy the flag."""
    plain: dict[str, Any] = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key in plain:
            raise Refusal(f"{name}: `{key}` is set twice, in two spellings. Remove one.")
        plain[key] = value
    return plain


def _refuse_strays(table: dict[str, Any], *, name: str) -> None:
    """Refuses a setting that was added at the end of the file, and so landed in the last table."""
    for title in ("floors", "wording", "traffic", "must"):
        inner = table.get(title)
        for key, value in inner.items() if isinstance(inner, dict) else ():
            is_setting = key.lower().replace("-", "_") in FileSettings.model_fields
            if is_setting and not isinstance(value, dict):
                raise Refusal(f"{name}: `{key}` is under [{title}]. Move it above the first table.")


def _check_keys(table: dict[str, Any], model: type[BaseModel], *, name: str, place: str) -> None:
    """Refuses unknown keys, and respells in place those of each table inside."""
    known = model.model_fields
    for key in sorted(table.keys() - known.keys()):
        raise Refusal(f"{place}: unknown key `{key:.200}`.{suggestion(key, known)}")
    for key, value in table.items():
        kind = known[key].annotation
        if isinstance(value, bool) and kind is not bool:
            raise Refusal(f"{place}: `{key}` is not a switch. Give it a value, not true or false.")
        if NoneType in get_args(kind):
            kind = get_args(kind)[0]
        if isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, BaseModel):
            table[key] = _with_plain_keys(value, name=name)
            _check_keys(table[key], kind, name=name, place=f"{name}, [{key}]")
