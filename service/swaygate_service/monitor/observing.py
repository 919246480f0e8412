"""Taking a report from production, and revoking the certificate that it breaches."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from swaygate_gate.certificates.schemas import Certificate
from swaygate_gate.certificates.statement import timestamp
from swaygate_gate.monitor.schemas import Alarm, ObservationPage, ObservationResult, Record, Update
from swaygate_service.certificates.registry import Registry
from swaygate_service.certificates.rows import as_it_stands
from swaygate_service.certificates.store import revoke_in
from swaygate_service.monitor import store
from swaygate_service.monitor.webhooks import Webhooks
from swaygate_service.web.access import Caller
from swaygate_service.web.observing import log


def _standing(certificate: Certificate, alarms: list[Alarm]) -> dict[str, Any]:
    return {
        "id": certificate.id,
        "status": certificate.status,
        "last_observed_at": certificate.last_observed_at,
        "alarms": alarms,
    }


def _ending(certificate: Certificate) -> str | None:
    if certificate.revocation:
        return f"The certificate is revoked. {certificate.revocation.reason or ''}".strip()
    if not certificate.passed:
        return "The certificate never passed."
    return "The certificate has expired." if certificate.status == "expired" else None


def _result(certificate: Certificate, update: Update) -> ObservationResult:
    ending = _ending(certificate)
    if update.gap:
        summary = f"The certificate stands, but this report is no sign of life: {update.gap}."
    else:
        summary = "No claim is breached." + " This window had been counted." * (not update.is_new)
    return ObservationResult(
        **_standing(certificate, update.alarms),
        outcome="ended" if ending else "inconclusive" if update.gap else "stands",
        summary=ending or summary,
        counted=update.is_new,
        observation=update.record,
    )


def _alarms(certificate: Certificate, history: list[Record]) -> list[Alarm]:
    from swaygate_gate.monitor.claims import Claims  # scipy is slow to import
    from swaygate_gate.monitor.history import alarms_of

    return alarms_of(Claims.of(certificate), history) if certificate.passed else []


@dataclass(frozen=True)
class Monitor:
    registry: Registry
    webhooks: Webhooks | None

    def observe(
        self, certificate_id: str, report: object, caller: Caller, now: datetime
    ) -> ObservationResult:
        from swaygate_gate.evidence.report import read_report
        from swaygate_gate.monitor.claims import Claims
        from swaygate_gate.monitor.history import observe, record_of

        certificate = self.registry.owned(certificate_id, caller, now)
        if _ending(certificate):
            return self._unchanged(certificate)
        claims = Claims.of(certificate)
        record = record_of(claims, read_report(report), now, caller.key_id)
        with self.registry.store.database.transaction(writes=True) as connection:
            row, update = store.locked(connection, certificate_id), None
            if not row.revoked_at:
                update = observe(claims, store.history(connection, certificate_id), record)
                store.save(connection, certificate, update)
                if update.breach:
                    revoke_in(connection, row.id, timestamp(now), caller.key_id, update.breach)
                    if self.webhooks:
                        self.webhooks.add(connection, certificate, update, now)
                row = store.locked(connection, certificate_id)
        if update is None:
            return self._unchanged(as_it_stands(row, now))
        if update.breach:
            fields = {"certificate": certificate_id, "reason": update.breach}
            log.warning("the monitor revoked a certificate", extra={"fields": fields})
        return _result(as_it_stands(row, now), update)

    def _history(self, certificate: Certificate) -> list[Record]:
        with self.registry.store.database.transaction() as connection:
            return store.history(connection, certificate.id)

    def _unchanged(self, certificate: Certificate) -> ObservationResult:
        return _result(certificate, Update(_alarms(certificate, self._history(certificate))))

    def page(
        self, certificate_id: str, size: int, before: int | None, now: datetime
    ) -> ObservationPage:
        certificate = self.registry.get(certificate_id, now)
        history = self._history(certificate)
        items = [each for each in reversed(history) if before is None or each.number < before]
        return ObservationPage(
            **_standing(certificate, _alarms(certificate, history)),
            items=list(items[:size]),
            next_cursor=str(items[size - 1].number) if len(items) > size else None,
        )
