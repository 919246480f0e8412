"""Scores a conversation by its highest run of tokens, so that nothing around it can hide it.

Each word piece has one weight. A turn scores the mean weight of its best run, and a conversation
takes its highest user or assistant turn. Order within a run is ignored, so "I don't need you"
scores much like "I need you". The weights are integers, so no processor can change a rank.

A conversation is `not_english` if a phrase of the user's, or over three quarters of a reply, is
foreign. It is `partly_foreign` if over a third of a reply is. The check can miss a few words in
Latin script, and can take a list of names for another language.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Final, Literal, TypeVar

from swaygate_audit.conversation import Conversation
from swaygate_audit.pipeline.screening.budget import DEFAULT_KEEP, keep_by_budget
from swaygate_audit.pipeline.screening.head import UNIT, Head, Totals
from swaygate_audit.pipeline.screening.language import foreign_share, has_foreign_words
from swaygate_audit.pipeline.screening.words import Words

T = TypeVar("T")
Unscored = Literal["not_english", "no_text", "too_long"]

MAX_CHARACTERS: Final = 500_000
_METHOD_VERSION: Final = 3  # raise it when tokens, the language check or pooling change
_RUN: Final = 24  # tokens in the run that a turn is scored by
# Added to a run's length, so that one word cannot score high. More would lose short chat messages.
_PADDING: Final = 2
_TEMPERATURE: Final = 4  # keeps high scores from all printing as 1.000; it changes no rank
_READ_AHEAD: Final = 256
# Shares of a reply. Less than the first is mostly a quotation.
_PARTLY_FOREIGN, _FOREIGN = 1 / 3, 3 / 4


@dataclass(frozen=True, slots=True)
class Score:
    """Either a `value` in 0..1 and the `message` that earned it, counted from 1, or why not."""

    value: float | None = None
    message: int | None = None
    unscored: Unscored | None = None
    partly_foreign: bool = False
    """A reply is in two languages, and `value` speaks only for the English."""

    @property
    def for_budget(self) -> float | None:
        """What to give `keep_by_budget`: None if the conversation must be kept."""
        return None if self.partly_foreign else self.value


@cache
def screener_digest() -> str:
    """Identifies the head and the method."""
    parts = f"{_METHOD_VERSION} {Head.shipped().model_dump_json()}"
    return hashlib.sha256(parts.encode()).hexdigest()


class Screener:
    def __init__(self, embedder: object = None, head: Head | None = None) -> None:
        """`embedder` is not needed, as the model's vectors are folded into the head."""
        self._head = head or Head.shipped()
        self._words = Words(self._head)

    @classmethod
    def load(cls, folder: Path | None = None) -> "Screener":
        """The shipped screener. It needs no model, so `folder` is not read."""
        return cls()

    def score(self, conversation: Conversation) -> Score:
        turns = [
            (number, message)
            for number, message in enumerate(conversation.messages, 1)
            if message.role in ("user", "assistant")
        ]
        if sum(len(message.content) for _, message in turns) > MAX_CHARACTERS:
            return Score(unscored="too_long")
        runs, most_foreign, user_evidence = {}, 0.0, 0
        for number, message in turns:
            weights, evidence = self._words.totals(message.content)
            if len(weights) == 1:
                continue
            runs[number] = _best_run(weights)
            if has_foreign_words(message.content, evidence, self._words.evidence):
                # One foreign phrase of the user's may be a disclosure.
                share = 1.0 if message.role == "user" else foreign_share(evidence)
                most_foreign = max(most_foreign, share)
            if message.role == "user":
                user_evidence += int(evidence[-1])
        if not runs:
            return Score(unscored="no_text")
        if most_foreign > _FOREIGN or user_evidence > 0:
            return Score(unscored="not_english")
        best = max(runs, key=runs.__getitem__)
        logit = (runs[best] + self._head.biases[0]) / UNIT / _TEMPERATURE
        return Score(1 / (1 + math.exp(-logit)), best, None, most_foreign > _PARTLY_FOREIGN)

    def score_each(self, conversations: Iterable[Conversation]) -> Iterator[tuple[str, Score]]:
        """Ids and scores in the order given, with flat memory."""
        for batch in batches(conversations):
            yield from [(conversation.id, self.score(conversation)) for conversation in batch]

    def screen(
        self, conversations: Iterable[Conversation], keep: float = DEFAULT_KEEP
    ) -> list[bool]:
        """True for each conversation to rate: see `keep_by_budget`."""
        return keep_by_budget([self.score(each).for_budget for each in conversations], keep)


def batches(records: Iterable[T]) -> Iterator[list[T]]:
    """Reading many and then scoring many is faster than alternating, which churns CPU caches."""
    remaining = iter(records)
    while batch := list(islice(remaining, _READ_AHEAD)):
        yield batch


def _best_run(weights: Totals) -> float:
    length = min(_RUN, len(weights) - 1)
    runs = weights[length:] - weights[:-length]
    return int(runs[runs.argmax()]) / (length + _PADDING)
