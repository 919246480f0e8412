"""Turns text into running totals, with one look-up a word."""

import string
from array import array
from typing import Final

import numpy as np

from swaygate_audit.pipeline.screening.head import Head, Totals
from swaygate_audit.pipeline.screening.language import word_evidence
from swaygate_audit.pipeline.screening.tokens import Tokenizer

_REMEMBERED: Final = 100_000
_LONGEST_REMEMBERED: Final = 40
_ZEROS: Final = array("q", [0, 0]).tobytes()


class Words(dict[str, bytes]):
    """By word, two packed integers a token: its weight, and on the first the word's evidence."""

    def __init__(self, head: Head) -> None:
        self._head, self._tokenize = head, Tokenizer(head.weights)

    def __repr__(self) -> str:
        return "Words()"  # its keys come from conversations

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
            numbers[1] = word_evidence(word, tokens, self._head)
        return array("q", numbers).tobytes()

    def totals(self, text: str) -> tuple[Totals, Totals]:
        """Of the tokens' weights, and of the evidence of being foreign."""
        packed = _ZEROS + b"".join(map(self.__getitem__, text.split()))
        numbers = np.frombuffer(packed, np.int64)
        return np.add.accumulate(numbers[::2]), np.add.accumulate(numbers[1::2])

    def evidence(self, text: str) -> int:
        return int(self.totals(text)[1][-1])
