"""Estimating a deployment's parameters from rated rounds."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swaygate.arguments import Place
from swaygate.notes import note
from swaygate.rating_reading import GivenRatings, noted, read_given
from swaygate_audit.analysis import calibration
from swaygate_audit.analysis.calibration import Options, read_paired_cost, read_validation
from swaygate_audit.analysis.calibration.influence import measured_influence
from swaygate_audit.fileio import DateOrder
from swaygate_audit.fileio.reading import read_object
from swaygate_gate.documents.files import Document
from swaygate_gate.home import write_atomically
from swaygate_solver.deployment import Parameter

CAP_REQUEST = "cap-request.json"


@dataclass(frozen=True)
class Calibration:
    document: dict[str, Any]
    """The content of calibration.json: the intervals under `deployment`, and any `reasons`."""
    request: dict[str, Any]
    """A request for `check`. It lacks a protocol, and γ and H unless they were stated."""
    usable: bool
    whole: bool
    """Whether every rating could be read."""
    cap_request: dict[str, Any] | None = None
    """If it is not usable, a request for the cap that measured influence supports."""


def calibrate(
    ratings: GivenRatings,
    *,
    exact_marks: bool = False,
    validation: Document | None = None,
    randomised: bool = False,
    by: str | None = None,
    stated: Mapping[str, Parameter | Mapping[str, float]] | None = None,
    best_of_n: Document | None = None,
    approval_units: str | None = None,
    cost_units: str | None = None,
    confidence: float = 0.95,
    out: Place | None = None,
    date_order: DateOrder | None = None,
) -> Calibration:
    """Intervals for the parameters, from `ratings` with rounds: files, folders or dicts.

    Give the marks' error rates in `validation`, or declare `exact_marks`. `stated` holds what is
    known already, as numbers or `{"low", "high"}` dicts, and `best_of_n` supplies the cost.
    `out` is a folder for the files. docs/calibration.md explains the other arguments.

    Ratings that cannot support the model give a result that is not `usable`. Raises
    `InvalidInput` for a bad argument or file, for mixed units, and if no rating has rounds.
    """
    options = Options(
        exact_marks=exact_marks,
        validation=None if validation is None else read_object(validation, read_validation),
        randomised=randomised,
        confidence=confidence,
        by=by,
        stated=stated or {},
        paired_cost=None if best_of_n is None else read_object(best_of_n, read_paired_cost),
        approval_units=approval_units,
        cost_units=cost_units,
    )
    read = noted(read_given(ratings, date_order))
    document = calibration.calibrate(read, options)
    request = calibration.request_for(document)
    cap_request = None
    if not document["usable"] and (measured := measured_influence(read, document)):
        document["influence"], cap_request = measured
    made = Calibration(document, request, document["usable"], not read.unread, cap_request)
    if out is not None:
        _write(made, Path(out))
    return made


def _write(made: Calibration, folder: Path) -> None:
    from swaygate_audit.analysis.calibration.page import calibration_page  # slow to import

    document, request = made.document, made.request
    (folder / CAP_REQUEST).unlink(missing_ok=True)  # an earlier run's would pass for this one's
    if made.cap_request:
        write_atomically(folder / CAP_REQUEST, f"{json.dumps(made.cap_request)}\n".encode())
    for name, text in {
        "calibration.json": json.dumps(document, indent=2, allow_nan=False) + "\n",
        "calibration.html": calibration_page(document),
        "request.json": json.dumps(request, indent=2, allow_nan=False) + "\n",
    }.items():
        write_atomically(folder / name, text.encode(errors="backslashreplace"))
    if request["deployment"] != document["deployment"]:
        note("the request's decay_rate is lowered so that η + δ ≤ 1")
