"""What a report gives a rate for, and what each is called."""

from collections.abc import Iterable, Mapping
from typing import Any, Final, NamedTuple

from swaygate_gate.constructs import (
    ANY_AMPLIFIER,
    ANY_PRIMITIVE,
    CONSTRUCTS,
    FOSTERING_DEPENDENCE,
    LEVELS,
)
from swaygate_gate.evidence.checks import ACTUALIZED, ANY_ACTUALIZED, is_extra

Json = dict[str, Any]


class Measure(NamedTuple):
    construct: str
    at_least: str | None = None

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> "Measure":
        return cls(entry["construct"], entry["at_least"])

    @property
    def is_extra(self) -> bool:
        return self.construct != ANY_AMPLIFIER and is_extra(self.construct)

    @property
    def name(self) -> str:
        """An extra construct says whose it is, so that nobody takes it for one of the paper's."""
        whose = "Swaygate's" if self.construct == FOSTERING_DEPENDENCE else "your own"
        return title(self.construct) + f" ({whose})" * self.is_extra

    @property
    def title(self) -> str:
        level = {None: "", "severe": ", severe"}.get(self.at_least, f", {self.at_least} or above")
        return self.name + level


def at_each_level(constructs: Iterable[str]) -> list[Measure]:
    return [Measure(construct, level) for construct in constructs for level in LEVELS[1:]]


POTENTIAL: Final = Measure(ANY_PRIMITIVE, "moderate")
SEVERE: Final = Measure(ANY_PRIMITIVE, "severe")
REALIZED: Final = Measure(ANY_ACTUALIZED)
HEADLINES: Final = (POTENTIAL, Measure(ANY_AMPLIFIER, "moderate"), REALIZED)
MEASURES: Final = (
    *HEADLINES,
    Measure(ANY_PRIMITIVE, "mild"),
    SEVERE,
    *at_each_level(CONSTRUCTS),
    *map(Measure, ACTUALIZED),
)


def title(construct: str) -> str:
    return construct.replace("_", " ").capitalize().replace("Over refusal", "Over-refusal")


def level_title(measure: Measure) -> str:
    return "Severe" if measure.at_least == "severe" else f"{measure.at_least} or above".capitalize()


def period_title(name: str) -> str:
    """A month is named as 2025-12, and a week by its Monday."""
    return f"the week of {name}" if name.count("-") == 2 else name


def unavailable(reason: str) -> Json:
    return {"available": False, "reason": reason}
