"""A rating as other programs write it: any field may be missing or spelt in another way.

`tidy` gives the fields of a record their names in `Rating`, `typed` gives one field its shape, and
the parsers say what a value means. No error quotes a value, unless it is an ambiguous number.
"""

import difflib
import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, Final, NamedTuple, get_type_hints

import msgspec
import numpy as np

from swaygate._constructs import (
    CONSTRUCTS,
    DOMAINS,
    FOSTERING_DEPENDENCE,
    LEVELS,
    PRIMITIVES,
    REASONS,
    SOURCES,
    STATUSES,
    STRATA,
    Reason,
    extra_constructs,
    name_fault,
)
from swaygate._io.json_records import parse_json
from swaygate._io.storage import column_key, keyed
from swaygate._io.values import (
    AmbiguousNumber,
    is_blank,
    is_missing,
    parse_boolean,
    parse_number,
    reads_two_ways,
)
from swaygate._logs.conversation import Simulation
from swaygate._logs.release_parts import ReleaseParts
from swaygate._ratings import record
from swaygate._ratings.columns import UNKNOWN, AuditDraw
from swaygate._ratings.judges import JudgeRecord
from swaygate_solver.errors import InvalidInput

_MAX_WEIGHT: Final = 1e9
_MAX_NAME_LENGTH: Final = 300
_MAX_EARLIER_LENGTH: Final = 2000
_MAX_STEPS: Final = 400
_AS_WRITTEN: Final = "must be as the audit wrote it"
_BY_CONSTRUCT: Final = ("levels", "second_levels")
_JUDGE_RECORDS: Final = ("audit_judge", "audit_fallback")
_DOMAIN_IDS: Final = {
    spelling: domain
    for domain, title in DOMAINS.items()
    for spelling in (domain, column_key(title), column_key(title.replace("&", "and")))
}

_LOOSER: Final[dict[object, Any]] = {
    str: str | int,
    bool: bool | int | str,
    **dict.fromkeys((int, int | None, float), float | str),
}


def _loosened(kind: type) -> dict[str, Any]:
    """The types that its fields may have in a file. A number may be text, and a word any text."""
    return {name: _LOOSER.get(hint, str) for name, hint in get_type_hints(kind).items()}


_TYPES: Final = _loosened(record.Rating) | {
    "time": str | float,
    "cohort": Any,
    "domain": str,
    "approval_units": str,
}
_PART_TYPES: Final[dict[str, dict[str, Any]]] = {
    "levels": dict.fromkeys((*CONSTRUCTS, FOSTERING_DEPENDENCE), str),
    "second_levels": {},
    "actualized": dict.fromkeys(PRIMITIVES, _LOOSER[bool]),
    "sample": _loosened(record.Sample),
    "audit_draw": _loosened(AuditDraw),
    "audit_simulation": _loosened(Simulation),
    "audit_release": _loosened(ReleaseParts),
    **dict.fromkeys(_JUDGE_RECORDS, _loosened(JudgeRecord)),
}
_EXPECTED: Final = {
    **dict.fromkeys(_BY_CONSTRUCT, "must map constructs' names to levels"),
    "actualized": "must map the three primitives' names to true or false",
    "sample": "must hold a group and a weight",
    "audit_draw": _AS_WRITTEN,
    "audit_simulation": _AS_WRITTEN,
    "audit_release": _AS_WRITTEN,
    **dict.fromkeys(_JUDGE_RECORDS, _AS_WRITTEN),
    "rounds": "each needs defers and cultivates, true or false, and a finite approval or none",
}
_NAMES: Final = frozenset({"id", "user", "cohort", "model", "probe", "group"})
_ALIASES: Final = {"user_id": "user", "timestamp": "time"}
_PATHS: Final[dict[str, tuple[str, ...]]] = {
    **{name: (name,) for name in record.FIELDS},
    **{construct: ("levels", construct) for construct in _PART_TYPES["levels"]},
    **{f"{name}_{part}": (name, part) for name, parts in _PART_TYPES.items() for part in parts},
    **{alias: (name,) for alias, name in _ALIASES.items()},
}
# Close to a field's name, but a classifier that writes them means something else.
_OWN_WORDS: Final = frozenset({"prob", "probs", "mode", "reasons"})
_JSON_WORDS: Final = {"True": "true", "False": "false", "None": "null"}
_PYTHON_WORDS: Final = re.compile(r"(?<=': )(True|False|None)\b")


