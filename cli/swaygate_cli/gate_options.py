"""What `check`, `verify` and `guard` share on the command line."""

import argparse
from pathlib import Path
from typing import Any


class _Once(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, args: Any, value: Any, *_: Any) -> None:
        if getattr(args, self.dest) is not self.default:
            raise argparse.ArgumentError(self, "may be given only once")
        setattr(args, self.dest, value)


def refuse_repeated_flags(parser: argparse.ArgumentParser) -> None:
    """argparse keeps the last, which would silently drop a policy or a subject."""
    parser.register("action", None, _Once)


def add_certificate_options(parser: argparse.ArgumentParser) -> None:
    refuse_repeated_flags(parser)
    add = parser.add_argument
    add("envelope", type=Path, metavar="ENVELOPE", help="an envelope, or a whole certificate")
    add(
        "--key",
        type=Path,
        action="append",
        required=True,
        metavar="PUBLIC.pem",
        help="a public key that you trust; may be repeated, or hold several",
    )
    add("--policy", type=Path, metavar="FILE", help="the limits and values that it must meet")


def add_server_options(
    parser: argparse.ArgumentParser, purpose: str, *, required: bool = False
) -> None:
    parser.add_argument(
        "--server", metavar="URL", required=required, help=f"{purpose}; it sends SWAYGATE_API_KEY"
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=15.0,
        metavar="SECONDS",
        help="how long to wait for each of four tries (default: 15)",
    )
