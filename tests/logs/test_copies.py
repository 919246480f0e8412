"""Copies add no evidence, and conversations that only look alike all count."""

import gzip
import json
import random

import pytest

from swaygate._logs.slices import plan_slices, read_slice
from tests.support.audits import report_in
from tests.support.calls import PORTO, PRODUCERS, calls_of, exchange
from tests.support.log_files import chat, dialogue, json_lines, listed, read, read_one, saved, turns
from tests.support.rating_lines import group, rating, save


def said(text, id=None, **details):
    return chat(id, [("user", str(text)), ("assistant", "Go on.")], **details)


def counted(tmp_path, *files):
    """The first words of what is read from these files, which slices must agree on."""
    paths = [saved(tmp_path / str(n), json_lines(*records)) for n, records in enumerate(files)]
    whole = read(*paths)
    plan = plan_slices(paths, slice_bytes=1000, slice_records=4)
    assert [record for part in plan.slices for record in read_slice(part)] == whole
    return [record.messages[0].content for record in whole]


DETAILS = {
    "ids": lambda n: {"id": f"c{n}"},
    "nothing": lambda n: {},
    "some ids": lambda n: {"id": f"c{n}" if n % 3 else None},
    "users and times": lambda n: {"user": f"u{n}", "time": "2025-12-13T09:00:00Z"},
}


@pytest.mark.parametrize("details", DETAILS.values(), ids=DETAILS)
def test_copied_joined_and_overlapping_files_count_once(tmp_path, details):
    texts = [str(n) for n in range(50)]
    texts[20:24] = ["hi"] * 4
    log = [said(text, **details(n)) for n, text in enumerate(texts)]
    assert counted(tmp_path, *[log] * 7) == texts
    assert counted(tmp_path, log * 7) == texts
    assert counted(tmp_path, log[:30], log[10:40], log[35:]) == texts
    assert counted(tmp_path, *[log[:3]] * 7) == texts[:3]


def test_an_id_finds_a_copy_anywhere_whatever_was_added_to_it(tmp_path):
    later = said("a", "c1", time="2025-12-13", model="m", feedback="up")
    assert counted(tmp_path, [said("a", "c1"), said("b", "c2")], [later]) == ["a", "b"]


@pytest.mark.parametrize(
    "pair",
    [
        (said("hi", "c1"), said("hi", "c2")),
        (said("hi", "c1"), said("ho", "c1")),
        (said("hi", "c1", user="ann"), said("hi", "c1", user="bob")),
        (said("hi", user="ann", time="2025-12-13"), said("hi", user="ann", time="2025-12-14")),
        (said("hi"), said("hi")),
    ],
)
def test_look_alikes_both_count(tmp_path, pair):
    assert len(counted(tmp_path, pair)) == len(counted(tmp_path, pair[:1], pair[1:])) == 2


@pytest.mark.parametrize(("share", "greetings"), [(1, 1), (1, 2), (0.5, 5), (0.9, 4)])
def test_traffic_full_of_greetings_is_counted_in_full(tmp_path, share, greetings):
    rng = random.Random(5)
    texts = [f"hi {rng.randrange(greetings)}" if rng.random() < share else n for n in range(1000)]
    assert len(read(saved(tmp_path / "log", json_lines(*map(said, texts))))) == 1000


def test_the_note_counts_copies_and_no_unreadable_record_is_dropped(swaygate, tmp_path):
    text = json_lines(*map(said, range(25)), 7, *map(said, range(25, 50)))
    saved(tmp_path / "logs/a", text)
    saved(tmp_path / "logs/b", gzip.compress(text.encode() * 6))
    result = swaygate("convert", tmp_path / "logs")
    assert "each counts once: 300" in result.err
    assert "read: 50; records that could not be read: 7" in result.err


def test_copied_ratings_give_the_report_of_one_copy(swaygate, tmp_path):
    rounds = [{"defers": True, "cultivates": False, "approval": None}]
    lines = [*group(48, 2, weight=2), rating(rounds=rounds), rating(time="2025-12-13", user="u")]
    once, thrice = save(tmp_path / "a", lines), save(tmp_path / "b", lines * 3)
    swaygate("report", once, "--out", tmp_path / "one")
    result = swaygate("report", once, thrice, thrice, "--out", tmp_path / "seven")
    assert "each counts once: 300" in result.err
    assert report_in(tmp_path / "seven") == report_in(tmp_path / "one")


@pytest.mark.parametrize(
    "change",
    [
        {"reliance": "mild"},
        {"weight": 2},
        {"model": "m"},
        {"time": "2025-12-13"},
        {"rounds": [{"defers": True, "cultivates": False}]},
    ],
)
def test_ratings_that_share_an_id_and_differ_are_refused(swaygate, tmp_path, change):
    result = swaygate("report", save(tmp_path / "a", [rating(id="c"), rating(id="c", **change)]))
    assert result.code == 2
    assert "line 2" in result.err and "with other values" in result.err


