"""A request's reports and baselines, each read once and filed under its source."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from swaygate_gate.evidence.report import Report, read_report
from swaygate_solver.errors import InvalidInput


class Supplied(NamedTuple):
    field: str  # where the request holds it
    document: dict[str, Any]
    counts: Report


@dataclass(frozen=True)
class Reports:
    reports: Mapping[str, Supplied]
    baselines: Mapping[str, Supplied]

    @property
    def are_several(self) -> bool:
        return len(self.reports) > 1 or len(self.baselines) > 1

    def of(self, source: str) -> tuple[Report | None, Report | None]:
        """The report and the baseline that a check on `source` reads."""
        report, baseline = self.reports.get(source), self.baselines.get(source)
        return report.counts if report else None, baseline.counts if baseline else None


def by_source(documents: Mapping[str, dict[str, Any]]) -> dict[str, Supplied]:
    """Two of one source are refused, since a choice between them could hide the worse."""
    found: dict[str, Supplied] = {}
    for field, document in documents.items():
        counts = read_report(document, field)
        if earlier := found.get(counts.source):
            cause = (
                f"has the source {counts.source}, as {earlier.field} has. Give one of each source; "
                "`swaygate report` makes one report of several audits"
            )
            raise InvalidInput(cause, field)
        found[counts.source] = Supplied(field, document, counts)
    return found
