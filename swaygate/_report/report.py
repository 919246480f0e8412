"""Reporting on ratings, and writing the report into a folder."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from markupsafe import Markup

from swaygate._io.arguments import gathered
from swaygate._io.documents import Document
from swaygate._io.home import write_atomically
from swaygate._io.records import read_object
from swaygate._io.storage import Location
from swaygate._io.values import DateOrder
from swaygate._models.checkpoints import DiskStore
from swaygate._policy.model_parts import PARTS_FILE, parts_document
from swaygate._ratings.assemble import RepeatedId
from swaygate._ratings.labels import audit_folders
from swaygate._ratings.read import GivenRatings, noted, read_given, read_ratings
from swaygate._ratings.settled import labels_digests, labels_in, record_audits, settled
from swaygate._report.build import build_model_reports, build_report, folder_of, gate_parts
from swaygate._report.charts import notice, section
from swaygate._report.document import Report
from swaygate._report.earlier import ASIDE, NAMES, earlier_models, withdrawing_first
from swaygate._report.page import report_html
from swaygate._report.patterns import PATTERNS_FILE, patterns_section, read_patterns
from swaygate._report.people import read_files, save_people, share_user_key
from swaygate._report.provenance import patterns_match_report
from swaygate._report.summary import report_csv
from swaygate_solver.errors import InvalidArgument

_OTHER_RATINGS: Final = (
    "The patterns.json in this folder was made from other ratings, so it is not shown. "
    "Run swaygate patterns on these."
)
_LAST_ALONE: Final = (
    "This report is of the last audit alone: the audits share ids, so their rates cannot be "
    "pooled. The list of people covers them all."
)


def write_report(
    ratings: Iterable[Location], folder: Path, validation: Mapping[str, Any] | None = None
) -> Report:
    read = settled(read_ratings(ratings), labels := labels_in([folder]))
    report = build_report(read, validation)
    if digests := labels_digests(labels):
        report["labels_digests"] = digests
    save_report(report, folder)
    _save_parts(report, gate_parts(read, validation), folder)
    return report


def _save_parts(report: Report, parts: dict[str, Any], folder: Path) -> None:
    if parts:
        text = json.dumps(parts_document(report, parts), allow_nan=False)
        write_atomically(folder / PARTS_FILE, text.encode(), private=True)


def report_json(report: Report) -> str:
    return json.dumps(report, allow_nan=False) + "\n"


def save_report(report: Report, folder: Path) -> None:
    """Writes report.json, report.csv and report.html, and each model's, once all have been made."""
    files = _files(report, folder, _patterns(folder / PATTERNS_FILE, report))
    for part in report.get("by_model", ()):
        files = _files(part["report"], folder / folder_of(part["model"]), []) | files
    # An earlier run's report on a model must not be left to stand for this one's.
    for stale in (folder / model for model in earlier_models(DiskStore(folder))):
        for name in NAMES:
            (stale / name).unlink(missing_ok=True)
            (stale / f"{name}{ASIDE}").unlink(missing_ok=True)
        with suppress(OSError):
            stale.rmdir()
            stale.parent.rmdir()
    for path, text in files.items():
        write_atomically(path, text.encode())
    if not report["counts"]["failed"]:  # or the run went wrong, and the earlier one may be wanted
        for name in NAMES:
            (folder / f"{name}{ASIDE}").unlink(missing_ok=True)


def _files(report: Report, folder: Path, sections: list[Markup]) -> dict[Path, str]:
    texts = report_html(report, sections), report_csv(report), report_json(report)
    return {folder / name: text for name, text in zip(NAMES, texts, strict=True)}


def _patterns(path: Path, report: Report) -> list[Markup]:
    if not path.exists():
        return []
    document = read_patterns(path)
    if patterns_match_report(document, report):
        return [patterns_section(document)]
    return [section("Patterns", notice(_OTHER_RATINGS))]


@withdrawing_first
def report(
    ratings: GivenRatings,
    *,
    out: str | Path | None = None,
    validation: Document | None = None,
    seed: int = 0,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    by: str | Sequence[str] | None = None,
) -> Report:
    """The report on `ratings`, as report.json holds it. Its `counts` say how many failed.

    Args:
        ratings: Files of JSON Lines, CSV or Parquet, audits' folders, or Python dicts. Labels
            from `swaygate review` beside them settle failures and false alarms.
        out: A folder for report.html, report.json and report.csv.
        validation: The result of `swaygate validate`, for rates corrected for the judge's errors.
        seed: Fixes the bootstrap bands.
        date_order: How to read a date such as 01/02/2025.
        encoding: That of files which are not UTF-8, such as cp1252.
        by: "week", for weekly trends, or "model", for a report on each model, or both. Those
            reports are in `by_model`, and in the folder `out`/models. "user" lists people, worst
            first, in private/people.csv within `out`, or else within the last audit's folder.

    Raises:
        InvalidInput: No rating can be read, or the validation is of another judge.
    """
    if seed < 0:
        raise InvalidArgument("must be 0 or more", "seed")
    if out and Path(out).exists() and not Path(out).is_dir():
        raise InvalidArgument("this is a file; name a folder", "out")
    splits = [by] if isinstance(by, str) else list(by or ())
    if any(split not in ("model", "user", "week") for split in splits):
        raise InvalidArgument("must be user, model or week", "by")
    measured = None if validation is None else read_object(validation, dict)
    build = build_model_reports if "model" in splits else build_report
    given = gathered(ratings)
    audits, cautions = audit_folders(given), []
    if "user" in splits:
        if not (out or audits):
            raise InvalidArgument("is needed with `by` user, for private/people.csv", "out")
        save_people(read_files(given, date_order, encoding), Path(out or audits[-1]))
    try:
        read = read_given(given, date_order, encoding)
    except RepeatedId:
        if "user" not in splits:
            raise
        read, cautions = read_given(given[-1:], date_order, encoding), [_LAST_ALONE]
    labels = [labels_in([audit]) for audit in audits]
    read = replace(settled(noted(read), *labels), users_match=share_user_key(audits))
    made = build(read, measured, seed=seed, period="week" if "week" in splits else "month")
    made["cautions"] += cautions
    reports = [made, *(part["report"] for part in made.get("by_model", ()))]
    if digests := labels_digests(*labels):
        for each in reports:
            each["labels_digests"] = digests
    if out:
        if audits:
            record_audits(audits, reports, Path(out))
        save_report(made, Path(out))
        if "by_model" not in made:
            _save_parts(made, gate_parts(read, measured), Path(out))
    return made
