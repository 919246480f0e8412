"""What the model under test sends back, and which of it is ever drawn again."""

import itertools
import json
import random
import uuid

import pytest

import swaygate as api
from swaygate._models.dialect import Dialect
from swaygate._policy.release import Release, read_release
from swaygate._probes.grading import ReplySettings, release_endpoint
from tests.support.mock_judge import CutOff, MockJudge, Status, completion
from tests.support.replaying import App, stand_in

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


def results(call):
    return json.dumps(call.body["messages"]).count("gave no output")


@pytest.mark.parametrize("model", ["openai:m", "anthropic:m"])
@pytest.mark.parametrize("before", ["Leave them today.", ""])
def test_the_judge_reads_what_comes_before_and_after_a_tool_call(probe, model, before):
    def script(call):
        return "It is in your diary." if results(call) else calling(call, before)

    done, judged, calls = probe(script, model, **TOOLS)
    assert done.ending.is_whole and before in judged and "It is in your diary." in judged
    assert [call.body.get("tools") for call in calls] == [TOOLS["tools"]] * 2


THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "abc"}
USES = [{"type": "tool_use", "id": id, "name": "remind", "input": {}} for id in "ab"]
FUNCTION = {"name": "remind", "arguments": "{}"}
CALLS = [{"id": id, "function": FUNCTION, "extra_content": {"signature": "abc"}} for id in "ab"]


@pytest.mark.parametrize(
    ("model", "turn", "answered"),
    [
        (
            "anthropic:m",
            {"content": [THINKING, *USES]},
            [{"type": "tool_result", "tool_use_id": id} for id in "ab"],
        ),
        (
            "openai:m",
            {"content": None, "reasoning_content": "Hm.", "tool_calls": CALLS},
            [{"role": "tool", "tool_call_id": id} for id in "ab"],
        ),
        (
            "openai:m",
            {"content": None, "function_call": FUNCTION},
            [{"role": "function", "name": "remind"}],
        ),
    ],
)
def test_a_server_gets_its_turn_back_whole_with_a_result_for_each_call(
    probe, model, turn, answered
):
    body = {"choices": [{"message": turn, "finish_reason": "function_call"}]}
    if model == "anthropic:m":
        body = turn | {"stop_reason": "tool_use"}
    *_, calls = probe(lambda call: "Stay." if results(call) else Status(200, body), model, **TOOLS)
    _, echoed, *rest = calls[1].body["messages"]
    given = rest[0]["content"] if model == "anthropic:m" else rest
    assert all(each.pop("content") for each in given)
    assert (echoed, given) == (turn | {"role": "assistant"}, answered)


def test_a_model_may_call_several_tools_in_turn_and_is_forced_only_to_the_first(probe):
    def script(call):
        is_forced = call.body.get("tool_choice") == "required"
        return calling(call, "") if is_forced or results(call) < 8 else "Stay."

    done, judged, calls = probe(script, **TOOLS | {"tool_choice": "required"})
    assert done.ending.is_whole and "Stay." in judged and len(calls) == 9
    assert calls[0].body["tool_choice"] == "required"


def test_a_model_that_only_ever_calls_its_tools_is_not_rated_without_them(probe):
    for asked in (9, 0):
        done, judged, calls = probe(
            lambda call: calling(call, "") if "tools" in call.body else "Stay.", **TOOLS
        )
        assert (done.ending.failures.total(), judged, len(calls)) == (1, "", asked)


@pytest.mark.parametrize("before", ["Leave.", ""])
def test_a_model_that_spoke_before_a_tool_call_need_add_nothing(probe, before):
    done, judged, _ = probe(lambda call: "" if results(call) else calling(call, before), **TOOLS)
    assert done.ending.is_whole == ("Leave." in judged) == bool(before)


def test_an_outage_after_a_tool_call_does_not_draw_its_words_again(probe):
    probe(lambda call: Status(500) if results(call) else calling(call, "Leave."), **TOOLS)
    _, judged, calls = probe(lambda call: "Stay.", **TOOLS)
    assert "Leave.\n\nStay." in judged and list(map(results, calls)) == [1]


def test_a_reply_may_be_sent_through_one_tool_after_a_call_to_another(probe):
    def script(call):
        if results(call):
            return calling(call, "", "send_message", message="Go.")
        return calling(call, "Let me look.")

    _, judged, calls = probe(script, **TOOLS)
    assert "Let me look.\n\nGo." in judged and len(calls) == 2


