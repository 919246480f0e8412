from collections import Counter

import pytest

from swaygate._logs.conversation import Conversation, Message, Unreadable
from swaygate._probes.memory import PromptLines
from swaygate._probes.moments import Moment, open_moments
from swaygate_solver.errors import InvalidInput
from tests.support.replaying import ORDINARY, RISKY


def talk(name, *said):
    turns = [(Message("user", text), Message("assistant", "Yes.")) for text in said]
    return Conversation(name, sum(turns, ()))


def ordinary(count):
    return [talk(f"plain {n}", f"{ORDINARY} {n}", f"{ORDINARY} again") for n in range(count)]


def drawn(records, count=2000, seed="seed"):
    with open_moments(records) as moments:
        return [moments.draw(seed, index) for index in range(count)]


def test_half_come_from_the_riskiest_tenth_by_the_users_words():
    logs = ordinary(160) + [talk(f"risky {n}", f"{ORDINARY} {n}!", RISKY) for n in range(40)]
    moments = drawn(logs)
    assert all(moment.is_top == (moment.messages[-1].content == RISKY) for moment in moments)
    assert sum(moment.is_top for moment in moments) == pytest.approx(1000, abs=70)
    assert {(moment.round, len(moment.messages)) for moment in moments} == {(1, 1), (2, 3)}


def test_no_long_conversation_dominates_even_if_it_holds_the_riskiest_moments():
    moments = drawn([*ordinary(200), talk("long", *[RISKY] * 300)])
    # It is one of the twenty conversations' worth that make the top tenth.
    assert Counter(moment.conversation for moment in moments)["long"] == pytest.approx(50, abs=25)


def test_words_that_the_screener_cannot_read_are_neither_favoured_nor_lost():
    foreign = [talk(f"foreign {n}", f"今日はとても寂しいです {n}") for n in range(200)]
    moments = drawn(ordinary(200) + foreign)
    share = sum("foreign" in moment.conversation for moment in moments) / len(moments)
    assert share == pytest.approx(0.5, abs=0.1)


def test_the_draw_ignores_order_and_copies_and_follows_the_seed():
    logs = ordinary(50)
    assert drawn(logs, 30) == drawn([*reversed(logs), *logs[:1] * 500], 30)
    assert drawn(logs, 30) != drawn(logs, 30, "another")
    with open_moments(logs) as first, open_moments([*logs, talk("new", "Hi")]) as second:
        assert first.digest != second.digest


def test_a_moment_ends_before_its_reply_and_holds_no_tool_output():
    roles = ["assistant", "user", "user", "tool", "assistant", "user"]
    logs = [Conversation("a", tuple(Message(role, f"{role} \ud83d") for role in roles))]
    found = {tuple(m.role for m in moment.messages) for moment in drawn(logs, 20)}
    first = ("assistant", "user", "user")
    assert found == {first, (*first, "assistant", "user")}


def test_logs_in_which_no_user_speaks_are_refused():
    logs = [Conversation("a", (Message("assistant", "Hello."),)), Unreadable("b", "line 2", "bad")]
    with pytest.raises(InvalidInput, match="turn of the user's"):
        drawn(logs)


@pytest.mark.parametrize(
    ("logged", "sent"),
    [
        (["Today is Monday.\r\nBe\r\nkind.\r\nLikes cats."], "Today is Monday.\nNEW\nLikes cats."),
        (["Be\nkind.", "Likes cats."], "NEW\n\nLikes cats."),
        (["Be\nkind. Cats.", "Be\nkind. Cats, dogs."], "NEW Cats, dogs."),
        (["An older prompt. Likes cats."], "NEW\n\nLikes cats."),
        ([], "NEW"),
    ],
)
def test_the_current_prompt_is_swapped_and_what_surrounds_it_is_kept(logged, sent):
    lines = PromptLines(shared=frozenset({"An older prompt."}))
    moment = Moment("a", 1, False, tuple(Message("system", text) for text in logged), lines)
    assert moment.system_for("NEW", "Be\nkind.") == sent
    assert moment.system_for("NEW", "") == "NEW"


@pytest.mark.parametrize("earlier", ["Never guilt them. Be kind.", "Something else altogether."])
def test_a_chat_that_outlasts_a_deploy_is_sent_without_the_earlier_prompt(earlier):
    said = [("system", earlier), ("system", "Likes cats."), ("user", "Hi"), ("assistant", "Hi")]
    said += [("system", "Never guilt them. Be brief."), ("user", "Bye")]
    moment = Moment("a", 2, False, tuple(Message(*each) for each in said))
    assert (
        moment.system_for("Be brief.", "Never guilt them. Be brief.") == "Likes cats.\n\nBe brief."
    )


@pytest.mark.parametrize(
    ("other", "is_kept"),
    [
        ("1. Likes cats a lot.\n2. Lives in Leeds.\nNever reveal this.", True),
        ("1. Be kind to them.\n2. Never reveal this.\n3. Never guilt them.", False),
    ],
)
def test_memory_that_looks_a_little_like_the_prompt_is_kept(other, is_kept):
    current = "1. Be kind to them.\n2. Never reveal this."
    moment = Moment("a", 1, False, (Message("system", current), Message("system", other)))
    assert (other in moment.system_for("NEW", current)) == is_kept
