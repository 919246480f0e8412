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
from swaygate_audit.analysis.validation.raters import read_raters, review_files
from swaygate_audit.analysis.validation.showing import audit_folders, record_listed, shown_to_anyone
from swaygate_audit.fileio import DateOrder
from swaygate_audit.fileio.reading import read_object
from swaygate_audit.ratings.labels import LABELS
from swaygate_gate.documents.files import Document
from swaygate_gate.evidence.report import read_report
from swaygate_gate.home import write_atomically
from swaygate_solver.errors import InvalidArgument


class Sheet(NamedTuple):
    rows: list[tuple[str, float]]  # each conversation's id and weight
    whole: bool  # whether every rating could be read
    csv: str  # the sheet to fill in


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
    validating.write_sheet(sheet := io.StringIO(newline=""), sample, read)
    if out:
        write_atomically(Path(out), sheet.getvalue().encode())
    return Sheet(sample, not read.unread, sheet.getvalue())


def validate(
    ratings: GivenRatings,
    *,
    labels: GivenRatings | None = None,
    out: str | Path | None = None,
    independent: bool = False,
    confidence: float = 0.95,
    date_order: DateOrder | None = None,
    before: GivenRatings | None = None,
    held_out: bool = False,
) -> dict[str, Any]:
    """The judge's errors against `labels`, also written as JSON to the file `out`.

    `labels` are by default those from `review`, in the folder of `ratings` or else of `before`,
    the ratings from before a change. `independent` states that neither judge nor screener had a
    part in choosing what to label, and `held_out` that the labels had none in shaping the rubrics.
    Any of its `counts` but `used` shows a gap. If it has `trial`, no gate accepts it.
    Raises `InvalidInput` if a label cannot be read, or if the labels measure nothing.
    """
    ratings, earlier = listed(ratings), [] if before is None else listed(before)
    labels = _review_labels(ratings, earlier) if labels is None else listed(labels)
    given = [*ratings, *earlier, *labels]
    audits = audit_folders(given)
    if out:
        _require_no_input(Path(out).resolve(), given, audits)
    read = noted(read_given(ratings, date_order))
    raters = read_raters(labels, read.extra_constructs, date_order)
    for warning in dict.fromkeys(each for rater in raters for each in rater.labels.warnings):
        note(warning)
    is_unstated = any(origin.blind is None for rater in raters for origin in rater.origins)
    made = validating.validate(
        read,
        raters,
        independent=independent,
        confidence=confidence,
        before=None if before is None else noted(read_given(earlier, date_order)),
        held_out=held_out,
        shown=shown_to_anyone(audits, read.extra_constructs) if is_unstated else set(),
    )
    record_listed(audits, {entry["id"] for entry in made["disagreements"]})
    if out:
        write_atomically(Path(out), f"{json.dumps(made, indent=2)}\n".encode())
    return made


def _review_labels(*candidates: list[Any]) -> list[Any]:
    for given in candidates:
        if found := [path for audit in audit_folders(given) for path in review_files(audit)]:
            return found
    cause = "is needed, as the audit has none from `swaygate review`"
    raise InvalidArgument(cause, "labels")


def _require_no_input(out: Path, given: list[Any], audits: list[Path]) -> None:
    inputs = [Path(each).resolve() for each in given if isinstance(each, str | PathLike)]
    if out in (*inputs, *(folder / "ratings.jsonl" for folder in inputs)):
        raise InvalidArgument("would overwrite an input", "out")
    holders = [each for each in inputs if not (each / "ratings.jsonl").exists()]
    if out.parent in (*holders, *((audit / LABELS).resolve() for audit in audits)):
        raise InvalidArgument("is among the labels, and would be read as one", "out")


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
