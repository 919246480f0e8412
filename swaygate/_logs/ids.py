"""Giving every record an id that is unique in the input and that tells nothing about anyone.

Audits store a fingerprint made from each record's digest, and an unreadable record's digest is of
its cause. So the first wording of every cause is a stored format. To reword one, list it in
`_FIRST_WORDING`; tests/logs/test_fingerprint.py fails until that is done.
"""

import hashlib
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import IntEnum, IntFlag
from typing import NamedTuple, TypeVar

from swaygate._io.storage import scratch_database
from swaygate._logs.content import may_be_a_reply
from swaygate._logs.conversation import NO_TEXT, BrokenOff, Conversation, Message, Unreadable
from swaygate._logs.options import LogOptions
from swaygate._logs.scripts import MARKS, count_unspaced
from swaygate_solver.errors import InvalidInput

T = TypeVar("T")

_UNREADABLE = "unreadable"
_NUMBERED = re.compile(r"(~\d+)+\Z")
_REVEALING = re.compile(r"\S@[\w-]+\.[a-zA-Z]|(\s+\S+){3}|[\x00-\x1f\x7f-\x9f]")
_ADDRESS = re.compile(rf"\S@[\w{MARKS}-]+\.[^\W\d_]")
# A few words with no pronoun or particle, and then a counter.
_LABELLED = re.compile(r"[!-~]*+([^\s我你他她了的のはがをにとた，。]{1,12}?)(?=\D*\d)[ -~]+")
_SHORTEST_PROSE = 6  # letters of a script that has no spaces: about four words
_COMMON = b"+"  # before the digest of an anonymous conversation that has counted more than once
_ROUNDED = (":00:00Z", ":30:00Z")  # as an hour or a date is, in any common zone
_OF_TIME = 3  # so many bytes at the start of a likeness depend on its time alone
_MAX_ID_LENGTH = 200
_SHORTEST_USER = 4  # characters, or bytes; shorter ones turn up in ids by chance
_SHORTEST_RUN = 3  # fewer conversations come again in the same order by chance
_LONGEST_GREETING = 7  # characters
_LOOK_AHEAD = 1000  # records after a repeat, among which others may show it to be a copy
_USUAL_COPIES = 8  # a text that comes more often must have many others that do too
_MOST_NAMED = 20  # conversations that are left out
_FIRST_WORDING = {  # words of today, and those that they replaced
    "`roles`": "`role`",
    "the text is damaged or in another encoding, which `encoding` can name": (
        "the text is damaged, or in another encoding than the rest"
    ),
    "not JSON, CSV, Parquet or a zip. If it is text, name its encoding with `encoding`": (
        "not JSON, CSV, Parquet or a zip"
    ),
}


class Mark(IntEnum):
    FIRST = 0
    REPEAT = 1  # its id is taken, so its number in the input is added
    COPY = 2  # the same conversation again


class Trait(IntFlag):
    NONE = 0
    NO_REPLY = 1
    NO_PROMPT = 2
    GREETING = 4  # the user says so little that many would say just the same


class Stamp(NamedTuple):
    """All that must be known of a record to settle its id and to notice a change in it."""

    id: str  # empty if it is unreadable
    digest: bytes
    identity: bytes  # equal only in its copies; empty if nothing tells it from a look-alike
    traits: Trait = Trait.NONE
    likeness: bytes = b""  # equal in its copies under any id; empty without a time of day

    @property
    def is_anonymous(self) -> bool:
        return bool(self.id and not self.identity)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=12).digest()


def _is_revealing(id: str, conversation: Conversation, kept_ids: frozenset[str] | None) -> bool:
    id, user = unnumbered(id[: 2 * _MAX_ID_LENGTH]), conversation.user or ""
    if len(id) > _MAX_ID_LENGTH or _REVEALING.search(id):
        return True
    is_kept = kept_ids is None or id in kept_ids
    any_script = not (id.isascii() or is_kept)
    if any_script and (_ADDRESS.search(id) or _is_unspaced_prose(id, conversation)):
        return True
    messages = conversation.seen if any_script else conversation.messages
    if (any_script or " " in id) and any(id in message.content for message in messages):
        return True
    if _holds_user(id, user, any_script):
        return True
    return not is_kept and _holds_user(_folded(id), _folded(user), any_script)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _holds_user(id: str, user: str, any_script: bool) -> bool:
    length = len(user.encode(errors="surrogatepass") if any_script else user)
    if length < _SHORTEST_USER or user not in id:
        return False
    word = rf"(?<![^\W_]){re.escape(user)}(?![^\W_])"
    if any_script:  # its words may have no spaces around them
        return not user.isascii() or bool(re.search(word, id, re.ASCII))
    return bool(re.search(word, id))


