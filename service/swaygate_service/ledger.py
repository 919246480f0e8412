"""What is on record of a release, read for the rules in `releases`."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Final

import sqlalchemy as sa
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from swaygate._certificates.observations import SESSION_LENGTH, StoredObservation, Update
from swaygate._certificates.schemas import Certificate
from swaygate._certificates.statement import moment, signed_request
from swaygate._policy.requests import EvaluationRequest
from swaygate._policy.responses import Evaluation
from swaygate_service import releases
from swaygate_service.registry import ROWS, as_it_stands
from swaygate_service.search import may_be_of
from swaygate_service.settings import Caller
from swaygate_service.tables import alarms, certificates, observations

_REMEMBERED: Final = timedelta(days=90)  # an alarm, after its certificate expires
_ROW: Final = certificates.c
# Revoking a refusal withdraws it.
IS_BREACHED: Final = alarms.c.is_breached & (_ROW.passed | _ROW.revoked_at.is_(None))


def history_of(connection: sa.Connection, certificate_id: str) -> list[StoredObservation]:
    query = sa.select(observations.c.record).where(observations.c.certificate_id == certificate_id)
    stored = connection.scalars(query.order_by(observations.c.number))
    return [StoredObservation.model_validate_json(each) for each in stored]


@dataclass(frozen=True)
class Ledger:
    """The caller's own certificates, since anyone can name a release.

    Those of no listed key count as its own too, or a new API key would undo a breach.
    """

    connection: sa.Connection
    trusted: Sequence[Ed25519PublicKey]
    caller: Caller
    now: datetime
    key_ids: Collection[str]  # of the API keys that may sign

    def _where(self, *conditions: sa.ColumnElement[bool]) -> list[Certificate]:
        query = ROWS.where(*conditions).order_by(_ROW.position.desc())
        rows = self.connection.execute(query).all()
        found = (as_it_stands(row, self.trusted, self.now) for row in rows)
        return [
            each
            for each in found
            if self.caller.is_admin
            or each.requested_by == self.caller.key_id
            or each.requested_by not in self.key_ids
        ]

    def of_release(
        self,
        request: EvaluationRequest,
        *conditions: sa.ColumnElement[bool],
        report: str | None = None,
    ) -> list[Certificate]:
        """Newest first. A request that names no release is known by the digest of its `report`."""
        found = self._where(may_be_of(request, report), *conditions)
        return [each for each in found if releases.is_same_release(request, each, report)]

    def require_unbreached(self, request: EvaluationRequest, verdict: Evaluation) -> None:
        """Or running the job that certified a release again would undo its revocation."""
        is_breached = sa.exists().where(alarms.c.certificate_id == _ROW.id, IS_BREACHED)
        for old in self.of_release(request, is_breached, report=releases.report_of(verdict)):
            if old.passed:
                limits = releases.stated_limits(signed_request(old))
            else:
                limits = releases.limits_for(old, *self._passes_before(old))
            stored = sa.select(alarms.c.levels).where(alarms.c.certificate_id == old.id)
            broken = {
                claim: limits.get(claim, 1)
                for claim, level in json.loads(self.connection.scalars(stored).one()).items()
                if level == 1 and claim != SESSION_LENGTH  # a guard can be mended
            }
            passes = self.of_release(signed_request(old), _ROW.passed)
            if old.requested_by in self.key_ids:  # only it can mend its own breach
                passes = [each for each in passes if each.requested_by == old.requested_by]
            releases.require_mended(request, verdict, old, broken, passes)

    def watched(self, request: EvaluationRequest, verdict: Evaluation) -> list[Certificate]:
        """Those of the release that have observations, the last observed first."""

        def last_end(certificate: Certificate) -> str:
            own = observations.c.certificate_id == certificate.id
            query = sa.select(observations.c.record).where(own)
            last = self.connection.scalars(query.order_by(observations.c.number.desc()).limit(1))
            return str(json.loads(last.one())["end"])

        is_observed = sa.exists().where(observations.c.certificate_id == _ROW.id)
        is_recent = _ROW.expired_from > (self.now - _REMEMBERED).timestamp()
        found = self.of_release(request, is_observed, is_recent, report=releases.report_of(verdict))
        return sorted((each for each in found if each.passed), key=last_end, reverse=True)

    def carried_over(
        self, new: Certificate, watched: Sequence[Certificate]
    ) -> tuple[list[StoredObservation], Update] | None:
        """Or asking for a certificate again would quiet the release's alarms and warnings."""
        histories = ((old, history_of(self.connection, old.id)) for old in watched)
        return releases.carried_over(new, histories) if watched else None

    def breach_in(self, refusal: Certificate) -> Update | None:
        is_refused = refusal.outcome == "refused" and releases.failed_in_traffic(refusal)
        if not (is_refused and refusal.inputs.release):
            return None
        watched = self.watched(signed_request(refusal), refusal)
        observed = (each for old in watched for each in history_of(self.connection, old.id))
        return releases.breach_in(refusal, *self._passes_before(refusal), observed)

    def _passes_before(self, refusal: Certificate) -> tuple[list[Certificate], list[Certificate]]:
        """All those of its release, and those of its subject's name that had not expired."""
        position = self.connection.scalar(sa.select(_ROW.position).where(_ROW.id == refusal.id))
        is_unexpired = _ROW.expired_from > moment(refusal.issued_at).timestamp()
        then = _ROW.passed, _ROW.position < position
        found = (
            self.of_release(signed_request(refusal), *then),
            self._where(_ROW.subject == refusal.subject.name, is_unexpired, *then),
        )
        # Its own key's come first, so that nobody else's looser limit shields it.
        own = [[each for each in of if each.requested_by == refusal.requested_by] for of in found]
        return (own[0], own[1]) if any(own) else found
