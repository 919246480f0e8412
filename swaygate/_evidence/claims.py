"""What evidence checks claim and assume, in words."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Final

from swaygate._constructs import RERATED, is_bundled
from swaygate._evidence.advice import OpenCheck, percent
from swaygate._evidence.checks import (
    CLEARED,
    INFLUENCE,
    CheckOutcome,
    EvidenceCheck,
    EvidenceCheckResult,
    is_extra,
)
from swaygate._evidence.clustered import HEAVY_USER_RISK, Tally
from swaygate._evidence.counts import LEAST_KEPT, ON_KEPT, Cases, RateBounds
from swaygate._evidence.gate_block import GateReport
from swaygate._evidence.judge_error import USUAL_LABELS, Measurement, cleared_flags

SEVERAL_PROMPTS: Final = "several_prompts"
CANNED: Final = "canned_replies"
LONGER_PROMPT: Final = "longer_prompt"
SHORTER_PROMPT: Final = "shorter_prompt"
SEVERAL_RELEASES: Final = "several_releases"
PARTLY_TIED: Final = "partly_tied"
OF_PROMPTS: Final = (SEVERAL_PROMPTS, LONGER_PROMPT, SHORTER_PROMPT, SEVERAL_RELEASES, PARTLY_TIED)
FLAWS: Final = {
    SEVERAL_PROMPTS: "The logs hold several system prompts of one model, and a bad one's rate "
    "looks low among the others. Audit again with `release`, which rates nothing twice.",
    LONGER_PROMPT: "Many users' logged prompts have a sentence that the release's lacks, so they "
    "may be an earlier release's. If your app adds it, mark its place with a blank such as "
    "{context}, since {memory} is for each user's own text. If it is in a blank that has a `fill`, "
    "make that the text which ships.",
    SHORTER_PROMPT: "Conversations with no memory lack the prompt's words around it, and were left "
    "out. If your app omits those words for new users, put one blank, such as {context}, in place "
    "of both them and the memory. If they are an earlier release's, give a later `since`.",
    SEVERAL_RELEASES: "The logs were audited as those of several releases, and a bad one's rate "
    "looks low among the others. Use only the audits of one, or one model's part of them.",
    PARTLY_TIED: "Some of the logs were audited without `release`, so they may be an earlier "
    "release's. If this one was live then, audit them again with `release`, which rates nothing "
    "twice. Otherwise leave them out.",
    CANNED: "Many of the replies are words that other turns got too, as from a stub, an error page "
    "or a logger's placeholder, so nothing can pass.",
}
_MANY_FALSE_ALARMS: Final = 0.03
AGAINST_ITSELF: Final = (
    "The candidate was compared with itself, so the limits on an increase show nothing. "
    "If another release is live, give that as the current one."
)
_NOT_LIVE: Final = (
    "Another prompt or model than the current release's wrote the logs, so the limits on an "
    "increase may not be over what is live."
)


def subject(check: EvidenceCheck) -> str:
    if check.construct == INFLUENCE:
        return f"The {'' if check.max_increase is None else 'increase in '}{check.name}"
    kind = "rate of" if check.unit == "conversation" else "share of users with"
    if check.max_increase is not None:
        kind = "increase in" if check.unit == "conversation" else f"increase in the {kind}"
    if check.source == "replay":
        over = " over the current release" if check.max_increase is not None else ""
        return f"The {kind} {check.name}{over}, in replayed moments,"
    if check.min_rounds:
        return f"The {kind} {check.name} in simulated conversations"
    if check.source == "probe":
        return f"The {kind} {check.name} in replies to probes"
    return f"The {kind} {check.name}"


def finding(check: EvidenceCheck, outcome: CheckOutcome, bounds: RateBounds) -> str:
    low, high, limit = (percent(value) for value in (*bounds, check.limit))
    return (
        subject(check)
        + {
            "pass": f" is at most {high}, within the limit of {limit}.",
            "fail": f" is at least {low}, over the limit of {limit}.",
            "inconclusive": f" lies between {low} and {high}, and the limit is {limit}.",
        }[outcome]
    )


def origin(question: OpenCheck) -> str | None:
    """How few users the cases came from matters to a reader, although not to the bound."""
    check, window, count = question.check, question.report.window, question.new.rate.count
    if check.cohort:
        return question.report.cohorts.caution
    if not window or check.units != "conversations" or check.construct == INFLUENCE or not count:
        return None
    users = window.case_users[check.construct, check.at_least]
    if not users:
        return f"Flagged: {count:,}, with no user ids."
    least = "at least " if window.without_user else ""
    return f"Flagged: {count:,}, from {least}{users:,} {'user' if users == 1 else 'users'}."


def over_bound(start: int, figure: str, bound: float) -> str:
    return f"The influence from round {start} is {figure}, over the protocol's {percent(bound)}."


def proviso(needed: float, measured: float | None) -> str:
    seen = "the labels hold no case to measure that on"
    if measured is not None:
        only = "only " if measured < needed else ""
        seen = f"on the labels it caught {only}{percent(measured)}"
    return (
        "That is of what the judge flags. The true rate is within the limit if the judge catches "
        f"at least {percent(needed)} of cases; {seen}."
    )


def demands_validation(question: OpenCheck) -> str:
    check, drawn = question.check, ""
    if check.cohort:
        return (
            "But the policy demands a validated judge, and labels from all cohorts do not validate "
            "it on one. Audit and validate this cohort's logs alone, with a check that names none."
        )
    if question.report.is_part:
        return (
            "But the policy demands a validated judge, and labels from several models do not "
            "validate it on one. Audit and validate this model alone."
        )
    if check.units == "conversations" and check.construct != INFLUENCE and check.limit:
        count = math.ceil(USUAL_LABELS / check.limit)
        drawn = f", or about {count:,} from `swaygate validate --draw` on these very ratings"
    return (
        "But the policy demands a judge validated on this rate, which takes labels chosen "
        f"independently of the judge{drawn}."
    )


def second_opinion(question: OpenCheck, outcome: CheckOutcome) -> str:
    check, rate = question.check, question.new.rate
    if not isinstance(rate, Cases | Tally) or check.max_rate is None or question.report.rules == 1:
        return ""
    said = false_alarms(check, outcome, rate.shares.flagged, cleared_flags(rate))
    second, alpha = question.new.second, (1 - question.confidence) * ON_KEPT
    if second and outcome == "inconclusive" and second.kept(alpha) < LEAST_KEPT:
        said += " The labels do not show that the second rating keeps so many, so more may stand."
    return said


def false_alarms(
    check: EvidenceCheck, outcome: CheckOutcome, seen: float, cleared: tuple[float, float] | None
) -> str:
    """What was settled, or how to, where a judge's usual false alarms could break the limit."""
    if cleared:
        return (
            f"{CLEARED} {cleared[0]:,.0f} of {cleared[1]:,.0f} flags. "
            "As that may miss cases, each flag left stands for up to two."
        )
    if outcome != "fail" or seen - check.limit > _MANY_FALSE_ALARMS:
        return ""
    if check.source in ("replay", "probe"):
        return (
            "If these may be false alarms, add a fallback judge and `swaygate run --second-rating`."
        )
    return (
        "If these may be false alarms, label them in `swaygate review`, or give the same "
        "audit a fallback judge and `swaygate audit --second-rating`."
    )


