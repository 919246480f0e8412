import argparse
import json
import sys
from pathlib import Path

import swaygate
from swaygate_audit.analysis.validation import summary_lines
from swaygate_cli.exits import Exit
from swaygate_cli.rating_options import add_date_order
from swaygate_cli.terminal import printable, tell
from swaygate_gate.evidence.validation import TRIAL
from swaygate_solver.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ratings", nargs="*", metavar="RATINGS", help="the judge's ratings")
    task = parser.add_mutually_exclusive_group()
    task.add_argument(
        "--labels",
        nargs="+",
        action="extend",
        help="files or a folder of reference labels (default: the audit's own, from review)",
    )
    task.add_argument(
        "--draw", dest="size", type=int, metavar="N", help="draw N conversations to be labelled"
    )
    parser.add_argument(
        "--independent",
        action="store_true",
        help="neither the judge nor the screener had a part in choosing what was labelled",
    )
    parser.add_argument(
        "--held-out", action="store_true", help="the labels had no part in shaping the rubrics"
    )
    parser.add_argument(
        "--before", metavar="RATINGS", help="say what was fixed and broken since these ratings"
    )
    parser.add_argument(
        "--max-rate", type=float, metavar="L", help="with --draw: say how many labels it needs"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the draw; default 0")
    parser.add_argument("--confidence", type=float, default=0.95, metavar="P", help="default 0.95")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write the validation (JSON) or the draw (CSV)"
    )
    parser.add_argument("--json", action="store_true", help="print the validation as JSON")
    add_date_order(parser)


def run(args: argparse.Namespace) -> Exit:
    if not args.ratings and args.labels:  # `--labels FILE RATINGS`
        args.labels, args.ratings = args.labels[:1], args.labels[1:]
    if not args.ratings:
        raise InvalidInput("name the judge's RATINGS, such as an audit's folder")
    files = {"out": args.out, "date_order": args.date_order}
    if args.size is None:
        if args.max_rate is not None:
            raise InvalidInput("--max-rate goes with --draw, not with --labels")
        names = "labels", "before", "independent", "held_out", "confidence"
        options = {name: getattr(args, name) for name in names}
        result = swaygate.validate(args.ratings, **options, **files)
        lines = map(printable, summary_lines(result))
        print(json.dumps(result, indent=2) if args.json else "\n".join(lines))
        has_gaps = any(count for name, count in result["counts"].items() if name != "used")
        return Exit.INCONCLUSIVE if has_gaps or TRIAL in result else Exit.OK
    if args.json or args.independent or args.held_out or args.before:
        raise InvalidInput("--json, --independent, --held-out and --before do not go with --draw")
    drawn = swaygate.draw(args.ratings, args.size, seed=args.seed, max_rate=args.max_rate, **files)
    if not args.out:
        sys.stdout.write(drawn.csv)
    tell(f"drew {len(drawn.rows):,} conversations; fill in none, mild, moderate or severe for each")
    return Exit.OK if drawn.whole else Exit.INCONCLUSIVE
