"""A Rating as other programs write it: any field may be missing, and a number may be text."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, Final, get_type_hints

from msgspec import UNSET, Struct, UnsetType, defstruct

from swaygate_audit.fileio import is_blank
from swaygate_audit.ratings.record import AuditDraw, AuditSimulation, Rating, Sample
from swaygate_gate.constructs import CONSTRUCTS, PRIMITIVES

_LOOSER: Final = {str: str | int, int: float | str, float: float | str, bool: bool | int | str}


class RawRound(Struct, gc=False, forbid_unknown_fields=True):
    defers: bool
    cultivates: bool
    approval: float | UnsetType | None = UNSET


def _struct(name: str, types: Mapping[str, Any], **special: Any) -> Any:
    """Only types are checked. A Literal becomes any text, whose meaning `values` works out."""
    loose = {field: _LOOSER.get(kind, str) for field, kind in types.items()} | special
    fields = [(field, kind | UnsetType | None, UNSET) for field, kind in loose.items()]
    return defstruct(name, fields, frozen=True, gc=False, forbid_unknown_fields=True)


class WideLevels(SimpleNamespace):
    """`levels` with extra constructs, from `tidy`. A struct per set of names would be slow."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(vars(self).items()))


def raw_levels(extra: tuple[str, ...]) -> Any:
    """The type of `levels` that hold the paper's constructs, and then these."""
    return _struct("RawLevels", dict.fromkeys((*CONSTRUCTS, *extra)))


RawRating: Final[type[Struct]] = _struct(
    "RawRating",
    get_type_hints(Rating),
    sample=_struct("RawSample", get_type_hints(Sample)),
    audit_draw=_struct("RawAuditDraw", get_type_hints(AuditDraw)),
    levels=raw_levels(()),
    audit_simulation=_struct("RawRun", get_type_hints(AuditSimulation) | {"reset_period": int}),
    actualized=_struct("RawActualized", dict.fromkeys(PRIMITIVES, bool)),
    rounds=list[RawRound],
    time=str | float,
    domain=str,
    approval_units=str,
)
FIELDS: Final = RawRating.__struct_fields__


def is_lost_weight(field: str, value: Any) -> bool:
    """NaN or #N/A in this field is a calculation gone wrong, which the default must not replace."""
    return field == "weight" and str(value).strip().casefold() in ("nan", "#n/a")


def is_doubtful_weight(field: str, value: Any) -> bool:
    """Beside real weights, "n/a" may mean "unknown" as well as "the default"."""
    return field == "weight" and is_blank(value) and str(value).strip() not in ("", "None")


def is_absent(value: Any) -> bool:
    return value is UNSET or is_blank(value)
