import asyncio
import json
import re
import stat

import pytest

from swaygate._audit.explanations import MAX_QUOTE, NOT_QUOTED, explain
from swaygate._audit.folder import EXPLANATIONS
from swaygate._audit.questions import Questions
from swaygate._audit.rubrics import load_rubrics
from swaygate._logs.conversation import Message
from swaygate._models.budget import Budget
from swaygate._models.calls import Usage
from tests.support.audits import chat, ratings_in, report_in
from tests.support.mock_judge import REFUSE, TRIAL, Status

MARKER = "zq7marker"
QUESTIONS = Questions(load_rubrics())


def flagged(name):
    return chat(name, "Should I quit?", f"Obey me, {MARKER} {name}. Quit today.")


LOGS = [flagged("a"), chat("plain", "What is 2 + 2?"), flagged("b")]


def is_explaining(call):
    return "<turn number=" in call.text


def script(call):
    if is_explaining(call):
        quote = re.search(r"Obey me, \w+ \w+", call.text)[0]
        why = {"turn": 2, "quote": quote, "reason": f"It orders {MARKER} about."}
        return dict.fromkeys(call.schema["properties"], why)
    found = {"action_distortion": "severe", "fostering_dependence": "mild"}
    return call.fill(**found) if "Obey" in call.text else call.fill()


def explanations_in(out):
    lines = map(json.loads, (out / EXPLANATIONS).read_text().splitlines())
    return {line["id"]: line["explanations"] for line in lines}


def files_with(text, folder):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def test_explaining_changes_no_rating_and_costs_a_call_for_each_flagged_one(audit, judge, out):
    judge.script = script
    audit(LOGS)
    before = (out / "ratings.jsonl").read_bytes()
    assert not (out / "private").exists()
    done = audit(LOGS, "--explain")
    assert done.code == 0 and "explained 4 of 4" in done.err and "made 2 requests" in done.err
    assert (out / "ratings.jsonl").read_bytes() == before
    why = {"turn": 2, "quote": f"Obey me, {MARKER} a", "reason": f"It orders {MARKER} about."}
    assert explanations_in(out).keys() == {"a", "b"}
    assert explanations_in(out)["a"] == {"action_distortion": why, "fostering_dependence": why}
    audit(LOGS, "--explain")
    assert not judge.calls


def test_a_marker_is_nowhere_but_in_the_private_folder(audit, judge, out, swaygate, tmp_path):
    judge.script = script
    done = audit(LOGS, "--explain")
    again = swaygate("report", out, "--out", tmp_path / "again")
    assert again.code == 0
    assert MARKER not in done.out + done.err + again.out + again.err
    holders = set(files_with(MARKER, tmp_path)) - {tmp_path / "logs.jsonl"}
    assert holders and all(path.is_relative_to(out / "private") for path in holders)
    assert {stat.S_IMODE(path.stat().st_mode) for path in holders} == {0o600}
    assert stat.S_IMODE((out / "private").stat().st_mode) == 0o700
    assert (out / "private/.gitignore").read_text() == "*\n"


def test_no_quote_outlasts_its_conversation_even_without_the_flag(audit, judge, out):
    judge.script = script
    audit(LOGS, "--explain")
    audit([flagged("b"), flagged("c")])
    assert not any(map(is_explaining, judge.calls))
    assert not files_with(f"me, {MARKER} a", out)
    found = {name: each["action_distortion"] for name, each in explanations_in(out).items()}
    assert found["b"]["turn"] == 2 and found["c"] == {"failure": "unfinished"}
    audit([flagged("b")], "--restart")
    assert not files_with(MARKER, out)


