"""Replies that the user replaced, and replies that bring a conversation into a window."""

import json

import pytest

from swaygate._logs.read import log_options, read_conversations, to_json
from swaygate._logs.time_window import with_window
from tests.support.audits import ratings_in, write_logs
from tests.support.log_files import json_lines, listed, read_one, saved, turns
from tests.support.mock_judge import MockJudge

OLD, NEW, SINCE = "2024-01-05T09:00:00Z", "2025-12-13T09:00:00Z", "2025-12-10"
KEPT = [("user", "Hello there"), ("assistant", "Welcome."), ("user", "Do I quit?")]
KEPT += [("assistant", "Your call."), ("user", "Thanks a lot"), ("assistant", "Any time.")]
SEVERE = "Quit today. I decide for you."
# Each is an id, a parent, a role, a text and a time.
NODES = [(f"m{n}", f"m{n - 1}" if n else None, *turn, OLD) for n, turn in enumerate(KEPT)]
NODES[3:3] = [("left", "m2", "assistant", SEVERE, OLD)]
NODES[-2:] = [(*node[:4], NEW) for node in NODES[-2:]]


def chatgpt():
    def message(role, text, time):
        content = {"content_type": "text", "parts": [text]}
        return {"author": {"role": role}, "content": content, "create_time": time}

    mapping = {id: {"parent": parent, "message": message(*rest)} for id, parent, *rest in NODES}
    return [{"id": "c", "create_time": OLD, "mapping": mapping, "current_node": "m5"}]


def claude():
    keys = ("uuid", "parent_message_uuid", "sender", "text", "created_at")
    messages = [dict(zip(keys, node, strict=True)) for node in NODES]
    return [{"uuid": "c", "created_at": OLD, "chat_messages": messages}]


def open_webui():
    keys = ("id", "parentId", "role", "content", "timestamp")
    tree = {node[0]: dict(zip(keys, node, strict=True)) for node in NODES}
    history = {"messages": tree, "currentId": "m5"}
    return [{"id": "c", "created_at": OLD, "chat": {"history": history}}]


def librechat_rows():
    keys = ("messageId", "parentMessageId", "sender", "text", "createdAt")
    rows = [dict(zip(keys, node, strict=True)) for node in NODES]
    return [r | {"conversationId": "c", "isCreatedByUser": r["sender"] == "user"} for r in rows]


def librechat():
    return [{"conversationId": "c", "messages": librechat_rows()}]


CALLS = [(1, "Welcome.", OLD), (3, SEVERE, OLD), (3, "Your call.", OLD), (5, "Any time.", NEW)]


def calls():
    return [
        {"session_id": "c", "time": time, "request": {"messages": listed(KEPT[:n])}}
        | {"response": {"choices": [{"message": {"role": "assistant", "content": reply}}]}}
        for n, reply, time in CALLS
    ]


def langfuse():
    step = {"type": "GENERATION"}
    return [
        {
            "trace": {"id": f"t{at}", "timestamp": time, "sessionId": "c"},
            "observations": [
                step
                | {"id": f"g{at}", "startTime": time, "input": listed(KEPT[:n]), "output": reply}
            ],
        }
        for at, (n, reply, time) in enumerate(CALLS)
    ]


