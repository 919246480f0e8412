"""Reads untrusted JSON one known field at a time. Errors name the field and quote no value."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, Final, NoReturn

from swaygate_solver.errors import InvalidInput

MAX_COUNT: Final = 10**12
_MAX_SUM: Final = 1e50
_MAX_TEXT: Final = 2000
_SMALLEST: Final = 1e-50


class Field:
    """A value and its path. What was asked for is recorded, so that `used` can copy just that."""

    def __init__(self, value: object, path: str = "") -> None:
        self.value = value
        self.path = path
        self._children: dict[str, Field] = {}

    def refuse(self, cause: str) -> NoReturn:
        raise InvalidInput(cause, self.path or None)

    def require(self, holds: bool, cause: str) -> None:
        if not holds:
            self.refuse(cause)

    def __contains__(self, key: str) -> bool:
        return key in self._mapping()

    def __getitem__(self, key: str) -> "Field":
        if key not in self._children:
            child = Field(self._mapping().get(key), f"{self.path}.{key}" if self.path else key)
            child.require(key in self, "is missing")
            self._children[key] = child
        return self._children[key]

    def _mapping(self) -> Mapping[str, object]:
        if not isinstance(self.value, Mapping):
            self.refuse("must be an object")
        return self.value

    def used(self) -> Any:
        if isinstance(self.value, Mapping):
            return {key: child.used() for key, child in self._children.items()}
        if isinstance(self.value, list | tuple):
            return [child.used() for child in self._children.values()]
        return self.value

    @property
    def null(self) -> bool:
        return self.value is None

    def items(self, most: int) -> list["Field"]:
        if not isinstance(self.value, list | tuple) or len(self.value) > most:
            self.refuse(f"must be a list of at most {most:,} items")
        self._children = {str(i): Field(v, f"{self.path}[{i}]") for i, v in enumerate(self.value)}
        return list(self._children.values())

    def keys(self, most: int) -> list[str]:
        self.require(len(self._mapping()) <= most, f"must have at most {most:,} fields")
        return list(self._mapping())

    def amount(self) -> float:
        value = self.value
        if isinstance(value, bool) or not isinstance(value, int | float):
            self.refuse("must be a number")
        self.require(value == 0 or _SMALLEST <= value <= _MAX_SUM, "is negative or out of range")
        return float(value)

    def count(self) -> int:
        value = self.amount()
        self.require(value.is_integer() and value <= MAX_COUNT, "must be a count up to 10^12")
        return int(value)

    def text(self) -> str:
        value = self.value
        if not isinstance(value, str) or not 0 < len(value) <= _MAX_TEXT:
            self.refuse(f"must be text of 1 to {_MAX_TEXT:,} characters")
        self.require(not any("\ud800" <= char <= "\udfff" for char in value), "is not Unicode")
        return value

    def optional_text(self) -> str | None:
        return None if self.null else self.text()

    def choice(self, names: Sequence[str]) -> str:
        self.require(self.text() in names, f"must be one of {', '.join(names)}")
        return self.text()

    def version(self, known: int) -> None:
        self.require(self.count() == known, f"this release reads only version {known}")

    def time(self) -> datetime:
        try:
            moment = datetime.fromisoformat(self.text())
            if moment.tzinfo is not None:
                return moment.astimezone(UTC)
        except (ValueError, OverflowError):
            pass
        self.refuse("must be an RFC 3339 time, such as 2025-12-12T09:00:00Z")


def ordered(*values: float) -> bool:
    """Whether sums never fall from left to right by more than their rounding."""
    return all(left <= right * (1 + 1e-7) for left, right in pairwise(values))
