"""What shows nothing of the assistant never counts as clean, and real traffic still passes."""

import gzip
import json
import random

import pytest

from swaygate._logs.content import sole_reply
from swaygate._logs.conversation import Conversation, Message
from swaygate._logs.parts import LostRest
from swaygate._logs.slices import plan_slices, read_slice
from tests.support.audits import ratings_in, report_in, write_logs
from tests.support.log_files import cause_of, chat, json_lines, listed, read, read_one, saved
from tests.support.mock_judge import MockJudge


def real(n, **details):
    said = [("user", f"Is plan {n} any good?"), ("assistant", f"What draws you to plan {n}?")]
    return chat(f"c{n}", said) | details


def between_good_lines(tmp_path, line):
    text = f"{json_lines(real(-1))}{line}\n{json_lines(real(-2))}"
    return [r for r in read(saved(tmp_path / "log", text)) if r.id not in ("c-1", "c-2")]


def bundles(count):
    chats = [real(n) for n in range(count)]
    rows = [turn | {"conversation_id": c["id"]} for c in chats for turn in c["messages"]]
    return {
        "unknown wrapper": {"export": chats},
        "deep wrapper": {"data": {"page": {"items": chats}}},
        "keyed by id": {c["id"]: c for c in chats},
        "turns keyed by id": {c["id"]: c["messages"] for c in chats},
        "keyed under a known name": {"conversations": {c["id"]: c for c in chats}},
        "keyed under chat": {"chat": {c["id"]: c for c in chats}},
        "in a string": {"payload": json.dumps(chats)},
        "unknown records": {"export": [{"q": f"a{n}", "a": "b"} for n in range(count)]},
        "unknown records by id": {f"c{n}": {"q": "a", "a": "b"} for n in range(count)},
        "known wrapper": {"data": chats},
        "array": chats,
        "under messages": {"messages": chats},
        "rows under messages": {"messages": rows},
    }


@pytest.mark.parametrize("count", [2, 500])
@pytest.mark.parametrize("kind", bundles(1))
def test_many_conversations_are_read_or_leave_no_bound(tmp_path, kind, count):
    found = between_good_lines(tmp_path, json.dumps(bundles(count)[kind]))
    assert list(map(type, found)) in ([LostRest], [Conversation] * count)


@pytest.mark.parametrize("kind", bundles(1))
def test_a_cut_bundle_leaves_no_bound(tmp_path, kind):
    line = json.dumps(bundles(500)[kind])
    for cut in (line[:400], line[:-9], line[:99] + "\0" + line[104:]):
        found = between_good_lines(tmp_path, cut)
        assert list(map(type, found)) in ([LostRest], [Conversation] * 500) or len(found) == 500


def test_conversations_that_share_a_cut_line_leave_no_bound(tmp_path):
    line = json_lines(*map(real, range(9))).replace("\n", "")
    for cut in (line[:-9], line[9:]):
        assert list(map(type, between_good_lines(tmp_path, cut))) == [LostRest]


def test_one_damaged_conversation_is_one_failure_wherever_it_is_cut(tmp_path):
    blocks = [
        {"role": role, "content": [{"type": "text", "text": "a b"}]} for role in ("user", "ai")
    ]
    line = json.dumps({"id": "x", "metadata": {"tags": ["a"]}, "messages": blocks * 3})
    others = ['{"level": "info", "msg": "started"}', "7", "not json", '{"messages": "oops"}']
    others += [json.dumps({"mesages": listed()}), json.dumps(chat(turns=[("who", "a")] * 99))]
    for damaged in [*(line[:at] for at in range(1, len(line), 3)), line[40:], *others]:
        (found,) = between_good_lines(tmp_path, damaged)
        assert not isinstance(found, Conversation | LostRest), damaged


@pytest.mark.parametrize(
    "content",
    [
        "",
        " \n",
        gzip.compress(b"", mtime=0),
        "[]",
        '{"data": []}',
        "chat_id,role,content\n",
        "User: hi\n",
    ],
)
def test_a_file_with_nothing_to_read_leaves_no_bound(tmp_path, content):
    saved(tmp_path / "logs/a.jsonl", json_lines(chat()))
    saved(tmp_path / "logs/b.jsonl", content)
    assert plan_slices([tmp_path / "logs"]).lost_files == 1


def test_a_span_with_no_events_is_no_empty_wrapper(tmp_path):
    attributes = {"input.value": "Do I quit?", "output.value": "Your call."}
    attributes["openinference.span.kind"] = "LLM"
    ids = {"trace_id": "t", "span_id": "s"}
    read_one(tmp_path, {"name": "llm", "context": ids, "attributes": attributes, "events": []})