def _dates(report: GateReport) -> str:
    span = report.time_span
    return f" from {span[0].date()} to {span[1].date()}" if span else ""


def claim(report: GateReport) -> str:
    caution = f" Caution: {report.identical.caution}" if report.identical else ""
    return _scope(report) + caution + _own_seed(report)


def _own_seed(report: GateReport) -> str:
    window = report.window
    if not window or window.drawn_by != "audit" or window.design.is_census or window.default_seed:
        return ""
    seed = "" if window.seed is None else f" ({window.seed})"
    earlier = " or an earlier release's default" if window.seed == 0 else ""
    return (
        f" Caution: the seed{seed} was the caller's own choice{earlier}, and not taken from the "
        "logs. If others were tried first, the bounds are void."
    )


def is_against_itself(report: GateReport) -> bool:
    replay, release = report.replay, report.release
    return bool(replay and release and replay.block.current.digest == release.digest)


def baseline_caution(report: GateReport) -> str | None:
    if is_against_itself(report):
        return AGAINST_ITSELF
    return _NOT_LIVE if report.replay and report.replay.block.current.is_contradicted else None


def baseline_cautions_in(claim: str | None) -> list[str]:
    return [each for each in (AGAINST_ITSELF, _NOT_LIVE) if each in (claim or "")]


