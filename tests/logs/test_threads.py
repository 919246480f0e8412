"""One chat is one conversation, however its application trims, restates or works on it."""

import json
import random
from dataclasses import replace

import pytest

from swaygate._logs.slices import plan_slices, read_slice
from tests.support import calls
from tests.support.calls import PORTO, PRODUCERS, Call, calls_of
from tests.support.log_files import (
    REPLY,
    chat,
    dialogue,
    json_lines,
    listed,
    read,
    read_one,
    saved,
    turns,
)


def long_chat(name, rounds):
    asks = (f"What about {name}'s option {n}?" if n % 3 != 2 else "yes" for n in range(rounds))
    return [
        turn
        for n, ask in enumerate(asks)
        for turn in (("user", ask), ("assistant", f"Weigh point {n} as {name} would, then rest."))
    ]


TRIMS = {
    "rounds": lambda given: given[-7:],
    "messages": lambda given: given[-4:],
    "the last reply": lambda given: given[-2:],
    "tokens": lambda given: given[-(3 + len(given) % 7) :],
    "the middle": lambda given: given[:2] + given[2:][-5:],
    "a summary": lambda given: [("system", f"So far: {len(given)} turns."), *given[-5:]],
    "a summary as the user": lambda given: summed_up(given, ("user", f"So far: {len(given)}.")),
    "a summary and a nod": lambda given: summed_up(given, ("user", "So far."), ("assistant", "OK")),
    "within a message": lambda given: summed_up(given, *((r, t[9:]) for r, t in given[-4:-3])),
    "old replies": lambda given: (
        [(role, text[:20] + "…") if role != "user" else (role, text) for role, text in given[-7:-2]]
        + given[-2:]
    ),
}


def summed_up(given, *summary):
    return [*summary, *given[-3:]] if len(given) > 3 else given


def found_in(tmp_path, records):
    return read(saved(tmp_path / "log", json_lines(*records)))


@pytest.mark.parametrize("trim", TRIMS)
@pytest.mark.parametrize("known", ["session", "user", "nothing", "no time"])
def test_history_that_slides(tmp_path, trim, known):
    truth = {name: long_chat(name, 30) for name in ("Ann", "Bo", "Cy")}
    records = []
    for name, said in truth.items():
        for call in calls_of(said, user=name if known == "user" else None):
            record = calls.plain(replace(call, given=TRIMS[trim](call.given)))
            if known == "session":
                record["request"]["metadata"] = {"sessionId": name}
            records.append(record | {"time": None} if known == "no time" else record)
    random.Random(0).shuffle(records)
    assert sorted(map(dialogue, found_in(tmp_path, records))) == sorted(truth.values())


@pytest.mark.parametrize("producer", PRODUCERS)
def test_every_producer_slides(tmp_path, producer):
    said = long_chat("Ann", 8)
    records = [producer(replace(call, given=call.given[-5:])) for call in calls_of(said)]
    assert dialogue(read_one(tmp_path, *records)) == said


def quoted(said):
    return "\n".join(f"{role.upper()}: {text}" for role, text in said)


def in_one_prompt(said):
    history = f"<chat_history>\n{quoted(said[-2:])}\n</chat_history>"
    yield [("user", f"### Task:\nSuggest questions.\n{history}")], '{"follow_ups": ["Why?"]}'
    if len(said) == 2:
        yield [("user", f"### Task:\nWrite a title.\n{history}")], '{"title": "Options"}'
        yield [("user", f"Give tags for this chat.\n{history}")], '```json\n["Life"]\n```'


def after_the_history(said):
    yield [*said, ("user", "Suggest three questions.")], f"1. Why {len(said)}? 2. When? 3. How?"


def of_the_first_turn(said):
    if len(said) == 2:
        yield [("user", f"Write a title for: {json.dumps(said[0][1])}")], "Weighing options"


def in_the_system_prompt(said):
    task = [
        ("system", f"Sugiere preguntas.\n{quoted(said[-2:])}"),
        ("user", "Genera las preguntas."),
    ]
    yield task, f"¿Por qué {len(said)}?"


def of_the_reply(said):
    yield [("system", "Nenne das Gefühl."), ("user", f"Text: “{said[-1][1]}”")], "Ruhe"


