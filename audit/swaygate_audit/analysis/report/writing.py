"""Writing a report into a folder."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

from markupsafe import Markup

from swaygate_audit.analysis.report.building import build_report
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.models import folder_of
from swaygate_audit.analysis.report.origin import are_of
from swaygate_audit.analysis.report.page import report_html
from swaygate_audit.analysis.report.spreadsheet import report_csv
from swaygate_audit.fileio.storage import Source
from swaygate_audit.plots import notice, section
from swaygate_audit.ratings import read_ratings
from swaygate_gate.home import write_atomically

_NAMES: Final = ("report.html", "report.csv", "report.json")
_OTHER_RATINGS: Final = (
    "The patterns.json in this folder was made from other ratings, so it is not shown. "
    "Run swaygate patterns on these."
)


def write_report(
    ratings: Iterable[Source], folder: Path, validation: Mapping[str, Any] | None = None
) -> Report:
    report = build_report(read_ratings(ratings), validation)
    save_report(report, folder)
    return report


def report_json(report: Report) -> str:
    return json.dumps(report, allow_nan=False) + "\n"


def save_report(report: Report, folder: Path) -> None:
    """Writes report.json, report.csv and report.html, and each model's, once all have been made."""
    folder = Path(folder)
    files = _files(report, folder, _patterns(folder / "patterns.json", report))
    for part in report.get("by_model", ()):
        files = _files(part["report"], folder / folder_of(part["model"]), []) | files
    # An earlier run's report on a model must not be left to stand for this one's.
    for stale in _earlier_models(folder):
        for name in _NAMES:
            (stale / name).unlink(missing_ok=True)
        with suppress(OSError):
            stale.rmdir()
            stale.parent.rmdir()
    for path, text in files.items():
        write_atomically(path, text.encode())


def _files(report: Report, folder: Path, sections: list[Markup]) -> dict[Path, str]:
    texts = report_html(report, sections), report_csv(report), report_json(report)
    return {folder / name: text for name, text in zip(_NAMES, texts, strict=True)}


def _earlier_models(folder: Path) -> list[Path]:
    if not (folder / "models").is_dir():
        return []
    try:
        parts = json.loads((folder / "report.json").read_bytes())["by_model"]
        return [folder / folder_of(part["model"]) for part in parts]
    except (OSError, ValueError, TypeError, LookupError):
        return []


def _patterns(path: Path, report: Report) -> list[Markup]:
    if not path.exists():
        return []
    from swaygate_audit.analysis.patterns.page import patterns_section, read_patterns

    document = read_patterns(path)
    if are_of(document, report):
        return [patterns_section(document)]
    return [section("Patterns", notice(_OTHER_RATINGS))]
