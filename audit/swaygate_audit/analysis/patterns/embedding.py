"""Vectors for facets, from the embedded model or from an OpenAI-compatible endpoint."""

import asyncio
import base64
from collections.abc import Sequence
from typing import Final, Protocol

import httpx
import numpy as np

from swaygate_audit.jobs import Journal, Progress, digest
from swaygate_audit.judges import Endpoint, Limits
from swaygate_audit.judges.rejections import Rejection, classify
from swaygate_audit.pipeline.embedding.embedder import Vectors
from swaygate_gate.retrying import LONGEST_WAIT, NO_RETRY, RequestFailed, retry, retry_after
from swaygate_solver.errors import Unavailable

KEY_VARIABLE: Final = "SWAYGATE_EMBEDDER_API_KEY"
BATCH: Final = 32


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
    for start in range(0, len(missing), BATCH):
        batch = dict(missing[start : start + BATCH])
        for key, vector in zip(batch, embedder.embed(list(batch.values())), strict=True):
            journal.put(key, base64.b64encode(vector.astype("<f2").tobytes()).decode())
        progress.advance(len(batch))
        await asyncio.sleep(0)  # lets Ctrl-C in
    rows = [np.frombuffer(base64.b64decode(journal.get(key)), "<f2") for key in keys]
    if len({len(row) for row in rows}) > 1:
        raise Unavailable(f"{name} gave vectors of different lengths: begin again with `restart`")
    return np.array(rows, np.float32)
