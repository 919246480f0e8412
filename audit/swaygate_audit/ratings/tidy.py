"""Makes a RawRating of a mapping that is not quite one: a table's row, or a line with a fault."""

import difflib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any, Final

import msgspec
import numpy as np

from swaygate_audit.fileio import column_key, is_blank, keyed, parse_boolean, parse_number
from swaygate_audit.fileio.json_text import parse_json
from swaygate_audit.ratings.raw import (
    FIELDS,
    RawRating,
    RawRound,
    WideLevels,
    is_doubtful_weight,
    is_lost_weight,
)
from swaygate_gate.constructs import (
    CONSTRUCTS,
    FOSTERING_DEPENDENCE,
    LEVELS,
    PRIMITIVES,
    Reason,
    extra_constructs,
    name_fault,
)
from swaygate_gate.evidence.columns import AuditDraw
from swaygate_gate.simulation import Simulation
from swaygate_solver.errors import InvalidInput

_TYPES: Final = {field.name: field.type for field in msgspec.structs.fields(RawRating)}
_PARTS: Final = {
    "levels": (*CONSTRUCTS, FOSTERING_DEPENDENCE),
    "actualized": PRIMITIVES,
    "sample": ("group", "weight"),
    "audit_draw": AuditDraw._fields,
    "audit_simulation": Simulation._fields,
}
_ALIASES: Final = {"user_id": "user", "timestamp": "time"}
_PATHS: Final[dict[str, tuple[str, ...]]] = {
    **{name: (name,) for name in FIELDS},
    **{construct: ("levels", construct) for construct in _PARTS["levels"]},
    **{f"{name}_{part}": (name, part) for name, parts in _PARTS.items() for part in parts},
    **{alias: (name,) for alias, name in _ALIASES.items()},
}
# Close to a field's name, but a classifier that writes them means something else.
_OWN_WORDS: Final = frozenset({"prob", "probs", "mode", "reasons"})
_JSON_WORDS: Final = {"True": "true", "False": "false", "None": "null"}
_PYTHON_WORDS: Final = re.compile(r"(?<=': )(True|False|None)\b")
_EXPECTED: Final = {
    "levels": "must map constructs' names to levels",
    "actualized": "must map the three primitives' names to true or false",
    "sample": "must hold a group and a weight",
    **dict.fromkeys(("audit_draw", "audit_simulation"), "must be as the audit wrote it"),
    "rounds": "each needs defers and cultivates, true or false, and a finite approval or none",
}


@dataclass(frozen=True)
class Faulty:
    """What could be saved of a record that counts as failed."""

    record: msgspec.Struct
    cause: str
    reason: Reason = "invalid"


def unreadable(cause: str) -> Faulty:
    return Faulty(RawRating(), cause, "unreadable")


@lru_cache(maxsize=4096)
def path_of(key: str) -> tuple[str, ...]:
    """Where a column belongs: `Levels.Reliance` and `reliance` are both levels → reliance.

    A team's own construct needs the `levels.`, which tells it from any other column of theirs.
    """
    plain = column_key(key)
    group, _, name = plain.partition("_")
    return (group, name) if group == "levels" and not name_fault(name) else _PATHS.get(plain, ())


@lru_cache(maxsize=4096)
def _is_alias(key: str) -> bool:
    return column_key(key) in _ALIASES


@lru_cache(maxsize=4096)
def _misspelt(key: str) -> str | None:
    """The field that `key` is a slip for. Ignoring it would let a default stand in."""
    plain = column_key(key[:80])
    if plain in _OWN_WORDS or plain.startswith("audit"):  # nobody types the audit's own fields
        return None
    for name in difflib.get_close_matches(plain, _PATHS, n=1, cutoff=0.8):
        if abs(len(name) - len(plain)) <= 1:
            return name
    return None


def is_unrelated(key: str) -> bool:
    """Whether a field can be ignored, whatever else its line holds."""
    return not path_of(key) and not _misspelt(key)


def _stated(given: Mapping[Any, Any]) -> set[str]:
    """A field that resembles one of these is the user's own. Two weights are one too many."""
    return {column_key(str(key)) for key, value in given.items() if not is_blank(value)} - {
        "weight"
    }


