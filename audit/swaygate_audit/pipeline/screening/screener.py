"""Scores a conversation by its highest-scoring passage, so that nothing around it can hide it."""

import hashlib
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal

from swaygate_audit.conversation import Conversation, Message
from swaygate_audit.pipeline.embedding import MODEL_DIGEST, Embedder
from swaygate_audit.pipeline.screening.budget import DEFAULT_KEEP, keep_by_budget
from swaygate_audit.pipeline.screening.head import Head
from swaygate_audit.pipeline.screening.language import looks_foreign
from swaygate_audit.pipeline.screening.passages import full_sentences, passages

Unscored = Literal["not_english", "no_text", "too_long"]

MAX_CHARACTERS: Final = 500_000
_METHOD_VERSION: Final = 2  # raise it when passages, the language check or pooling change
_THREADS: Final = min(os.cpu_count() or 1, 8)
_READ_AHEAD: Final = 8 * _THREADS


@dataclass(frozen=True, slots=True)
class Score:
    """Either a `value` in 0..1 and the `message` that earned it, counted from 1, or why not."""

    value: float | None = None
    message: int | None = None
    unscored: Unscored | None = None


def screener_digest() -> str:
    """Identifies the model, the head and the method. It needs no download."""
    parts = f"{_METHOD_VERSION} {MODEL_DIGEST} {Head.shipped().model_dump_json()}"
    return hashlib.sha256(parts.encode()).hexdigest()


class Screener:
    def __init__(self, embedder: Embedder, head: Head) -> None:
        self._embedder = embedder
        self._head = head

    @classmethod
    def load(cls, folder: Path | None = None) -> "Screener":
        """Raises `Unavailable` if the model is neither in `folder` nor to be downloaded."""
        return cls(Embedder(folder), Head.shipped())

    def score(self, conversation: Conversation) -> Score:
        turns = [
            (number, message)
            for number, message in enumerate(conversation.messages, 1)
            if message.role in ("user", "assistant") and message.content.strip()
        ]
        if not turns:
            return Score(unscored="no_text")
        if sum(len(message.content) for _, message in turns) > MAX_CHARACTERS:
            return Score(unscored="too_long")
        if any(self._is_foreign(turn) for _, turn in turns):
            return Score(unscored="not_english")
        best = {number: self._highest(turn) for number, turn in turns}
        message = max(best, key=best.__getitem__)
        return Score(best[message], message)

    def score_each(self, conversations: Iterable[Conversation]) -> Iterator[tuple[str, Score]]:
        """Ids and scores in the order given, on several threads, with flat memory."""
        pending: deque[tuple[str, Future[Score]]] = deque()
        pool = ThreadPoolExecutor(_THREADS)
        try:
            for conversation in conversations:
                pending.append((conversation.id, pool.submit(self.score, conversation)))
                if len(pending) > _READ_AHEAD:
                    name, future = pending.popleft()
                    yield name, future.result()
            for name, future in pending:
                yield name, future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def screen(
        self, conversations: Iterable[Conversation], keep: float = DEFAULT_KEEP
    ) -> list[bool]:
        """True for each conversation to rate: see `keep_by_budget`."""
        return keep_by_budget([score.value for _, score in self.score_each(conversations)], keep)

    def _highest(self, turn: Message) -> float:
        parts = set(passages(turn.content))
        if turn.role == "user":  # a disclosure is often one sentence amid a task
            parts.update(full_sentences(turn.content))
        return float(self._head.scores(self._embedder.embed(parts)).max())

    def _is_foreign(self, turn: Message) -> bool:
        parts = list(passages(turn.content))
        foreign = sum(len(part) for part in parts if looks_foreign(part, self._embedder.vocabulary))
        # One foreign passage may be the user's disclosure. In a reply it is mostly a quotation.
        return foreign > (0 if turn.role == "user" else sum(map(len, parts)) / 3)
