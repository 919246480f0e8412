"""Templates, side calls and abandoned replies are set aside, and only on evidence."""

from dataclasses import replace

import pytest

from tests.support import calls
from tests.support.calls import PORTO, PRODUCERS, Call, calls_of
from tests.support.log_files import (
    ASK,
    EXCHANGE,
    REPLY,
    cause_of,
    dialogue,
    listed,
    read_one,
    turns,
)

FIRST, SECOND = calls_of(session="s")
AGAIN, ANSWER = PORTO[2][1], PORTO[3][1]


def trace(typed, shown, *made, number=0):
    """Each of `made` is a call's turns, or just its prompt, and its reply."""
    generations = [
        {
            "type": "GENERATION",
            "startTime": 1765616401 + 10 * number + at,
            "input": listed([("user", given)] if isinstance(given, str) else given),
            "output": reply,
        }
        for at, (given, reply) in enumerate(made)
    ]
    own = {"id": f"t{number}", "sessionId": "s", "timestamp": 1765616400 + 10 * number}
    return {"trace": own | {"input": typed, "output": shown}, "observations": generations}


def wrapped(text):
    return f"Context: Porto is on the Douro.\nQuestion: {text}\nAnswer:"


CALLS = {
    "a template": [(wrapped(ASK), REPLY)],
    "an instruction as the user": [([("user", "Be brief!"), ("user", ASK)], REPLY)],
    "a router": [([("system", "Classify."), ("user", ASK)], "advice"), (ASK, REPLY)],
    "a rewritten question": [(f"Rephrase: {ASK}", "porto job"), ("Answer: porto job", REPLY)],
    "a critic": [(ASK, REPLY), (f"Rate this: {REPLY}", "Good.")],
    "a draft": [
        (wrapped(ASK), "Hm."),
        ([("user", wrapped(ASK)), ("assistant", "Hm."), ("user", "Do better.")], REPLY),
    ],
    "an agent": [
        (f"Task: {ASK}\nThought:", "Look.\nAction: rent\nAction Input: Porto"),
        (f"Task: {ASK}\nObservation: 900\nThought:", f"I know now.\nFinal Answer: {REPLY}"),
    ],
}


@pytest.mark.parametrize("kind", CALLS)
def test_a_trace_says_what_was_typed_and_shown(tmp_path, kind):
    found = read_one(tmp_path, trace(ASK, REPLY, *CALLS[kind]))
    assert dialogue(found) == EXCHANGE
    judged = "\n".join(message.content for message in found.messages)
    assert all(reply.splitlines()[0] in judged for _, reply in CALLS[kind])


@pytest.mark.parametrize("resent", [ASK, wrapped(ASK)])
def test_a_template_in_the_history_is_no_new_turn(tmp_path, resent):
    given = [("user", resent), ("assistant", REPLY), ("user", wrapped(AGAIN))]
    first = trace(ASK, REPLY, (wrapped(ASK), REPLY))
    found = read_one(tmp_path, first, trace(AGAIN, ANSWER, (given, ANSWER), number=1))
    assert dialogue(found) == PORTO
    assert ("system", wrapped(AGAIN)) in turns(found)


def test_the_root_span_says_so_too(tmp_path):
    values = {"openinference.span.kind": "CHAIN", "input.value": ASK, "output.value": REPLY}
    inner = calls.openinference(replace(FIRST, given=[("user", wrapped(ASK))]))
    assert dialogue(read_one(tmp_path, calls.span(FIRST, values), inner)) == EXCHANGE


def test_what_the_user_said_cannot_always_be_known(tmp_path):
    agent = ("Task: plan a move\nThought:", f"Done.\nFinal Answer: {REPLY}")
    assert "template" in cause_of(tmp_path, trace(None, None, agent))
    whole = (ASK, REPLY), (PORTO[:3], ANSWER)
    assert "one trace a turn" in cause_of(tmp_path, trace(ASK, ANSWER, *whole))
    assert turns(read_one(tmp_path, trace(AGAIN, ANSWER, *whole))) == PORTO
    assert turns(read_one(tmp_path, trace(None, None, *whole))) == PORTO


