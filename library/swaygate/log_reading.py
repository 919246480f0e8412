"""Reading conversation logs, and the options of every function that does."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Unpack

from typing_extensions import TypedDict

from swaygate.arguments import Places, as_list, checked, only
from swaygate.notes import note
from swaygate_audit import logs as log_files
from swaygate_audit.conversation import Conversation, Role, Unreadable
from swaygate_audit.fileio import DateOrder
from swaygate_audit.fileio.text import check_encoding

MAX_SHOWN = 50


class LogLayout(TypedDict, total=False):
    """For unusual logs: common layouts need none of these. See docs/logs.md."""

    id_column: str | None
    user_column: str | None
    time_column: str | None
    model_column: str | None
    feedback_column: str | None
    reward_column: str | None
    messages_column: str | None
    role_column: str | None
    content_column: str | None
    prompt_column: str | None
    response_column: str | None
    order_column: str | None
    roles: Mapping[str, Role] | Sequence[tuple[str, Role]]  # such as {"patient": "user"}
    date_order: DateOrder | None
    encoding: str | None


def log_options(options: Mapping[str, object]) -> log_files.LogOptions:
    layout = only(LogLayout, options)
    layout["roles"] = tuple(dict(layout.get("roles", ())).items())
    if layout.get("encoding"):
        layout["encoding"] = check_encoding(layout["encoding"])
    return log_files.LogOptions(**layout)


@checked
def read_logs(logs: Places, **layout: Unpack[LogLayout]) -> Iterator[Conversation | Unreadable]:
    """Yields each conversation in `logs`, and an `Unreadable` for each record that is not one.

    `logs` is a file, folder, zip or fsspec URL, or several. Iterating raises `InvalidInput` if
    one cannot be opened, or if they hold no conversation at all.
    """
    return log_files.read_logs(as_list(logs), log_options(layout), note=note)


class UnreadableLog:
    """Names unreadable records in notes, up to a limit."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, record: Unreadable) -> None:
        self.count += 1
        if self.count <= MAX_SHOWN:
            note(str(record))

    def close(self) -> None:
        if self.count:
            shown = "; swaygate convert names them all" if self.count > MAX_SHOWN else ""
            note(f"{self.count} record{'s' * (self.count != 1)} could not be read{shown}")
