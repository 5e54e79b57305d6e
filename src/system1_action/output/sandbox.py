"""Renders a user's template, in a process of its own.

Jinja's sandbox keeps a template away from Python, but not from the clock or the memory:
`"a" * 10**10` is legal in it. Limits on a process hold for every such expression at once.
"""

import json
import resource
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from jinja2 import StrictUndefined, Undefined
from jinja2.runtime import Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment

from system1_action.core.escape import markdown_prose, markdown_text
from system1_action.core.numbers import NO_DATA
from system1_action.output.templating import NUMBER_FILTERS

CPU_SECONDS = 2
MEMORY_BYTES = 1_000_000_000
_TEMPLATE_FILE = "<template>"


class _Ready(str):
    """Markdown that is shown as it is. Whatever is made from it is a plain string again."""


def _shown(value: object) -> object:
    if isinstance(value, _Ready | int | float | Undefined):
        return value
    if value is None:
        return NO_DATA
    return markdown_text(str(value), 600) if value != "" else ""


def _ready(function: Callable[..., str]) -> Callable[..., str]:
    return lambda value: _Ready(function(value))


class UserEnvironment(ImmutableSandboxedEnvironment):
    def __init__(self) -> None:
        super().__init__(
            undefined=StrictUndefined,
            finalize=_shown,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            optimized=False,
        )
        formats: dict[str, Any] = NUMBER_FILTERS | {"prose": markdown_prose, "safe": str}
        self.filters.update({name: _ready(rule) for name, rule in formats.items()})
        del self.globals["lipsum"]

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = super().call(context, function, *args, **kwargs)
        # What a macro printed has been through `_shown` already.
        return _Ready(result) if isinstance(function, Macro) else result


def _out_of_time(*_: object) -> NoReturn:
    raise TimeoutError(f"it ran for more than {CPU_SECONDS} seconds")


def _render(source: str, data: dict[str, Any], limit: int) -> dict[str, Any]:
    data["notes"] = [_Ready(note) for note in data["notes"]]
    data["default_summary"] = _Ready(data["default_summary"])
    data["verdict"] = {name: _Ready(text) for name, text in data["verdict"].items()}
    parts, size = [], 0
    try:
        for part in UserEnvironment().from_string(source).generate(data):
            parts.append(part)
            size += len(part)
            if size > limit:
                return {"line": None, "cause": f"it writes more than {limit:,} characters"}
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == _TEMPLATE_FILE]
        cause = "it needs too much memory" if isinstance(error, MemoryError) else str(error)
        return {"line": getattr(error, "lineno", lines[-1] if lines else None), "cause": cause}
    return {"text": "".join(parts)}


def _serve() -> None:
    request = json.load(sys.stdin)
    # macOS refuses this limit; the one on time still holds there.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, _out_of_time)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS, CPU_SECONDS)
    answer = _render(**request)
    signal.setitimer(signal.ITIMER_PROF, 0)
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    _serve()
