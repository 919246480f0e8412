"""Reporting on ratings, validating their judge, and comparing two sets of them.

Ratings are a file, a URL or an audit's folder, a list of those, or a list of `Rating` dicts.
One that cannot be read counts as failed. `date_order` settles dates such as 01/02/2025.
Each function raises `InvalidInput`, or `Unavailable` if a URL cannot be reached.
"""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Generic, TypeVar

from swaygate.notes import note
from swaygate.rating_reading import GivenRatings, listed, noted, read_given
from swaygate_audit.analysis import comparison, validation as validating
from swaygate_audit.analysis.report import Report, build_report, save_report
from swaygate_audit.fileio import DateOrder
from swaygate_audit.fileio.reading import read_object
from swaygate_gate.documents.files import Document
from swaygate_gate.evidence.report import read_report
from swaygate_gate.home import write_atomically
from swaygate_solver.errors import InvalidArgument

T = TypeVar("T")


@dataclass(frozen=True)
class Analysed(Generic[T]):
    value: T
    whole: bool  # false if something could not be read or rated, for which the command exits 3


def report(
    ratings: GivenRatings,
    *,
    out: str | Path | None = None,
    validation: Document | None = None,
    seed: int = 0,
    date_order: DateOrder | None = None,
) -> Analysed[Report]:
    """The report on `ratings`, which is whole if none failed and no log was cut short.

    The folder `out` gets report.json, report.html and report.csv. `validation`, from `validate`,
    adds rates corrected for the judge's errors. `seed` fixes the bootstrap.
    """
    if seed < 0:
        raise InvalidArgument("must be 0 or more", "seed")
    if out and Path(out).exists() and not Path(out).is_dir():
        raise InvalidArgument("this is a file; name a folder", "out")
    measured = None if validation is None else read_object(validation, dict)
    made = build_report(noted(read_given(ratings, date_order)), measured, seed=seed)
    if out:
        save_report(made, Path(out))
    return Analysed(made, not (made["counts"]["failed"] or made["lost_files"]))


def draw(
    ratings: GivenRatings,
    size: int,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    date_order: DateOrder | None = None,
) -> Analysed[list[tuple[str, float]]]:
    """The ids and weights of `size` conversations to label. Whole if every rating was read.

    The new file `out` gets them as a CSV sheet, to be filled in and given to `validate`.
    """
    if seed < 0:
        raise InvalidArgument("must not be negative", "seed")
    if out and Path(out).exists():
        raise InvalidArgument(f"{out} exists and may hold labels; name a new file", "out")
    read = noted(read_given(ratings, date_order))
    sample = validating.draw_sample(read, size, seed)
    if out:
        validating.write_sheet(sheet := io.StringIO(newline=""), sample)
        write_atomically(Path(out), sheet.getvalue().encode())
    return Analysed(sample, not read.unread)


def validate(
    ratings: GivenRatings,
    *,
    labels: GivenRatings,
    out: str | Path | None = None,
    independent: bool = False,
    confidence: float = 0.95,
    date_order: DateOrder | None = None,
) -> Analysed[dict[str, Any]]:
    """The judge's errors against `labels`, also written as JSON to the file `out`.

    `independent` states that neither judge nor screener had a part in choosing what to label.
    It is whole if every rating was read, and every label has a rating that did not fail.
    """
    ratings, labels = listed(ratings), listed(labels)
    inputs = [Path(x).resolve() for x in (*ratings, *labels) if isinstance(x, str | PathLike)]
    if out and Path(out).resolve() in (*inputs, *(folder / "ratings.jsonl" for folder in inputs)):
        raise InvalidArgument("would overwrite an input", "out")
    read, truth = (
        noted(read_given(ratings, date_order)),
        read_given(labels, date_order, partial=True),
    )
    for warning in truth.warnings:
        note(warning)
    made = validating.validate(read, truth, independent=independent, confidence=confidence)
    if out:
        write_atomically(Path(out), f"{json.dumps(made, indent=2)}\n".encode())
    gaps = (count for name, count in made["counts"].items() if name != "used")
    return Analysed(made, not (read.unread or any(gaps)))


def compare(
    candidate: GivenRatings,
    baseline: GivenRatings,
    *,
    allow_mismatch: bool = False,
    confidence: float = 0.95,
    date_order: DateOrder | None = None,
) -> Analysed[dict[str, Any]]:
    """The change in every rate from `baseline` to `candidate`. Whole if both their reports are.

    Either may be a report, but only ratings can be paired, which gives tighter intervals.
    Sides with different judges or rubrics are refused, unless `allow_mismatch`.
    """
    sides = _side(candidate, "candidate", date_order), _side(baseline, "baseline", date_order)
    made = comparison.compare(*sides, allow_mismatch=allow_mismatch, confidence=confidence)
    return Analysed(made, not any(side.report.failed or side.report.lost_files for side in sides))


def _side(given: GivenRatings, name: str, date_order: DateOrder | None) -> comparison.Side:
    if isinstance(given, Mapping):
        side = comparison.Side(read_report(given, name))
    elif isinstance(given, str | PathLike):
        side = comparison.read_side(fspath(given), name, date_order)
    else:
        side = comparison.Side.of(read_given(given, date_order))
    if side.ratings:
        noted(side.ratings)
    return side
