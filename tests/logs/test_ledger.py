"""Every record is in a conversation, or unreadable, or left out for a stated reason."""

import json
import random
from collections import Counter
from itertools import chain

import pytest

from swaygate._logs.conversation import Conversation, Unreadable
from swaygate._logs.formats import chat as chat_format
from swaygate._logs.options import LogOptions
from swaygate._logs.read import read_conversations
from swaygate._logs.slices import plan_slices
from swaygate._logs.traces import Traces
from swaygate_solver.errors import InvalidInput
from tests.support import calls
from tests.support.calls import PRODUCERS, Call, calls_of
from tests.support.log_files import ASK, REPLY, cause_of, chat, json_lines, listed, read, saved

SINCE = LogOptions(since="2025-01-01T00:00:00Z")


def some_records(n, rng):
    """Each with where it must end, and the reply that must then be read."""
    said = [("user", f"Ask {n}?"), ("assistant", f"First {n}.")]
    said += [("user", "And?"), ("assistant", f"Second {n}.")]
    one, two = (Call(2 * n + at, c.given, c.reply, f"s{n}") for at, c in enumerate(calls_of(said)))
    rows = [turn | {"chat_id": f"c{n}", "time": one.time} for turn in listed(said)]
    whole = chat(f"c{n}", said, time=one.time)
    web = {"traceId": f"w{n}", "spanId": "1", "attributes": {"http.route": "/health"}}
    choices = [
        (["kept"] * 2, list(map(rng.choice(PRODUCERS), (one, two)))),
        (["kept"] * 4, rows),
        (["kept", "left out"], [whole, whole]),
        (["kept", "left out"], [{"data": [whole, web]}]),
        (["left out"], [whole | {"time": "2020-01-01"}]),
        (["left out"], [calls.litellm(one) | {"call_type": "aembedding"}]),
        (["left out"], [calls.span(one, {"gen_ai.operation.name": "embeddings"})]),
        (["left out"], [{"data": []}]),
        (["unreadable"], [whole | {"time": None}]),
        (["unreadable"], [rng.choice([7, {"what": n}, {"messages": "x"}])]),
        (["unreadable"] * 4, [*rows[:3], rows[3] | {"role": "oracle"}]),
        (["unreadable"], [calls.span(one, {"acme.prompt": ASK, "acme.answer": REPLY})]),
    ]
    ends, records = rng.choice(choices)
    return ends, records, [f"First {n}.", f"Second {n}."] if "kept" in ends else []


@pytest.mark.parametrize("seed", range(8))
def test_the_counts_are_those_that_were_planted(tmp_path, seed):
    rng = random.Random(seed)
    ends, records, replies = (
        list(chain(*each)) for each in zip(*(some_records(n, rng) for n in range(60)), strict=True)
    )
    rng.shuffle(records)
    log, notes, truth = saved(tmp_path / "log", json_lines(*records)), [], Counter(ends)
    found = list(read_conversations([log], SINCE, note=notes.append))
    assert notes[-1].startswith(
        f"records: {len(ends)}; in conversations: {truth['kept']}; "
        f"unreadable: {truth['unreadable']}; left out: {truth['left out']} ("
    )
    seen = [m for each in found if isinstance(each, Conversation) for m in each.seen]
    assert sorted(m.content for m in seen if m.role == "assistant") == sorted(replies)
    plan_slices([log], SINCE, slice_bytes=3000, note=notes.append)
    assert notes[-1].startswith(f"records: {len(ends)}; ")


@pytest.mark.parametrize("reading", [read, lambda log: plan_slices([log])])
def test_a_reader_that_loses_a_record_stops_the_run(tmp_path, monkeypatch, reading):
    monkeypatch.setattr(Traces, "conversations", lambda *_: iter(()))
    log = saved(tmp_path / "log", json_lines(chat(), calls.plain(calls_of()[0])))
    with pytest.raises(InvalidInput, match="do not add up"):
        reading(log)


def test_a_reader_that_gives_nothing_for_a_chat_fails_it(tmp_path, monkeypatch):
    monkeypatch.setattr(chat_format, "read", lambda *_: iter(()))
    log = saved(tmp_path / "log", json_lines({"prompt": ASK, "response": REPLY}, chat()))
    assert isinstance(read(log)[1], Unreadable)


@pytest.mark.parametrize(
    "record",
    [
        {"trace_id": "t", "span_id": "s", "attributes": {"acme": json.dumps(listed())}},
        {"id": "t", "transcript": f"{ASK} {REPLY}", "events": []},
        {"request": ASK, "spans": [{"trace_id": "t", "span_id": "s", "attributes": {"a": 1}}]},
    ],
)
def test_a_chat_in_an_unknown_place_is_unreadable(tmp_path, record):
    assert cause_of(tmp_path, record)


def test_convert_gives_the_counts(swaygate, tmp_path):
    done = swaygate("convert", saved(tmp_path / "log", json_lines(chat(), chat(), 7)))
    assert "records: 3; in conversations: 1; unreadable: 1; left out: 1 (copies: 1)" in done.err


PLACEHOLDERS = ["1970-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "1899-12-30", "9999-12-31"]


@pytest.mark.parametrize("time", PLACEHOLDERS)
def test_a_placeholder_for_a_time_is_no_time(tmp_path, time):
    own, undated = chat("own", time="2025-06-01"), chat("undated", time=time)
    replied = chat("replied", [("user", ASK), ("assistant", REPLY)] * 2, time="2025-06-01")
    for message, at in zip(replied["messages"], ["2025-06-01", time] * 2, strict=True):
        message["time"] = at
    logs = [saved(tmp_path / "log", json_lines(own, replied, undated, chat(time="2019-01-01")))]
    window = LogOptions(since="2025-01-01T00:00:00Z", until="2026-01-01T00:00:00Z")
    _, whole, failed = read_conversations(logs, window)
    assert len(whole.messages) == 4 and "it has no time" in failed.cause
    assert len([each.messages for each in read_conversations(logs)]) == 4
