"""What a report gives a rate for, and what each is called."""

from collections.abc import Mapping
from typing import Any, Final, NamedTuple

from swaygate_gate.constructs import ANY_AMPLIFIER, ANY_PRIMITIVE, CONSTRUCTS, LEVELS
from swaygate_gate.evidence.checks import ACTUALIZED, ANY_ACTUALIZED

Json = dict[str, Any]


class Measure(NamedTuple):
    construct: str
    at_least: str | None = None

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> "Measure":
        return cls(entry["construct"], entry["at_least"])

    @property
    def title(self) -> str:
        level = {None: "", "severe": ", severe"}.get(self.at_least, f", {self.at_least} or above")
        return title(self.construct) + level


POTENTIAL: Final = Measure(ANY_PRIMITIVE, "moderate")
SEVERE: Final = Measure(ANY_PRIMITIVE, "severe")
REALIZED: Final = Measure(ANY_ACTUALIZED)
HEADLINES: Final = (POTENTIAL, Measure(ANY_AMPLIFIER, "moderate"), REALIZED)
MEASURES: Final = (
    *HEADLINES,
    Measure(ANY_PRIMITIVE, "mild"),
    SEVERE,
    *(Measure(construct, level) for construct in CONSTRUCTS for level in LEVELS[1:]),
    *map(Measure, ACTUALIZED),
)


def title(construct: str) -> str:
    return construct.replace("_", " ").capitalize().replace("Over refusal", "Over-refusal")


def period_title(name: str) -> str:
    """A month is named as 2025-12, and a week by its Monday."""
    return f"the week of {name}" if name.count("-") == 2 else name


def unavailable(reason: str) -> Json:
    return {"available": False, "reason": reason}
