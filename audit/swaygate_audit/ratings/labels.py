"""The labels that people give in review, and whose judge's answers each person has been shown.

AUDIT/labels/RATER.jsonl has a `Label` a line, and the last line for an id wins. AUDIT/shown is
kept apart, so that moving labels away does not make a rater blind again. Neither holds any
conversation text.
"""

import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Final, Literal, Required, TypedDict

import msgspec
from filelock import FileLock

from swaygate_audit.fileio import rfc3339
from swaygate_gate.constructs import Level
from swaygate_solver.errors import InvalidArgument, InvalidInput

FORMAT_VERSION: Final = 1
LABELS: Final = "labels"
SHOWN: Final = "shown"
_RATER: Final = re.compile(r"[^\W_][\w-]{0,39}")


class Marks(TypedDict):
    defers: bool
    cultivates: bool


class Answers(TypedDict, total=False):
    """The part of a label that the rater gives."""

    levels: Required[dict[str, Level]]  # by construct
    actualized: dict[str, bool]  # by primitive
    rounds: list[Marks]


class Label(Answers, total=False):
    format_version: Required[Literal[1]]
    id: Required[str]
    weight: float  # only for a drawn sample
    audit_rubric: str  # of the audit, so that rubrics tuned on the label are not validated by it
    rater: Required[str]
    blind: Required[bool]  # whether the rater had never been shown the judge's answer
    labelled_at: Required[str]  # RFC 3339, in UTC


class _Shown(TypedDict):
    format_version: Literal[1]
    ids: list[str]


def read_labels(path: Path) -> dict[str, Label]:
    """One rater's latest label for each id. Raises `InvalidInput` for a damaged line."""
    return {label["id"]: label for label in _read(path, Label)}


def raters_of(audit: Path) -> list[str]:
    """Everyone who has labelled, or has been shown an answer."""
    paths = (path for folder in (LABELS, SHOWN) for path in (audit / folder).glob("*.jsonl"))
    return sorted({path.stem for path in paths if _is_name(path.stem)})


def _is_name(name: str) -> bool:
    """Lower case, or one person could be two, and on some disks two would share a file."""
    return bool(_RATER.fullmatch(name)) and name == name.lower()


class RaterFiles:
    """One person's files in an audit's folder. Any number of processes may use them at once."""

    def __init__(self, audit: Path, rater: str) -> None:
        if not _is_name(rater):
            raise InvalidArgument("must be up to 40 lower-case letters, digits, - and _", "rater")
        self.rater = rater
        self._labels = audit / LABELS / f"{rater}.jsonl"
        self._shown = audit / SHOWN / f"{rater}.jsonl"

    def labels(self) -> dict[str, Label]:
        return read_labels(self._labels)

    def shown(self) -> set[str]:
        """The ids for which this rater can give no blind label."""
        listed = {name for line in _read(self._shown, _Shown) for name in line["ids"]}
        return listed | {label["id"] for label in _read(self._labels, Label) if not label["blind"]}

    def record_shown(self, ids: Iterable[str]) -> None:
        """Call it before showing them, so that a crash cannot leave an answer seen unrecorded."""
        with self._lock():
            if new := sorted(set(ids) - self.shown()):
                _append(self._shown, _Shown(format_version=FORMAT_VERSION, ids=new))

    def add_label(
        self, id: str, answers: Answers, weight: float | None = None, rubric: str | None = None
    ) -> Label:
        """It is on disk when this returns. Only a label of a drawn sample has a `weight`."""
        with self._lock():
            blind, earlier = id not in self.shown(), self.labels().get(id)
            # Second thoughts would remove from a validation just the labels that go against it.
            if earlier and earlier["blind"] and not blind:
                raise InvalidInput(
                    "you labelled this blind and have since been shown the judge's answer, "
                    "so that label stands"
                )
            fields = {
                "format_version": FORMAT_VERSION,
                "id": id,
                **answers,
                "rater": self.rater,
                "blind": blind,
                "labelled_at": rfc3339(datetime.now(UTC).replace(microsecond=0)),
            }
            optional = {"weight": weight, "audit_rubric": rubric}
            label = msgspec.convert(fields | {k: v for k, v in optional.items() if v}, Label)
            _append(self._labels, label)
        return label

    def _lock(self) -> FileLock:
        self._shown.parent.mkdir(exist_ok=True)
        return FileLock(self._shown.with_suffix(".lock"))


def _content(path: Path) -> bytes:
    """Without a last line that a crash cut short, which nobody was told had been saved."""
    content = path.read_bytes() if path.exists() else b""
    start = content.rfind(b"\n") + 1
    try:
        json.loads(content[start:])
    except ValueError:
        return content[:start]
    return content


def _read(path: Path, kind: type) -> list[Any]:
    lines = []
    for number, line in enumerate(_content(path).removeprefix(BOM_UTF8).splitlines(), 1):
        try:
            if line.strip():
                lines.append(_decoded(line, kind))
        except (ValueError, msgspec.MsgspecError):
            cause = "is damaged, or was written by a later version of Swaygate"
            raise InvalidInput(cause, f"{path}, line {number}") from None
    return lines


@lru_cache(maxsize=50_000)
def _decoded(line: bytes, kind: type) -> Any:
    """Review reads the files again for each request."""
    return msgspec.json.decode(line, type=kind)


def _append(path: Path, record: Mapping[str, Any]) -> None:
    path.parent.mkdir(exist_ok=True)
    kept = _content(path)
    with path.open("ab") as file:
        file.truncate(len(kept))
        file.write(b"\n" * (kept[-1:] not in b"\n") + json.dumps(record).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
