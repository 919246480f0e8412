"""A certificate's observations: what one more report adds to them, and the alarms they raise."""

from collections.abc import Sequence
from datetime import datetime
from typing import Final

import numpy as np

from swaygate_gate.certificates.statement import timestamp
from swaygate_gate.evidence.advice import percent
from swaygate_gate.evidence.report import Report
from swaygate_gate.monitor.betting import BETS, alarm_levels
from swaygate_gate.monitor.claims import SESSION_LENGTH, Claims
from swaygate_gate.monitor.findings import findings_of
from swaygate_gate.monitor.schemas import Alarm, Finding, Observation, Record, Update

MAX_OBSERVATIONS: Final = 4000  # over one a day for the longest certificate
_NO_BET: Final = [0.0] * len(BETS)


def record_of(claims: Claims, report: Report, now: datetime, sent_by: str | None) -> Record:
    """Raises InvalidInput if the report is not about what the certificate is."""
    claims.admit(report, now)
    assert report.time_span
    window = report.window
    drew_users = (
        window and not window.design.is_census and (window.users or window.design.bundle > 1)
    )
    return Record(
        number=0,
        received_at=timestamp(now),
        sent_by=sent_by,
        start=timestamp(report.time_span[0]),
        end=timestamp(report.time_span[1]),
        conversations=report.total,
        findings=findings_of(claims, report, now),
        digest=window.digest if window else None,
        ids_digest=report.ids_digest,
        ids_sample=sorted(report.ids_sample),
        user_seed=window.seed if window and drew_users else None,
    )


def observe(claims: Claims, history: Sequence[Record], new: Record) -> Update:
    """`history` is in order, and numbered from 1."""
    earlier = next((each for each in history if each.is_same_draw(new)), None)
    record: Record | None = new.model_copy(update={"number": len(history) + 1})
    gap = None
    if earlier:
        record = earlier.model_copy(update={"findings": _worse(earlier.findings, new.findings)})
    elif gap := _why_not_counted(history, new):
        # One long session proves a breach, however it was drawn.
        lengths = [each for each in new.findings if _is_too_long(claims, each)]
        only_length = {"number": len(history) + 1, "findings": lengths}
        record = new.model_copy(update=only_length) if lengths else None
    records = list(history)
    if record:
        records[record.number - 1 : record.number] = [record]
        gap = gap or _first_gap(record)
    alarms = alarms_of(claims, records)
    sounding = [_in_words(alarm, records) for alarm in alarms if alarm.level == 1]
    heard = [min(each.end, each.received_at) for each in records if each.is_sign_of_life]
    return Update(
        alarms,
        record,
        len(records) > len(history),
        " ".join(sounding[:3]) or None,
        gap,
        max(heard, default=None),
    )


def _first_gap(record: Record) -> str | None:
    gaps = (f"{each.claim} was not tested: {each.gap}" for each in record.findings if each.gap)
    return next(gaps, None)


def _why_not_counted(history: Sequence[Record], new: Record) -> str | None:
    if not new.findings:
        return "the certificate claims nothing that production can test"
    if not any(finding.evidence or finding.estimate is not None for finding in new.findings):
        return _first_gap(new)
    for each in history:
        if each.overlaps(new):
            return f"it shares conversations with observation {each.number}, which has been counted"
        if new.user_seed is not None and each.user_seed == new.user_seed:
            return (
                f"it drew users with the seed of observation {each.number}, and so drew the same "
                "ones. Audit each window with a seed of its own"
            )
    if len(history) >= MAX_OBSERVATIONS:
        return f"a certificate takes at most {MAX_OBSERVATIONS:,} observations"
    return None


def _worse(first: Sequence[Finding], second: Sequence[Finding]) -> list[Finding]:
    """The same draw again may mend failed ratings, but cannot take back a case."""
    before = {finding.claim: finding for finding in first}
    merged = []
    for new in second:
        old = before.get(new.claim, new)
        estimates = [each.estimate for each in (old, new) if each.estimate is not None]
        bets = [each.evidence for each in (old, new) if each.evidence]
        merged.append(
            Finding(
                claim=new.claim,
                estimate=max(estimates, default=None),
                gap=old.gap and new.gap,
                evidence=np.max(bets, axis=0).tolist() if bets else [],
            )
        )
    return merged


def _is_too_long(claims: Claims, finding: Finding) -> bool:
    return finding.claim == SESSION_LENGTH and (finding.estimate or 0) > (claims.period or 0)


def alarms_of(claims: Claims, history: Sequence[Observation]) -> list[Alarm]:
    windows = [{finding.claim: finding.evidence for finding in each.findings} for each in history]
    alarms = []
    for claim in claims.rates:
        evidence = [window.get(claim.name) or _NO_BET for window in windows]
        levels = [0, *alarm_levels(evidence, claims.lifetime_days, claim.alpha)]
        # Mended ratings can show that the alarm should have sounded at an earlier window.
        level = 1 if max(levels) == 1 else levels[-1]
        alarms.append(Alarm(claim=claim.name, limit=claim.check.limit, level=level))
    if claims.period is not None:
        too_long = any(_is_too_long(claims, f) for each in history for f in each.findings)
        alarms.append(Alarm(claim=SESSION_LENGTH, limit=claims.period, level=float(too_long)))
    return alarms


def _in_words(alarm: Alarm, history: Sequence[Observation]) -> str:
    seen = [
        finding.estimate
        for each in history
        for finding in each.findings
        if finding.claim == alarm.claim and finding.estimate is not None
    ]
    if alarm.claim == SESSION_LENGTH:
        return (
            f"In production, session length went over its period of {alarm.limit:.0f}: "
            f"one session had {max(seen):.0f} rounds."
        )
    latest = f": the latest window showed {percent(seen[-1])}" if seen else ""
    return f"In production, {alarm.claim} went over its limit of {percent(alarm.limit)}{latest}."
