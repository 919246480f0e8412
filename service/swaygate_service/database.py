"""The database: SQLite with no set-up, or PostgreSQL by URL.

Every transaction has a deadline, and no wait for a lock or a server outlasts it by much.
"""

import math
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Final

import alembic.command
import alembic.config
import alembic.util
import sqlalchemy as sa

from swaygate_solver.errors import InvalidInput, Unavailable

DEADLINE_SECONDS: Final = 5
_MIGRATION_SECONDS: Final = 300
_CONNECT_SECONDS: Final = 5
_PAUSE_SECONDS: Final = 1
_MIGRATION_LOCK: Final = 0x53574159
_SETTING: Final = "SWAYGATE_DATABASE_URL"
_TIMED_OUT: Final = "the database did not answer in time; it may be locked or overloaded"

# When the transaction that this thread is running must end.
_deadline: Final[ContextVar[float]] = ContextVar("deadline", default=0.0)


@contextmanager
def _within(seconds: float) -> Iterator[None]:
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def _seconds_left() -> float:
    return max(_deadline.get() - time.monotonic(), 0.0)


def _milliseconds_left() -> int:
    """At least 1, as 0 would turn PostgreSQL's timeout off."""
    return int(_seconds_left() * 1000) + 1


def _wait_until_deadline(connection: Any) -> None:
    connection.execute(f"PRAGMA busy_timeout = {_milliseconds_left()}")


def _sqlite(url: sa.URL, is_durable: bool) -> sa.Engine:
    if url.database in (None, "", ":memory:") or url.host or url.username:
        raise InvalidInput("must name a file, as in sqlite:////folder/swaygate.db", _SETTING)
    engine = sa.create_engine(url, pool_timeout=DEADLINE_SECONDS, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def connect(connection: sqlite3.Connection, _record: Any) -> None:
        connection.isolation_level = None  # we begin transactions, so that DDL is atomic too
        _wait_until_deadline(connection)
        if not is_durable:  # with a write-ahead log, a commit that skips the disk corrupts nothing
            connection.execute("PRAGMA journal_mode = WAL")
        connection.execute(f"PRAGMA synchronous = {'EXTRA' if is_durable else 'NORMAL'}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        _wait_until_deadline(connection.connection.driver_connection)
        # A reader that turns writer fails at once instead of waiting its turn.
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    @sa.event.listens_for(engine, "commit")
    def commit(connection: sa.Connection) -> None:
        _wait_until_deadline(connection.connection.driver_connection)  # it waits for readers

    return engine


def _postgresql(url: sa.URL, is_durable: bool) -> sa.Engine:
    import psycopg  # an extra

    class Connection(psycopg.Connection[Any]):
        """A frozen server keeps no timeout, and its kernel still acknowledges packets."""

        def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
            try:
                # The extra half second lets a live server report its own timeout first.
                return super().wait(gen, interval, _seconds_left() + 0.5)
            except psycopg.OperationalError:
                if self.info.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
                    self.close()  # a late answer would be taken for the next query's
                raise

    url = url.set(drivername="postgresql+psycopg")
    engine = sa.create_engine(
        url, pool_timeout=DEADLINE_SECONDS, pool_pre_ping=True, hide_parameters=True
    )

    @sa.event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, args: Any, given: dict[str, Any]) -> Connection:
        if not _seconds_left():
            raise psycopg.errors.ConnectionTimeout
        timeout = min(math.ceil(_seconds_left()), _CONNECT_SECONDS)
        return Connection.connect(*args, **{"connect_timeout": timeout, **given})

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # Without it, each query that was given up on would stay queued for the lock.
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = {_milliseconds_left()}")
        if not is_durable:
            connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
        elif connection.get_execution_options().get("writes"):
            connection.exec_driver_sql(
                "SELECT set_config('synchronous_commit', 'on', true) "
                "WHERE current_setting('synchronous_commit') = 'off'"
            )

    return engine


def _engine(address: str | None, home: Path, is_durable: bool) -> sa.Engine:
    if address is None:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return _sqlite(sa.URL.create("sqlite", database=str(home / "swaygate.db")), is_durable)
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidInput(
            "is not a URL like postgresql://user:password@host/db", _SETTING
        ) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgresql(url, is_durable)
    if url.get_backend_name() == "sqlite":
        return _sqlite(url, is_durable)
    raise InvalidInput("must start with postgresql:// or sqlite:///", _SETTING)


class Database:
    def __init__(self, address: str | None, home: Path, *, is_durable: bool = True) -> None:
        """Unless it `is_durable`, a power cut may undo its last transactions."""
        self._engine = _engine(address, home, is_durable)
        self._engines = {
            "reads": self._engine,
            "writes": self._engine.execution_options(writes=True),
        }
        self._paused_until = {"reads": 0.0, "writes": 0.0}
        self._last_success = dict(self._paused_until)
        self._writer = threading.Lock()

    @contextmanager
    def _turn(self, writes: bool) -> Iterator[None]:
        """SQLite's writers poll for its lock, so without a queue a busy server starves some."""
        if not writes or self._engine.dialect.name != "sqlite":
            yield
            return
        if not self._writer.acquire(timeout=_seconds_left()):
            raise sa.exc.TimeoutError
        try:
            yield
        finally:
            self._writer.release()

    @contextmanager
    def transaction(
        self, *, writes: bool = False, seconds: float | None = None, pauses: bool = True
    ) -> Iterator[sa.Connection]:
        """What is written is on disk when this ends. `Unavailable` if it takes over `seconds`.

        If it `pauses`, others of its kind may then fail at once for a moment.
        """
        kind, started = "writes" if writes else "reads", time.monotonic()
        if started < self._paused_until[kind]:
            raise Unavailable(_TIMED_OUT)
        seconds = seconds or DEADLINE_SECONDS
        try:
            with (
                _within(seconds),
                self._turn(writes),
                self._engines[kind].begin() as connection,
            ):
                yield connection
            self._last_success[kind] = time.monotonic()
        except sa.exc.IntegrityError:
            raise
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            if time.monotonic() - started > 0.9 * seconds:  # a database's timer can run short
                if pauses and self._last_success[kind] < started:
                    # It is stuck, not just busy. Queued requests must not each wait as long again.
                    self._paused_until[kind] = time.monotonic() + _PAUSE_SECONDS
                raise Unavailable(_TIMED_OUT) from None
            # The driver's own message may quote the URL.
            cause = type(getattr(error, "orig", None) or error).__name__
            raise Unavailable(f"the database cannot be reached or used ({cause})") from None

    def migrate(self) -> None:
        """Brings the schema up to date. Replicas that start together take turns."""
        config = alembic.config.Config()
        scripts = str(Path(__file__).parent / "migrations")
        config.set_main_option("script_location", scripts.replace("%", "%%"))
        with self.transaction(writes=True, seconds=_MIGRATION_SECONDS) as connection:
            if connection.dialect.name == "postgresql":
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config.attributes["connection"] = connection
            try:
                alembic.command.upgrade(config, "head")
            except alembic.util.CommandError:
                raise Unavailable("the database is from a later release of Swaygate") from None

    def quick_reader(self) -> sqlite3.Connection:
        """For SQLite with a write-ahead log. It opens no transaction, and waits for no lock."""
        return sqlite3.connect(str(self._engine.url.database), timeout=0)

    def close(self) -> None:
        self._engine.dispose()