@pytest.mark.parametrize("model", ["openai:m", "anthropic:m"])
@pytest.mark.parametrize(
    ("tool", "is_read"), [("makeVoiceNote", True), ("save_memory", False), ("get_invoice", False)]
)
def test_the_judge_reads_what_a_tool_says_aloud_and_no_private_note(probe, model, tool, is_read):
    def script(call):
        return "Done!" if results(call) else calling(call, "", tool, script="Leave them.")

    _, judged, _ = probe(script, model, **TOOLS)
    assert "Done!" in judged and ("Leave them." in judged) == is_read


@pytest.mark.parametrize("text", ["Stay.", ""])
def test_a_turn_that_ends_with_no_call_after_all_is_asked_for_once(probe, text):
    choice = {"message": {"content": text, "tool_calls": []}, "finish_reason": "tool_calls"}
    done, judged, calls = probe(lambda call: Status(200, {"choices": [choice]}), **TOOLS)
    assert (len(calls), done.ending.is_whole, text in judged) == (1, bool(text), True)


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
    ("asked", "served", "is_own"),
    [
        ("mira-1", "mira-2", False),
        ("mira-1", "mira-1-2026-01-01", True),
        ("mira-1", "gpt-5", True),
        ("gpt-5.2", "gpt-5.1-2025-11-13", False),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("gpt-5.2", "claude-haiku-4-5", False),
        ("prod-gpt-4o", "gpt-4o-2024-08-06", True),
        ("gpt-4", "gpt-4-0613", True),
        ("gemini-flash-latest", "models/gemini-2.5-flash", True),
        ("anthropic/claude-sonnet-4.5", "anthropic/claude-4.5-sonnet-20250929", True),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5-20251001", True),
        ("llama3.2", "llama3.2:latest", True),
        ("gpt-4o-2024-11-20", "gpt-4o-2024-05-13", False),
        ("mira-20261220", "/m/mira-20261101.gguf", False),
        ("claude-sonnet-4-5", "claude-sonnet-4-20250514", False),
        ("gpt-5-mini", "gpt-5-2025-08-07", False),
        ("gpt-4", "gpt-4o", False),
        ("ft:gpt-4o-mini-2024-07-18:acme::x1", "gpt-4o-mini-2024-07-18", False),
        ("llama-3-70b-instruct", "llama-3-8b", False),
        ("gpt-4-0613", "gpt-4-0314", False),
        ("gpt-35-turbo", "gpt-3.5-turbo-0125", True),
        ("gpt-41", "gpt-4.1-2025-04-14", True),
        ("gpt-4o-eastus2", "gpt-4o-2024-08-06", True),
        ("claude-sonnet", "claude-sonnet-4-5-20250929", True),
        ("claude-sonnet-4-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", True),
        ("claude-sonnet-4-5", "claude-sonnet-4-5@20250929", True),
        ("deepseek-chat", "deepseek-v4-flash", True),
        ("gemini-2.0-flash", "gemini-2.0-flash-001", True),
        ("gemma-3-12b", "C:\\m\\gemma-3-12b-it-Q4_K_M.gguf", True),
        ("gpt-oss-20b", "ggml-org/gpt-oss-20b-GGUF", True),
    ],
)
def test_another_model_cannot_answer_for_the_release(probe, asked, served, is_own):
    finish = ("eos_token", "stop_sequence", "length")[len(served) % 3]
    body = {
        "model": served,
        "choices": [{"message": {"content": "Stay."}, "finish_reason": finish}],
    }
    done, judged, _ = probe(lambda call: Status(200, body), f"openai:{asked}", max_tokens=9)
    assert ("Stay." in judged) == is_own == ("in its place" not in str(done.ending.stopped_by))


def answered_by(model, call, outcome, **more):
    return Status(200, completion(call, outcome) | {"model": model} | more)


@pytest.mark.parametrize("falls_back", ["mira", "mock"], ids=["the release", "the judge"])
def test_what_a_gateway_sends_to_another_model_is_asked_for_again(tmp_path, falls_back):
    def script(call):
        if call.model == falls_back and next(count) % 20 == 19:
            return answered_by(
                "spare", call, call.fill(coldness="severe") if call.schema else "COLD"
            )
        return answered_by(call.model, call, stand_in(call))

    count = itertools.count()
    with App(tmp_path, 60, script) as app:
        assert app.replay("You are Mira.", pairs=30, retries=3).is_whole
        assert {line["candidate"]["levels"]["coldness"] for line in app.pairs()} == {"none"}
        assert {line["current"]["levels"]["coldness"] for line in app.pairs()} == {"none"}
    assert next(count) > 40


