"""Joins the calls in the guard's log into sessions, and settles whose rounds were counted.

The guard does not name sessions, as many chats open alike. A call joins the one that left off where
its history ends. Only a session at that very round qualifies, so none can outgrow the period. A
session appears again, with its earlier rounds, if it spans two audits or if the app rewrites both
sides of the history. Each is read as a conversation, which says how many rounds came before it.

A user who edits a turn goes back to a call that was carried on already, so a session is a tree. Its
rounds are those of the longest branch, so that no edit hides a length. The rest is `replaced`.

A call to another release is part of a session only if the chat went on from its reply, as after a
fallback. Otherwise it is a side call, as for a title, and a conversation of its own.

A session may open with a reply that the guard assumed to be a greeting. That is borne out if a
history grew from the same opening, as an app that keeps only its last reply never sends more. The
other openings are of users who left, or are replies reworded. They count as greetings only if they
are few beside those that grew, or are far less varied than the model's replies. That must hold in
all the logs, and for each user and system prompt, so that one app cannot vouch for another.

A session may also open with sentences that first appeared in a logged reply. The guard lost count
if its history holds that reply at an earlier round than it had. If it only quotes the reply, it may
be a side call or a paste. But a chain of quotes that outlasts the period is a conversation, which
the app flattens into one message, whatever it escapes and however it names the speakers.

A memory is no link in such a chain: another release wrote it, it stands only in the system text,
and the user's last words before it do not stand there too.
"""

import html
import json
import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice, pairwise, repeat
from typing import Any, Final, Literal, NamedTuple

from swaygate._io.storage import MAX_RECORD_BYTES, TOO_LARGE, scratch_database
from swaygate._logs.conversation import (
    MOST_ROUNDS_BEFORE,
    NO_TEXT,
    Conversation,
    Message,
    Role,
    Unreadable,
    round_starts,
)
from swaygate._logs.formats.guard import (
    GuardCall,
    GuardRecord,
    LoggedTurn,
    Tally,
    hashed,
    normalised,
)
from swaygate._logs.ledger import OUTSIDE
from swaygate._logs.messages import spoken
from swaygate._logs.options import Context
from swaygate._logs.parts import LeftOut, LostRest, as_replaced, by_time, dated, written_by
from swaygate._logs.release_parts import is_logged_as
from swaygate._logs.rows import joined, whole
from swaygate._logs.scripts import MARKS, SENTENCE_END
from swaygate._logs.threads import MOST_BRANCHES, NO_ONES
from swaygate._logs.time_window import in_window

# Of a call's key: a chat may go on from it, ask it again, or has gone on and may come back to it.
_State = Literal["open", "retry", "passed"]

_MOST_LOST: Final = 1_000_000  # calls of one tally that are counted singly
_MOST_CANDIDATES: Final = 50
_MOST_TURNS: Final = 1_000_000  # more than a request can hold, though ranges of ranges could
_LEFT_FOR_EACH_GROWN: Final = 3  # greetings, so that up to 75% of users may leave after one round
_LEFT_BY_CHANCE: Final = 10  # more of them, for one user or one system prompt
_SIDE_CALLS: Final = 2  # in a chain, which even the shortest period allows
_TELLING_BYTES: Final = 40  # of a reply. Fewer may be in a greeting by chance.
_BREAK: Final = re.compile(rf'{SENTENCE_END}|[:"\]\n：]|\\n|</?[a-z][^<>]{{0,40}}>')
_ESCAPE: Final = re.compile(
    r"&#?\w{1,8};|\\{1,8}(?:[rt]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})"
)
# Between turns that share a line.
_SPEAKER: Final = re.compile(rf"(?<![\w{MARKS}])[\w{MARKS}]{{1,30}} ?(?:[-–—>|:] |：)")
_WORD: Final = re.compile(rf"[\w{MARKS}]+[^\w\s]?|\S")
_LONGEST_LABEL: Final = 4  # in words, as "Mia the cat said"
_SHORTEST_UNLABELLED: Final = 12  # bytes. Any sentence may end as a shorter reply does.
_EACH: Final = "SELECT value FROM json_each(?)"
# A sentence has no source once a reply repeats it, from a prompt, a greeting or another reply.
_ADD_SOURCES: Final = f"INSERT OR IGNORE INTO sources SELECT value, ? FROM ({_EACH})"
_DOUBTFUL: Final = f"""
    INSERT INTO doubtful WITH
    grown AS (SELECT opening FROM openings WHERE has_grown),
    other AS (SELECT * FROM openings WHERE is_first AND opening NOT IN grown),
    scopes AS (SELECT scope, count(DISTINCT opening) AS openings FROM other GROUP BY scope
        HAVING 2 * openings > count(DISTINCT reply))
    SELECT DISTINCT session FROM other WHERE scope IN (SELECT scope FROM scopes
        WHERE openings > (scope != '') * {_LEFT_BY_CHANCE} + {_LEFT_FOR_EACH_GROWN} * (
            SELECT count(DISTINCT opening) FROM openings WHERE scope = scopes.scope AND has_grown))
"""
_NO_BASE: Final = "the call's history is in a line of the guard's log that is missing"
_NO_TALLY: Final = "the guard's file lacks its first line, which tells whether calls were lost"
_LOST: Final = (
    "the guard began a call that is not in its log: it could not write, or was killed, or the call "
    "is still going on, or its line was removed"
)