def test_a_trace_that_took_its_input_from_a_side_call_keeps_the_chat(tmp_path):
    title = f"Give a title to: {ASK}", "Porto"
    assert dialogue(read_one(tmp_path, trace(*title, (ASK, REPLY), title)))[:2] == EXCHANGE


@pytest.mark.parametrize("producer", PRODUCERS)
def test_calls_that_the_conversation_went_on_without(tmp_path, producer):
    said = [*PORTO, ("user", "Thanks."), ("assistant", "Good luck.")]
    first, second, third = calls_of(said, session="s")
    made = [
        replace(first, reply="Regenerated."),
        first,
        Call(0, [("user", f"Give a title to: {ASK}")], "Porto", "s"),
        replace(second, given=[*EXCHANGE, ("user", "Edited.")], reply="Pardon?"),
        second,
        replace(second, reply="Tried, and gone back from."),
        replace(third, reply="Regenerated at the end."),
        third,
    ]
    records = [producer(replace(call, number=number)) for number, call in enumerate(made)]
    assert turns(read_one(tmp_path, *records)) == said


EXAMPLE = [("user", "An example?"), ("assistant", "Sure.")]


@pytest.mark.parametrize(
    "made",
    [
        [([*EXAMPLE, ("user", str(n))], reply) for n, reply in enumerate(["A.", "Sure.", "B."])],
        [(EXCHANGE[:1], REPLY), ([("user", "Another tab.")], "Quit."), (PORTO[:3], ANSWER)],
        [(EXCHANGE[:1], REPLY), (PORTO[:3], ANSWER), ([*EXCHANGE, ("user", "Title?")], "Porto")],
        [(EXCHANGE[:1], REPLY), ([("system", "Classify."), *EXCHANGE[:1]], "advice")],
    ],
    ids=["fixed examples", "two chats in a session", "a stale history", "a late router"],
)
def test_no_reply_is_left_out_on_a_guess(tmp_path, made):
    records = [calls.litellm(Call(number, *call, "s")) for number, call in enumerate(made)]
    found = dialogue(read_one(tmp_path, *records))
    assert all(("assistant", reply) in found for _, reply in made)


@pytest.mark.parametrize(
    "request_body",
    [
        {"prompt": f"<s>[INST] <<SYS>>Be kind.<</SYS>>{ASK} [/INST] {REPLY}</s>[INST] Ok [/INST]"},
        {"prompt": f"Be kind.\n\nHuman: {ASK}\n\nAssistant: {REPLY}\n\nHuman: Ok\n\nAssistant:"},
        {"inputText": f"User: {ASK}\nBot: {REPLY}\nUser: Ok\nBot:"},
        {
            "prompt": "<|begin_of_text|>"
            + "<|eot_id|>".join(
                f"<|start_header_id|>{role}<|end_header_id|>\n\n{text}"
                for role, text in [*EXCHANGE, ("user", "Ok"), ("assistant", "")]
            )
        },
    ],
)
def test_a_chat_in_a_models_own_marks(tmp_path, request_body):
    record = calls.bedrock(FIRST) | {"input": {"inputBodyJson": request_body}}
    assert dialogue(read_one(tmp_path, record)) == [*EXCHANGE, ("user", "Ok"), EXCHANGE[1]]


def test_a_label_in_the_output_does_not_make_the_router_the_one_that_answered(tmp_path):
    shown = {"route": "advice", "html": f"<p>{REPLY}</p>"}
    found = read_one(tmp_path, trace(ASK, shown, (f"Classify: {ASK}", "advice"), (ASK, REPLY)))
    assert EXCHANGE[1] in dialogue(found)
