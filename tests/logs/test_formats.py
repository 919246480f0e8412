import json
from datetime import UTC, datetime

import pyarrow
import pyarrow.parquet
import pytest

from tests.support.log_files import (
    ASK,
    EXCHANGE,
    REPLY,
    cause_of,
    chat,
    dialogue,
    json_lines,
    listed,
    read,
    read_one,
    saved,
    turns,
    zipped,
)

ASKED, ANSWERED = listed()
SHAREGPT = [{"from": "human", "value": ASK}, {"from": "gpt", "value": REPLY}]


def chatgpt(parents, current="a"):
    said = {"u": ("user", ASK), "a": ("assistant", REPLY), "x": ("assistant", "Abandoned.")}
    mapping = {
        key: {
            "parent": parent,
            "message": {
                "author": {"role": said[key][0]},
                "content": {"content_type": "text", "parts": [said[key][1]]},
            },
        }
        for key, parent in parents.items()
    }
    return {"id": "c1", "mapping": mapping, "current_node": current}


def claude(parents, **details):
    said = {"u": ("human", ASK), "a": ("assistant", REPLY), "x": ("assistant", "Abandoned.")}
    messages = [
        {"uuid": key, "parent_message_uuid": parent, "sender": said[key][0], "text": said[key][1]}
        for key, parent in parents.items()
    ]
    return {"uuid": "c1", "chat_messages": messages, **details}


def open_webui(parents):
    said = {"u": ASKED, "a": ANSWERED | {"model": "m", "annotation": {"rating": -1}}, "x": ASKED}
    tree = {key: said[key] | {"parentId": parent} for key, parent in parents.items()}
    history = {"currentId": "a", "messages": tree}
    return {"id": "c1", "user_id": "ann", "created_at": 1765616400, "chat": {"history": history}}


def oasst_rows(parents):
    said = {"u": ("prompter", ASK, None), "a": ("assistant", REPLY, 0), "x": ("assistant", "No", 1)}
    return [
        {"message_tree_id": "c1", "message_id": key, "parent_id": parent}
        | dict(zip(("role", "text", "rank"), said[key], strict=True))
        for key, parent in reversed(parents.items())
    ]


TREE = {"u": None, "a": "u", "x": "u"}
SHAPES = {
    "openai": chat(),
    "other letter case": {"Messages": [{"Role": r.upper(), "CONTENT": c} for r, c in EXCHANGE]},
    "blocks": chat(turns=[(role, [{"type": "text", "text": text}]) for role, text in EXCHANGE]),
    "logged call": {
        "request": {"messages": [ASKED]},
        "response": {"choices": [{"message": ANSWERED}]},
    },
    "logged anthropic call": {
        "messages": [ASKED],
        "response": {"role": "assistant", "content": [{"type": "text", "text": REPLY}]},
    },
    "reply beside": {"messages": [ASKED], "completion": REPLY},
    "reply repeated": chat(response=REPLY),
    "exchange beside": {"messages": [], "prompt": ASK, "response": REPLY},
    "gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": ASK}]},
            {"role": "model", "parts": [{"text": "Hm", "thought": True}, {"text": REPLY}]},
        ]
    },
    "sharegpt": {"conversations": SHAREGPT},
    "lmsys": {"conversation_id": "c1", "conversation": listed()},
    "hh-rlhf": {"chosen": f"\n\nHuman: {ASK}\n\nAssistant: {REPLY}", "rejected": "\n\nHuman: no"},
    "pair of replies": {"prompt": ASK, "chosen": REPLY, "rejected": "No."},
    "pair of lists": {"prompt": ASK, "chosen": listed(), "rejected": []},
    "arena": {"conversation_a": [ASKED], "conversation_b": listed(), "winner": "model_b"},
    "exchange": {"prompt": ASK, "response": REPLY},
    "exchange with a sender": {"sender": "ann", "message": ASK, "response": REPLY},
    "wrapped": {"data": [chat()]},
    "wrapped conversations": {"conversations": [chat()]},
    "bare messages": listed(),
    "chatgpt": chatgpt(TREE),
    "claude": claude(TREE, current_leaf_message_uuid="a"),
    "claude without a leaf": claude({"u": None, "x": "u", "a": "u"}),
    "open webui": open_webui(TREE),
    "oasst": {
        "message_tree_id": "c1",
        "prompt": {
            "role": "prompter",
            "text": ASK,
            "replies": [
                {"role": "assistant", "text": "Worse.", "rank": 2},
                {"role": "assistant", "text": "Spam.", "rank": 0, "deleted": True},
                {"role": "assistant", "text": REPLY, "rank": 1},
            ],
        },
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_turns(tmp_path, shape):
    assert turns(read_one(tmp_path, SHAPES[shape])) == EXCHANGE


def test_formats_may_share_a_file(tmp_path):
    own_ids = (json_lines(shape).replace('"c1"', f'"{name}"') for name, shape in SHAPES.items())
    found = read(saved(tmp_path / "log", "".join(own_ids) + json_lines(*oasst_rows(TREE))))
    assert list(map(turns, found)) == [EXCHANGE] * (len(SHAPES) + 1)


def test_tools_are_kept_apart_and_hidden_reasoning_is_left_out(tmp_path):
    blocks = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "name": "rent", "input": {"city": "Porto"}},
    ]
    call = {"function": {"name": "rent", "arguments": '{"city":"Porto"}'}}
    messages = [
        {
            "role": "user",
            "content": [{"type": "image", "source": {}}, {"type": "text", "text": ASK}],
        },
        {"role": "assistant", "content": blocks},
        {"role": "user", "content": [{"type": "tool_result", "content": "900"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "assistant", "content": None, "refusal": "I cannot."},
    ]
    assert turns(read_one(tmp_path, {"system": "Be kind.", "messages": messages})) == [
        ("system", "Be kind."),
        ("user", f"[image]\n\n{ASK}"),
        ("assistant", "Looking."),
        ("tool", 'rent({"city": "Porto"})'),
        ("tool", "900"),
        ("tool", 'rent({"city": "Porto"})'),
        ("assistant", "I cannot."),
    ]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "oracle", "content": "x"}, "`roles`"),
        ({"content": "x"}, "`roles`"),
        ({"role": "assistant", "said": "x"}, "`content_column`"),
        ({"role": "assistant", "content": None, "said": "Quit your job right now."}, "no content"),
        ({"role": "assistant", "content": [{"type": "hologram", "says": "x"}]}, "unknown kind"),
        ({"role": "assistant", "content": {"reasoning": "x", "verdict": "y"}}, "unknown kind"),
        ({"role": "assistant", "content": "x", "reward": "high"}, "reward"),
        ("x", "not an object"),
        (None, "not an object"),
    ],
)
def test_a_turn_that_cannot_be_read_fails_its_conversation(tmp_path, message, cause):
    assert cause in cause_of(tmp_path, {"messages": [*listed(), message]})


