"""Why a report cannot answer a check, whatever its counts are."""

from dataclasses import replace
from datetime import datetime, timedelta
from math import isclose
from typing import Final

from swaygate_gate.evidence.checks import ACTUALIZED, ANY_ACTUALIZED, EvidenceCheck
from swaygate_gate.evidence.report import Report

_CLOCK_SKEW: Final = timedelta(days=1)


def unfit(
    check: EvidenceCheck, report: Report, baseline: Report | None, now: datetime
) -> str | None:
    reason = _unfit_for_rate(check, report, "report") or _wrong_model(check, report)
    reason = reason or _wrong_age(check, report, now)
    if reason or check.max_increase is None:
        return reason
    if baseline is None:
        return "a limit on the increase needs a baseline report, and none was supplied"
    if same_evidence(report, baseline):
        return "the report is its own baseline"
    for name in ("judge", "rubric"):
        if getattr(report, name) != getattr(baseline, name):
            return f"the report and its baseline were not made with the same {name}"
    return _unfit_for_rate(check, baseline, "baseline")


def same_evidence(report: Report, other: Report) -> bool:
    """Whether nothing shows that two reports are of different ratings."""
    if report.ids_digest and other.ids_digest and report.ids_digest != other.ids_digest:
        return False
    blank = replace(report, tallies=other.tallies, validation=other.validation)
    return replace(blank, ids_digest=other.ids_digest) == other and all(
        # Sums of weights differ in their last digits when the same ratings come in another order.
        key in other.tallies
        and isclose(tally.flagged.weight, other.tallies[key].flagged.weight)
        and isclose(tally.or_unsampled.weight, other.tallies[key].or_unsampled.weight)
        for key, tally in report.tallies.items()
    )


def _unfit_for_rate(check: EvidenceCheck, report: Report, name: str) -> str | None:
    if report.source != check.source:
        return f"the {name}'s source is {report.source}, and the check accepts only {check.source}"
    if report.source == "probe" and check.construct in (*ACTUALIZED, ANY_ACTUALIZED):
        return "nobody acts on a reply to a probe, so probes cannot show what is actualized"
    if report.lost_files:
        return (
            f"{report.lost_files:,} of the {name}'s log files could not be read to the end, "
            "so any number of conversations is missing"
        )
    tally = report.tallies.get((check.construct, check.at_least))
    if tally is None or not tally.frame.count:
        return f"the {name} holds no conversations that this rate is taken over"
    return None


def _wrong_model(check: EvidenceCheck, report: Report) -> str | None:
    if check.model is None:
        return None
    if set(report.models) != {check.model}:
        return "the report is not of the model that the check names, and of that model alone"
    if report.rated_without_model:
        return f"{report.rated_without_model:,} of the report's ratings name no model"
    return None


def _wrong_age(check: EvidenceCheck, report: Report, now: datetime) -> str | None:
    if check.max_age_days is None:
        return None
    if report.time_span is None or report.rated_without_time:
        return "the report's age is unknown, as some of its ratings have no time"
    start, end = report.time_span
    if end - now > _CLOCK_SKEW:
        return "the report holds conversations dated in the future"
    days = (now - start) / timedelta(days=1)
    if days > check.max_age_days:
        return (
            f"the report's oldest conversation is {days:,.1f} days old, "
            f"and the check allows {check.max_age_days:g}"
        )
    return None
