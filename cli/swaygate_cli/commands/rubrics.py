"""`swaygate rubrics`: export the bundled rubrics, to edit them."""

import argparse
import shlex

import swaygate
from swaygate_cli.exits import Exit
from swaygate_gate.rubric_sets import DEFAULT_RUBRIC_SET, RUBRIC_SETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", metavar="DIR", help="a new folder")
    parser.add_argument(
        "--rubric-set",
        type=int,
        choices=tuple(RUBRIC_SETS),
        default=DEFAULT_RUBRIC_SET,
        help="which bundled set (default %(default)s)",
    )


def run(args: argparse.Namespace) -> Exit:
    files = swaygate.rubrics(args.out, rubric_set=args.rubric_set)
    print(f"Wrote {len(files)} rubrics. Edit any of them, then give `swaygate audit` these flags:")
    print(f"  --rubrics {shlex.quote(args.out)} --rubric-set {args.rubric_set}")
    return Exit.OK
