import argparse
import json
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

import swaygate
from swaygate_cli.exits import Exit
from swaygate_cli.gate_options import add_server_options, refuse_repeated_flags
from swaygate_cli.terminal import printable, tell
from swaygate_cli.verdicts.standing import certificate_as_text, list_as_text, standing_as_text
from swaygate_gate.certificates.schemas import StatusFilter

_ACTIONS = {
    "list": "list certificates, newest first",
    "show": "show one certificate, and whether it still stands",
    "revoke": "revoke a certificate for good",
    "bundle": "save what an auditor needs to verify a certificate with no server",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, purpose in _ACTIONS.items():
        action = actions.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        refuse_repeated_flags(action)
        if name != "list":
            action.add_argument("id", metavar="ID", help="the certificate's id, or its file")
        add_server_options(action, "the server that keeps them", required=True)
        action.add_argument("--json", action="store_true", help="print the answer as the API does")
    add = actions.choices["list"].add_argument
    add("--status", choices=get_args(StatusFilter), help="active is all but expired and revoked")
    add("--subject-prefix", metavar="TEXT", help="only subjects whose names start with this")
    add("--since", metavar="TIME", help="only those issued from this time on (UTC), or an age: 30d")
    add("--until", metavar="TIME", help="only those issued before this time")
    add("--limit", type=int, default=50, metavar="N", help="the most to list (default: 50)")
    add("--cursor", help="go on from where an earlier list stopped")
    actions.choices["revoke"].add_argument("--reason", metavar="TEXT", help="why, on one line")
    actions.choices["bundle"].add_argument(
        "--out", type=Path, required=True, metavar="FILE.zip", help="where to write it"
    )


def _print(args: argparse.Namespace, answer: BaseModel, text: str) -> None:
    print(json.dumps(answer.model_dump(mode="json"), indent=2) if args.json else text)


def run(args: argparse.Namespace) -> Exit:
    server = {"server": args.server, "timeout": args.timeout}
    if args.action == "list":
        names = ("status", "subject_prefix", "since", "until", "limit", "cursor")
        page = swaygate.certificates(**server, **{name: getattr(args, name) for name in names})
        _print(args, page, list_as_text(page.items))
        if page.next_cursor:
            tell(f"there are more: raise `limit`, or add `cursor` {page.next_cursor}")
    elif args.action == "bundle":
        result = swaygate.bundle(args.id, out=args.out, **server).verification
        _print(args, result, printable(result.headline()))
        tell(f"wrote {args.out}; its README.txt has the command that verifies it")
        return Exit.OK if result.valid else Exit.NOT_PASSED
    elif args.action == "revoke":
        found = swaygate.revoke(args.id, reason=args.reason, **server)
        _print(args, found, standing_as_text(found))
    else:
        found = swaygate.certificate(args.id, **server)
        _print(args, found, certificate_as_text(found))
    return Exit.OK