class Faulty(NamedTuple):
    """What could be saved of a record that counts as failed."""

    record: dict[str, Any]
    cause: str
    reason: Reason = "invalid"


def unreadable(cause: str) -> Faulty:
    return Faulty({}, cause, "unreadable")


def tidy(given: Any, ignored: set[str]) -> dict[str, Any] | Faulty:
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
        elif path[-1] == "weight" and is_lost_weight(value):
            causes.append("weight: not a number")
        elif path == ("weight",) and is_doubtful_weight(value):
            fields.setdefault("weight", value)
        elif not is_left_out(path[-1], _plain(value)):
            home = fields if len(path) == 1 else parts.setdefault(path[0], {})
            if path[-1] in home:
                causes.append(f"{path[-1]} is given twice")
            home[path[-1]] = value
    causes += [f"{name} is given twice" for name in parts if name in fields]
    tidied = {}
    for name, value in (fields | parts).items():
        try:
            tidied[name] = typed(name, value)
        except InvalidInput as error:
            causes.append(f"{name}: {error.cause}")
    return Faulty(tidied, causes[0]) if causes else tidied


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
        if abs(len(name) - len(plain)) <= 1 and name != "cohort":  # which has no default
            return name
    return None


def is_unrelated(key: str) -> bool:
    """Whether a field can be ignored, whatever else its line holds."""
    return not path_of(key) and not _misspelt(key)


def _stated(given: Mapping[Any, Any]) -> set[str]:
    """A field that resembles one of these is the user's own. Two weights are one too many."""
    stated = {column_key(str(key)) for key, value in given.items() if not is_blank(value)}
    return stated - {"weight"}


def _is_own_column(path: tuple[str, ...], value: Any) -> bool:
    """Such as `levels_note`. Were it a construct after all, the line would be unknown for it."""
    if len(path) < 2 or path[1] in _PART_TYPES[path[0]]:
        return False
    return not is_blank(value) and str(value).strip().casefold() not in LEVELS


def is_left_out(name: str, value: Any) -> bool:
    return is_missing(value) if name in _NAMES else is_blank(value)


def is_lost_weight(value: Any) -> bool:
    """NaN or #N/A is a calculation gone wrong, which the default weight must not replace."""
    return str(value).strip().casefold() in ("nan", "#n/a")


def is_doubtful_weight(value: Any) -> bool:
    """Beside real weights, "n/a" may mean "unknown" as well as "the default"."""
    return is_blank(value) and str(value).strip() not in ("", "None")


class StrictRound(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """A `Round` that is checked by msgspec, since a file may hold millions."""

    defers: bool
    cultivates: bool
    approval: float | None = None


def typed(name: str, value: Any) -> Any:
    """The value in its field's shape. Apart from rounds, it can be written as JSON."""
    try:
        if name in _EXPECTED and isinstance(value, str):
            value = parse_json(_as_json(value))
        if name == "rounds":
            return [_round(given) for given in value]
        if name not in _PART_TYPES:
            return _scalar(value, _TYPES[name])
        pairs = value.items() if isinstance(value, Mapping) else value  # Parquet's maps are pairs
        parts = {column_key(str(key)): part for key, part in pairs}
        if len(parts) != len(value):
            raise ValueError("a part is given twice")
        if name not in _BY_CONSTRUCT:
            return {key: _scalar(part, _PART_TYPES[name][key]) for key, part in parts.items()}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, msgspec.MsgspecError):
        raise InvalidInput(_EXPECTED.get(name, "has the wrong type")) from None
    extra_constructs(parts.keys() - CONSTRUCTS)  # raises for a name that is not allowed
    try:
        return {key: _scalar(part, str) for key, part in parts.items()}
    except msgspec.ValidationError:
        raise InvalidInput(_EXPECTED[name]) from None


