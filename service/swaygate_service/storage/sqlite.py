"""SQLite, durable, and waiting for a lock only until the transaction's deadline."""

import sqlite3
from typing import Any

import sqlalchemy as sa

from swaygate_service.storage.deadline import milliseconds_left


def _wait_until_deadline(connection: Any) -> None:
    connection.execute(f"PRAGMA busy_timeout = {milliseconds_left()}")


def sqlite_engine(url: sa.URL, **options: Any) -> sa.Engine:
    engine = sa.create_engine(url, **options)

    @sa.event.listens_for(engine, "connect")
    def durable(connection: sqlite3.Connection, _record: Any) -> None:
        connection.isolation_level = None  # we begin transactions, so that DDL is atomic too
        _wait_until_deadline(connection)
        connection.execute("PRAGMA synchronous = EXTRA")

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
