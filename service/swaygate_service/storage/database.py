"""Opening the database: SQLite with no set-up, or PostgreSQL by URL."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

import alembic.command
import alembic.config
import alembic.util
import sqlalchemy as sa

from swaygate_service.storage import deadline
from swaygate_service.storage.sqlite import sqlite_engine
from swaygate_solver.errors import InvalidInput, Unavailable

_SETTING: Final = "SWAYGATE_DATABASE_URL"
_MIGRATION_LOCK: Final = 0x53574159
DEADLINE_SECONDS: Final = 5
_MIGRATION_SECONDS: Final = 60
_PAUSE_SECONDS: Final = 1
_TIMED_OUT: Final = "the database did not answer in time; it may be locked or overloaded"


def _sqlite(url: sa.URL) -> sa.Engine:
    if url.database in (None, "", ":memory:") or url.host or url.username:
        raise InvalidInput("must name a file, as in sqlite:////folder/swaygate.db", _SETTING)
    return sqlite_engine(url, pool_timeout=DEADLINE_SECONDS, hide_parameters=True)


def _postgresql(url: sa.URL) -> sa.Engine:
    from swaygate_service.storage.postgresql import postgresql_engine  # needs an extra

    return postgresql_engine(url, pool_timeout=DEADLINE_SECONDS, hide_parameters=True)


def _engine(address: str | None, home: Path) -> sa.Engine:
    if address is None:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return _sqlite(sa.URL.create("sqlite", database=str(home / "swaygate.db")))
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidInput(
            "is not a URL like postgresql://user:password@host/db", _SETTING
        ) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgresql(url)
    if url.get_backend_name() == "sqlite":
        return _sqlite(url)
    raise InvalidInput("must start with postgresql:// or sqlite:///", _SETTING)


class Database:
    def __init__(self, address: str | None, home: Path) -> None:
        self._engine = _engine(address, home)
        self._paused_until = {"reads": 0.0, "writes": 0.0}
        self._last_success = dict(self._paused_until)
        self._writer = threading.Lock()

    @contextmanager
    def _turn(self, writes: bool) -> Iterator[None]:
        """SQLite's writers poll for its lock, so without a queue a busy server starves some."""
        if not writes or self._engine.dialect.name != "sqlite":
            yield
            return
        if not self._writer.acquire(timeout=deadline.seconds_left()):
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
                deadline.within(seconds),
                self._turn(writes),
                self._engine.execution_options(writes=writes).begin() as connection,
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

    def close(self) -> None:
        self._engine.dispose()
