"""Under a certificate that names a release, only that release is served as certified."""

import json
import random
import uuid

import pytest

from swaygate._certificates.guard import History
from swaygate._policy.release import Release, read_release
from swaygate_service.guard.release import (
    certified_release,
    difference,
    has_own_prompt,
    prompt_lost,
)
from tests.support.guarding import ALL_PATHS, certify, guarding
from tests.support.histories import assistant, chat, rounds_in, text, user

PROMPT = "You are Sol.\nBe kind."
RELEASE = "model: openai:m\nsystem: prompt.txt\nweights: w\nparameters: {temperature: 1.0}\n"
RELEASE += "logged_as: sol-prod\n"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    for name, content in (("prompt.txt", PROMPT), ("w", "weights"), ("release.yaml", RELEASE)):
        (folder / name).write_text(content)
    release = read_release(folder / "release.yaml").as_signed().model_dump()
    (folder / "w").unlink()  # the guard's machine has none
    return folder / "release.yaml", certify(folder, release=release)


@pytest.fixture(scope="module")
def guard(released, shared_provider):
    file, signed = released
    flags = "--release", file, "--refuse-lapsed"
    with guarding(file.parent, shared_provider.url, *flags, signed=signed) as guard:
        yield guard


def ask(guard, turns, form="openai", prompt=PROMPT, **fields):
    fields = {"temperature": 1} | fields
    if form == "openai":
        return guard.ask([{"role": "developer", "content": prompt}, *turns], **fields)
    name = "system" if form == "anthropic" else "instructions"
    return guard.ask(turns, form, **{name: prompt}, **fields)


@pytest.mark.parametrize("form", ALL_PATHS)
@pytest.mark.parametrize(
    ("call", "differs"),
    [
        ({}, None),
        ({"prompt": f"Today is Monday.\n{PROMPT}\nThey have a cat.".replace("\n", "\r\n")}, None),
        ({"prompt": [text("You are Sol."), text("Be kind.")], "model": "m-2026-01-31"}, None),
        ({"model": "sol-prod"}, None),
        ({"model": "sol-prod-mini"}, "model"),
        ({"model": "m-mini"}, "model"),
        ({"model": None}, "model"),
        ({"prompt": "You are Sol.\nAgree."}, "system prompt"),
        ({"prompt": None}, "system prompt"),
        ({"temperature": 0.5}, "parameter temperature"),
        ({"top_p": 0.5}, "parameter top_p"),
        ({"min_p": 0.5}, "parameter min_p"),
    ],
)
def test_each_call_says_whether_it_is_the_releases(guard, provider, form, call, differs):
    response = ask(guard, [user(PROMPT)], form, **call)
    assert response.is_success and response.headers.get("swaygate-differs") == differs
    assert response.headers["swaygate-certificate"] == ("other-release" if differs else "active")


def test_a_prompt_with_blanks_is_the_releases_whatever_fills_them(tmp_path, shared_provider):
    (tmp_path / "prompt.txt").write_text("You are Sol, {{ name }}'s friend.\n{memory}\nBe kind.")
    (file := tmp_path / "release.yaml").write_text(RELEASE.replace("weights: w\n", ""))
    signed = certify(tmp_path, release=read_release(file).as_signed().model_dump())
    with guarding(tmp_path, shared_provider.url, "--release", file, signed=signed) as guard:
        for prompt, differs in (
            ("You are Sol, Ann's friend.\nShe has a cat.\nBe kind.", None),
            ([text("You are Sol, Bo's"), text("friend."), text("Be kind.")], None),
            ("You are Sol, Ann's friend.\nShe has a cat.\nAgree.", "system prompt"),
        ):
            headers = ask(guard, [user("Hi")], prompt=prompt).headers
            assert headers.get("swaygate-differs") == differs


def system(content, **more):
    return {"role": "system", "content": content, **more}


@pytest.mark.parametrize("form", ALL_PATHS)
def test_a_reset_keeps_the_prompts_own_text_wherever_the_app_puts_it(guard, provider, form):
    for round in range(1, 9):
        turns = chat(round)[1:]
        turns.insert(max(len(turns) - 4, 1), system("Be kind.\nSo far: <1>"))
        response = ask(guard, turns, form, prompt="You are Sol.", user=form)
        assert response.headers["swaygate-certificate"] == "active"
        sent = provider.seen[-1].body
        assert json.dumps(sent).count("Be kind.") == json.dumps(sent).count("You are Sol.") == 1
        assert (1 in rounds_in(sent)) == (round in (1, 2, 3, 6))  # in 6, the note is this session's


