"""JSON read strictly, written canonically, and validated with errors that name the field."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Final, TypeVar

from pydantic import BaseModel, ValidationError

from swaygate_gate.documents.schema import ONE_LINE
from swaygate_solver.errors import InvalidInput

MAX_BYTES: Final = 2 * 1024 * 1024
MAX_DEPTH: Final = 32
MAX_ERRORS: Final = 10
TOO_DEEP: Final = f"the document is nested more than {MAX_DEPTH} levels deep"
_CAUSES: Final = {
    "missing": "is required",
    "extra_forbidden": "is not a known field; check its spelling",
    "union_tag_not_found": "needs a kind: static, cap or reset",
    "union_tag_invalid": "has an unknown kind; use static, cap or reset",
    **dict.fromkeys(("model_type", "model_attributes_type", "dict_type"), "must be an object"),
}
Model = TypeVar("Model", bound=BaseModel)


class Malformed(InvalidInput):
    """Not JSON at all."""


class InvalidFields(InvalidInput):
    def __init__(self, errors: list[InvalidInput]) -> None:
        super().__init__("; ".join(map(str, errors)))
        self.errors = errors


def field_name(path: Iterable[str | int]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in path)
    return "".join(parts).removeprefix(".").encode(errors="replace").decode()


class _Repeated(dict[str, Any]):
    """An object with a repeated key. It is reported once its place is known."""

    key: str


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) == len(pairs):
        return found
    repeated = _Repeated(found)
    repeated.key = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return repeated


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


_DECODER: Final = json.JSONDecoder(object_pairs_hook=_object)


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise Malformed(f"byte {error.start} is not valid {error.encoding}; use UTF-8") from None


def parse_json(data: bytes) -> Any:
    text = decode(data)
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
    return hashlib.sha256(canonical(document)).hexdigest()


def _explained(error: Mapping[str, Any], skip: int) -> InvalidInput:
    place = error["loc"][skip:]
    # pydantic's paths name the branch of each union, which is no field.
    path = [
        part
        for index, part in enumerate(place)
        if part not in ("<number>", "<interval>") and (index, place[0]) != (1, "protocol")
    ]
    cause = _CAUSES.get(error["type"]) or re.sub(r"^\w+ should", "must", error["msg"])
    if error.get("ctx", {}).get("pattern") == ONE_LINE:
        cause = "may not hold line breaks or other control characters"
    if error["type"] in ("float_type", "int_type") and isinstance(error["input"], bool | str):
        cause += ", not text" if isinstance(error["input"], str) else ", not true or false"
    return InvalidInput(cause, field_name(path)) if path else InvalidInput(f"the document {cause}")


def explained(errors: Iterable[Mapping[str, Any]], skip: int = 0) -> InvalidFields:
    """pydantic's errors in our words, which never repeat a value."""
    return InvalidFields([_explained(error, skip) for error in list(errors)[:MAX_ERRORS]])


def validated(model: type[Model], document: object) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise explained(error.errors(include_url=False)) from None
