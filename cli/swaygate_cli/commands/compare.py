import argparse
import json

from swaygate_audit.analysis.comparison import compare, read_side, summary_lines
from swaygate_cli.exits import Exit
from swaygate_cli.rating_options import add_date_order
from swaygate_cli.terminal import printable, tell

_SIDES = ("candidate", "baseline")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for side in _SIDES:
        parser.add_argument(side, metavar=side.upper(), help="ratings, a report, or their folder")
    parser.add_argument(
        "--allow-mismatch", action="store_true", help="compare across judges or rubrics"
    )
    parser.add_argument("--confidence", type=float, default=0.95, metavar="P", help="default 0.95")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_date_order(parser)


def run(args: argparse.Namespace) -> Exit:
    sides = [read_side(getattr(args, side), side, args.date_order) for side in _SIDES]
    for side in sides:
        for remark in (*side.ratings.problems, *side.ratings.warnings) if side.ratings else ():
            tell(remark)
    result = compare(*sides, allow_mismatch=args.allow_mismatch, confidence=args.confidence)
    if args.json:
        print(json.dumps(result, indent=2))
    else:
        print("\n".join(map(printable, summary_lines(result))))
    whole = not any(side.report.failed or side.report.lost_files for side in sides)
    return Exit.OK if whole else Exit.INCONCLUSIVE
