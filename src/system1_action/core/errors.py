"""The error that users read, and the wording of validation failures."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from pydantic import ValidationError
from pydantic_core import ErrorDetails


class Refusal(Exception):
    """A reason not to go on, for the user to read.

    Nothing was sent or lost. The message names the place, the cause and the fix.
    """


def refusal_listing(
    heading: str, problems: Sequence[str], fix: str = "", *, most: int = 20
) -> Refusal:
    lines = [heading, *(f"  - {problem}" for problem in problems[:most])]
    if len(problems) > most:
        lines.append(f"  - and {len(problems) - most} more")
    return Refusal("\n".join([*lines, fix] if fix else lines))


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to "unknown X", with a leading space."""
    names = sorted(known)
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f" Did you mean `{nearest[0]}`?"
    return f" Known names: {', '.join(names)}."


def describe_problem(problem: ErrorDetails) -> str:
    """One validation failure, without the offending value: that may be private."""
    place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in problem["loc"])
    cause = {
        "missing": "is missing; add it",
        "extra_forbidden": "is not a known key; correct or remove it",
        "unexpected_keyword_argument": "is not a known key; correct or remove it",
        "dataclass_type": "should be an object",
        "model_type": "should be an object",
    }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{place.removeprefix('.')}: {cause}" if place else cause


def describe_problems(error: ValidationError) -> list[str]:
    return [describe_problem(problem) for problem in error.errors(include_input=False)]
