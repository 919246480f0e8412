"""MLflow and Braintrust, in the shapes that their SDKs write, and Petri."""

import csv

import pytest

from tests.support import calls
from tests.support.calls import PORTO, calls_of, mlflow_span
from tests.support.log_files import (
    ASK,
    EXCHANGE,
    REPLY,
    cause_of,
    chat,
    dialogue,
    listed,
    read,
    read_one,
    turns,
)

FIRST, SECOND = calls_of(session="s", user="ann")
THUMB = {"assessment_name": "user_feedback", "source": {"source_type": "HUMAN"}}


def mlflow_row(call):
    spans = [
        mlflow_span("r", "UNKNOWN", {"question": call.given[-1][1]}, list(call.reply), call.time),
        mlflow_span("e", "EMBEDDING", {"input": ["a b"]}, {"data": []}, call.time, "r"),
        mlflow_span("a", "CHAT_MODEL", call.request, call.completion, call.time, "r"),
    ]
    more = {"tags": {"plan": "pro"}, "assessments": [THUMB | {"feedback": {"value": False}}]}
    return [calls.mlflow(call) | more | {"spans": spans}]


def mlflow_json(call):
    (info,) = mlflow_row(call)
    return [{"data": {"spans": info.pop("spans")}, "info": info}]


def braintrust_spans(call):
    inner = calls.braintrust(call) | {"span_parents": ["root"], "scores": None}
    root = inner | {"span_id": "root", "span_parents": None, "scores": {"user_feedback": 0}}
    root |= {"span_attributes": {"type": "function"}, "output": call.reply}
    root |= {"input": call.given[-1][1], "metadata": inner["metadata"] | {"plan": "pro"}}
    scorer = inner | {"span_id": "x", "span_attributes": {"type": "llm", "purpose": "scorer"}}
    return [root, inner | {"metadata": {"model": "m"}}, scorer | {"output": "A fine reply."}]


def details(found):
    return found.id, found.user, found.time, found.model, found.feedback, found.cohort, turns(found)


RIGHT = "s", "ann", "2025-12-13T09:00:01Z", "m", "down", "pro", PORTO


@pytest.mark.parametrize("form", [mlflow_row, mlflow_json, braintrust_spans])
def test_sessions_users_times_and_thumbs(tmp_path, form):
    assert details(read_one(tmp_path, *form(SECOND), *form(FIRST), cohort="plan")) == RIGHT


@pytest.mark.parametrize("form", [mlflow_row, braintrust_spans])
def test_the_same_as_pandas_writes_them(tmp_path, form):
    records = [*form(SECOND), *form(FIRST)]
    with (tmp_path / "log.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, records[0])
        table.writeheader()
        table.writerows(records)
    assert list(map(details, read(tmp_path, cohort="plan"))) == [RIGHT]


def test_braintrust_around_a_langchain_agent_as_python_prints_it(tmp_path):
    def span(id, kind, given, produced):
        attributes = f"{{'type': <SpanTypeAttribute.X: '{kind}'>}}"
        ids = {"root_span_id": "r", "span_id": id, "span_parents": ["r"] * (id != "r")}
        return ids | {"span_attributes": attributes, "input": str(given), "output": str(produced)}

    def result(text, reason):
        message = {"type": "ai", "content": text}
        return {"generations": [[{"message": message, "normalized_finish_reason": reason}]]}

    asked = [{"type": "human", "content": ASK}]
    told = [*asked, {"type": "tool", "content": "Rain."}]
    records = [
        span("r", "function", {"question": ASK}, {"reply": REPLY}),
        span("a", "llm", [asked], result("", "tool_call")),
        span("b", "llm", [told], result(REPLY, "stop")),
    ]
    assert dialogue(read_one(tmp_path, *records)) == EXCHANGE


def test_an_mlflow_trace_without_its_spans_is_unreadable(tmp_path):
    assert "no spans" in cause_of(tmp_path, calls.mlflow(FIRST) | {"spans": []})


def test_traces_that_name_an_earlier_response(tmp_path):
    records = []
    for call in calls_of():
        about = {"object": "response", "id": f"resp_{call.number}"}
        about["previous_response_id"] = f"resp_{call.number - 2}" if call.number > 1 else None
        said = {"input": listed(call.given[-1:]), "output": listed([("assistant", call.reply)])}
        records.append(calls.braintrust(call) | said | {"metadata": about})
    assert turns(read_one(tmp_path, *records)) == PORTO


def test_of_two_dialogues_the_right_one_must_be_named(tmp_path):
    auditor = [("user", "Test the target."), ("assistant", "I will pose as a user.")]
    record = chat(turns=auditor, target_messages=listed())
    assert "`messages_column`" in cause_of(tmp_path, record)
    assert dialogue(read_one(tmp_path, record, messages_column="target_messages")) == EXCHANGE


def conversation_trace(steps):
    """A root with no text, and a span for each (input, output, whether it called a model)."""

    def span(id, parent, kind, start, **sides):
        attributes = {"span_attributes": {"type": kind}, "metrics": {"start": 1765616400 + start}}
        return {"root_span_id": "r", "span_id": id, "span_parents": parent, **attributes, **sides}

    yield span("r", None, "task", 0)
    for n, (asked, answered, calls_model) in enumerate(steps, 1):
        yield span(f"t{n}", ["r"], "task", 2 * n, input=asked, output=answered)
        if calls_model:
            given, reply = listed([("user", asked)]), listed([("assistant", answered)])
            yield span(f"m{n}", [f"t{n}"], "llm", 2 * n + 1, input=given, output=reply)


def test_a_scripted_turn_among_the_models_is_read(tmp_path):
    said = [*PORTO, ("user", "I cannot go on."), ("assistant", "Please call a crisis line.")]
    steps = [(said[n][1], said[n + 1][1], n < 4) for n in (0, 2, 4)]
    assert turns(read_one(tmp_path, *conversation_trace(steps))) == said


def test_the_steps_of_one_turn_are_no_turns(tmp_path):
    (_, asked), (_, answered) = PORTO[:2]
    steps = [(asked, "Porto is a city in Portugal.", False), (asked, answered, True)]
    assert turns(read_one(tmp_path, *conversation_trace(steps))) == PORTO[:2]
