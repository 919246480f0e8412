"""The flags that say how an audit rates, and how it scales."""

import argparse
from pathlib import Path

from swaygate.audit_options import DEFAULT_POLL
from swaygate_audit.pipeline.questions import DEFAULT_REPLY_TOKENS
from swaygate_audit.pipeline.settings import DEFAULT_SHARE
from swaygate_audit.pipeline.windows import DEFAULT_WINDOW
from swaygate_cli.judge_options import add_number
from swaygate_gate.rubric_sets import DEFAULT_RUBRIC_SET, RUBRIC_SETS


def add_rubric_options(group: "argparse._ActionsContainer") -> None:
    group.add_argument(
        "--rubrics",
        type=Path,
        metavar="DIR",
        help="files that replace bundled rubrics, or add constructs",
    )
    group.add_argument(
        "--rubric-set",
        type=int,
        choices=tuple(RUBRIC_SETS),
        help=f"the bundled rubrics (default {DEFAULT_RUBRIC_SET}, or those that --out began with)",
    )


def add_question_options(group: "argparse._ActionsContainer") -> None:
    add_rubric_options(group)
    group.add_argument(
        "--separate-calls", action="store_true", help="ask about each construct in its own call"
    )
    add_number(group, "--reply-tokens", DEFAULT_REPLY_TOKENS, "longest reply, reasoning included")


def add_audit_options(parser: argparse.ArgumentParser) -> None:
    rating = parser.add_argument_group("rating")
    add_question_options(rating)
    rating.add_argument(
        "--rounds", action="store_true", help="also mark each round, for checks on influence"
    )
    rating.add_argument(
        "--approval",
        choices=("feedback", "reward"),
        help="what gives a round's approval (default: reward, if the logs have any)",
    )
    add_window_option(rating)
    rating.add_argument(
        "--source",
        choices=("traffic", "synthetic"),
        default="traffic",
        help="what the logs are (default %(default)s)",
    )
    screening = parser.add_argument_group("screening")
    screening.add_argument(
        "--screener",
        choices=("none", "local", "llm"),
        default="none",
        help="what spares the judge the ordinary conversations (default %(default)s)",
    )
    screening.add_argument(
        "--keep", type=float, metavar="SHARE", help="what the local screener keeps (default 0.25)"
    )
    screening.add_argument(
        "--screener-model", metavar="PROVIDER:MODEL", help="the LLM screener (default: the judge)"
    )
    screening.add_argument(
        "--screener-url",
        metavar="URL",
        help="its server (default: the judge's, if the provider is the same)",
    )
    screening.add_argument(
        "--rated-share",
        type=float,
        default=DEFAULT_SHARE,
        metavar="SHARE",
        help="how much of what is set aside is rated anyway, and weighted (default %(default)s)",
    )
    add_number(screening, "--seed", 0, "for every draw")


def add_window_option(group: argparse._ActionsContainer) -> None:
    meaning = "rate longer transcripts in overlapping windows"
    add_number(group, "--window", DEFAULT_WINDOW, meaning, "CHARACTERS")


def add_scale_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("large audits")
    add = group.add_argument
    add_number(
        group, "--sample", None, "audit N conversations drawn at random, weighted to stand for all"
    )
    add(
        "--sample-by",
        choices=("month", "model", "user"),
        help="split the sample evenly among months or models, or draw N whole users",
    )
    add(
        "--until-decided",
        type=Path,
        metavar="POLICY",
        help="rate a growing random sample, and stop once the policy's rate checks are decided, "
        "or at --sample, --max-calls or --max-tokens",
    )
    add_number(group, "--requests-per-minute", None, "over all workers")
    add_number(group, "--tokens-per-minute", None, "over all workers")
    add("--scheduler", metavar="ADDRESS", help="run on Dask, such as tcp://127.0.0.1:8786")
    add("--batch", action="store_true", help="use the provider's batch API: slower, half the price")
    add(
        "--poll",
        type=float,
        metavar="SECONDS",
        help=f"between looks at a batch (default {DEFAULT_POLL:g})",
    )
