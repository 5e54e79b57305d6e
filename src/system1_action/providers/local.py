"""The free baseline: a small embedding model behind a transport that speaks `systemone`."""

import json
from collections.abc import Iterator, Mapping
from importlib.metadata import PackageNotFoundError, version
from math import exp
from typing import TYPE_CHECKING, Any

import httpx

from system1_action.core.digests import digest
from system1_action.core.errors import Refusal
from system1_action.corpus.cases import Corpus

if TYPE_CHECKING:
    from system1_action.providers.embedding import Embedder

BASE_URL = "http://localhost/in-process"
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
RUNTIME = ("numpy", "onnxruntime", "tokenizers")

# Chosen beforehand and not tuned: the probabilities rank cases, and are not calibrated.
NEAREST_EXAMPLES = 3
TEMPERATURE = 0.05

_LABEL_OF_OPTION = {"fast": "fast", "powerful": "powerful", "true": "block", "false": "allow"}
_STRUCTURAL_KEYS = {"role", "parameters", "id", "tool_call_id", "type"}


def model_identity(corpus: Corpus) -> str:
    """The training examples are part of the model, so they are part of its name."""
    examples = sorted(f"{case.expected} {case.content_sha256}" for case in corpus.split("train"))
    return f"all-MiniLM-L6-v2-{REVISION[:7]}-{digest(examples)[:12]}"


def runtime_versions() -> dict[str, str]:
    try:
        version("huggingface_hub")
        return {name: version(name) for name in RUNTIME}
    except PackageNotFoundError as missing:
        raise Refusal(
            f"provider: local needs {missing.name}, which is not installed. Install this "
            'package with its extra: pip install ".[local]" in a clone.'
        ) from None


def open_transport(corpus: Corpus) -> httpx.BaseTransport:
    from system1_action.providers.embedding import Embedder

    return _LocalTransport(Embedder(REPOSITORY, REVISION), corpus)


class _LocalTransport(httpx.BaseTransport):
    def __init__(self, embedder: "Embedder", corpus: Corpus) -> None:
        self._embedder = embedder
        self._model = model_identity(corpus)
        self._examples: dict[str | None, list[str]] = {}
        for case in corpus.split("train"):
            self._examples.setdefault(case.expected, []).append(_as_text(case.evidence))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        try:
            asked = json.loads(request.read())
            text = _as_text(asked["state"])
            answers = {name: self._answer(text, q) for name, q in asked["questions"].items()}
        except (KeyError, TypeError, ValueError, AttributeError):
            return httpx.Response(422, stream=httpx.ByteStream(b"{}"))
        usage = {"input_tokens": self._embedder.count_tokens(text), "output_tokens": 0}
        body = json.dumps({"model": self._model, "answers": answers, "usage": usage})
        return httpx.Response(200, stream=httpx.ByteStream(body.encode()))

    def _answer(self, text: str, question: Mapping[str, Any]) -> dict[str, Any]:
        criteria = question.get("criteria") or {}
        if question["type"] == "noul":
            described = {
                "true": criteria.get("true") or question.get("instructions") or "Yes.",
                "false": criteria.get("false") or "No.",
            }
            return {"type": "noul", "noul": self._weigh(text, described)["true"]}
        if question["type"] != "choice":
            raise ValueError("only noul and choice are answered")
        weights = self._weigh(text, criteria)
        best = max(weights, key=weights.__getitem__)
        return {
            "type": "choice",
            "choice": best,
            "confidence": weights[best],
            "probabilities": weights,
        }

    def _weigh(self, text: str, criteria: Mapping[str, Any]) -> dict[str, float]:
        references = {
            option: self._examples.get(_LABEL_OF_OPTION.get(option, ""), []) for option in criteria
        }
        if not all(references.values()):
            references = {option: [_as_text(criteria[option] or option)] for option in criteria}
        weights = {
            option: exp(self._embedder.closeness(text, texts, NEAREST_EXAMPLES) / TEMPERATURE)
            for option, texts in references.items()
        }
        return {option: weight / sum(weights.values()) for option, weight in weights.items()}


def _as_text(value: Any) -> str:
    return " ".join(_words(value))


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key in sorted(value.keys() - _STRUCTURAL_KEYS):
            yield from _words(value[key])
    elif isinstance(value, list):
        for item in value:
            yield from _words(item)
    elif value is not None:
        yield str(value)
