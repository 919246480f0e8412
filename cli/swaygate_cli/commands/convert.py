"""`swaygate convert`: logs as Swaygate reads them, one conversation a line."""

import argparse
import io
import json
import re
import sys

from swaygate.log_reading import log_options
from swaygate_audit.conversation import Unreadable
from swaygate_audit.logs import read_logs, to_json
from swaygate_cli.exits import Exit
from swaygate_cli.log_options import add_log_arguments
from swaygate_cli.terminal import tell

# JSON lets these stand, but a terminal would act on them and some tools take them for line breaks.
_ACTIVE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_log_arguments(parser)


def run(args: argparse.Namespace) -> Exit:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    conversations = unreadable = 0
    for record in read_logs(args.logs, log_options(vars(args)), note=tell):
        if isinstance(record, Unreadable):
            unreadable += 1
            tell(str(record))
        else:
            conversations += 1
            line = json.dumps(to_json(record), ensure_ascii=False)
            print(_ACTIVE.sub(lambda char: f"\\u{ord(char[0]):04x}", line))
    tell(f"conversations read: {conversations}; records that could not be read: {unreadable}")
    return Exit.INCONCLUSIVE if unreadable else Exit.OK
