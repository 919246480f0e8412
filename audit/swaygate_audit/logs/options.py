"""What the user can say about logs that are laid out in an unusual way."""

from dataclasses import dataclass

from swaygate_audit.conversation import Role
from swaygate_audit.fileio import DateOrder


@dataclass(frozen=True)
class LogOptions:
    """A column is named in any letter case; `metadata.user` reaches into a nested field."""

    id_column: str | None = None
    user_column: str | None = None
    time_column: str | None = None
    model_column: str | None = None
    feedback_column: str | None = None
    reward_column: str | None = None
    messages_column: str | None = None
    role_column: str | None = None
    content_column: str | None = None
    prompt_column: str | None = None
    response_column: str | None = None
    order_column: str | None = None
    roles: tuple[tuple[str, Role], ...] = ()  # the log's own name for a role, and ours
    date_order: DateOrder | None = None
    encoding: str | None = None
    since: str | None = None  # RFC 3339: the first moment of the window
    until: str | None = None  # the first moment after it

    def __post_init__(self) -> None:
        # JSON brings the pairs back as lists, and options must stay hashable.
        object.__setattr__(self, "roles", tuple(map(tuple, self.roles)))
