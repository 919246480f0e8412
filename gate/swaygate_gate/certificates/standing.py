"""Whether a certificate shows a pass today, by its own terms and what its server has on record."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Final

from swaygate_gate.certificates.ages import age_in_days
from swaygate_gate.certificates.schemas import Certificate, Standing
from swaygate_gate.certificates.statement import moment, signed_request

MEANINGS: Final[dict[Standing, str]] = {
    "passing": "It passed, and nothing has ended it since.",
    "not_passed": "It did not pass: a limit was broken, or the evidence could not tell.",
    "stale": "It passed, but the conversations behind it are now older than its policy allows.",
    "silent": "It passed, but the monitor has heard nothing from production for longer than its "
    "policy allows.",
    "expired": "Its time has run out.",
    "revoked": "It was withdrawn, by a person or by the monitor.",
}


def _lapses(certificate: Certificate, now: datetime) -> Iterator[tuple[Standing, datetime]]:
    """Each way in which time can end it, and when. Of those that have, the first is shown."""
    yield "expired", moment(certificate.expires_at)
    if not certificate.passed:
        return
    policy = certificate.inputs.policy
    if any(check.max_age_days is not None for check in policy.evidence):
        evidence = signed_request(certificate).evidence
        for check in policy.evidence:
            if check.max_age_days is not None:
                age = age_in_days(evidence, [check], now)
                yield "stale", now + timedelta(days=0 if age is None else check.max_age_days - age)
    if policy.max_silence_days:
        heard = moment(certificate.last_observed_at or certificate.issued_at)
        yield "silent", heard + timedelta(days=policy.max_silence_days)


def standing_of(certificate: Certificate, now: datetime) -> tuple[Standing, datetime | None]:
    """Its standing, and the next moment at which time alone could change that."""
    if certificate.status != "active":
        return certificate.status, None
    lapses = list(_lapses(certificate, now))
    unlapsed: Standing = "passing" if certificate.passed else "not_passed"
    standing = next((name for name, at in lapses if at <= now), unlapsed)
    return standing, min((at for _, at in lapses if at > now), default=None)
