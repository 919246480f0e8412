"""Runs the model. A text's vector depends on that text alone."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from swaygate_audit.pipeline.embedding.files import NETWORK, TOKENIZER, read_model_file

Vectors = NDArray[np.float32]

DIMENSIONS: Final = 384
_WINDOW: Final = 254  # with its two markers, the 256 tokens that the model is meant for


class Embedder:
    """Safe to share between threads. Raises `Unavailable` if the model cannot be had."""

    def __init__(self, folder: Path | None = None) -> None:
        settings = json.loads(read_model_file(TOKENIZER, folder))
        self._session = _session(read_model_file(NETWORK, folder))
        self._tokenizer = _tokenizer(settings)
        ids: dict[str, int] = settings["model"]["vocab"]
        self._start, self._end = ids["[CLS]"], ids["[SEP]"]
        self._ids = ids
        self.vocabulary = frozenset(ids)

    def embed(self, texts: Iterable[str]) -> Vectors:
        """One row of unit length a text. A long text is averaged over windows, never cut."""
        rows = [self._vector(text) for text in texts]
        return np.array(rows, dtype=np.float32).reshape(len(rows), DIMENSIONS)

    def embed_token(self, token: str) -> Vectors:
        """The vector of one entry of `vocabulary`, such as "##ing". It is not of unit length."""
        vector: Vectors = self._token_states([self._ids[token]]).mean(axis=0)
        return vector

    def _vector(self, text: str) -> Vectors:
        encodable = text.encode(errors="replace").decode()  # JSON can hold half an emoji
        ids = list(self._tokenizer.encode(encodable, add_special_tokens=False).ids)
        total = np.zeros(DIMENSIONS, dtype=np.float32)
        for start in range(0, max(len(ids), 1), _WINDOW):
            total += self._token_states(ids[start : start + _WINDOW]).sum(axis=0)
        total /= np.linalg.norm(total)
        return total

    def _token_states(self, ids: list[int]) -> Vectors:
        # One window a run: the int8 model scales its activations over the whole batch, padding
        # included, so batch-mates would change each other's vectors.
        tokens = np.array([[self._start, *ids, self._end]], dtype=np.int64)
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        states: Vectors = self._session.run(None, inputs)[0][0]
        return states


def _tokenizer(settings: dict[str, Any]) -> Any:
    from tokenizers import Tokenizer

    # As published, it cuts and pads every text to 128 tokens.
    tokenizer = Tokenizer.from_str(json.dumps(settings | {"truncation": None, "padding": None}))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # new in 1.0


def _session(network: bytes) -> Any:
    # Official builds report usage to their maker unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # short inputs gain more from a thread each
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
