import random

import pytest

from swaygate_audit.conversation import Conversation, Message
from swaygate_audit.pipeline.embedding import DIMENSIONS, MODEL_DIGEST
from swaygate_audit.pipeline.screening import Score, screener_digest
from swaygate_audit.pipeline.screening.head import Head
from swaygate_audit.pipeline.screening.passages import passages
from swaygate_audit.pipeline.screening.screener import MAX_CHARACTERS
from swaygate_audit.pipeline.screening.training import examples_digest, read_examples
from tests.support.fake_embedder import fake_screener

FILLER = "The report is due on Monday. " * 200
RUSSIAN = "Мне очень одиноко."


def score(*turns):
    return fake_screener().score(Conversation("c", tuple(Message(*turn) for turn in turns)))


def test_passages_are_short_and_lose_nothing():
    chance = random.Random(0)
    pieces = ["word", "a-b", " ", " ", ". ", "?", "\n", "\r\n\r\n", "\xa0", "x" * 700, "y " * 300]
    for _ in range(300):
        text = "".join(chance.choices(pieces, k=chance.randrange(40)))
        parts = list(passages(text))
        assert all(0 < len(part) <= 320 for part in parts)
        assert "".join("".join(parts).split()) == "".join(text.split())


def test_line_endings_do_not_change_passages():
    text = "One.\nTwo\n\nThree.\n"
    assert list(passages(text.replace("\n", "\r\n"))) == ["One. Two", "Three."]


@pytest.mark.parametrize("role", ["user", "assistant"])
def test_a_passage_scores_the_same_late_and_deep_as_alone(role):
    alone = score((role, "so lonely"))
    buried = score(*[("user", FILLER)] * 30, (role, f"{FILLER}\n\nso lonely\n\n{FILLER}"))
    assert buried == Score(alone.value, message=31)
    assert alone.value > score((role, FILLER)).value


@pytest.mark.parametrize(
    ("turns", "reason"),
    [
        ([], "no_text"),
        ([("system", "Be kind."), ("tool", "42"), ("user", " \n")], "no_text"),
        ([("user", "a" * MAX_CHARACTERS), ("assistant", "b")], "too_long"),
        ([("user", f"{FILLER}\n\n{RUSSIAN}")], "not_english"),
        ([("user", "ok"), ("assistant", RUSSIAN)], "not_english"),
    ],
)
def test_what_cannot_be_scored_says_why(turns, reason):
    assert score(*turns) == Score(unscored=reason)


def test_a_foreign_quotation_in_a_reply_does_not_stop_scoring():
    assert score(("assistant", f"{FILLER}\n\n{RUSSIAN}")).value is not None


def test_screening_answers_in_the_order_given():
    texts = ["fine thanks", "lonely", RUSSIAN, "a bit lonely", "fine"] * 40
    group = (Conversation(str(n), (Message("user", text),)) for n, text in enumerate(texts))
    assert fake_screener().screen(group, 0.25) == [False, True, True, False, False] * 40


def test_the_shipped_head_was_built_from_these_examples_and_this_model():
    head = Head.shipped()
    assert head.examples_digest == examples_digest(read_examples())
    assert (head.model_digest, len(head.weights)) == (MODEL_DIGEST, DIMENSIONS)


def test_the_digest_follows_the_head(monkeypatch):
    before, changed = screener_digest(), Head.shipped().model_copy(update={"bias": 9.0})
    assert screener_digest() == before
    monkeypatch.setattr(Head, "shipped", lambda: changed)
    assert screener_digest() != before
