"""What is on record of a release that was called: its model's name, and digests."""

import re
from typing import NamedTuple

from swaygate._io.strict_json import digest

_COVERED = ("model", "system", "parameters", "weights")
_DATE = r"-\d{4}-?\d\d-?\d\d"
_DAY = r"-(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"  # as in gpt-4-0613


class ReleaseParts(NamedTuple):
    model: str  # as openai:MODEL
    system: str | None = None
    parameters: str | None = None
    weights: str | None = None
    system_file: str | None = None  # of the prompt's bytes, by which it is known as a subject
    attempt: int | None = None  # which one at the same test this was, if not the first

    @property
    def digest(self) -> str:
        return digest({name: getattr(self, name) for name in _COVERED})

    @property
    def is_possible(self) -> bool:
        digests = (each for each in self[1:-1] if each is not None)
        if not (self.attempt is None or type(self.attempt) is int):
            return False
        has_model = type(self.model) is str and 0 < len(self.model) <= 2000
        return has_model and all(re.fullmatch("[0-9a-f]{64}", str(each)) for each in digests)

    def differences(self, other: "ReleaseParts") -> list[str]:
        names = (name for name in _COVERED if getattr(self, name) != getattr(other, name))
        return ["system prompt" if name == "system" else name for name in names]

    def holds(self, subject: str) -> bool:
        """Whether the file or folder with this digest is its weights or its prompt."""
        return subject.lower() in (self.weights, self.system, self.system_file)

    @property
    def name(self) -> str:
        """The model's, without its provider or its effort."""
        return self.model.partition(":")[2].partition(",")[0]


def is_logged_as(name: str, logged: str) -> bool:
    """Gateways put a provider before a model's name, and providers a date or a tag after it."""
    stem = re.sub(r"-(latest|0)$", "", name)  # Anthropic's aliases lose these in a snapshot's name
    forms = rf"{re.escape(name)}({_DAY}|:latest)?|({re.escape(name)}|{re.escape(stem)}){_DATE}"
    return bool(re.fullmatch(rf"([\w-]+[:/])?({forms})", logged))