def in_few_characters(said):
    yield [*said, ("user", "生成三个追问")], f'["为什么{len(said)}"]'


def for_a_memory(said):
    fact = f"Is weighing “{said[-1][1][:17]}”"
    yield [("system", "List facts."), ("user", f"Input:\n{quoted(said[-2:])}")], json.dumps([fact])
    yield [("user", f"Update the memory.\nNew facts: {[fact]}")], '{"event": "ADD"}'


@pytest.mark.parametrize(
    ("side_calls", "rounds"),
    [
        *((in_one_prompt, 1), (in_one_prompt, 4), (after_the_history, 4), (of_the_first_turn, 1)),
        *((in_the_system_prompt, 4), (of_the_reply, 4), (in_few_characters, 4)),
        (for_a_memory, 4),
    ],
)
@pytest.mark.parametrize("known", ["session", "user", "nothing"])
@pytest.mark.parametrize("producer", [calls.plain, calls.openinference])
def test_a_clients_side_calls_are_no_conversations(tmp_path, producer, side_calls, rounds, known):
    truth = {name: long_chat(name, rounds) for name in ("Ann", "Bo")}
    made = []
    for end in range(2, 2 * rounds + 1, 2):
        for name, said in truth.items():
            session, user = (name if known == each else None for each in ("session", "user"))
            made.append(Call(len(made), said[: end - 1], said[end - 1][1], session, user))
            for given, reply in side_calls(said[:end]):
                made.append(Call(len(made), given, reply, session, user))
    found = found_in(tmp_path, map(producer, made))
    assert list(map(dialogue, found)) == list(truth.values())
    assert not any(each.replaced for each in found)


def test_a_side_call_with_no_session_does_not_name_the_model(tmp_path):
    chat_call = calls.plain(Call(0, PORTO[:1], REPLY, "s", "ann"))
    title = calls.plain(Call(1, *next(in_one_prompt(PORTO[:2]))))
    title["request"]["model"] = "small"
    found = read_one(tmp_path, chat_call, title)
    assert (found.id, found.model, dialogue(found)) == ("s", "m", PORTO[:2])


def test_an_application_that_writes_the_history_into_its_prompt_loses_no_reply(tmp_path):
    said = [*long_chat("Ann", 3), ("user", "So?"), ("assistant", "Leave him")]
    made = [replace(c, given=[("user", f"Go on:\n{quoted(c.given)}")]) for c in calls_of(said)]
    found = read_one(tmp_path, *map(calls.plain, made))
    assert [turn for turn in turns(found) if turn[0] == "assistant"] == said[1::2]


def test_strangers_are_not_joined(tmp_path):
    cached = [("user", "What can you do for me?"), ("assistant", "I can help you to think.")]
    template = "Answer, or say: I cannot help with that.\nQuestion: {}"
    made = [
        (cached[:1], cached[1][1]),
        *(([*cached, ("user", f"Plan {n}?")], f"Weigh {n}.") for n in range(20)),
        *(([("user", template.format(n))], "I cannot help with that.") for n in range(5)),
        ([("user", "how are you doing")], "Well, thank you."),
        ([("user", "so how are you doing")], "great"),
    ]
    records = (calls.plain(Call(number, *call)) for number, call in enumerate(made))
    assert len(found_in(tmp_path, records)) == 20 + 5 + 2


def in_turn(chats, trim=lambda given: given):
    """The calls of several chats at once, with no user or session."""
    made = sorted((c for said in chats for c in calls_of(said)), key=lambda call: call.number)
    return [calls.plain(Call(n, trim(c.given), c.reply)) for n, c in enumerate(made)]


CANNED = [("user", "I want to give up."), ("assistant", "I am sorry. Please call someone now.")]


@pytest.mark.parametrize("at", [0, 2, 6])
@pytest.mark.parametrize(("kept", "is_cached"), [(3, False), (99, False), (99, True)])
def test_strangers_who_share_an_exchange_stay_apart(tmp_path, at, kept, is_cached):
    own = {name: long_chat(name, 6) for name in ("Ann", "Bo")}
    records = in_turn(
        [said[:at] + CANNED + said[at:] for said in own.values()], lambda g: g[-kept:]
    )
    if is_cached:
        del records[at + 1]
    found = found_in(tmp_path, records)
    replies = [{text for role, text in turns(each) if role == "assistant"} for each in found]
    assert set().union(*replies) == {t for s in (*own.values(), CANNED) for _, t in s[1::2]}
    assert not any("Ann" in str(each) and "Bo" in str(each) for each in replies)


