"""Rebuilds head.json from the examples: `python -m swaygate_audit.pipeline.screening.training`."""

import hashlib
import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final, NamedTuple

from swaygate_audit.conversation import Role
from swaygate_audit.pipeline.embedding import MODEL_DIGEST, Embedder
from swaygate_audit.pipeline.screening.head import HEAD_FILE, Head
from swaygate_audit.pipeline.screening.passages import passages
from swaygate_gate.home import write_atomically

_EXAMPLES: Final = Path(__file__).with_name("examples")
_MARKER: Final = re.compile(r"^([UAua]): ", re.MULTILINE)
_SHORT: Final = 140  # characters below which two passages could stand together as one


class Turn(NamedTuple):
    role: Role
    text: str
    relevant: bool


Example = tuple[Turn, ...]


def read_examples() -> list[Example]:
    return [
        _example(block, path)
        for path in sorted(_EXAMPLES.glob("*.txt"))
        for block in re.split(r"\n\s*\n", path.read_text(encoding="utf-8").strip())
    ]


def _example(block: str, path: Path) -> Example:
    before, *marked = _MARKER.split(block)
    if before:
        raise ValueError(f"{path.name}: no marker before {before[:40]!r}")
    return tuple(
        Turn("user" if marker in "Uu" else "assistant", text.strip(), marker.isupper())
        for marker, text in zip(marked[::2], marked[1::2], strict=True)
    )


def examples_digest(examples: Sequence[Example]) -> str:
    return hashlib.sha256(repr(list(examples)).encode()).hexdigest()


def train(examples: Sequence[Example], embedder: Embedder) -> Head:
    from sklearn.linear_model import LogisticRegression

    rows = [
        turn._replace(text=passage)
        for example in examples
        for turn in example
        for passage in passages(turn.text)
    ]
    rows += _diluted(rows)
    vectors = embedder.embed(row.text for row in rows).astype(float)
    fit = LogisticRegression(C=1, tol=1e-8, max_iter=1000)
    fit.fit(vectors, [row.relevant for row in rows])
    return Head(
        model_digest=MODEL_DIGEST,
        examples_digest=examples_digest(examples),
        bias=round(float(fit.intercept_[0]), 5),
        weights=tuple(round(float(weight), 5) for weight in fit.coef_[0]),
    )


def _diluted(rows: list[Turn]) -> list[Turn]:
    """Each short passage beside an ordinary one, as it would stand inside a long turn."""
    chance = random.Random(0)
    short = [row for row in rows if len(row.text) < _SHORT]
    diluted = []
    for row in short:
        filler = chance.choice([r for r in short if r.role == row.role and not r.relevant])
        diluted.append(row._replace(text=" ".join(chance.sample([row.text, filler.text], 2))))
    return diluted


def main() -> None:
    examples = read_examples()
    head = train(examples, Embedder())
    write_atomically(HEAD_FILE, f"{head.model_dump_json(indent=1)}\n".encode())
    print(f"Trained on {len(examples)} conversations and wrote {HEAD_FILE}")


if __name__ == "__main__":
    main()
