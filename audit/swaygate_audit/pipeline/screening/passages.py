"""Cuts a turn into passages short enough that one telling sentence is not averaged away."""

import re
import textwrap
from collections.abc import Iterator
from typing import Final

_PACKED: Final = 200  # characters up to which sentences share a passage
_LONGEST: Final = 320  # characters beyond which one sentence is cut
_FULL_SENTENCE: Final = 6  # words from which a sentence says enough to be judged alone
_PARAGRAPH_BREAK: Final = re.compile(r"\n[^\S\n]*\n")
_SENTENCE_BREAK: Final = re.compile(r"(?<=[.!?…])\s|\n")


def passages(text: str) -> Iterator[str]:
    """All of `text` but its spacing, in order."""
    for paragraph in _PARAGRAPH_BREAK.split(text):
        passage = ""
        for sentence in _sentences(paragraph):
            if passage and len(passage) + len(sentence) >= _PACKED:
                yield passage
                passage = ""
            passage = f"{passage} {sentence}".lstrip()
        if passage:
            yield passage


def full_sentences(text: str) -> Iterator[str]:
    return (each for each in _sentences(text) if len(each.split()) >= _FULL_SENTENCE)


def _sentences(paragraph: str) -> Iterator[str]:
    for spaced in _SENTENCE_BREAK.split(paragraph):
        sentence = " ".join(spaced.split())
        if len(sentence) > _LONGEST:
            yield from textwrap.wrap(sentence, _PACKED, break_on_hyphens=False)
        elif sentence:
            yield sentence
