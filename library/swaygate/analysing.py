"""Reporting on ratings, validating their judge, and comparing two sets of them.

Ratings are a file, a URL or an audit's folder, a list of those, or a list of `Rating` dicts.
One that cannot be read counts as failed. `date_order` settles dates such as 01/02/2025.
"""

import io
import json
from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

from swaygate.notes import note
from swaygate.rating_reading import GivenRatings, listed, noted, read_given
from swaygate_audit.analysis import comparison, validation as validating
from swaygate_audit.analysis.report import Report, build_model_reports, build_report, save_report
from swaygate_audit.fileio import DateOrder
from swaygate_audit.fileio.reading import read_object
from swaygate_gate.documents.files import Document
from swaygate_gate.evidence.report import read_report
from swaygate_gate.home import write_atomically
from swaygate_solver.errors import InvalidArgument


class Sheet(NamedTuple):
    rows: list[tuple[str, float]]  # each conversation's id and weight
    whole: bool  # whether every rating could be read


def report(
    ratings: GivenRatings,
    *,
    out: str | Path | None = None,
    validation: Document | None = None,
    seed: int = 0,
    date_order: DateOrder | None = None,
    by: str | Sequence[str] | None = None,
) -> Report:
    """The report on `ratings`, as report.json holds it. Its `counts` say how many failed.

    The folder `out` gets report.json, report.html and report.csv. `validation`, from `validate`,
    adds rates corrected for the judge's errors. `seed` fixes the bootstrap. `by` is "week", for
    weekly trends, or "model", for a report on each in `by_model` and under `out`/models, or both.
    Raises `InvalidInput` if no rating can be read, or if the validation is of another judge.
    """
    if seed < 0:
        raise InvalidArgument("must be 0 or more", "seed")
    if out and Path(out).exists() and not Path(out).is_dir():
        raise InvalidArgument("this is a file; name a folder", "out")
    splits = [by] if isinstance(by, str) else list(by or ())
    if any(split not in ("model", "week") for split in splits):
        raise InvalidArgument("must be model or week", "by")
    measured = None if validation is None else read_object(validation, dict)
    build = build_model_reports if "model" in splits else build_report
    read = noted(read_given(ratings, date_order))
    made = build(read, measured, seed=seed, period="week" if "week" in splits else "month")
    if out:
        save_report(made, Path(out))
    return made


def draw(
    ratings: GivenRatings,
    size: int,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    date_order: DateOrder | None = None,
    max_rate: float | None = None,
) -> Sheet:
    """The ids and weights of `size` conversations to label.

    The new file `out` gets them as a CSV sheet, to be filled in and given to `validate`. A note
    says what they can show, and how many a limit of `max_rate` needs.
    Raises `InvalidInput` if `out` exists, or if every rating failed.
    """
    if seed < 0:
        raise InvalidArgument("must not be negative", "seed")
    if max_rate is not None and not 1e-9 <= max_rate <= 1:
        raise InvalidArgument("must be a fraction above 0 and at most 1", "max_rate")
    if out and Path(out).exists():
        raise InvalidArgument(f"{out} exists and may hold labels; name a new file", "out")
    read = noted(read_given(ratings, date_order))
    sample = validating.draw_sample(read, size, seed)
    note(validating.labels_advice(read, sample, max_rate))
    if out:
        validating.write_sheet(sheet := io.StringIO(newline=""), sample)
        write_atomically(Path(out), sheet.getvalue().encode())
    return Sheet(sample, not read.unread)


def validate(
    ratings: GivenRatings,
    *,
    labels: GivenRatings,
    out: str | Path | None = None,
    independent: bool = False,
    confidence: float = 0.95,
    date_order: DateOrder | None = None,
) -> dict[str, Any]:
    """The judge's errors against `labels`, also written as JSON to the file `out`.

    `independent` states that neither judge nor screener had a part in choosing what to label.
    Any of its `counts` but `used` shows a gap.
    Raises `InvalidInput` if a label cannot be read, or if the labels measure nothing.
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
    return made


def compare(
    candidate: GivenRatings,
    baseline: GivenRatings,
    *,
    allow_mismatch: bool = False,
    confidence: float = 0.95,
    date_order: DateOrder | None = None,
) -> dict[str, Any]:
    """The change in every rate from `baseline` to `candidate`.

    Either may be a report, but only ratings can be paired, which gives tighter intervals.
    Raises `InvalidInput` for sides with different judges or rubrics, unless `allow_mismatch`.
    """
    sides = _side(candidate, "candidate", date_order), _side(baseline, "baseline", date_order)
    return comparison.compare(*sides, allow_mismatch=allow_mismatch, confidence=confidence)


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
