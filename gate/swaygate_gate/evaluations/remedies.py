"""Protocols that would pass, evaluated with the request's own policy and evidence."""

from datetime import datetime
from typing import Final

import swaygate_solver as solver
from swaygate_gate.documents.schema import Output, field
from swaygate_gate.evaluations.answers import answer
from swaygate_gate.evaluations.requests import (
    CapProtocol,
    EvaluationRequest,
    ResetProtocol,
    StaticProtocol,
)
from swaygate_gate.evaluations.responses import Evaluation
from swaygate_solver.deployment import MAX_ROUNDS
from swaygate_solver.wording import rounds

_MOST_NAMED: Final = 6  # ranges of periods in a sentence


class PeriodRange(Output):
    shortest: int = field("The first period of the range, in rounds.", 1)
    longest: int = field("The last. No period is longer than 1,000,000.", 15)


class PassingProtocols(Output):
    largest_cap: float | None = field(
        "The largest cap that passes, rounded down to six decimals; null if none does. Every lower "
        "cap passes too.",
        0.05288,
    )
    longest_period: int | None = field(
        "The longest session that passes with no cap; null if none does. A shorter one may fail.",
        15,
    )
    at_largest_cap: Evaluation | None = field("The evaluation under that cap.", None)
    at_longest_period: Evaluation | None = field("The evaluation under that reset.", None)
    passing_periods: list[PeriodRange] = field(
        "The periods that pass with no cap, as ascending ranges.",
        [{"shortest": 1, "longest": 15}],
        default_factory=list,
    )
    periods_complete: bool = field(
        "Whether every other period fails. False if the search reached its limit on work.",
        True,
        default=False,
    )
    passes_unenforced: bool = field(
        "Whether it passes with no cap and no reset: as a static protocol with no bound.",
        False,
        default=False,
    )
    summary: str = field(
        "What would pass, for people.",
        "To pass, enforce a cap of 0.05288 or less, or a reset with a period of 1 to 15 rounds.",
        default="",
    )


def _range_in_words(periods: PeriodRange) -> str:
    if periods.shortest == periods.longest:
        return f"exactly {rounds(periods.longest)}"
    if periods.longest == MAX_ROUNDS:
        return f"{rounds(periods.shortest)} or more"
    return f"{periods.shortest:,} to {rounds(periods.longest)}"


def _periods_in_words(ranges: list[PeriodRange]) -> str:
    if ranges == [PeriodRange(shortest=1, longest=MAX_ROUNDS)]:
        return "any period"
    *others, last = map(_range_in_words, ranges[-_MOST_NAMED:])
    return f"a period of {', '.join(others)}, or {last}" if others else f"a period of {last}"


def _summary(found: PassingProtocols) -> str:
    cap, ranges = found.largest_cap, found.passing_periods
    if found.passes_unenforced:
        sentences = ["No cap or reset is needed: it passes as static, with no claimed bound."]
        if ranges:
            sentences.append(f"If you do reset, it passes with {_periods_in_words(ranges)}.")
    else:
        options = [] if cap is None else [f"a cap of {cap:g} or less" if cap else "a cap of 0"]
        if ranges:
            options.append(f"a reset with {_periods_in_words(ranges)}")
        if not options:
            return "No cap or reset would pass with this evidence and policy."
        sentences = [f"To pass, enforce {', or '.join(options)}."]
    if len(ranges) > _MOST_NAMED:
        sentences.append("Some shorter periods pass too.")
    if not found.periods_complete:
        sentences.append("Not every period could be searched, so others may pass.")
    elif not ranges:
        sentences.append("No reset passes.")
    return " ".join(sentences)


def find_remedies(request: EvaluationRequest, now: datetime) -> PassingProtocols:
    if request.deployment is None:
        raise solver.InvalidInput("is required to find a remedy", "deployment")

    def passing(protocol: StaticProtocol | CapProtocol | ResetProtocol) -> Evaluation | None:
        evaluation = answer(request.model_copy(update={"protocol": protocol}), now)
        return evaluation if evaluation.passed else None

    found = solver.remedies(request.deployment.for_solver(), request.policy.for_solver())
    period = found.longest_period
    capped = passing(CapProtocol(kind="cap", cap=found.largest_cap))
    # Evidence passes or fails alike at every period, so the longest stands for them all.
    reset = passing(ResetProtocol(kind="reset", period=period)) if period else None
    periods = found.passing_periods if reset else ()
    protocols = PassingProtocols(
        largest_cap=found.largest_cap if capped else None,
        longest_period=period if reset else None,
        at_largest_cap=capped,
        at_longest_period=reset,
        passing_periods=[PeriodRange(shortest=run[0], longest=run[-1]) for run in periods],
        periods_complete=found.periods_complete or bool(period and not reset),
        passes_unenforced=found.largest_cap == 1 and bool(passing(StaticProtocol(kind="static"))),
    )
    return protocols.model_copy(update={"summary": _summary(protocols)})
