"""Whether a certificate shows a pass today, by its own terms and what its server has on record."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Final

from swaygate._certificates.schemas import Certificate, Standing
from swaygate._certificates.statement import moment, signed_request, timestamp
from swaygate._evidence.checks import EvidenceCheck
from swaygate._policy.calibration import origin_of
from swaygate._policy.origin import Origin
from swaygate._policy.requests import Evidence
from swaygate_solver.errors import InvalidInput
from swaygate_solver.evaluation import rounded_up

if TYPE_CHECKING:
    from swaygate._evidence.gate_block import GateReport

WORDS: Final[dict[Standing, str]] = {  # what every page, badge and command calls each
    "passing": "Passing",
    "not_passed": "Not passed",
    "stale": "Stale",
    "silent": "Silent",
    "expired": "Expired",
    "revoked": "Revoked",
    "damaged": "Damaged",
}
MEANINGS: Final[dict[Standing, str]] = {
    "passing": "It passed, and nothing has ended it since.",
    "not_passed": "It did not pass: a limit was broken, or the evidence could not tell.",
    "stale": "It passed, but the conversations behind it are now older than its policy allows.",
    "silent": "It passed, but the monitor has heard nothing from production for longer than its "
    "policy allows.",
    "expired": "Its time has run out.",
    "revoked": "It was withdrawn, by a person or by the monitor.",
    "damaged": "Its stored record is not what the server signed, so nothing in it is trusted.",
}


def age_in_days(
    evidence: Evidence | None, checks: Iterable[EvidenceCheck], now: datetime
) -> float | None:
    """Of the oldest conversation that `checks` or a calibration read.

    None if there is none, or any has no time.
    """
    calibrated = origin_of(evidence.calibration) if evidence else None
    reports: list[GateReport | Origin | None] = [calibrated] if calibrated else []
    for check in checks:
        report, baseline = evidence.read().of(check.reads) if evidence else (None, None)
        reports += [report, baseline] if check.needs_baseline else [report]
    starts = [r.time_span[0] for r in reports if r and r.time_span and not r.rated_without_time]
    if not starts or len(starts) < len(reports):
        return None
    return (now - min(starts)) / timedelta(days=1)


def age_in_words(days: float | None) -> str:
    if days is None:
        return "its evidence's age is unknown"
    return f"its evidence is {rounded_up(days)} days old today"


def too_old(
    evidence: Evidence | None, checks: Iterable[EvidenceCheck], now: datetime
) -> InvalidInput | None:
    """By today. The checks themselves only knew how old the evidence was at issue."""
    for index, check in enumerate(checks):
        if check.max_age_days is not None:
            days = age_in_days(evidence, [check], now)
            if days is None or days > check.max_age_days:
                cause = f"is {check.max_age_days:g}, but {age_in_words(days)}"
                return InvalidInput(cause, f"policy.evidence[{index}].max_age_days")
    return None


def lapses(certificate: Certificate, evidence: Evidence | None = None) -> dict[Standing, datetime]:
    """Each way in which time can end it, and when. Of those that have, the first is shown.

    Its `evidence` is slow to read, so give it if it has been.
    """
    found: dict[Standing, datetime] = {"expired": moment(certificate.expires_at)}
    if not certificate.passed:
        return found
    policy, issued = certificate.inputs.policy, moment(certificate.issued_at)
    for check in policy.evidence:
        if check.max_age_days is not None:
            evidence = evidence or signed_request(certificate).evidence
            age = age_in_days(evidence, [check], issued)
            if age is None:
                stale = datetime.fromtimestamp(0, UTC)  # evidence of unknown age always was
            else:
                stale = issued + timedelta(days=check.max_age_days - age)
            found["stale"] = min(stale, found.get("stale", stale))
    if policy.max_silence_days:
        heard = moment(certificate.last_observed_at or certificate.issued_at)
        found["silent"] = heard + timedelta(days=policy.max_silence_days)
    return found


def ends_at(certificate: Certificate, evidence: Evidence | None = None) -> str:
    """When it expires or goes stale. Silence is left out, as each day's report puts that off."""
    ends = (at for name, at in lapses(certificate, evidence).items() if name != "silent")
    return max(timestamp(min(ends)), certificate.issued_at)


def end_in_words(certificate: Certificate) -> str:
    if (end := ends_at(certificate)) == certificate.expires_at:
        return f"expires at {end}"
    return f"goes stale at {end}, when its oldest conversation reaches max_age_days"


def standing_of(certificate: Certificate, now: datetime) -> Standing:
    if certificate.status != "active":
        return certificate.status
    unlapsed: Standing = "passing" if certificate.passed else "not_passed"
    return next((name for name, at in lapses(certificate).items() if at <= now), unlapsed)


def ending_of(certificate: Certificate) -> str | None:
    if certificate.revocation:
        return f"The certificate is revoked. {certificate.revocation.reason or ''}".strip()
    if certificate.standing == "damaged":
        return certificate.summary
    if not certificate.passed:
        return "The certificate never passed."
    return "The certificate has expired." if certificate.status == "expired" else None