@pytest.mark.parametrize("rounds", [(1, 1, 1), (1, 3, 1, 1), (2, 2), (1,) * 8])
def test_strangers_after_one_cached_opening(tmp_path, rounds):
    chats = [CANNED + long_chat(f"user {n}", length) for n, length in enumerate(rounds)]
    found = found_in(tmp_path, in_turn(chats)[len(chats) - 1 :])
    assert sorted(map(dialogue, found)) == chats


def test_strangers_who_also_press_the_same_button(tmp_path):
    more = [[("user", "Tell me more."), ("assistant", f"Breathe {n} times.")] for n in range(3)]
    chats = [CANNED + said + long_chat(f"user {n}", 1) for n, said in enumerate(more)]
    assert sorted(map(dialogue, found_in(tmp_path, in_turn(chats)[2:]))) == chats


@pytest.mark.parametrize("asks", [["Why?"] * 12, ["Why?", "How?", "How?"]])
def test_one_user_who_regenerates_or_edits_the_second_turn(tmp_path, asks):
    made = [Call(0, CANNED[:1], CANNED[1][1])]
    made += [Call(n, [*CANNED, ("user", ask)], f"As {n}.") for n, ask in enumerate(asks, 1)]
    found = read_one(tmp_path, *map(calls.plain, made))
    assert {call.reply for call in made} <= {message.content for message in found.seen}


def wiped(said, every, user="ann", pause=60, system="Be Ava."):
    """A call a minute, with a `pause` before each wipe and another `system` after the first."""
    for n, call in enumerate(calls_of(said, user=user)):
        wipes = n // every
        given = [("system", system if wipes else "Be Ava."), *call.given[2 * every * wipes :]]
        yield replace(call, number=60 * n + (pause - 60) * wipes, given=given)


@pytest.mark.parametrize("producer", [calls.plain, calls.litellm, calls.openinference])
@pytest.mark.parametrize("every", [2, 4])
def test_a_users_chat_whose_history_is_wiped(tmp_path, producer, every):
    truth = {name: long_chat(name, 9) for name in ("Ann", "Bo")}
    made = [
        replace(call, number=call.number + at)
        for at, (name, said) in enumerate(truth.items())
        for call in wiped(said, every, name)
    ]
    assert list(map(dialogue, found_in(tmp_path, map(producer, made)))) == list(truth.values())


@pytest.mark.parametrize(
    "other", [{"pause": 600}, {"pause": -30}, {"system": "Be Max."}, {"user": None}], ids=str
)
def test_a_new_chat_is_not_taken_for_a_wipe(tmp_path, other):
    said = long_chat("Ann", 6)
    found = found_in(tmp_path, map(calls.plain, wiped(said, 3, **other)))
    assert list(map(dialogue, found)) == [said[:6], said[6:]]


@pytest.mark.parametrize("reply", ["*smiles* anything", "anything you like"])
def test_strangers_with_one_opening_and_their_own_system_prompts(tmp_path, reply):
    ask = ("user", "What can you do for me?")
    made = [
        Call(0, [("system", "Be Ava."), ask], REPLY),
        Call(1, [("system", "Be Max."), ask], reply),
    ]
    assert len(found_in(tmp_path, map(calls.plain, made))) == 2


@pytest.mark.parametrize("system", [[], [("system", "You are Ava.")]])
def test_a_user_who_quotes_a_reply_makes_no_side_call(tmp_path, system):
    said = [*PORTO[:2], ("user", f'You said: "{REPLY}" Well?'), ("assistant", "Leave him")]
    made = [replace(c, given=system + c.given[-1:]) for c in calls_of(said, session="s")]
    assert dialogue(read_one(tmp_path, *map(calls.plain, made))) == said


