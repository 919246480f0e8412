"""The monitor: reports from production, its warnings and revocations, and gauges."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Annotated, Any, Final, cast

import sqlalchemy as sa
from anyio import CapacityLimiter, move_on_after, to_thread
from fastapi import Query, Request
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from swaygate._certificates.observations import (
    Group,
    ObservationPage,
    ObservationRequest,
    ObservationResult,
    StoredObservation,
    Update,
)
from swaygate._certificates.schemas import Certificate, CertificateRequest
from swaygate._certificates.standing import MEANINGS, ending_of
from swaygate._certificates.statement import moment, signed_request, timestamp
from swaygate._policy.requests import EvaluationRequest, Subject
from swaygate._policy.responses import Evaluation
from swaygate_service.certificates import CertificateId, Paging, refuse_repeats
from swaygate_service.database import Database
from swaygate_service.ledger import IS_BREACHED, Ledger, history_of
from swaygate_service.registry import (
    ROWS,
    Registry,
    as_it_stands,
    columns_of,
    has_status,
    revoke_in,
)
from swaygate_service.settings import Caller
from swaygate_service.tables import alarms, certificates, observations, webhooks
from swaygate_service.web.problems import problems
from swaygate_service.web.routing import READ_ONLY, api_router
from swaygate_service.web.telemetry import log
from swaygate_service.webhooks import Webhooks
from swaygate_solver.errors import Unavailable

_GAUGE_SECONDS: Final = 1
_USUAL: Final = 90  # observations
_PATH: Final = "/v1/certificates/{id}/observations"
router = api_router("Monitor")


def _locked(connection: sa.Connection, certificate_id: str) -> sa.Row[Any]:
    """Until the transaction ends, no other replica can observe or revoke this certificate."""
    query = ROWS.where(certificates.c.id == certificate_id).with_for_update()
    return connection.execute(query).one()


def _before(
    connection: sa.Connection,
    certificate: Certificate,
    caller: Caller,
    history: Sequence[StoredObservation],
) -> list[StoredObservation]:
    """What this caller sent for the subject's earlier releases, which is its usual."""
    query = (
        sa.select(observations.c.record)
        .join(certificates)
        .where(certificates.c.subject == certificate.subject.name)
        .where(certificates.c.issued < moment(certificate.issued_at).timestamp())
        .order_by(certificates.c.issued.desc(), observations.c.number.desc())
    )
    stored = map(StoredObservation.model_validate_json, connection.scalars(query.limit(_USUAL)))
    own = (e for e in stored if e.sent_by == caller.key_id and e.end < certificate.issued_at)
    carried = {(e.start, e.end) for e in history}
    windows = {(e.start, e.end): e for e in own}  # two certificates may have one day
    return [each for span, each in windows.items() if span not in carried]


def _put(connection: sa.Connection, table: sa.Table, **values: object) -> None:
    """Inserts or replaces. The certificate's lock keeps rivals out."""
    connection.execute(
        table.delete().where(*(key == values[key.name] for key in table.primary_key))
    )
    connection.execute(table.insert().values(values))


def _save(
    connection: sa.Connection,
    certificate: Certificate,
    update: Update,
    carried: Sequence[StoredObservation] = (),
) -> None:
    for record in filter(None, (*carried, update.record)):
        stored = {"number": record.number, "record": record.model_dump_json()}
        _put(connection, observations, certificate_id=certificate.id, **stored)
    _put(
        connection,
        alarms,
        certificate_id=certificate.id,
        expires_at=certificate.expires_at,
        silent_since=update.last_observed_at or certificate.issued_at,
        is_breached=update.breach is not None,
        levels=json.dumps({alarm.claim: alarm.level for alarm in update.alarms}),
        warnings=json.dumps({rise.claim: rise.times for rise in update.warnings}),
    )
    heard = certificate.model_copy(update={"last_observed_at": update.last_observed_at})
    connection.execute(
        certificates.update()
        .where(certificates.c.id == certificate.id)
        .values(
            last_observed_at=heard.last_observed_at,
            silent_from=columns_of(heard).get("silent_from"),
        )
    )


def _standing(certificate: Certificate, update: Update) -> dict[str, Any]:
    return {
        "id": certificate.id,
        "status": certificate.status,
        "last_observed_at": certificate.last_observed_at,
        "alarms": update.alarms,
        "warnings": [*update.warnings, *update.past_warnings],
    }


def _result(certificate: Certificate, update: Update) -> ObservationResult:
    ending, gap = ending_of(certificate), update.gap
    if certificate.status == "expired" and (update.record or gap):
        ending = f"{ending} In this window from its life, {gap or 'no claim is breached'}."
    if not ending and certificate.standing == "stale":  # it is still watched for a breach
        ending = f"The certificate is stale. {MEANINGS['stale']}"
    if not gap and certificate.standing == "silent":
        gap = "its conversations are older than max_silence_days"
    if gap:
        summary = f"The certificate stands, but this report is no sign of life: {gap}."
    elif update.is_new:
        summary = "No claim is breached."
    else:
        summary = "No claim is breached. This window had been counted."
    return ObservationResult(
        **_standing(certificate, update),
        outcome="ended" if ending else "inconclusive" if gap else "stands",
        summary=ending or summary,
        counted=update.is_new,
        observation=update.record,
    )