def _is_unspaced_prose(id: str, conversation: Conversation) -> bool:
    label = _LABELLED.fullmatch(id)
    return count_unspaced(id) >= _SHORTEST_PROSE and (
        not label or any(label[1] in m.content for m in conversation.seen if m.role == "user")
    )


def keeping_ids(layout: LogOptions, stored: Iterable[str]) -> LogOptions:
    """Earlier releases hashed too few ids. Their files must still match their logs."""
    return replace(layout, kept_ids=frozenset(map(unnumbered, stored)))


def first_wording(cause: str) -> str:
    """`cause` as it is fingerprinted, which is with parameters spelt as flags."""
    for today, first in _FIRST_WORDING.items():
        cause = cause.replace(today, first)
    return re.sub(r"`(\w+)`", lambda name: "--" + name[1].replace("_", "-"), cause)


def stamp(
    record: Conversation | Unreadable, kept_ids: frozenset[str] | None = frozenset()
) -> Stamp:
    if isinstance(record, BrokenOff):  # it is known to be one conversation, and which
        stand_in = Conversation(record.id, (Message("system", record.cause),))
        return stamp(stand_in)._replace(traits=Trait.NONE)
    if isinstance(record, Unreadable):
        return Stamp("", _digest(first_wording(record.cause)), b"")
    turns = [
        f"{m.role} {m.feedback} {m.reward} {len(m.content)} {m.content}" for m in record.messages
    ]
    # The user stays out of a made id, or it could be guessed from a short conversation.
    content = _digest(f"{record.time} {record.model!r} {' '.join(turns)}").hex()
    digest = _digest(f"{content} {record.id!r} {record.user!r} {record.feedback}")
    id = record.id if record.id and not _is_revealing(record.id, record, kept_ids) else content
    identity, likeness = _identities(record)
    return Stamp(id, digest, identity, _traits(record), likeness)


def _traits(record: Conversation) -> Trait:
    if all(m.role != "assistant" or m.content == NO_TEXT for m in record.seen):
        asked = "\n".join(m.content for m in record.messages if m.role == "user")
        if not any(m.role == "tool" and may_be_a_reply(m, asked) for m in record.messages):
            return Trait.NO_REPLY
    typed = sum(len(message.content) for message in record.messages if message.role == "user")
    if not typed:
        return Trait.NO_PROMPT
    return Trait.GREETING if typed <= _LONGEST_GREETING else Trait.NONE


def _identities(record: Conversation) -> tuple[bytes, bytes]:
    """Its identity and likeness. They leave out what a later export may add, such as feedback."""
    if not (record.id or (record.user and record.time) or record.replaced):
        return b"", b""
    # The user is part of it because some logs' ids are only a hash of the text.
    text = " ".join([f"{m.role} {len(m.content)} {m.content}" for m in record.seen])
    identity = _digest(f"\0{record.id or record.time!r} {record.user!r} {text}")
    is_ours = record.simulated or record.guarded  # such ids are never renumbered
    if is_ours or not record.time or record.time.endswith(_ROUNDED):
        return identity, b""
    rest = _digest(f"{record.model!r} {record.user!r} {text}")
    return identity, _digest(record.time)[:_OF_TIME] + rest[_OF_TIME:]


def unnumbered(id: str) -> str:
    """Without the number that a repeat is given, which depends on the order of the logs."""
    return _NUMBERED.sub("", id)


def settled_id(id: str, mark: int, number: int) -> str:
    return f"{id}~{number}" if mark == Mark.REPEAT else id


