"""How old a certificate's evidence is today. Its checks only know how old it was at issue."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from swaygate_gate.evaluations.policy import EvidenceCheck
from swaygate_gate.evaluations.requests import Evidence
from swaygate_solver.errors import InvalidInput
from swaygate_solver.wording import rounded_up


def age_in_days(
    evidence: Evidence | None, checks: Iterable[EvidenceCheck], now: datetime
) -> float | None:
    """Of the oldest conversation that `checks` read; None if there is none, or any has no time."""
    if evidence is None or evidence.report is None:
        return None
    from swaygate_gate.evidence.report import read_report  # scipy is slow to import

    reports = [read_report(evidence.report)]
    if evidence.baseline and any(check.max_increase is not None for check in checks):
        reports.append(read_report(evidence.baseline, "baseline"))
    starts = [r.time_span[0] for r in reports if r.time_span and not r.rated_without_time]
    return (now - min(starts)) / timedelta(days=1) if len(starts) == len(reports) else None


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