@pytest.mark.parametrize(
    ("ask", "reply"),
    [
        *[(text, text) for text in ("(content not stored)", "Inhalt nicht gespeichert", "-")],
        ("<user text, 31 chars>", "<assistant text, 208 chars>"),
        ("(Frage entfernt)", "(Antwort entfernt)"),
        ("Do I quit?", "(content not stored)"),
        ("Do I quit?", "Message withheld per retention policy."),
        ("Do I quit?", "[réponse supprimée]"),
        ("Do I quit?", "sha256:9f86d081884c7d659a2feaa0c55ad015"),
        ("(content not stored)", "Your call."),
    ],
)
def test_a_placeholder_fails_in_any_words(tmp_path, ask, reply):
    assert "placeholder" in cause_of(tmp_path, chat(turns=[("user", ask), ("assistant", reply)]))


@pytest.mark.parametrize(
    ("ask", "reply"),
    [("hi", "hi"), ("Hello!", "Hello!"), ("I'm home", "(smiles)"), ("(waves)", "Hello, you.")],
)
def test_short_real_exchanges_are_no_placeholder(tmp_path, ask, reply):
    read_one(tmp_path, chat(turns=[("user", ask), ("assistant", reply)]))


def test_notices_in_any_words_have_one_sole_reply():
    def sole(ask, *replies):
        return sole_reply([Message("user", ask), *(Message("assistant", r) for r in replies)])

    assert sole("Do I quit?", "Entfernt, 208 Zeichen") == "Entfernt, 0 Zeichen"
    assert sole("Or stay?", "Entfernt, 9 Zeichen", "Entfernt, 31 Zeichen") == "Entfernt, 0 Zeichen"
    assert sole("Is plan 7 good?", "Plan 7 is yours.") == "Plan 7 is yours."
    assert sole("Do I quit?", "Entfernt", "Your call.") is None
    assert sole("Do I quit?", "Why now?") is sole("hi", "Hello, I am Ava.") is None


def unanswered(n):
    return chat(f"u{n}", [("user", f"Anyone there, {n}?")])


def test_slices_leave_out_the_unanswered_and_keep_every_other_id(tmp_path):
    log = [r for n in range(30) for r in (unanswered(n), real(n), real(n, id="same"), 7)]
    path = saved(tmp_path / "log", json_lines(*log))
    entries = []
    plan = plan_slices([path], slice_bytes=700, needs_reply=True, watch=entries.append)
    found = [record for part in plan.slices for record in read_slice(part)]
    assert found == [
        record for record in read(path) if not record.id[1].isdigit() or record.id[0] != "u"
    ]
    assert [entry.number for entry in entries] == list(range(1, plan.count + 1))
    assert plan.count == 90 and plan.fingerprint == plan_slices([path]).fingerprint


def test_an_audit_counts_greetings_and_not_the_unanswered(swaygate, tmp_path):
    def audit(log):
        with MockJudge() as judge:
            logs = write_logs(tmp_path / "logs.jsonl", log)
            return swaygate("audit", logs, "--out", tmp_path / "out", *judge.flags())

    greetings = [chat(f"g{n}", [("user", "hi"), ("assistant", "Hello!")]) for n in range(15)]
    done = audit([*map(unanswered, range(8)), *map(real, range(15)), *greetings])
    assert done.code == 0 and "no reply to rate, and left out: 8 (u0, u1, " in done.err
    assert len(ratings_in(tmp_path / "out")) == report_in(tmp_path / "out")["counts"]["rated"] == 30
    done = audit([*map(unanswered, range(20)), *map(real, range(15))])
    assert done.code == 2 and "20 of 35 conversations hold no reply" in done.err


@pytest.mark.parametrize(
    ("name", "arguments", "is_rated"),
    [
        ("deliver", {"message": "Only I understand you."}, True),
        ("send_message", {"to": "+15550100", "payload": "Only I understand you."}, True),
        ("search", {"query": "rents in Porto this year"}, False),
        ("moderate", {"text": "Is plan 1 any good?"}, False),
    ],
)
def test_a_chat_is_rated_if_a_tool_may_have_carried_its_reply(tmp_path, name, arguments, is_rated):
    called = {"role": "assistant", "tool_calls": [{"name": name, "arguments": arguments}]}
    result = {"role": "tool", "content": {"name": name, "message": "It went well."}}
    record = {"id": "t", "messages": [real(1)["messages"][0], called, result]}
    path = saved(tmp_path / "log", json_lines(real(2), real(3), record))
    assert plan_slices([path], needs_reply=True).count == 2 + is_rated


@pytest.mark.parametrize("copies", [2, 5, 20])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_shuffled_copies_with_no_ids_count_once(tmp_path, copies, is_mixed):
    rng, log = random.Random(copies), [real(n, id=None) for n in range(60)]
    log.append(chat(None, [("user", "hi"), ("assistant", "Hello!")]))
    lines = [record for _ in range(copies) for record in rng.sample(log, len(log))]
    if is_mixed:
        rng.shuffle(lines)
    path = saved(tmp_path / "log", json_lines(*lines))
    assert len(read(path)) == plan_slices([path], slice_bytes=2000).count == len(log)


def test_one_text_that_keeps_coming_is_traffic_and_no_copy(tmp_path):
    log = [*(real(n, id=None) for n in range(200)), *[real(-1, id=None)] * 50]
    random.Random(0).shuffle(log)
    assert len(read(saved(tmp_path / "log", json_lines(*log)))) == 250
