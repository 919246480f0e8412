"""Certificates that were issued some days ago, and have come to a known standing since."""

from datetime import UTC, datetime, timedelta

from swaygate_service.settings import Caller
from tests.support.evidence import plain_report
from tests.support.production import dated, on_evidence, rate_check
from tests.support.service import issued_ago, release


def aged_evidence(name, days_old, max_age_days):
    report = dated(plain_report(2, 1000), 0, datetime.now(UTC) - timedelta(days_old), timedelta(0))
    check = rate_check(0.02, max_age_days=max_age_days)
    return on_evidence(check, report=report, subject={"name": name})


def of_model(name, model="openai:mira", system=None, **annotations):
    signed = {"model": model, "system": system, "annotations": annotations}
    return release(name, release=signed)


FATES = {
    "passing": lambda name, days: release(name, policy={"max_silence_days": days + 1}),
    "not_passed": lambda name, _: release(name, protocol={"kind": "static"}),
    "stale": lambda name, days: aged_evidence(name, days + 1, 2),
    "silent": lambda name, _: release(name, policy={"max_silence_days": 2}),
    "expired": lambda name, _: release(name, expires_in_days=2),
    "revoked": lambda name, _: release(name),
}


def with_fate(registry, fate, name="assistant", days=3):
    certificate = issued_ago(registry, days, FATES[fate](name, days))
    if fate == "revoked":
        registry.revoke(certificate["id"], Caller(None), "Withdrawn.", datetime.now(UTC))
    return certificate
