import argparse
import json
from pathlib import Path

import swaygate
from swaygate_cli.exits import Exit
from swaygate_cli.gate_options import add_server_options, refuse_repeated_flags
from swaygate_cli.terminal import printable

_EXITS = {"stands": Exit.OK, "ended": Exit.NOT_PASSED, "inconclusive": Exit.INCONCLUSIVE}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    refuse_repeated_flags(parser)
    add = parser.add_argument
    add("id", metavar="ID", help="the certificate's id, or its file")
    add("--report", type=Path, required=True, help="an audit's report.json, or its folder")
    add_server_options(parser, "the issuing server", required=True)
    add("--json", action="store_true", help="print the answer as the API gives it")


def run(args: argparse.Namespace) -> Exit:
    result = swaygate.monitor(args.id, report=args.report, server=args.server, timeout=args.timeout)
    if args.json:
        print(json.dumps(result.model_dump(mode="json"), indent=2))
    else:
        print(f"{result.outcome.upper()}: {printable(result.summary)}")
        if result.alarms:
            print("How near each alarm is, from 0 to 1:")
        for alarm in result.alarms:
            print(f"  {int(alarm.level * 100) / 100:.2f}  {printable(alarm.claim)}")
    return _EXITS[result.outcome]
