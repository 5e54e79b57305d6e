"""What OpenAI's APIs and their imitations share: the key, addresses, errors and usage."""

import re
from collections.abc import Sequence
from math import ceil
from typing import Any

from system1_action.core.prices import CACHE_WRITE_FACTOR
from system1_action.core.vocabulary import ErrorKind
from system1_action.providers.contract import Fault, Provider, Question, Reply, kind_of_status
from system1_action.providers.reading import as_object, json_value, text, tokens

_AZURE = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")
_BASE_PATH_OF_HOST = {
    "api.openai.com": "/v1",
    "api.anthropic.com": "/v1",
    "openrouter.ai": "/api/v1",
    "generativelanguage.googleapis.com": "/v1beta/openai",
}
# As OpenAI puts it, and as gateways to Anthropic do.
_CACHE_WRITE_NAMES = ("cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens")
# Servers disagree on the status of each of these, so an error's code and type come first.
_KIND_OF_CODE: dict[str, ErrorKind] = {
    "insufficient_quota": "payment_required",
    "credit_balance_exhausted": "payment_required",
    "organization_spend_limit_exceeded": "payment_required",
    "project_spend_limit_exceeded": "payment_required",
    "organization_usage_limit_exceeded": "payment_required",
    "billing_hard_limit_reached": "payment_required",
    "budget_exceeded": "payment_required",
    "invalid_api_key": "authentication",
    "model_not_found": "not_found",
    "content_filter": "content_filter",
    "content_policy_violation": "content_filter",
    "context_length_exceeded": "request_too_large",
    "exceed_context_size_error": "request_too_large",
}
# Only the start of a message counts: the rest can echo the case.
_KIND_OF_MESSAGE: dict[str, ErrorKind] = {
    r"your credit balance is too low": "payment_required",
    r"api key not valid|please pass a valid api key": "authentication",
    r"\S+ is not a valid model id": "not_found",
}


class OpenAIApi(Provider):
    default_base_url = "https://api.openai.com/v1"
    key_variable = "OPENAI_API_KEY"
    hosts = tuple(_BASE_PATH_OF_HOST)
    usage_names = ("input_tokens", "output_tokens")

    def needs_key(self, host: str) -> bool:
        return host in self.hosts or host.endswith(_AZURE)

    def base_path(self, host: str, pasted: str) -> str:
        """The path before the endpoint's own.

        An unknown server's path is taken as OpenAI's own client would take it.
        """
        if known := "/openai/v1" if host.endswith(_AZURE) else _BASE_PATH_OF_HOST.get(host):
            return known
        return re.sub(r"/(chat/completions|decisions|responses|models)$", "", pasted or "/v1")

    def read_reply(self, status: int, body: bytes, questions: Sequence[Question]) -> Reply:
        parsed = json_value(body)
        # Gemini puts its error in an array.
        document = as_object(parsed[0] if isinstance(parsed, list) and parsed else parsed)
        if kind_of_status(status) or document.get("error"):
            reply = self.read_error(status, document.get("error") or document)
        else:
            reply = self.read_answers(document, questions)
        usage = as_object(document.get("usage"))
        read, written = self._usage(usage)
        if reply.answers is None and not read:  # Zeros beside an error may be placeholders.
            read, written = None, written or None
        cached = self._cache_writes(usage)
        if read and cached and cached > read:  # This server counts them beside the input.
            read += cached
        least, most = self.tokens_written(document)
        return reply._replace(
            response_id=text(document.get("id")),
            model=text(document.get("model")),
            input_tokens=read,
            output_tokens=written,
            cache_write_tokens=cached,
            least_written=least,
            most_written=most,
        )

    def most_input_tokens(self, request_bytes: int) -> int:
        """The most that a request is billed for.

        Any part of a prompt may be written to the cache, which costs more.
        """
        return ceil(super().most_input_tokens(request_bytes) * CACHE_WRITE_FACTOR)

    def tokens_written(self, document: dict[str, Any]) -> tuple[int, int]:
        """The least and the most tokens that the text in a reply can have taken."""
        return 0, 0

    def read_answers(self, document: dict[str, Any], questions: Sequence[Question]) -> Reply:
        raise NotImplementedError

    def refused_setting(self, complaint: str) -> Fault | None:
        """The setting that a bad request's parameter and message, in lower case, point to."""
        return None

    def read_error(self, status: int, given: Any) -> Reply:
        error = given if isinstance(given, dict) else {"message": given}
        message, code = (text(error.get("message")) or "").lower(), error.get("code")
        if not kind_of_status(status):  # An error inside a 200 may carry a status of its own.
            status = code if type(code) is int and 400 <= code < 600 else 500
            # The address and the key have worked, so of those only the credit can be at fault.
            status = 500 if status in (401, 404) else status
            is_flagged = status == 403
        else:  # OpenRouter's moderation answers one input with 403.
            is_flagged = bool({"reasons", "flagged_input"} & {*as_object(error.get("metadata"))})
        named = [_KIND_OF_CODE.get(text(error.get(name)) or "") for name in ("code", "type")]
        named += [kind for start, kind in _KIND_OF_MESSAGE.items() if re.match(start, message)]
        usual = "content_filter" if is_flagged else kind_of_status(status) or "server_error"
        kind = next(filter(None, named), usual)
        complaint = f"{text(error.get('param')) or ''} {message[:300]}"
        fault = self.refused_setting(complaint) if kind == "bad_request" else None
        if fault and "output limit" in complaint:  # The model has run, so this is no refusal.
            kind = "no_label"
        return Reply(
            error_kind=kind,
            is_passing=kind in ("timeout", "rate_limited", "server_error") or status == 409,
            fault=fault,
        )

    def _cache_writes(self, usage: dict[str, Any]) -> int | None:
        places = (usage.get(f"{self.usage_names[0]}_details"), usage)
        counts = (tokens(place, name) or 0 for place in places for name in _CACHE_WRITE_NAMES)
        return max(counts) or None

    def _usage(self, usage: dict[str, Any]) -> tuple[int | None, int | None]:
        read, written = (tokens(usage, name) for name in self.usage_names)
        if written is None:
            return read, None
        # OpenAI counts reasoning within the output. Others add it only to the total, or beside.
        reasoning = tokens(usage.get(f"{self.usage_names[1]}_details"), "reasoning_tokens") or 0
        rest = 0 if read is None else (tokens(usage, "total_tokens") or 0) - read
        return read, max(rest, written + reasoning if reasoning > written else written)


def is_openai(host: str) -> bool:
    return host == "api.openai.com" or host.endswith(_AZURE)
