"""What a job that writes ratings and a report gives back: an audit, or a run of probes."""

from dataclasses import dataclass, field
from pathlib import Path

from swaygate_audit.analysis.report.document import Report
from swaygate_audit.jobs.job import Ending
from swaygate_gate.evidence.checks import CheckResult


@dataclass(frozen=True)
class AuditResult:
    report: Report = field(repr=False)  # as in report.json
    out: Path | str  # a Path, or the URL that was given, without any secret in it
    ratings: Path | str
    ending: Ending
    checks: tuple[CheckResult, ...] = ()  # those that `until_decided` waited for
    missing: tuple[str, ...] = ()  # the ids that `only` names and the logs lack

    @property
    def is_whole(self) -> bool:
        is_decided = all(result.outcome != "inconclusive" for result in self.checks)
        has_gaps = self.missing or self.report["counts"]["failed"]
        return is_decided and self.ending.is_whole and not has_gaps
