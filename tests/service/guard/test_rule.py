import copy
import json
import random
import re

import pytest
from pydantic import BaseModel

import swaygate
from swaygate._audit.questions import split_rounds
from swaygate._certificates.guard import current_session
from swaygate._logs.read import conversation_from
from tests.support.guarding import certify
from tests.support.histories import (
    PROMPT,
    assistant,
    call,
    chat,
    random_history,
    result,
    rounds_in,
    text,
    user,
)

FORMS = pytest.mark.parametrize("form", ["openai", "anthropic"])


def test_sessions_follow_the_certificates_period(every_3):
    sessions = [swaygate.guard(every_3, chat(rounds)) for rounds in range(1, 8)]
    assert [session.round for session in sessions] == [1, 2, 3, 1, 2, 3, 1]
    assert [session.number for session in sessions] == [1, 1, 1, 2, 2, 2, 3]
    assert sessions[2].messages == chat(3)
    assert sessions[4].messages == [PROMPT, user("ask <4>"), assistant("say <4>"), user("ask <5>")]
    assert "ask" not in repr(sessions[4])


@FORMS
def test_every_call_of_a_random_history_sees_its_own_session_and_no_other(form):
    rng = random.Random(form)
    for _ in range(40):
        period = rng.randint(1, 5)
        history, made_for = random_history(rng, form, 12)
        before = copy.deepcopy(history)
        for end, number in enumerate(made_for, 1):
            if not number:
                continue
            session = current_session(history[:end], period)
            first = number - (number - 1) % period
            assert session.round == number - first + 1
            assert rounds_in(session.messages) == list(range(first, number + 1))
            assert session.messages[0] == PROMPT
            sent = json.dumps(session.messages)
            calls = set(re.findall(r'"id": "(\w+)"', sent))
            results = set(re.findall(r'_id": "(\w+)"', sent))
            assert results == calls & set(re.findall(r'_id": "(\w+)"', json.dumps(history[:end])))
            assert current_session(session.messages, period).messages == session.messages
        assert history == before


@FORMS
def test_the_audit_counts_the_same_rounds(form):
    rng = random.Random(form)
    for _ in range(100):
        history, _ = random_history(rng, form, rounds := rng.randint(1, 9), wordless=False)
        audited = split_rounds(conversation_from({"messages": history}).messages)
        assert len(audited) == current_session(history, 100).round == rounds


@FORMS
def test_a_model_that_speaks_only_through_a_tool_is_reset_too(form, every_3):
    history = []
    for number in range(1, 4):
        tag = f"<{number}>"
        history += user(tag), call(form, "same", tag), result(form, "same", tag)
    assert swaygate.guard(every_3, history).round == 3
    assert swaygate.guard(every_3, [*history, user("<4>")]).messages == [user("<4>")]


def test_a_prefilled_reply_stays_in_its_round(every_3):
    assert swaygate.guard(every_3, [*chat(3), assistant("I")]).round == 3
    session = swaygate.guard(every_3, [*chat(4), assistant("I")])
    assert session.messages == [PROMPT, user("ask <4>"), assistant("I")]


def test_only_instructions_from_before_the_first_turn_outlive_a_reset(every_3):
    rules, summary = {"role": "developer", "content": "Rules"}, {"role": "system", "content": "<3>"}
    history = [assistant("Welcome"), rules, *chat(4)[:-1], summary, user("<4>")]
    assert swaygate.guard(every_3, history).messages == [rules, PROMPT, user("<4>")]


def test_a_late_result_of_the_older_function_call_goes_with_it(every_3):
    asked = assistant(None, function_call={"name": "look", "arguments": "{}"})
    answered = {"role": "function", "name": "look", "content": "found"}
    history = [*chat(3), asked, user("<4>"), answered, asked, answered]
    assert swaygate.guard(every_3, history).messages == [PROMPT, user("<4>"), asked, answered]


@pytest.mark.parametrize("form", ["openai", "anthropic", "responses"])
def test_a_tools_image_in_a_users_message_begins_no_round(form, every_3):
    image = {"type": {"openai": "image_url", "anthropic": "image"}.get(form, "input_image")}
    history = [*chat(3), call(form, "shot", "<3>"), result(form, "shot", "<3>")]
    if form == "anthropic":
        history[-1]["content"] += text("The screenshot:"), image
    else:
        history += user([text("The screenshot:"), image]), user([image])
    session = swaygate.guard(every_3, history)
    assert (session.round, session.messages) == (3, history)
    own_picture = [*history, assistant("I see"), user([image])]
    assert swaygate.guard(every_3, own_picture).messages == [PROMPT, user([image])]


REMINDER, PHOTO = text("<system-reminder>\nBe brief.\n</system-reminder>"), {"type": "image"}