def _as_stored(
    certificate: Certificate, history: list[StoredObservation]
) -> tuple[Update, list[str]]:
    """How its alarms and warnings stand, and the models that it is about."""
    from swaygate._certificates.monitor import Claims, alarms_of, warnings_of  # slow to import

    if not certificate.passed:
        return Update([]), []
    claims = Claims.of(certificate)
    return Update(alarms_of(claims, history), warnings=warnings_of(history)), sorted(claims.models)


@dataclass(frozen=True)
class Monitor:
    registry: Registry
    webhooks: Webhooks | None
    key_ids: frozenset[str] = frozenset()  # of the API keys that may sign

    def issue(
        self,
        request: CertificateRequest,
        caller: Caller,
        idempotency_key: str | None,
        now: datetime,
    ) -> tuple[Certificate, bool]:
        """`Registry.issue`, and what follows from it for the caller's watch on that release."""
        trusted = self.registry.trusted_keys()

        def on_stored(connection: sa.Connection, new: Certificate) -> None:
            ledger = Ledger(connection, trusted, Caller(caller.key_id), now, self.key_ids)
            if new.passed:
                ledger.require_unbreached(request, new)
                if carried := ledger.carried_over(new, ledger.watched(request, new)):
                    _save(connection, new, carried[1], carried[0])
            elif update := ledger.breach_in(new):
                _save(connection, new, update)
                self._end_release(ledger, new, update)

        return self.registry.issue(request, caller, idempotency_key, now, on_stored)

    def require_signable(
        self, request: EvaluationRequest, verdict: Evaluation, caller: Caller, now: datetime
    ) -> None:
        """Raises Breached if `issue` would. Nothing is stored."""
        trusted, database = self.registry.trusted_keys(), self.registry.database
        with database.transaction() as connection:
            ledger = Ledger(connection, trusted, Caller(caller.key_id), now, self.key_ids)
            ledger.require_unbreached(request, verdict)
            watched = ledger.watched(request, verdict) if verdict.passed else []
        if watched:  # the monitor reads claims only from a certificate
            named = request.model_copy(update={"subject": request.subject or Subject(name="draft")})
            draft = self.registry.signed(cast(CertificateRequest, named), caller, now)
            with database.transaction() as connection:
                replace(ledger, connection=connection).carried_over(draft, watched)

    def _end_release(self, ledger: Ledger, breached: Certificate, update: Update) -> list[str]:
        """Revokes its other certificates, such as the guard's."""
        connection, now = ledger.connection, ledger.now
        is_live = certificates.c.passed, has_status("active", now)
        live = ledger.of_release(signed_request(breached), *is_live)
        also = [each.id for each in reversed(live)]
        reason = f"In production, the same release breached certificate {breached.id}."
        for each in also:
            revoke_in(connection, each, timestamp(now), ledger.caller.key_id, reason)
        if self.webhooks:
            self.webhooks.add_breach(connection, breached, update, also, now)
        fields = {"certificate": breached.id, "reason": update.breach, "also": also}
        log.warning("the monitor revoked a certificate", extra={"fields": fields})
        return also

    def observe(
        self,
        certificate_id: str,
        report: object,
        caller: Caller,
        now: datetime,
        groups: Sequence[Group] = (),
    ) -> ObservationResult:
        from swaygate._certificates.monitor import Claims, observe, record_of
        from swaygate._evidence.gate_block import read_report

        certificate = self.registry.owned(certificate_id, caller, now)
        if certificate.revocation or not certificate.passed:
            return self._unchanged(certificate)
        claims = Claims.of(certificate)
        record = record_of(claims, read_report(report), now, caller.key_id, groups)
        if certificate.status == "expired" and record.end > certificate.expires_at:
            return self._unchanged(certificate)  # a day of its life counts, however late
        trusted = self.registry.trusted_keys()
        also: list[str] = []
        with self.registry.database.transaction(writes=True) as connection:
            row, update = _locked(connection, certificate_id), None
            if not row.revoked_at:
                history = history_of(connection, certificate_id)
                before = _before(connection, certificate, caller, history)
                update = observe(claims, history, record, before)
                _save(connection, certificate, update)
                if update.breach:
                    revoke_in(connection, row.id, timestamp(now), caller.key_id, update.breach)
                    ledger = Ledger(connection, trusted, caller, now, self.key_ids)
                    also = self._end_release(ledger, certificate, update)
                if self.webhooks and update.new_warnings:
                    self.webhooks.add_warnings(connection, certificate, update, now)
                row = _locked(connection, certificate_id)
        certificate = as_it_stands(row, trusted, now)
        if update is None:
            return self._unchanged(certificate)
        result = _result(certificate, update)
        if also:
            result.summary += f" So are this release's other certificates: {', '.join(also)}."
        return result

    def _history(self, certificate: Certificate) -> list[StoredObservation]:
        with self.registry.database.transaction() as connection:
            return history_of(connection, certificate.id)

    def _unchanged(self, certificate: Certificate) -> ObservationResult:
        return _result(certificate, _as_stored(certificate, self._history(certificate))[0])

    def page(
        self, certificate_id: str, size: int, before: int | None, now: datetime
    ) -> ObservationPage:
        certificate = self.registry.get(certificate_id, now)
        history = self._history(certificate)
        items = [each for each in reversed(history) if before is None or each.number < before]
        update, models = _as_stored(certificate, history)
        return ObservationPage(
            **_standing(certificate, update),
            models=models,
            items=list(items[:size]),
            next_cursor=str(items[size - 1].number) if len(items) > size else None,
        )


