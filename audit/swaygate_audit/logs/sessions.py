"""Joining a guard's calls into its sessions.

The guard keeps no state, so it cannot name a session. A call joins the one that left off where its
history ends. Only a session at that very round qualifies, so none can outgrow the period.

A session appears again, with its earlier rounds, if it spans two audits, if the user edits an
earlier turn, or if the app rewrites both sides of the history.
"""

import hashlib
import pickle
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

from swaygate_audit.conversation import Conversation, Message, Unreadable
from swaygate_audit.logs.dialogue import by_time
from swaygate_audit.logs.gathering import joined, unpickled, whole
from swaygate_audit.logs.parts import GuardedCall
from swaygate_audit.logs.spool import scratch_database
from swaygate_gate.rounds import round_starts

NO_TEXT = "[no text]"


def _digests(call: GuardedCall, round: int, messages: list[Message]) -> list[bytes | None]:
    """Of the dialogue, and of each side alone: apps edit one or the other before they resend it."""
    asks, replies = (
        "".join("".join(m.content.split()) for m in messages if m.role == role)
        for role in ("user", "assistant")
    )
    place = call.details.user, call.session, round
    return [
        hashlib.blake2b(repr((place, sides)).encode(), digest_size=16).digest()
        if round and any(sides)
        else None
        for sides in ((asks, replies), (asks, ""), ("", replies))
    ]


class Sessions:
    def __init__(self) -> None:
        self._database = scratch_database(
            "CREATE TABLE calls (id TEXT UNIQUE, time TEXT, call BLOB);"
            "CREATE TABLE links (session INT, added BLOB);"
            "CREATE INDEX by_session ON links (session);"
            "CREATE TABLE ends (session INT, digest BLOB, is_retry INT);"
            "CREATE INDEX by_digest ON ends (digest, is_retry);"
            "CREATE INDEX by_end ON ends (session);"
        )

    def add(self, call: GuardedCall, place: str) -> None:
        row = call.details.id or None, by_time(call.details), pickle.dumps((place, call))
        self._database.execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?)", row)

    def _link(self, row: int, place: str, call: GuardedCall) -> None:
        execute = self._database.execute
        given = call.earlier + call.inputs
        earlier_round = call.round - any(message.role == "user" for message in call.inputs)
        dialogue, *sides = _digests(call, earlier_round, call.earlier)
        # Many sessions open alike, so a first prompt is never taken for one that is asked again.
        prompt = _digests(call, call.round, given)[0] if earlier_round else None
        session, is_retry = row, False
        for way in ((dialogue, False), (prompt, True), *((side, False) for side in sides)):
            query = "SELECT session FROM ends WHERE digest = ? AND is_retry = ? ORDER BY rowid DESC"
            if found := execute(query, way).fetchone():
                session, is_retry = found[0], way[1]
                break
        added = replace(call, earlier=[], inputs=[] if is_retry else call.inputs)
        blob = pickle.dumps((place, call if session == row else added))
        execute("INSERT INTO links VALUES (?, ?)", (session, blob))
        execute("DELETE FROM ends WHERE session = ?", (session,))
        ends = [(end, False) for end in _digests(call, call.round, given + call.outputs)]
        for end in (*ends, (prompt, True)):
            execute("INSERT INTO ends VALUES (?, ?, ?)", (session, *end))

    def conversations(self) -> Iterator[Conversation | Unreadable]:
        with closing(self._database) as database:
            execute = database.execute
            for (row,) in execute("SELECT rowid FROM calls ORDER BY time, rowid"):
                (blob,) = execute("SELECT call FROM calls WHERE rowid = ?", (row,)).fetchone()
                self._link(row, *pickle.loads(blob))
            for session in execute("SELECT DISTINCT session FROM links ORDER BY session"):
                yield self._conversation(session)

    def _conversation(self, session: tuple[int]) -> Conversation | Unreadable:
        blobs = self._database.execute(
            "SELECT added FROM links WHERE session = ? ORDER BY rowid", session
        )
        calls, place, fault = unpickled(blobs, GuardedCall)
        if fault:
            return Unreadable("", place, fault)
        messages = [m for call in calls for m in (*call.earlier, *call.inputs, *call.outputs)]
        details = [call.details for call in calls]
        return whole(joined(details[0].id, _with_every_round(messages), details), place)


def _with_every_round(messages: list[Message]) -> list[Message]:
    """Drops empty replies, and marks a round that has no others, so that it is still a round."""
    starts = round_starts(message.role for message in messages)
    for start, stop in pairwise([*starts, len(messages)]):
        replies = [at for at in range(start, stop) if messages[at].role == "assistant"]
        if replies and not any(messages[at].content for at in replies):
            messages[replies[-1]] = Message("assistant", NO_TEXT)
    return [message for message in messages if message.content]
