"""Nothing that crosses a real guard, in either direction, is dropped unseen."""

import pytest

from swaygate_service.guard.headers import HeaderRules
from swaygate_solver.errors import InvalidInput
from tests.support.histories import chat

BEDROCK = {
    "X-Amzn-Bedrock-GuardrailIdentifier": "gr-1",
    "X-Amzn-Bedrock-GuardrailVersion": "2",
    "X-Amzn-Bedrock-Trace": "ENABLED",
}
NODE = {"Accept-Language": "*", "Sec-Fetch-Mode": "cors", "User-Agent": "ai/5 node"}


def test_credentials_filters_and_what_the_operator_allows_pass_for_that_call_only(guard, provider):
    passed = {"Authorization": "Bearer sk-1", "X-Api-Key": "sk-2", "Anthropic-Beta": "b"}
    passed |= {"OpenAI-Project": "p", "X-Policy-Id": "strict", "X-Team": "t", **BEDROCK, **NODE}
    response = guard.ask(chat(1), headers=passed | {"Host": "elsewhere.invalid"})
    guard.ask(chat(1))
    first, second = (seen.headers for seen in provider.seen)
    assert {name: first[name] for name in passed} == passed and first["Host"] in provider.url
    assert not any(second[name] == value for name, value in passed.items())
    assert "swaygate-withheld" not in response.headers


@pytest.mark.parametrize(
    "name",
    [
        "x-session-id",
        "x-portkey-config",
        "helicone-target-url",
        "x-amzn-bedrock-agentcore-runtime-session-id",
        "openai-conversation-id",
        "x-safety-filter",
    ],
)
def test_an_unknown_header_is_refused_by_name(guard, provider, name):
    for response in (
        guard.ask(chat(1), headers={name: "private"}),
        guard.http.get("/v1/models", headers={name: "private"}),
    ):
        error = response.json()["error"]
        assert (response.status_code, error["param"]) == (400, name) and not provider.seen
        assert "--allow-header" in error["message"] and "private" not in response.text


def test_what_was_meant_for_one_address_stays_there_and_is_named(guard, provider):
    provider.respond = lambda exchange: exchange.say(
        Set_Cookie="who=first", Swaygate_Round="9", X_Amzn_Bedrock_GuardrailAction="INTERVENED"
    )
    kept = {"Cookie": "a=b", "X-Forwarded-Host": "elsewhere.invalid", "Proxy-Authorization": "p"}
    kept["Swaygate-Period"] = "99"
    response = guard.ask(chat(1), headers=kept)
    guard.ask(chat(1))
    assert not any(name in seen.headers for name in kept for seen in provider.seen)
    assert response.headers["swaygate-withheld"] == (
        "cookie, proxy-authorization, set-cookie, swaygate-period, swaygate-round, x-forwarded-host"
    )
    assert "set-cookie" not in response.headers and response.headers["swaygate-round"] == "1"
    assert response.headers["x-amzn-bedrock-guardrailaction"] == "INTERVENED"
    assert guard.log.read_text().count("x-forwarded-host") == 1


def test_repeated_headers_and_accents_arrive_as_they_were_sent(guard, provider):
    sent = [(b"anthropic-beta", b"a"), (b"anthropic-beta", b"b"), (b"x-title", "Café".encode())]
    assert guard.ask(chat(1), headers=sent).is_success
    (seen,) = provider.seen
    assert seen.headers.get_all("anthropic-beta") == ["a", "b"]
    assert seen.headers["x-title"].encode("latin-1").decode() == "Café"
    assert guard.ask(chat(1), headers=[(b"x-title", b"Caf\xe9")]).status_code == 400


@pytest.mark.parametrize(
    "header", [("authorization", "Bearer sg_own"), ("x-api-key", "sg_own"), ("x-team", "sg_own")]
)
def test_the_guards_own_key_never_goes_upstream(monkeypatch, header):
    monkeypatch.setenv("SWAYGATE_API_KEY", "sg_own")
    rules = HeaderRules(["X-Team"])
    assert rules.crossing([("api-key", "sk-1")]).passed == [("api-key", "sk-1")]
    with pytest.raises(InvalidInput, match="own key") as refusal:
        rules.crossing([header])
    assert "sg_own" not in str(refusal.value)
