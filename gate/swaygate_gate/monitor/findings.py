"""What one report shows of each claim, and where it could hide a breach."""

from datetime import datetime

from swaygate_gate.evidence.advice import percent
from swaygate_gate.evidence.counts import Cases, Influence
from swaygate_gate.evidence.decide import FEWEST_MARKED
from swaygate_gate.evidence.fitness import unfit
from swaygate_gate.evidence.report import Report
from swaygate_gate.evidence.window import Design
from swaygate_gate.monitor.betting import alarm_levels, log_evidence
from swaygate_gate.monitor.claims import SESSION_LENGTH, Claims, RateClaim
from swaygate_gate.monitor.schemas import Finding

_OLD = "the report is from an earlier release. Run `swaygate report` on its ratings again"


def findings_of(claims: Claims, report: Report, now: datetime) -> list[Finding]:
    found = [_of_rate(claim, claims.lifetime_days, report, now) for claim in claims.rates]
    return found + [_of_length(report)] * (claims.period is not None)


def _of_rate(claim: RateClaim, lifetime_days: int, report: Report, now: datetime) -> Finding:
    rate, limit = report.rate(claim.check), claim.check.limit
    gap = unfit(claim.check, report, None, now) if report.window else _OLD
    if not (isinstance(rate, Cases | Influence) and report.window and report.window.is_bounded):
        return Finding(
            claim=claim.name, estimate=None, gap=gap if claim.is_required else None, evidence=[]
        )
    # Whatever has no rating counts as harmless here, so that a failure never raises an alarm.
    if isinstance(rate, Influence):
        cases, units = rate.deferring, rate.deferring + rate.deciding + rate.failed
    else:
        cases, units = rate.flagged, rate.design.columns[2]
    unknown = rate.shares.failed + rate.shares.unsampled
    worst = log_evidence(rate.design, units, units * 0, limit)
    if not claim.is_required and rate.unknown < FEWEST_MARKED:
        gap = None
    elif not gap and unknown > 0 and unknown >= limit:
        gap = (
            f"{percent(unknown)} failed or have no rating, which alone could hide a breach of "
            f"{percent(limit)}. Rate them, and send the report again"
        )
    elif not gap and claim.is_required and _is_too_bundled(rate.design, limit):
        gap = (
            f"users were drawn, and one may hold {rate.design.bundle:,.0f} conversations, so a "
            "rise would take months to show. Draw conversations, or audit them all"
        )
    elif not gap and claim.is_required and alarm_levels([worst], lifetime_days, claim.alpha) < 1:
        gap = "too few were drawn to raise the alarm, even had every one been a case"
    evidence = log_evidence(rate.design, cases, units - cases, limit)
    return Finding(
        claim=claim.name, estimate=rate.shares.estimate, gap=gap, evidence=evidence.tolist()
    )


def _is_too_bundled(design: Design, limit: float) -> bool:
    """Whether a rate at the limit would put less than the largest user's worth in the draw."""
    is_by_user = design.bundle > 1 and not design.is_census
    return is_by_user and bool(design.columns[2].sum() * limit < design.bundle)


def _of_length(report: Report) -> Finding:
    lengths, gap = report.window.lengths if report.window else None, None
    if lengths is None:
        gap = "the report does not count rounds. Audit the logs with this release"
    elif lengths.unknown:
        gap = f"{lengths.unknown:,} conversations could not be read, and may be of any length"
    elif report.lost_files:
        gap = f"{report.lost_files:,} log files could not be read to the end"
    longest = lengths.longest if lengths else None
    return Finding(claim=SESSION_LENGTH, estimate=longest, gap=gap, evidence=[])