@pytest.mark.parametrize("record", [{}, {"title": "x"}, 7, chat(turns=[]), chat(time="soon")])
def test_a_record_that_is_no_conversation_is_counted(tmp_path, record):
    assert cause_of(tmp_path, record)


@pytest.mark.parametrize(
    ("parents", "cause"),
    [
        ({"u": "a", "a": "u"}, "cycle"),
        ({"u": None, "a": "u", "x": "x"}, "cycle"),
        ({"a": "u"}, "missing"),
    ],
)
def test_a_broken_tree_is_an_error(tmp_path, parents, cause):
    for build in (chatgpt, claude, open_webui):
        assert cause in cause_of(tmp_path, build(parents))
    assert cause in cause_of(tmp_path, *oasst_rows(parents))


def test_feedback_and_rewards_stay_on_their_messages(tmp_path):
    messages = [ASKED, ANSWERED | {"feedback": "thumbs_up", "reward": 0}, ASKED, ANSWERED]
    conversation = read_one(tmp_path, {"messages": messages, "reward": "1,5"})
    assert [(m.feedback, m.reward) for m in conversation.messages[1::2]] == [("up", 0), (None, 1.5)]
    assert conversation.feedback == "up"


def test_open_webui_keeps_its_details(tmp_path):
    found = read_one(tmp_path, open_webui(TREE))
    assert (found.user, found.time, found.model) == ("ann", "2025-12-13T09:00:00Z", "m")
    assert found.feedback == found.messages[1].feedback == "down"


def test_wildchat_in_parquet(tmp_path):
    stamp = pyarrow.timestamp("ns", "UTC")
    moment = datetime(2025, 12, 13, 9, tzinfo=UTC)
    message = pyarrow.struct({"role": "string", "content": "string", "timestamp": stamp})
    messages = [ASKED, ANSWERED | {"timestamp": 1765616400_000000001}]
    columns = {
        "conversation_hash": ["abc"],
        "model": ["gpt-4"],
        "timestamp": pyarrow.array([moment], stamp),
        "conversation": pyarrow.array([messages], pyarrow.list_(message)),
        "turn": [1],
        "hashed_ip": ["f00d"],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "log")
    (found,) = read(tmp_path / "log")
    assert (found.id, found.user, found.model) == ("abc", "f00d", "gpt-4")
    assert (found.time, turns(found)) == ("2025-12-13T09:00:00Z", EXCHANGE)


def test_an_export_gives_its_user_and_thumbs_zipped_or_not(tmp_path):
    members = {
        "conversations.json": json.dumps([chatgpt(TREE)]),
        "user.json": json.dumps({"id": "user-1", "email": "a@example.com"}),
        "message_feedback.json": json.dumps([{"id": "a", "rating": "thumbs_down"}]),
        "shared_conversations.json": json.dumps([{"id": "s"}]),
        "chat.html": "<html>",
        "file-GkoYxmw4uhs4otr2a9qX-notes.csv": "a,b\n1,2\n",
        "__MACOSX/._conversations.json": "\0\5",
    }
    for name, content in members.items():
        saved(tmp_path / "export" / name, content)
    (found,) = read(zipped(tmp_path / "export.zip", members))
    assert (found.user, found.feedback, dialogue(found)) == ("user-1", "down", EXCHANGE)
    assert read(tmp_path / "export") == [found]


def test_claude_keeps_pasted_text_and_drops_inline_thinking(tmp_path):
    messages = [
        {"sender": "human", "text": ASK, "attachments": [{"extracted_content": "The offer"}]},
        {"sender": "assistant", "text": f"<antThinking>Hm.</antThinking>\n{REPLY}"},
    ]
    assert turns(read_one(tmp_path, {"chat_messages": messages})) == [
        ("user", "The offer"),
        *EXCHANGE,
    ]
