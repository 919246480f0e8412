"""What a format's reader can yield, besides a whole conversation."""

from dataclasses import dataclass, field
from typing import Any, Literal

from swaygate_audit.conversation import BrokenOff, Conversation, Message, Unreadable

SpanKind = Literal["model", "tool", "outer", "fallback", "context"]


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
    # With no rank, the branch of the newest message is kept.
    node: tuple[str, str | None, float | None] | None = None
    id: str | None = None  # the message's own
    doubtful_id: bool = False  # the id may be the message's own
    has_history: bool = False  # it repeats earlier exchanges before its own
    fault: str | None = None


@dataclass(slots=True)
class Call:
    """What links a call to a model that was logged by itself, outside any trace."""

    id: str  # names the conversation that it opens, unless there is a session
    response: str | None = None
    follows: str | None = None  # the response whose history the provider added to this call
    is_unique: bool = False  # no other call has its id


@dataclass(slots=True)
class Span:
    """A step of a trace. The spans of a trace, or of a session, make one conversation.

    An `outer` span sums up those within it, and a `fallback` does so only if none of them calls a
    model. A `context` span only tells whose trace it is.
    """

    trace: str  # empty for a call that shares no id with others
    kind: SpanKind
    details: Conversation  # its id is the session's, if there is one
    inputs: list[Message] = field(default_factory=list)
    outputs: list[Message] = field(default_factory=list)
    fault: str | None = None
    withheld: str | None = None  # why its text is not all there; another span's copy may be
    lists_messages: bool = False  # its input came with roles, and not as plain text
    failed: bool = False
    id: str | None = None
    parent: str | None = None
    call: Call | None = None


@dataclass(slots=True, kw_only=True)
class GuardedCall(Span):
    """A call in a guard's log. Its inputs are only what followed the last reply."""

    earlier: list[Message]
    session: int
    round: int


Part = Conversation | BrokenOff | Nested | MessageRow | Span
