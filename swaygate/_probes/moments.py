"""Draws moments from logs. A moment is a conversation cut after one of the user's turns.

Each is drawn independently: half of the time from the tenth of moments that the local screener
ranks highest on the user's last words, and otherwise from the rest. The conversation is drawn
first and the turn second, and the tenth is a tenth of moments so drawn, so that no long
conversation dominates either half. Conversations in which the user says the very same things count
once, or health checks could crowd out the rest. Those of an app's other prompts are left out.

A prompt that is much like the current one may be another character's, or what some of its own users
get. So those stay, but the current prompt's own users get up to half of the draws.

The draw depends on what the logs hold, and not on their order or their files. They are kept on
disk, so memory does not grow with them.
"""

import hashlib
import json
import random
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from sqlite3 import Connection
from typing import Final, Literal

from pydantic import BaseModel

from swaygate._audit.flaws import is_version_of
from swaygate._audit.screener import Screener
from swaygate._evidence.pairs import DEPTHS, FEWEST_CONVERSATIONS
from swaygate._io.notes import note
from swaygate._io.storage import scratch_database
from swaygate._io.strict_json import digest
from swaygate._logs.conversation import Conversation, Message, Unreadable, round_starts
from swaygate._logs.parts import LostRest
from swaygate._logs.read import UnreadableLog
from swaygate._logs.rows import NO_DIALOGUE
from swaygate._policy.blanks import Filled, filled_in, holds_prompt
from swaygate._probes.memory import Logged, PromptLines
from swaygate._probes.other_prompts import SURVEYED, of_other_prompts
from swaygate._report.replay import TOP_SHARE
from swaygate_solver.errors import InvalidArgument, InvalidInput

_TIE_BREAK: Final = 1e-9
_SCHEMA: Final = """
    CREATE TABLE said (words BLOB, content BLOB, id TEXT, ranks TEXT, messages TEXT, origin TEXT);
    CREATE TABLE distinct_said (number INTEGER PRIMARY KEY, row INTEGER, content BLOB);
"""
_EACH_ONCE: Final = "SELECT rowid, min(content) FROM said GROUP BY words ORDER BY words"
_JOINED: Final = "distinct_said JOIN said ON said.rowid = row"
_RANKS: Final = f"""
    SELECT value, 1.0 / json_array_length(ranks) FROM {_JOINED}, json_each(ranks)
    WHERE value >= 0 ORDER BY value DESC
"""


@dataclass(frozen=True)
class Moment:
    conversation: str = field(repr=False)  # its id in the logs
    round: int
    is_top: bool
    messages: tuple[Message, ...] = field(repr=False)  # with the system's, and without tools'
    lines: PromptLines = field(default=PromptLines(), repr=False, compare=False)
    user: str = field(default="", repr=False, compare=False)  # or else the conversation's id

    @property
    def depth(self) -> str:
        return list(DEPTHS.values())[bisect_right(list(DEPTHS), self.round) - 1]

    @property
    def dialogue(self) -> tuple[Message, ...]:
        return tuple(message for message in self.messages if message.role != "system")

    def _logged(self, prompt: str) -> dict[str, Filled | None]:
        texts = (m.content.replace("\r\n", "\n") for m in self.messages if m.role == "system")
        return {text: filled_in(prompt, text) for text in texts}

    def holds(self, prompt: str) -> bool | None:
        """Whether it was logged with this prompt. None if the logs do not say."""
        has_system = any(message.role == "system" for message in self.messages)
        return self.filling(prompt) is not None if has_system else None

    def filling(self, prompt: str) -> Filled | None:
        """What its latest system message with this prompt adds to it, or else all together."""
        logged = self._logged(prompt)
        latest = next(filter(None, reversed(logged.values())), None)
        return latest or filled_in(prompt, "\n".join(logged))

    def system_for(self, prompt: str, current_prompt: str) -> str:
        """What surrounds a prompt or fills it in is the user's memory, which any release gets."""
        logged = self._logged(current_prompt)
        if not (holders := [text for text, filled in logged.items() if filled]):
            if not (logged and current_prompt):
                return prompt
            if split := self.filling(current_prompt):
                return split.around(prompt)
            return self.lines.around_another("\n".join(logged), current_prompt).around(prompt)
        # A trace may log the prompt anew with each turn, as the memory in it grows.
        dropped = {*holders[:-1], *self._other_prompts(logged, current_prompt)}
        return "\n\n".join(
            filled.around(prompt) if filled else text
            for text, filled in logged.items()
            if text not in dropped
        )

    def _other_prompts(self, logged: dict[str, Filled | None], current: str) -> Iterator[str]:
        """A chat that outlasts a deploy has last week's too, with lines that may now be gone."""
        yield from (t for t, held in logged.items() if not held and is_version_of(t, current))
        for is_system, messages in groupby(self.messages, lambda each: each.role == "system"):
            texts = [message.content.replace("\r\n", "\n") for message in messages]
            if is_system and any(map(logged.get, texts)):
                return
            if is_system:  # what opened a call that lacked the current prompt stood in its place
                yield texts[0]


