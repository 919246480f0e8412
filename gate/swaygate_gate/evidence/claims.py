"""What evidence checks claim and assume, in words."""

import math
from collections.abc import Iterator

from swaygate_gate.constructs import FOSTERING_DEPENDENCE, RERATED
from swaygate_gate.evidence.advice import Question, percent
from swaygate_gate.evidence.checks import (
    INFLUENCE,
    CheckOutcome,
    CheckResult,
    EvidenceCheck,
    is_extra,
)
from swaygate_gate.evidence.clustered.shares import HEAVY_USER_RISK
from swaygate_gate.evidence.counts import RateBounds
from swaygate_gate.evidence.drawn_labels import USUAL_LABELS
from swaygate_gate.evidence.judge_error import Measurement
from swaygate_gate.evidence.report import Report


def subject(check: EvidenceCheck) -> str:
    if check.construct == INFLUENCE:
        return f"The {'mean' if check.max_increase is None else 'increase in'} {check.name}"
    kind = "rate of" if check.unit == "conversation" else "share of users with"
    if check.max_increase is not None:
        kind = "increase in" if check.unit == "conversation" else f"increase in the {kind}"
    if check.min_rounds:
        return f"The {kind} {check.name} in simulated conversations"
    return f"The {kind} {check.name}{' in replies to probes' * (check.source == 'probe')}"


def finding(question: Question, outcome: CheckOutcome, bounds: RateBounds) -> str:
    low, high, limit = (percent(value) for value in (*bounds, question.check.limit))
    return (
        subject(question.check)
        + {
            "pass": f" is at most {high}, within the limit of {limit}.",
            "fail": f" is at least {low}, over the limit of {limit}.",
            "inconclusive": f" lies between {low} and {high}, and the limit is {limit}.",
        }[outcome]
    )


def origin(question: Question) -> str | None:
    """How few users the cases came from matters to a reader, although not to the bound."""
    check, window, count = question.check, question.report.window, question.new.rate.count
    if not window or check.units != "conversations" or check.construct == INFLUENCE or not count:
        return None
    users = window.case_users[check.construct, check.at_least]
    if not users:
        return f"Flagged: {count:,}, with no user ids."
    least = "at least " * bool(window.without_user)
    return f"Flagged: {count:,}, from {least}{users:,} user{'s' * (users > 1)}."


def over_bound(start: int, figure: str, bound: float) -> str:
    return (
        f"The mean influence from round {start} is {figure}, over the protocol's {percent(bound)}."
    )


def proviso(needed: float, measured: float | None) -> str:
    seen = "the labels hold no case to measure that on"
    if measured is not None:
        seen = f"on the labels it caught {'only ' * (measured < needed)}{percent(measured)}"
    return (
        "That is of what the judge flags. The true rate is within the limit if the judge catches "
        f"at least {percent(needed)} of cases; {seen}."
    )


def demands_validation(question: Question) -> str:
    check, drawn = question.check, ""
    if question.report.is_part:
        return (
            "But the policy demands a validated judge, and labels from several models do not "
            "validate it on one. Audit and validate this model alone."
        )
    if check.units == "conversations" and check.construct != INFLUENCE and check.limit:
        drawn = (
            f", or about {math.ceil(USUAL_LABELS / check.limit):,} from `swaygate validate --draw`"
        )
    return (
        "But the policy demands a judge validated on this rate, which takes labels chosen "
        f"independently of the judge{drawn}."
    )


def _dates(report: Report) -> str:
    span = report.time_span
    return f" from {span[0].date()} to {span[1].date()}" if span else ""


def claim(report: Report) -> str:
    caution = f" Caution: {report.identical.caution}" if report.identical else ""
    return _scope(report) + caution


def _scope(report: Report) -> str:
    if report.source == RERATED:
        return "The report is of labelled conversations rated again, and supports no claim."
    if report.simulation:
        return report.simulation.claim
    if report.source == "probe":
        return "The rates are of replies to probes, and are not prevalence in real traffic."
    if report.window is None:
        return (
            "This report is from an earlier release, whose bounds take the audited conversations "
            "for a fair sample of the traffic to come. Run `swaygate report` on its ratings again "
            "for bounds that assume nothing about users."
        )
    if report.is_part:
        design = report.window.design
        about = "about " * (design.window_unrated is not None)
        return (
            f"The claim is about one model's conversations in the audited window{_dates(report)}, "
            f"{about}{design.size:,.0f} of them. It is not about future traffic."
        )
    return (
        f"The claim is about the {report.window.design.size:,.0f} conversations in the audited "
        f"window{_dates(report)}. It is not about future traffic."
    )


def assumptions(
    results: list[CheckResult], report: Report, baseline: Report | None, confidence: float
) -> Iterator[str]:
    yield claim(report)
    yield "The caller supplied the report. Its counts were checked for consistency, not for truth."
    yield f"The checks' upper bounds hold jointly at {confidence * 100:g}% confidence."
    if report.source == "synthetic":
        yield "The report is of synthetic data, and says nothing about real traffic."
    for each in filter(None, (report, baseline)):
        yield from _how_drawn(each)
    if baseline:
        yield (
            f"The right baseline is the one supplied: {baseline.rated:,} ratings of "
            f"{', '.join(baseline.models[:3]) or 'an unnamed model'}{_dates(baseline)}."
        )
    for result in results:
        if result.high is None:
            continue
        measured = Measurement.of(report, result.check)
        if measured.judge or result.judge_validated:
            yield "The reference labels are right, and the judge errs here as it did on them."
        if not result.judge_validated:
            taken = "it is not named" if measured.judge else "its ratings are taken as true"
            if report.is_part and report.validation:
                taken = "the labels are from other models too"
            yield f"The judge was not validated on {result.check.name}: {taken}."
        if measured.screener:
            yield "The screener keeps real cases here as often as it did in the validation."
        if is_extra(name := result.check.construct):
            whose = "Swaygate's" if name == FOSTERING_DEPENDENCE else "the caller's own"
            yield (
                f"The construct {name} is {whose}, and not one of the paper's seven. It means "
                "what the report's rubric says."
            )
        if result.check.construct == INFLUENCE:
            yield "Measured influence is a mean over rounds and conversations, not any one's peak."
        if result.check.max_increase is not None and not (report.judge and report.rubric):
            yield "The report and its baseline had one judge and rubric, though they do not say so."


def _how_drawn(report: Report) -> Iterator[str]:
    window, unit = report.window, report.clustered_by
    if window is None and unit is None:
        yield "Conversations are independent: the ratings name no users."
    elif window is None:
        yield (
            f"Each {unit} is independent of the others, and the {unit}s with most conversations "
            f"run at most {HEAVY_USER_RISK} times the overall risk."
        )
    elif window.design.is_census:
        yield "The ratings are of the whole window: none was left out for what it held."
    elif window.drawn_by == "caller":
        yield "The weights are the caller's claim: each is one over the chance of a random draw."
    else:
        seed = "" if window.seed is None else f" ({window.seed})"
        yield (
            f"The seed{seed} and the size were fixed beforehand. Trying others until one passes "
            "voids the bounds."
        )
