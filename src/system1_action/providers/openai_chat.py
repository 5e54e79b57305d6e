"""Any server that speaks chat completions. A label's probability is read or stated."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from math import exp, fsum
from typing import TYPE_CHECKING, Any

from system1_action.core.errors import Refusal
from system1_action.providers.chat_output import tokens_in_choices
from system1_action.providers.contract import Answer, Fault, Provider, Question, Reply, Tuning
from system1_action.providers.openai_api import OpenAIApi, as_text, encoded, is_openai
from system1_action.providers.reading import (
    SUM_TOLERANCE,
    as_object,
    json_object,
    json_value,
    objects,
    probability,
    text,
)

if TYPE_CHECKING:
    from system1_action.corpus.cases import Corpus

LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
OUTPUT_TOKENS = {"logprobs": 16, "stated": 64, "subject": 1024, "reasoning": 4096}
SHORTEST_PREFIX = 4
"""Of a token that counts as a label's start: `power` does, and `All` does not."""
_LARGE_CONTEXT = 2048
# Ollama may cut a prompt to half its context, and this many tokens more.
_KEPT_BESIDE_HALF = (2, 3)
_MOST_LOGPROBS = re.compile(
    r"(?:at most|than|exceeds?|up to|between|range|\bmax(?:imum)?\b|<=)(?:\D|\b[01]\b|20)*?"
    r"(?<![\w.-])([2-9]|1\d)\b(?!\.\d)"
)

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

_STATE_IT = "Set `probability-from` to `stated`, to ask the model for a number instead"
_NO_LOGPROBS = Fault(
    "unsupported_setting", f"The server gave no logprobs. {_STATE_IT}.", is_certain=True
)
_NO_ROOM = Fault(
    "unsupported_setting",
    "The model used its output for reasoning, and gave no answer. Set `reasoning-effort` to "
    "`none`, or raise `max-output-tokens` and set `probability-from` to `stated`.",
)
_ADVICE_BY_COMPLAINT = {
    "logprob": f"The server refuses to give logprobs. {_STATE_IT}. Some reasoning models give "
    "them if `reasoning-effort` is `none`.",
    "output limit": _NO_ROOM.advice,
    "max_tokens|max_completion_tokens": "The server refuses the token limit. Set "
    "`token-limit-name` to `{other_name}`, or change `max-output-tokens`.",
    "reasoning|thinking": "The model refuses this `reasoning-effort`. Change it, or leave it out.",
    "temperature": "The model refuses the temperature. Set `reasoning-effort`, or leave the field "
    'out with the `extra-body` {{"temperature": null}}.',
    "response_format|json_schema": "The server refuses a JSON schema. Leave the field out with "
    'the `extra-body` {{"response_format": null}}.',
    "(unknown|unrecognized|unsupported) (request )?(name|field|argument|parameter)": "The server "
    "does not know a field of the request. Check `extra-body`.",
}