def sentences(text: str) -> set[bytes]:
    """They outlast a name before a reply, a footer after it, and a transcript around it."""
    return set(map(normalised, _BREAK.split(text))) - {b""}


def longest(sentences: Iterable[bytes]) -> list[bytes]:
    """Those by which a reply is known."""
    return sorted(sentences, key=lambda each: (-len(each), each))[:3]


def _character(escape: re.Match[str]) -> str:
    code = escape[0].lstrip("\\")
    if code == escape[0]:
        return html.unescape(code)
    return chr(int(code[1:], 16)) if code[1:] else " "


def _unescaped(text: str) -> str:
    """Of JSON, Python and XML. JSON writes an emoji as two halves."""
    halves = _ESCAPE.sub(_character, text).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "replace")


def _unlabelled(text: str) -> set[bytes]:
    """What a transcript's sentences may have been before each turn got its speaker's name."""
    rests = {
        normalised(piece[word.end() :])
        for line in text.splitlines()
        for piece in _BREAK.split(line, 3)[:3]  # as in "[10:02] Mia said"
        for word in islice(_WORD.finditer(piece), _LONGEST_LABEL)
    }
    long = {rest for rest in rests if len(rest) >= _SHORTEST_UNLABELLED}
    parted, speakers = _SPEAKER.subn("\n", text)
    return long.union(*map(sentences, [text, parted] if speakers else [text]))


def _listed(sentences: Iterable[bytes]) -> str:
    return json.dumps([hashed(sentence).hex() for sentence in sentences])


def _by(role: Role, turns: Sequence[LoggedTurn]) -> list[LoggedTurn]:
    return [turn for turn in turns if turn.role == role and turn.digest]


def _sides(turns: Sequence[LoggedTurn]) -> tuple[list[bytes], list[bytes]]:
    return [t.digest for t in _by("user", turns)], [t.digest for t in _by("assistant", turns)]


def _last_ask(turns: Sequence[LoggedTurn]) -> bytes:
    return b"".join(_sides(turns)[0][-1:])


class _Keys(NamedTuple):
    """Of a history. Apps edit one side or the other before they resend it, or trim its start."""

    dialogue: bytes | None
    asks: bytes | None
    replies: bytes | None
    last_ask: bytes | None
    last_reply: bytes | None

    @classmethod
    def of(cls, call: GuardCall, round: int, turns: Sequence[LoggedTurn]) -> "_Keys":
        asks, replies = _sides(turns)
        dialogue = [*asks, b"", *replies] if asks or replies else []
        parts = dialogue, asks, replies, asks[-1:], replies[-1:]
        place = call.details.user, call.chat, call.session, round
        keys = [
            hashed(b" ".join([ascii((place, kind)).encode(), *part])) if round and part else None
            for kind, part in enumerate(parts)
        ]
        return cls(*keys)


