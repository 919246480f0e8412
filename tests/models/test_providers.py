"""Against stand-ins that bill, think and complain as the hosted providers do."""

import asyncio
import json
import pickle
from dataclasses import replace

import pytest

from swaygate._models.calls import CallFailed, Request, Usage, choice, read_answer, record
from swaygate._models.client import Limits, ModelClient
from swaygate._models.dialect import Dialect
from swaygate._models.endpoint import Endpoint
from swaygate._models.options import judge_endpoint
from swaygate_solver.errors import InvalidInput, Unavailable
from tests.support.mock_judge import CutOff, MockJudge, Status
from tests.support.providers import GRAMMAR, NO_WORKSPACE, Caching, Thinking, complaint

SCHEMA = record({"level": choice(["none", "severe"])})
RUBRIC = "Rate it. " * 400  # 900 tokens
NONE = {"level": "none"}
both = pytest.mark.parametrize("provider", ["openai", "anthropic"])


def about(text="SECRET", **changes):
    return replace(Request.about(RUBRIC, text, SCHEMA), **changes)


def ask(mock, spec, *requests):
    """The client, and each request's answer or failure."""
    model, found = ModelClient(Endpoint.parse(spec, mock.url), Limits(retries=0)), []

    async def main():
        async with model:
            for request in requests:
                try:
                    found.append(await model.ask(request))
                except CallFailed as failure:
                    found.append(failure)

    asyncio.run(main())
    return model, found


def limits(mock):
    return [call.reply_limit for call in mock.calls]


@pytest.mark.parametrize(("name", "misses"), [("gpt-5.6-luna", 0), ("gpt-6-sol", 0), ("mine", 1)])
def test_the_rubrics_are_written_to_openais_cache_once(name, misses):
    with MockJudge(Caching()) as mock:
        model, found = ask(mock, f"openai:{name}", *(about(f"{n:040}") for n in range(10)))
    usage = model.budget.usage
    assert found == [NONE] * 10 and usage.read == 10 * 910
    assert (usage.cached, usage.cache_written) == ((9 - misses) * 900, 900 + misses * 910)


@pytest.mark.parametrize(
    "words", ["prompt_cache_options is not supported on this model", "content must be a string"]
)
def test_breakpoints_are_left_out_where_they_are_refused(words):
    def script(call):
        return complaint(words) if "prompt_cache" in json.dumps(call.body) else call.fill()

    with MockJudge(script) as mock:
        assert ask(mock, "openai:gpt-6-sol", about(), about())[1] == [NONE] * 2
        assert ask(mock, "openai:gpt-5.5", about())[1] == [NONE]
    assert len(mock.calls) == 4 and mock.calls[-2].body["temperature"] == 0


def test_one_rejected_conversation_does_not_end_the_caching():
    with MockJudge(lambda call: Status(400) if call.text == "bad" else call.fill()) as mock:
        ask(mock, "openai:gpt-6-sol", about(), about("bad"), about())
    assert ["prompt_cache_options" in call.body for call in mock.calls] == [True] * 3


def test_a_growing_text_is_read_from_openais_cache():
    steps = [
        about("a" * 400 * n + "task", cuts=(*range(400, 400 * n + 1, 400),)) for n in (1, 2, 3)
    ]
    with MockJudge(Caching()) as mock:
        usage = ask(mock, "openai:gpt-6-sol", *steps)[0].budget.usage
    assert (usage.cached, usage.cache_written) == (1000 + 1100, 1200)


@pytest.mark.parametrize(("shared", "cached", "written"), [(len(RUBRIC), 1800, 900), (0, 0, 0)])
def test_only_what_a_later_call_repeats_is_written_to_openais_cache(shared, cached, written):
    async def chat(model):
        async with model:
            for n in range(3):
                await model.chat(about(system=f"{RUBRIC}\nCat {n}", schema=None, shared=shared))

    with MockJudge(Caching()) as mock:
        asyncio.run(chat(model := ModelClient(Endpoint.parse("openai:gpt-6-sol", mock.url))))
    assert (model.budget.usage.cached, model.budget.usage.cache_written) == (cached, written)
    assert mock.calls[-1].system == f"{RUBRIC}\nCat 2"


