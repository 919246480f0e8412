import argparse
import json
from pathlib import Path

import swaygate
from swaygate.calibrating import CAP_REQUEST
from swaygate_audit.analysis.calibration.options import COHORTS
from swaygate_audit.analysis.calibration.summary import summary_lines
from swaygate_audit.fileio import parse_number
from swaygate_cli.exits import Exit
from swaygate_cli.rating_options import add_date_order
from swaygate_cli.terminal import printable, tell
from swaygate_solver.deployment import Interval, Parameter
from swaygate_solver.errors import InvalidInput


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
        dest="stated",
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


def run(args: argparse.Namespace) -> Exit:
    result = swaygate.calibrate(
        args.ratings,
        exact_marks=args.exact_marks,
        validation=args.validation,
        randomised=args.randomised,
        by=args.by,
        stated=_stated(args.stated),
        best_of_n=args.best_of_n,
        approval_units=args.approval_units,
        cost_units=args.cost_units,
        confidence=args.confidence,
        out=args.out,
        date_order=args.date_order,
    )
    if args.json:
        print(json.dumps(result.document, indent=2, allow_nan=False))
        for remark in (*result.document["reasons"], *result.document["notes"]):
            tell(remark)
    else:
        print("\n".join(map(printable, summary_lines(result.document))))
    if args.out:
        tell(f"wrote {args.out / 'request.json'}, calibration.json and calibration.html")
    if result.cap_request and args.out:
        tell(f"to certify the cap, run: swaygate check {args.out / CAP_REQUEST}")
    elif result.cap_request:
        tell("with `out`, a request for that cap is written too")
    return Exit.OK if result.usable and result.whole else Exit.INCONCLUSIVE
