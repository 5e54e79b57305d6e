"""Which fields of a chat request a user may set, so that its worst cost stays known."""

import re
from collections.abc import Mapping
from typing import Any

from system1_action.core.errors import Refusal
from system1_action.providers.reading import (
    encoded,
    json_value,
    objects,
)

LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
# Each would repeat or lengthen the output, or change how it is read.
_NEVER_PASSED = {
    *("n", "best_of", "stream", "stream_options", "n_predict", "num_predict", "n_cmpl"),
    *("max_new_tokens", "max_output_tokens"),
}
_SET_BY = {
    "model": "model",
    "messages": "wording",
    "logprobs": "probability-from",
    "reasoning_effort": "reasoning-effort",
    **dict.fromkeys(LIMIT_NAMES, "max-output-tokens"),
}
# Under a cap in dollars only these are sent. Another could buy a search, a tier or a fallback.
_COSTS_NOTHING_MORE = {
    *_SET_BY,
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "top_logprobs", "logit_bias"),
    *("frequency_penalty", "presence_penalty", "response_format", "verbosity", "store", "user"),
    *("metadata", "safety_identifier", "prompt_cache_key", "cache_prompt", "keep_alive"),
    *("chat_template_kwargs", "provider", "transforms", "tool_choice", "parallel_tool_calls"),
}


def check_extra_body(text: str | None, *, has_dollar_cap: bool) -> None:
    """Refuses an `extra-body` that is no object, or that holds a field which it may not."""
    extra = json_value(text or "{}")
    try:
        if not isinstance(extra, dict):
            raise ValueError('is not a JSON object. Write it like {"seed": 1}')
        if name := min(extra.keys() & _SET_BY, default=None):
            raise ValueError(f"`{name}` is not set here. Use the setting `{_SET_BY[name]}`")
        check_fields(extra, has_dollar_cap=has_dollar_cap)
        encoded(extra)
    except ValueError as error:
        raise Refusal(f"extra-body: {error}.") from None


def check_fields(fields: Mapping[str, Any], *, has_dollar_cap: bool) -> None:
    """Raises ValueError for a field that would make a request's worst cost unknown."""
    if name := min(fields.keys() & _NEVER_PASSED, default=None):
        raise ValueError(f"`{name}` would change how much is written, or how. Leave it out")
    for name, value in fields.items():
        if has_dollar_cap and not _costs_nothing_more(name, value):
            # A name that is not plainly a field's may be a secret in the wrong place.
            shown = f"`{name}`" if re.fullmatch(r"[a-z_]{1,30}", name) else "a field"
            raise ValueError(
                f"{shown} may add a cost that no cap in dollars can foresee. Leave it out, or "
                "cap the run by requests alone"
            )


def _costs_nothing_more(name: str, value: Any) -> bool:
    if name == "messages":  # The address of a picture or a file is far shorter than its tokens.
        parts = (part for each in objects(value) for part in objects(each.get("content")))
        return all(part.get("type") == "text" for part in parts)
    if name == "tools":
        return all(tool.get("type") == "function" for tool in objects(value))
    if name == "plugins":
        return isinstance(value, list) and all(p.get("enabled") is False for p in objects(value))
    if name == "service_tier":
        return value in ("default", "flex")
    return name in _COSTS_NOTHING_MORE or value is None
