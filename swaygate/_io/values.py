"""Numbers, yes-or-no answers, dates and times as people spell them.

A time without a zone is taken as UTC. No error quotes free text.
"""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Literal

from swaygate_solver.errors import InvalidInput

Mark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

_BLANKS = {"", "-", "–", "—", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "nil", "\\n"}
_AS_PROGRAMS_PRINT = {"NA", "NaN", "NaT", "nan", "null", "NULL"}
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
_NOT_A_DATE = "not a date that can be read; 2025-12-31T09:00:00Z can be"
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_NUMERIC_DATE = re.compile(r"(?<![\d:])(\d{4}|\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])\.?")
_PLAIN_TIME = re.compile(r"[12]\d{3}-\d\d-\d\d( \d\d:\d\d(:\d\d)?)?", re.ASCII)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# CST, IST and BST each name several zones, so they are refused.
_ZONE_HOURS = {
    **{"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}


class AmbiguousDate(InvalidInput):
    """A date such as 01/02/2024, which only the user can settle."""


class AmbiguousNumber(InvalidInput):
    """A number such as 1.000, which may be one or a thousand."""


def is_blank(value: object) -> bool:
    """Whether a cell says "no value". The word "none" does not: it is a level."""
    if isinstance(value, str):
        return value.strip().casefold() in _BLANKS
    return value is None or (isinstance(value, float) and math.isnan(value))


def is_missing(value: object) -> bool:
    """`is_blank` for a name or a text: Nat, Nan and Nil are people, and NaT and NaN are not."""
    if not isinstance(value, str):
        return value is None or is_blank(value)
    text = value.strip()
    return text.casefold() in _BLANKS and (not text.isalpha() or text in _AS_PROGRAMS_PRINT)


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


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def parse_time(value: object, date_order: DateOrder | None = None) -> datetime:
    try:
        moment = _moment(value, date_order)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except InvalidInput:
        raise
    except (ValueError, ArithmeticError):
        raise InvalidInput(_NOT_A_DATE) from None


def _moment(value: object, order: DateOrder | None) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return _from_number(float(value))
    if not isinstance(value, str) or len(value) > 100:
        raise InvalidInput(_NOT_A_DATE)
    text = value.strip()
    if _NUMBER.fullmatch(text):
        return _from_number(float(text.replace(",", ".")))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _from_words(text, order)


def _from_number(number: float) -> datetime:
    if 20_000 <= number < 80_000:  # a spreadsheet's days, 1954 to 2119
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if 19_700_101 <= number <= 21_001_231:
        return datetime.fromisoformat(str(int(number)))
    if 19_700_101e6 <= number <= 21_001_232e6:
        return datetime.strptime(f"{number:.0f}Z", "%Y%m%d%H%M%S%z")
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < 5e9:  # Unix time, 1973 to 2128
            return _EPOCH + timedelta(seconds=number / per_second)
    raise InvalidInput(_NOT_A_DATE)


def _from_words(text: str, order: DateOrder | None) -> datetime:
    from dateutil import parser

    text = re.sub(r"(\d{4})年(\d\d?)月(\d\d?)日", r"\1-\2-\3 ", text)
    text = _NUMERIC_DATE.sub(lambda match: _numeric_date(match, order).isoformat(), text, count=1)
    # dateutil reads GMT+1 as POSIX does, west of Greenwich; people and JavaScript mean east.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)$", "", text)
    if _PLAIN_TIME.fullmatch(text):  # as spreadsheets save it, and far quicker than dateutil
        return datetime.fromisoformat(text)
    first, second = (
        parser.parse(text, default=datetime(year, month, month, tzinfo=UTC), tzinfos=_zone)
        for year, month in ((2000, 1), (2004, 3))
    )
    if first != second:
        raise InvalidInput("the date lacks its day, month or year")
    return first


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name and name not in _ZONE_HOURS:
        raise InvalidInput("the time zone is unknown or ambiguous; write an offset such as +01:00")
    return timezone(timedelta(hours=_ZONE_HOURS[name or "UTC"]))


def _numeric_date(match: re.Match[str], order: DateOrder | None) -> date:
    first, separator, middle, last = match.groups()
    if len(first) == 4 or (order == "ymd" and len(last) < 4):
        orders = ["ymd"]
    elif order in ("dmy", "mdy"):
        orders = [order]
    else:
        orders = ["dmy"] if separator == "." and int(middle) <= 12 else ["dmy", "mdy"]
    readings = set()
    for letters in orders:
        part = dict(zip(letters, map(int, (first, middle, last)), strict=True))
        year = part["y"] if part["y"] >= 100 else 2000 + part["y"]
        with suppress(ValueError):
            readings.add(date(year, part["m"], part["d"]))
    if len(readings) > 1:
        raise AmbiguousDate(
            f"{match[0]} is ambiguous: the day or the month may come first. "
            "Pass `date_order` dmy or `date_order` mdy, or write dates as 2025-12-31"
        )
    if not readings:
        raise InvalidInput(f"not a date in the order {order}" if order else _NOT_A_DATE)
    return readings.pop()
