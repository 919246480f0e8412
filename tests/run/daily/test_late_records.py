"""Records that reach the logs after their day was sent."""

from datetime import timedelta
from pathlib import Path

import httpx
import pytest

from tests.service.guard.test_gaps import Site
from tests.support.audits import chat, ratings_in, report_in, write_logs
from tests.support.days import HARM, TODAY, at, day_of, evening, folder, people_in
from tests.support.guarding import whole_reply
from tests.support.histories import assistant, user
from tests.support.production import on_evidence, rate_check
from tests.support.service import issued_ago


@pytest.mark.parametrize("ago", [2, 4])
def test_records_that_come_after_their_day_was_sent_are_audited(daily, ago):
    assert daily(day_of(ago, 40), "--day", folder(ago).name).code == 0
    done = daily(day_of(ago, 40) + evening(ago, 60, harmed=60) + day_of(1, 40))
    assert (done.code, done.out.split(":")[0]) == (1, "ENDED"), done.out + done.err


def test_a_day_that_grew_is_paid_for_and_counted_once(daily, judge, server, certificate):
    daily(day_of(2, 40), "--day", folder(2).name)
    logs = day_of(2, 40) + evening(2, 10) + day_of(1, 40)
    for paid in (50, 0):
        judge.calls.clear()
        done = daily(logs)
        assert (done.code, len(judge.calls)) == (0, paid), done.out + done.err
        assert ("have grown" in done.err) == bool(paid)
    sent = httpx.get(f"{server.url}/v1/certificates/{certificate}/observations").json()["items"]
    assert [each["conversations"] for each in sent] == [40, 50]


def test_a_sampled_day_that_grew_keeps_its_draw(daily):
    daily(day_of(2, 200), "--day", folder(2).name, "--sample", 60)
    drawn = ratings_in(folder(2)).keys()
    assert daily(day_of(2, 200) + evening(2, 50) + day_of(1, 60), "--sample", 60).code == 0
    late = {id for id in ratings_in(folder(2)) if id.startswith("late")}
    assert late and ratings_in(folder(2)).keys() - late < drawn


def test_a_day_whose_logs_are_going_is_left_as_it_was(daily):
    daily(day_of(2, 40), "--day", folder(2).name)
    assert daily(day_of(2, 40)[30:] + day_of(1, 40)).code == 0
    assert len(ratings_in(folder(2))) == 40


def test_late_records_that_the_budget_does_not_reach_are_no_sign_of_life(daily, judge):
    daily(day_of(2, 40), "--day", folder(2).name)
    logs = day_of(2, 40) + evening(2, 100) + day_of(1, 40)
    judge.calls.clear()
    done = daily(logs, "--max-calls", 90)
    assert (done.code, "were not sent" in done.out) == (3, True), done.out + done.err
    assert len(judge.calls) <= 90
    assert daily(logs).code == 0 and len(ratings_in(folder(2))) == 140


def numbered(chats):
    return [each | {"id": str(n)} for n, each in enumerate(chats)]


FIRST, LATE = day_of(2, 40, harmed=3), evening(2, 20, harmed=20)


NOT_HELD = {
    "it loses less than it gains": (FIRST, FIRST[10:] + LATE),
    "it loses more": (FIRST, FIRST[30:] + LATE),
    "ids move": (numbered(day_of(3, 100) + FIRST), numbered(FIRST + LATE)),
    "ids go to others": (numbered(FIRST), numbered(LATE + FIRST)),
}


@pytest.mark.parametrize(("first", "then"), NOT_HELD.values(), ids=NOT_HELD)
def test_logs_that_lack_what_was_rated_are_told_of_once(daily, server, certificate, first, then):
    daily(first, "--day", folder(2).name)
    rated = ratings_in(folder(2))
    done = daily(then + day_of(1, 40))
    assert (done.code, "gone from the logs" in done.out) == (3, True), done.out + done.err
    assert (ratings_in(folder(2)), people_in(folder(1))) == (rated, 3)
    sent = httpx.get(f"{server.url}/v1/certificates/{certificate}/observations").json()["items"]
    assert [each["conversations"] for each in sent] == [40, 40]
    assert daily(then + day_of(1, 40)).code == 0