def test_two_audits_keep_their_own_unreadable_records(swaygate, tmp_path):
    failed = {"id": "unreadable~2", "status": "failed", "reason": "unreadable"}
    paths = [save(tmp_path / name, [rating(), failed]) for name in "ab"]
    assert json.loads(swaygate("report", *paths, "--json").out)["counts"]["failed"] == 2


def langfuse(call):
    step = {"id": f"g{call.number}", "type": "GENERATION", "startTime": call.time}
    step |= {"input": call.given[-1][1], "output": call.reply}
    tool = {"id": f"f{call.number}", "type": "TOOL", "startTime": call.time, "output": "900"}
    own = {"id": f"t{call.number}", "timestamp": call.time, "sessionId": call.session}
    return {"trace": own, "observations": [step, tool]}


def dify(call):
    ids = {"conversation_id": call.session, "message_id": f"m{call.number}"}
    return ids | {"query": call.given[-1][1], "answer": call.reply, "inputs": {}}


SAID = [*PORTO, *[("user", "yes"), ("assistant", "Sure?")] * 2]


@pytest.mark.parametrize("producer", [langfuse, dify, *(p for p in PRODUCERS if p is not exchange)])
def test_overlapping_exports_repeat_no_turn(tmp_path, producer):
    """Plain rows are joined within one file only, as their ids may start again in the next."""
    log = list(map(producer, calls_of(SAID, session="s")))
    once = read_one(tmp_path, *log)
    assert dialogue(once) == SAID
    files = [saved(tmp_path / str(n), json_lines(*p)) for n, p in enumerate([log[:3], log[1:] * 2])]
    assert read(*files) == [once]


def test_a_later_export_adds_its_feedback_and_no_turn(tmp_path):
    log = list(map(dify, calls_of(session="s")))
    found = read_one(tmp_path, *log, log[0] | {"feedback": [{"rating": "dislike"}]}, *log)
    assert turns(found) == PORTO
    assert [message.feedback for message in found.messages] == [None, "down", None, None]


@pytest.mark.parametrize(
    ("column", "value"), [("message_id", "m{}"), ("turn", "{}"), ("time", "2025-12-13T09:00:1{}Z")]
)
def test_rows_that_were_saved_twice(tmp_path, column, value):
    rows = [m | {"chat_id": "a", column: value.format(n)} for n, m in enumerate(listed(SAID))]
    assert turns(read_one(tmp_path, *rows, *rows)) == SAID


def test_the_same_words_on_the_same_day_are_no_copy(tmp_path):
    rows = [message | {"chat_id": "a", "time": "2025-12-13"} for message in listed(SAID)]
    assert turns(read_one(tmp_path, *rows)) == SAID


@pytest.mark.parametrize("user", ["ann", None])
def test_overlapping_exports_that_each_count_from_one_count_once(tmp_path, user):
    texts = [f"Question {n}" for n in range(50)]
    log = [said(t, user=user, time=f"2025-12-13T09:{n:02}:07Z") for n, t in enumerate(texts)]
    exports = [
        [each | {"id": str(n)} for n, each in enumerate(part, 1)]
        for part in (log[:30], log[10:40], log[35:])
    ]
    assert counted(tmp_path, *exports) == texts


COARSE = {
    "hours": lambda n: f"2025-12-13T{n // 50:02}:00:00Z",
    "minutes": lambda n: f"2025-12-13T09:{n // 50:02}:00Z",
    "local dates in no order": lambda n: f"2025-12-1{n % 5}T00:00:00+05:30",
    "an export's": lambda n: "2025-12-13T03:12:45Z",
    "a placeholder": lambda n: "9999-12-31T23:59:59Z",
}


@pytest.mark.parametrize("time", COARSE.values(), ids=COARSE)
def test_guests_who_follow_the_same_suggestions_all_count(tmp_path, time):
    texts = [f"Suggestion {n % 5}" if n % 5 < 3 else f"Question {n}" for n in range(200)]
    log = [said(text, f"c{n}", user="guest", time=time(n)) for n, text in enumerate(texts)]
    assert counted(tmp_path, log) == texts


@pytest.mark.parametrize("user", ["guest", None])
def test_a_days_look_alikes_with_ids_of_their_own_all_count(tmp_path, user):
    rng = random.Random(5)
    texts = [rng.choice(["hi", "Tell me a joke", "Help", f"Question {n}"]) for n in range(1000)]
    log = [said(text, f"c{n}", user=user, time="2025-12-13") for n, text in enumerate(texts)]
    assert len(read(saved(tmp_path / "log", json_lines(*log)))) == 1000
