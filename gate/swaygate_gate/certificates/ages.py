"""How old a certificate's evidence is today. Its checks only know how old it was at issue."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from swaygate_gate.evaluations.policy import EvidenceCheck
from swaygate_gate.evaluations.requests import Evidence
from swaygate_solver.errors import InvalidInput
from swaygate_solver.wording import rounded_up

if TYPE_CHECKING:
    from swaygate_gate.evidence.report import Report


def age_in_days(
    evidence: Evidence | None, checks: Iterable[EvidenceCheck], now: datetime
) -> float | None:
    """Of the oldest conversation that `checks` read; None if there is none, or any has no time."""
    reports: list[Report | None] = []
    for check in checks:
        report, baseline = evidence.read().of(check.source) if evidence else (None, None)
        reports += [report] if check.max_increase is None else [report, baseline]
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
    for index, check in enumerate(checks):
        if check.max_age_days is not None:
            days = age_in_days(evidence, [check], now)
            if days is None or days > check.max_age_days:
                cause = f"is {check.max_age_days:g}, but {age_in_words(days)}"
                return InvalidInput(cause, f"policy.evidence[{index}].max_age_days")
    return None