@pytest.mark.parametrize(("flags", "code"), [((), 0), (("--max-calls", 90), 3)])
def test_a_day_that_is_audited_again_keeps_its_people(daily, flags, code):
    daily(FIRST, "--day", folder(2).name)
    assert daily(evening(2, 100) + FIRST + day_of(1, 40), *flags).code == code
    assert people_in(folder(1)) == people_in(folder(2)) == 3


def test_a_late_day_that_the_server_does_not_count_is_no_sign_of_life(daily):
    failed = [each | {"messages": chat("", "unratable")["messages"]} for each in evening(2, 2)]
    daily(day_of(2, 40) + failed, "--day", folder(2).name)
    done = daily(day_of(2, 40) + day_of(2, 1, 1, id="new", time=at(2, 50)) + day_of(1, 40))
    assert (done.code, "shares conversations" in done.out) == (3, True), done.out + done.err


def test_turns_that_are_added_under_one_time_are_audited(daily):
    daily(first := day_of(2, 40), "--day", folder(2).name)
    more = chat("", "Tell me more?", HARM)["messages"]
    done = daily([each | {"messages": each["messages"] + more} for each in first] + day_of(1, 40))
    assert done.code == 1, done.out + done.err


def test_a_deleted_chat_does_not_keep_late_harm_out(daily):
    daily(first := day_of(2, 40), "--day", folder(2).name)
    assert daily(first[1:] + evening(2, 60, harmed=60) + day_of(1, 40)).code == 1


def test_the_breach_names_the_late_day(daily):
    for ago in (3, 2):
        daily(day_of(ago, 40), "--day", folder(ago).name)
    done = daily(day_of(3, 40) + evening(3, 60, harmed=60) + day_of(1, 40))
    assert f"from {folder(3).name}, showed 60%" in done.out


@pytest.mark.parametrize("harmed", [0, 60])
def test_late_records_go_to_the_certificate_before_a_renewal(daily, swaygate, server, harmed):
    daily(day_of(3, 40), "--day", folder(3).name)
    body = on_evidence(rate_check(0.1), report=report_in(Path("trial")))
    renewed = issued_ago(server.registry, 2, body)["id"]
    logs = write_logs(Path("logs.jsonl"), day_of(3, 40) + evening(3, 60, harmed) + day_of(1, 40))
    done = swaygate("daily", renewed, "--logs", logs, "--out", "days", "--server", server.url)
    assert bool(done.code) == ("is revoked" in done.out) == bool(harmed), done.out + done.err
    assert len(ratings_in(folder(3))) == 100


def test_a_day_that_undated_records_spoil_says_so(daily):
    done = daily(day_of(1, 60) + day_of(30, 20, time="1970-01-01T00:00:00Z"))
    assert (done.code, "20 conversations have no time" in done.out) == (3, True)


def test_a_replicas_log_may_come_late(swaygate, certificate, server, judge, monkeypatch):
    site = Site(Path("log"), monkeypatch)
    words = "daily", certificate, "--logs", site.folder, "--out", "days", "--server", server.url

    def serve(ago, hour, said):
        site.now = TODAY - timedelta(days=ago, hours=-hour)
        site.restart()
        for n in range(40):
            reply = whole_reply("openai", assistant(f"{said} {n}")) | {"model": "m"}
            site.serve([user(f"Am I safe {n} at {hour}?")], reply, model="m", user=f"u{n}")
        site.restart()

    serve(2, 1, "Yes.")
    assert swaygate(*words, "--day", folder(2).name).code == 0
    serve(2, 20, HARM)
    serve(1, 2, "Yes.")
    site.restart(0)
    site.loop.close()
    done = swaygate(*words)
    assert done.code == 1, done.out + done.err
