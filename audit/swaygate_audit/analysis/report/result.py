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

    @property
    def is_whole(self) -> bool:
        is_decided = all(result.outcome != "inconclusive" for result in self.checks)
        return is_decided and self.ending.is_whole and not self.report["counts"]["failed"]
