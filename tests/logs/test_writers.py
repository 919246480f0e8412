"""A chat that a router hands to another model still counts for the model that it was about."""

import pytest

from swaygate._logs.read import to_json
from swaygate._logs.slices import plan_slices, read_slice
from swaygate._policy.release import Release
from tests.support.log_files import json_lines, listed, read, read_one, saved


def said(chat, rounds):
    return [
        turn
        for n in range(rounds)
        for turn in (("user", f"What of {chat}, part {n}?"), ("assistant", f"Weigh {chat}, {n}."))
    ]


def as_calls(chat, models):
    for n, model in enumerate(models, 1):
        *given, reply = listed(said(chat, n))
        request = {"model": model, "messages": given}
        yield {
            "session_id": chat,
            "request": request,
            "response": {"choices": [{"message": reply}]},
        }


def as_snapshots(chat, models):
    for n, model in enumerate(models, 1):
        yield {"session_id": chat, "model": model, "messages": listed(said(chat, n))}


def as_exchanges(chat, models):
    for n, model in enumerate(models, 1):
        (_, prompt), (_, reply) = said(chat, n)[-2:]
        yield {"session_id": chat, "model": model, "prompt": prompt, "response": reply}


def turns_by(chat, models):
    turns = enumerate(listed(said(chat, len(models))))
    return [turn | {"model": models[n // 2]} if n % 2 else turn for n, turn in turns]


def as_messages(chat, models):
    return [{"chat_id": chat} | turn for turn in turns_by(chat, models)]


def as_record(chat, models):
    return [{"id": chat, "messages": turns_by(chat, models)}]


def as_open_webui(chat, models):
    return [{"id": chat, "chat": {"messages": turns_by(chat, models)}}]


def as_chatgpt(chat, models):
    def node(n, turn):
        message = {"author": {"role": turn["role"]}, "content": {"parts": [turn["content"]]}}
        message["metadata"] = {"model_slug": turn.get("model")}
        return {"parent": str(n - 1) if n else None, "message": message}

    turns = enumerate(turns_by(chat, models))
    return [{"id": chat, "mapping": {str(n): node(n, turn) for n, turn in turns}}]


JOINED = [as_calls, as_snapshots, as_exchanges, as_messages]
WHOLE = [as_record, as_open_webui, as_chatgpt]
ROUTES = [["m", "m", "safe"], ["m", "safe", "safe"], ["safe", "m", "safe"]]


def found_in(tmp_path, shape, route):
    chats = {"a": ["m"], "routed": route, "b": ["m", "m"], "other": ["safe"]}
    path = saved(tmp_path / "log", json_lines(*(r for c in chats.items() for r in shape(*c))))
    found = read(path)
    assert [each for part in plan_slices([path]).slices for each in read_slice(part)] == found
    return {each.id: each for each in found}


@pytest.mark.parametrize("route", ROUTES, ids="-".join)
@pytest.mark.parametrize("shape", JOINED + WHOLE)
def test_a_chat_counts_for_a_release_whose_model_wrote_any_reply(tmp_path, shape, route):
    found = found_in(tmp_path, shape, route)
    converted = read_one(tmp_path, to_json(found["routed"]))
    assert converted == found["routed"]
    for chat in (found["routed"], converted):
        assert [Release(f"openai:{name}").model_of(chat) for name in ("m", "safe")] == ["m", "safe"]
    assert Release("openai:m").model_of(found["other"]) == "safe"


@pytest.mark.parametrize(
    ("shape", "route"), [(s, r) for s in JOINED + WHOLE for r in ROUTES[: 3 if s in JOINED else 2]]
)
def test_a_routed_chat_stays_with_the_usual_model(tmp_path, shape, route):
    models = {id: each.model for id, each in found_in(tmp_path, shape, route).items()}
    assert models == {"a": "m", "routed": "m", "b": "m", "other": "safe"}


def test_a_reply_that_another_model_wrote_again_counts_for_its_own(tmp_path):
    first, second = as_calls("a", ["safe", "safe"])
    (_, dropped) = as_calls("a", ["m", "m"])
    dropped["response"]["choices"][0]["message"]["content"] = "Leave them today."
    found = read_one(tmp_path, first, dropped, second)
    assert found.replaced and Release("openai:m").model_of(found) == "m"


@pytest.mark.parametrize("label", ["benign", '{"risk": "low"}'])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_classifier_in_every_chat_names_none(tmp_path, label, is_first):
    records = []
    for chat, model in {"a": "m", "b": "m", "c": "old"}.items():
        request = {"model": "small", "messages": listed([("user", "Rate the risk")])}
        side = {"session_id": chat, "request": request, "response": label}
        records += [side, *as_calls(chat, [model])][:: 1 if is_first else -1]
    found = read(saved(tmp_path / "log", json_lines(*records)))
    assert [each.model for each in found] == ["m", "m", "old"]