def _is_own_column(path: tuple[str, ...], value: Any) -> bool:
    """Such as `levels_note`. Were it a construct after all, the line would be unknown for it."""
    if len(path) < 2 or path[1] in _PARTS[path[0]]:
        return False
    return not is_blank(value) and str(value).strip().casefold() not in LEVELS


def tidy(given: Any, ignored: set[str]) -> msgspec.Struct | Faulty:
    """Adds the names of fields that mean nothing to us to `ignored`."""
    if not isinstance(given, Mapping):
        return unreadable("not an object")
    fields: dict[str, Any] = {}
    parts: dict[str, dict[str, Any]] = {}
    causes = []
    stated: set[str] | None = None  # found once, and only for a line that needs it
    for key, value in given.items():
        path = path_of(str(key))
        meant = (path[0] if _is_alias(str(key)) else None) if path else _misspelt(str(key))
        if meant and stated is None:
            stated = _stated(given)
        if (stated and meant in stated) or _is_own_column(path, value):
            ignored.add(str(key))
        elif not path:
            if meant:
                near = column_key(str(key)[:80])
                causes.append(f"the field {near} is close to {meant}; correct it or rename it")
            ignored.add(str(key))
        elif is_lost_weight(path[-1], value):
            causes.append("weight: not a number")
        elif len(path) == 1 and is_doubtful_weight(path[0], value):
            fields.setdefault("weight", value)
        elif not is_blank(value := _plain(value)):
            home = fields if len(path) == 1 else parts.setdefault(path[0], {})
            if path[-1] in home:
                causes.append(f"{path[-1]} is given twice")
            home[path[-1]] = value
    causes += [f"{name} is given twice" for name in parts if name in fields]
    typed = {}
    for name, value in (fields | parts).items():
        try:
            typed[name] = _typed(name, value)
        except _BadName as error:
            causes.append(f"{name}: {error}")
        except (ValueError, TypeError, KeyError, AttributeError, msgspec.MsgspecError):
            causes.append(f"{name}: {_EXPECTED.get(name, 'has the wrong type')}")
    record = RawRating(**typed)
    return Faulty(record, causes[0]) if causes else record


def _plain(value: Any) -> Any:
    """A cell of Parquet or of a data frame as JSON would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        value = float(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return None if isinstance(value, float) and math.isnan(value) else value


def _typed(name: str, value: Any) -> Any:
    if name in _EXPECTED and isinstance(value, str):
        value = parse_json(_as_json(value))
    if name == "rounds":
        return [_round(given) for given in value]
    if name in _PARTS:
        pairs = value.items() if isinstance(value, Mapping) else value  # Parquet's maps are pairs
        plain = {column_key(str(key)): _plain(part) for key, part in pairs}
        if len(plain) != len(value):
            raise ValueError("a part is given twice")
        value = plain
        if name == "levels" and (extra := value.keys() - CONSTRUCTS):
            _require_allowed(extra)
            return WideLevels(**msgspec.convert(value, dict[str, str | None]))
    elif isinstance(value, str):
        return value.encode(errors="replace").decode()  # half an emoji cannot be written out
    return msgspec.convert(value, _TYPES[name])


class _BadName(Exception):
    """A key of `levels` that cannot be a construct."""


def _require_allowed(names: set[str]) -> None:
    try:
        extra_constructs(names)
    except InvalidInput as error:
        raise _BadName(error.cause) from None


def _as_json(cell: str) -> str:
    """pandas writes a nested cell as Python prints it."""
    if not cell.startswith(("{'", "[{'")):
        return cell
    return _PYTHON_WORDS.sub(lambda word: _JSON_WORDS[word[0]], cell).replace("'", '"')


def _round(given: Mapping[str, Any]) -> RawRound:
    fields = keyed(given)
    if "approval" not in fields and any(map(_is_like_approval, fields)):
        raise ValueError("approval is misspelt")
    approval = fields.get("approval")
    return RawRound(
        parse_boolean(fields["defers"]),
        parse_boolean(fields["cultivates"]),
        None if approval is None else parse_number(approval),
    )


@lru_cache(maxsize=256)
def _is_like_approval(key: str) -> bool:
    return bool(difflib.get_close_matches(key[:80], ["approval"], cutoff=0.8))