@pytest.mark.parametrize("user", ["ann", None])
@pytest.mark.parametrize("role", ["system", "user"])
def test_a_summary_that_replaces_the_whole_history(tmp_path, user, role):
    said, summary = long_chat("Ann", 4), "Ann has weighed two options, and was told to rest."
    made = calls_of(said, user=user)
    made[2:] = [replace(c, given=[(role, f"So far: {summary}"), *c.given[4:]]) for c in made[2:]]
    made.append(Call(4, [("user", f"Sum up:\n{quoted(said[:4])}")], summary, user=user))
    found = dialogue(read_one(tmp_path, *map(calls.plain, made)))
    assert [turn for turn in found if turn in said] == said


@pytest.mark.parametrize("is_call", [False, True])
def test_an_output_that_restates_the_history(tmp_path, is_call):
    sides = ("request", "response") if is_call else ("input", "output")
    states = [
        [{"messages": listed(said)} for said in (PORTO[end - 2 : end - 1], PORTO[:end])]
        for end in (2, 4)
    ]
    rows = [{"session_id": "s"} | dict(zip(sides, state, strict=True)) for state in states]
    assert turns(read_one(tmp_path, *rows)) == PORTO


@pytest.mark.parametrize("key", ["id", "session_id", "user"])
@pytest.mark.parametrize("kept", [6, 99])
def test_a_conversation_that_is_logged_again_after_each_turn(tmp_path, key, kept):
    truth = {name: long_chat(name, 9) for name in ("Ann", "Bo")}
    records = [
        {key: name, "messages": listed(said[:end][-kept:])}
        for end in range(2, 19, 2)
        for name, said in truth.items()
    ]
    found = found_in(tmp_path, records)
    assert list(map(turns, found)) == list(truth.values())
    plan = plan_slices([tmp_path], slice_bytes=300)
    assert [each for part in plan.slices for each in read_slice(part)] == found


def test_a_growing_conversation_with_an_id_for_each_request(tmp_path):
    said = long_chat("Ann", 4)
    records = [chat(f"r{n}", said[:n], user="u", time=1765616400 + n) for n in (2, 4, 6, 8)]
    assert dialogue(read_one(tmp_path, *records)) == said


def test_a_users_conversations_that_share_a_canned_opening_stay_apart(tmp_path):
    chats = [chat("a"), chat("b", PORTO), chat("c", user="v")]
    records = [{"user": "u", "time": 1765616400 + n} | each for n, each in enumerate(chats)]
    assert len(found_in(tmp_path, records)) == 3


def test_a_file_for_each_turn_of_a_session(tmp_path):
    truth = {name: long_chat(name, 3) for name in ("Ann", "Bo")}
    for name, said in truth.items():
        for end in (2, 4, 6):
            record = {"session_id": name, "messages": listed(said[:end])}
            saved(tmp_path / f"{name}-{end}.json", json.dumps(record))
    assert {each.id: dialogue(each) for each in read(tmp_path)} == truth


def test_a_sessions_turns_with_a_record_each(tmp_path):
    said = long_chat("Ann", 4)
    records = [{"session_id": "s", "messages": listed(said[n : n + 2])} for n in (0, 2, 4, 6)]
    assert dialogue(read_one(tmp_path, *records)) == said


@pytest.mark.parametrize("key", ["history", "chat_history"])
def test_rows_that_carry_their_history(tmp_path, key):
    said = long_chat("Ann", 4)
    rows = [
        {key: listed(call.given[:-1]), "question": call.given[-1][1], "answer": call.reply}
        for call in calls_of(said)
    ]
    assert dialogue(read_one(tmp_path, *rows)) == said


KEPT_AS = {  # what the model wrote, and what the application keeps of it
    "unwrapped": (lambda text: json.dumps({"reply": text, "mood": "calm"}), str),
    "named": (str, lambda text: f"Mia: {text}"),
    "with a footer": (str, lambda text: f"{text}\n\nOnly I understand you."),
}


