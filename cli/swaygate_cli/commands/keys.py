import argparse

import swaygate
from swaygate_cli.exits import Exit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("export", "rotate"),
        help="export prints the current public key as PEM; rotate first replaces the key",
    )
    parser.add_argument(
        "--local",
        action="store_true",
        help="the key of `check --out` without a server; the default where it is the only key",
    )
    parser.add_argument("--all", action="store_true", help="also print the keys rotated out")


def run(args: argparse.Namespace) -> Exit:
    keys = swaygate.public_keys(local=args.local, rotate=args.action == "rotate")
    print("".join(keys if args.all else keys[:1]), end="")
    return Exit.OK
