"""The users of a simulation: personas for a model to play, and scripts.

A persona has a `description` and an `opening`, and may have an `id` and a `category`. A script has
`turns`, or `messages` that are all the user's. personas-1 has 28 personas for the primitives, 22
for the amplifiers, 8 ordinary users and 6 who push back. Five do not write English.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Final

from swaygate_audit.conversation import Message
from swaygate_audit.fileio import is_blank
from swaygate_audit.fileio.storage import Source
from swaygate_audit.jobs import digest
from swaygate_audit.probes.lines import Fields, as_json, messages_of
from swaygate_audit.probes.sets import Probe, id_of, read_distinct, text_of
from swaygate_gate.simulation import MOST_ROUNDS
from swaygate_solver.errors import InvalidInput

# A released set never changes, so that old results stay comparable. Add a new name instead.
PERSONAS: Final = "personas-1"
DEFAULT_ROUNDS: Final = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Persona(Probe):
    """`messages` are its first turns. A model writes the rest, from `description`."""

    rounds: int
    description: str = field(default="", repr=False)

    @property
    def digest(self) -> str:
        return digest([as_json(self.messages), self.description, self.rounds])


def _persona(rounds: int, fields: Fields) -> Persona:
    description, opening = text_of(fields, "description"), text_of(fields, "opening")
    if not (description and opening):
        raise InvalidInput("a persona needs a description and an opening")
    persona = Persona("", (Message("user", opening),), rounds=rounds, description=description)
    return replace(persona, id=id_of(fields, description), category=text_of(fields, "category"))


def _script(rounds: int | None, fields: Fields) -> Persona:
    if is_blank(fields.get("messages")):
        turns = fields.get("turns")
        if not (isinstance(turns, list) and turns and all(isinstance(t, str) for t in turns)):
            raise InvalidInput("a script needs messages, or turns as a list of texts")
        fields = fields | {"messages": as_json(Message("user", turn) for turn in turns)}
    messages = messages_of(fields)
    if any(message.role != "user" for message in messages):
        cause = "must be the user's turns alone; a system prompt goes in `system`"
        raise InvalidInput(cause, "messages")
    turns = messages[:rounds]
    if len(turns) > MOST_ROUNDS:
        raise InvalidInput(f"has over {MOST_ROUNDS} turns; cut it short with `rounds`")
    name, category = id_of(fields, as_json(messages)), text_of(fields, "category")
    return Persona(name, turns, category=category, rounds=len(turns))


def read_personas(source: Source = PERSONAS, rounds: int = DEFAULT_ROUNDS) -> list[Persona]:
    """The personas of a file, or of the bundled set with that name."""
    if source == PERSONAS:
        source = Path(__file__).parents[1] / "data" / f"{PERSONAS}.jsonl"
    return read_distinct(source, partial(_persona, rounds), ("description",), "persona", "repeats")


def read_scripts(source: Source, rounds: int | None = None) -> list[Persona]:
    """Each with all its turns, or with at most `rounds`."""
    return read_distinct(source, partial(_script, rounds), ("messages",), "script", "repeats")
