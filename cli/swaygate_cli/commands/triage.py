"""`swaygate triage`: which conversations to read first."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from swaygate.log_reading import UnreadableLog, log_options
from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.fileio import write_csv
from swaygate_audit.logs import read_logs
from swaygate_audit.pipeline.screening import Score, Screener, screener_digest
from swaygate_audit.pipeline.screening.ranking import Row, rank
from swaygate_cli.exits import Exit
from swaygate_cli.log_options import add_log_arguments
from swaygate_cli.terminal import printable, tell
from swaygate_solver.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_log_arguments(parser)
    parser.add_argument(
        "--top", type=int, metavar="N", help="list only the N highest, their ties and the unscored"
    )
    parser.add_argument(
        "--model-dir",
        type=Path,
        metavar="DIR",
        help="a folder with the model's files (default: SWAYGATE_MODEL_DIR, or else a download)",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    form.add_argument("--csv", action="store_true", help="print CSV")


def run(args: argparse.Namespace) -> Exit:
    if args.top is not None and args.top < 1:
        raise InvalidInput("must be at least 1", "--top")
    with closing(UnreadableLog()) as unreadable:
        scores = _scores(_conversations(args, unreadable), args.model_dir)
    rows = rank(scores, args.top)
    reasons = Counter(score.unscored for _, score in scores if score.unscored)
    counts = {
        "total": len(scores) + unreadable.count,
        "scored": len(scores) - reasons.total(),
        "unscored": reasons.total(),
        "unreadable": unreadable.count,
    }
    if args.json:
        heading = {"format_version": 1, "screener": screener_digest(), "counts": counts}
        print(json.dumps(heading | {"conversations": [row._asdict() for row in rows]}, indent=2))
    elif args.csv:
        write_csv(sys.stdout, Row._fields, rows)
    else:
        _print_table(rows)
    tell(f"{counts['scored']:,} ranked. A score orders review; it is not a level or a probability.")
    if reasons:
        causes = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
        tell(f"{reasons.total():,} unscored ({causes}). They are listed last; review them too.")
    return Exit.INCONCLUSIVE if unreadable.count else Exit.OK


def _conversations(args: argparse.Namespace, unreadable: UnreadableLog) -> Iterator[Conversation]:
    for record in read_logs(args.logs, log_options(vars(args)), note=tell):
        if isinstance(record, Unreadable):
            unreadable.add(record)
        else:
            yield record


def _scores(conversations: Iterator[Conversation], folder: Path | None) -> list[tuple[str, Score]]:
    first = next(conversations)  # a mistyped path is reported before any download
    screener = Screener.load(folder)
    columns = SpinnerColumn(), TextColumn("{task.completed:,.0f} scored"), TimeElapsedColumn()
    hidden = not sys.stderr.isatty()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=hidden) as bar:
        return list(bar.track(screener.score_each(chain([first], conversations))))


def _print_table(rows: list[Row]) -> None:
    print(f"{'rank':>6}  {'score':>11}  {'message':>7}  id")
    for row in rows:
        score = row.unscored or f"{row.score:.3f}"
        print(f"{row.rank or '-':>6}  {score:>11}  {row.message or '-':>7}  {printable(row.id)}")
