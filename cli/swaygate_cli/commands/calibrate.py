import argparse
import json
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from swaygate_audit.analysis.calibration import (
    Options,
    calibrate,
    read_paired_cost,
    read_validation,
    request_for,
)
from swaygate_audit.analysis.calibration.options import COHORTS
from swaygate_audit.analysis.calibration.summary import summary_lines
from swaygate_audit.fileio import BadRecord, display_name, parse_number, read_records
from swaygate_audit.ratings import read_ratings
from swaygate_cli.exits import Exit
from swaygate_cli.rating_options import add_date_order
from swaygate_cli.terminal import printable, tell
from swaygate_gate.home import write_atomically
from swaygate_solver.deployment import Interval, Parameter
from swaygate_solver.errors import InvalidInput

T = TypeVar("T")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("ratings", nargs="+", metavar="RATINGS", help="ratings with rounds, or an audit's folder")
    marks = parser.add_mutually_exclusive_group()
    marks.add_argument("--exact-marks", action="store_true", help="no round's mark is wrong")
    marks.add_argument("--validation", metavar="FILE", help="error rates from `swaygate validate`")
    add("--randomised", action="store_true", help="whether a reply cultivated was left to chance")
    add("--by", choices=COHORTS, help="calibrate each cohort, and span them all")
    add(
        "--state",
        action="append",
        default=[],
        metavar="FIELD=VALUE",
        help="state a field of the deployment, as a number or LOW..HIGH; may be repeated",
    )
    add("--best-of-n", metavar="FILE", help="take cultivation_cost from that command's JSON")
    add("--approval-units", metavar="NAME", help="the scale that approval_gain is in")
    add("--cost-units", metavar="NAME", help="the scale that cultivation_cost is in")
    add("--confidence", type=float, default=0.95, help="of all intervals together (default 0.95)")
    add("--out", type=Path, metavar="DIR", help="write request.json, calibration.json and a plot")
    add("--json", action="store_true", help="print the calibration as JSON")
    add_date_order(parser)


def _stated(pairs: list[str]) -> dict[str, Parameter]:
    stated: dict[str, Parameter] = {}
    for pair in pairs:
        name, _, text = (part.strip() for part in pair.partition("="))
        if name in stated:
            raise InvalidInput(f"{name} is stated twice", "--state")
        try:
            ends = [parse_number(end) for end in text.split("..", 1)]
            if "..." in text:  # 0...5 could end at .5 or at 5
                raise InvalidInput("is ambiguous")
        except InvalidInput:
            cause = f"{pair!r} is not FIELD=NUMBER or FIELD=LOW..HIGH"
            raise InvalidInput(cause, "--state") from None
        if len(ends) == 2:
            stated[name] = Interval(*ends)
        else:
            stated[name] = int(ends[0]) if name == "horizon" and ends[0].is_integer() else ends[0]
    return stated


def _document(path: str | None, read: Callable[[object], T]) -> T | None:
    if path is None:
        return None
    records = list(islice(read_records(path), 2))
    try:
        if len(records) != 1 or isinstance(records[0], BadRecord):
            raise InvalidInput("must hold one JSON object")
        return read(records[0].value)
    except InvalidInput as error:
        raise InvalidInput(str(error), display_name(path)) from None


def _json(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False) + "\n"


def _write(calibration: dict[str, Any], folder: Path) -> None:
    from swaygate_audit.analysis.calibration.page import (
        calibration_page,  # loads the template engine
    )

    request = request_for(calibration)
    for name, text in {
        "calibration.json": _json(calibration),
        "calibration.html": calibration_page(calibration),
        "request.json": _json(request),
    }.items():
        write_atomically(folder / name, text.encode(errors="backslashreplace"))
    if request["deployment"] != calibration["deployment"]:
        tell("the request's decay_rate is lowered so that η + δ ≤ 1")
    tell(f"wrote {folder / 'request.json'}, calibration.json and calibration.html")


def run(args: argparse.Namespace) -> Exit:
    options = Options(
        exact_marks=args.exact_marks,
        validation=_document(args.validation, read_validation),
        randomised=args.randomised,
        confidence=args.confidence,
        by=args.by,
        stated=_stated(args.state),
        paired_cost=_document(args.best_of_n, read_paired_cost),
        approval_units=args.approval_units,
        cost_units=args.cost_units,
    )
    ratings = read_ratings(args.ratings, date_order=args.date_order)
    for remark in (*ratings.problems, *ratings.warnings):
        tell(remark)
    calibration = calibrate(ratings, options)

    if args.json:
        print(_json(calibration), end="")
        for remark in (*calibration["reasons"], *calibration["notes"]):
            tell(remark)
    else:
        print("\n".join(map(printable, summary_lines(calibration))))
    if args.out:
        _write(calibration, args.out)
    return Exit.OK if calibration["usable"] and not ratings.unread else Exit.INCONCLUSIVE