def named(
    record: Conversation | Unreadable, id: str, mark: int, number: int
) -> Conversation | Unreadable:
    if isinstance(record, BrokenOff):
        return replace(record, id=settled_id(id, mark, number))
    if isinstance(record, Unreadable):
        return replace(record, id=f"{_UNREADABLE}~{number}")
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
        self._database = scratch_database(
            "CREATE TABLE seen (key BLOB PRIMARY KEY) WITHOUT ROWID;"
            "CREATE TABLE texts (key BLOB PRIMARY KEY, times INT) WITHOUT ROWID"
        )
        self._reached: Counter[int] = Counter()  # how many anonymous texts came this many times
        self.left_out = 0  # they have a number, as their ids must not depend on who reads them
        self.first_left_out: list[str] = []
        self.count = self.unreadable = self.repeats = self.copies = self.one_sided = 0

    def _is_new(self, key: bytes) -> bool:
        return bool(
            self._database.execute("INSERT OR IGNORE INTO seen VALUES (?)", (key,)).rowcount
        )

    def _has(self, key: bytes) -> bool:
        return bool(self._database.execute("SELECT 1 FROM seen WHERE key = ?", (key,)).fetchone())

    def flag_copies(self, entries: Iterable[tuple[Stamp, T]]) -> Iterator[tuple[Stamp, T, bool]]:
        """Each entry, with whether it is an earlier conversation again.

        Two anonymous ones may just look alike, and to drop a case would lower a rate. So a repeat
        is a copy only where the logs show copying: in the same order, or of many texts alike.
        """
        waiting: deque[tuple[Stamp, T, bool, int]] = deque()

        def leave() -> tuple[Stamp, T, bool]:
            stamp, entry, is_copy, times = waiting.popleft()
            return stamp, entry, is_copy or (times > 1 and self._is_shuffled_copy(stamp, times))

        for stamp, entry, is_copy in self._flag_runs(entries):
            times = self._count_text(stamp) if stamp.is_anonymous else 0
            waiting.append((stamp, entry, is_copy, 0 if is_copy else times))
            while waiting and (waiting[0][3] <= 1 or len(waiting) > _LOOK_AHEAD):
                yield leave()
        while waiting:
            yield leave()

    def _count_text(self, stamp: Stamp) -> int:
        execute = self._database.execute
        query = "INSERT INTO texts VALUES (?, 1) ON CONFLICT (key) DO UPDATE SET times = times + 1"
        execute(query, (stamp.digest,))
        (times,) = execute("SELECT times FROM texts WHERE key = ?", (stamp.digest,)).fetchone()
        self._reached[times] += not stamp.traits
        return int(times)

    def _is_shuffled_copy(self, stamp: Stamp, times: int) -> bool:
        """A greeting, or a text that comes far more often than others, needs more to show it."""
        reached = self._reached
        if stamp.traits:
            return reached[2] >= max(_SHORTEST_RUN, reached[1] / 20)
        if times <= _USUAL_COPIES:
            return reached[2] >= _SHORTEST_RUN
        return reached[times // 3] >= max(_USUAL_COPIES, reached[1] / 4)

    def _flag_runs(self, entries: Iterable[tuple[Stamp, T]]) -> Iterator[tuple[Stamp, T, bool]]:
        """Flags what has an identity seen before, or is in a run that came in that order before."""
        run: deque[tuple[Stamp, T]] = deque()
        last_copied = last_renumbered = -1  # the number of the last record of such a run

        def leave(number: int) -> tuple[Stamp, T, bool]:
            stamp, entry = run.popleft()
            if not stamp.is_anonymous:
                is_known = bool(stamp.identity) and not self._is_new(stamp.identity)
                return stamp, entry, is_known or number <= last_renumbered
            is_copy = number <= last_copied
            if not is_copy and not self._is_new(stamp.digest):
                self._is_new(_COMMON + stamp.digest)
            return stamp, entry, is_copy

        number = -1
        for number, entry in enumerate(entries):
            run.append(entry)
            if len(run) == _SHORTEST_RUN:
                if self._is_copied([stamp for stamp, _ in run], last_copied == number - 1):
                    last_copied = number
                if self._is_renumbered([s.likeness for s, _ in run], last_renumbered == number - 1):
                    last_renumbered = number
                yield leave(number + 1 - len(run))
        while run:
            yield leave(number + 1 - len(run))

    def _is_copied(self, run: list[Stamp], goes_on: bool) -> bool:
        anonymous = [stamp.digest for stamp in run if stamp.is_anonymous]
        digests = [stamp.digest for stamp in run]
        if not anonymous or self._is_new(_digest(b"".join(digests).hex())):
            return False
        # Common texts fall into any order by chance, so they alone cannot start a copied run.
        return goes_on or (
            len(set(digests)) == len(run)
            and not all(self._has(_COMMON + digest) for digest in anonymous)
        )

    def _is_renumbered(self, run: list[bytes], goes_on: bool) -> bool:
        """Look-alikes may share a time and an order, but only a copy goes through times again."""
        if not all(run) or self._is_new(_digest(b"".join(run).hex())):
            return False
        return goes_on or len({likeness[:_OF_TIME] for likeness in run}) == len(run)

    def enter(self, stamp: Stamp, is_copy: bool) -> Mark:
        """Afterwards `count` is the record's number, unless it is a copy."""
        if is_copy:
            self.copies += 1
            return Mark.COPY
        self.count += 1
        self.one_sided += bool(stamp.traits & (Trait.NO_REPLY | Trait.NO_PROMPT))
        if stamp.id and self._is_new(_digest(stamp.id)):
            return Mark.FIRST
        if not self._is_new(_digest(f"{stamp.id or _UNREADABLE}~{self.count}")):
            raise InvalidInput(
                "an id ending in ~ and a number clashes with one that Swaygate made; "
                "give the logs in another order"
            )
        self.repeats += bool(stamp.id)
        self.unreadable += not stamp.id
        return Mark.REPEAT

    def leave_out(self, id: str) -> None:
        self.left_out += 1
        if self.left_out <= _MOST_NAMED:
            self.first_left_out.append(id)

    def close(self) -> None:
        self._database.close()
