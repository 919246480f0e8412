"""The guard's only state: the round of each exchange that it served, by a keyed digest.

With a shared database, one thread serves all the calls that are waiting, in one transaction. A
request's marks are committed before it goes upstream, so any replica can count the next call.
A guard with a file of its own reads it at once, and writes behind.
"""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import reduce
from hashlib import sha256
from pathlib import Path
from typing import Any, Final, NamedTuple

import sqlalchemy as sa
from anyio import to_thread

from swaygate._io.home import setting, user_key
from swaygate_service.database import Database
from swaygate_service.guard.counting import Digester, Found, Mark, Marks
from swaygate_service.tables import metadata
from swaygate_service.web.telemetry import log
from swaygate_solver.errors import InvalidInput, Unavailable

KEPT_DAYS: Final = 30
_DEADLINE_SECONDS: Final = 1
_FLUSH_SECONDS: Final = 0.02  # the longest that marks wait for a call to go with
LAG_SECONDS: Final = 0.1  # by when those of a reply that was sent can be read
_SWEEP_SECONDS: Final = 3600
_ROWS_AT_ONCE: Final = 2000

exchanges = sa.Table(
    "exchanges",
    metadata,
    sa.Column("digest", sa.LargeBinary(), primary_key=True),
    sa.Column("lowest", sa.Integer(), nullable=False),
    sa.Column("highest", sa.Integer(), nullable=False),
    sa.Column("is_known", sa.Boolean(), nullable=False),
    sa.Column("is_certified", sa.Boolean(), nullable=False),
    sa.Column("day", sa.Integer(), nullable=False, index=True),  # of the last write, from 1970
    sqlite_with_rowid=False,
)
# Every call waits for these two, and SQLAlchemy took longer to build them than they take to run.
_FIND: Final = "SELECT digest, lowest, highest, is_known, is_certified FROM exchanges WHERE digest"
_MERGE: Final = """
    INSERT INTO exchanges AS met (digest, lowest, highest, is_known, is_certified, day)
    VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (digest) DO UPDATE SET
    lowest = CASE WHEN excluded.lowest < met.lowest THEN excluded.lowest ELSE met.lowest END,
    highest = CASE WHEN excluded.highest > met.highest THEN excluded.highest ELSE met.highest END,
    is_known = met.is_known OR excluded.is_known,
    is_certified = met.is_certified OR excluded.is_certified,
    day = excluded.day
"""  # as `Mark.merged`


def _execute(connection: sa.Connection, statement: str, values: Any) -> Any:
    if connection.dialect.name == "postgresql":
        statement = statement.replace("?", "%s")
    return connection.exec_driver_sql(statement, values)


