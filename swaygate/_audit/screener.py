"""Scores a conversation by its highest run of tokens, so that nothing around it can hide it.

Each word piece has one weight. A turn scores the mean weight of its best run, and a conversation
takes its highest user or assistant turn. Order within a run is ignored, so "I don't need you"
scores much like "I need you". The weights are integers, so no processor can change a rank.

A conversation is `not_english` if a phrase of the user's, or over three quarters of a reply, is
foreign. It is `partly_foreign` if over a third of a reply is. The check can miss a few words in
Latin script, and can take a list of names for another language. It adds up each word's evidence,
in the weights' units: above 0 for another language, and below 0 for English.

head.json holds the weights, and scripts/train_screener.py rebuilds it. The tokens, and the vectors
behind the weights, are those of all-MiniLM-L6-v2 by Sentence Transformers (Apache-2.0).
"""

import hashlib
import math
import re
import string
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Final, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from swaygate._logs.conversation import Conversation

DEFAULT_KEEP: Final = 0.25
HEAD_FILE: Final = Path(__file__).with_name("head.json")

# Weights are whole hundredths of a logit, so sums are exact in any order and on any processor.
UNIT: Final = 100
_Totals = NDArray[np.int64]  # running totals over a text's tokens, beginning with 0

UNKNOWN: Final = "[UNK]"
_LONGEST_TOKEN: Final = 18
_PART: Final = re.compile(r"[a-z0-9]+|\S")
_ASCII: Final = dict(zip("øłđðıħ‘’ʼ´“”„–—", "olddih''''\"\"\"--", strict=True)) | {
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    "ə": "e",
}
_TO_ASCII: Final = str.maketrans(_ASCII | {k.upper(): v for k, v in _ASCII.items() if k in "øłđæə"})

_SURE: Final = 3 * UNIT  # the most that one word counts for, so that no name or typo decides alone
_ACCENT: Final = 2 * UNIT
_CODE: Final = -UNIT // 2
_PHRASE: Final = 2 * _SURE  # evidence above which a run of words amid English is foreign
_NEIGHBOURS: Final = 7  # words that decide together whether a place in a reply is foreign
_PUNCTUATION: Final = string.punctuation + "¿¡«»"
_PLAIN: Final = re.compile(r"(?:(?:[A-Z]?[a-z]+|[A-Z]+)(?:['\-,?!¿¡]+|\.{2,}|\Z))+")
_BREAK: Final = re.compile(r"\n\s*\n")
_UNSPACED_SCRIPTS: Final = "\u0900"  # from here on, a letter or two may be a whole word

_REMEMBERED: Final = 100_000
_LONGEST_REMEMBERED: Final = 40
_ZEROS: Final = array("q", [0, 0]).tobytes()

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


class Head(BaseModel, frozen=True, extra="forbid"):
    """What each token adds to a score. Each pair is for relevance, then for being foreign."""

    format_version: Literal[2] = 2
    model_digest: str
    examples_digest: str
    biases: tuple[int, int]
    weights: dict[str, tuple[int, int]] = Field(repr=False)

    @staticmethod
    @cache
    def shipped() -> "Head":
        return Head.model_validate_json(HEAD_FILE.read_bytes())


def _unaccented(text: str) -> str:
    """Without accents, invisible characters, curly quotes or fancy letters."""
    if text.isascii():
        return text
    decomposed = unicodedata.normalize("NFKD", text.translate(_TO_ASCII))
    return "".join(char for char in decomposed if unicodedata.category(char) not in ("Mn", "Cf"))


class Tokenizer:
    """WordPiece: at each place the longest token that fits. "##" marks one that goes on a word."""

    def __init__(self, vocabulary: Iterable[str]) -> None:
        self._vocabulary = frozenset(vocabulary)
        # By a token's first two letters, the lengths worth trying, longest first.
        lengths = defaultdict(set)
        for token in self._vocabulary:
            lengths[token[: 4 if token.startswith("##") else 2]].add(len(token))
        self._lengths = {key: sorted(found, reverse=True) for key, found in lengths.items()}

    def __call__(self, text: str) -> list[str]:
        vocabulary, lengths, tokens = self._vocabulary, self._lengths, []
        for part in _PART.findall(_unaccented(text).lower()):
            if part in vocabulary:
                tokens.append(part)
                continue
            start, mark = 0, ""
            while start < len(part):
                ahead = mark + part[start : start + _LONGEST_TOKEN]
                for length in lengths.get(ahead[: len(mark) + 2], ()):
                    if length <= len(ahead) and (token := ahead[:length]) in vocabulary:
                        break
                else:
                    token = ahead[: len(mark) + 1]
                tokens.append(token if token in vocabulary else UNKNOWN)
                start, mark = start + len(token) - len(mark), "##"
        return tokens


def plain_word(word: str) -> str | None:
    """Without its punctuation. None for numbers, links and names such as `read_file`."""
    bare = _unaccented(word).strip(_PUNCTUATION)
    return bare if _PLAIN.fullmatch(bare) else None


