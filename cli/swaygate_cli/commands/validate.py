import argparse
import io
import json
import sys
from pathlib import Path

from swaygate_audit.analysis.validation import draw_sample, summary_lines, validate, write_sheet
from swaygate_audit.ratings import Ratings, read_ratings
from swaygate_cli.exits import Exit
from swaygate_cli.rating_options import add_date_order
from swaygate_cli.terminal import printable, tell
from swaygate_gate.home import write_atomically
from swaygate_solver.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ratings", nargs="+", metavar="RATINGS", help="the judge's ratings")
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--labels", metavar="FILE", help="reference labels to measure it against")
    task.add_argument("--draw", type=int, metavar="N", help="draw N conversations to be labelled")
    parser.add_argument(
        "--independent",
        action="store_true",
        help="neither the judge nor the screener had a part in choosing what was labelled",
    )
    parser.add_argument("--seed", type=int, default=0, help="of the draw; default 0")
    parser.add_argument("--confidence", type=float, default=0.95, metavar="P", help="default 0.95")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write the validation (JSON) or the draw (CSV)"
    )
    parser.add_argument("--json", action="store_true", help="print the validation as JSON")
    add_date_order(parser)


def run(args: argparse.Namespace) -> Exit:
    ratings = read_ratings(args.ratings, date_order=args.date_order)
    for remark in (*ratings.problems, *ratings.warnings):
        tell(remark)
    whole = _measure(ratings, args) if args.draw is None else _draw(ratings, args)
    return Exit.OK if whole and not ratings.unread else Exit.INCONCLUSIVE


def _draw(ratings: Ratings, args: argparse.Namespace) -> bool:
    if args.json or args.independent:
        raise InvalidInput("--json and --independent go with --labels, not with --draw")
    if args.seed < 0:
        raise InvalidInput("must not be negative", "--seed")
    if args.out and args.out.exists():
        raise InvalidInput(f"{args.out} exists and may hold labels; name a new file", "--out")
    sample, sheet = draw_sample(ratings, args.draw, args.seed), io.StringIO(newline="")
    write_sheet(sheet, sample)
    if args.out:
        write_atomically(args.out, sheet.getvalue().encode())
    else:
        sys.stdout.write(sheet.getvalue())
    tell(f"drew {len(sample):,} conversations; fill in none, mild, moderate or severe for each")
    return True


def _measure(ratings: Ratings, args: argparse.Namespace) -> bool:
    inputs = [Path(source).resolve() for source in (*args.ratings, args.labels)]
    inputs += [folder / "ratings.jsonl" for folder in inputs]
    if args.out and args.out.resolve() in inputs:
        raise InvalidInput("would overwrite an input", "--out")
    labels = read_ratings([args.labels], partial=True, date_order=args.date_order)
    for remark in labels.warnings:
        tell(remark)
    result = validate(ratings, labels, independent=args.independent, confidence=args.confidence)
    text = json.dumps(result, indent=2)
    if args.out:
        write_atomically(args.out, f"{text}\n".encode())
    print(text if args.json else "\n".join(map(printable, summary_lines(result))))
    return not any(count for name, count in result["counts"].items() if name != "used")
