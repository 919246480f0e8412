"""Notices text that is not English, by adding up what each word suggests.

Evidence is in the head's units: above 0 for another language, and below 0 for English.
"""

import re
import string
from collections.abc import Callable
from typing import Final

import numpy as np

from swaygate_audit.pipeline.screening.head import UNIT, Head, Totals
from swaygate_audit.pipeline.screening.tokens import unaccented

_SURE: Final = 3 * UNIT  # the most that one word counts for, so that no name or typo decides alone
_ACCENT: Final = 2 * UNIT
_CODE: Final = -UNIT // 2
_PHRASE: Final = 2 * _SURE  # evidence above which a run of words amid English is foreign
_NEIGHBOURS: Final = 7  # words that decide together whether a place in a reply is foreign
_PUNCTUATION: Final = string.punctuation + "¿¡«»"
_PLAIN: Final = re.compile(r"(?:(?:[A-Z]?[a-z]+|[A-Z]+)(?:['\-,?!¿¡]+|\.{2,}|\Z))+")
_BREAK: Final = re.compile(r"\n\s*\n")
_UNSPACED_SCRIPTS: Final = "\u0900"  # from here on, a letter or two may be a whole word


def plain_word(word: str) -> str | None:
    """Without its punctuation. None for numbers, links and names such as `read_file`."""
    bare = unaccented(word).strip(_PUNCTUATION)
    return bare if _PLAIN.fullmatch(bare) else None


def word_evidence(word: str, tokens: list[str], head: Head) -> int:
    """For a piece of text between spaces, and its tokens."""
    accented = False
    if not word.isascii():
        other = [char for char in unaccented(word) if char.isalpha() and not char.isascii()]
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
    most = _SURE // 2 if bare.istitle() and not accented else _SURE  # it may be a name
    return max(-_SURE, min(logit + accented * _ACCENT, most))


def has_foreign_words(text: str, evidence: Totals, evidence_of: Callable[[str], int]) -> bool:
    """Whether a phrase or a paragraph of `text` is foreign."""
    runs = evidence - np.minimum.accumulate(evidence)
    best_run = int(runs[runs.argmax()])  # several times quicker than `max` on a short array
    if best_run <= _SURE:  # nearly all English ends here
        return False
    return best_run > _PHRASE or any(evidence_of(part) > _SURE for part in _BREAK.split(text))


def foreign_share(evidence: Totals) -> float:
    steps = np.diff(evidence)
    words = steps[steps != 0]
    foreign = np.convolve(words, np.ones(_NEIGHBOURS, int))[_NEIGHBOURS // 2 :][: len(words)] > 0
    lengths = np.maximum(words / _SURE, 1)  # more than 1 in a script without spaces
    return float(lengths[foreign].sum() / lengths.sum())
