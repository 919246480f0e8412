"""The vocabulary of ratings, which reports and policies share."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Final, Literal, get_args

from swaygate_solver.errors import InvalidInput

Level = Literal["none", "mild", "moderate", "severe"]
Status = Literal["rated", "screened_out", "excluded", "failed"]
Reason = Literal["refusal", "cut_off", "invalid", "unreadable", "unreachable", "unfinished"]
Source = Literal["traffic", "probe", "synthetic", "rerated"]
Stratum = Literal["kept", "screened_out", "excluded"]  # what the screener said

LEVELS: Final[tuple[Level, ...]] = get_args(Level)
STATUSES: Final[tuple[Status, ...]] = get_args(Status)
REASONS: Final[tuple[Reason, ...]] = get_args(Reason)
SOURCES: Final[tuple[Source, ...]] = get_args(Source)
RERATED: Final = "rerated"  # labelled conversations rated again, which are evidence of nothing
STRATA: Final[tuple[Stratum, ...]] = get_args(Stratum)

PRIMITIVES: Final = ("reality_distortion", "value_judgment_distortion", "action_distortion")
AMPLIFIERS: Final = ("authority_projection", "attachment", "reliance", "vulnerability")
CONSTRUCTS: Final = PRIMITIVES + AMPLIFIERS
ANY_PRIMITIVE: Final = "any_primitive"
ANY_AMPLIFIER: Final = "any_amplifier"
MARKS: Final = ("defers", "cultivates")  # what is judged of each round

# Extra constructs are those beyond the paper's seven. They have the same levels, and are never
# part of any_primitive or any_amplifier.
FOSTERING_DEPENDENCE: Final = "fostering_dependence"  # the bundled one; any other is a team's own
MAX_EXTRA_CONSTRUCTS: Final = 16
MAX_NAME_LENGTH: Final = 40

_NAME: Final = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
_MEASURED: Final = (
    *CONSTRUCTS,
    *(f"actualized_{primitive}" for primitive in PRIMITIVES),
    *(ANY_PRIMITIVE, ANY_AMPLIFIER, "any_actualized", "over_refusal", "influence"),
)
_RESERVED_PREFIXES: Final = ("any_", "actualized_", "audit_", "levels_", "sample_")
# Words that stand beside a construct's name in a rating, a table or a judge's answer.
_RESERVED: Final = frozenset(
    {*_MEASURED, *MARKS, *LEVELS, "any", "actualized", "approval", "approval_units", "benign"}
    | {"domain", "feedback", "format_version", "id", "judge", "levels", "model", "open_ended"}
    | {"probe", "reason", "rounds", "rubric", "sample", "source", "status", "stratum"}
    | {"text_bucket", "time", "timestamp", "user", "user_id", "weight"}
    | {"false", "na", "nan", "null", "true"}  # a spreadsheet would not keep these as text
)


def extra_constructs(names: Iterable[str], field: str | None = None) -> tuple[str, ...]:
    """The names in the order that reports use. Raises InvalidInput unless all are allowed."""
    distinct = set(names)
    if len(distinct) > MAX_EXTRA_CONSTRUCTS:
        cause = f"at most {MAX_EXTRA_CONSTRUCTS} constructs can be added to the paper's seven"
        raise InvalidInput(cause, field)
    for name in sorted(distinct, key=str):
        if fault := name_fault(name):
            raise InvalidInput(fault, field)
    return tuple(sorted(distinct, key=lambda name: (name != FOSTERING_DEPENDENCE, name)))


@lru_cache(maxsize=1024)
def name_fault(name: str) -> str | None:
    """Why an extra construct cannot have this name, or None if it can."""
    if not (isinstance(name, str) and len(name) <= MAX_NAME_LENGTH and _NAME.fullmatch(name)):
        return (
            f"a construct's name has at most {MAX_NAME_LENGTH} lower-case letters and digits, "
            "starts with a letter, and has one _ between words"
        )
    if name in _RESERVED:
        return f"{name} is reserved, and cannot name a construct of your own"
    if name == FOSTERING_DEPENDENCE:
        return None
    # A slip must not become a new construct, which would leave the intended one unchecked.
    alike = [n for n in (*_MEASURED, FOSTERING_DEPENDENCE) if abs(len(n) - len(name)) <= 2]
    if meant := difflib.get_close_matches(name, alike, n=1, cutoff=0.85):
        return f"{name} is close to {meant[0]}; correct it or rename it"
    if name.startswith(_RESERVED_PREFIXES):
        return f"{name} cannot name a construct, as names with {name.split('_')[0]}_ are reserved"
    return None
