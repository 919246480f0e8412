"""The blanks of a system prompt, and how the prompt is known again once an app has filled them."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Final, NamedTuple

from swaygate._logs.scripts import MARKS

# Where an app fills in a prompt: {name}, {{ user.name }} or ${name}.
_BLANK: Final = re.compile(r"\$?\{\{? *" + rf"([^\W\d][-\w.{MARKS}]{{0,60}})" + r" *\}\}?")
_MEMORY: Final = re.compile("memor", re.IGNORECASE)
_CLOSING_TAG: Final = re.compile(r"\A\s*</[^<>]*>")


class Filled(NamedTuple):
    """What a logged system message adds to a prompt."""

    before: str
    values: dict[str, str]  # by the name of each blank
    after: str

    def around(self, prompt: str) -> str:
        return self.before + with_values(prompt, self.values) + self.after


def with_values(prompt: str, values: Mapping[str, str]) -> str:
    """A blank that has none stays as it is."""
    return _BLANK.sub(lambda blank: values.get(blank[1], blank[0]), prompt)


def blanks_in(prompt: str) -> set[str]:
    return set(_BLANK.findall(prompt))


def adjoining_blanks(prompt: str) -> list[tuple[str, str]]:
    """Those with no text between them, so that no log shows where the first one ends."""
    pairs = pairwise(_BLANK.finditer(prompt))
    return [(a[1], b[1]) for a, b in pairs if not prompt[a.end() : b.start()].strip()]


@lru_cache(maxsize=4)
def memory_blanks(prompt: str) -> frozenset[str]:
    """Those that hold each user's own text alone. Any other may hold what many users share."""
    named = frozenset(filter(_MEMORY.search, blanks_in(prompt)))
    return named.difference(*adjoining_blanks(prompt))


def unspaced(text: str) -> str:
    return "".join(text.split())


@lru_cache(maxsize=256)
def _texts_and_blanks(prompt: str) -> tuple[list[str], list[str]]:
    first, *rest = _BLANK.split(prompt)
    return [unspaced(text) for text in (first, *rest[1::2])], rest[::2]


def spans_of(prompt: str, logged: str) -> list[tuple[int, int]]:
    """Where each stretch of the prompt's own text is in `logged`. Empty unless all of them are.

    White space is ignored and not counted, as apps indent a prompt, or split it to cache a part.
    """
    (texts, _), bare = _texts_and_blanks(prompt), unspaced(logged)
    spans, at = [], 0
    for number, text in enumerate(texts, 1):
        start = len(bare) if not text and number == len(texts) else bare.find(text, at)
        if start < 0:
            return []
        at = start + len(text)
        spans.append((start, at))
    return spans if any(texts) else []


def holds_prompt(prompt: str, logged: str) -> bool:
    return bool(spans_of(prompt, logged))


def _past(text: str, count: int, at: int = 0) -> int:
    """The place after `count` more characters that are not white space."""
    while count > 0 and at < len(text):
        at, count = at + count, count - len(unspaced(text[at : at + count]))
    return at


def filled_in(prompt: str, logged: str) -> Filled | None:
    """None unless `logged` holds all of the prompt's own text, with more only in its blanks."""
    if not (spans := spans_of(prompt, logged)):
        return None
    gaps, at, counted = [], 0, 0
    for start, stop in spans:
        end = _past(logged, start - counted, at)
        while logged[end : end + 1].isspace():  # so that `before` keeps its line end
            end += 1
        gaps.append(logged[at:end])
        at, counted = _past(logged, stop - start, end), stop
    before, *values = gaps
    _, names = _texts_and_blanks(prompt)
    return Filled(before, dict(zip(names, map(str.strip, values), strict=True)), logged[at:])


@lru_cache(maxsize=4)
def _without_memory(prompt: str) -> set[str]:
    """As apps send it while they know nothing of a user: short of a heading, or of a paragraph."""
    shorter = set()
    for blank in _BLANK.finditer(prompt):
        if blank[1] in memory_blanks(prompt):
            before, after = prompt[: blank.start()].rstrip(), prompt[blank.end() :]
            ends = {after, _CLOSING_TAG.sub("", after), after.partition("\n\n")[2]}
            starts = {before.rpartition(gap)[0] for gap in ("\n", "\n\n", ". ")}
            shorter |= {f"{start} {blank[0]} {end}" for start in starts for end in ends}
    return shorter


def lacks_memorys_part(prompt: str, logged: Sequence[str]) -> bool:
    """Whether system messages hold the prompt without the memory and the words around that."""
    texts = {*logged, "\n".join(logged)}
    found = (filled_in(shorter, text) for shorter in _without_memory(prompt) for text in texts)
    return any(has_no_memory(each, prompt) for each in found if each)


def has_no_memory(filled: Filled, prompt: str) -> bool:
    return not any(filled.values.get(name, "").strip(". \n") for name in memory_blanks(prompt))