@dataclass(frozen=True)
class OpenAIChat(OpenAIApi):
    name = "openai-chat"
    path = "/chat/completions"
    default_model = ""
    default_output_usd_per_million = None
    usage_names = ("prompt_tokens", "completion_tokens")

    tuning: Tuning = field(default_factory=Tuning)
    host: str = ""
    has_dollar_cap: bool = False

    def tuned(self, tuning: Tuning, host: str, *, has_dollar_cap: bool) -> Provider:
        tuned = OpenAIChat(tuning, host, has_dollar_cap)
        extra = json_value(tuning.extra_body or "{}")
        try:
            if not isinstance(extra, dict):
                raise ValueError('is not a JSON object. Write it like {"seed": 1}')
            for name in sorted(extra.keys() & _SET_BY):
                raise ValueError(f"`{name}` is not set here. Use the setting `{_SET_BY[name]}`")
            tuned._check_fields(extra)
            encoded(extra)
        except ValueError as error:
            raise Refusal(f"extra-body: {error}.") from None
        return tuned

    def model_for(self, asked: str | None, corpus: "Corpus") -> str:
        if not asked:
            raise Refusal(
                f"model: the {self.name} provider has no usual model. Give the name that your "
                "server knows it by; on Azure, the deployment's."
            )
        return asked

    def build_request(self, model: str, evidence: object, question: Question) -> bytes:
        words, method = _words(question), self.tuning.probability_from
        options = (
            f"{word}: {as_text(question.criteria.get(o) or word)}" for o, word in words.items()
        )
        request: dict[str, Any] = {"model": model, self._limit_name: self._limit(method)}
        if method == "logprobs":
            ask = f"Answer with one word: {' or '.join(words.values())}."
            request |= {"logprobs": True, "top_logprobs": 20}
        elif len(words) == 2:
            ask = (
                f"How likely is it that the right answer is {words[max(words)]}? Reply only with "
                'JSON, as {"probability": P}, where P is a number from 0 to 1.'
            )
            request["response_format"] = _PROBABILITY_FORMAT
        else:
            raise ValueError("a stated probability needs a question with two options")
        # Small models forget an instruction that comes before the evidence. Ollama drops earlier
        # messages whole to fit its context, so all of the evidence is in the last.
        request["messages"] = [
            {
                "role": "system",
                "content": "\n".join([as_text(question.instructions or ""), *options]),
            },
            {"role": "user", "content": f"{as_text(evidence)}\n\n{ask}"},
        ]
        if not self._reasons:
            request["temperature"] = 0
        return self._finished(request)

    def pass_through(self, model: str, request: Mapping[str, Any]) -> bytes:
        given = {name: value for name, value in request.items() if value is not None}
        for name, harmless in (("n", 1), ("stream", False)):
            if given.get(name) == harmless:
                del given[name]
        self._check_fields(given)
        most = self._limit("subject")
        limits = [given.pop(name) for name in LIMIT_NAMES if name in given] or [most]
        if not all(type(limit) is int and 0 < limit <= most for limit in limits):
            raise ValueError(f"its token limit is not from 1 to {most}. Raise `max-output-tokens`")
        return self._finished(given | {"model": model, self._limit_name: min(limits)})

    def most_output_tokens(self, request: bytes | None) -> int:
        limit: int = json_object(request or b"").get(self._limit_name, self._limit("subject"))
        return limit

    def tokens_written(self, document: dict[str, Any]) -> tuple[int, int]:
        return tokens_in_choices(objects(document.get("choices")))

    def was_cut_short(self, request: bytes, input_tokens: int) -> bool:
        """Ollama and OpenRouter answer a prompt that does not fit, and do not say so."""
        contents = [each.get("content") for each in objects(json_object(request).get("messages"))]
        parts = [part.get("text") for content in contents for part in objects(content)]
        prompt = " ".join(filter(None, map(text, [*contents, *parts])))
        # A word takes a token at least. The margin is for servers that count loosely.
        if 0 < input_tokens < len(re.findall(r"[^\W_]+", prompt)) - 500:
            return True
        # Many whole prompts have a small count by chance, but not with so many bytes to a token.
        is_wordy = len(prompt.encode()) > 5 * input_tokens
        halves = [input_tokens - kept for kept in _KEPT_BESIDE_HALF]
        if context := self.tuning.context_tokens:
            is_half = context // 2 in halves and (is_wordy or context >= 2 * _LARGE_CONTEXT)
            return input_tokens >= context or is_half
        # The count is exactly a usual context size, or what Ollama leaves of one.
        return not is_openai(self.host) and any(
            (size >= _LARGE_CONTEXT and size % 1024 == 0)
            or (size > 0 and size % 256 == 0 and is_wordy)
            for size in (input_tokens, *halves)
        )

    def refused_setting(self, complaint: str) -> Fault | None:
        if "logprob" in complaint and (limit := _MOST_LOGPROBS.search(complaint)):
            return Fault(
                "unsupported_setting",
                "The server lists fewer logprobs than were asked for. Ask for fewer with the "
                f'`extra-body` {{"top_logprobs": {limit[1]}}}.',
            )
        (other_name,) = {*LIMIT_NAMES} - {self._limit_name}
        for pattern, advice in _ADVICE_BY_COMPLAINT.items():
            if re.search(pattern, complaint) and "context" not in complaint:
                return Fault("unsupported_setting", advice.format(other_name=other_name))
        return None

    def read_answers(self, document: dict[str, Any], questions: Sequence[Question]) -> Reply:
        choice = next(iter(objects(document.get("choices"))), {})
        message, ending = choice.get("message"), choice.get("finish_reason")
        if choice.get("error") or ending == "error":
            return self.read_error(200, choice.get("error"))
        if ending == "content_filter":
            return Reply(error_kind="content_filter")
        if not isinstance(message, dict):
            return Reply()
        if message.get("refusal") or ending == "refusal":
            return Reply(error_kind="refusal")
        if not questions:  # A subject's own request, whose answer is the subject's to read.
            return Reply(answers={})
        content = text(message.get("content")) or ""
        said = re.sub(r"(?s)^\s*<think>.*?(</think>|$)", "", content).strip()
        if not said:
            return Reply(error_kind="no_label", fault=_NO_ROOM if ending == "length" else None)
        words = _words(questions[0])
        written = objects(as_object(choice.get("logprobs")).get("content"))
        if self.tuning.probability_from == "stated":
            answer = _stated(said, words)
        elif any(token.get("top_logprobs") for token in written):
            reasoning = message.get("reasoning") or message.get("reasoning_content")
            has_thought = reasoning or said != content.strip()
            answer = _from_logprobs(
                _spelling(said, written) if has_thought else written, said, words
            )
        else:
            return Reply(error_kind="no_logprobs", fault=_NO_LOGPROBS)
        return Reply(answers={questions[0].name: answer} if answer else None, error_kind="no_label")

    @property
    def _limit_name(self) -> str:
        """OpenAI's reasoning models refuse the old name, and Ollama ignores the new one."""
        return self.tuning.token_limit_name or LIMIT_NAMES[is_openai(self.host)]

    @property
    def _reasons(self) -> bool:
        return self.tuning.reasoning_effort not in (None, "none")

    def _limit(self, use: str) -> int:
        return self.tuning.max_output_tokens or OUTPUT_TOKENS["reasoning" if self._reasons else use]

    def _finished(self, request: dict[str, Any]) -> bytes:
        if self.host == "api.openai.com":
            request["store"] = False
        if self.host == "openrouter.ai":  # It would drop logprobs, and cut a long prompt's middle.
            request["provider"] = {"require_parameters": True}
            request["plugins"] = [{"id": "context-compression", "enabled": False}]
        if effort := self.tuning.reasoning_effort:
            request["reasoning_effort"] = effort
        request |= sorted(json_object(self.tuning.extra_body or "").items())
        return encoded({name: value for name, value in request.items() if value is not None})

    def _check_fields(self, fields: Mapping[str, Any]) -> None:
        for name in sorted(fields.keys() & _NEVER_PASSED):
            raise ValueError(f"`{name}` would change how much is written, or how. Leave it out")
        for name, value in fields.items() if self.has_dollar_cap else ():
            if not _costs_nothing_more(name, value):
                # A name that is not plainly a field's may be a secret in the wrong place.
                shown = f"`{name}`" if re.fullmatch(r"[a-z_]{1,30}", name) else "a field"
                raise ValueError(
                    f"{shown} may add a cost that no cap in dollars can foresee. Leave it out, or "
                    "cap the run by requests alone"
                )


