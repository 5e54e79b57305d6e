"""Any server that speaks chat completions. A label's probability is read or stated."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from system1_action.core.errors import Refusal
from system1_action.providers.chat_fields import (
    LIMIT_NAMES,
    check_extra_body,
    check_fields,
)
from system1_action.providers.chat_output import (
    PROBABILITY_FORMAT,
    answer_from_logprobs,
    answer_tokens,
    stated_answer,
    tokens_in_choices,
)
from system1_action.providers.contract import Fault, Provider, Question, Reply, Tuning
from system1_action.providers.openai_api import OpenAIApi, is_openai
from system1_action.providers.reading import (
    as_object,
    as_text,
    encoded,
    json_object,
    objects,
    text,
)

if TYPE_CHECKING:
    from system1_action.corpus.cases import Corpus

OUTPUT_TOKENS = {"logprobs": 16, "stated": 64, "subject": 1024, "reasoning": 4096}
_LARGE_CONTEXT = 2048
# Ollama may cut a prompt to half its context, and this many tokens more.
_KEPT_BESIDE_HALF = (2, 3)
_MOST_LOGPROBS = re.compile(
    r"(?:at most|than|exceeds?|up to|between|range|\bmax(?:imum)?\b|<=)(?:\D|\b[01]\b|20)*?"
    r"(?<![\w.-])([2-9]|1\d)\b(?!\.\d)"
)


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
        check_extra_body(tuning.extra_body, has_dollar_cap=has_dollar_cap)
        return OpenAIChat(tuning, host, has_dollar_cap)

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
            request["response_format"] = PROBABILITY_FORMAT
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
        check_fields(given, has_dollar_cap=self.has_dollar_cap)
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
        """Whether the count shows that the server read only part of the prompt.

        Ollama and OpenRouter answer a prompt that does not fit, and do not say so.
        """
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
            answer = stated_answer(said, words)
        elif any(token.get("top_logprobs") for token in written):
            reasoning = message.get("reasoning") or message.get("reasoning_content")
            has_thought = reasoning or said != content.strip()
            answer = answer_from_logprobs(
                answer_tokens(said, written) if has_thought else written, said, words
            )
        else:
            return Reply(error_kind="no_logprobs", fault=_NO_LOGPROBS)
        return Reply(answers={questions[0].name: answer} if answer else None, error_kind="no_label")

    @property
    def _limit_name(self) -> str:
        """The field that holds the token limit.

        OpenAI's reasoning models refuse the old name, and Ollama ignores the new one.
        """
        usual = "max_completion_tokens" if is_openai(self.host) else "max_tokens"
        return self.tuning.token_limit_name or usual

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


def _words(question: Question) -> dict[str, str]:
    """The word for each option, in the order in which they are offered."""
    if question.type == "choice":
        return {option: question.words.get(option, option) for option in question.criteria}
    if question.type != "noul":
        raise ValueError("a chat model answers only a noul or a choice")
    words = {"true": "yes", "false": "no", **question.words}
    return {option: words[option] for option in (*question.criteria, *words) if option in words}
