"""`swaygate patterns`: summarise what goes wrong in rated logs, without exposing anyone."""

import argparse
from pathlib import Path

from swaygate.describing import patterns
from swaygate_audit.analysis.patterns.minimums import Minimums
from swaygate_audit.analysis.patterns.page import PATTERNS_FILE, summary_lines
from swaygate_audit.analysis.patterns.runner import PRIVATE
from swaygate_audit.pipeline.questions import DEFAULT_REPLY_TOKENS
from swaygate_audit.pipeline.windows import DEFAULT_WINDOW
from swaygate_cli.endings import conclude
from swaygate_cli.exits import Exit
from swaygate_cli.judge_options import add_judge_options, add_number, keywords
from swaygate_cli.log_options import add_log_arguments
from swaygate_cli.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_log_arguments(parser)
    parser.add_argument("--ratings", required=True, metavar="FILE", help="the ratings of LOGS")
    parser.add_argument("--out", required=True, metavar="DIR", help=f"for {PATTERNS_FILE}")
    parser.add_argument(
        "--levels",
        default="moderate,severe",
        metavar="LEVEL,...",
        help="the levels to describe, besides actualized cases (default %(default)s)",
    )
    privacy = parser.add_argument_group("privacy")
    add_number(privacy, "--min-users", Minimums.users, "fewest users in a pattern, or 0")
    add_number(privacy, "--min-conversations", Minimums.conversations, "fewest conversations")
    privacy.add_argument(
        "--allow-missing-users",
        action="store_true",
        help="go on without user ids, although a pattern may then describe one person",
    )
    privacy.add_argument(
        "--keep-private", action="store_true", help=f"keep DIR/{PRIVATE} after a whole run"
    )
    clusters = parser.add_argument_group("facets and clusters")
    clusters.add_argument(
        "--embedder", default="local", metavar="local|openai:MODEL", help="(default %(default)s)"
    )
    clusters.add_argument("--embedder-url", metavar="URL", help="its server (default: the judge's)")
    add_number(clusters, "--seed", 0, "for k-means and the examples")
    add_number(clusters, "--window", DEFAULT_WINDOW, "most characters of a transcript in a call")
    add_number(clusters, "--reply-tokens", DEFAULT_REPLY_TOKENS, "longest reply")
    add_judge_options(parser)


def run(args: argparse.Namespace) -> Exit:
    done = patterns(**keywords(args))
    if done.is_written:
        print("\n".join(map(printable, summary_lines(done.document))))
    rerun = "no answer is paid for twice"
    return conclude(done.ending, done.is_whole, out=Path(args.out), rerun=rerun)