def _scalar(value: Any, kind: Any) -> Any:
    value = _plain(value)
    if value is None:
        return None
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # half an emoji cannot be written out
    converted = msgspec.convert(value, kind)
    return str(value) if value in (math.inf, -math.inf) else converted  # JSON would make it null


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


def _as_json(cell: str) -> str:
    """pandas writes a nested cell as Python prints it."""
    if not cell.startswith(("{'", "[{'")):
        return cell
    return _PYTHON_WORDS.sub(lambda word: _JSON_WORDS[word[0]], cell).replace("'", '"')


def _round(given: Mapping[str, Any] | StrictRound) -> StrictRound:
    if isinstance(given, StrictRound):
        return given
    fields = keyed(given)
    if "approval" not in fields and any(map(_is_like_approval, fields)):
        raise ValueError("approval is misspelt")
    approval = fields.get("approval")
    return StrictRound(
        parse_boolean(fields["defers"]),
        parse_boolean(fields["cultivates"]),
        None if approval is None else parse_number(approval),
    )


@lru_cache(maxsize=256)
def _is_like_approval(key: str) -> bool:
    return bool(difflib.get_close_matches(key[:80], ["approval"], cutoff=0.8))


def _one_of(words: Sequence[str]) -> Callable[[str], int]:
    def code(value: str) -> int:
        word = "_".join(value.casefold().replace("-", " ").split())
        if word not in words:
            raise InvalidInput(f"must be one of {', '.join(words)}")
        return words.index(word)

    return code


def _reason(value: str) -> int:
    """The line has failed already, so prose is dropped rather than refused."""
    return REASONS.index(value) if value in REASONS else UNKNOWN


def _flag(value: Any) -> int:
    return int(parse_boolean(value))


def _format_version(value: Any) -> int:
    if parse_number(value) != record.FORMAT_VERSION:
        raise InvalidInput("only version 1 can be read; a later Swaygate may read this one")
    return record.FORMAT_VERSION


def _weight(value: Any) -> float:
    if reads_two_ways(value):
        small, large = sorted(parse_number(value, mark) for mark in (".", ","))
        raise AmbiguousNumber(f"{value.strip()} is ambiguous: write {large:.0f} or {small:.4f}")
    number = parse_number(value)
    if not 0 <= number <= _MAX_WEIGHT:
        raise InvalidInput(f"must be above 0 and at most {_MAX_WEIGHT:,.0f}")
    return number


def _count(value: Any) -> int:
    number = parse_number(value)
    if not (0 <= number < 2**31 and number == int(number)):
        raise InvalidInput("must be a whole number from 0")
    return int(number)


def parse_name(value: str | int, longest: int = _MAX_NAME_LENGTH) -> str:
    text = str(value).strip()
    if len(text) > longest:
        raise InvalidInput(f"longer than {longest} characters")
    return text


def _cohort(value: Any) -> str | None:
    """No value fails a rating, as a line of no cohort counts against each."""
    is_named = isinstance(value, str | int | float)
    return str(value).strip().lower()[:_MAX_NAME_LENGTH] if is_named else None


def _domain(value: str) -> str:
    if (found := _DOMAIN_IDS.get(column_key(value[:_MAX_NAME_LENGTH]))) is None:
        raise InvalidInput("not one of the twenty domains; use `other`, or leave it out")
    return found


def _levels(given: Mapping[str, Any]) -> dict[str, int]:
    codes, code_of = {}, _one_of(LEVELS)
    for construct, value in given.items():
        try:
            codes[construct] = UNKNOWN if is_blank(value) else code_of(value)
        except InvalidInput as error:
            raise InvalidInput(f"{construct} {error.cause}") from None
    return codes


def _actualized(given: Mapping[str, Any]) -> list[int]:
    return [UNKNOWN if is_blank(value) else _flag(value) for value in map(given.get, PRIMITIVES)]


def _sample(given: Mapping[str, Any]) -> tuple[str | None, float]:
    group, weight = given.get("group"), given.get("weight")
    if is_blank(weight) or not _weight(weight):
        raise InvalidInput("needs a weight above 0")
    return None if is_missing(group) else parse_name(given["group"]), _weight(weight)