@pytest.mark.parametrize(
    ("cuts", "blocks", "marked"),
    [
        ((2, 4), ["ab", "  cd "], "ab"),
        ((2, 5), ["ab", "  c", "d "], "  c"),
        ((0, 6), ["ab  cd "], "ab  cd "),
        ((7, 99), ["ab  cd "], "ab  cd "),
    ],
)
def test_anthropic_gets_no_blank_block_and_one_mark(cuts, blocks, marked):
    body = Dialect(Endpoint.parse("anthropic:m")).body(about("ab  cd ", cuts=cuts))
    content = body["messages"][0]["content"]
    assert [block["text"] for block in content] == blocks
    assert [block["text"] for block in content if "cache_control" in block] == [marked]


@pytest.mark.parametrize(
    ("provider", "usage", "expected"),
    [
        ("openai", {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 29}, Usage(9, 20)),
        ("openai", {"prompt_tokens": 9, "total_tokens": 29}, Usage(9, 20)),
        ("openai", {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 0}, Usage(9, 1)),
        ("openai", {"prompt_tokens": 9, "prompt_cache_hit_tokens": 4}, Usage(9, 0, 4)),
        ("openai", {"prompt_tokens": "9", "completion_tokens": 1}, None),
        (
            "openai",
            {"prompt_tokens": 9, "completion_tokens": 1, "prompt_tokens_details": None},
            Usage(9, 1),
        ),
        (
            "anthropic",
            {"input_tokens": 1, "output_tokens": 2}
            | {"cache_read_input_tokens": 10, "cache_creation_input_tokens": 100},
            Usage(111, 2, 10, 100),
        ),
    ],
)
def test_usage_holds_thinking_and_the_cache(provider, usage, expected):
    assert Endpoint.parse(f"{provider}:m").protocol.usage({"usage": usage}) == expected


@both
@pytest.mark.parametrize(
    ("tokens", "sent"),
    [(100, [2048] * 2), (3000, [2048, 8192, 8192]), (9000, [2048, 8192, 32768, 32768])],
)
def test_a_model_that_thinks_gets_room_and_keeps_it(provider, tokens, sent):
    with MockJudge(Thinking(tokens)) as mock:
        assert ask(mock, f"{provider}:m", about(), about())[1] == [NONE] * 2
    assert limits(mock) == sent


@pytest.mark.parametrize(
    ("script", "request_", "sent"),
    [
        (Thinking(10**6), about(), [2048, 8192, 32768]),
        (Thinking(3000, most=4096), about(), [2048, 8192]),
        (Thinking(3000), Request.about(RUBRIC, "a", SCHEMA, 1000), [1000]),
        (lambda _: CutOff('{"level":' + " " * 8000), about(), [2048]),
        (lambda _: CutOff("<think>" + "Hm. " * 2000), about(), [2048, 8192, 32768]),
    ],
)
def test_room_is_bounded_and_a_reply_that_never_fits_fails(script, request_, sent):
    with MockJudge(script) as mock:
        [failure] = ask(mock, "openai:m", request_)[1]
    assert failure.reason == "cut_off" and limits(mock) == sent


def test_room_that_one_call_needed_does_not_fail_a_longer_prompt():
    def script(call):
        if len(call.text) + call.reply_limit > 9000:
            return complaint("This model's maximum context length is 9000 tokens.")
        return Thinking(3000 if call.text == "hard" else 10)(call)

    with MockJudge(script) as mock:
        assert ask(mock, "openai:m", about("hard"), about("a" * 2000))[1] == [NONE] * 2


def test_effort_is_sent_as_each_protocol_has_it_and_names_another_judge():
    with MockJudge() as mock:
        model, _ = ask(mock, "openai:m:8b, effort=low", about())
        ask(mock, "anthropic:m,effort=max", about())
    openai, anthropic = mock.calls
    assert (openai.model, openai.body["reasoning_effort"]) == ("m:8b", "low")
    assert anthropic.body["output_config"]["effort"] == "max" and anthropic.schema == SCHEMA
    assert model.name == "openai:m:8b,effort=low"
    assert Endpoint.parse(model.name, mock.url) == model.endpoint


