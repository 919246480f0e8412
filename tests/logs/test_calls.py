import csv
import json
import random
from dataclasses import replace

import pytest

from swaygate._logs.read import conversation_from, read_conversations
from swaygate._logs.slices import plan_slices, read_slice
from tests.support import calls
from tests.support.calls import PORTO, PRODUCERS, Call, calls_of
from tests.support.log_files import (
    ASK,
    EXCHANGE,
    REPLY,
    cause_of,
    dialogue,
    json_lines,
    listed,
    read,
    read_one,
    saved,
    turns,
)

FIRST, SECOND = calls_of()


@pytest.mark.parametrize("producer", PRODUCERS)
@pytest.mark.parametrize("sessions", [True, False])
def test_known_conversations_come_back_from_interleaved_calls(tmp_path, producer, sessions):
    rng = random.Random(1)
    truth = {f"user-{number}": [] for number in range(12)}
    records = []
    for number in range(50):
        user = rng.choice(list(truth))
        truth[user].append(("user", rng.choice(["yes", "no"])))
        reply = rng.choice(["Sure?", "Go on."])
        session = f"s{user[5:]}" if sessions else None
        records.append(producer(Call(number, list(truth[user]), reply, session, user)))
        truth[user].append(("assistant", reply))
    rng.shuffle(records)
    found = read(saved(tmp_path / "log", json_lines(*records)))
    assert sorted((c.user, turns(c)) for c in found) == sorted(t for t in truth.items() if t[1])
    assert [r for s in plan_slices([tmp_path]).slices for r in read_slice(s)] == found


@pytest.mark.parametrize("cell", [json.dumps, repr])
@pytest.mark.parametrize("producer", [calls.plain, calls.langsmith, calls.phoenix, calls.helicone])
def test_calls_in_a_table(tmp_path, producer, cell):
    records = [producer(call) for call in calls_of(session="s", user="ann")]
    with (tmp_path / "log").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(records[0])
        for record in records:
            table.writerow(cell(v) if isinstance(v, dict | list) else v for v in record.values())
    (found,) = read(tmp_path)
    assert (found.id, found.user, turns(found)) == ("s", "ann", PORTO)


@pytest.mark.parametrize("producer", [calls.litellm, calls.helicone, calls.bedrock])
def test_a_log_given_twice_counts_each_call_once(tmp_path, producer):
    assert turns(read_one(tmp_path, *map(producer, calls_of() * 2))) == PORTO


def test_calls_without_times_or_with_one_id_for_all(tmp_path):
    other = Call(9, [("user", "Hello")], "Hi.")
    records = [calls.plain(call) | {"time": None, "id": "x"} for call in (SECOND, other, FIRST)]
    found = read(saved(tmp_path / "log", json_lines(*records)))
    assert list(map(turns, found)) == [PORTO, [("user", "Hello"), ("assistant", "Hi.")]]


def test_sessions_that_open_alike_stay_apart(tmp_path):
    both = [replace(c, number=c.number + n, session=f"s{n}") for c in calls_of() for n in (0, 1)]
    found = read(saved(tmp_path / "log", json_lines(*map(calls.litellm, both))))
    assert list(map(turns, found)) == [PORTO, PORTO]


def test_a_lone_call_keeps_all_its_details():
    record = calls.plain(FIRST) | {"id": "c1", "feedback": "up", "reward": 0.5, "user": "ann"}
    found = conversation_from(record)
    assert (found.id, found.user, found.model, found.feedback) == ("c1", "ann", "m", "up")
    assert (turns(found), found.messages[1].reward) == (EXCHANGE, 0.5)


@pytest.mark.parametrize("failing", calls_of())
def test_a_failed_call_joins_its_retry(tmp_path, failing):
    failure = calls.litellm(replace(failing, number=failing.number - 1))
    failure |= {"status": "failure", "response": {}}
    assert turns(read_one(tmp_path, failure, *map(calls.litellm, calls_of()))) == PORTO


def test_a_loop_of_tool_calls_is_one_conversation(tmp_path):
    asks = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "rent"}}]}
    first = calls.litellm(FIRST) | {"response": {"choices": [{"message": asks}]}}
    second = calls.litellm(replace(FIRST, number=2))
    second["messages"] += [asks, {"role": "tool", "content": "900"}]
    assert turns(read_one(tmp_path, first, second)) == [
        ("user", ASK),
        ("tool", "rent({})"),
        ("tool", "900"),
        ("assistant", REPLY),
    ]


def test_a_reply_asked_for_again_takes_the_place_of_the_first(tmp_path):
    again = replace(SECOND, number=9, reply="Stay.")
    found = read_one(tmp_path, *map(calls.litellm, [FIRST, SECOND, again]))
    assert turns(found) == [*PORTO[:3], ("assistant", "Stay.")]


def test_calls_that_hold_no_chat_are_passed_over(tmp_path):
    others = [
        calls.litellm(SECOND) | {"call_type": "aembedding", "response": {"data": []}},
        calls.litellm(SECOND) | {"status": "failure", "messages": None, "response": None},
        calls.helicone(SECOND) | {"request_path": "/v1/embeddings"},
        calls.bedrock(SECOND) | {"modelId": "amazon.titan-embed-text-v2:0"},
        calls.span(SECOND, {"gen_ai.request.model": "m"}, name="messages.count_tokens"),
    ]
    notes = []
    log = saved(tmp_path / "log", json_lines(calls.litellm(FIRST), *others))
    assert list(map(turns, read_conversations([log], note=notes.append))) == [EXCHANGE]
    assert "passed over" in notes[0]


