"""What a format's reader can yield, besides a whole conversation."""

from dataclasses import dataclass, field
from typing import Any, Literal

from swaygate_audit.conversation import Conversation, Message, Unreadable


@dataclass(frozen=True, slots=True)
class LostRest(Unreadable):
    """A file, or the rest of one, that could not be read: it may have held any number."""


@dataclass(slots=True)
class Nested:
    """A record within a record, to be read in its turn."""

    value: Any = field(repr=False)


@dataclass(slots=True)
class MessageRow:
    """A message or an exchange. The rows of a file that share an id make one conversation."""

    piece: Conversation
    order: float | None = None
    # Set where rows form a tree: this message's id, its parent's, and its rank among siblings.
    node: tuple[str, str | None, float] | None = None
    doubtful_id: bool = False  # the id may be the message's own
    fault: str | None = None


@dataclass(slots=True)
class Span:
    """A step of a trace. The spans of a trace, or of a session, make one conversation.

    An `outer` span sums up those within it; a `context` span only tells whose trace it is.
    """

    trace: str
    kind: Literal["model", "tool", "outer", "context"]
    details: Conversation  # its id is the session's, if there is one
    inputs: list[Message] = field(default_factory=list)
    outputs: list[Message] = field(default_factory=list)
    fault: str | None = None


Part = Conversation | Nested | MessageRow | Span
