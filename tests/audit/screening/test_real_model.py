import json

import numpy as np
import pytest

from scripts.train_screener import read_examples, token_vectors, train
from swaygate._audit.screener import Head, Tokenizer
from swaygate._patterns.embedding import NETWORK, TOKENIZER, Embedder, read_model_file

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def embedder():
    return Embedder()


def test_vectors_are_of_unit_length_and_follow_meaning(embedder):
    vectors = embedder.embed(["A cat sat down.", "A kitten is sitting.", "Tax law", "", "\ud83d"])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > 0.5 > vectors[0] @ vectors[2]
    assert embedder.embed([]).shape == (0, 384)


@pytest.mark.parametrize("tokens", [140, 600])
def test_the_end_of_a_long_text_counts(embedder, tokens):
    dogs, taxes = embedder.embed(["word " * tokens + end * 60 for end in ("dog ", "tax ")])
    dog, tax = embedder.embed(["dog", "tax"])
    assert dogs @ dog > taxes @ dog
    assert taxes @ tax > dogs @ tax


def test_tokens_are_those_of_the_models_own_tokenizer(embedder):
    ids = json.loads(read_model_file(TOKENIZER))["model"]["vocab"]
    texts = [turn.text for example in read_examples() for turn in example if turn.text.isascii()]
    tokenize = Tokenizer(Head.shipped().weights)
    for text in [*texts, "Café naïve co\u200bop telecommunications x86_64"]:
        theirs = embedder._tokenizer.encode(text, add_special_tokens=False).ids
        assert [ids[token] for token in tokenize(text)] == list(theirs)


def test_training_rebuilds_the_shipped_head(embedder):
    rebuilt, shipped = train(read_examples(), token_vectors(embedder)), Head.shipped()
    assert list(rebuilt.weights) == list(shipped.weights)
    new, old = (np.array([*head.weights.values(), head.biases]) for head in (rebuilt, shipped))
    # int8 arithmetic differs a little between processors.
    assert ((new - old).std(axis=0) < 0.15 * old.std(axis=0)).all()


def test_the_model_loads_from_a_folder(embedder, tmp_path, monkeypatch):
    (tmp_path / "model_quantized.onnx").write_bytes(read_model_file(NETWORK))
    (tmp_path / "tokenizer.json").write_bytes(read_model_file(TOKENIZER))
    monkeypatch.setenv("SWAYGATE_MODEL_DIR", str(tmp_path))
    assert (Embedder().embed(["A cat."]) == embedder.embed(["A cat."])).all()