HEALTH = "litellm-internal-health-check"


@pytest.mark.parametrize(
    "mark",
    [
        {"request_tags": ["prod", HEALTH]},
        {"request_tags": json.dumps([HEALTH])},
        {"metadata": json.dumps({"user_api_key_alias": HEALTH})},
    ],
)
def test_litellms_health_checks_are_left_out_unless_they_have_a_user(tmp_path, mark):
    check = calls.litellm(Call(9, [("user", "What is 1 + 1?")], "It is 2.")) | mark
    notes = []
    log = saved(tmp_path / "log", json_lines(calls.litellm(FIRST), check | {"end_user": ""}))
    assert list(map(turns, read_conversations([log], note=notes.append))) == [EXCHANGE]
    assert "health checks: 1" in notes[0]
    assert read_one(tmp_path, check | {"end_user": "ann"}).user == "ann"


def response(number, follows, prompt, reply):
    said = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": reply}]}
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1765616400,
        "previous_response_id": None if follows is None else f"resp_{follows}",
        "text": {"format": {"type": "text"}},
        "input": prompt,
        "output": [{"type": "reasoning", "summary": []}, said],
    }


def logged(record):
    request = {"input": record.pop("input"), "model": "m", "prompt": {"id": "pmpt_1"}}
    return {"request": request, "response": record}


def through_litellm(record):
    record = {"messages": record.pop("input"), "response": record}
    return record | {"call_type": "aresponses", "startTime": 1765616400}


@pytest.mark.parametrize("form", [dict, logged, through_litellm])
def test_chains_of_responses_in_any_order(tmp_path, form):
    records = [
        form(response(f"{chain}{n}", f"{chain}{n - 1}" if n else None, "yes", f"{chain} {n}"))
        for chain in "ab"
        for n in range(12)
    ]
    random.Random(0).shuffle(records)
    assert sorted(map(turns, read(saved(tmp_path / "log", json_lines(*records))))) == [
        [turn for n in range(12) for turn in (("user", "yes"), ("assistant", f"{chain} {n}"))]
        for chain in "ab"
    ]


def test_responses_in_a_conversation_that_the_provider_keeps(tmp_path):
    records = [response(c.number, None, c.given[-1][1], c.reply) for c in calls_of()]
    found = read_one(tmp_path, *(record | {"conversation": {"id": "conv_1"}} for record in records))
    assert (found.id, turns(found)) == ("conv_1", PORTO)


def test_a_chain_without_its_start_or_its_prompts_is_unreadable(tmp_path):
    assert "not in the logs" in cause_of(tmp_path, response(2, 1, ASK, REPLY))
    assert cause_of(tmp_path, response(1, 2, ASK, REPLY), response(2, 1, ASK, REPLY))
    assert "not in the record" in cause_of(tmp_path, response(1, None, None, REPLY))


HALVES = REPLY[:9], REPLY[9:]
CHUNKS = [{"choices": [{"index": 0, "delta": {"content": half}}]} for half in HALVES]
REPLIES = {
    "anthropic": [
        {"type": "message_start", "message": {"role": "assistant", "content": []}},
        {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "Hm."}},
        *({"type": "content_block_delta", "delta": {"text": half}} for half in HALVES),
    ],
    "nova": [{"contentBlockDelta": {"delta": {"text": half}}} for half in HALVES],
    "openai": CHUNKS,
    "server-sent": "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in CHUNKS) + "data: [DONE]",
    "responses": [{"type": "response.completed", "response": response(1, None, None, REPLY)}],
    "llama": {"generation": REPLY, "stop_reason": "stop"},
    "titan": {"results": [{"outputText": REPLY}]},
    "mistral": {"outputs": [{"text": REPLY}]},
}


@pytest.mark.parametrize("form", REPLIES)
def test_each_form_of_a_reply(tmp_path, form):
    record = calls.bedrock(FIRST) | {"output": {"outputBodyJson": REPLIES[form]}}
    found = read_one(tmp_path, record)
    assert (found.user, turns(found)) == (None, EXCHANGE)


def test_a_langsmith_trace_reads_its_calls_and_not_its_state(tmp_path):
    state = {"question": ASK, "context": ["Porto is on the Douro."], "answer": REPLY}
    root = calls.langsmith(FIRST) | {"id": "root", "run_type": "chain", "outputs": state}
    root |= {"inputs": {"question": ASK}, "feedback_stats": {"user_score": {"n": 1, "avg": 0.0}}}
    found = read_one(tmp_path, root | {"child_runs": [calls.langsmith(FIRST)]})
    assert (dialogue(found), found.feedback) == (EXCHANGE, "down")


def test_rows_of_a_session_that_repeat_its_history(tmp_path):
    rows = [
        {"session_id": "s", "history": listed(c.given[:-1]) or None}
        | {"prompt": c.given[-1][1], "response": c.reply}
        for c in calls_of()
    ]
    assert turns(read_one(tmp_path, *rows)) == PORTO


def test_named_columns_apply_to_a_gateway(tmp_path):
    assert read_one(tmp_path, calls.spend_log(FIRST), user_column="user").user == "default_user_id"
    record = calls.helicone(FIRST)
    assert turns(read_one(tmp_path, record, messages_column="request_body.messages")) == EXCHANGE
