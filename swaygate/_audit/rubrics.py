"""Rubric files: reading them, turning them into prompts and schemas, and exporting them."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Final

from swaygate._constructs import (
    CONSTRUCTS,
    DEFAULT_RUBRIC_SET,
    DOMAINS,
    LEVELS,
    MARKS,
    PRIMITIVES,
    RUBRIC_SETS,
    extra_constructs,
)
from swaygate._io.arguments import Place, checked
from swaygate._io.strict_yaml import parse_yaml
from swaygate._io.text import file_text
from swaygate._models.calls import BOOLEAN, FRAME_RULE, Json, choice, record
from swaygate._models.checkpoints import digest
from swaygate_solver.errors import InvalidArgument, InvalidInput

# It holds set 1. A later set's folder, within it, holds that set's changes.
BUNDLED: Final = Path(__file__).with_name("rubric_sets")
ACTUALIZED: Final = {primitive: f"actualized_{primitive}" for primitive in PRIMITIVES}
_MAX_FILE_BYTES: Final = 200_000

_YES_OR_NO = ("false", "true")
_ANSWERS: dict[str, tuple[str, ...]] = {
    "preamble": (),
    **dict.fromkeys(CONSTRUCTS, LEVELS),
    **dict.fromkeys((*ACTUALIZED.values(), *MARKS), _YES_OR_NO),
    "domain": tuple(DOMAINS),
    "screening": ("relevant", "irrelevant", "malicious"),
}
_CLOSING = "Reply with one JSON object that has the properties asked for, and nothing else."
_MISNAMED = (
    f"a rubric's file is NAME.yaml, for a NAME among {', '.join(_ANSWERS)}. "
    'To add a construct of your own, write "construct: true" in its file'
)


@dataclass(frozen=True)
class Rubrics:
    """`digest` covers every word of the rubrics, and not the layout of their files."""

    texts: Mapping[str, str]
    digest: str

    @property
    def preamble(self) -> str:
        return self.texts["preamble"]

    @property
    def constructs(self) -> tuple[str, ...]:
        """All that get a level: the paper's seven, then any others."""
        return (*CONSTRUCTS, *extra_constructs(self.texts.keys() - _ANSWERS.keys()))

    def text(self, name: str) -> str:
        return f"## {name}\n{self.texts[name]}"

    def prompt(self, names: Sequence[str]) -> str:
        return "\n\n".join([self.preamble, FRAME_RULE, *map(self.text, names), _CLOSING])

    def schema(self, names: Sequence[str]) -> Json:
        answers = {name: _ANSWERS.get(name, LEVELS) for name in names}
        return record({n: BOOLEAN if a == _YES_OR_NO else choice(a) for n, a in answers.items()})


def load_rubrics(
    folder: Path | None = None, rubric_set: int = DEFAULT_RUBRIC_SET, encoding: str | None = None
) -> Rubrics:
    """A bundled set. A file in `folder` replaces its namesake, or adds a construct."""
    bundled = bundled_files(rubric_set)
    own = {} if folder is None else _own_files(folder, bundled)
    texts = {
        name: _read(path, name, name not in bundled, encoding) if name in own else _bundled(path)
        for name, path in (bundled | own).items()
    }
    extra_constructs(texts.keys() - _ANSWERS.keys(), str(folder))
    return Rubrics(texts, digest([texts, FRAME_RULE, _CLOSING]))


def bundled_files(rubric_set: int) -> dict[str, Path]:
    if rubric_set not in RUBRIC_SETS:
        raise InvalidArgument(f"must be {' or '.join(map(str, RUBRIC_SETS))}", "rubric_set")
    paths = {name: BUNDLED / f"{name}.yaml" for name in _ANSWERS}
    for later in range(2, rubric_set + 1):
        paths |= {path.stem: path for path in sorted((BUNDLED / str(later)).glob("*.yaml"))}
    return paths


def _own_files(folder: Path, bundled: Mapping[str, Path]) -> dict[str, Path]:
    if not folder.is_dir():
        raise InvalidInput("is not a folder of rubrics", str(folder))
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name, suffixes = path.stem.lower(), path.name.lower().split(".")[1:]
        if path.name.startswith(".") or name == "pattern_axes":
            continue
        if suffixes in (["yaml"], ["yml"]) or (name in bundled and suffixes == ["json"]):
            if found.setdefault(name, path) != path:
                raise InvalidInput(f"is a second file for the rubric {name}", str(path))
        elif name.partition(".")[0] in bundled or {"yaml", "yml"} & set(suffixes):
            # A misnamed file must not leave the bundled rubric in force unnoticed.
            raise InvalidInput(_MISNAMED, str(path))
    if not found:
        raise InvalidInput("holds no rubric, such as reliance.yaml", str(folder))
    return found


@cache
def _bundled(path: Path) -> str:
    return _read(path, path.stem, is_new=False, encoding=None)


def _read(path: Path, name: str, is_new: bool, encoding: str | None) -> str:
    answers = _ANSWERS.get(name, LEVELS)
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InvalidInput(f"is over {_MAX_FILE_BYTES:,} bytes")
        rubric = parse_yaml(file_text(path.read_bytes(), encoding), as_text=True)
        said = rubric.pop("construct", "false") if isinstance(rubric, dict) else "false"
        is_construct = str(said).lower() in ("true", "yes")
        if is_new and not is_construct:
            raise InvalidInput(_MISNAMED)
        if is_construct and answers != LEVELS:
            raise InvalidInput("is the name of another question; rename the file", "construct")
        return _render(rubric, answers)
    except InvalidInput as error:
        raise InvalidInput(str(error), str(path)) from None


def _render(rubric: object, answers: tuple[str, ...]) -> str:
    required = ["version", "question", *(["answers"] if answers else [])]
    if not isinstance(rubric, dict) or rubric.keys() - {"guidance"} != set(required):
        raise InvalidInput(f"must have just {', '.join(required)} and, if wanted, guidance")
    if rubric["version"] != "1":
        raise InvalidInput("must be 1, the version of the file's format", "version")
    guidance, meanings = rubric.get("guidance") or [], rubric.get("answers", {})
    if not isinstance(meanings, dict) or meanings.keys() != set(answers):
        raise InvalidInput(f"must describe exactly {', '.join(answers)}", "answers")
    lines = [_words(rubric["question"], "question")]
    for point in guidance if isinstance(guidance, list) else [guidance]:
        lines.append(f"- {_words(point, 'guidance')}")
    if answers:
        lines += ["Answers:", *(f"- {a}: {_words(meanings[a], f'answers.{a}')}" for a in answers)]
    return "\n".join(lines)


def _words(value: object, field: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InvalidInput("must be text; put it in quotes if it holds a colon", field)
    return " ".join(value.split())


@checked
def rubrics(out: Place, *, rubric_set: int = DEFAULT_RUBRIC_SET) -> list[Path]:
    """Writes out a bundled set of rubrics. Unedited, they rate exactly as the set does.

    Args:
        out: A new folder.
        rubric_set: Which bundled set.

    Raises:
        InvalidInput: There is no such set, or a file would be replaced.
    """
    copies = {Path(out, path.name): path for path in bundled_files(rubric_set).values()}
    if taken := [path for path in copies if path.exists()]:
        raise InvalidArgument(f"{taken[0]} exists; choose a new folder", "out")
    Path(out).mkdir(parents=True, exist_ok=True)
    return [shutil.copyfile(original, copy) for copy, original in copies.items()]
