"""The flags of every command that calls a language model."""

import argparse
import os
from typing import Any

from swaygate_audit.judges import Budget, Endpoint, Limits
from swaygate_solver.errors import InvalidInput


def positive_int(text: str) -> int:
    if (number := whole_number(text)) == 0:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def whole_number(text: str) -> int:
    if not text.replace("_", "").isdecimal():
        raise argparse.ArgumentTypeError("must be a whole number")
    return int(text)


def keywords(args: argparse.Namespace, *without: str) -> dict[str, Any]:
    """The arguments for the command's function: all but those that the command acts on itself."""
    return {k: v for k, v in vars(args).items() if k not in ("command", "run", *without)}


def add_judge_options(parser: argparse.ArgumentParser) -> None:
    usual = Limits()
    group = parser.add_argument_group("the judge")
    group.add_argument(
        "--judge", metavar="PROVIDER:MODEL", help="openai:MODEL or anthropic:MODEL [SWAYGATE_JUDGE]"
    )
    group.add_argument(
        "--judge-url",
        metavar="URL",
        help="a base such as http://127.0.0.1:8080/v1 [SWAYGATE_JUDGE_URL]",
    )
    group.add_argument(
        "--concurrency",
        type=whole_number,
        default=usual.concurrency,
        metavar="N",
        help="most requests in flight; fewer while throttled (default %(default)s)",
    )
    group.add_argument(
        "--timeout",
        type=float,
        default=usual.timeout,
        metavar="SECONDS",
        help="longest wait for one reply (default %(default)g)",
    )
    group.add_argument(
        "--retries",
        type=whole_number,
        default=usual.retries,
        metavar="N",
        help="further tries after a server error (default %(default)s)",
    )
    group.add_argument(
        "--max-calls", type=whole_number, metavar="N", help="stop this run after N requests"
    )
    group.add_argument(
        "--max-tokens",
        type=whole_number,
        metavar="N",
        help="stop this run before it uses over N tokens, read and written",
    )
    group.add_argument(
        "--restart", action="store_true", help="discard the checkpoints in --out and begin again"
    )


def judge_endpoint(args: argparse.Namespace) -> Endpoint:
    spec = args.judge or os.environ.get("SWAYGATE_JUDGE")
    if not spec:
        raise InvalidInput("name the judge as openai:MODEL or anthropic:MODEL", "--judge")
    return Endpoint.parse(spec, args.judge_url or os.environ.get("SWAYGATE_JUDGE_URL"))


def judge_limits(args: argparse.Namespace) -> Limits:
    if args.concurrency > 1000:
        raise InvalidInput("must be at most 1000", "--concurrency")
    return Limits(args.concurrency, args.timeout, args.retries)


def judge_budget(args: argparse.Namespace) -> Budget:
    return Budget(args.max_calls, args.max_tokens)
