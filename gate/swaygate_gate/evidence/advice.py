"""What would decide a check that is inconclusive."""

import math
from dataclasses import replace
from typing import NamedTuple

from swaygate_gate.evidence.checks import INFLUENCE, EvidenceCheck
from swaygate_gate.evidence.clustered.tally import Tally
from swaygate_gate.evidence.drawn_labels import USUAL_LABELS, DrawnLabels
from swaygate_gate.evidence.judge_error import Measurement, least_caught
from swaygate_gate.evidence.planning import conversations_needed
from swaygate_gate.evidence.report import Report


class Question(NamedTuple):
    """One check, and what the reports know of its rate."""

    check: EvidenceCheck
    report: Report
    new: Measurement
    old: Measurement | None  # the baseline's, for an increase
    confidence: float
    checks: int  # in the policy, which share its error rate

    @property
    def alpha(self) -> float:
        return (1 - self.confidence) / self.checks

    @property
    def audited(self) -> float:
        """The units that the audit took, with those that its screener set aside."""
        is_of_lines = self.report.window and self.check.units == "conversations"
        return self.report.total if is_of_lines else self.new.rate.audited


def percent(fraction: float) -> str:
    return f"{fraction * 100:.4g}%"


def advise(question: Question, labels: DrawnLabels | None) -> tuple[int | None, str]:
    """About how many more of the check's units would decide, if any would, and a sentence."""
    check, rate, window = question.check, question.new.rate, question.report.window
    if obstacle := _obstacle(question, labels):
        return None, obstacle
    needed = _needed(question)
    if needed is None:
        return None, _why_none_would(question)
    more = max(needed - round(question.audited), math.ceil(question.audited / 10))
    unit = 10 ** max(len(str(more)) - 2, 0)
    more = -(-more // unit) * unit
    sides = "" if question.old is None else ", on each side,"
    basis = "the rates seen" if check.expected_rate is None else "the rate expected"
    advice = f"About {more:,} more {check.units}{sides} would likely decide at {basis}."
    if window and question.audited + more > rate.size:
        return more, f"{advice} That takes a longer window."
    if window and not window.one_look:
        return more, f"{advice} An audit that stopped at its budget goes on when it is run again."
    return more, advice + " Draw them all afresh, with a size fixed beforehand." * bool(window)


def _obstacle(question: Question, labels: DrawnLabels | None) -> str | None:
    """What more conversations would not mend."""
    check, new, window = question.check, question.new, question.report.window
    rate, shares = new.rate, new.rate.shares
    if shares.unsampled and new.screener is None:
        return (
            f"{percent(shares.unsampled)} of conversations were screened out or excluded with no "
            "rated sample, and count as the worst case. Rate a random share of them and give those "
            "ratings a `stratum` and a `weight`, or supply a measured screener recall."
        )
    if shares.failed > check.limit:
        fix = "Rate them again."
        if check.unit == "user":
            fix = "Every conversation of a user must be rated, with no screener, and name its user."
        return (
            f"Failures alone exceed the limit: {rate.unknown:,} failed or have no rating for it "
            f"({percent(shares.failed)}), and each counts as the worst case. {fix}"
        )
    if labels:
        return (
            f"The labels found cases that the judge missed, which count too. They tell as much as "
            f"{labels.count:,.0f} drawn at one chance; a rate at half the limit takes about "
            f"{math.ceil(USUAL_LABELS / max(check.limit, 1e-12)):,}, and one nearer to it more."
        )
    if window and window.design.bundle > 1 and check.unit != "user" and not window.design.is_census:
        return (
            f"Users were drawn, and one that was not may hold {window.design.bundle:,.0f} "
            "conversations. For this check, draw conversations instead."
        )
    return None


def _needed(question: Question) -> int | None:
    check, new, old, checks = question.check, question.new, question.old, question.checks
    shares, window = new.rate.shares, question.report.window
    rate = max(shares.estimate or 0, check.expected_rate or 0)
    before = (old.rate.shares.estimate or 0) if old else None
    to_fail = rate - (before or 0) > check.limit
    for table, column in ((new.judge, new.level), (new.screener, 1)):
        if table and not to_fail:  # as if the limit were on what is caught
            checks *= 2
            limit = check.limit * least_caught(
                new, table, column, (1 - question.confidence) / checks
            )
            check = replace(check, **{"max_increase" if old else "max_rate": limit})  # type: ignore[arg-type]
    screened_share = cluster_size = 1.0
    if isinstance(new.rate, Tally):
        cluster_size = max(new.rate.frame.squares / new.rate.frame.row_squares, 1)
    elif window and check.unit != "user" and check.construct != INFLUENCE:
        screened_share = question.report.screened_share
    return conversations_needed(
        check,
        rate,
        confidence=question.confidence,
        checks=checks,
        failure_rate=min(shares.failed, 1),
        cluster_size=cluster_size,
        screened_share=screened_share,
        baseline_rate=before,
        to_fail=to_fail,
    )


def _why_none_would(question: Question) -> str:
    check, new, old = question.check, question.new, question.old
    tables = [table for table in (new.judge, new.screener) if table and new.design != "weighted"]
    if any(not table.has_cases(new.level, new.level + 1) for table in tables):
        return (
            f"The validation has no case at exactly {check.at_least}, so how many of those are "
            "missed is unknown. Label some, or label a sample from `swaygate validate --draw`."
        )
    if new.judge or new.screener:
        return (
            "More conversations would not decide: the validation leaves too much doubt about what "
            "the judge or screener gets wrong. Label more cases, including borderline ones."
        )
    if new.rate.unknown or (old and old.rate.unknown):
        return "More conversations would not decide while failures count as the worst case."
    return "The rate seen is too near the limit for any practical sample to decide."
