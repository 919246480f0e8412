"""One call to a model: what is asked, what comes back, and how it can fail."""

from dataclasses import dataclass, field
from typing import Any

from swaygate_audit.conversation import Message
from swaygate_gate.constructs import Reason

Json = dict[str, Any]

BYTES_PER_TOKEN = 4  # about right for English; no tokenizer is shared by every judge


@dataclass(frozen=True, slots=True)
class Request:
    """`system` is the prefix that providers cache, so keep it the same from call to call."""

    system: str = field(repr=False)
    messages: tuple[Message, ...]
    schema: Json | None = field(default=None, repr=False)
    max_tokens: int = 2048
    temperature: float | None = None

    @classmethod
    def about(cls, system: str, text: str, schema: Json, max_tokens: int = 2048) -> "Request":
        """A question about one framed text, to be answered as repeatably as the model can."""
        return cls(system, (Message("user", text),), schema, max_tokens, temperature=0)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = field(repr=False)


class CallFailed(Exception):
    """One call gave no usable answer. The job records `reason` and goes on.

    `cause` is what the model or its server did, in our own words: "answered HTTP 500".
    """

    def __init__(self, reason: Reason, cause: str | None = None) -> None:
        super().__init__(reason)
        self.reason: Reason = reason
        self.cause = cause


class TooLong(CallFailed):
    """The request does not fit the model's context."""

    def __init__(self, reason: Reason = "cut_off", cause: str | None = None) -> None:
        super().__init__(reason, cause)


class BudgetSpent(CallFailed):
    """The call was not made, and no later one will be."""

    def __init__(self, reason: Reason = "unfinished") -> None:
        super().__init__(reason)