def _read_gauges(database: Database, is_named: bool) -> list[GaugeMetricFamily]:
    """From the database, so that every replica says the same.

    A certificate appears from its first report. A breached alarm stays at 1 until the expiry,
    or until a refusal is revoked. Unless `is_named`, each gauge is that of the worst
    certificate, with no labels.
    """
    level = GaugeMetricFamily(
        "swaygate_monitor_alarm_level",
        "How near a claim's alarm is, on a log scale from 0 to 1, at which it revokes.",
        labels=("certificate", "claim") if is_named else (),
    )
    warning = GaugeMetricFamily(
        "swaygate_monitor_warning",
        "For each rate that is warned of, how many times its usual it is.",
        labels=("certificate", "claim") if is_named else (),
    )
    silence = GaugeMetricFamily(
        "swaygate_monitor_silence_seconds",
        "The time since a certificate that stands was last observed, or else issued.",
        labels=("certificate",) if is_named else (),
    )
    now = datetime.now(UTC)
    watched = (
        alarms.select()
        .join(certificates)
        .where(alarms.c.expires_at > timestamp(now))
        .where(IS_BREACHED | certificates.c.revoked_at.is_(None))
    )
    with database.transaction(pauses=False) as connection:  # a scrape must not fail real calls
        rows = connection.execute(watched).all()
        waiting = connection.scalar(sa.select(sa.func.count()).select_from(webhooks))
    for row in rows:
        for claim, value in json.loads(row.levels).items():
            level.add_metric((row.certificate_id, claim), value)
        if not row.is_breached:
            for claim, times in json.loads(row.warnings or "{}").items():
                warning.add_metric((row.certificate_id, claim), times)
            seconds = (now - moment(row.silent_since)).total_seconds()
            silence.add_metric((row.certificate_id,), round(seconds))
    if not is_named:
        for family in (level, warning, silence):
            family.samples = sorted(family.samples, key=lambda sample: sample.value)[-1:]
    pending = GaugeMetricFamily("swaygate_webhooks_pending", "Webhooks not yet accepted.", waiting)
    return [level, warning, silence, pending]


class _Gauges(Collector):
    def __init__(self, families: list[GaugeMetricFamily]) -> None:
        self._families = families

    def collect(self) -> Iterator[GaugeMetricFamily]:
        purpose = "Whether the monitor's gauges could be read from the database."
        yield GaugeMetricFamily("swaygate_monitor_up", purpose, bool(self._families))
        yield from self._families


async def gauges(database: Database, is_named: bool) -> bytes:
    """A database that is stuck must not hold up the scrape, whose other metrics would show it."""
    families = []
    with move_on_after(_GAUGE_SECONDS):
        with suppress(Unavailable):
            own_thread = CapacityLimiter(1)
            families = await to_thread.run_sync(
                _read_gauges, database, is_named, abandon_on_cancel=True, limiter=own_thread
            )
    return generate_latest(_Gauges(families))


@router.post(_PATH, operation_id="send_observation", responses=problems(404, 503))
def send_observation(
    certificate_id: CertificateId, body: ObservationRequest, request: Request
) -> ObservationResult:
    """Tests a report from production against the certificate's claims, and warns of rises.

    A breach revokes it, and the caller's other certificates for the same release, and bars new
    ones until it is mended. It takes the key that asked for the certificate, or an admin key. A
    window counts once, so a retry is safe.
    """
    monitor: Monitor = request.app.state.monitor
    caller, now = request.state.caller, datetime.now(UTC)
    return monitor.observe(certificate_id, body.report, caller, now, body.groups)


@router.get(
    _PATH, operation_id="list_observations", responses=problems(404, 503), openapi_extra=READ_ONLY
)
def list_observations(
    certificate_id: CertificateId, paging: Annotated[Paging, Query()], request: Request
) -> ObservationPage:
    """Gives the warnings, how near each alarm is, and one page of observations, newest first."""
    refuse_repeats(request)
    monitor: Monitor = request.app.state.monitor
    return monitor.page(certificate_id, paging.limit, paging.before, datetime.now(UTC))