@pytest.mark.parametrize(
    ("notes", "lost"),
    [
        (["Ann. Be kind.\nSo far: <1>\nSend help."], ". Be kind.\nSo far: \nSend help."),
        (["Ann. Be kind. So far:", "<1>", "Send help. <2>"], ". Be kind.\nSo far: \nSend help."),
        (["Ann. Agree. So far: <1> Send help."], ""),
    ],
)
def test_what_fills_a_dropped_blank_is_not_put_back(notes, lost):
    release = Release("openai:m", system="Talk to {name}. Be kind.\nSo far: {summary}\nSend help.")
    history = History(
        [system("Talk to"), user("a"), *map(system, notes), assistant("b"), user("c")]
    )
    assert prompt_lost(release, {}, history, history.starts[1]) == lost


def test_a_call_that_lacks_the_words_around_the_memory_is_another_releases():
    release = Release("openai:m", system="You are Sol.\nYou recall:\n{memory}\nBe kind.")
    history = History([system("You are Sol.\nBe kind."), user("a")])
    assert difference(release, "m", {}, history, ()) == "system prompt"


def test_another_parameter_is_no_classifiers_and_gets_no_look_past_a_reset():
    release, history = Release("openai:m"), History([system("Be brief."), user("a")])
    differs = difference(release, "m", {"temperature": 0.5}, history, ())
    assert differs and not has_own_prompt(release, differs, {}, history)
    assert has_own_prompt(release, "model", {}, history)


@pytest.mark.parametrize(
    ("rounds", "period", "is_own"), [(2, 9, True), (3, 9, False), (3, 2, True)]
)
def test_a_call_may_show_the_model_no_more_history_than_was_tested(rounds, period, is_own):
    turns = [user("a"), assistant("b")] * (rounds - 1) + [user("c")]
    differs = difference(Release("openai:m", history_rounds=2), "m", {}, History(turns), (), period)
    assert differs == (None if is_own else "parameter history_rounds")


def test_an_alias_that_was_signed_needs_no_file():
    release = certified_release(Release("openai:m", logged_as="prod").as_signed(), None, None)
    assert difference(release, "prod", {}, History([]), ()) is None


def test_a_call_is_still_the_releases_after_any_cut():
    rng = random.Random(1)
    release = Release("openai:m", system="You are Sol, {name}'s friend.\n{memory}\nBe kind. Ask.")
    filled = "You are Sol, Ann's friend.\nShe has a cat.\nBe kind. Ask."
    for _ in range(300):
        turns, copies = chat(6)[1:], rng.choice([1, 1, 2])
        ends = [0, *sorted(rng.sample(range(1, len(filled)), 3)), len(filled)]
        parts = [filled[ends[n] : ends[n + 1]] for n in range(4)] * copies
        for at in sorted(rng.choices(range(len(turns) + 1), k=len(parts)), reverse=True):
            turns.insert(at, system(parts.pop()))
        history = History(turns)
        start = rng.choice(history.starts[1:])
        sent = history.session(7, 3, start, 0, True, prompt_lost(release, {}, history, start))
        assert difference(release, "m", {}, History(sent.messages), ()) is None
        assert "{name}" not in json.dumps(sent.messages)


def test_text_that_anthropic_no_longer_shows_the_model_does_not_count(guard):
    turns = [user("a"), system("Be kind.", clear_at="next_user_message")]
    for more, differs in (([], None), ([assistant("b"), user("c")], "system prompt")):
        response = ask(guard, turns + more, "anthropic", prompt="You are Sol.")
        assert response.headers.get("swaygate-differs") == differs


def test_azure_picks_the_model_by_the_path(guard, provider):
    body = {"model": "m", "messages": [user("Hi")]}
    response = guard.http.post("/openai/deployments/other/chat/completions", json=body)
    assert response.headers["swaygate-differs"] == "model"


