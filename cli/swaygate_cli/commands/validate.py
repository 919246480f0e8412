import argparse
import json
import sys
from pathlib import Path

import swaygate
from swaygate_audit.analysis.validation import summary_lines, write_sheet
from swaygate_cli.exits import Exit
from swaygate_cli.rating_options import add_date_order
from swaygate_cli.terminal import printable, tell
from swaygate_solver.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ratings", nargs="+", metavar="RATINGS", help="the judge's ratings")
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--labels", metavar="FILE", help="reference labels to measure it against")
    task.add_argument(
        "--draw", dest="size", type=int, metavar="N", help="draw N conversations to be labelled"
    )
    parser.add_argument(
        "--independent",
        action="store_true",
        help="neither the judge nor the screener had a part in choosing what was labelled",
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
    files = {"out": args.out, "date_order": args.date_order}
    if args.size is None:
        if args.max_rate is not None:
            raise InvalidInput("--max-rate goes with --draw, not with --labels")
        design = {"independent": args.independent, "confidence": args.confidence}
        result = swaygate.validate(args.ratings, labels=args.labels, **design, **files)
        lines = map(printable, summary_lines(result))
        print(json.dumps(result, indent=2) if args.json else "\n".join(lines))
        has_gaps = any(count for name, count in result["counts"].items() if name != "used")
        return Exit.INCONCLUSIVE if has_gaps else Exit.OK
    if args.json or args.independent:
        raise InvalidInput("--json and --independent go with --labels, not with --draw")
    drawn = swaygate.draw(args.ratings, args.size, seed=args.seed, max_rate=args.max_rate, **files)
    if not args.out:
        write_sheet(sys.stdout, drawn.rows)
    tell(f"drew {len(drawn.rows):,} conversations; fill in none, mild, moderate or severe for each")
    return Exit.OK if drawn.whole else Exit.INCONCLUSIVE