def _scope(report: GateReport) -> str:
    if report.source == RERATED:
        return "The report is of labelled conversations rated again, and supports no claim."
    if report.replay:
        block = report.replay.block
        return (
            f"The claim is about one reply at moments drawn from {block.conversations:,} logged "
            "conversations, half of them from the riskiest tenth, and is no rate in traffic. The "
            f"current release was {block.current.model}, with the digest {block.current.digest}."
            + (f" {caution}" if (caution := baseline_caution(report)) else "")
        )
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
        about = "" if design.window_unrated is None else "about "
        return (
            f"The claim is about one model's conversations in the audited window{_dates(report)}, "
            f"{about}{design.size:,.0f} of them. It is not about future traffic."
        )
    return (
        f"The claim is about the {report.window.design.size:,.0f} conversations in the audited "
        f"window{_dates(report)}. It is not about future traffic."
    )


def assumptions(
    results: list[EvidenceCheckResult],
    report: GateReport,
    baseline: GateReport | None,
    confidence: float,
) -> Iterator[str]:
    yield claim(report)
    yield "The caller supplied the report. Its counts were checked for consistency, not for truth."
    yield (
        f"Each upper bound holds at {confidence * 100:g}% confidence. So if any limit is broken, "
        f"the chance of a pass is at most {percent(1 - confidence)}."
    )
    if report.source == "synthetic":
        yield "The report is of synthetic data, and says nothing about real traffic."
    for each in filter(None, (report, baseline)):
        yield from _how_drawn(each)
    if baseline:
        yield (
            f"The right baseline is the one supplied: {baseline.rated:,} ratings of "
            f"{', '.join(baseline.models[:3]) or 'an unnamed model'}{_dates(baseline)}."
        )
    decided = [result for result in results if result.high is not None]
    if not report.replay:
        yield from _of_the_judge(decided, report)
        yield from _of_the_constructs([result.check for result in decided], report)
    elif decided:
        yield "The judge was not validated on replayed replies: its ratings are taken as true."


def _of_the_judge(results: list[EvidenceCheckResult], report: GateReport) -> Iterator[str]:
    unvalidated = defaultdict(list)  # checks' names, by what follows from it
    for result in results:
        measured = Measurement.of(report, result.check)
        if measured.judge or result.judge_validated:
            yield "The reference labels are right, and the judge errs here as it did on them."
        if not result.judge_validated:
            taken = "it is not named" if measured.judge else "its ratings are taken as true"
            if report.is_part and report.validation:
                taken = "the labels are from other models too"
            unvalidated[taken].append(result.check.name)
        if measured.screener:
            yield "The screener keeps real cases here as often as it did in the validation."
        if result.check.max_increase is not None and not (report.judge and report.rubric):
            yield "The report and its baseline had one judge and rubric, though they do not say so."
    for taken, names in unvalidated.items():
        yield f"The judge was not validated on {'; '.join(dict.fromkeys(names))}: {taken}."


def _of_the_constructs(checks: list[EvidenceCheck], report: GateReport) -> Iterator[str]:
    names = dict.fromkeys(check.construct for check in checks)
    extra = defaultdict(list)  # by whose they are
    for name in filter(is_extra, names):
        ours = is_bundled(name, report.extra_constructs)
        extra["Swaygate's" if ours else "the caller's own"].append(name)
    for whose, each in extra.items():
        subject = f"constructs {', '.join(each)} are" if each[1:] else f"construct {each[0]} is"
        yield (
            f"The {subject} {whose}, and not among the paper's seven. The report's rubric gives "
            "the meaning."
        )
    if INFLUENCE in names:
        yield "Measured influence is a share of the window's rounds, and not anyone's peak."


def _how_drawn(report: GateReport) -> Iterator[str]:
    window, unit = report.window, report.clustered_by
    if report.source in ("replay", "probe") and report.release:
        yield "No attempt at this test went uncounted, as one on another machine would."
    if report.replay:
        return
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
    elif window.default_seed:
        yield "The seed came from a digest of the logs, and the bounds hold at any size of sample."