def _overlap(window: Sequence[LoggedTurn], before: Sequence[LoggedTurn]) -> int:
    """How many turns of a trimmed history are in the call before it. 0 if it is another chat."""
    pairs = list(zip(_sides(window), _sides(before), strict=True))
    shared = [len(set(own) & set(other)) for own, other in pairs]
    ends_alike = all(own[-1:] == other[-1:] for own, other in pairs)
    has_a_side = any(own and set(own) <= set(other) for own, other in pairs)
    return sum(shared) if ends_alike or has_a_side else 0


class _Link(NamedTuple):
    row: int
    parent: int | None  # the call that it carries on. Negative if that lies before these logs.
    call: GuardCall  # with only what it adds


class _Source(NamedTuple):
    session: int
    row: int
    call: GuardCall  # whose reply is quoted


class GuardSessions:
    def __init__(self) -> None:
        self._database = scratch_database(
            "CREATE TABLE calls (id TEXT UNIQUE, time TEXT, writer TEXT, line INT, place TEXT,"
            " call BLOB, texts BLOB);"
            "CREATE INDEX by_line ON calls (writer, line);"
            "CREATE TABLE tallies (writer TEXT, day TEXT, place TEXT, calls INT);"
            "CREATE TABLE items (id TEXT UNIQUE, turn BLOB);"
            "CREATE TABLE whole (row INTEGER PRIMARY KEY, base INT, lacks TEXT, call BLOB);"
            "CREATE INDEX by_lack ON whole (lacks);"
            "CREATE TABLE links (session INT, row INT, parent INT, added BLOB);"
            "CREATE INDEX by_session ON links (session);"
            "CREATE INDEX by_parent ON links (parent);"
            "CREATE TABLE ends (session INT, row INT, digest BLOB, state TEXT, is_certified INT);"
            "CREATE INDEX by_digest ON ends (digest, state, is_certified);"
            "CREATE INDEX by_row ON ends (row);"
            "CREATE TABLE reached (digest BLOB PRIMARY KEY) WITHOUT ROWID;"
            "CREATE TABLE openings (session INT, scope TEXT, opening BLOB, reply BLOB,"
            " rounds INT, is_first INT, has_grown INT);"
            "CREATE INDEX by_opened ON openings (session);"
            "CREATE INDEX by_scope ON openings (scope);"
            "CREATE TABLE sources (sentence TEXT PRIMARY KEY, link INT) WITHOUT ROWID;"
            "CREATE TABLE quotes (session INT, round INT, missed INT, quoted INT, ask BLOB,"
            " certified INT, source INT, UNIQUE (session, round));"
            "CREATE TABLE doubtful (session INT);"
        )
        self._left_out: Counter[str] = Counter()
        self._least_period = 0  # of the first format, which does not state it

    def _first(self, query: str, *values: object) -> Any:
        return self._database.execute(query, values).fetchone()

    def add(self, record: GuardRecord, place: str) -> None:
        execute = self._database.execute
        if isinstance(record, Tally):
            tally = record.writer, record.day, place, record.calls
            execute("INSERT INTO tallies VALUES (?, ?, ?, ?)", tally)
            self._left_out["that hold a guard's tally of its calls"] += 1
            return
        assert isinstance(record, GuardCall)
        if not record.period:
            self._least_period = max(self._least_period, record.round)
        blobs = pickle.dumps(replace(record, texts=[])), pickle.dumps(record.texts)
        row = record.details.id or None, by_time(record.details), record.writer, record.line, place
        added = execute("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?)", row + blobs)
        if not added.rowcount:
            self._left_out["that repeat a guard's call"] += 1
            return
        for turn in record.replies:
            if turn.item:
                blob = pickle.dumps(turn._replace(call=added.lastrowid or 0))
                execute("INSERT OR IGNORE INTO items VALUES (?, ?)", (turn.item, blob))

    def _make_whole(self, row: int, call: GuardCall) -> None:
        """Finds the turns that the line only refers to. Its base has been through this."""

        def placed(turn: LoggedTurn) -> LoggedTurn:
            query = "SELECT turn FROM items WHERE id = ?"
            found = turn.is_reference and self._first(query, turn.item)
            return pickle.loads(found[0]) if found else turn._replace(call=row)

        base, lacks, known = None, None, []
        if call.base is not None:
            query = (
                "SELECT row, lacks, whole.call FROM calls JOIN whole ON row = calls.rowid"
                " WHERE writer = ? AND line = ?"
            )
            if found := self._first(query, call.writer, call.base):
                base, lacks, known = found[0], found[1], pickle.loads(found[2]).turns
        for piece in call.pieces:
            if not isinstance(piece, range):
                call.earlier.append(placed(piece))
            elif piece.start < piece.stop <= len(known) and len(call.earlier) < _MOST_TURNS:
                call.earlier += known[piece.start : piece.stop]
            else:
                lacks = lacks or f"{call.writer} {call.base}"
        call.pieces, call.new = [], list(map(placed, call.new))
        call.replies = [turn._replace(call=row) for turn in call.replies]
        values = row, base, lacks, pickle.dumps(call)
        self._database.execute("INSERT INTO whole VALUES (?, ?, ?, ?)", values)

    def _call(self, row: int) -> GuardCall:
        call: GuardCall = pickle.loads(self._first("SELECT call FROM whole WHERE row = ?", row)[0])
        return call

    def _ending_in(
        self, call: GuardCall, key: bytes | None, state: _State, most: int
    ) -> list[tuple[int, int]]:
        """Sessions, each with its call that has `key`: the certified and the latest first."""
        found = self._database.execute(
            "SELECT session, row FROM ends WHERE digest = ? AND state = ?"
            " ORDER BY is_certified DESC, rowid DESC LIMIT ?",
            (key, state, most),
        ).fetchall()
        # Many branches are chats that open alike, as from an app's cache, unless one person's.
        has_user = (call.details.user or "").lower() not in ("", *NO_ONES)
        if state != "passed" or call.chat or (has_user and call.earlier_round > 1):
            return found
        query = "SELECT count(*) FROM links WHERE parent = ?"
        return [end for end in found if self._first(query, end[1])[0] < MOST_BRANCHES]

    def _ways(
        self, call: GuardCall, keys: _Keys, prompt: bytes | None
    ) -> Iterator[tuple[bytes | None, _State]]:
        """Keys of the call that it may carry on, the surest first."""
        yield from ((keys.dialogue, "open"), (prompt, "retry"))
        yield keys.replies and keys.dialogue, "passed"
        # Many ask the same, so a reply that was edited is first sought by its sentences.
        shown = self._sentences(_by("assistant", call.earlier)[-1:])
        found = next(self._sources(shown), None)
        if found and shown.issuperset(self._known_by(found.call)):
            ends = _Keys.of(call, call.earlier_round, found.call.turns)
            if keys.last_ask in (None, ends.last_ask):
                yield from ((ends.dialogue, "open"), (ends.dialogue, "passed"))
        yield from ((keys.asks, "open"), (keys.replies, "open"), (keys.replies, "passed"))

    def _carried_on(
        self, call: GuardCall, keys: _Keys, prompt: bytes | None, base: int | None
    ) -> tuple[int, int, GuardCall] | None:
        """The session and the call that `call` carries on, and itself with only what it adds."""
        for key, state in self._ways(call, keys, prompt):
            for session, parent in self._ending_in(call, key, state, 1):
                earlier = call.earlier if parent < 0 else []
                return session, parent, replace(call, earlier=earlier, is_retry=state == "retry")
        if call.writer and _rounds_in(call.earlier) < call.earlier_round:  # the app trims
            ways: list[tuple[bytes | None, _State]]
            ways = [(keys.last_reply, "open"), (keys.last_ask, "open"), (keys.last_reply, "passed")]
            overlaps = [
                (_overlap(call.earlier, self._call(end[1]).turns), state == "open", -rank, *end)
                for key, state in ways
                for rank, end in enumerate(self._ending_in(call, key, state, _MOST_CANDIDATES))
            ]
            overlap, _, _, session, parent = max(overlaps, default=(0, 0, 0, 0, 0))
            if overlap:
                return session, parent, replace(call, earlier=[])
        found = self._first("SELECT session, row FROM ends WHERE row = ? AND state = 'open'", base)
        added = found and _after_a_gap(call, self._call(found[1]))
        return (found[0], found[1], added) if added else None

    def _link(self, row: int, base: int | None) -> None:
        execute, call = self._database.execute, self._call(row)
        keys = _Keys.of(call, call.earlier_round, call.earlier)
        # Many sessions open alike, so a first prompt is never taken for one that is asked again.
        asked = _Keys.of(call, call.round, call.earlier + call.new)
        prompt = asked.dialogue if call.earlier_round else None
        session, parent, added = self._carried_on(call, keys, prompt, base) or (row, None, call)
        is_midway = session == row and call.writer and call.is_known and call.earlier_round
        query = "SELECT 1 FROM reached WHERE digest IN (?, ?)"
        end = "INSERT INTO ends VALUES (?, ?, ?, ?, ?)"
        if is_midway and not base and not self._first(query, keys.last_ask, keys.last_reply):
            # The guard served its earlier rounds, and they lie before these logs.
            added = replace(call, details=replace(call.details, resumed=call.details.time))
            if not self._first("SELECT 1 FROM ends WHERE digest = ?", keys.dialogue):
                parent = -row
                execute(end, (session, parent, keys.dialogue, "passed", call.is_certified))
        is_aside = False
        if parent and parent > 0:  # the app may have changed its prompt, as with a memory
            added = replace(added, prompts=_by("system", call.earlier))
            is_aside = self._call(parent).release != call.release
        is_next = self._first("SELECT 1 FROM ends WHERE row = ? AND state = 'open'", parent)
        values = session, row, parent, pickle.dumps(added)
        link = execute("INSERT INTO links VALUES (?, ?, ?, ?)", values)
        if call.period:
            # A second round may have been joined to the side call whose reply it holds.
            if not is_next or (call.round == 2 and call.opens_round and not added.is_retry):
                self._note_quote(session, call)
            said = self._sentences(_by("assistant", call.replies))
            execute(f"UPDATE sources SET link = NULL WHERE sentence IN ({_EACH})", [_listed(said)])
            execute(_ADD_SOURCES, (link.lastrowid, _listed(longest(said))))
        ends = _Keys.of(call, call.round, call.turns)
        for key, state in (*zip(ends, repeat("open")), (prompt, "retry")):
            execute(end, (session, row, key, state, call.is_certified))
        for key in filter(None, (ends.last_ask, ends.last_reply)):
            execute("INSERT OR IGNORE INTO reached VALUES (?)", (key,))
        if not is_aside:  # or the chat may still go on from the parent
            execute("DELETE FROM ends WHERE row = ? AND state = 'retry'", (parent,))
            # After a retry, the user may go on from either reply.
            moved = (row, "open") if added.is_retry else (parent, "passed")
            execute("UPDATE ends SET row = ?, state = ? WHERE row = ?", (*moved, parent))
            self._note_opening(session, call, is_first=session == row)

    def _text(self, turns: list[LoggedTurn]) -> str:
        return _unescaped("\n".join(message.content for message in self._said(turns)))

    def _sentences(self, turns: list[LoggedTurn]) -> set[bytes]:
        return sentences(self._text(turns))

    def _known_by(self, call: GuardCall) -> list[bytes]:
        return longest(self._sentences(_by("assistant", call.replies)))

    def _sources(self, shown: set[bytes]) -> Iterator[_Source]:
        """The replies that `shown` quotes, the latest first."""
        found = self._database.execute(
            "SELECT session, row FROM links WHERE rowid IN"
            f" (SELECT link FROM sources WHERE sentence IN ({_EACH})) ORDER BY rowid DESC",
            [_listed(shown)],
        ).fetchall()
        return (_Source(session, row, self._call(row)) for session, row in found)

    def _is_memory(self, found: _Source, prompt: set[bytes], dialogue: set[bytes]) -> bool:
        """A fallback's or a translator's reply in a transcript comes with the turn it answers."""
        source = found.call
        if source.is_certified or not dialogue.isdisjoint(self._known_by(source)):
            return False
        query = "SELECT source FROM quotes WHERE session = ? AND round = ?"
        quoted = map(self._call, self._first(query, found.session, source.round) or ())
        rest = prompt - self._sentences(_by("assistant", source.replies))
        for call in (source, *quoted):
            ask = self._sentences(_by("user", call.turns)[-1:])
            # An app may add lines to a user's turn that it does not store. A summariser's own
            # input quotes replies, and its earlier notes may stay in the prompt.
            is_users = next(self._sources(ask), None) is None
            if ask and len(ask & rest) >= len(ask) / (2 if is_users else 1):
                return False
        return True

    def _note_quote(self, session: int, call: GuardCall) -> None:
        execute, turns = self._database.execute, call.earlier + call.new
        prompt = _unlabelled(self._text([turn for turn in turns if turn.role == "system"]))
        dialogue = _unlabelled(self._text([turn for turn in turns if turn.role != "system"]))
        sources = self._sources(prompt | dialogue)
        found = next((s for s in sources if not self._is_memory(s, prompt, dialogue)), None)
        execute(_ADD_SOURCES, (None, _listed(prompt | dialogue)))
        if not found:
            return
        (its_session, row, source), own = found, self._known_by(found.call)
        query = "SELECT missed, quoted, ask, certified FROM quotes WHERE session = ? AND round = ?"
        before = self._first(query, its_session, source.round)
        missed, quoted, ask, certified = before or (0, 0, None, None)
        missed += call.round <= source.round
        # The chain's last session of the certified release, as the monitor reads no other's.
        if call.is_certified or source.is_certified:
            certified = session if call.is_certified else its_session
        values = session, call.round, missed, source.round, _last_ask(source.turns), certified
        execute("REPLACE INTO quotes VALUES (?, ?, ?, ?, ?, ?, ?)", (*values, row))
        # A side call's reply may stand for the one that it quoted, after that one's prompt.
        round = max(source.round, quoted if ask == _last_ask(call.earlier) else 0)
        is_held = self._sentences(_by("assistant", call.earlier)).issuperset(own)
        is_behind = round > max(call.earlier_round, 1) and len(b"".join(own)) >= _TELLING_BYTES
        if missed > max(call.period - call.round, _SIDE_CALLS):
            execute("INSERT INTO doubtful VALUES (?), (?)", (session, certified))
        elif is_held and is_behind:
            execute("INSERT INTO doubtful VALUES (?)", (session,))

    def _note_opening(self, session: int, call: GuardCall, *, is_first: bool) -> None:
        execute, rounds = self._database.execute, _rounds_in(call.earlier + call.new)
        query = "UPDATE openings SET has_grown = 1 WHERE session = ? AND rounds < ?"
        execute(query, (session, rounds))
        if not call.is_assumed or self._first("SELECT 1 FROM openings WHERE session = ?", session):
            return
        opening, reply = (b"".join(_sides(turns)[1]) for turns in (call.earlier, call.replies))
        prompt = next((turn.digest for turn in call.earlier if turn.role == "system"), b"")
        user = call.details.user
        for scope in ("", f"prompt {prompt.hex()}", *([f"user {user!a}"] if user else [])):
            values = session, scope, opening, reply, rounds, is_first
            execute("INSERT INTO openings VALUES (?, ?, ?, ?, ?, ?, 0)", values)

    def conversations(self, context: Context) -> Iterator[Conversation | Unreadable]:
        with closing(self._database) as database:
            execute = database.execute
            for row, blob in execute("SELECT rowid, call FROM calls ORDER BY writer, line"):
                self._make_whole(row, pickle.loads(blob))
            for row, base, lacks in execute(
                "SELECT row, base, lacks FROM whole JOIN calls ON row = calls.rowid"
                " ORDER BY time, row"
            ):
                if lacks:  # all that rest on one missing line make one session
                    (session,) = self._first("SELECT min(row) FROM whole WHERE lacks = ?", lacks)
                    blob = pickle.dumps(replace(self._call(row), fault=_NO_BASE))
                    execute("INSERT INTO links VALUES (?, ?, NULL, ?)", (session, row, blob))
                else:
                    self._link(row, base)
            execute(_DOUBTFUL)
            execute("CREATE INDEX by_doubt ON doubtful (session)")
            for (session,) in execute("SELECT DISTINCT session FROM links ORDER BY session"):
                query = "SELECT row, parent, added FROM links WHERE session = ? ORDER BY rowid"
                tree = [_Link(a, b, pickle.loads(c)) for a, b, c in execute(query, (session,))]
                for links in _with_side_calls_apart(tree):
                    yield from in_window(
                        self._session(links, context), "a guarded session", context
                    )
            yield from self._lost(context)
            for reason, records in self._left_out.items():
                yield from in_window(LeftOut(reason, records), "", context)

    def _lost(self, context: Context) -> Iterator[Unreadable]:
        """A failed conversation for each call that has no line, as each may have been one."""
        for day, place, calls, lines, last in self._database.execute(
            "SELECT min(day), min(place), max(calls), count(DISTINCT line), max(line) FROM ("
            " SELECT writer, day, place, calls, NULL AS line FROM tallies UNION ALL"
            " SELECT writer, substr(time, 1, 10), NULL, NULL, line FROM calls WHERE writer NOT NULL"
            ") GROUP BY writer"
        ):
            # A copy that was made line by line has the tally as it first stood.
            lost = max(calls or 0, last or 0) - lines
            if day and _is_outside(f"{day}T00:00:00Z", f"{day}T23:59:59.999999Z", context):
                context.outside += lost
            elif calls is None:
                yield LostRest("", f"a guard's log of {day}", _NO_TALLY, records=0)
            elif lost > _MOST_LOST:
                yield LostRest("", place, _LOST, records=0)
            else:
                yield from repeat(Unreadable("", place, _LOST, records=0), lost)

    def _session(self, links: list[_Link], context: Context) -> Conversation | Unreadable | LeftOut:
        row, parent, first = links[0]
        if parent and parent > 0:  # a side call, which needs its history if it may be certified
            first = self._call(row) if first.is_certified else replace(first, is_retry=False)
            links = [_Link(row, None, first), *links[1:]]
        calls = [link.call for link in links]
        details = [call.details for call in calls]
        (place,) = self._first("SELECT place FROM calls WHERE rowid = ?", row)
        fault = next((call.fault for call in calls if call.fault), None)
        # A gateway may answer with a spare model, and the chat is still the certified release's.
        named = [link for link in links if link.call.is_certified] or links
        writers = {link.row: name for link in named if (name := link.call.details.model)}
        messages = None if fault else self._messages(links, writers)
        if messages is None:
            if _is_outside(details[0].time, details[-1].time, context):
                context.outside += 1
                return LeftOut(OUTSIDE, len(calls))
            return Unreadable("", place, fault or TOO_LARGE, records=len(calls))
        is_doubtful = self._first("SELECT 1 FROM doubtful WHERE session = ?", row)
        is_counted = all(call.is_known for call in calls) and not is_doubtful
        conversation = replace(
            joined(details[0].id, messages, details),
            guarded="counted" if is_counted else "unknown",
        )
        if first.is_certified or not parent or parent < 0:  # a side call is no round of the chat
            conversation = replace(conversation, rounds_before=self._rounds_before(calls, messages))
        if details[0].resumed:
            before = _with_every_round(self._said(first.earlier))
            conversation = replace(conversation, resumed=details[0].resumed, earlier=len(before))
        if first.writer:
            asked, names = named[0].call.release[0] or "", list(writers.values())
            own = (name for name in names if is_logged_as(asked, name))
            conversation = replace(conversation, model=next(chain(own, names), None))
        return replace(whole(conversation, place, verbatim=True), records=len(calls))

    def _rounds_before(self, calls: list[GuardCall], messages: list[Message]) -> int:
        """Those of earlier sessions, and any of its own that were trimmed before these logs."""
        last = max(calls, key=lambda call: call.round)
        shown = len(round_starts(message.role for message in messages if not message.replaced))
        ended = max(last.session - 1, 0) * (last.period or self._least_period)
        return min(ended + max(last.round - shown, 0), MOST_ROUNDS_BEFORE)

    def _said(self, turns: list[LoggedTurn]) -> list[Message]:
        texts = {
            row: pickle.loads(self._first("SELECT texts FROM calls WHERE rowid = ?", row)[0])
            for row in {turn.call for turn in turns}
        }
        return [message for turn in turns for message in texts[turn.call][turn.at]]

    def _messages(self, links: list[_Link], writers: dict[int, str]) -> list[Message] | None:
        """None if they are too large. `writers` has the model that answered each row's call."""
        size = 0
        messages: list[Message] = []
        replaced: list[Message] = []
        answer = 0  # where the answer to the last prompt begins
        told: set[str] = set()  # lines of system text, so that only a change is shown again
        last = max(reversed(links), key=lambda link: link.call.round)
        kept = {last.row}
        for row, parent, _ in reversed(links):
            if parent and row in kept:
                kept.add(parent)
        for row, parent, call in links:
            earlier, inputs, outputs = map(self._said, (call.earlier, call.new, call.replies))
            outputs = written_by(outputs, writers.get(row))
            if row in kept:
                told.update(_system_lines(earlier + inputs))
                changed = [x for x in _system_lines(self._said(call.prompts)) if x not in told]
                told.update(changed)
                (outputs if call.is_retry else earlier)[:0] = spoken("system", "\n".join(changed))
            elif parent and parent < 0:
                earlier = []  # the branch that is kept has them too
            size += sum(len(message.content) for message in earlier + inputs + outputs)
            if size > MAX_RECORD_BYTES:
                return None
            if row not in kept:
                left = earlier + inputs + dated(outputs, call.details.time)
                replaced += as_replaced(message for message in left if message.content)
                continue
            if not call.is_retry:
                messages += earlier + inputs
                if call.opens_round:
                    answer = len(messages)
            elif _replies(outputs) and (before := _replies(messages[answer:])):
                replaced += as_replaced(inputs + before)
                del messages[answer:]
            messages += dated(outputs, call.details.time)
        return _with_every_round(messages) + replaced


