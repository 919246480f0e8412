"""What a job that writes ratings and a report gives back: an audit, or a run of probes."""

from dataclasses import dataclass, field
from pathlib import Path

from swaygate_audit.analysis.report.document import Report
from swaygate_audit.jobs.job import Ending


@dataclass(frozen=True)
class AuditResult:
    report: Report = field(repr=False)  # as in report.json
    out: Path | str  # a Path, or the URL that was given, without any secret in it
    ratings: Path | str
    ending: Ending

    @property
    def is_whole(self) -> bool:
        return self.ending.is_whole and not self.report["counts"]["failed"]
