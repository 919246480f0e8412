"""Requests and policies: their files in JSON, YAML or TOML, and the bases of their models.

A validation error names the field and quotes no value.
"""

import re
import sys
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Final, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from swaygate._io import strict_json
from swaygate._io.strict_json import field_name
from swaygate._io.text import NotText, file_text, own_file
from swaygate_solver.errors import InvalidInput

ONE_LINE = r"^[^\x00-\x1f\x7f]*$"
_MAX_ERRORS: Final = 10
_MAX_REPORT_BYTES: Final = 256 << 20  # 20 models by 120 months by 20 domains take a third of it
_CAUSES: Final = {
    "missing": "is required",
    "extra_forbidden": "is not a known field; check its spelling",
    "union_tag_not_found": "needs a kind: static, cap or reset",
    "union_tag_invalid": "has an unknown kind; use static, cap or reset",
    **dict.fromkeys(("model_type", "model_attributes_type", "dict_type"), "must be an object"),
    "is_instance_of": "must be an object",
}
Model = TypeVar("Model", bound=BaseModel)

Document: TypeAlias = str | PathLike[str] | Mapping[str, Any]
"""A file's path, or a dict in the file's own form."""

_MAX_HANDWRITTEN = 256 * 1024
_MAX_TOML_DOTS = 100
_TOML_START = re.compile(r"""(?:\s*#.*\n)*+\s*(?:\[+[\w."' -]+\]+\s*(?:#.*)?\n|[\w."'-]+\s*=)""")


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Excerpt(BaseModel):
    """The fields that a reader needs of a stored file. The others are ignored."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False, frozen=True)


class Output(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


def field(description: str, example: object, **settings: Any) -> Any:
    """A field with the description and example that every field must have."""
    return Field(description=description, examples=[example], **settings)


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


# To JSON, 200.0 and 1e6 are integers. This goes last in an Annotated, after the limits.
WHOLE = BeforeValidator(_whole)


class InvalidFields(InvalidInput):
    def __init__(self, errors: list[InvalidInput]) -> None:
        super().__init__("; ".join(map(str, errors)))
        self.errors = errors

    def within(self, parent: str) -> "InvalidFields":
        return InvalidFields([error.within(parent) for error in self.errors])


def _explained(error: Mapping[str, Any], skip: int) -> InvalidInput:
    if isinstance(own := error.get("ctx", {}).get("error"), InvalidInput):
        return own
    place = error["loc"][skip:]
    # pydantic's paths name the branch of each union, which is no field.
    path = [
        part
        for index, part in enumerate(place)
        if part not in ("<number>", "<interval>") and not (index and place[index - 1] == "protocol")
    ]
    cause = _CAUSES.get(error["type"]) or re.sub(r"^\w+ should", "must", error["msg"])
    if error.get("ctx", {}).get("pattern") == ONE_LINE:
        cause = "may not hold line breaks or other control characters"
    if error["type"] in ("float_type", "int_type") and isinstance(error["input"], bool | str):
        cause += ", not text" if isinstance(error["input"], str) else ", not true or false"
    return InvalidInput(cause, field_name(path)) if path else InvalidInput(f"the document {cause}")


def explained(errors: Iterable[Mapping[str, Any]], skip: int = 0) -> InvalidFields:
    """pydantic's errors in our words, which never repeat a value."""
    return InvalidFields([_explained(error, skip) for error in list(errors)[:_MAX_ERRORS]])


def validated(model: type[Model], document: object) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise explained(error.errors(include_url=False)) from None


def _parse_toml(text: str) -> Any:
    import tomllib

    # tomllib takes time and memory that grow with the square of a dotted key's depth.
    lines = (line for line in text.split("\n") if not line.lstrip().startswith("#"))
    if any(line.count(".") > _MAX_TOML_DOTS for line in lines):
        raise InvalidInput(f"a line has over {_MAX_TOML_DOTS} dots, or a key is nested that deep")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        broken_line = re.search(r"at line (\d+)", str(error))
        where = text.split("\n")[int(broken_line[1]) - 1].strip()[:60] if broken_line else ""
        raise InvalidInput(f"not valid TOML: {error} {where}".strip()) from None
    except RecursionError:
        raise InvalidInput(strict_json.TOO_DEEP) from None


def _parse(text: str, suffix: str) -> Any:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise InvalidInput("the file is empty")
    if suffix not in (".json", ".yaml", ".yml", ".toml"):
        looks_like_json = text.lstrip().startswith("{")
        suffix = ".json" if looks_like_json else ".toml" if _TOML_START.match(text) else ".yaml"
    if suffix == ".json":
        return strict_json.parse_json(text)
    if len(text) > _MAX_HANDWRITTEN:
        raise InvalidInput("a YAML or TOML file may be at most 256 KiB; use JSON for a larger one")
    if suffix == ".toml":
        document = _parse_toml(text)
    else:
        from swaygate._io.strict_yaml import parse_yaml  # only when needed, to start fast

        document = parse_yaml(text)
    strict_json.require_plain(document)
    return document


def parse_document(text: str, suffix: str = "") -> dict[str, Any]:
    """A file's text. Unless `suffix` names its format, its first lines show it."""
    if not isinstance(document := _parse(text, suffix), dict):
        raise InvalidInput("the file must hold an object of named fields")
    return document


def _copy(value: object, depth: int = 0) -> Any:
    if depth > strict_json.MAX_DEPTH:
        raise InvalidInput(strict_json.TOO_DEEP)
    if isinstance(value, Mapping):
        return {key: _copy(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_copy(item, depth + 1) for item in value]
    return float(value) if isinstance(value, float) else value  # NumPy's floats are a subclass


def report_in(source: Document) -> Document:
    """An audit's folder stands for its report.json."""
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        return Path(source, "report.json")
    return source


def read_report_document(source: Document) -> dict[str, Any]:
    """A report's breakdowns can be far larger than any request."""
    return read_own_document(report_in(source), _MAX_REPORT_BYTES)


def read_own_document(source: Document, limit: int = strict_json.MAX_BYTES) -> dict[str, Any]:
    """One that Swaygate wrote, such as an envelope."""
    with own_file("" if isinstance(source, Mapping) else str(source)):
        return read_document(source, limit=limit)


def read_document(
    source: Document, encoding: str | None = None, *, limit: int = strict_json.MAX_BYTES
) -> dict[str, Any]:
    """The object in a file, or on standard input if the path is `-`, or a copy of a mapping."""
    if isinstance(source, Mapping):
        copy: dict[str, Any] = _copy(source)
        strict_json.require_plain(copy)
        return copy
    if not isinstance(source, str | PathLike):
        raise InvalidInput(f"a document must be a path or a dict, not a {type(source).__name__}")
    path = Path(source)
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with path.open("rb") as file:
                data = file.read(limit + 1)
        if len(data) > limit:
            raise InvalidInput(f"the file is over the limit of {limit >> 20} MiB")
        return parse_document(file_text(data, encoding), path.suffix.lower())
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None
    except InvalidInput as error:
        kind = NotText if isinstance(error, NotText) else InvalidInput
        raise kind(f"{path}: {error}") from None