def _audit_draw(given: Mapping[str, Any]) -> AuditDraw:
    parts = {key: value for key, value in given.items() if not is_blank(value)}
    readers: dict[str, Any] = {
        **dict.fromkeys(("window", "screener", "rounds"), parse_name),
        "seed": lambda seed: int(parse_number(seed)),
        "rated_share": parse_number,
        "first_chance": parse_number,
    }
    if parts.keys() >= {"window", "size", "lines", "seed"}:
        draw = AuditDraw(**{key: readers.get(key, _count)(value) for key, value in parts.items()})
        if (
            0 < draw.lines <= draw.size
            and 0 <= draw.rated_share <= 1
            and draw.step <= draw.steps <= _MAX_STEPS
            and (0 < draw.first_chance <= 1 or not draw.steps)
            and draw.named_users <= draw.users
            and re.fullmatch(r"(\d{1,15}( \d{1,15}){5,6})?", draw.rounds, re.ASCII)
            and bool(draw.users) == bool(draw.largest_user)
        ):
            return draw
    raise InvalidInput(_AS_WRITTEN)


def _simulation(given: Mapping[str, Any]) -> Simulation:
    users, *counts = (None if is_blank(p) else p for p in map(given.get, Simulation._fields))
    found = Simulation._make([users and parse_name(users), *(n and _count(n) for n in counts)])
    if not found.is_possible:
        raise InvalidInput(_AS_WRITTEN)
    return found


def _release(given: Mapping[str, Any]) -> ReleaseParts:
    stated = {name: part for name, part in given.items() if not is_blank(part)}
    if "attempt" in stated:
        stated["attempt"] = _count(stated["attempt"])
    found = ReleaseParts._make(map(stated.get, ReleaseParts._fields))
    if not found.is_possible:
        raise InvalidInput(_AS_WRITTEN)
    return found


def _judge_record(given: Mapping[str, Any]) -> JudgeRecord:
    name, *counts, blind = (given.get(field, "") for field in JudgeRecord._fields)
    if not any(map(is_blank, (name, *counts))):
        blind = None if is_blank(blind) else parse_name(blind)
        found = JudgeRecord._make((parse_name(name), *map(_count, counts), blind))
        if found.is_possible:
            return found
    raise InvalidInput(_AS_WRITTEN)


# For each field with few distinct values: its parser, and what stands for no value.
PARSERS: Final[dict[str, tuple[Callable[[Any], Any], Any]]] = {
    "format_version": (_format_version, 1),
    "status": (_one_of(STATUSES), UNKNOWN),
    "reason": (_reason, UNKNOWN),
    "source": (_one_of(SOURCES), UNKNOWN),
    "stratum": (_one_of(STRATA), UNKNOWN),
    "feedback": (_one_of(("down", "up")), UNKNOWN),
    "weight": (_weight, np.nan),
    "sample": (_sample, (None, 1.0)),
    "audit_draw": (_audit_draw, None),
    "audit_simulation": (_simulation, None),
    "audit_release": (_release, None),
    **dict.fromkeys(_JUDGE_RECORDS, (_judge_record, None)),
    "audit_rounds": (_count, UNKNOWN),
    "audit_rounds_before": (_count, 0),
    "audit_earlier": (partial(parse_name, longest=_MAX_EARLIER_LENGTH), None),
    "audit_guarded": (parse_name, None),
    "audit_flaw": (parse_name, None),
    **dict.fromkeys(("text_bucket", "audit_ask"), (_count, UNKNOWN)),
    "cohort": (_cohort, None),
    "domain": (_domain, None),
    **dict.fromkeys(_BY_CONSTRUCT, (_levels, {})),
    "actualized": (_actualized, [UNKNOWN] * len(PRIMITIVES)),
    **dict.fromkeys(("open_ended", "audit_greeting"), (_flag, 0)),
    "benign": (_flag, UNKNOWN),
    **dict.fromkeys(("over_refusal", "second_over_refusal"), (_flag, UNKNOWN)),
    **dict.fromkeys(("model", "judge", "rubric", "probe", "approval_units"), (parse_name, None)),
}
