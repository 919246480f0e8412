"""Writing a report into a folder."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from markupsafe import Markup

from swaygate_audit.analysis.report.building import build_report
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.page import report_html
from swaygate_audit.analysis.report.spreadsheet import report_csv
from swaygate_audit.fileio.storage import Source
from swaygate_audit.ratings import read_ratings
from swaygate_gate.home import write_atomically


def write_report(
    ratings: Iterable[Source], folder: Path, validation: Mapping[str, Any] | None = None
) -> Report:
    report = build_report(read_ratings(ratings), validation)
    save_report(report, folder)
    return report


def report_json(report: Report) -> str:
    return json.dumps(report, allow_nan=False) + "\n"


def save_report(report: Report, folder: Path) -> None:
    """Writes report.json, report.csv and report.html, once all three have been made."""
    files = {
        "report.html": report_html(report, _patterns(Path(folder) / "patterns.json")),
        "report.csv": report_csv(report),
        "report.json": report_json(report),
    }
    for name, text in files.items():
        write_atomically(Path(folder) / name, text.encode())


def _patterns(path: Path) -> list[Markup]:
    """None that were found before the ratings beside them were written: those are of other logs."""
    ratings = path.with_name("ratings.jsonl")
    if not path.exists() or (ratings.exists() and ratings.stat().st_mtime > path.stat().st_mtime):
        return []
    from swaygate_audit.analysis.patterns.page import patterns_section, read_patterns

    return [patterns_section(read_patterns(path))]
