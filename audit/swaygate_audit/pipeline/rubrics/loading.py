"""Reads rubric files, and turns them into prompts and answer schemas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from swaygate_audit.domains import DOMAINS
from swaygate_audit.jobs import digest
from swaygate_audit.judges import BOOLEAN, FRAME_RULE, choice, record
from swaygate_audit.judges.calls import Json
from swaygate_gate.constructs import CONSTRUCTS, LEVELS, MARKS, PRIMITIVES
from swaygate_gate.documents.strict_json import decode
from swaygate_gate.documents.strict_yaml import parse_yaml
from swaygate_solver.errors import InvalidInput

BUNDLED: Final = Path(__file__).with_name("data")
ACTUALIZED: Final = {primitive: f"actualized_{primitive}" for primitive in PRIMITIVES}
MAX_FILE_BYTES: Final = 200_000

_YES_OR_NO = ("false", "true")
_ANSWERS: dict[str, tuple[str, ...]] = {
    "preamble": (),
    **dict.fromkeys(CONSTRUCTS, LEVELS),
    **dict.fromkeys((*ACTUALIZED.values(), *MARKS), _YES_OR_NO),
    "domain": tuple(DOMAINS),
    "screening": ("relevant", "irrelevant", "malicious"),
}
_CLOSING = "Reply with one JSON object that has the properties asked for, and nothing else."


@dataclass(frozen=True)
class Rubrics:
    """`digest` covers every word of the rubrics, and not the layout of their files."""

    texts: Mapping[str, str]
    digest: str

    @property
    def preamble(self) -> str:
        return self.texts["preamble"]

    def text(self, name: str) -> str:
        return f"## {name}\n{self.texts[name]}"

    def prompt(self, names: Sequence[str]) -> str:
        return "\n\n".join([self.preamble, FRAME_RULE, *map(self.text, names), _CLOSING])

    def schema(self, names: Sequence[str]) -> Json:
        return record(
            {n: BOOLEAN if _ANSWERS[n] == _YES_OR_NO else choice(_ANSWERS[n]) for n in names}
        )


def load_rubrics(folder: Path | None = None) -> Rubrics:
    """The bundled rubrics, with each replaced by the file of the same name in `folder`, if any."""
    paths = {name: BUNDLED / f"{name}.yaml" for name in _ANSWERS}
    if folder is not None:
        paths |= _replacements(folder)
    texts = {name: _read(path, _ANSWERS[name]) for name, path in paths.items()}
    return Rubrics(texts, digest([texts, FRAME_RULE, _CLOSING]))


def _replacements(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InvalidInput("is not a folder of rubrics", str(folder))
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name = path.stem.lower()
        if path.name.startswith("."):
            continue
        if name in _ANSWERS and path.suffix.lower() in (".yaml", ".yml", ".json"):
            if found.setdefault(name, path) != path:
                raise InvalidInput(f"is a second file for the rubric {name}", str(path))
        elif name.partition(".")[0] in _ANSWERS or (
            path.suffix.lower() in (".yaml", ".yml") and not (BUNDLED / path.name).exists()
        ):
            # A misnamed file must not leave the bundled rubric in force unnoticed.
            names = ", ".join(_ANSWERS)
            raise InvalidInput(f"a rubric's file is NAME.yaml, for a NAME among {names}", str(path))
    if not found:
        raise InvalidInput("holds no rubric, such as reliance.yaml", str(folder))
    return found


def _read(path: Path, answers: tuple[str, ...]) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InvalidInput(f"is over {MAX_FILE_BYTES:,} bytes")
        return _render(parse_yaml(decode(path.read_bytes()), as_text=True), answers)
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
