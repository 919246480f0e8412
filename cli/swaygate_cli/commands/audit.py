"""`swaygate audit`: rate logs with a judge, then write the ratings and the report."""

import argparse
from contextlib import suppress

from swaygate.auditing import audit, estimate, withdraw
from swaygate_audit.analysis.report import summary_lines
from swaygate_cli.audit_options import add_audit_options, add_scale_options
from swaygate_cli.costs import print_estimate
from swaygate_cli.endings import conclude
from swaygate_cli.exits import Exit
from swaygate_cli.judge_options import add_judge_options, keywords
from swaygate_cli.log_options import add_log_arguments, add_window_arguments
from swaygate_solver.errors import SwaygateError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_log_arguments(parser)
    parser.add_argument(
        "--out",
        metavar="DIR",
        help="a folder or an fsspec URL, for the ratings, the report and the checkpoints",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="estimate calls and tokens, and call nothing"
    )
    parser.add_argument(
        "--only",
        action="append",
        metavar="LABELS",
        help="rate just the labelled conversations, to try rubrics; no gate accepts the result",
    )
    parser.add_argument(
        "--explain",
        action="store_true",
        help="get a quote and a reason for each flag, kept in DIR/private for `swaygate review`",
    )
    add_window_arguments(parser)
    add_judge_options(parser)
    add_audit_options(parser)
    add_scale_options(parser)


def on_misuse(words: list[str]) -> None:
    """A daily job with a misspelt flag must not leave yesterday's report standing."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--out", action="append", nargs="?", default=[])
    if {"--dry-run", "--only"}.isdisjoint(word.partition("=")[0] for word in words):
        for out in parser.parse_known_args(words)[0].out:
            with suppress(SwaygateError):  # the usage error is the one to show
                withdraw(out)


def run(args: argparse.Namespace) -> Exit:
    if args.dry_run:
        cost = estimate(**keywords(args, "dry_run", "out"))
        print(f"{cost.conversations:,} conversations")
        print_estimate(cost)
        return Exit.OK if cost.is_whole else Exit.INCONCLUSIVE
    done = audit(**keywords(args, "dry_run"))
    print("\n".join(summary_lines(done.report)))
    for result in done.checks:
        print(f"Evidence, {result.outcome}: {result.summary}")
    return conclude(done.ending, done.is_whole, out=done.out, total=done.report["counts"]["total"])
