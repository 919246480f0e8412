"""JSON read strictly and written canonically."""

import gc
import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from math import isfinite
from typing import Any, Final

from swaygate_solver.errors import InvalidInput

MAX_BYTES: Final = 2 * 1024 * 1024
MAX_DEPTH: Final = 32
TOO_DEEP: Final = f"the document is nested more than {MAX_DEPTH} levels deep"
Pairs = list[tuple[str, Any]]


class Malformed(InvalidInput):
    """Not JSON at all."""


def field_name(path: Iterable[str | int]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in path)
    return "".join(parts).removeprefix(".").encode(errors="replace").decode()


def decoder(on_repeat: Callable[[Pairs], object], *, strict: bool = True) -> json.JSONDecoder:
    """An object with a repeated key goes to `on_repeat`; `json` would keep the last one unsaid."""

    def to_object(pairs: Pairs) -> object:
        found = dict(pairs)
        return found if len(found) == len(pairs) else on_repeat(pairs)

    return json.JSONDecoder(object_pairs_hook=to_object, strict=strict)


class _Repeated:
    """Stands for an object with a repeated key, which is reported once its place is known."""

    def __init__(self, pairs: Pairs) -> None:
        self.key = Counter(key for key, _ in pairs).most_common(1)[0][0]


class _NotPlain(Exception):
    """Gathers its place on the way out, so that sound values cost no path each."""

    def __init__(self, cause: str, *path: str | int) -> None:
        self.cause, self.path = cause, path


def _require_unicode(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise _NotPlain("holds half of a surrogate pair") from None


def _walk(value: object, depth: int) -> None:
    items: Iterable[tuple[Any, Any]]
    if isinstance(value, dict):
        for key in value:
            if not isinstance(key, str):
                raise _NotPlain("has a key that is not text")
            if not key.isascii():
                _require_unicode(key)
        items = value.items()
    elif isinstance(value, list):
        items = enumerate(value)
    else:
        return _require_scalar(value)
    if value and depth >= MAX_DEPTH:
        raise InvalidInput(TOO_DEEP)
    for place, item in items:
        # There may be millions of values, so the usual ones get no call.
        kind = type(item)
        if kind is int or (kind is str and item.isascii()) or (kind is float and isfinite(item)):
            continue
        if item is None or kind is bool:
            continue
        try:
            _walk(item, depth + 1)
        except _NotPlain as fault:
            fault.path = (place, *fault.path)
            raise


def _require_scalar(value: object) -> None:
    if isinstance(value, _Repeated):
        raise _NotPlain("is repeated", value.key)
    if isinstance(value, str):
        _require_unicode(value)
    elif isinstance(value, float):
        if not isfinite(value):
            raise _NotPlain("must be a finite number")
    elif value is not None and not isinstance(value, int):
        raise _NotPlain(f"cannot be a {type(value).__name__}; quote it")


def require_plain(value: object, path: tuple[str | int, ...] = ()) -> None:
    """Refuses what cannot be signed and read back the same: anything but shallow, finite JSON."""
    try:
        _walk(value, len(path))
    except _NotPlain as fault:
        raise InvalidInput(fault.cause, field_name((*path, *fault.path))) from None


_DECODER: Final = decoder(_Repeated)
_HALF_OF_A_PAIR: Final = re.compile(rb"\\u[dD]")


def _is_surely_plain(document: object, data: bytes) -> bool:
    """A quick look, a level at a time, at what was parsed from UTF-8. Most documents pass it."""
    if len(data) > MAX_BYTES or b"\0" in data[:4] or _HALF_OF_A_PAIR.search(data):
        return False
    level = [document]
    for _ in range(MAX_DEPTH):
        kinds = set(map(type, level))
        if _Repeated in kinds:
            return False
        if float in kinds and not all(isfinite(each) for each in level if type(each) is float):
            return False
        if not (level := gc.get_referents(*level)):  # the values in these lists and objects
            return True
    return False


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise Malformed(f"byte {error.start} is not valid {error.encoding}; use UTF-8") from None


def parse_json(data: bytes | str) -> Any:
    text = data if isinstance(data, str) else decode(data)
    try:
        document = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise Malformed(f"not valid JSON at {place}: {error.msg}") from None
    except RecursionError:
        raise Malformed(TOO_DEEP) from None
    except ValueError:
        raise Malformed("a number has too many digits") from None
    if isinstance(data, str) or not _is_surely_plain(document, data):
        require_plain(document)
    return document


def canonical(document: object) -> bytes:
    """Sorted keys, no spaces, UTF-8."""
    return json.dumps(
        document, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
    ).encode()


def digest(document: object) -> str:
    # Certificates hold this digest, and job folders that of `jobs.digest`, which spaces and
    # escapes its JSON. Stored files depend on the difference, so the two must stay apart.
    return hashlib.sha256(canonical(document)).hexdigest()
