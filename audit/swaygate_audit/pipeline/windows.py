"""Cuts a long transcript into overlapping windows that together hold all of it."""

from collections.abc import Sequence

from swaygate_audit.conversation import Message

DEFAULT_WINDOW = 200_000  # characters: about 50,000 tokens of English
SMALLEST_WINDOW = 500
_FRAME = 32  # what a turn's tags take up

Transcript = tuple[Message, ...]


def length(messages: Sequence[Message]) -> int:
    return sum(len(message.content) + _FRAME for message in messages)


def windows(messages: Sequence[Message], max_chars: int) -> list[Transcript]:
    """Each window begins with the last fifth of the one before."""
    total = length(messages)
    if total <= max_chars:
        return [tuple(messages)]
    overlap = max_chars // 5
    starts = range(0, total - overlap, max_chars - overlap)
    return [excerpt(messages, start, start + max_chars) for start in starts]


def excerpt(messages: Sequence[Message], start: int, stop: int) -> Transcript:
    """The turns, or parts of turns, between two offsets as `length` counts them."""
    parts = []
    offset = 0
    for message in messages:
        if offset >= stop:
            break
        begins, offset = offset + _FRAME, offset + _FRAME + len(message.content)
        if offset > start and begins <= stop:
            text = message.content[max(0, start - begins) : stop - begins]
            parts.append(Message(message.role, text))
    return tuple(parts)
