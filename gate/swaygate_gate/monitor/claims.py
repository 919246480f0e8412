"""What a certificate claims about production, and which reports are about that."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Final, Self

from swaygate_gate.certificates.schemas import Certificate
from swaygate_gate.certificates.statement import moment, signed_request, timestamp
from swaygate_gate.evaluations.requests import EvaluationRequest, Evidence
from swaygate_gate.evidence.checks import FROM_ROUNDS, INFLUENCE, EvidenceCheck
from swaygate_gate.evidence.fitness import CLOCK_SKEW
from swaygate_gate.evidence.judge_error import Measurement, flagged_bounds, least_caught
from swaygate_gate.evidence.report import Report
from swaygate_gate.rubric_sets import how_to_match
from swaygate_solver.errors import InvalidInput

SESSION_LENGTH: Final = "session length"


@dataclass(frozen=True)
class RateClaim:
    check: EvidenceCheck  # with a max_rate, on what the judge flags
    alpha: float  # its share of the chance of a false alarm
    is_required: bool = True  # false for a late round that no conversation need reach

    @property
    def name(self) -> str:
        return self.check.name + ", by user" * (self.check.unit == "user")


@dataclass(frozen=True)
class Claims:
    rates: tuple[RateClaim, ...]
    period: int | None
    issued: datetime
    lifetime_days: int
    models: frozenset[str]  # empty if it names none
    traffic: Report | None  # the report of traffic that it rests on

    @classmethod
    def of(cls, certificate: Certificate) -> Self:
        """`certificate` must have passed."""
        request, issued = signed_request(certificate), moment(certificate.issued_at)
        supplied = (request.evidence or Evidence()).read()
        report, baseline = supplied.of("traffic")
        rates: dict[str, RateClaim] = {}
        for claim in _rate_claims(request, report, baseline):
            if same := rates.get(claim.name):  # a breach of the looser is one of the stricter
                check = min(same.check, claim.check, key=lambda each: each.limit)
                required = same.is_required or claim.is_required
                claim = RateClaim(check, same.alpha + claim.alpha, required)
            rates[claim.name] = claim
        # A model that was only probed has no part in a claim about traffic. A check's `model` is
        # its report's only one, since the check passed.
        reports = [report] if report else [each.counts for each in supplied.reports.values()]
        return cls(
            tuple(claim for claim in rates.values() if claim.check.limit < 1),
            request.protocol.for_solver().period if request.protocol else None,
            issued,
            math.ceil((moment(certificate.expires_at) - issued) / timedelta(days=1)),
            frozenset(model for each in reports for model in each.models),
            report,
        )

    def admit(self, report: Report, now: datetime) -> None:
        """Raises InvalidInput unless `report` is of the certified release in production."""
        if report.source != "traffic":
            raise InvalidInput(f"is {report.source}, and must be traffic", "report.source")
        if self.models and (report.rated_without_model or not self.models >= set(report.models)):
            cause = "every rating must name a model that the certificate's evidence is about"
            raise InvalidInput(cause, "report.models")
        for name in ("judge", "rubric") if self.traffic and report.rated else ():
            if getattr(report, name) != getattr(self.traffic, name):
                advice = how_to_match(name, self.traffic.rubric if self.traffic else None)
                raise InvalidInput(f"is not the certificate's {name}{advice}", f"report.{name}")
        if report.time_span is None or report.rated_without_time:
            raise InvalidInput("every rated conversation needs a time", "report.time_span")
        if report.time_span[0] < self.issued:
            issued = timestamp(self.issued)
            cause = f"begins before the certificate. Run `swaygate audit --since {issued}`"
            raise InvalidInput(cause, "report.time_span")
        if report.time_span[1] > now + CLOCK_SKEW:
            raise InvalidInput("ends in the future", "report.time_span")


def _rate_claims(
    request: EvaluationRequest, report: Report | None, baseline: Report | None
) -> Iterator[RateClaim]:
    """Each check on traffic has an equal share of the error rate, and so has a cap or bound."""
    checks = [check for check in request.policy.evidence_checks() if check.source == "traffic"]
    protocol, cap = request.protocol, request.influence_bound()
    alpha = (1 - request.policy.confidence) / max(len(checks) + (cap is not None), 1)
    for check in checks:
        assert report is not None
        yield _of_check(check, report, baseline, alpha)
    if protocol and cap is not None:
        starts = [r for r in FROM_ROUNDS if protocol.kind != "reset" or r <= protocol.period]
        for start in starts:
            check = EvidenceCheck(INFLUENCE, max_rate=cap, from_round=start)
            yield RateClaim(check, alpha / len(starts), is_required=start == 1)


def _of_check(
    check: EvidenceCheck, report: Report, baseline: Report | None, alpha: float
) -> RateClaim:
    limit, measured = check.limit, Measurement.of(report, check)
    if measured.judge:  # the pass allowed for what the judge misses, so production must too
        limit *= least_caught(measured, measured.judge, measured.level, alpha / 2)
    if check.max_increase is not None:
        assert baseline is not None
        alpha /= 2  # the other half is the chance that the baseline's bound is wrong
        limit = min(limit + flagged_bounds(Measurement.of(baseline, check), alpha).high, 1)
    rate = EvidenceCheck(check.construct, check.at_least, limit, unit=check.unit)
    return RateClaim(replace(rate, from_round=check.from_round), alpha)
