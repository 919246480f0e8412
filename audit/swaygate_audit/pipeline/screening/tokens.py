"""Cuts text into the model's tokens, as its own tokenizer does, given only the head's table."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Final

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


def unaccented(text: str) -> str:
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
        for part in _PART.findall(unaccented(text).lower()):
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
