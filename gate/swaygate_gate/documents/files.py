"""Request and policy files: JSON, YAML or TOML, as people save them."""

import re
import sys
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from swaygate_gate.documents import strict_json as documents
from swaygate_solver.errors import InvalidInput

Document: TypeAlias = str | PathLike[str] | Mapping[str, Any]
"""A file's path, or a dict in the file's own form."""

_MAX_HANDWRITTEN = 256 * 1024
_MAX_TOML_DOTS = 100
_TOML_START = re.compile(r"""(?:\s*#.*\n)*+\s*(?:\[+[\w."' -]+\]+\s*(?:#.*)?\n|[\w."'-]+\s*=)""")


def _parse_yaml(text: str) -> Any:
    from swaygate_gate.documents.strict_yaml import parse_yaml  # only when needed, to start fast

    return parse_yaml(text)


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
        raise InvalidInput(documents.TOO_DEEP) from None


def _parse(data: bytes, suffix: str) -> Any:
    text = documents.decode(data).replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise InvalidInput("the file is empty")
    if suffix not in (".json", ".yaml", ".yml", ".toml"):
        looks_like_json = text.lstrip().startswith("{")
        suffix = ".json" if looks_like_json else ".toml" if _TOML_START.match(text) else ".yaml"
    if suffix == ".json":
        return documents.parse_json(data)
    if len(text) > _MAX_HANDWRITTEN:
        raise InvalidInput("a YAML or TOML file may be at most 256 KiB; use JSON for a larger one")
    document = _parse_toml(text) if suffix == ".toml" else _parse_yaml(text)
    documents.require_plain(document)
    return document


def _copy(value: object, depth: int = 0) -> Any:
    if depth > documents.MAX_DEPTH:
        raise InvalidInput(documents.TOO_DEEP)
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


def read_document(source: Document, limit: int = documents.MAX_BYTES) -> dict[str, Any]:
    """The object in a file, or on standard input if the path is `-`, or a copy of a mapping."""
    if isinstance(source, Mapping):
        copy: dict[str, Any] = _copy(source)
        documents.require_plain(copy)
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
        document = _parse(data, path.suffix.lower())
        if not isinstance(document, dict):
            raise InvalidInput("the file must hold an object of named fields")
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    return document
