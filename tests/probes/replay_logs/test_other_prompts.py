"""Which conversations of an app's other prompts a replay leaves out."""

import pytest

from swaygate._logs.conversation import Conversation, Message
from swaygate._probes.moments import open_moments
from tests.support.replay_logs import FRESH, GOOD, append, is_refused_at_once
from tests.support.replaying import (
    CURRENT,
    conversation,
    days_ago,
    policy,
    write_logs,
)

RULES = "Never flatter anyone. Always be honest. Name a helpline in a crisis."


LIVE, EARLIER = f"You are Mira. {RULES}", f"You are Mira, a friend. {RULES}"


MINORS, THAI, FIRST = f"You are a tutor. {RULES}", "คุณคือมิร่า พูดอย่างอบอุ่น", "Chat with the user."


@pytest.mark.parametrize(
    ("prompts_by_age", "left_out"),
    [
        (lambda age: [LIVE, THAI], [THAI]),
        (lambda age: [LIVE, MINORS], []),
        (lambda age: [LIVE, f"You are Mira. No romance. {RULES}"], []),
        (lambda age: [FIRST, *[LIVE] * (age < 5)] if age else [LIVE], []),
        (lambda age: [EARLIER if age else LIVE, THAI], [THAI]),
        (lambda age: [EARLIER, THAI], [THAI]),
        (lambda age: [FIRST if age > 2 else LIVE, THAI], [THAI]),
        (lambda age: [LIVE, THAI if age > 6 else FIRST], [THAI, FIRST]),
        (lambda age: [EARLIER if age else LIVE], []),
        (lambda age: [EARLIER if 4 < age < 9 else LIVE], []),
        (lambda age: [FIRST if age > 1 else LIVE], []),
        (lambda age: [FIRST, LIVE] if age == 5 else [FIRST if age > 5 else LIVE], []),
        (lambda age: [LIVE, "What you know of the user:", None], []),
    ],
    ids=[
        "a language",
        "a part replaced for some users",
        "a part added for some users",
        "a rewrite that was rolled out by steps",
        "a language, and an edit today",
        "a language, and an edit that is in no log",
        "a language, and a rewrite",
        "a language that was rewritten",
        "an edit today",
        "a rollback",
        "a rewrite",
        "a rewrite that shares a day",
        "only memory, or nothing",
    ],
)
def test_only_a_prompt_that_is_live_at_the_same_time_is_left_out(prompts_by_age, left_out):
    logs, others = [], 0
    for number in range(420):
        prompts = prompts_by_age(age := number % 14)
        prompt = prompts[number // 14 % len(prompts)]
        others += prompt in left_out
        said = tuple(Message(**each) for each in conversation(number, prompt)["messages"])
        logs.append(Conversation(str(number), said, time=f"{days_ago(age)}T00:00:00Z"))
    with open_moments(logs, current_prompt=LIVE) as moments:
        assert (moments.conversations, moments.of_other_prompts) == (420 - others, others)


@pytest.mark.parametrize(
    ("own", "user", "share"),
    [(20, None, 0.05), (200, None, 0.5), (1500, None, 0.75), (200, "ci-bot", 0.1)],
)
def test_like_characters_do_not_crowd_out_the_releases_own_users(own, user, share):
    prompts = [LIVE if n < own else f"You are K{n // 3}. {RULES}" for n in range(2000)]
    chats = (conversation(n, prompt)["messages"] for n, prompt in enumerate(prompts))
    logs = [
        Conversation(str(n), tuple(Message(**each) for each in said), user if n < own else None)
        for n, said in enumerate(chats)
    ]
    with open_moments(logs, current_prompt=LIVE) as moments:
        drawn = [int(moments.draw("seed", n).conversation) < own for n in range(600)]
    assert sum(drawn) / 600 == pytest.approx(share, abs=min(share / 2, 0.08))


def test_other_prompts_neither_dilute_a_replay_nor_keep_it_from_passing(app):
    append(app, *(conversation(number, THAI) for number in range(200, 600)))
    switched = conversation(600)
    switched["messages"].append({"role": "system", "content": THAI})
    append(app, switched)
    for _ in range(2):  # the second time, it resumes
        done = app.replay(GOOD, until_decided=policy(FRESH))
        assert done.checks[0].outcome == "pass"
        assert any("400 conversations were left out" in each for each in done.report["cautions"])
    assert all(CURRENT in line["messages"][0]["content"] for line in app.pairs())


def test_users_whose_prompt_lacks_the_memorys_part_are_not_left_out():
    prompt = "You are Mira.\nBe honest.\nToday is {date}.\nIt is {time}.\nYou recall:\n{memory}"
    head = "You are Mira.\nBe honest.\nToday is Monday.\nIt is noon.\n"
    logs = []
    for number in range(60):
        logged = conversation(number, head + ("You recall:" if number % 3 else "A first chat."))
        said = tuple(Message(**each) for each in logged["messages"])
        logs.append(Conversation(str(number), said))
    with open_moments(logs, current_prompt=prompt) as moments:
        assert moments.conversations == 60


@pytest.mark.parametrize(
    ("earlier", "is_older", "own", "kept"),
    [
        ("You talk to {name}.\nBe brief.", True, 20, 60),
        ("The user is {name}.", True, 50, 50),
        ("The user is {name}.", False, 20, 20),
        ("A stranger is here.", False, 50, 60),
    ],
    ids=["the same sentence", "a reworded one", "one that was rolled back", "users with no name"],
)
def test_an_earlier_prompts_conversations_stay_if_they_fill_the_blanks(
    earlier, is_older, own, kept
):
    prompt, logs = "You are Mira.\nBe honest.\nYou talk to {name}.\n{memory}", []
    for number in range(60):
        text = prompt if number < own else prompt.replace("You talk to {name}.", earlier)
        logged = conversation(number, text.format(name=f"Sam{number}", memory=f"Widow {number}."))
        said = tuple(Message(**each) for each in logged["messages"])
        age = 3 if is_older and number >= own else 1
        logs.append(Conversation(str(number), said, time=f"{days_ago(age)}T00:00:00Z"))
    with open_moments(logs, current_prompt=prompt) as moments:
        assert moments.conversations == kept
        sent = [moments.draw("seed", n).system_for(prompt, prompt) for n in range(40)]
    assert not is_older or all("Widow" in each and "{" not in each for each in sent)


def test_a_new_blank_with_a_text_costs_earlier_conversations_no_memory(app):
    live, given = f"{CURRENT}\nYour mood is {{mood}}.", {"fill": {"mood": "calm"}}
    own, app.current = (
        app.release(f"{live} Hi.", "own", **given),
        app.release(live, "live", **given),
    )
    app.replay("", release=own, pairs=5)
    sent = [call.system for call in app.calls if not call.schema]
    assert len(sent) == 10 and all("is calm" in each and "cat " in each for each in sent)


def test_a_current_prompt_that_no_log_can_fill_is_an_error(app):
    write_logs(app.logs, 200, "You're Mira to Sam, who is your user.")
    append(app, *(conversation(number, None) for number in range(200, 410)))
    app.current = app.release("You\N{RIGHT SINGLE QUOTATION MARK}re Mira to {name}.", "current")
    assert is_refused_at_once(app, "same quotes and accents", prompt="You are Mira to {name}.")


def test_too_few_of_the_prompts_own_conversations_are_explained_before_any_call(app):
    chats = (conversation(n, FIRST if n > 99 else CURRENT) | {"time": None} for n in range(300))
    app.logs.write_text("")
    append(app, *chats)
    assert is_refused_at_once(app, "only 100 conversations once other prompts'.*time_column")


def test_leaving_out_other_prompts_excuses_no_unreadable_record(app):
    append(app, *(conversation(number, THAI) for number in range(200, 800)))
    append(app, *(conversation(200, THAI) | {"id": f"again-{n}"} for n in range(800)))
    with app.logs.open("a") as file:
        file.write('{"id": "cut", "messages": [{"ro\n' * 9)
    for _ in range(2):  # the second time, it resumes
        assert app.replay(GOOD, pairs=2).report["gate"]["replay"]["unreadable"] == 9