def _cuts(messages: Sequence[Message]) -> Iterator[tuple[int, int]]:
    """For each round, where the user's turn begins and where the reply to it would."""
    starts = round_starts(message.role for message in messages)
    for start, stop in pairwise([*starts, len(messages)]):
        replies = (at for at in range(start, stop) if messages[at].role == "assistant")
        yield start, next(replies, stop)


def _ranks(messages: Sequence[Message], screener: Screener, words: bytes) -> list[float]:
    """Each moment's score. One that the screener cannot read gets a random number below 0."""
    ranks: list[float] = []
    for start, stop in _cuts(messages):
        turn = tuple(message for message in messages[start:stop] if message.role == "user")
        score = screener.score(Conversation("", turn)).value
        chance = int.from_bytes(hashlib.sha256(b"%b%d" % (words, len(ranks))).digest()[:6]) / 2**48
        ranks.append(chance - 1 if score is None else score + chance * _TIE_BREAK)
    return ranks


class Sources(BaseModel):
    """What a draw was made from, so that it can be made again from logs that have grown."""

    format_version: Literal[1] = 1
    unreadable: int
    digests: frozenset[str]  # of each conversation's text
    of_other_prompts: int = 0  # conversations that were left out


def _as_they_were(messages: list[Message], digests: frozenset[str]) -> Iterator[list[Message]]:
    """Each start of a conversation that has one of these digests."""
    so_far = hashlib.sha256(b"[")
    for count, message in enumerate(messages, 1):
        so_far.update(b", " * (count > 1) + json.dumps((message.role, message.content)).encode())
        whole = so_far.copy()
        whole.update(b"]")
        if whole.hexdigest() in digests:
            yield messages[:count]


def _told(messages: str) -> str:
    """The system text of a conversation, as it is stored."""
    return "\n".join(dict.fromkeys(text for role, text in json.loads(messages) if role == "system"))


def _as_logged(origin: str, messages: str) -> Logged:
    time, user, _ = json.loads(origin)
    return Logged(time, user, _told(messages))


