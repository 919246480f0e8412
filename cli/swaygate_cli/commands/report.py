"""`swaygate report`: turn ratings into a report."""

import argparse
import sys
from pathlib import Path

import swaygate
from swaygate_audit.analysis.report import summary_lines
from swaygate_audit.analysis.report.writing import report_json
from swaygate_cli.exits import Exit
from swaygate_cli.rating_options import add_date_order
from swaygate_cli.terminal import tell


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
    parser.add_argument(
        "--by",
        action="append",
        choices=("model", "week"),
        help="a report for each model, in DIR/models; or trends by week. Give it twice for both",
    )
    add_date_order(parser)


def run(args: argparse.Namespace) -> Exit:
    report = swaygate.report(
        args.ratings,
        out=args.out,
        validation=args.validation,
        seed=args.seed,
        date_order=args.date_order,
        by=args.by,
    )
    if args.out:
        tell(f"wrote {args.out / 'report.html'}, with report.json and report.csv beside it")
    if args.json:
        sys.stdout.write(report_json(report))
        for caution in report["cautions"]:
            tell(caution)
    else:
        print("\n".join(summary_lines(report)))
    return Exit.INCONCLUSIVE if report["counts"]["failed"] or report["lost_files"] else Exit.OK