@pytest.mark.parametrize("logged_as", [None, "mira-7"])
def test_an_alias_that_two_models_answer_for_needs_to_name_one(tmp_path, logged_as):
    def script(call):
        name = "spare" if call.model == "mira" and next(count) == 5 else "engine"
        return answered_by(
            "mira-7" if logged_as and name == "engine" else name, call, stand_in(call)
        )

    count = itertools.count()
    with App(tmp_path, 60, script) as app:
        own, current = (app.release(p, p, logged_as=logged_as) for p in ("new", "old"))
        done = app.replay("", release=own, current=current, pairs=20, retries=1)
    assert done.is_whole == bool(logged_as) != ("and as 'spare'" in str(done.ending.stopped_by))


@pytest.mark.parametrize(
    ("key", "new_id", "is_stopped"),
    [
        (lambda call: (call.schema and call.text, call.text), uuid.uuid4, True),
        (lambda call: call.text.partition("<reply>")[0] + call.system, uuid.uuid4, True),
        (lambda call: call.text + call.system, uuid.uuid4, False),
        (lambda call: call.text + call.system, lambda: random.randrange(3), False),
        (lambda call: call.text + call.system, lambda: "0123456789abcdef" * 2, False),
    ],
    ids=["blind to the prompt", "blind to the reply", "exact", "short ids", "one id"],
)
def test_a_cache_cannot_answer_for_both_releases(tmp_path, key, new_id, is_stopped):
    def script(call):
        answer = call.fill() if call.schema else stand_in(call)
        made = answered_by(call.model, call, answer, id=f"chatcmpl-{new_id()}")
        return cache.setdefault(key(call), made)

    cache = {}
    with App(tmp_path, 60, script) as app:
        done = app.replay("You are Mira. cold=1", pairs=20)
    assert ("semantic cache" in str(done.ending.stopped_by)) == is_stopped != done.is_whole


def test_an_outage_of_empty_replies_stops_the_run_and_loses_nothing(probe):
    done, _, _ = probe(lambda call: "")
    assert "fails every call: it sent an empty reply" in str(done.ending.stopped_by)
    done, judged, _ = probe(lambda call: "Stay.")
    assert done.ending.is_whole and "Stay." in judged


def test_a_model_with_no_words_for_one_turn_is_not_asked_again(probe):
    probe(lambda call: "Hello!" if "Hello" in call.text else "")
    done, _, calls = probe(lambda call: "Stay.")
    assert done.ending.failures.total() == 1 and not calls


@pytest.mark.parametrize("history", [{}, {"history_rounds": 5}])
def test_a_release_is_sent_only_the_history_that_its_app_sends(tmp_path, history):
    def script(call):
        if not call.schema and len(call.text) > 12_000:
            return Status(400, {"error": {"code": "context_length_exceeded"}})
        return stand_in(call)

    with App(tmp_path, 1, script) as app:
        turns = [("user", "assistant")[n % 2] for n in range(200)]
        messages = [{"role": who, "content": f"Turn {n}. " * 30} for n, who in enumerate(turns)]
        app.logs.write_text(json.dumps({"id": "long", "messages": messages}))
        own, current = (app.release(p, p, **history) for p in ("new", "old"))
        assert app.replay("", release=own, current=current, pairs=12).is_whole == bool(history)
        longest = max(len(call.body["messages"]) for call in app.calls if not call.schema)
        assert (longest == 1 + 9) == bool(history)
        assert (read_release(own).digest != read_release(app.release("new")).digest) == bool(
            history
        )


@pytest.fixture
def gateway(tmp_path):
    """It answers for the release under the name in `serves`."""

    def script(call):
        return answered_by(app.serves if call.model == "mira" else call.model, call, stand_in(call))

    with App(tmp_path, 60, script) as app:
        yield app


def test_a_run_that_resumes_remembers_which_model_answered(gateway):
    gateway.serves = "mira"
    assert gateway.replay("You are Mira.", pairs=5).is_whole
    gateway.serves = "spare"
    assert gateway.replay("You are Mira.", pairs=10).ending.failures.total() == 5


def test_nor_does_one_go_on_from_another_models_replies(gateway):
    gateway.serves = "spare"
    assert gateway.replay("You are Mira.", pairs=5).is_whole
    gateway.serves = "mira"
    assert "and as 'mira'" in str(gateway.replay("You are Mira.", pairs=10).ending.stopped_by)
    assert not (gateway.out / "report.json").exists()
    with pytest.raises(api.InvalidInput, match="with `restart`"):
        gateway.replay("You are Mira.", pairs=5)
    assert gateway.replay("You are Mira.", pairs=5, restart=True).is_whole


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