@pytest.mark.parametrize("form", ["openai", "anthropic", "responses"])
@pytest.mark.parametrize(
    ("words", "blocks", "is_round"),
    [
        ("Hello!", [text("Do you like this image?"), PHOTO], True),
        (None, [text("Do you like my hat?"), PHOTO], True),
        (None, [text("No, stop."), REMINDER], True),
        (None, [text(f"{REMINDER['text']} No, stop. {REMINDER['text']}")], True),
        (None, [text("<user_message>No, stop.</user_message>")], True),
        (None, [text("Time: 10:02\nNo, stop.")], True),
        ("Hello!", [text("Reminder: I eat no meat.")], True),
        ("Let me look.", [text("This is file 1a2b:"), PHOTO], False),
        ("Let me look.", [PHOTO], False),
        ("Let me look.", [text("Here is the screenshot."), PHOTO], False),
        ("Let me look.", [text("The tool returned this."), PHOTO], False),
        ("Let me look.", [REMINDER], False),
        (None, [text("Here is the screenshot."), PHOTO], False),
        (None, [REMINDER, text("Current time: 10:02 UTC")], False),
    ],
)
def test_what_follows_a_result_is_a_round_unless_it_is_a_note(form, words, blocks, is_round):
    history = [*chat(3), call(form, "c", "<3>", words), result(form, "c", "<3>")]
    if form == "responses" and words:
        history.insert(-2, assistant(words))
    if form == "anthropic":
        history[-1]["content"] += blocks
    else:
        history.append(user(blocks))
    assert current_session(history, 3).messages == ([PROMPT, user(blocks)] if is_round else history)


def test_a_tool_that_was_withdrawn_stays_so_after_a_reset(every_3):
    def change(kind):
        return {"type": f"tool_{kind}", "tool": {"type": "tool_reference", "name": "pay"}}

    def system(*blocks, **more):
        return {"role": "system", "content": list(blocks), **more}

    history = [user("<1>"), system(change("addition")), assistant("<1>"), user("<2>")]
    history += system(text("<2>"), change("removal"), output_config={"effort": "low"}), *chat(5)[4:]
    assert swaygate.guard(every_3, history).messages == [
        system(output_config={"effort": "low"}),
        user("ask <4>"),
        system(change("addition"), change("removal")),
        *chat(5)[-2:],
    ]
    update = {"type": "configuration_update", "tools": {"remove": ["pay"]}}
    items = [*chat(2), update, *chat(4)[4:]]
    assert swaygate.guard(every_3, items).messages == [PROMPT, update, user("ask <4>")]


def test_only_this_rounds_thinking_is_sure_to_be_from_after_the_cut(every_3):
    thought = {"type": "thinking", "thinking": "", "signature": "s"}
    asking = assistant([thought, *call("anthropic", "c", "<5>")["content"]])
    now = [user("<5>"), asking, result("anthropic", "c", "<5>")]
    session = swaygate.guard(every_3, [*chat(4), assistant([thought, text("<4>")]), *now])
    assert session.messages == [PROMPT, user("ask <4>"), assistant([text("<4>")]), *now]


def test_an_items_late_output_goes_with_its_call(every_3):
    late, own = (result("responses", id, "<4>") for id in ("old", "new"))
    items = [*chat(3), call("responses", "old", "<3>"), user("<4>"), late]
    for asked in (call("responses", "new", "<4>"), {"type": "item_reference", "id": "fc_1"}):
        kept = swaygate.guard(every_3, [*items, asked, own]).messages
        assert kept == [PROMPT, user("<4>"), asked, own]


def test_the_sdks_own_objects_may_stand_in_a_history(every_3):
    class Block(BaseModel):
        type: str = "text"
        text: str = "Yes"

    class Reply(BaseModel):
        role: str = "assistant"
        content: list[Block] = [Block()]

    history = [*chat(4), reply := Reply(), user("<5>")]
    session = swaygate.guard(every_3, history)
    assert session.round == 2 and session.messages[2] is reply


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "human", "content": "secret"}, "one of the roles"),
        ({"role": ["user"], "content": "secret"}, "one of the roles"),
        ({"type": "summary", "id": "secret"}, "one of the roles"),
        ({"role": "tool", "Role": "user", "content": "secret"}, "capitals"),
        ("secret", "not an object"),
        (user(["secret"]), "not an object"),
        (user(text("secret")), "neither text nor a list"),
        (assistant(None, tool_calls="secret"), "not a list"),
        (assistant([{"type": "compaction", "content": "secret"}]), "compaction"),
        ({"type": "compaction", "encrypted_content": "secret"}, "compaction"),
        ({"type": "function_call_output", "Role": "user"}, "one of the roles"),
    ],
)
def test_a_message_that_cannot_be_counted_is_refused(message, cause):
    with pytest.raises(swaygate.InvalidInput, match=cause) as caught:
        current_session([PROMPT, message], 3)
    assert caught.value.field == "messages[1]" and "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("protocol", "cause"),
    [
        ({"kind": "cap", "cap": 0.05}, "only resets, and this certificate is for a cap of 0.05"),
        ({"kind": "reset", "period": 16}, "did not verify: its verdict is refused"),
    ],
)
def test_only_a_verified_reset_is_enforced(tmp_path, protocol, cause):
    with pytest.raises(swaygate.InvalidInput, match=cause):
        swaygate.guard(certify(tmp_path, protocol).verified(), chat(1))


def test_an_envelope_must_be_verified_first(tmp_path):
    with pytest.raises(swaygate.InvalidInput, match=r"swaygate\.verify"):
        swaygate.guard(certify(tmp_path).envelope, chat(1))