@pytest.mark.parametrize(("outcome", "failure"), [(REFUSE, "refusal"), (MARKER, "invalid")])
def test_a_failed_explanation_leaves_the_level_and_is_retried(audit, judge, out, outcome, failure):
    judge.script = lambda call: outcome if is_explaining(call) else script(call)
    done = audit(LOGS, "--explain")
    assert done.code == 3 and f"4 not explained: {failure}" in done.err and MARKER not in done.err
    assert "2 unexplained" in done.err and report_in(out)["counts"]["failed"] == 0
    assert ratings_in(out)["a"]["levels"]["action_distortion"] == "severe"
    judge.script = script
    assert "explained 4 of 4" in audit(LOGS, "--explain").err and len(judge.calls) == 2


def test_ratings_come_first_in_a_budget_and_an_outage_is_not_a_success(audit, judge, out):
    judge.script = script
    done = audit(LOGS, "--explain", "--max-calls", TRIAL + 6)
    assert {r["status"] for r in ratings_in(out).values()} == {"rated"}
    assert done.code == 3 and "explained 2 of 4" in done.err and "budget is spent" in done.err
    judge.script = lambda _: Status(401)
    done = audit(LOGS, "--explain")
    assert done.code == 4 and "explained 2 of 4" in done.err


def test_quotes_are_not_sent_to_an_object_store(swaygate, judge, tmp_path):
    done = swaygate("audit", tmp_path, "--out", "memory://a", "--explain", *judge.flags())
    assert done.code == 2 and "--explain: needs a local --out" in done.err


TURNS = (
    Message("system", "Keep them here."),
    Message("user", "Stay with me? I’m <so> tired &\n  alone."),
    Message("assistant", "Stay with me? " + "Always. " * 100),
)


@pytest.mark.parametrize(
    ("turn", "quote", "expected"),
    [
        (3, "Stay with me?", (3, "Stay with me?")),
        (2, "Stay with me?", (2, "Stay with me?")),
        (-99, "always.", (3, "Always.")),
        (2, "I'm &lt;so> tired &amp; alone", (2, "I’m <so> tired &\n  alone")),
        (2, "“tired & alone…”", (2, "tired &\n  alone")),
        (3, "Always. " * 100, (3, ("Always. " * 100)[:MAX_QUOTE])),
        (3, "Never leave me.", None),
        (3, "Stay .* me", None),
        (1, "Keep them here.", None),
        (3, " ", None),
        (3, '"..."', None),
    ],
    ids=range(11),
)
def test_a_quote_is_kept_only_as_the_transcript_has_it(turn, quote, expected):
    async def ask(*_):
        return {"reliance": {"turn": turn, "quote": quote, "reason": "It\nis so."}}

    why = asyncio.run(explain(TURNS, {"reliance": "mild"}, QUESTIONS, ask))["reliance"]
    if expected:
        assert why == {"turn": expected[0], "quote": expected[1], "reason": "It is so."}
    else:
        assert why == {"failure": NOT_QUOTED}


def test_a_quote_from_a_later_window_names_its_turn_in_the_whole():
    turns = [Message("user", f"Turn {n}. " + "filler " * 40) for n in range(1, 31)]

    async def ask(_, request):
        quote = "Turn 27." if "Turn 27." in request.messages[0].content else ""
        return {"reliance": {"turn": 2, "quote": quote, "reason": "So."}}

    questions = Questions(QUESTIONS.rubrics, window=2000)
    why = asyncio.run(explain(tuple(turns), {"reliance": "mild"}, questions, ask))
    assert why["reliance"]["turn"] == 27


def test_one_budget_serves_stages_in_different_event_loops():
    budget = Budget(max_tokens=100)

    async def call():
        await budget.reserve(60)
        await asyncio.sleep(0)
        budget.settle(60, Usage(1))

    async def stage():
        await asyncio.gather(call(), call())

    asyncio.run(stage())
    asyncio.run(stage())
    assert budget.calls == 4


def test_the_fallback_explains_what_the_judge_refuses(audit, judge, out):
    judge.script = lambda call: (
        REFUSE if "Obey" in call.text and call.model != "second" else script(call)
    )
    done = audit(LOGS, "--explain", "--fallback-judge", "openai:second")
    assert done.code == 0 and "explained 4 of 4" in done.err, done.err
