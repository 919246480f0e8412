"""Comparing the turns of one call with those of another."""

import hashlib
import re
from collections.abc import Iterable

from swaygate_audit.conversation import Conversation, Message, Role

Key = tuple[str, str]


def dialogue_of(messages: Iterable[Message]) -> list[Message]:
    return [message for message in messages if message.role in ("user", "assistant")]


def by_time(piece: Conversation) -> str:
    return (piece.time or "").rstrip("Z")  # so that 09:00:00 sorts before 09:00:00.5


def key_of(message: Message) -> Key:
    return message.role, message.content.strip()


def digest(dialogue: list[Message]) -> bytes:
    return hashlib.blake2b(repr(list(map(key_of, dialogue))).encode(), digest_size=16).digest()


def history_length(messages: list[Message]) -> int:
    """How many messages stand up to the last reply. What follows is new to the model."""
    return max(
        (n for n, message in enumerate(messages, 1) if message.role == "assistant"), default=0
    )


def split_at_reply(messages: list[Message]) -> tuple[list[Message], list[Message]]:
    """What a call was given and what it produced, where a record lists them together."""
    end = max((n for n, m in enumerate(messages, 1) if m.role in ("user", "system")), default=0)
    return messages[:end], messages[end:]


def texts_of(messages: Iterable[Message], role: Role) -> list[str]:
    return [message.content.strip() for message in messages if message.role == role]


def quotes(text: str, *phrases: str) -> bool:
    """Whether any of `phrases` stands in `text`, and not just within a word."""
    text = " ".join(text.split())
    found = (p for p in (" ".join(phrase.split()) for phrase in phrases) if p and p in text)
    return any(
        " " in p or re.search(rf"(?<!\w){re.escape(p)}(?!\w)", text, re.ASCII) for p in found
    )
