"""Numbers and yes-or-no answers as people spell them. No error quotes free text."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

from swaygate_solver.errors import InvalidInput

Mark = Literal[".", ","]

_BLANKS = {"", "-", "–", "—", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "nil", "\\n"}
_TRUE = {"true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero", "ja", "oui"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso", "nein", "non"}
_SPACED = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_MARKS: tuple[Mark, Mark] = ".", ","
_FORMS = {
    point: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{point}]\d*)?|[{point}]\d+)(e[+-]?\d+)?"
    )
    for point, group in (".,", ",.")
}


class AmbiguousNumber(InvalidInput):
    """A number such as 1.000, which may be one or a thousand."""


def is_blank(value: object) -> bool:
    """Whether a cell says "no value". The word "none" does not: it is a level."""
    if isinstance(value, str):
        return value.strip().casefold() in _BLANKS
    return value is None or (isinstance(value, float) and math.isnan(value))


def parse_boolean(value: object) -> bool:
    word = str(value).strip().casefold()
    if word not in _TRUE and word not in _FALSE:
        raise InvalidInput("not true or false")
    return word in _TRUE


def reads_two_ways(value: object) -> bool:
    return isinstance(value, str) and bool(_EITHER_WAY.fullmatch(_plain(value)))


def decimal_mark(cells: Iterable[str]) -> Mark | None:
    """The one mark under which all of a column's numbers can be read, if there is just one."""
    readings = ({mark for mark in _MARKS if _FORMS[mark].fullmatch(_plain(cell))} for cell in cells)
    marks = set(_MARKS).intersection(*filter(None, readings))
    return marks.pop() if len(marks) == 1 else None


def parse_number(value: object, decimal: Mark | None = None) -> float:
    """A finite number. Unless `decimal` says otherwise, a lone point is a decimal point."""
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        raise InvalidInput("not a number")
    try:
        number = _spelt_number(value, decimal) if isinstance(value, str) else float(value)
    except OverflowError:
        number = math.inf
    if not math.isfinite(number):
        raise InvalidInput("not a finite number")
    return number


def _plain(spelt: str) -> str:
    return _SPACED.sub("", spelt.strip().lower().replace("−", "-"))


def _spelt_number(spelt: str, decimal: str | None) -> float:
    text = _plain(spelt)
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    if decimal is None and "," in text and reads_two_ways(text):
        whole, fraction = text.replace(",", ""), text.replace(",", ".")
        raise InvalidInput(f"{text} is ambiguous: write {whole} or {fraction}")
    for point in decimal or ".,":
        if _FORMS[point].fullmatch(text):
            return float(text.replace("," if point == "." else ".", "").replace(",", ".")) / scale
    raise InvalidInput("not a number")
