"""Checking proposed calls against their tools' schemas, which may be hostile."""

import json
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from time import process_time
from typing import Any, NoReturn

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

SECONDS_FOR_A_CALL = 1.0
_SECONDS_IN_ALL = 5.0
_MORE_SECONDS_FOR_EACH_CALL = 0.005

SchemaAndArguments = tuple[dict[str, Any], dict[str, Any]]
"""A schema and the arguments."""
ArgumentProblem = tuple[bool, str]
"""Whether the schema is broken (if not, it could not be applied), and what to say."""


class _OutOfTime(BaseException):
    """Ends a slow validation.

    It is no Exception, so that no handler in the validator swallows it.
    """


def check_arguments(calls: dict[int, SchemaAndArguments]) -> dict[int, ArgumentProblem]:
    if threading.current_thread() is threading.main_thread() or not calls:
        return _check_all(calls)
    # Only a signal stops a regular expression, and only a main thread receives one.
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(_check_all, calls).result()


def _check_all(calls: dict[int, SchemaAndArguments]) -> dict[int, ArgumentProblem]:
    deadline = process_time() + _SECONDS_IN_ALL + _MORE_SECONDS_FOR_EACH_CALL * len(calls)
    by_schema: dict[str, list[int]] = {}
    for position, (schema, _) in calls.items():
        by_schema.setdefault(json.dumps(schema), []).append(position)

    problems: dict[int, ArgumentProblem] = {}
    for positions in by_schema.values():
        validator = None
        for done, position in enumerate(positions):
            schema, arguments = calls[position]
            if process_time() > deadline:
                cause = "is past the time allowed for all schemas; simplify the slow ones"
                return problems | {position: _unchecked(cause, "this and later calls were")}
            try:
                with _time_limit(SECONDS_FOR_A_CALL):
                    validator = validator or _validator(schema)
                    error = best_match(validator.iter_errors(arguments))
            except (_OutOfTime, Exception) as failure:
                left = len(positions) - done
                calls_left = f"{left:,} calls that use it were" if left > 1 else "the call was"
                problems[position] = _unchecked(_cause(failure), calls_left)
                break
            if error:
                problems[position] = True, _describe(error)
    return problems


def _validator(schema: dict[str, Any]) -> Validator:
    dialect = validator_for(schema, default=Draft202012Validator)
    dialect.check_schema(schema)
    # An empty registry: the default one would download a remote $ref.
    return dialect(schema, registry=Registry())


def _describe(error: Any) -> str:
    """Says which rule the arguments break. The validator's own message would repeat the value."""
    place = "evidence.tool_call.args" + error.json_path.removeprefix("$")
    if error.validator == "required" and isinstance(error.validator_value, list):
        missing = [name for name in error.validator_value if name not in error.instance]
        return f"{place}: lacks {', '.join(missing)}, which the tool's schema requires"
    if error.validator == "type":
        return f"{place}: is not of type {error.validator_value}, as the tool's schema requires"
    return f"{place}: breaks the rule `{error.validator or 'false'}` of the tool's schema"


def _cause(failure: BaseException) -> str:
    if isinstance(failure, _OutOfTime):
        return f"takes over {SECONDS_FOR_A_CALL:g} s to apply; simplify its patterns and references"
    if isinstance(failure, Unresolvable):
        return "has a $ref that leads outside it or nowhere; put the definition in $defs"
    if isinstance(failure, SchemaError):
        return f"is not a valid JSON Schema at {failure.json_path}; correct it"
    return "cannot be applied; look for a $ref that leads to itself, or a faulty pattern"


def _unchecked(cause: str, calls: str) -> ArgumentProblem:
    return False, f"evidence.tool.parameters: {cause} ({calls} not checked)"


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Limits the block's processor time, so that a busy machine gives the same findings."""

    def stop(*_: object) -> NoReturn:
        raise _OutOfTime

    previous = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
