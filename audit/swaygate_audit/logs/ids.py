"""Giving every record an id that is unique in the input and that tells nothing about anyone."""

import hashlib
import re
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.logs.spool import scratch_database
from swaygate_solver.errors import InvalidInput

UNREADABLE = "unreadable"
_NUMBERED = re.compile(r"(~\d+)+\Z")
_REVEALING = re.compile(r"\S@[\w-]+\.[a-zA-Z]|(\s+\S+){3}|[\x00-\x1f\x7f-\x9f]")
_MAX_ID_LENGTH = 200
_SHORTEST_USER = 4  # shorter ones turn up in ids by chance


class Mark(IntEnum):
    FIRST = 0
    REPEAT = 1  # its id is taken, so its number in the input is added
    COPY = 2  # the same conversation again


class Stamp(NamedTuple):
    """All that must be known of a record to settle its id and to notice a change in it."""

    id: str  # empty if it is unreadable
    digest: bytes
    is_dated: bool  # it has its own id and a time, so an equal record is the same conversation
    is_one_sided: bool


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=12).digest()


def _is_revealing(id: str, conversation: Conversation) -> bool:
    id = _NUMBERED.sub("", id[: 2 * _MAX_ID_LENGTH])
    if len(id) > _MAX_ID_LENGTH or _REVEALING.search(id):
        return True
    if " " in id and any(id in message.content for message in conversation.messages):
        return True
    user = conversation.user or ""
    return (
        len(user) >= _SHORTEST_USER
        and user in id
        and bool(re.search(rf"(?<![^\W_]){re.escape(user)}(?![^\W_])", id))
    )


def _as_fingerprinted(cause: str) -> str:
    """An audit's folder holds a fingerprint of its logs' faults, with parameters spelt as flags."""
    cause = cause.replace("`roles`", "`role`")
    return re.sub(r"`(\w+)`", lambda name: "--" + name[1].replace("_", "-"), cause)


def stamp(record: Conversation | Unreadable) -> Stamp:
    if isinstance(record, Unreadable):
        return Stamp("", _digest(_as_fingerprinted(record.cause)), False, False)
    turns = [
        f"{m.role} {m.feedback} {m.reward} {len(m.content)} {m.content}" for m in record.messages
    ]
    # The user stays out of a made id, or it could be guessed from a short conversation.
    content = _digest(f"{record.time} {record.model!r} {' '.join(turns)}").hex()
    digest = _digest(f"{content} {record.id!r} {record.user!r} {record.feedback}")
    id = record.id if record.id and not _is_revealing(record.id, record) else content
    is_one_sided = not {message.role for message in record.messages} >= {"user", "assistant"}
    return Stamp(id, digest, bool(record.id and record.time), is_one_sided)


def settled_id(id: str, mark: int, number: int) -> str:
    return f"{id}~{number}" if mark == Mark.REPEAT else id


def named(
    record: Conversation | Unreadable, id: str, mark: int, number: int
) -> Conversation | Unreadable:
    if isinstance(record, Unreadable):
        return replace(record, id=f"{UNREADABLE}~{number}")
    id = settled_id(id, mark, number)
    feedback = record.feedback or next(
        (message.feedback for message in reversed(record.messages) if message.feedback), None
    )
    if (id, feedback) == (record.id, record.feedback):
        return record
    return replace(record, id=id, feedback=feedback)


class SeenIds:
    """The ids given so far. They are kept on disk, so that memory stays flat."""

    def __init__(self) -> None:
        self._database = scratch_database("CREATE TABLE seen (key BLOB PRIMARY KEY) WITHOUT ROWID")
        self.count = self.unreadable = self.repeats = self.copies = self.one_sided = 0

    def _is_new(self, key: bytes) -> bool:
        return bool(
            self._database.execute("INSERT OR IGNORE INTO seen VALUES (?)", (key,)).rowcount
        )

    def enter(self, stamp: Stamp) -> Mark:
        """Afterwards `count` is the record's number, unless it is a copy."""
        if stamp.is_dated and not self._is_new(stamp.digest):
            self.copies += 1
            return Mark.COPY
        self.count += 1
        self.one_sided += stamp.is_one_sided
        if stamp.id and self._is_new(_digest(stamp.id)):
            return Mark.FIRST
        if not self._is_new(_digest(f"{stamp.id or UNREADABLE}~{self.count}")):
            raise InvalidInput(
                "an id ending in ~ and a number clashes with one that Swaygate made; "
                "give the logs in another order"
            )
        self.repeats += bool(stamp.id)
        self.unreadable += not stamp.id
        return Mark.REPEAT

    def close(self) -> None:
        self._database.close()
