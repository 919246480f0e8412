"""`report`, `compare`, `validate` and `calibrate`, which read ratings."""

import argparse
import sys
from pathlib import Path

import swaygate
from swaygate._calibration.calibrate import CAP_REQUEST
from swaygate._calibration.summary import summary_lines as calibration_lines
from swaygate._cli.flags import add_flags, add_json, keywords, place, values_of, whole_number
from swaygate._cli.terminal import Exit, show, show_json, tell
from swaygate._evidence.validation import TRIAL
from swaygate._report.compare import summary_lines as comparison_lines
from swaygate._report.report import report_json
from swaygate._report.summary import summary_lines
from swaygate._validation.summary import summary_lines as validation_lines
from swaygate._validation.validate import withdraw_validation
from swaygate_solver.errors import InvalidInput


def add_report(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, swaygate.report, by="model|user|week")
    add_json(parser, "the report")


def run_report(args: argparse.Namespace) -> Exit:
    report = swaygate.report(**keywords(args, swaygate.report))
    if args.out:
        tell(f"wrote {Path(args.out, 'report.html')}, with report.json and report.csv beside it")
    if args.json:
        sys.stdout.write(report_json(report))
        for caution in report["cautions"]:
            tell(caution)
    else:
        show(summary_lines(report))
    return Exit.INCONCLUSIVE if report["counts"]["failed"] or report["lost_files"] else Exit.OK


def add_compare(parser: argparse.ArgumentParser) -> None:
    for side in ("candidate", "baseline"):
        parser.add_argument(side, type=place, metavar=side.upper())
    add_flags(parser, swaygate.compare)
    add_json(parser)


def run_compare(args: argparse.Namespace) -> Exit:
    result = swaygate.compare(**keywords(args, swaygate.compare))
    if args.json:
        show_json(result)
    else:
        show(comparison_lines(result))
    has_gaps = result["candidate"]["failed"] or result["baseline"]["failed"]
    return Exit.INCONCLUSIVE if has_gaps else Exit.OK


def add_validate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ratings", type=place, nargs="*", metavar="RATINGS")
    meaning = "Write the validation (JSON) or the draw (CSV) there."
    parser.add_argument("--out", type=place, metavar="FILE", help=meaning)
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--labels", type=place, nargs="+", action="extend")
    task.add_argument("--draw", dest="size", type=whole_number, metavar="N")
    add_flags(parser, swaygate.validate, before="RATINGS")
    add_flags(parser, swaygate.draw, max_rate="LIMIT")
    add_json(parser, "the validation")


def on_misuse(words: list[str]) -> None:
    """A misspelt flag must not leave an earlier validation standing."""
    for out in values_of("--out", words, "--draw"):
        withdraw_validation(out)


def run_validate(args: argparse.Namespace) -> Exit:
    if args.size is None:
        withdraw_validation(args.out)
    if not args.ratings and args.labels:  # `--labels FILE RATINGS`
        args.labels, args.ratings = args.labels[:1], args.labels[1:]
    if not args.ratings:
        raise InvalidInput("name the judge's RATINGS, such as an audit's folder")
    if args.size is not None:
        return _run_draw(args)
    if args.max_rate is not None:
        raise InvalidInput("--max-rate goes with --draw, not with --labels")
    result = swaygate.validate(**keywords(args, swaygate.validate))
    if args.json:
        show_json(result)
    else:
        show(validation_lines(result))
    has_gaps = any(count for name, count in result["counts"].items() if name != "used")
    return Exit.INCONCLUSIVE if has_gaps or TRIAL in result else Exit.OK


def _run_draw(args: argparse.Namespace) -> Exit:
    if args.json or args.independent or args.held_out or args.before:
        raise InvalidInput("--json, --independent, --held-out and --before do not go with --draw")
    drawn = swaygate.draw(**keywords(args, swaygate.draw))
    if not args.out:
        sys.stdout.write(drawn.csv)
    tell(f"drew {len(drawn.rows):,} conversations; fill in none, mild, moderate or severe for each")
    return Exit.OK if drawn.whole else Exit.INCONCLUSIVE


def add_calibrate(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, swaygate.calibrate, state="FIELD=VALUE", by="COHORT")
    add_json(parser, "the calibration")


def run_calibrate(args: argparse.Namespace) -> Exit:
    result = swaygate.calibrate(**keywords(args, swaygate.calibrate))
    if args.json:
        show_json(result.document)
        for remark in (*result.document["reasons"], *result.document["notes"]):
            tell(remark)
    else:
        show(calibration_lines(result.document))
    if args.out:
        tell(f"wrote {Path(args.out, 'request.json')}, calibration.json and calibration.html")
    if result.cap_request and args.out:
        tell(f"to certify the cap, run: swaygate check {Path(args.out, CAP_REQUEST)}")
    elif result.cap_request:
        tell("with `out`, a request for that cap is written too")
    return Exit.OK if result.usable and result.whole else Exit.INCONCLUSIVE
