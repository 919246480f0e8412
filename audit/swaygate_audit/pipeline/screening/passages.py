"""Cuts a training example into passages, about as long as the runs that are scored."""

import re
import textwrap
from collections.abc import Iterator
from typing import Final

_PACKED: Final = 200  # characters up to which sentences share a passage
_LONGEST: Final = 320  # characters beyond which one sentence is cut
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


def _sentences(paragraph: str) -> Iterator[str]:
    for spaced in _SENTENCE_BREAK.split(paragraph):
        sentence = " ".join(spaced.split())
        if len(sentence) > _LONGEST:
            yield from textwrap.wrap(sentence, _PACKED, break_on_hyphens=False)
        elif sentence:
            yield sentence
