"""Text as plain words, and which English words could be somebody's name."""

import gzip
import html
import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from swaygate_gate.documents.files import read_document

_FOLDER = Path(__file__).with_name("words")
_WORD = re.compile(r"[^\W_]+")
# "don't", "dont" and "don t" are one word.
_CONTRACTION = re.compile(r"\W(?=(?:s|t|m|d|ll|re|ve)\b(?!-))(?<=[a-z]\W)")
_CONTRACTED = re.compile(r"(?:\b(?:can|won|shan)'t|n't|'(?:s|m|d|ll|re|ve))\b", re.IGNORECASE)
# Only long stems take affixes, as short ones would spell names.
_PREFIXED = re.compile(r"(?:un|in|non|over|under|hyper|dis|de|re|co|pre|inter|self|multi)(.{6,})")
_SUFFIXED = re.compile(r"(.{7,}?)(?:s|ly|ness|ity|ing|ed)")
_BRITISH = (("our", "or"), ("isation", "ization"), ("ise", "ize"), ("ising", "izing"), ("ll", "l"))
_LATIN = dict(
    zip("øØłŁđĐðÐıħĦ‘’ʼ`´“”„‐‑–−", "oOlLdDdDihH'''''\"\"\"----", strict=True),
    **{"—": " - ", "ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "Þ": "Th"},
)
# Cyrillic and Greek letters that are drawn like Latin ones.
_LOOKALIKES = str.maketrans("авекмнорстухіјѕαβεικνορτυχ", "abekmhopctyxijsabeikvoptux")


class _Folding(dict[int, str]):
    def __missing__(self, point: int) -> str:
        self[point] = "".join(map(self._fold, unicodedata.normalize("NFKD", chr(point))))
        return self[point]

    @staticmethod
    def _fold(char: str) -> str:
        if unicodedata.category(char) in ("Mn", "Me", "Cf"):
            return ""
        return str(unicodedata.decimal(char)) if char.isdecimal() else _LATIN.get(char, char)


_FOLDING = _Folding()


def fold(text: str) -> str:
    """`text` without accents, invisible characters, HTML entities or fancy letters and digits."""
    text = html.unescape(text)
    return text if text.isascii() else text.translate(_FOLDING)


def stems_of(folded: str) -> list[str]:
    """The words without what an apostrophe adds, so that "Ann's" is "ann"."""
    return _WORD.findall(_CONTRACTED.sub("", folded).lower())


def words_of(folded: str) -> list[str]:
    """The words as they are counted in a run, whatever their case and punctuation."""
    lowered = folded.lower() if folded.isascii() else folded.lower().translate(_LOOKALIKES)
    return _WORD.findall(_CONTRACTION.sub("", lowered))


@dataclass(frozen=True)
class Vocabulary:
    """words/kinds.yaml explains the kinds. `names` are those that are not everyday words."""

    names: frozenset[str]
    ordinary: frozenset[str]
    plain: frozenset[str]
    also_names: frozenset[str]
    numbers: frozenset[str]
    large_numbers: frozenset[str]
    relations: frozenset[str]
    honorifics: frozenset[str]
    streets: frozenset[str]
    numbered_streets: frozenset[str]
    domains: frozenset[str]

    def is_ordinary(self, word: str) -> bool:
        if word in self.ordinary or word in self.names:
            return word in self.ordinary
        stems = [word.replace(*spelling) for spelling in _BRITISH if len(word) > 5]
        stems += [found[1] for form in (_PREFIXED, _SUFFIXED) if (found := form.fullmatch(word))]
        return any(stem in self.ordinary for stem in stems)

    def could_be_name(self, word: str) -> bool:
        return word in self.also_names or word in self.names


@cache
def vocabulary() -> Vocabulary:
    listed = fold(gzip.decompress((_FOLDER / "scowl.txt.gz").read_bytes()).decode()).split()
    written = read_document(_FOLDER / "kinds.yaml")
    kinds = {kind: frozenset(words.split()) for kind, words in written.items()}
    everyday = kinds["plain"] | kinds["ordinary"] | kinds["also_names"]
    names = frozenset(word.lower() for word in listed if word.istitle()) - everyday
    # Most entries of one or two letters are abbreviations, from which any name can be spelt.
    lower_case = {word for word in listed if word.islower() and len(word) > 2}
    return Vocabulary(**kinds | {"names": names, "ordinary": (everyday | lower_case) - names})