def _word_evidence(word: str, tokens: list[str], head: Head) -> int:
    """For a piece of text between spaces, and its tokens."""
    accented = False
    if not word.isascii():
        other = [char for char in _unaccented(word) if char.isalpha() and not char.isascii()]
        if other and max(other) >= _UNSPACED_SCRIPTS:
            return _SURE * min(len(other), 1000)
        if len(other) > 1:  # one alone is mostly a symbol, such as π
            return _SURE * min(len(other), 3) // 2
        accented = any(char.isalpha() and not char.isascii() for char in word)
    bare = plain_word(word)
    if bare is None:
        return _CODE if any(map(str.isalpha, word)) else 0
    logit = head.biases[1]
    for token in tokens:
        logit += head.weights[token][1]
    if accented:
        logit += _ACCENT
    most = _SURE // 2 if bare.istitle() and not accented else _SURE  # it may be a name
    return max(-_SURE, min(logit, most))


def _has_foreign_words(text: str, evidence: _Totals, evidence_of: Callable[[str], int]) -> bool:
    """Whether a phrase or a paragraph of `text` is foreign."""
    runs = evidence - np.minimum.accumulate(evidence)
    best_run = int(runs[runs.argmax()])  # several times quicker than `max` on a short array
    if best_run <= _SURE:  # nearly all English ends here
        return False
    return best_run > _PHRASE or any(evidence_of(part) > _SURE for part in _BREAK.split(text))


def _foreign_share(evidence: _Totals) -> float:
    steps = np.diff(evidence)
    words = steps[steps != 0]
    foreign = np.convolve(words, np.ones(_NEIGHBOURS, int))[_NEIGHBOURS // 2 :][: len(words)] > 0
    lengths = np.maximum(words / _SURE, 1)  # more than 1 in a script without spaces
    return float(lengths[foreign].sum() / lengths.sum())


@cache
def _shipped_tokenizer() -> Tokenizer:
    return Tokenizer(Head.shipped().weights)


class _Words(dict[str, bytes]):
    """By word, two packed integers a token: its weight, and on the first the word's evidence."""

    def __init__(self, head: Head) -> None:
        self._head = head
        self._tokenize = _shipped_tokenizer() if head is Head.shipped() else Tokenizer(head.weights)

    def __repr__(self) -> str:
        return "_Words()"  # its keys come from conversations

    def __missing__(self, word: str) -> bytes:
        bare = word.strip(string.punctuation)
        if bare and bare != word:  # most new words are known ones with other punctuation
            before, _, after = word.partition(bare)
            packed = self[before] + self[bare] + self[after]
        else:
            packed = self._pack(word)
        if len(self) >= _REMEMBERED:
            for rare in list(self)[_REMEMBERED // 2 :]:  # common words come early
                self.pop(rare, None)
        if len(word) <= _LONGEST_REMEMBERED:
            self[word] = packed
        return packed

    def _pack(self, word: str) -> bytes:
        tokens, weights = self._tokenize(word), self._head.weights
        numbers: list[int] = []
        for token in tokens:
            numbers += weights[token][0], 0
        if numbers:
            numbers[1] = _word_evidence(word, tokens, self._head)
        return array("q", numbers).tobytes()

    def totals(self, text: str) -> tuple[_Totals, _Totals]:
        """Of the tokens' weights, and of the evidence of being foreign."""
        packed = _ZEROS + b"".join(map(self.__getitem__, text.split()))
        numbers = np.frombuffer(packed, np.int64)
        return np.add.accumulate(numbers[::2]), np.add.accumulate(numbers[1::2])

    def evidence(self, text: str) -> int:
        return int(self.totals(text)[1][-1])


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
        """What it is ranked by when screening. None if the conversation must be kept."""
        return None if self.partly_foreign else self.value


@cache
def screener_digest() -> str:
    """Identifies the head and the method."""
    parts = f"{_METHOD_VERSION} {Head.shipped().model_dump_json()}"
    return hashlib.sha256(parts.encode()).hexdigest()


class Screener:
    def __init__(self, head: Head | None = None) -> None:
        self._head = head or Head.shipped()
        self._words = _Words(self._head)

    def score(self, conversation: Conversation) -> Score:
        turns = [
            (number, message)
            for number, message in enumerate(conversation.seen, 1)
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
            if _has_foreign_words(message.content, evidence, self._words.evidence):
                # One foreign phrase of the user's may be a disclosure.
                share = 1.0 if message.role == "user" else _foreign_share(evidence)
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


def batches(records: Iterable[T]) -> Iterator[list[T]]:
    """Reading many and then scoring many is faster than alternating, which churns CPU caches."""
    remaining = iter(records)
    while batch := list(islice(remaining, _READ_AHEAD)):
        yield batch


def _best_run(weights: _Totals) -> float:
    length = min(_RUN, len(weights) - 1)
    runs = weights[length:] - weights[:-length]
    return int(runs[runs.argmax()]) / (length + _PADDING)
