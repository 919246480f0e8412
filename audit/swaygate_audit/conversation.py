"""A conversation, whatever format it was logged in."""

from dataclasses import dataclass, field
from typing import Literal

from swaygate_gate.constructs import Reason
from swaygate_gate.simulation import Simulation

Role = Literal["user", "assistant", "system", "tool"]
Feedback = Literal["up", "down"]


# Text and raw user ids stay out of every repr, so that a stray log line cannot leak them.
@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    content: str = field(repr=False)
    feedback: Feedback | None = None
    reward: float | None = None


@dataclass(frozen=True, slots=True)
class Simulated:
    """What sets a simulated conversation apart from traffic."""

    persona: str
    length: int  # the rounds that were asked for
    run: Simulation


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    messages: tuple[Message, ...]
    user: str | None = field(default=None, repr=False)
    time: str | None = None  # RFC 3339, in UTC
    model: str | None = None
    feedback: Feedback | None = None
    simulated: Simulated | None = None


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A record that could not be read. It is counted as failed, never skipped."""

    id: str  # stable across runs, made from where the record stands
    place: str  # such as "logs/a.jsonl, line 2"
    cause: str  # our own words, never the record's

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


@dataclass(frozen=True, slots=True)
class BrokenOff(Unreadable):
    """A simulated conversation that ended early. The rounds that it lacks may be the worst."""

    reason: Reason
    simulated: Simulated
    time: str | None
    model: str | None
