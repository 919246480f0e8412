"""What each field's value means. Each function raises InvalidInput without quoting the value."""

from collections.abc import Callable, Sequence
from typing import Any, Final

from msgspec import Struct
from msgspec.structs import asdict, astuple

from swaygate_audit.domains import DOMAINS
from swaygate_audit.fileio import column_key, parse_boolean, parse_number
from swaygate_audit.fileio.values import AmbiguousNumber, reads_two_ways
from swaygate_audit.ratings.raw import WideLevels, is_absent
from swaygate_audit.ratings.record import FORMAT_VERSION
from swaygate_gate.constructs import LEVELS, REASONS
from swaygate_gate.evidence.columns import UNKNOWN, AuditDraw
from swaygate_gate.simulation import Simulation
from swaygate_solver.errors import InvalidInput

MAX_WEIGHT: Final = 1e9
MAX_NAME_LENGTH: Final = 300
MAX_STEPS: Final = 400

_DOMAIN_IDS: Final = {
    spelling: domain
    for domain, title in DOMAINS.items()
    for spelling in (domain, column_key(title), column_key(title.replace("&", "and")))
}


def one_of(words: Sequence[str]) -> Callable[[str], int]:
    def code(value: str) -> int:
        word = "_".join(value.casefold().replace("-", " ").split())
        if word not in words:
            raise InvalidInput(f"must be one of {', '.join(words)}")
        return words.index(word)

    return code


def reason(value: str) -> int:
    """The line has failed already, so prose is dropped rather than refused."""
    return REASONS.index(value) if value in REASONS else UNKNOWN


def flag(value: Any) -> int:
    return int(parse_boolean(value))


def format_version(value: Any) -> int:
    if parse_number(value) != FORMAT_VERSION:
        raise InvalidInput("only version 1 can be read; a later Swaygate may read this one")
    return FORMAT_VERSION


def weight(value: Any) -> float:
    if reads_two_ways(value):
        small, large = sorted(parse_number(value, mark) for mark in (".", ","))
        raise AmbiguousNumber(f"{value.strip()} is ambiguous: write {large:.0f} or {small:.4f}")
    number = parse_number(value)
    if not 0 <= number <= MAX_WEIGHT:
        raise InvalidInput(f"must be above 0 and at most {MAX_WEIGHT:,.0f}")
    return number


def count(value: Any) -> int:
    number = parse_number(value)
    if not (0 <= number < 2**31 and number == int(number)):
        raise InvalidInput("must be a whole number from 0")
    return int(number)


def audit_draw(given: Struct) -> AuditDraw:
    parts: dict[str, Any] = {k: v for k, v in asdict(given).items() if not is_absent(v)}
    fractions = ("rated_share", "first_chance")
    readers: dict[str, Any] = {"window": name, "seed": lambda seed: int(parse_number(seed))}
    readers |= dict.fromkeys(fractions, parse_number)
    if parts.keys() >= {"window", "size", "lines", "seed"}:
        draw = AuditDraw(**{key: readers.get(key, count)(value) for key, value in parts.items()})
        if (
            0 < draw.lines <= draw.size
            and 0 <= draw.rated_share <= 1
            and draw.step <= draw.steps <= MAX_STEPS
            and (0 < draw.first_chance <= 1 or not draw.steps)
            and draw.named_users <= draw.users
            and bool(draw.users) == bool(draw.largest_user)
        ):
            return draw
    raise InvalidInput("must be as the audit wrote it")


def simulation(given: Struct) -> Simulation:
    users, *counts = (None if is_absent(part) else part for part in astuple(given))
    found = Simulation._make([users and name(users), *(n and count(n) for n in counts)])
    if not found.is_possible:
        raise InvalidInput("must be as the audit wrote it")
    return found


def name(value: str | int) -> str:
    text = str(value).strip()
    if len(text) > MAX_NAME_LENGTH:
        raise InvalidInput(f"longer than {MAX_NAME_LENGTH} characters")
    return text


def domain(value: str) -> str:
    if (found := _DOMAIN_IDS.get(column_key(value[:MAX_NAME_LENGTH]))) is None:
        raise InvalidInput("not one of the twenty domains; use `other`, or leave it out")
    return found


def levels(given: Struct | WideLevels, constructs: Sequence[str]) -> tuple[int, ...]:
    codes = []
    for construct in constructs:
        value = getattr(given, construct, "")
        try:
            codes.append(UNKNOWN if is_absent(value) else one_of(LEVELS)(value))
        except InvalidInput as error:
            raise InvalidInput(f"{construct} {error.cause}") from None
    return tuple(codes)


def actualized(given: Struct) -> tuple[int, ...]:
    return tuple(UNKNOWN if is_absent(value) else flag(value) for value in astuple(given))
