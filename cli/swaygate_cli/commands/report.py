"""`swaygate report`: turn ratings into a report."""

import argparse
import sys
from pathlib import Path
from typing import Any

from swaygate_audit import fileio
from swaygate_audit.analysis.report import build_report, save_report, summary_lines
from swaygate_audit.analysis.report.writing import report_json
from swaygate_audit.ratings import Ratings, read_ratings
from swaygate_cli.exits import Exit
from swaygate_cli.rating_options import add_date_order
from swaygate_cli.terminal import tell
from swaygate_solver.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "ratings",
        nargs="+",
        metavar="RATINGS",
        help="JSON Lines, CSV, Parquet or an audit's folder",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write report.html, report.json and report.csv here"
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "--validation", metavar="FILE", help="the result of `swaygate validate`, for judge error"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the bootstrap bands (default 0)")
    add_date_order(parser)


def run(args: argparse.Namespace) -> Exit:
    if args.seed < 0:
        raise InvalidInput("must be 0 or more", "--seed")
    if args.out and args.out.exists() and not args.out.is_dir():
        raise InvalidInput("this is a file; name a folder", "--out")
    validation = None if args.validation is None else _validation(args.validation)
    ratings = read_ratings(args.ratings, date_order=args.date_order)
    _tell_problems(ratings)
    report = build_report(ratings, validation, seed=args.seed)
    if args.out:
        save_report(report, args.out)
        tell(f"wrote {args.out / 'report.html'}, with report.json and report.csv beside it")
    if args.json:
        sys.stdout.write(report_json(report))
        for caution in report["cautions"]:
            tell(caution)
    else:
        print("\n".join(summary_lines(report)))
    return Exit.INCONCLUSIVE if report["counts"]["failed"] or ratings.lost_files else Exit.OK


def _validation(source: str) -> dict[str, Any]:
    match list(fileio.read_records(source)):
        case [fileio.Record(value=dict() as validation)]:
            return validation
    raise InvalidInput("not the JSON that `swaygate validate` writes", "--validation")


def _tell_problems(ratings: Ratings) -> None:
    for remark in (*ratings.warnings, *ratings.problems):
        tell(remark)
    if more := ratings.unread - len(ratings.problems):
        tell(f"and {more:,} more that could not be read")