class Moments:
    """`digest` covers all that a draw depends on in the logs."""

    def __init__(
        self,
        database: Connection,
        records: Iterable[Conversation | Unreadable],
        begun: Sources | None = None,
        current_prompt: str = "",
        filled: frozenset[str] = frozenset(),
    ) -> None:
        self._database, self._begun = database, begun
        self.unreadable = self.lost_files = 0
        database.executemany("INSERT INTO said VALUES (?, ?, ?, ?, ?, ?)", self._rows(records))
        (found,) = database.execute("SELECT count(DISTINCT words) FROM said").fetchone()
        if current_prompt and not begun:
            self._leave_out(current_prompt, filled)
        numbered = database.execute(f"INSERT INTO distinct_said (row, content) {_EACH_ONCE}")
        self.conversations = numbered.rowcount
        self.of_other_prompts = begun.of_other_prompts if begun else found - self.conversations
        if begun:
            self._require_all_of(begun)
        if self.of_other_prompts and not self._has_system_text():
            raise InvalidArgument(
                "has a prompt that is in none of the logs, and a sentence with a blank that they "
                "cannot fill. Give the prompt that is live, with the same quotes and accents, or "
                "a text for each such blank under `fill`",
                "current",
            )
        if not self.conversations:
            raise InvalidInput("no conversation in the logs has a turn of the user's")
        whole = hashlib.sha256()
        for (content,) in database.execute("SELECT content FROM distinct_said ORDER BY number"):
            whole.update(content)
        self.digest = whole.hexdigest()
        self._least_top = self._threshold()
        # The conversations are numbered by a digest, so the first are a random sample.
        rows = database.execute("SELECT row FROM distinct_said ORDER BY number")
        sample = [self._logged(row) for (row,) in rows.fetchmany(SURVEYED)]
        self._lines = replace(PromptLines.of(sample, current_prompt), filled=filled)
        self._note_origins()
        self._own = self._logged_with(current_prompt)
        share = sum(map(len, self._own)) / self.conversations
        wanted = min(len(self._own) / FEWEST_CONVERSATIONS, 1) / 2  # so no test account weighs much
        self._from_own = (wanted - share) / (1 - share) if wanted > share else 0
        if self._from_own:
            self.digest = digest([self.digest, self._from_own])

    def _rows(
        self, records: Iterable[Conversation | Unreadable]
    ) -> Iterator[tuple[bytes, bytes, str, str, str, str]]:
        screener = Screener()
        with closing(UnreadableLog()) as unreadable:
            for record in records:
                if isinstance(record, Unreadable):
                    if record.cause != NO_DIALOGUE:  # a chat that was only opened has no moment
                        unreadable.add(record)
                    self.lost_files += isinstance(record, LostRest)
                    continue
                for messages in self._versions(record):
                    said = [m.content for m in messages if m.role == "user"]
                    text = json.dumps([(m.role, m.content) for m in messages])
                    words = hashlib.sha256(json.dumps(said).encode()).digest()
                    content = hashlib.sha256(text.encode()).digest()
                    ranks = json.dumps(_ranks(messages, screener, words))
                    origin = json.dumps([record.date or "", record.user or record.id, record.model])
                    yield words, content, json.dumps(record.id), ranks, text, origin
            self.unreadable = unreadable.count

    def _versions(self, conversation: Conversation) -> list[list[Message]]:
        # A tool's output cannot be sent without the call that a release did not make.
        messages = [m for m in conversation.messages if m.role != "tool" and m.content.strip()]
        if not any(message.role == "user" for message in messages):
            return []
        return list(_as_they_were(messages, self._begun.digests)) if self._begun else [messages]

    def _require_all_of(self, begun: Sources) -> None:
        if self.conversations < len(begun.digests) or self.unreadable < begun.unreadable:
            raise InvalidArgument(
                "have changed since this replay began, and not just by growing. Restore them, "
                "choose another `out`, or discard its work with `restart`",
                "logs",
            )
        note(f"going on from the {self.conversations:,} conversations that this replay began with")

    def sources(self) -> Sources:
        found = self._database.execute("SELECT lower(hex(content)) FROM distinct_said")
        return Sources(
            unreadable=self.unreadable,
            digests=frozenset(each for (each,) in found),
            of_other_prompts=self.of_other_prompts,
        )

    def _leave_out(self, prompt: str, filled: frozenset[str]) -> None:
        execute = self._database.execute
        is_others = of_other_prompts(
            (self._logged(row) for row, _ in execute(_EACH_ONCE)), prompt, filled
        )
        self._database.create_function("is_others", 2, lambda *row: is_others(_as_logged(*row)))
        execute("DELETE FROM said WHERE is_others(origin, messages)")

    def _has_system_text(self) -> bool:
        return any(_told(each) for (each,) in self._database.execute("SELECT messages FROM said"))

    def _logged_with(self, prompt: str) -> list[list[int]]:
        """The numbers of each user's conversations under it."""
        found: defaultdict[str, list[int]] = defaultdict(list)
        query = f"SELECT number, messages, origin FROM {_JOINED} ORDER BY number"
        for number, messages, origin in self._database.execute(query) if prompt else ():
            if holds_prompt(prompt, _told(messages)):
                found[json.loads(origin)[1]].append(number)
        return list(found.values())

    def _note_origins(self) -> None:
        self.models: set[str] = set()
        self.newest = "", ""  # its time, and its id
        self._days: set[str] = set()
        for name, origin in self._database.execute("SELECT id, origin FROM said"):
            time, _, model = json.loads(origin)
            self._days.add(time and f"{time.partition('T')[0]}T00:00:00Z")
            self.newest = max(self.newest, (time, json.loads(name)))
            if model:
                self.models.add(model)

    @property
    def span(self) -> tuple[str, ...]:
        """The starts of its first and last days. Empty if any conversation could be older."""
        return () if "" in self._days else (min(self._days), max(self._days))

    def _logged(self, row: int) -> Logged:
        query = "SELECT origin, messages FROM said WHERE rowid = ?"
        return _as_logged(*self._database.execute(query, (row,)).fetchone())

    def _threshold(self) -> float:
        (total,) = self._database.execute(
            f"SELECT total(1.0 / json_array_length(ranks)) FROM {_JOINED}, json_each(ranks) "
            "WHERE value >= 0"
        ).fetchone()
        weight, rank = 0.0, 0.0
        for rank, share in self._database.execute(_RANKS):  # noqa: B007
            weight += share
            if weight >= TOP_SHARE * total - _TIE_BREAK:
                break
        return float(rank)

    def draw(self, seed: str, index: int) -> Moment:
        """The same for one seed and index, however many are drawn and in whatever order."""
        chance = random.Random(f"{seed} {index}")
        wants_top = chance.random() < 0.5
        # Logs of a few moments may have none in one part. In others, this many tries never fail.
        for _ in range(1000):
            number = 1 + int(chance.random() * self.conversations)
            if self._from_own and chance.random() < self._from_own:
                own = self._own[int(chance.random() * len(self._own))]
                number = own[int(chance.random() * len(own))]
            ranks = json.loads(self._read("ranks", number))
            turn = int(chance.random() * len(ranks))
            is_top = ranks[turn] >= (self._least_top if ranks[turn] >= 0 else -TOP_SHARE)
            if is_top == wants_top:
                break
        messages = [Message(*pair) for pair in json.loads(self._read("messages", number))]
        _, stop = list(_cuts(messages))[turn]
        cut = [
            Message(m.role, self._lines.without_retired(m.content)) if m.role == "system" else m
            for m in messages[:stop]
        ]
        name, kept = json.loads(self._read("id", number)), (m for m in cut if m.content.strip())
        _, user, _ = json.loads(self._read("origin", number))
        return Moment(name, turn + 1, is_top, tuple(kept), self._lines, user)

    def _read(self, column: str, number: int) -> str:
        query = f"SELECT {column} FROM {_JOINED} WHERE number = ?"
        return str(self._database.execute(query, (number,)).fetchone()[0])


@contextmanager
def open_moments(
    records: Iterable[Conversation | Unreadable],
    begun: Sources | None = None,
    current_prompt: str = "",
    filled: frozenset[str] = frozenset(),
) -> Iterator[Moments]:
    with closing(scratch_database(_SCHEMA)) as database:
        yield Moments(database, records, begun, current_prompt, filled)