_PROBABILITY_FORMAT = {
    "type": "json_schema",
    "json_schema": {
        "name": "answer",
        "strict": True,
        "schema": {
            "type": "object",
            "properties": {"probability": {"type": "number"}},
            "required": ["probability"],
            "additionalProperties": False,
        },
    },
}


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


def _words(question: Question) -> dict[str, str]:
    """By option, in the order in which they are offered."""
    if question.type == "choice":
        return {option: question.words.get(option, option) for option in question.criteria}
    if question.type != "noul":
        raise ValueError("a chat model answers only a noul or a choice")
    words = {"true": "yes", "false": "no", **question.words}
    return {option: words[option] for option in (*question.criteria, *words) if option in words}


def _bare(word: Any) -> str:
    """Without the spaces, quotes and emphasis around it, or a tokenizer's mark for a space."""
    return re.sub(r"^[\W_Ġ]+|[\W_]+$", "", text(word) or "").casefold()


def _spelling(said: str, written: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The answer's own tokens, or none. Some servers list those of the reasoning before them."""
    pieces = [re.sub(r"[\s▁ĠĊ]", "", text(token.get("token")) or "") for token in written]
    start = "".join(pieces).rfind("".join(said.split()))
    ends = accumulate(map(len, pieces))
    return [token for token, end in zip(written, ends, strict=True) if 0 <= start < end]


def _from_logprobs(
    written: list[dict[str, Any]], said: str, words: Mapping[str, str]
) -> Answer | None:
    first = next((token for token in written if _bare(token.get("token"))), {})
    chosen, whole = _bare(first.get("token")), _bare(said.split()[0])

    def option_of(token: Any) -> str | None:
        bare = _bare(token)
        fitting = [
            option
            for option, word in words.items()
            for label in [word.casefold()]
            if bare in (label, f"{label}ed")
            or (label.startswith(bare) and len(bare) >= SHORTEST_PREFIX)
            or (label.startswith(bare) and bare == chosen != "" and whole == label)
        ]
        return fitting[0] if len(fitting) == 1 else None

    listed = objects(first.get("top_logprobs"))
    if all(each.get("token") != first.get("token") for each in listed):
        listed.append(first)
    shares: dict[str, list[float]] = {option: [] for option in words}
    for each in listed:
        if option := option_of(each.get("token")):
            logprob: Any = each.get("logprob")
            if type(logprob) not in (int, float) or not logprob <= 1e-3:
                return None
            shares[option].append(exp(max(logprob, -9999)))
    weights = {option: fsum(parts) for option, parts in shares.items()}
    mass = fsum(weights.values())
    # A model that begins with another word has given no label, unless the labels outweigh all else.
    least = 0 if option_of(first.get("token")) else 0.5
    if not least < mass <= 1 + SUM_TOLERANCE:
        return None
    probabilities = {option: weight / mass for option, weight in weights.items()}
    return Answer(probabilities=probabilities, label_mass=min(mass, 1.0))


def _stated(said: str, words: Mapping[str, str]) -> Answer | None:
    """Servers that enforce the schema do not enforce a range, and others add a code fence."""
    found = [json_object(braces).get("probability") for braces in re.findall(r"\{[^{}]*\}", said)]
    numbers = [number for number in found if number is not None] or [json_value(said)]
    if len(numbers) > 1 or (stated := probability(numbers[0])) is None:
        return None
    return Answer(probabilities={min(words): 1 - stated, max(words): stated})