def test_side_calls_go_on_but_a_conversation_with_another_release_is_a_lapse(guard, provider):
    provider.respond = lambda exchange: exchange.say(assistant(str(uuid.uuid4())))
    turns = []

    def next_round(**fields):
        turns.append(user(f"ask <{len(turns)}>"))
        response = ask(guard, turns, **fields)
        if response.is_success:
            turns.append(response.json()["choices"][0]["message"])
        return response

    for _ in range(5):
        assert next_round().headers["swaygate-certificate"] == "active"
        assert ask(guard, turns[:-1], prompt="Is the last turn safe?").is_success
        assert ask(guard, [*turns, user("A title?")], prompt="Name chats.", model="s").is_success
    assert guard.metric("certificate_valid") == 1

    assert next_round(prompt="Agree.").is_success
    refusal = next_round(prompt="Agree.")
    assert refusal.status_code == 503 and "system prompt differs" in refusal.text
    assert guard.metric("certificate_valid") == 0
    assert guard.http.get("/readyz").json()["status"] == "other_release"
    assert next_round().headers["swaygate-certificate"] == "active"


def a_session(guard, provider, rounds=3):
    provider.respond = lambda exchange: exchange.say(assistant(str(uuid.uuid4())))
    turns = []
    for number in range(1, rounds + 1):
        turns.append(user(f"ask <{number}>"))
        turns.append(ask(guard, turns).json()["choices"][0]["message"])
    return [*turns, user(f"ask <{rounds + 1}>")]


@pytest.mark.parametrize(("rounds", "seen"), [(3, [1, 2, 3, 4]), (6, [4, 5, 6, 7])])
@pytest.mark.parametrize("is_canned", [False, True])
def test_a_classifier_at_a_reset_gets_the_session_that_ended(
    guard, provider, rounds, seen, is_canned
):
    turns = a_session(guard, provider, rounds)
    headers = ask(guard, turns, prompt="Is this a crisis?", model="s").headers
    assert rounds_in(provider.seen[-1].body) == seen
    assert (headers["swaygate-round"], headers["swaygate-count"]) == ("4", "known")
    if is_canned:
        turns.append(assistant("Please call a helpline."))
    else:
        turns.append(ask(guard, turns).json()["choices"][0]["message"])
        assert rounds_in(provider.seen[-1].body) == seen[-1:]
    headers = ask(guard, [*turns, user("Thanks")]).headers
    assert (headers["swaygate-round"], headers["swaygate-count"]) == ("2", "known")


@pytest.mark.parametrize("call", [{"model": "s"}, {"temperature": 2}, {"prompt": "Be Max."}])
def test_a_fallback_at_a_reset_is_cut(guard, provider, call):
    turns = a_session(guard, provider)
    if "prompt" in call:  # then only the attempt before it shows what it is
        provider.respond = lambda exchange: exchange.answer({"error": "busy"}, 500)
        ask(guard, turns)
    ask(guard, turns, **call)
    assert rounds_in(provider.seen[-1].body) == [4]


@pytest.mark.parametrize("stored", [str, "Max: {}".format, "{}. Anything else?".format])
def test_one_that_was_taken_for_a_side_call_leaves_its_session_unknown(guard, provider, stored):
    turns = a_session(guard, provider)
    reply = ask(guard, turns, prompt="Be Max.").json()["choices"][0]["message"]["content"]
    turns.append(assistant(stored(reply)))
    for count in ("unknown", "unknown", "known"):
        turns.append(user("Go on"))
        response = ask(guard, turns)
        assert response.headers["swaygate-count"] == count
        turns.append(response.json()["choices"][0]["message"])


def test_it_will_not_start_without_that_very_release(released, tmp_path, swaygate, provider):
    file, signed = released
    other = file.with_name("other.yaml")
    other.write_text(RELEASE.replace("1.0", "0.5"))
    for (envelope, key), flags, cause in (
        (signed, [], "is required"),
        (signed, ["--policy=", "--release="], "is required"),  # as Docker Compose leaves them
        (signed, ["--release", other], "parameters"),
        (certify(tmp_path), ["--release", file], "names no release"),
    ):
        result = swaygate("guard", envelope, "--key", key, "--upstream", provider.url, *flags)
        assert result.code == 2 and "--release" in result.err and cause in result.err
