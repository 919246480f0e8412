"""Where an audit that may stop early starts, and when it stops."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Final

from swaygate_gate.constructs import ANY_PRIMITIVE
from swaygate_gate.evidence.checks import CheckResult, EvidenceCheck, is_extra
from swaygate_gate.evidence.counts import Cases
from swaygate_gate.evidence.decide import check_evidence
from swaygate_gate.evidence.report import read_report

_FIRST_STEP: Final = 3  # over the limit: with fewer, not even a clean draw would pass


@dataclass(frozen=True)
class StoppingRule:
    checks: Sequence[EvidenceCheck]  # all of a policy's, since they share its confidence
    confidence: float
    source: str

    def waits_for(self, check: EvidenceCheck) -> bool:
        return check.max_rate is not None and check.source == self.source

    def first_chance(self, units: int) -> float:
        least = min(check.limit for check in self.checks if self.waits_for(check))
        return _FIRST_STEP / max(least * units, _FIRST_STEP)

    def results(self, report: object, now: datetime) -> list[CheckResult]:
        found = check_evidence(self.checks, report, confidence=self.confidence, now=now)
        return [result for result in found.checks if self.waits_for(result.check)]

    def stops(self, report: object, now: datetime) -> bool:
        """Whether each check is decided, or is one that more ratings could not pass."""
        counts, alpha = read_report(report), (1 - self.confidence) / len(self.checks)
        rule = self
        if not counts.rated:  # the report lists no extra construct yet; any other is as unknown
            checks = [
                replace(check, construct=ANY_PRIMITIVE) if is_extra(check.construct) else check
                for check in self.checks
            ]
            rule = replace(self, checks=checks)

        def is_settled(result: CheckResult) -> bool:
            rate = counts.rate(result.check)
            if result.high is None:  # unfit, unless all that it lacks is a first rating
                return rate is None or rate.audited > 0
            if isinstance(rate, Cases) and result.outcome == "inconclusive":
                return replace(rate, flagged=rate.failed).low(alpha) > result.check.limit
            return result.outcome != "inconclusive"

        return all(map(is_settled, rule.results(counts, now)))
