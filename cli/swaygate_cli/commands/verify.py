import argparse
import json
from pathlib import Path

import swaygate
from swaygate_cli.exits import Exit
from swaygate_cli.gate_options import add_certificate_options, add_server_options
from swaygate_cli.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_certificate_options(parser)
    add = parser.add_argument
    add("--subject", type=Path, metavar="PATH", help="the file or folder that it must be about")
    add_server_options(parser, "also ask the issuing server whether it was revoked")
    add("--json", action="store_true", help="print the answer as the API gives it")


def run(args: argparse.Namespace) -> Exit:
    result = swaygate.verify(
        args.envelope,
        keys=args.key,
        policy=args.policy,
        subject=args.subject,
        server=args.server,
        timeout=args.timeout,
    )
    if args.json:
        print(json.dumps(result.model_dump(mode="json"), indent=2))
    elif result.valid:
        print(printable(result.headline()))
        for line in result.basis:
            print(line)
        if not args.server:
            print("Revocation was not checked; --server checks it.")
    else:
        print(printable(result.headline()))
    return Exit.OK if result.valid else Exit.NOT_PASSED
