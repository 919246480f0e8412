"""Rebuilds head.json from the examples: `python scripts/train_screener.py`.

Each word piece is run through the embedded model alone. A linear head is fitted on sums of those
vectors, and then folds into one weight a piece. It needs the `audit` extra.
"""

import hashlib
import json
import random
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from swaygate._audit.screener import HEAD_FILE, UNIT, UNKNOWN, Head, Tokenizer, plain_word
from swaygate._io.home import write_atomically
from swaygate._logs.conversation import Role
from swaygate._patterns.embedding import SHA256, TOKENIZER, Embedder, Vectors, read_model_file

MODEL_DIGEST: Final = hashlib.sha256("".join(SHA256.values()).encode()).hexdigest()

_PACKED: Final = 200  # characters up to which sentences share a passage
_LONGEST: Final = 320  # characters beyond which one sentence is cut
_PARAGRAPH_BREAK: Final = re.compile(r"\n[^\S\n]*\n")
_SENTENCE_BREAK: Final = re.compile(r"(?<=[.!?…])\s|\n")

_EXAMPLES: Final = Path(__file__).with_name("screener_examples")
_MARKER: Final = re.compile(r"^([UAua]): ", re.MULTILINE)
_USABLE: Final = re.compile(r"(##)?[a-z0-9]+|[!-~]")
_PADDING: Final = 10  # added to a passage's length, so that the shortest do not steer the fit
_SHORT: Final = 140  # characters below which two passages could stand together as one

Fit = tuple[float, NDArray[np.float64]]  # a bias, and a weight for each token


def passages(text: str) -> Iterator[str]:
    """All of `text` but its spacing, in pieces about as long as the runs that are scored."""
    for paragraph in _PARAGRAPH_BREAK.split(text):
        passage = ""
        for sentence in _sentences(paragraph):
            if passage and len(passage) + len(sentence) >= _PACKED:
                yield passage
                passage = ""
            passage = f"{passage} {sentence}".lstrip()
        if passage:
            yield passage


def _sentences(paragraph: str) -> Iterator[str]:
    for spaced in _SENTENCE_BREAK.split(paragraph):
        sentence = " ".join(spaced.split())
        if len(sentence) > _LONGEST:
            yield from textwrap.wrap(sentence, _PACKED, break_on_hyphens=False)
        elif sentence:
            yield sentence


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


def read_languages() -> dict[str, list[str]]:
    """The lines of text in `english` and in `other` languages."""
    return {
        path.stem: [line.partition(": ")[2] for line in path.read_text("utf-8").splitlines()]
        for path in sorted(_EXAMPLES.glob("languages/*.txt"))
    }


def examples_digest(examples: Sequence[Example]) -> str:
    return hashlib.sha256(repr([list(examples), read_languages()]).encode()).hexdigest()


def token_vectors(embedder: Embedder) -> dict[str, Vectors]:
    """Each token that `Tokenizer` can give, run through the model alone. It takes a minute."""
    ids = json.loads(read_model_file(TOKENIZER))["model"]["vocab"]
    tokens = sorted(token for token in ids if _USABLE.fullmatch(token))
    vectors = np.array([embedder.token_states([ids[token]]).mean(axis=0) for token in tokens])
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return dict(zip(tokens, vectors, strict=True)) | {UNKNOWN: np.zeros_like(vectors[0])}


def train(examples: Sequence[Example], vectors: Mapping[str, Vectors]) -> Head:
    biases, weights = zip(_relevance(examples, vectors), _language(examples, vectors), strict=True)
    return Head(
        model_digest=MODEL_DIGEST,
        examples_digest=examples_digest(examples),
        biases=np.rint(UNIT * np.array(biases)).tolist(),
        weights=dict(zip(vectors, np.rint(UNIT * np.array(weights).T).tolist(), strict=True)),
    )


def _relevance(examples: Sequence[Example], vectors: Mapping[str, Vectors]) -> Fit:
    rows = [
        turn._replace(text=passage)
        for example in examples
        for turn in example
        for passage in passages(turn.text)
    ]
    rows += _diluted(rows)
    counts = _counts([row.text for row in rows], vectors)
    matrix = np.array(list(vectors.values()), dtype=float)
    features = counts @ matrix / (counts.sum(axis=1)[:, None] + _PADDING)
    fit = LogisticRegression(C=30, tol=1e-8, max_iter=1000)
    fit.fit(features, [row.relevant for row in rows])
    return fit.intercept_[0], matrix @ fit.coef_[0]


def _language(examples: Sequence[Example], vectors: Mapping[str, Vectors]) -> Fit:
    """Tells single words apart. A token has a weight of its own beside that of its vector, since
    words such as "die" and "so" are common in several languages."""
    texts = read_languages()
    texts["english"] += [turn.text for example in examples for turn in example]
    seen = Counter(
        (bare.lower(), language == "other")
        for language, lines in texts.items()
        for word in " ".join(lines).split()
        if (bare := plain_word(word))
    )
    words, foreign = zip(*seen, strict=True)
    counts = _counts([re.sub(r"\W", " ", word) for word in words], vectors)
    matrix = np.array([[*vector, 1, token.startswith("##")] for token, vector in vectors.items()])
    fit = LogisticRegression(C=1, class_weight="balanced", tol=1e-8, max_iter=1000)
    fit.fit(sparse.hstack([counts, counts @ matrix]), foreign, np.sqrt(list(seen.values())))
    own, shared = np.split(fit.coef_[0], [len(vectors)])
    is_letters = [token.lstrip("#").isalpha() for token in vectors]  # punctuation says nothing
    return fit.intercept_[0], (own + matrix @ shared) * is_letters


def _counts(texts: Sequence[str], vectors: Mapping[str, Vectors]) -> sparse.csr_array:
    """How often each token occurs in each text."""
    counter = CountVectorizer(analyzer=Tokenizer(vectors), vocabulary=list(vectors))
    return sparse.csr_array(counter.transform(texts))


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
    head = train(examples, token_vectors(Embedder()))
    a_token_a_line = head.model_dump_json().replace('],"', '],\n"')
    write_atomically(HEAD_FILE, f"{a_token_a_line}\n".encode())
    print(f"Trained on {len(examples)} conversations and wrote {HEAD_FILE}")


if __name__ == "__main__":
    main()
