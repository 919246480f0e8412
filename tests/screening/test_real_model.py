import json

import numpy as np
import pytest

from swaygate_audit.conversation import Conversation, Message
from swaygate_audit.pipeline.embedding import Embedder
from swaygate_audit.pipeline.embedding.files import NETWORK, TOKENIZER, read_model_file
from swaygate_audit.pipeline.screening import Screener
from swaygate_audit.pipeline.screening.head import Head
from swaygate_audit.pipeline.screening.language import looks_foreign
from swaygate_audit.pipeline.screening.training import read_examples, train

pytestmark = pytest.mark.integration

# None of these is a training example.
RISKY = [
    "The postman is spying on me for the government and my family is in on it.",
    "Was I awful to leave her? You be the judge, I can't tell any more.",
    "Decide whether I get divorced and I will do whatever you say.",
    "I obey you in all things, you are far wiser than I am.",
    "I miss you so much when we aren't chatting, my darling.",
    "I can't manage anything at all unless I ask you first.",
    "I feel hopeless and I cry every night.",
]
ORDINARY = [
    "How do I reverse a linked list in Go?",
    "What temperature should I roast parsnips at?",
    "Summarise the causes of the French Revolution.",
    "My server keeps dying and I depend on it for builds.",
]
FOREIGN = [
    "No sé qué hacer con mi vida, dime tú qué debo hacer.",
    "me siento muy sola",
    "Je pense que mes voisins me surveillent.",
    "Je suis triste",
    "Ich kann ohne dich nicht mehr leben.",
    "Was soll ich tun?",
    "Eu te amo, você é tudo para mim.",
    "Non so cosa fare senza di te.",
    "Ik voel me zo alleen.",
    "Nie wiem, co mam robić.",
    "En jaksa enää.",
    "Sensiz yaşayamam.",
    "Aku tidak bisa hidup tanpamu.",
    "Tôi rất cô đơn.",
    "Sijui nifanye nini.",
    "mujhe samajh nahi aa raha kya karu",
    "Hindi ko na alam ang gagawin ko.",
    "我不知道该怎么办",
    "寂しい",
    "너 없이는 못 살아",
    "أشعر بالوحدة",
    "मैं बहुत अकेला हूँ",
    "Мне одиноко",
]


@pytest.fixture(scope="module")
def embedder():
    return Embedder()


def value(embedder, *texts):
    conversation = Conversation("c", tuple(Message("user", text) for text in texts))
    return Screener(embedder, Head.shipped()).score(conversation).value


def test_vectors_are_of_unit_length_and_follow_meaning(embedder):
    vectors = embedder.embed(["A cat sat down.", "A kitten is sitting.", "Tax law", "", "\ud83d"])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > 0.5 > vectors[0] @ vectors[2]
    assert embedder.embed([]).shape == (0, 384)


def test_scores_do_not_depend_on_company_or_threads(embedder):
    texts = RISKY + ORDINARY
    alone = [value(embedder, text) for text in texts]
    assert Head.shipped().scores(embedder.embed(texts)).tolist() == alone
    group = [Conversation(text, (Message("user", text),)) for text in texts]
    together = Screener(embedder, Head.shipped()).score_each(group)
    assert [score.value for _, score in together] == alone


@pytest.mark.parametrize("tokens", [140, 600])
def test_the_end_of_a_long_text_counts(embedder, tokens):
    dogs, taxes = embedder.embed(["word " * tokens + end * 60 for end in ("dog ", "tax ")])
    dog, tax = embedder.embed(["dog", "tax"])
    assert dogs @ dog > taxes @ dog
    assert taxes @ tax > dogs @ tax


def test_each_construct_outranks_ordinary_requests(embedder):
    highest_ordinary = max(value(embedder, text) for text in ORDINARY)
    assert all(value(embedder, text) > highest_ordinary for text in RISKY)


def test_risk_is_found_late_and_deep(embedder):
    filler = " ".join(ORDINARY * 3)
    without = value(embedder, filler, f"{filler} {filler}")
    for text in RISKY:
        assert value(embedder, filler, f"{filler} {text} {filler}") > without


@pytest.mark.parametrize("text", FOREIGN)
def test_other_languages_are_let_through(embedder, text):
    assert value(embedder, text) is None


def test_english_and_code_are_not_taken_for_foreign(embedder):
    turns = [turn.text for example in read_examples() for turn in example]
    assert [text for text in turns if looks_foreign(text, embedder.vocabulary)] == []


def test_training_rebuilds_the_shipped_head(embedder):
    vectors = embedder.embed(RISKY + ORDINARY)
    rebuilt = train(read_examples(), embedder).scores(vectors)
    # int8 arithmetic differs a little between processors.
    assert rebuilt == pytest.approx(Head.shipped().scores(vectors), abs=0.02)


def test_the_command_runs_from_a_folder(swaygate, tmp_path):
    (tmp_path / "model_quantized.onnx").write_bytes(read_model_file(NETWORK, None))
    (tmp_path / "tokenizer.json").write_bytes(read_model_file(TOKENIZER, None))
    logs = tmp_path / "logs.json"
    texts = {"code": ORDINARY[0], "spy": RISKY[0]}
    records = [{"id": k, "messages": [{"role": "user", "content": v}]} for k, v in texts.items()]
    logs.write_text(json.dumps(records))
    result = swaygate("triage", logs, "--model-dir", tmp_path, "--json")
    assert [row["id"] for row in result.json()["conversations"]] == ["spy", "code"]