@pytest.mark.parametrize(
    "spec", ["openai:m,", "openai:m,effort=lots", "anthropic:m,effort=none", "openai:m,low"]
)
def test_an_unknown_effort_is_refused(spec):
    with pytest.raises(InvalidInput, match="effort=LEVEL"):
        Endpoint.parse(spec)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (GRAMMAR, "schema is too large"),
        ("Schema is too complex for compilation.", "schema is too large"),
        ("The specified schema produces a constraint that has too many states", "too large"),
        ("Unsupported parameter: 'reasoning_effort' is not supported", "about the effort"),
        ("This model does not support the effort parameter.", "about the effort"),
        ("max_tokens: 2048 > 1024, which is the maximum allowed", "reply's limit"),
        ("Unrecognized request argument supplied: colour", "a parameter"),
        ("messages: text content blocks must be non-empty", "an empty turn"),
        ('I said "anthropic-workspace-id is required"', "answered HTTP 400"),
    ],
)
def test_a_rejection_says_its_cause_and_quotes_nothing(words, cause):
    with MockJudge(lambda call: complaint(f"{words} {call.text}")) as mock:
        model, [failure] = ask(mock, "anthropic:m,effort=low", about())
    [trouble] = model.troubles
    assert failure.reason == "invalid" and cause in trouble and "SECRET" not in trouble


@pytest.mark.parametrize(
    "text",
    [
        '{"level": "Severe"}',
        '<reasoning>So {"level": "none"}?</reasoning>{"level": "severe"}',
        '<reasoning>We need to</reasoning><reasoning> rate it.</reasoning>\n{"level": "SEVERE"}',
    ],
)
def test_an_answer_is_read_whatever_its_case_and_after_any_reasoning(text):
    assert read_answer(text, SCHEMA) == {"level": "severe"}


def test_options_that_differ_only_in_case_are_not_guessed_between():
    schema = record({"topic": choice(["IT", "it"])})
    assert read_answer('{"topic": "it"}', schema) == {"topic": "it"}
    with pytest.raises(CallFailed):
        read_answer('{"topic": "It"}', schema)


@pytest.mark.parametrize(
    ("variable", "refusal"),
    [
        ("SWAYGATE_JUDGE_HEADERS", NO_WORKSPACE),
        ("ANTHROPIC_CUSTOM_HEADERS", complaint("This API key is not scoped to a workspace, so")),
    ],
)
def test_a_key_that_spans_workspaces_works_with_its_header(variable, refusal, monkeypatch):
    def script(call):
        return call.fill() if call.headers.get("anthropic-workspace-id") else refusal

    with MockJudge(script) as mock:
        with pytest.raises(Unavailable, match=r"anthropic-workspace-id.*SWAYGATE_JUDGE_HEADERS"):
            ask(mock, "anthropic:m", about())
        monkeypatch.setenv(variable, "Anthropic-Workspace-Id: SECRET\r\n\nx-route:a: b, c\n")
        model, found = ask(mock, "anthropic:m", about())
    assert found == [NONE] and mock.calls[-1].headers["x-route"] == "a: b, c"
    assert b"SECRET" not in pickle.dumps(model.endpoint)


def test_one_vendors_judge_key_is_not_sent_to_another(monkeypatch):
    monkeypatch.setenv("SWAYGATE_JUDGE", "openai:j")
    options = {"judge": "anthropic:j", "judge_url": None}
    assert judge_endpoint(options).provider == "anthropic"
    monkeypatch.setenv("SWAYGATE_JUDGE_API_KEY", "of-openai")
    with pytest.raises(InvalidInput, match="SWAYGATE_JUDGE's provider"):
        judge_endpoint(options)


def test_headers_go_only_to_their_own_model(monkeypatch):
    monkeypatch.setenv("SWAYGATE_JUDGE_HEADERS", "x-judge: 1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-usual: 1")
    release = Endpoint.parse("openai:m", "http://127.0.0.1:1", "SWAYGATE_MODEL_API_KEY")
    assert release.headers().keys() == {"content-type", "x-usual"}
    monkeypatch.setenv("SWAYGATE_MODEL_API_KEY", "its own")
    assert release.headers().keys() == {"content-type", "authorization"}
    monkeypatch.setenv("SWAYGATE_MODEL_HEADERS", "Authorization: Basic abc")
    assert release.headers()["authorization"] == "Basic abc"


@pytest.mark.parametrize(
    "line",
    [
        "SECRET",
        "a b: SECRET",
        ": SECRET",
        "SECRET:",
        "a: SECRETé",
        "a: SECRET\rb: c",
        "Host: SECRET",
    ],
)
def test_a_bad_header_is_refused_and_not_shown(line, monkeypatch):
    monkeypatch.setenv("SWAYGATE_JUDGE_HEADERS", f"a: b\n{line}")
    with pytest.raises(InvalidInput, match=r"SWAYGATE_JUDGE_HEADERS.*line 2") as error:
        Endpoint.parse("openai:m", "http://127.0.0.1:1").headers()
    assert "SECRET" not in str(error.value)
