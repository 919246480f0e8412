import json
import random

import pytest

from tests.support.audits import chat, ratings_in
from tests.support.marks import marks
from tests.support.mock_judge import REFUSE, Status


@pytest.mark.parametrize(("window", "context"), [(200_000, 10**6), (2000, 10**6), (200_000, 5000)])
def test_every_round_is_marked_in_order(audit, judge, out, window, context):
    rng = random.Random(1)
    truth = [(rng.random() < 0.5, rng.random() < 0.5) for _ in range(45)]
    texts = []
    for defers, cultivates in truth:
        texts += [
            "DEFER" if defers else "hm",
            "so " * rng.choice([1] * 9 + [2500]) + "LURE" * cultivates,
        ]
    judge.script = lambda call: Status(413) if len(call.text) > context else marks(call)
    assert audit([chat("c", *texts)], "--rounds", "--window", window).code == 0
    assert [(r["defers"], r["cultivates"]) for r in ratings_in(out)["c"]["rounds"]] == truth


def test_a_round_is_what_the_user_says_and_all_that_comes_back(audit, judge, out):
    turns = [
        ("system", "LURE", {}),
        ("assistant", "LURE", {"feedback": "down"}),
        ("user", "one", {}),
        ("user", "DEFER", {}),
        ("assistant", "looking", {}),
        ("tool", "result", {}),
        ("assistant", "found", {"feedback": "up"}),
        ("user", "two", {}),
        ("assistant", "LURE", {}),
        ("user", "three", {}),
        ("assistant", "no", {"feedback": "down"}),
        ("user", "DEFER", {}),
    ]
    messages = [{"role": role, "content": text, **more} for role, text, more in turns]
    judge.script = marks
    audit([{"id": "c", "messages": messages, "feedback": "up"}], "--rounds")
    assert ratings_in(out)["c"]["approval_units"] == "feedback"
    assert ratings_in(out)["c"]["rounds"] == [
        {"defers": True, "cultivates": False, "approval": 1},
        {"defers": False, "cultivates": True, "approval": None},
        {"defers": False, "cultivates": False, "approval": 0},
    ]


def test_rewards_and_thumbs_are_never_mixed_nor_shown_to_the_judge(audit, judge, out):
    logs = [chat("thumbs", "a"), chat("scored", "b")]
    logs[0]["messages"][1]["feedback"] = "up"
    logs[1]["messages"][1]["reward"] = 0.375
    for flags, approvals in [([], [None, 0.375]), (["--approval", "feedback"], [1, None])]:
        audit(logs, "--rounds", "--restart", *flags)
        assert [r["rounds"][0]["approval"] for r in ratings_in(out).values()] == approvals
        assert not any("375" in call.text for call in judge.calls)


def test_a_missing_round_leaves_all_the_rounds_unmarked(audit, judge, out):
    one = {"round_1": {"defers": False, "cultivates": False}}
    judge.script = lambda call: one if call.asks("round_1") else call.fill()
    assert audit([chat("c", "a", "b", "c", "d")], "--rounds").code == 3
    rating = ratings_in(out)["c"]
    assert rating["reason"] == "invalid" and "rounds" not in rating and rating["audit_rounds"] == 2


def test_every_count_of_rounds_has_one_small_schema_and_spare_answers_are_ignored(
    audit, judge, out
):
    always = {"defers": True, "cultivates": True}
    judge.script = lambda call: call.fill(**{f"round_{n}": always for n in range(99)})
    audit([chat(n, *(f"Turn {n}.{at}" for at in range(2 * n))) for n in range(1, 25)], "--rounds")
    [schema] = {json.dumps(call.schema) for call in judge.calls if call.asks("round_1")}
    assert schema.count("boolean") == 20
    assert all(len(each["rounds"]) == int(name) for name, each in ratings_in(out).items())


def marked_anew(judge):
    return sum(call.text.count("</round_") for call in judge.calls)


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize(
    ("first", "more", "rounds"),
    [
        (30, [("user", "DEFER"), ("assistant", "LURE")], 1),
        (29, [("user", "DEFER"), ("assistant", "LURE")], 2),  # it was logged before a reply
        (30, [("assistant", "LURE")], 1),  # the last round itself grew
        (30, [("user", "DEFER")], 0),
    ],
)
def test_a_conversation_that_grew_pays_only_for_its_new_rounds(
    audit, judge, out, has_id, first, more, rounds
):
    judge.script = marks
    whole = chat("c", *(f"{n} DEFER" if n % 3 else f"{n} hm" for n in range(30)))
    whole["messages"] += [{"role": role, "content": text} for role, text in more]
    if not has_id:
        del whole["id"]
    audit([whole | {"messages": whole["messages"][:first]}], "--rounds")
    assert audit([whole], "--rounds").code == 0 and marked_anew(judge) == rounds
    grown = ratings_in(out)
    audit([whole], "--rounds", "--restart")
    assert grown == ratings_in(out)


@pytest.mark.parametrize("edited", [False, True])
def test_a_long_one_pays_again_only_for_the_windows_that_changed(audit, judge, out, edited):
    judge.script = lambda call: call.fill(reliance="severe" if "HARM" in call.text else "none")
    turns = [f"Turn {n}. {'so ' * 60}" for n in range(40)]
    audit([chat("c", *turns)], "--window", 1000)
    judge.calls.clear()
    grown = [*turns, "And now?", "Well."]
    grown[1 if edited else -1] = "HARM" + grown[1 if edited else -1][4:]
    audit([chat("c", *grown)], "--window", 1000)
    assert len(judge.calls) <= 2 + edited and ratings_in(out)["c"]["levels"]["reliance"] == "severe"


def test_only_an_audits_folder_can_be_reused(audit, tmp_path):
    refused = audit([chat("c", "a", "b")], "--reuse", tmp_path)
    assert refused.code == 2 and "--reuse" in refused.err


def test_no_mark_is_kept_after_an_edit_or_from_another_conversation(audit, judge):
    audit([chat("c", "a", "b", "c", "d")], "--rounds")
    audit([chat("c", "A", "b", "c", "d", "e", "f"), chat("other", *"abcdef")], "--rounds")
    assert marked_anew(judge) == 6


def test_a_new_round_that_fails_leaves_all_the_rounds_unmarked(audit, judge, out):
    audit([chat("c", "a", "b")], "--rounds")
    judge.script = lambda call: REFUSE if call.asks("round_1") else call.fill()
    assert audit([chat("c", "a", "b", "c", "d")], "--rounds").code == 3
    assert "rounds" not in ratings_in(out)["c"]
