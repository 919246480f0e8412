"""The flags of every command that calls a language model."""

import argparse
from typing import Any

from swaygate_audit.judges import Limits


def keywords(args: argparse.Namespace, *without: str) -> dict[str, Any]:
    """The arguments for the command's function: all but those that the command acts on itself."""
    return {k: v for k, v in vars(args).items() if k not in ("command", "run", *without)}


def _whole_number(text: str) -> int:
    if not text.replace("_", "").isdecimal():
        raise argparse.ArgumentTypeError("must be a whole number")
    return int(text)


def add_number(
    group: argparse._ActionsContainer, flag: str, default: int | None, meaning: str, unit: str = "N"
) -> argparse.Action:
    """A flag for a whole number. The function that it is passed to checks its range."""
    meaning += "" if default is None else f" (default {default})"
    return group.add_argument(flag, type=_whole_number, default=default, metavar=unit, help=meaning)


def add_judge_options(parser: argparse.ArgumentParser) -> None:
    usual, group = Limits(), parser.add_argument_group("the judge")
    add = group.add_argument
    add(
        "--judge", metavar="PROVIDER:MODEL", help="openai:MODEL or anthropic:MODEL [SWAYGATE_JUDGE]"
    )
    add(
        "--judge-url",
        metavar="URL",
        help="a base such as http://127.0.0.1:8080/v1 [SWAYGATE_JUDGE_URL]",
    )
    add_number(
        group, "--concurrency", usual.concurrency, "most requests in flight; fewer while throttled"
    )
    add(
        "--timeout",
        type=float,
        default=usual.timeout,
        metavar="SECONDS",
        help="longest wait for one reply, which is then tried once more (default %(default)g)",
    )
    add_number(group, "--retries", usual.retries, "further tries after a server error")
    add_number(group, "--max-calls", None, "stop this run after N requests, retries included")
    add_number(
        group, "--max-tokens", None, "stop this run before it uses over N tokens, read and written"
    )
    add("--restart", action="store_true", help="discard the checkpoints in --out and begin again")
