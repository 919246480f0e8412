"""`swaygate review`: read an audit's conversations in a browser, and label them."""

import argparse
from pathlib import Path

from swaygate_cli.exits import Exit
from swaygate_cli.judge_options import keywords
from swaygate_cli.log_options import add_log_arguments, add_window_arguments
from swaygate_cli.terminal import tell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("audit", type=Path, metavar="AUDIT", help="an audit's folder, which gets the labels")
    add_log_arguments(parser)
    add(
        "--blind",
        type=Path,
        metavar="SHEET",
        help="label the sample that `validate --draw` wrote, without the judge's answers",
    )
    add("--rubrics", type=Path, metavar="DIR", help="the audit's own rubrics, if it had any")
    add("--port", type=int, default=0, metavar="P", help="on 127.0.0.1 (default: any that is free)")
    add_window_arguments(parser)


def _announce(link: str) -> None:
    tell("open this link; whoever has it can read the conversations. Ctrl-C stops")
    print(link, flush=True)


def run(args: argparse.Namespace) -> Exit:
    from swaygate_service.review.server import serve_review

    serve_review(announce=_announce, **keywords(args))
    return Exit.OK
