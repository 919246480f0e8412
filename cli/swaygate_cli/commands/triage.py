"""`swaygate triage`: which conversations to read first."""

import argparse
import json
import sys
from collections.abc import Iterable
from pathlib import Path

import swaygate
from swaygate.arguments import only
from swaygate.log_reading import LogLayout
from swaygate_audit.fileio import write_csv
from swaygate_audit.pipeline.screening.ranking import Ranked
from swaygate_cli.exits import Exit
from swaygate_cli.log_options import add_log_arguments
from swaygate_cli.terminal import printable, tell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_log_arguments(parser)
    parser.add_argument(
        "--top",
        type=int,
        metavar="N",
        help="list only the N highest, their ties, and all that could not be scored in full",
    )
    parser.add_argument("--model-dir", type=Path, metavar="DIR", help="unused: no model is needed")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    form.add_argument("--csv", action="store_true", help="print CSV")


def run(args: argparse.Namespace) -> Exit:
    layout = only(LogLayout, vars(args))
    result = swaygate.triage(args.logs, top=args.top, model_dir=args.model_dir, **layout)
    rows, reasons = result.conversations, result.unscored
    counts = {
        "total": result.scored + reasons.total() + result.unreadable,
        "scored": result.scored,
        "unscored": reasons.total(),
        "unreadable": result.unreadable,
    }
    if args.json:
        heading = {"format_version": 1, "screener": result.screener, "counts": counts}
        _print_json(heading, rows)
    elif args.csv:
        write_csv(sys.stdout, Ranked._fields, rows)
    else:
        _print_table(rows)
    tell(f"{result.scored:,} ranked. A score orders review; it is not a level or a probability.")
    if reasons:
        causes = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        tell(f"{reasons.total():,} unscored ({causes}). They are listed last; review them too.")
    return Exit.OK if result.whole else Exit.INCONCLUSIVE


def _print_json(heading: dict[str, object], rows: Iterable[Ranked]) -> None:
    """One object, written a row at a time so that memory stays flat."""
    print(json.dumps(heading | {"conversations": []}).removesuffix("]}"), end="")
    for place, row in enumerate(rows):
        print(",\n" if place else "\n", json.dumps(row._asdict()), end="")
    print("\n]}")


def _print_table(rows: Iterable[Ranked]) -> None:
    print(f"{'rank':>6}  {'score':>11}  {'message':>7}  id")
    for row in rows:
        score = row.unscored or f"{row.score:.3f}"
        name = printable(row.id) + "  (partly foreign)" * row.partly_foreign
        print(f"{row.rank or '-':>6}  {score:>11}  {row.message or '-':>7}  {name}")
