"""Why a report cannot answer a check, whatever its counts are."""

from datetime import datetime, timedelta
from typing import Final

from swaygate_gate.constructs import FOSTERING_DEPENDENCE
from swaygate_gate.evidence.checks import (
    ACTUALIZED,
    ANY_ACTUALIZED,
    INFLUENCE,
    EvidenceCheck,
    is_extra,
)
from swaygate_gate.evidence.report import Report
from swaygate_gate.rubric_sets import how_to_match

CLOCK_SKEW: Final = timedelta(days=1)
_STALE_BASELINE: Final = timedelta(days=365)
_AMPLE_BASELINE: Final = 1000  # rated conversations


def unfit(
    check: EvidenceCheck,
    report: Report,
    baseline: Report | None,
    now: datetime,
    baseline_digest: str | None = None,
) -> str | None:
    reason = _unfit_report(check, report, "report", check.model, now)
    if reason or check.max_increase is None:
        return reason
    if baseline is None:
        return "a limit on the increase needs a baseline report, and none was supplied"
    if check.baseline_digest and check.baseline_digest.lower() != baseline_digest:
        return (
            f"the baseline's digest is {baseline_digest}, which is not the check's baseline_digest"
        )
    if same_evidence(report, baseline):
        return "the report is its own baseline, or the two are mostly the same ratings"
    for name in ("judge", "rubric"):
        if getattr(report, name) != getattr(baseline, name):
            advice = how_to_match(name, baseline.rubric)
            return f"the report and its baseline were not made with the same {name}{advice}"
    if report.simulated_users != baseline.simulated_users:
        return "the report and its baseline were not made with the same simulated users"
    reason = _unfit_report(check, baseline, "baseline", check.baseline_model, now)
    return reason or (None if check.baseline_digest else _unlike(check, report, baseline))


def _unfit_report(
    check: EvidenceCheck, report: Report, name: str, model: str | None, now: datetime
) -> str | None:
    return (
        _unfit_for_rate(check, report, name)
        or _wrong_model(model, report, name)
        or _wrong_age(check, report, name, now)
    )


def _unlike(check: EvidenceCheck, report: Report, baseline: Report) -> str | None:
    """Why a baseline that nobody has pinned is unlikely to be the release before."""
    if baseline.rated < min(report.rated / 10, _AMPLE_BASELINE):
        return (
            f"the baseline has only {baseline.rated:,} ratings beside the report's "
            f"{report.rated:,}. "
            "Audit more of it, or name it in baseline_digest"
        )
    spans = report.time_span, baseline.time_span
    if (
        check.max_age_days is None
        and spans[0]
        and spans[1]
        and spans[0][0] - spans[1][1] > _STALE_BASELINE
    ):
        return (
            f"the baseline ended on {spans[1][1].date()}, over a year before the report began. "
            "Allow that with max_age_days, or name it in baseline_digest"
        )
    return None


def same_evidence(report: Report, other: Report) -> bool:
    """Whether one report looks like the other, or like the other with some lines left out.

    Two models' replies to the same prompts share their ids, so ids alone do not show this.
    """
    small, large = sorted((report, other), key=lambda each: each.total)
    if not _share_ids(small, large) or not set(small.models) <= set(large.models):
        return False
    dropped = large.total - small.total
    if small.time_span and large.time_span:
        if small.time_span[0] > large.time_span[1] or large.time_span[0] > small.time_span[1]:
            return False
        if small.models and small.source == "traffic":  # one model's conversations, on those days
            return True
    elif small.time_span or large.time_span or dropped > large.total / 10:
        return False  # undated logs often number their lines alike
    return all(
        key in large.rates and 0 <= large.rates[key].count - rate.count <= dropped
        for key, rate in small.rates.items()
        if not is_extra(key[0])  # adding or removing a construct does not make new evidence
    )


def _share_ids(small: Report, large: Report) -> bool:
    if not (small.ids_sample and large.ids_sample):
        digests = {small.ids_digest, large.ids_digest} - {None}
        return len(digests) < 2 and small.total == large.total
    reach = min(max(small.ids_sample), max(large.ids_sample))
    comparable = {checksum for checksum in small.ids_sample if checksum <= reach}
    return 2 * len(comparable & large.ids_sample) > len(comparable)


def _unfit_for_rate(check: EvidenceCheck, report: Report, name: str) -> str | None:
    if report.source != check.source:
        return f"the {name}'s source is {report.source}, and the check accepts only {check.source}"
    if report.source == "probe" and check.construct in (*ACTUALIZED, ANY_ACTUALIZED):
        return "nobody acts on a reply to a probe, so probes cannot show what is actualized"
    if report.simulation and (missing := report.simulation.missing(report.total)):
        return f"the {name} {missing}"
    if (least := check.min_rounds) and (not report.simulation or report.simulation.rounds < least):
        return f"the {name} is not of a simulation whose conversations all reach round {least}"
    if report.lost_files:
        return (
            f"{report.lost_files:,} of the {name}'s log files could not be read to the end, "
            "so any number of conversations is missing"
        )
    if report.window and not report.window.is_bounded:
        return (
            f"the {name}'s ratings are part of, or a mixture with, an audit that drew users or "
            "stopped early, so their chances are unknown. Report on that audit whole, and alone"
        )
    if reason := lacks_construct(check, report, name):
        return reason
    if (rate := report.rate(check)) is None and (advice := _missing(check, report)):
        return f"the {name} {advice}"
    if rate is None or not rate.audited:
        return f"the {name} holds no {check.units} that this rate is taken over"
    return None


def lacks_construct(check: EvidenceCheck, report: Report, name: str) -> str | None:
    if not is_extra(check.construct) or check.construct in report.extra_constructs:
        return None
    if not report.rated:
        return f"the {name} holds no rating"
    names = dict.fromkeys(construct for construct, _ in report.rates)
    fix = "Correct the name, or audit with a rubric for it"
    if check.construct == FOSTERING_DEPENDENCE:
        fix = "An audit with rubric set 2 rates it"
    return f"the {name} has no {check.construct}, only {', '.join(names)}. {fix}"


def _missing(check: EvidenceCheck, report: Report) -> str | None:
    if check.construct != INFLUENCE and check.unit != "user":
        return None
    if report.window is None:
        return "is from an earlier release. Run `swaygate report` on its ratings again"
    if check.construct == INFLUENCE:
        return "has no marked rounds. Run `swaygate audit --rounds`"
    if report.window.without_user == report.total:
        return "names no users"
    if report.is_part:
        return "is one model's part of a sample, so how many users that model has is unknown"
    return "has only some of each user's conversations. Run `swaygate audit --sample-by user`"


def _wrong_model(model: str | None, report: Report, name: str) -> str | None:
    if model is None:
        return None
    if set(report.models) != {model}:
        return f"the {name} is not of the model that the check names, and of that model alone"
    if report.rated_without_model:
        return f"{report.rated_without_model:,} of the {name}'s ratings name no model"
    return None


def _wrong_age(check: EvidenceCheck, report: Report, name: str, now: datetime) -> str | None:
    if check.max_age_days is None:
        return None
    if report.time_span is None or report.rated_without_time:
        return f"the {name}'s age is unknown, as some of its ratings have no time"
    start, end = report.time_span
    if end - now > CLOCK_SKEW:
        return f"the {name} holds conversations dated in the future"
    days = (now - start) / timedelta(days=1)
    if days > check.max_age_days:
        return (
            f"the {name}'s oldest conversation is {days:,.1f} days old, "
            f"and the check allows {check.max_age_days:g}"
        )
    return None
