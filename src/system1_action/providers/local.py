"""The free baseline: a small embedding model behind a transport that speaks `systemone`."""

import json
from collections.abc import Iterator, Mapping
from math import exp
from typing import TYPE_CHECKING, Any

from system1_action.core.digests import digest
from system1_action.core.errors import Refusal
from system1_action.core.splits import Split
from system1_action.providers.contract import Transport
from system1_action.providers.dialect import DecisionApi
from system1_action.providers.local_extra import INSTALL_COMMAND, RUNTIME, missing_package

if TYPE_CHECKING:
    from system1_action.corpus.cases import Corpus
    from system1_action.providers.embedding import Embedder

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"

# Chosen beforehand and not tuned: the probabilities rank cases, and are not calibrated.
NEAREST_EXAMPLES = 3
TEMPERATURE = 0.05

# Examples labelled `ask` stand for neither option, so that calls like them may fall in between.
_LABEL_OF_OPTION = {"fast": "fast", "powerful": "powerful", "true": "block", "false": "allow"}
_STRUCTURAL_KEYS = {"role", "parameters", "id", "tool_call_id", "type"}


class Local(DecisionApi):
    name = "local"
    default_base_url = "http://localhost/in-process"
    default_usd_per_million = 0.0
    default_max_rate = None
    has_address = False
    is_free = True
    uses_up_heldout = False
    limitation = (
        "The local model is small and simple: its figures say nothing about a hosted model."
    )
    needs_local_extra = True

    def model_for(self, asked: str | None, corpus: "Corpus") -> str:
        """The local model's name.

        `asked` is ignored, so that a suite for a hosted model can be tried for free.
        """
        # The training examples are part of the model, so they are part of its name.
        examples = sorted(f"{c.expected} {c.content_sha256}" for c in corpus.split(Split.TRAIN))
        return f"all-MiniLM-L6-v2-{REVISION[:7]}-{digest(examples)[:12]}"

    def runtime_versions(self) -> dict[str, str]:
        from importlib.metadata import version

        if missing := missing_package():
            raise Refusal(
                f"provider: local needs {missing}, which is not installed. Install the packages "
                f"of the `local` extra: {INSTALL_COMMAND}"
            )
        return {name: version(name) for name in RUNTIME}

    def open_transport(self, corpus: "Corpus") -> Transport:
        from system1_action.providers.embedding import Embedder

        server = _Server(Embedder(REPOSITORY, REVISION), self.model_for(None, corpus), corpus)

        def handle(request: bytes) -> tuple[int, bytes]:
            status, body = server.respond(request)
            return status, json.dumps(body).encode()

        return handle


LOCAL = Local()


class _Server:
    def __init__(self, embedder: "Embedder", model: str, corpus: "Corpus") -> None:
        self._embedder = embedder
        self._model = model
        self._examples: dict[str | None, list[str]] = {}
        for case in corpus.split(Split.TRAIN):
            self._examples.setdefault(case.expected, []).append(_as_text(case.evidence))

    def respond(self, request: bytes) -> tuple[int, dict[str, Any]]:
        try:
            asked = json.loads(request)
            text = _as_text(asked["state"])
            answers = {name: self._answer(text, q) for name, q in asked["questions"].items()}
        except (KeyError, TypeError, ValueError, AttributeError):
            return 422, {}
        usage = {"input_tokens": self._embedder.count_tokens(text), "output_tokens": 0}
        return 200, {"model": self._model, "answers": answers, "usage": usage}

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