def _with_side_calls_apart(links: list[_Link]) -> Iterable[list[_Link]]:
    """A session's own calls, and then each side call's."""
    calls: dict[int | None, GuardCall] = {link.row: link.call for link in links}
    own = next((call for call in calls.values() if call.is_certified), links[0].call).release
    kept = {row for row, call in calls.items() if call.release == own}
    for row, parent, call in reversed(links):
        if parent in calls and (row in kept or call.round > calls[parent].round):
            kept.add(parent)
    heads: dict[int | None, int] = {}  # for each call, the first of its conversation
    found: defaultdict[int, list[_Link]] = defaultdict(list)
    for link in links:
        row, parent, call = link
        if row in kept or parent not in calls:
            heads[row] = links[0].row
        else:
            heads[row] = heads[parent] if call.release == calls[parent].release else row
        found[heads[row]].append(link)
    return found.values()


def _is_outside(first: str | None, last: str | None, context: Context) -> bool:
    """A loss counts against no window that it surely lies outside."""
    since, until, moment = context.options.since, context.options.until, datetime.fromisoformat
    is_before = since and last and moment(last) < moment(since)
    return bool(is_before or (until and first and moment(until) <= moment(first)))


def _rounds_in(turns: Sequence[LoggedTurn]) -> int:
    return len(round_starts(turn.role for turn in turns))


