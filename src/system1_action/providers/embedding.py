"""Sentence embeddings from an ONNX model. Imported only by the `local` provider."""

import logging
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray
from tokenizers import Tokenizer

from system1_action.core.errors import Refusal

WINDOW_TOKENS = 256


class Embedder:
    def __init__(self, repository: str, revision: str) -> None:
        onnxruntime.disable_telemetry_events()
        self._tokenizer = Tokenizer.from_file(_fetch(repository, revision, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # `--concurrency` decides how many cores are used.
        self._session = onnxruntime.InferenceSession(
            _fetch(repository, revision, "onnx/model_quantized.onnx"),
            options,
            providers=["CPUExecutionProvider"],
        )
        self._embed_case = lru_cache(maxsize=512)(self._embed)
        self._embed_reference = cache(self._embed)

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text).ids)

    def closeness(self, text: str, references: Sequence[str], nearest: int) -> float:
        """The mean cosine similarity to the nearest references."""
        similarities = np.stack([*map(self._embed_reference, references)]) @ self._embed_case(text)
        return float(np.sort(similarities)[-nearest:].mean())

    def _embed(self, text: str) -> NDArray[np.float64]:
        """The text's unit vector. A long text is read in windows, so that none of it is cut off."""
        start, *tokens, end = self._tokenizer.encode(text).ids
        step = WINDOW_TOKENS - 2
        total = np.float64(0)
        for offset in range(0, max(len(tokens), 1), step):
            ids = np.array([[start, *tokens[offset : offset + step], end]], dtype=np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            total = total + self._session.run(None, inputs)[0][0].sum(axis=0, dtype=np.float64)
        return np.asarray(total / np.linalg.norm(total))


def _fetch(repository: str, revision: str, name: str) -> str:
    if isinstance(cached := try_to_load_from_cache(repository, name, revision=revision), str):
        return cached
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return hf_hub_download(repository, name, revision=revision, token=False)
    except Exception as error:  # The hub's client has no common base class for its failures.
        raise Refusal(
            f"provider: local could not download {repository} ({type(error).__name__}). It needs "
            "huggingface.co once, for 23 MB; after that it works offline."
        ) from None
