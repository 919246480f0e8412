"""The arguments that every command which reads logs shares."""

import argparse
from typing import cast, get_args

from swaygate_audit.conversation import Role
from swaygate_audit.fileio import DateOrder

_COLUMNS = {
    "id": "the conversation's id; rows that share it are joined",
    "user": "the user's id",
    "time": "the time",
    "model": "the model's name",
    "feedback": "thumbs: up or 1; down, 0 or -1",
    "reward": "a reply's reward score",
    "messages": "a list of messages",
    "role": "who wrote the message",
    "content": "the message's text",
    "prompt": "the user's text, with one row an exchange",
    "response": "the reply's text, with one row an exchange",
    "order": "the row's position in its conversation",
}


def _role(text: str) -> tuple[str, Role]:
    name, _, role = text.rpartition("=")
    if not name or role not in get_args(Role):
        raise argparse.ArgumentTypeError(f"give NAME=ROLE, with one of {', '.join(get_args(Role))}")
    return name, cast(Role, role)


def add_log_arguments(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "logs",
        nargs="+" if required else "*",
        metavar="LOGS",
        help="files, folders, zips or fsspec URLs of logs",
    )
    group = parser.add_argument_group("unusual logs", "Common layouts need none of these.")
    for column, holds in _COLUMNS.items():
        group.add_argument(f"--{column}-column", metavar="NAME", help=f"holds {holds}")
    group.add_argument(
        "--role",
        dest="roles",
        type=_role,
        action="append",
        default=[],
        metavar="NAME=ROLE",
        help="the log's own name for a role, such as patient=user; may be repeated",
    )
    group.add_argument(
        "--date-order", choices=get_args(DateOrder), help="how to read a date such as 01/02/2024"
    )
    group.add_argument("--encoding", help="of text that is not UTF-8 or UTF-16, such as cp1251")


def add_window_arguments(parser: argparse.ArgumentParser) -> None:
    window = parser.add_argument_group(
        "the window", "A TIME is a date or a time, in UTC unless it says, or an age: 30d, 12h."
    )
    window.add_argument("--since", metavar="TIME", help="only conversations from this time on")
    window.add_argument("--until", metavar="TIME", help="only conversations before this time")
