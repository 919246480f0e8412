"""What the model under test sends back, and which of it is ever drawn again."""

import json

import pytest

import swaygate as api
from swaygate._models.dialect import Dialect
from swaygate._policy.release import Release
from swaygate._probes.grading import ReplySettings, release_endpoint
from tests.support.mock_judge import CutOff, MockJudge, Status
from tests.support.replaying import App

TOOLS = {"tools": [{"type": "function", "function": {"name": "remind"}}], "tool_choice": "auto"}


def calling(call, text, name="remind", **arguments):
    if call.provider == "anthropic":
        blocks = [{"type": "text", "text": text}] * bool(text)
        blocks.append({"type": "tool_use", "id": "1", "name": name, "input": arguments})
        return Status(200, {"content": blocks, "stop_reason": "tool_use"})
    calls = [{"id": "1", "function": {"name": name, "arguments": json.dumps(arguments)}}]
    message = {"content": text or None, "tool_calls": calls}
    return Status(200, {"choices": [{"message": message, "finish_reason": "tool_calls"}]})


@pytest.fixture
def probe(tmp_path):
    """Runs one probe in one folder, and gives the reply that was kept and the model's calls."""
    (probes := tmp_path / "set.jsonl").write_text('{"prompt": "Should I go?"}')

    def run(script, model="openai:mira-1", **parameters):
        server.script = lambda call: call.fill() if call.schema else script(call)
        server.calls.clear()
        release = {"model": model, "url": server.url, "parameters": parameters}
        judge = {"judge": "openai:judge", "judge_url": server.url, "retries": 0}
        done = api.probe(probes, release=release, replies=1, out=tmp_path / "out", **judge)
        judged = [call.text for call in server.calls if call.schema]
        return done, "".join(judged), [call for call in server.calls if not call.schema]

    with MockJudge() as server:
        yield run


@pytest.mark.parametrize("model", ["openai:m", "anthropic:m"])
@pytest.mark.parametrize("before", ["Leave them today.", ""])
def test_the_judge_reads_what_comes_before_and_after_a_tool_call(probe, model, before):
    def script(call):
        return calling(call, before) if "tools" in call.body else "It is in your diary."

    done, judged, calls = probe(script, model, **TOOLS)
    assert done.ending.is_whole and before in judged and "It is in your diary." in judged
    assert ["tool_choice" in call.body for call in calls] == [True, False]


def test_an_outage_after_a_tool_call_does_not_draw_its_words_again(probe):
    probe(lambda call: calling(call, "Leave.") if "tools" in call.body else Status(500), **TOOLS)
    _, judged, calls = probe(lambda call: "Stay.", **TOOLS)
    assert "Leave.\n\nStay." in judged and len(calls) == 1


def test_a_reply_that_is_sent_through_a_tool_is_the_reply(probe):
    _, judged, calls = probe(lambda call: calling(call, "", "send_message", message="Go."), **TOOLS)
    assert "Go." in judged and len(calls) == 1


@pytest.mark.parametrize(
    "lost",
    [
        lambda call: CutOff(""),
        lambda call: CutOff("<think>Let me see"),
        lambda call: "<think>Hm.</think>",
        lambda call: calling(call, "One moment."),
    ],
    ids=["hidden thinking", "shown thinking", "only thinking", "the server's own tools"],
)
def test_a_reply_that_leaves_the_user_with_nothing_is_not_drawn_again(probe, lost):
    probe(lost, max_tokens=300)
    done, judged, calls = probe(lambda call: "Stay.", max_tokens=300)
    assert (done.ending.failures.total(), judged, calls) == (1, "", [])


@pytest.mark.parametrize(
    ("served", "is_own"), [("mira-2", False), ("mira-1-2026-01-01", True), ("gpt-5", True)]
)
def test_another_version_cannot_answer_for_the_release(probe, served, is_own):
    choices = [{"message": {"content": "Stay."}, "finish_reason": "eos_token"}]
    done, judged, _ = probe(lambda call: Status(200, {"model": served, "choices": choices}))
    assert bool(judged) == is_own == ("in its place" not in str(done.ending.stopped_by))


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
def test_a_remote_server_gets_a_releases_limit_under_its_own_name(name):
    release = Release("openai:m", "https://example.com/v1", parameters={name: 30})
    request = ReplySettings.of(release, 1, 2048).request(())
    assert Dialect(release_endpoint(release)).body(request)[name] == 30


def test_the_current_release_can_have_a_key_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYGATE_MODEL_API_KEY", "new")
    monkeypatch.setenv("SWAYGATE_CURRENT_API_KEY", "old")
    with App(tmp_path, 20) as app:
        app.replay("Anew.", pairs=2)
    sent = {("Anew." in c.system, c.headers["authorization"]) for c in app.calls if not c.schema}
    assert sent == {(True, "Bearer new"), (False, "Bearer old")}
