"""From ratings to a report: rates, breakdowns and the counts that a gate needs."""

from swaygate_audit.analysis.report.building import (
    build_model_reports,
    build_report,
    report_from_mappings,
)
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.summary import summary_lines
from swaygate_audit.analysis.report.writing import save_report, write_report

__all__ = [
    "Report",
    "build_model_reports",
    "build_report",
    "report_from_mappings",
    "save_report",
    "summary_lines",
    "write_report",
]
