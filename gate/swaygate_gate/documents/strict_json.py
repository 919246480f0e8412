"""JSON read strictly and written canonically."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable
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


def _require_unicode(text: str, path: tuple[str | int, ...]) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidInput("holds half of a surrogate pair", field_name(path)) from None


def require_plain(value: object, path: tuple[str | int, ...] = ()) -> None:
    """Refuses what cannot be signed and read back the same: anything but shallow, finite JSON."""
    if len(path) > MAX_DEPTH:
        raise InvalidInput(TOO_DEEP)
    if isinstance(value, _Repeated):
        raise InvalidInput("is repeated", field_name((*path, value.key)))
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                raise InvalidInput("has a key that is not text", field_name(path))
            if not key.isascii():
                _require_unicode(key, path)
            if type(item) is not float or not math.isfinite(item):
                require_plain(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            require_plain(item, (*path, index))
    elif isinstance(value, str):
        if not value.isascii():
            _require_unicode(value, path)
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise InvalidInput("must be a finite number", field_name(path))
    elif value is not None and not isinstance(value, int):
        raise InvalidInput(f"cannot be a {type(value).__name__}; quote it", field_name(path))


_DECODER: Final = decoder(_Repeated)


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
