"""How near each alarm is. It is read from the database, so that every replica says the same.

A certificate appears from its first report. A breached alarm stays at 1 until the expiry.
"""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Final

import sqlalchemy as sa
from anyio import CapacityLimiter, move_on_after, to_thread
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from swaygate_gate.certificates.statement import moment, timestamp
from swaygate_service.storage.database import Database
from swaygate_service.storage.tables import alarms, certificates, webhooks
from swaygate_solver.errors import Unavailable

_WAIT_SECONDS: Final = 1


def _read(database: Database) -> list[GaugeMetricFamily]:
    level = GaugeMetricFamily(
        "swaygate_monitor_alarm_level",
        "How near a claim's alarm is, on a log scale from 0 to 1, at which it revokes.",
        labels=("certificate", "claim"),
    )
    silence = GaugeMetricFamily(
        "swaygate_monitor_silence_seconds",
        "The time since a certificate that stands was last observed, or else issued.",
        labels=("certificate",),
    )
    now = datetime.now(UTC)
    watched = (
        alarms.select()
        .join(certificates)
        .where(alarms.c.expires_at > timestamp(now))
        .where(alarms.c.is_breached | certificates.c.revoked_at.is_(None))
    )
    with database.transaction(pauses=False) as connection:  # a scrape must not fail real calls
        rows = connection.execute(watched).all()
        waiting = connection.scalar(sa.select(sa.func.count()).select_from(webhooks))
    for row in rows:
        for claim, value in json.loads(row.levels).items():
            level.add_metric((row.certificate_id, claim), value)
        if not row.is_breached:
            seconds = (now - moment(row.silent_since)).total_seconds()
            silence.add_metric((row.certificate_id,), round(seconds))
    pending = GaugeMetricFamily("swaygate_webhooks_pending", "Webhooks not yet accepted.", waiting)
    return [level, silence, pending]


class _Gauges(Collector):
    def __init__(self, families: list[GaugeMetricFamily]) -> None:
        self._families = families

    def collect(self) -> Iterator[GaugeMetricFamily]:
        purpose = "Whether the monitor's gauges could be read from the database."
        yield GaugeMetricFamily("swaygate_monitor_up", purpose, bool(self._families))
        yield from self._families


async def exposition(database: Database) -> bytes:
    """A database that is stuck must not hold up the scrape, whose other metrics would show it."""
    families = []
    with move_on_after(_WAIT_SECONDS):
        try:
            own_thread = CapacityLimiter(1)
            families = await to_thread.run_sync(
                _read, database, abandon_on_cancel=True, limiter=own_thread
            )
        except Unavailable:
            families = []
    return generate_latest(_Gauges(families))