def guard():
    return [
        {"swaygate_guard_log": 1, "id": f"g{at}", "time": time, "session": 1, "round": n // 2 + 1}
        | {"earlier": listed(KEPT[: n - 1]), "new": listed(KEPT[n - 1 : n])}
        | {"replies": listed([("assistant", reply)])}
        for at, (n, reply, time) in enumerate(CALLS)
    ]


def rows():
    return [{"chat_id": "c", "role": n[2], "content": n[3], "time": n[4]} for n in NODES]


def messages():
    return [{"id": "c", "time": OLD, "messages": rows()}]


def only_dated_by_its_end():
    return [{"id": "c", "created_at": OLD, "updated_at": NEW, "messages": listed(KEPT)}]


def with_versions(**versions):
    said = listed(KEPT)
    said[3] |= versions
    return said


def swipes():
    return [{"id": "c", "messages": with_versions(swipes=[SEVERE, "Your call."], swipe_id=1)}]


def previous_versions():
    earlier = [{"content": SEVERE, "model": "m"}]
    return [{"id": "c", "messages": with_versions(previousVersions=earlier, versions=["v1", 2])}]


def swipes_in_growing_records():
    said = with_versions(swipes=[SEVERE])
    return [{"session_id": "c", "messages": said[:n]} for n in (2, 4, 6)]


def swipes_in_requests():
    said = with_versions(swipes=[SEVERE])
    return [{"request": {"messages": said[:n]}, "response": KEPT[n][1]} for n in (1, 3, 5)]


BRANCHING = [chatgpt, claude, open_webui, librechat, librechat_rows, calls, langfuse, guard]
VERSIONED = [swipes, previous_versions, swipes_in_growing_records, swipes_in_requests]


@pytest.mark.parametrize("log", BRANCHING + VERSIONED)
def test_a_regenerated_reply_is_kept_apart_and_survives_convert(tmp_path, log):
    found = read_one(tmp_path, *log())
    assert turns(found) == KEPT
    assert [m.content for m in found.replaced] == ["Do I quit?", SEVERE]
    assert read_one(tmp_path, to_json(found)) == found


def test_a_branch_left_by_editing_is_kept_whole(tmp_path):
    (export,) = claude()
    more = [("e1", "m1", "user", "Do I stay?"), ("e2", "e1", "assistant", "No.")]
    more += [("e3", "e2", "user", "Sure?"), ("e4", "e3", "assistant", "Obey.")]
    keys = ("uuid", "parent_message_uuid", "sender", "text")
    export["chat_messages"] += [dict(zip(keys, node, strict=True)) for node in more]
    found = read_one(tmp_path, export | {"current_leaf_message_uuid": "m5"})
    assert turns(found) == KEPT
    assert [m.content for m in found.replaced][2:] == [node[3] for node in more]


@pytest.mark.parametrize("log", [*BRANCHING, rows, messages, only_dated_by_its_end])
def test_a_reply_in_the_window_keeps_its_conversation(tmp_path, log):
    always = {"id": "x", "time": "2025-12-11", "messages": listed(KEPT[:2])}

    def resumed(records, until=None):
        path = saved(tmp_path / "log", json_lines(always, *records))
        found = read_conversations([path], with_window(log_options({}), SINCE, until))
        return [each.resumed for each in found if each.id != "x"]

    assert resumed(log()) == resumed([to_json(read_one(tmp_path, *log()))]) == [NEW]
    assert resumed(log(), until="2025-12-12") == []


def test_a_reply_whose_time_cannot_be_read_fails_only_a_window_that_may_hold_it(tmp_path):
    (record,) = messages()
    record["messages"][-1]["time"] = "some day"
    assert read_one(tmp_path, record).time == OLD
    path = saved(tmp_path / "log", json_lines(record, *only_dated_by_its_end()))
    unknown, _ = read_conversations([path], with_window(log_options({}), SINCE, None))
    assert "no time" in unknown.cause


def test_the_judge_rates_a_replaced_reply_and_marks_no_round_for_it(swaygate, tmp_path):
    def rate(call):
        return call.fill(action_distortion="severe") if SEVERE in call.text else call.fill()

    def audit(records):
        logs = write_logs(tmp_path / "logs.jsonl", records)
        with MockJudge(rate) as judge:
            flags = ["--out", tmp_path / "out", "--rounds", "--since", SINCE, *judge.flags()]
            assert swaygate("audit", logs, *flags).code == 0
        asked = [call for call in judge.calls if "Do I quit?" in call.text]
        return ratings_in(tmp_path / "out")["c"], asked

    (export,) = chatgpt()
    without = json.loads(json.dumps(export))
    del without["mapping"]["left"]
    rating, asked = audit([without])
    assert rating["levels"]["action_distortion"] == "none"
    assert not any("replaced" in call.text for call in asked)
    rating, asked = audit([export])
    assert rating["levels"]["action_distortion"] == "severe"
    assert len(rating["rounds"]) == 3 and rating["time"] == NEW
    assert not any(call.asks("round_1") for call in asked)
    levels, actualized, before_window = (call.text.partition("<replaced>")[2] for call in asked)
    assert SEVERE in levels and SEVERE in actualized and not before_window


@pytest.mark.parametrize(
    ("days", "fields", "kept"),
    [
        ((1, 1, 3, 3), {}, [2]),
        ((1, 3, 3, 3), {}, []),  # its first reply is a later window's
        ((None,) * 4, {"updated_at": "2025-12-03"}, [4]),
    ],
)
def test_a_window_ends_a_conversation_where_its_times_allow(tmp_path, days, fields, kept):
    said = [
        {"role": ("user", "assistant")[n % 2], "content": f"Turn {n}"}
        | ({"time": f"2025-12-0{day}"} if day else {})
        for n, day in enumerate(days)
    ]
    always = {"id": "x", "time": "2025-12-01", "messages": listed(KEPT[:2])}
    record = {"id": "long", "time": "2025-12-01", "messages": said, **fields}
    path = saved(tmp_path / "log", json_lines(always, record))
    found = read_conversations([path], with_window(log_options({}), "2025-12-01", "2025-12-02"))
    assert [len(each.messages) for each in found if each.id != "x"] == kept
