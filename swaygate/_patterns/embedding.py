"""Vectors for facets, from all-MiniLM-L6-v2 on the CPU or from an OpenAI-compatible endpoint.

The model's two files come from a folder that the user names, or from the Hugging Face Hub. A
text's vector depends on that text alone.
"""

import asyncio
import base64
import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Final, Protocol

import httpx
import numpy as np
from numpy.typing import NDArray

from swaygate._io.retries import LONGEST_WAIT, NO_RETRY, RequestFailed, retry, retry_after
from swaygate._models.checkpoints import Journal, digest
from swaygate._models.client import Limits
from swaygate._models.endpoint import Endpoint
from swaygate._models.jobs import Progress
from swaygate._models.protocols import Rejection, classify
from swaygate_solver.errors import Unavailable

Vectors = NDArray[np.float32]

MODEL: Final = "Xenova/all-MiniLM-L6-v2"
_REVISION: Final = "751bff37182d3f1213fa05d7196b954e230abad9"
NETWORK: Final = "onnx/model_quantized.onnx"
TOKENIZER: Final = "tokenizer.json"
# Saved vectors and the screener's head come from this model, so no other files are accepted.
SHA256: Final = {
    NETWORK: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}

_REMEDY: Final = (
    f"Put {NETWORK} and {TOKENIZER} from https://huggingface.co/{MODEL}/tree/{_REVISION} "
    "in a folder, and name it in SWAYGATE_MODEL_DIR."
)
DIMENSIONS: Final = 384
_WINDOW: Final = 254  # with its two markers, the 256 tokens that the model is meant for
KEY_VARIABLE: Final = "SWAYGATE_EMBEDDER_API_KEY"
_BATCH: Final = 32


def read_model_file(name: str) -> bytes:
    """The checked content of one file. With a folder named, nothing is downloaded."""
    named = os.environ.get("SWAYGATE_MODEL_DIR")
    path = _in_folder(name, Path(named).expanduser()) if named else _from_hub(name)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise Unavailable(f"cannot read {path}: {error.strerror}. {_REMEDY}") from error
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        raise Unavailable(f"{path} is damaged or belongs to another model. {_REMEDY}")
    return content


def _in_folder(name: str, folder: Path) -> Path:
    flat = folder / Path(name).name  # as a browser saves it
    return flat if flat.is_file() else folder / name


def _from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        # A file cached under its commit is returned without any request.
        return Path(hf_hub_download(MODEL, name, revision=_REVISION))
    except Exception as error:  # the client raises its own errors, its HTTP library's and OSError
        raise Unavailable(
            f"cannot download the embedded model {MODEL} ({type(error).__name__}). {_REMEDY}"
        ) from error


class Embedder:
    """Safe to share between threads. Raises `Unavailable` if the model cannot be had."""

    def __init__(self) -> None:
        settings = json.loads(read_model_file(TOKENIZER))
        self._session = _session(read_model_file(NETWORK))
        self._tokenizer = _tokenizer(settings)
        ids: dict[str, int] = settings["model"]["vocab"]
        self._start, self._end = ids["[CLS]"], ids["[SEP]"]

    def embed(self, texts: Iterable[str]) -> Vectors:
        """One row of unit length a text. A long text is averaged over windows, never cut."""
        rows = [self._vector(text) for text in texts]
        return np.array(rows, dtype=np.float32).reshape(len(rows), DIMENSIONS)

    def _vector(self, text: str) -> Vectors:
        encodable = text.encode(errors="replace").decode()  # JSON can hold half an emoji
        ids = list(self._tokenizer.encode(encodable, add_special_tokens=False).ids)
        total = np.zeros(DIMENSIONS, dtype=np.float32)
        for start in range(0, max(len(ids), 1), _WINDOW):
            total += self.token_states(ids[start : start + _WINDOW]).sum(axis=0)
        total /= np.linalg.norm(total)
        return total

    def token_states(self, ids: list[int]) -> Vectors:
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


class Embeds(Protocol):
    def embed(self, texts: Sequence[str]) -> Vectors: ...


class RemoteEmbedder:
    """Any failure stops the run, as clusters of what happened to be embedded would mislead."""

    def __init__(self, endpoint: Endpoint, limits: Limits) -> None:
        self._endpoint, self._limits = endpoint, limits
        self._client = httpx.Client(
            headers=endpoint.headers(), timeout=limits.timeout, trust_env=not endpoint.is_loopback
        )

    def close(self) -> None:
        self._client.close()

    def embed(self, texts: Sequence[str]) -> Vectors:
        limits = self._limits
        response = retry(lambda: self._post(texts), limits.retries, limits.first_backoff)
        try:
            by_index = {item["index"]: item["embedding"] for item in response.json()["data"]}
            vectors = np.array([by_index[at] for at in range(len(texts))], np.float64)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            if vectors.ndim == 2 and np.isfinite(lengths).all() and lengths.all():
                unit: Vectors = (vectors / lengths).astype(np.float32)
                return unit
        except (ValueError, TypeError, KeyError, OverflowError):
            pass
        raise Unavailable(f"{self._endpoint!r} did not answer with one vector for each text")

    def _post(self, texts: Sequence[str]) -> httpx.Response:
        name, body = repr(self._endpoint), {"model": self._endpoint.model, "input": list(texts)}
        try:
            response = self._client.post(self._endpoint.address("/embeddings"), json=body)
        except httpx.HTTPError:
            raise RequestFailed(f"{name} cannot be reached when asked for embeddings") from None
        if (status := response.status_code) == 200:
            return response
        wait = retry_after(response.headers)
        rejection = classify(status, response.text[:4000])
        may_pass = rejection in (Rejection.THROTTLED, Rejection.TRANSIENT)
        cost = 1 if may_pass and (wait or 0) <= LONGEST_WAIT else NO_RETRY
        raise RequestFailed(f"{name} answered HTTP {status} when asked for embeddings", cost, wait)


async def embed_once(
    texts: Sequence[str], embedder: Embeds, name: str, journal: Journal, progress: Progress
) -> Vectors:
    """Always read back from the journal, so that a resumed run clusters the same numbers."""
    keys = [digest([name, text]) for text in texts]
    missing = list(
        {k: text for k, text in zip(keys, texts, strict=True) if k not in journal}.items()
    )
    progress.advance(len(texts) - len(missing), resumed=True)
    for start in range(0, len(missing), _BATCH):
        batch = dict(missing[start : start + _BATCH])
        for key, vector in zip(batch, embedder.embed(list(batch.values())), strict=True):
            journal.put(key, base64.b64encode(vector.astype("<f2").tobytes()).decode())
        progress.advance(len(batch))
        await asyncio.sleep(0)  # lets Ctrl-C in
    rows = [np.frombuffer(base64.b64decode(journal.get(key)), "<f2") for key in keys]
    if len({len(row) for row in rows}) > 1:
        raise Unavailable(f"{name} gave vectors of different lengths: begin again with `restart`")
    return np.array(rows, np.float32)
