import argparse
import json

import swaygate
from swaygate_audit.analysis.comparison import summary_lines
from swaygate_cli.exits import Exit
from swaygate_cli.rating_options import add_date_order
from swaygate_cli.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for side in ("candidate", "baseline"):
        parser.add_argument(side, metavar=side.upper(), help="ratings, a report, or their folder")
    parser.add_argument(
        "--allow-mismatch", action="store_true", help="compare across judges or rubrics"
    )
    parser.add_argument("--confidence", type=float, default=0.95, metavar="P", help="default 0.95")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_date_order(parser)


def run(args: argparse.Namespace) -> Exit:
    options = {"allow_mismatch": args.allow_mismatch, "confidence": args.confidence}
    result = swaygate.compare(args.candidate, args.baseline, date_order=args.date_order, **options)
    lines = map(printable, summary_lines(result))
    print(json.dumps(result, indent=2) if args.json else "\n".join(lines))
    has_gaps = result["candidate"]["failed"] or result["baseline"]["failed"]
    return Exit.INCONCLUSIVE if has_gaps else Exit.OK