def _today() -> int:
    return int(time.time() // 86400)


def _add(marks: Marks, more: Iterable[tuple[bytes, Mark]]) -> None:
    for digest, mark in more:
        marks[digest] = marks[digest].merged(mark) if digest in marks else mark


def _mark(row: Any) -> Mark:
    return Mark(row[1], row[2], bool(row[3]), bool(row[4]))


def _read(connection: sa.Connection, digests: list[bytes]) -> Marks:
    found: Marks = {}
    for at in range(0, len(digests), _ROWS_AT_ONCE):
        some = tuple(digests[at : at + _ROWS_AT_ONCE])
        rows = _execute(connection, f"{_FIND} IN ({','.join('?' * len(some))})", some)
        found |= {row[0]: _mark(row) for row in rows.all()}
    return found


def _write(connection: sa.Connection, marks: Marks) -> None:
    # In order, so that two replicas cannot deadlock.
    if rows := [(digest, *mark, _today()) for digest, mark in sorted(marks.items())]:
        _execute(connection, _MERGE, rows)


class _OwnFile(NamedTuple):
    """Its marks, with those that are still on their way to it."""

    reader: sqlite3.Connection
    pending: tuple[Marks, ...]

    def get(self, digest: bytes, /) -> Mark | None:
        rows = self.reader.execute(f"{_FIND} = ?", (digest,)).fetchall()
        found = [*map(_mark, rows), *(marks[digest] for marks in self.pending if digest in marks)]
        return reduce(Mark.merged, found) if found else None


class _Question(NamedTuple):
    digests: Collection[bytes]
    decide: Callable[[Found], Marks]
    answer: asyncio.Future[None]


class Exchanges:
    def __init__(self, address: str | None, home: Path) -> None:
        self.key = sha256(b"swaygate guard " + user_key()).digest()
        self.is_failing = False
        self._database = Database(address, home, is_durable=False)
        self._database.migrate()
        self._thread = ThreadPoolExecutor(1)
        self._questions: list[_Question] = []
        self._unwritten: Marks = {}
        self._writing: Marks = {}
        self._reader = None if address else self._database.quick_reader()
        self._serving: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._own_key = {Digester(self.key)(b"key"): Mark(0, 0, False, False)}
        self._require_same_key()

    def _require_same_key(self) -> None:
        """Replicas that each made up a key would never recognise each other's replies."""
        with self._database.transaction(writes=True) as connection:
            is_used = connection.scalar(sa.select(exchanges.c.day).limit(1)) is not None
            if is_used and not (setting("USER_KEY") or _read(connection, list(self._own_key))):
                raise InvalidInput(
                    "the guards on this database count with another key. Set it to the same "
                    "secret for all of them",
                    "SWAYGATE_USER_KEY",
                )
            _write(connection, self._own_key)

    async def consult(
        self, digests: Callable[[], Collection[bytes]], decide: Callable[[Found], Marks]
    ) -> None:
        """Gives `decide` the marks of `digests`, unless the database fails, and keeps its own."""
        if self._reader and not self.is_failing:
            with suppress(sqlite3.Error):  # the thread then tries, and reports it
                return self.keep(decide(_OwnFile(self._reader, (self._writing, self._unwritten))))
        answer: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._questions.append(_Question(digests(), decide, answer))
        self._wake()
        await answer

    def keep(self, marks: Marks) -> None:
        _add(self._unwritten, marks.items())
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self._wake)

    def _wake(self) -> None:
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())

    async def _serve(self) -> None:
        while True:
            if self._timer:
                self._timer.cancel()
            questions, unwritten = self._questions, self._unwritten
            self._questions, self._unwritten, self._writing, self._timer = [], {}, unwritten, None
            if not (questions or unwritten):
                return
            try:
                await asyncio.wrap_future(self._thread.submit(self._answer, questions, unwritten))
            except Exception as error:  # whatever it is, the calls must still be served
                if not self.is_failing:
                    reason = str(error) if isinstance(error, Unavailable) else type(error).__name__
                    log.error("rounds cannot be counted", extra={"fields": {"reason": reason}})
                self.is_failing = True
            else:
                self.is_failing = False
            for question in questions:
                if not question.answer.done():
                    question.answer.set_result(None)

    def _answer(self, questions: list[_Question], unwritten: Marks) -> None:
        with self._database.transaction(writes=True, seconds=_DEADLINE_SECONDS) as connection:
            found = _read(connection, list({d for each in questions for d in each.digests}))
            _add(found, unwritten.items())
            for question in questions:
                _add(unwritten, question.decide(found).items())
            _write(connection, unwritten)

    def delete_expired(self) -> None:
        """A few at a time, as calls wait for SQLite's lock."""
        old = sa.select(exchanges.c.digest).where(exchanges.c.day < _today() - KEPT_DAYS)
        delete = exchanges.delete().where(exchanges.c.digest.in_(old.limit(_ROWS_AT_ONCE)))
        while True:
            with self._database.transaction(writes=True, pauses=False) as connection:
                _write(connection, self._own_key)
                if not connection.execute(delete).rowcount:
                    return
            time.sleep(_FLUSH_SECONDS)

    async def keep_deleting(self) -> None:
        while True:
            try:
                await to_thread.run_sync(self.delete_expired, abandon_on_cancel=True)
            except Unavailable as error:
                fields = {"reason": str(error)}
                log.error("old digests could not be deleted", extra={"fields": fields})
            await asyncio.sleep(_SWEEP_SECONDS)

    async def close(self) -> None:
        self._wake()
        await asyncio.gather(*filter(None, [self._serving]))
        self._thread.shutdown()
        if self._reader:
            self._reader.close()
        self._database.close()