def _after_a_gap(call: GuardCall, before: GuardCall) -> GuardCall | None:
    """`call` with the rounds since `before`, which have no lines but came back in its history."""
    if before.session != call.session or not set(before.replies[-1:]) & set(call.earlier):
        return None
    between = call.earlier[call.earlier.index(before.replies[-1]) + 1 :]
    if not between or before.round + _rounds_in(between) != call.earlier_round:
        return None
    is_blank = any(turn.is_reference and str(turn.item).startswith("msg_") for turn in between)
    return replace(call, earlier=between, fault=_NO_BASE if is_blank else call.fault)


def _system_lines(messages: list[Message]) -> list[str]:
    return [line for m in messages if m.role == "system" for line in m.content.splitlines()]


def _replies(messages: list[Message]) -> list[Message]:
    return [message for message in messages if message.role == "assistant" and message.content]


def _with_every_round(messages: list[Message]) -> list[Message]:
    """Drops empty replies, and marks a round that has no others, so that it is still a round."""
    starts = round_starts(message.role for message in messages)
    for start, stop in pairwise([*starts, len(messages)]):
        replies = [at for at in range(start, stop) if messages[at].role == "assistant"]
        if replies and not any(messages[at].content for at in replies):
            messages[replies[-1]] = Message("assistant", NO_TEXT)
    return [message for message in messages if message.content]