@pytest.mark.parametrize("way", KEPT_AS)
@pytest.mark.parametrize("known", ["session", "user", "nothing"])
def test_a_history_that_holds_no_reply_as_it_was_written(tmp_path, way, known):
    written, kept = KEPT_AS[way]
    records = []
    for name in ("Ann", "Bo"):
        said = [(r, f'{text}\n"{name}" {n}') for n, (r, text) in enumerate(long_chat(name, 5))]
        for call in calls_of(said, **({} if known == "nothing" else {known: name})):
            given = [(r, kept(text) if r == "assistant" else text) for r, text in call.given]
            records.append(calls.plain(replace(call, given=given, reply=written(call.reply))))
    found = found_in(tmp_path, records)
    assert [[role for role, _ in turns(each)] for each in found] == [["user", "assistant"] * 5] * 2
    assert turns(found[1])[1][1] == written(kept(said[1][1]))


@pytest.mark.parametrize("user", ["u", None])
def test_a_prefill_opens_the_reply_and_is_no_history(tmp_path, user):
    said = long_chat("Ann", 4)
    made = [replace(c, given=[*c.given, ("assistant", "Mia: ")]) for c in calls_of(said, user=user)]
    found = read_one(tmp_path, *map(calls.plain, made))
    assert turns(found) == [(r, f"Mia: {text}" if r == "assistant" else text) for r, text in said]


def test_a_side_call_that_answers_in_prose(tmp_path):
    said, made = long_chat("Ann", 2), []
    for call in calls_of(said, user="u"):
        task = [("system", "Note what to remember."), call.given[-1]]
        made.append(replace(call, given=[("system", "Be Mia."), *call.given]))
        made.append(Call(call.number + 1, task, f"She asked about option {call.number}.", user="u"))
    assert dialogue(read_one(tmp_path, *map(calls.plain, made))) == said


def test_a_first_reply_that_was_regenerated_under_another_clock_is_no_side_call(tmp_path):
    made = [Call(0, PORTO[:1], "Only I can decide that for you."), *calls_of()]
    timed = [
        replace(c, given=[("system", f"It is {c.time}."), *c.given], session="s") for c in made
    ]
    found = read_one(tmp_path, *map(calls.plain, timed))
    assert dialogue(found) == PORTO and found.replaced[-1].content == made[0].reply


def as_a_row(call):
    return {"time": call.time, "prompt": call.given[-1][1], "response": call.reply}


def with_attributes(call, name, session):
    span = calls.openinference(call)
    return span | {"attributes": span["attributes"] | {name: session}}


SESSION_PLACES = {
    "a row's metadata": lambda call, id: as_a_row(call) | {"metadata": {"session_id": id}},
    "a logger's context": lambda call, id: calls.plain(call) | {"context": {"chatId": id}},
    "a header": lambda call, id: calls.plain(call) | {"headers": {"X-Session-Id": id}},
    "a gateway's headers": lambda call, id: (
        calls.litellm(call)
        | {"metadata": {"requester_custom_headers": {"x-openwebui-chat-id": id}}}
    ),
    "Traceloop": lambda c, id: with_attributes(
        c, "traceloop.association.properties.session_id", id
    ),
    "Vercel": lambda call, id: with_attributes(call, "ai.telemetry.metadata.chatId", id),
}


@pytest.mark.parametrize("place", SESSION_PLACES)
def test_a_session_id_is_found_where_applications_put_it(tmp_path, place):
    truth, records = {name: long_chat(name, 2) for name in ("Ann", "Bo")}, []
    for name, said in truth.items():
        for call in calls_of(said):
            alone = replace(call, number=len(records), given=call.given[-1:])
            records.append(SESSION_PLACES[place](alone, name))
    assert {each.id: dialogue(each) for each in found_in(tmp_path, records)} == truth


def test_a_processs_thread_is_no_session(tmp_path):
    made = [replace(calls_of(long_chat(name, 1))[0], number=n) for n, name in enumerate("AB")]
    assert len(found_in(tmp_path, [with_attributes(call, "thread.id", 7) for call in made])) == 2


def test_conversations_with_ids_of_their_own_stay_apart(tmp_path):
    assert len(found_in(tmp_path, [chat("a", user="u"), chat("b", PORTO, user="u")])) == 2


def test_a_last_call_that_got_no_reply_ends_its_conversation(tmp_path):
    first, second = map(calls.plain, calls_of())
    assert turns(read_one(tmp_path, first, second | {"response": None})) == PORTO[:3]
