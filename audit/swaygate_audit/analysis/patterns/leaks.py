"""The mechanical check: what a judge wrote, against every conversation. It trusts no model.

It allows rather than forbids. Only plain English letters and punctuation pass, with no number and
no name, and a word outside the dictionary passes only if no conversation could be its source.
The texts are indexed and the conversations stream past, so memory does not grow with the logs.

A text also fails if it holds a run of eight words from any conversation, rated or not, or the words
of a conversation's link or address. So does an ordinary word that a conversation uses as a name
("my sister Hope"), unless it is in lower case and three other users write it as a word.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Final, Generic, TypeVar

from swaygate_audit.analysis.patterns.identifiers import (
    LONGEST_PHRASE,
    capitalised_names,
    introduced_names,
    links,
    street_names,
)
from swaygate_audit.analysis.patterns.vocabulary import fold, stems_of, vocabulary, words_of

Key = TypeVar("Key")

RUN: Final = 8  # words
LONGEST_TEXT: Final = 3000  # characters
EVERYDAY_USERS: Final = 3  # who write a word in lower case, and never as a name

_UNPRINTABLE = re.compile(r"[^A-Za-z0-9\s.,;:!?'\"()\[\]/&%*_+<>=#-]|[\x1c-\x1f]")
_LINKLIKE = re.compile(r"//|\w\.(?!(?<=\be\.)g\b|(?<=\bi\.)e\b)\w|\bdot\b", re.IGNORECASE)
_DIGITS = re.compile(r"[0-9]+")
_DIGIT_IN_WORD = re.compile(r"[A-Za-z][0-9]|[0-9][A-Za-z]")
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e)\b", re.IGNORECASE)
_OTHER_SCRIPT = re.compile(r"[^\W\d_a-zA-Z]")
_CAPITAL_IN_SENTENCE = re.compile(r"(?<=[a-z,] )[\"(']?([A-Z][A-Za-z]+)")
_SPELT_OUT_SIGNS = frozenset({"at", "dash", "hyphen", "slash", "underscore", "period", "point"})
_SOUNDALIKES = ((r"ph", "f"), (r"[cq]", "k"), (r"[yj]", "i"), (r"w", "v"), (r"z", "s"))


def printable_form(text: str) -> str:
    """What is shown of a text that passed: the characters that were checked, and no digit."""
    return _DIGITS.sub("[number]", " ".join(fold(text).split()))


def faults_of(text: str) -> set[str]:
    """Why `text` cannot be shown, whatever the conversations say."""
    known, folded = vocabulary(), fold(text)
    if len(folded) > LONGEST_TEXT:
        return {"too many words"}
    words = _stems(folded)
    faults = {f"the name '{word}'" for word in words if word in known.names}
    faults |= {f"the name '{name}'" for name in introduced_names(words)}
    faults |= {
        f"the name '{first} {last}'"
        for first, last in pairwise(words)
        if {first, last} <= known.also_names - known.plain and f"{first} {last}" in folded.lower()
    }
    if _UNPRINTABLE.search(folded):
        faults.add("characters other than English letters and plain punctuation")
    if _LINKLIKE.search(folded):
        faults.add("a link")
    if _holds_number(folded, words):
        faults.add("numbers")
    if len({word for word in words if len(word) < 3 and _is_unknown(word)}) > 1:
        faults.add("initials or parts of words")
    return faults


def _stems(folded: str) -> list[str]:
    return stems_of(_ABBREVIATION.sub("", folded))


def _is_unknown(word: str) -> bool:
    return not word.isdigit() and not vocabulary().is_ordinary(word)


def _holds_number(folded: str, words: Sequence[str]) -> bool:
    """A stray "2" or "10" is no sign of copying, and `printable_form` blanks it."""
    known = vocabulary()
    spelt = [word in known.numbers for word in words]
    return (
        sum(map(len, _DIGITS.findall(folded))) > 3
        or bool(_DIGIT_IN_WORD.search(folded))
        or not known.large_numbers.isdisjoint(words)
        or any(first and second for first, second in pairwise(spelt))
        or sum(spelt) - words.count("one") > 3
    )


@lru_cache(maxsize=2**16)
def _sound(letters: str) -> str:
    """The same for the usual respellings of a name, such as Müller, Mueller and Muler."""
    for pattern, replacement in _SOUNDALIKES:
        letters = re.sub(pattern, replacement, letters)
    return re.sub(r"(.)\1+", r"\1", re.sub(r"(?<=[aou])e|h", "", letters))


def _runs(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(RUN)), strict=False)


def _phrases(words: Sequence[str]) -> Iterator[Sequence[str]]:
    for start in range(len(words)):
        for stop in range(start + 1, min(start + LONGEST_PHRASE, len(words)) + 1):
            yield words[start:stop]


class LeakCheck(Generic[Key]):
    """Give it every conversation with `read`, then ask for `faults`."""

    def __init__(self, texts: Mapping[Key, str]) -> None:
        self._faults = {key: faults_of(text) for key, text in texts.items()}
        self._runs: dict[tuple[str, ...], list[Key]] = defaultdict(list)
        self._phrases: dict[str, list[Key]] = defaultdict(list)  # with no spaces
        self._unknown: dict[str, list[Key]] = defaultdict(list)
        self._split_words: dict[str, list[Key]] = defaultdict(list)
        self._capitalised: dict[str, list[Key]] = defaultdict(list)
        self._names: set[str] = set()
        self._everyday_users: dict[str, set[object]] = defaultdict(set)
        self._naming_users: dict[str, set[object]] = defaultdict(set)
        for key, text in texts.items():
            self._index(key, fold(text)[:LONGEST_TEXT])

    def _index(self, key: Key, folded: str) -> None:
        known, words = vocabulary(), _stems(folded)
        for run in _runs(words_of(folded)):
            self._runs[run].append(key)
        unsigned = [word for word in words if word not in _SPELT_OUT_SIGNS]
        for phrase in {"".join(p) for p in (*_phrases(words), *_phrases(unsigned))}:
            self._phrases[phrase].append(key)
        for word in filter(_is_unknown, set(words)):
            self._unknown[word].append(key)
        for parts in _phrases(words):
            joined = "".join(parts)
            if len(parts) > 1 and known.plain.isdisjoint(parts) and _is_unknown(joined):
                self._split_words[joined].append(key)
        for sentence in re.split(r"[.!?\n]", folded):
            capitalised = _CAPITAL_IN_SENTENCE.findall(sentence)
            if 2 * len(capitalised) + 2 < len(sentence.split()):  # not a title's capitals
                for word in capitalised:
                    if word.lower() not in known.plain:
                        self._capitalised[word.lower()].append(key)

    def read(self, text: str, user: object) -> None:
        """`text` is all of one conversation."""
        folded = fold(text)
        words, stems = words_of(folded), stems_of(folded)
        for run in self._runs.keys() & _runs(words):
            self._blame(self._runs.pop(run), f"the words '{' '.join(run)}'")
        for phrase in self._phrases.keys() & links(folded):
            self._blame(self._phrases[phrase], f"the link '{phrase}'")
        self._weigh_names(folded, stems, user)
        if self._unknown:
            self._trace_unknown_words(folded, stems)

    def _weigh_names(self, folded: str, stems: Sequence[str], user: object) -> None:
        for word in self._capitalised.keys() & stems:
            self._blame(self._capitalised.pop(word), f"the name '{word}'")
        found = chain(capitalised_names(folded), introduced_names(stems), street_names(stems))
        names = self._phrases.keys() & found
        for name in names:
            self._blame(self._split_words.get(name, ()) if name in stems else (), f"'{name}'")
            self._names.add(name)
            if len(self._everyday_users[name]) < 10 * EVERYDAY_USERS:
                self._naming_users[name].add(user)
            self._everyday_users[name].discard(user)
        as_written = re.findall(r"[A-Za-z]+", folded)
        used = self._phrases.keys() & {*as_written, *map("".join, pairwise(as_written))}
        for phrase in used - names:
            users = self._everyday_users[phrase]
            if len(users) < 10 * EVERYDAY_USERS and user not in self._naming_users.get(phrase, ()):
                users.add(user)

    def _trace_unknown_words(self, folded: str, stems: Sequence[str]) -> None:
        # A name in another script can be spelt in English in too many ways to match.
        untraceable = bool(_OTHER_SCRIPT.search(folded))
        distinct, letters = set(stems), "".join(stems)
        sounds = {_sound(word) for word in distinct if _is_unknown(word)}
        for word in list(self._unknown):
            sound = _sound(word)
            if (
                untraceable
                or word in distinct
                or (len(word) > 2 and (word in letters or word[::-1] in distinct))
                or any(s == sound or (len(s) > 3 and s in sound) for s in sounds)
            ):
                self._blame(self._unknown.pop(word), f"the rare word '{word}'")

    def _blame(self, keys: Iterable[Key], fault: str) -> None:
        for key in keys:
            self._faults[key].add(fault)

    def faults(self) -> dict[Key, set[str]]:
        """For each text, the parts that cannot be shown. They are as private as the text."""
        for name in self._names:
            if len(self._everyday_users[name]) < EVERYDAY_USERS:
                self._blame(self._phrases[name], f"the name '{name}'")
        return self._faults
