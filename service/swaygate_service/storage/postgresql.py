"""PostgreSQL, with no wait that outlasts the transaction's deadline by much."""

import math
from typing import Any, Final

import psycopg
import sqlalchemy as sa
from psycopg.abc import RV, PQGen

from swaygate_service.storage.deadline import milliseconds_left, seconds_left

_CONNECT_SECONDS: Final = 5


class _Connection(psycopg.Connection[Any]):
    """A frozen server keeps no timeout of its own, and its kernel still acknowledges packets."""

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        try:
            # The extra half second lets a live server report its own timeout first.
            return super().wait(gen, interval, seconds_left() + 0.5)
        except psycopg.OperationalError:
            if self.info.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
                self.close()  # a late answer would be taken for the next query's
            raise


def postgresql_engine(url: sa.URL, **options: Any) -> sa.Engine:
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, **options
    )

    @sa.event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, args: Any, given: dict[str, Any]) -> _Connection:
        if not seconds_left():
            raise psycopg.errors.ConnectionTimeout
        timeout = min(math.ceil(seconds_left()), _CONNECT_SECONDS)
        return _Connection.connect(*args, **{"connect_timeout": timeout, **given})

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # Without it, each query that was given up on would stay queued for the lock.
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = {milliseconds_left()}")
        if connection.get_execution_options().get("writes"):
            connection.exec_driver_sql(
                "SELECT set_config('synchronous_commit', 'on', true) "
                "WHERE current_setting('synchronous_commit') = 'off'"
            )

    return engine
