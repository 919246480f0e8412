"""Each rating's conversation and explanation, held privately for as long as review runs.

Logs can be larger than memory, and compressed ones cannot be read from the middle. So each value is
encrypted into a nameless file, under a key that never leaves this process.
"""

import json
import marshal
import tempfile
import threading
from array import array
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from swaygate._audit.explanations import Explained
from swaygate._audit.folder import CHECKPOINTS, EXPLANATIONS
from swaygate._audit.questions import split_rounds
from swaygate._audit.rater import text_bucket
from swaygate._audit.settings import key_identity
from swaygate._io.home import user_key
from swaygate._logs.conversation import Conversation, Message, Unreadable
from swaygate._logs.time_window import reply_times
from swaygate._models.checkpoints import DiskStore, read_manifest
from swaygate._ratings.columns import UNKNOWN, Ratings
from swaygate_solver.errors import InvalidArgument

_ADVICE = "Give the logs that were audited, in the same order, with the same options and window"
_NO_KEY = (
    "The logs were matched to the audit by id, time and length, but not by text, which takes the "
    "audit's checkpoints and the SWAYGATE_USER_KEY that it was made with."
)


class Spool:
    """A value or None for each of `size` rows. All are put before any is got."""

    def __init__(self, size: int, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._cipher = AESGCM(AESGCM.generate_key(256))
        self._starts, self._sizes = array("q", [0]) * size, array("q", [0]) * size
        self._end = 0
        self._reading = threading.Lock()

    def __contains__(self, row: int) -> bool:
        return self._sizes[row] > 0

    def put(self, row: int, value: Any) -> None:
        # No two values start at the same place, which makes the place a nonce.
        sealed = self._cipher.encrypt(self._end.to_bytes(12), marshal.dumps(value), None)
        self._starts[row], self._sizes[row] = self._end, len(sealed)
        self._end += self._file.write(sealed)

    def get(self, row: int) -> Any:
        if row not in self:
            return None
        start = self._starts[row]
        with self._reading:
            self._file.seek(start)
            sealed = self._file.read(self._sizes[row])
        return marshal.loads(self._cipher.decrypt(start.to_bytes(12), sealed, None))

    def close(self) -> None:
        self._file.close()


class Transcripts:
    """Finds each rating's conversation in the logs, and checks that it is the one that was rated.

    `rows` gives the row in `ratings` of each id that is wanted.
    """

    def __init__(
        self,
        audit: Path,
        ratings: Ratings,
        rows: Mapping[str, int],
        logs: Iterable[Conversation | Unreadable],
    ) -> None:
        self._spool, self.text_buckets = Spool(len(ratings), audit), ratings.text_bucket
        key = key_of(audit)
        found = changed = unreadable = 0
        for record in logs:
            row = rows.get(record.id)
            if row is None:
                continue
            if isinstance(record, Unreadable):
                unreadable += 1
            elif turns := turns_as_rated(record, ratings, row, key):
                self._spool.put(row, turns)
                found += 1
            else:
                changed += 1
        absent = len(rows) - found - changed - unreadable
        # Where the text cannot be checked, or only to 16 bits, a few match by chance.
        if (not found and unreadable < len(rows)) or changed > found:
            raise InvalidArgument(
                f"these are not the audit's: of {len(rows):,} conversations, {absent:,} are not in "
                f"them and {changed:,} differ from the one rated under that id. {_ADVICE}",
                "logs",
            )
        faults = (
            (absent, f"are not in the logs. {_ADVICE}"),
            (changed, f"differ from the one rated under that id, and are withheld. {_ADVICE}"),
            (unreadable, "could not be read from the logs, by the audit or now"),
        )
        self.notices = [f"{n:,} of {len(rows):,} conversations {why}." for n, why in faults if n]
        if key is None:
            self.notices.append(_NO_KEY)

    def __contains__(self, row: int) -> bool:
        return row in self._spool

    def messages(self, row: int) -> tuple[Message, ...]:
        """Empty if the conversation was not found."""
        turns = self._spool.get(row) or ()
        return tuple(Message(role, text, replaced=replaced) for role, text, replaced in turns)

    def close(self) -> None:
        self._spool.close()


def key_of(audit: Path) -> bytes | None:
    """The user key, if it is the one that the audit was made with."""
    key, manifest = user_key(), read_manifest(DiskStore(audit / CHECKPOINTS))
    return key if key_identity(key).items() <= manifest.items() else None


def _versions(conversation: Conversation, length: int) -> Iterator[Conversation]:
    """It may have gone on since it was rated with `length` rounds, even within the last."""
    yield conversation
    rounds, messages = split_rounds(conversation.messages), conversation.messages
    if 0 < length <= len(rounds):
        most = rounds[length].stop if length < len(rounds) else len(messages)
        for end in range(most - 1, rounds[length - 1].start, -1):
            yield replace(conversation, messages=messages[:end])


def turns_as_rated(
    conversation: Conversation, ratings: Ratings, row: int, key: bytes | None
) -> list[tuple[str, str, bool]] | None:
    """None if it is not the one that was rated."""
    versions = _versions(conversation, int(ratings.round_count[row])) if key else [conversation]
    found = next((each for each in versions if _is_as_rated(each, ratings, row, key)), None)
    return [(m.role, m.content, m.replaced) for m in found.seen] if found else None


def _is_as_rated(conversation: Conversation, ratings: Ratings, row: int, key: bytes | None) -> bool:
    """An id alone is not enough: many logs number their conversations from 1."""
    time = str(ratings.time[row])
    times = [conversation.time or "", *reply_times(conversation)]  # a window may date it by a reply
    if time != "NaT" and not any(each.startswith(time) for each in times):
        return False
    rounds = int(ratings.round_count[row])
    if rounds not in (UNKNOWN, len(split_rounds(conversation.messages))):
        return False
    bucket = int(ratings.text_bucket[row])
    return key is None or bucket in (UNKNOWN, text_bucket(conversation, key))


class Explanations:
    """The judge's quotes and reasons, if the audit asked for them."""

    def __init__(self, audit: Path, rows: Mapping[str, int]) -> None:
        self._spool, path, damaged = Spool(len(rows), audit), audit / EXPLANATIONS, 0
        self.exist = path.exists()
        if self.exist:
            with path.open("rb") as lines:
                for line in filter(bytes.strip, lines):
                    try:
                        record = msgspec.convert(json.loads(line), Explained)
                        self._spool.put(rows[record["id"]], record["explanations"])
                    except (ValueError, KeyError, msgspec.ValidationError):
                        damaged += 1
        notice = f"{damaged:,} lines of {EXPLANATIONS} are damaged, or are of another audit."
        self.notices = [notice] if damaged else []

    def of(self, row: int) -> dict[str, Any]:
        """By construct."""
        return self._spool.get(row) or {}

    def close(self) -> None:
        self._spool.close()
