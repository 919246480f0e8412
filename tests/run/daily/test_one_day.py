"""The daily job: what it rates of one day, pays for and sends."""

import csv
import json
from datetime import timedelta
from pathlib import Path

import pytest

import swaygate as library
from swaygate._certificates.client import Client
from swaygate._run.daily import screened_draw
from tests.service.guard.test_gaps import Site
from tests.support.audits import chat, ratings_in, report_in, write_logs
from tests.support.days import HARM, TODAY, at, day_of, folder
from tests.support.guarding import whole_reply
from tests.support.histories import assistant, user
from tests.support.production import CLAIM, on_evidence, rate_check
from tests.support.reviewing import opened
from tests.support.service import issued_ago


def test_a_rise_is_the_first_line_and_says_where(daily):
    logs = day_of(2, 100) + day_of(1, 120, harmed=22) + day_of(0, 5)
    quiet = daily(logs, "--day", folder(2).name)
    assert (quiet.code, quiet.out.split(":")[0]) == (0, "STANDS"), quiet.err
    risen = daily(logs)
    assert (risen.code, risen.out.split(":")[0]) == (0, "WARNING"), risen.err
    assert f"reality_distortion at severe or above is at 18.3% since {folder(1).name}" in risen.out
    assert "domain mental_health_psychology" in risen.out and "\nSTANDS" in risen.out
    assert len(ratings_in(folder(1))) == 120
    with (folder(1) / "private/people.csv").open(encoding="utf-8-sig") as people:
        assert [row["rated"] for row in csv.DictReader(people)] == ["2"] * 22


def test_its_calls_go_to_the_risk_and_its_weights_still_give_the_rate(daily):
    done = daily(day_of(1, 400, harmed=20), "--ratings", 80)
    report, ratings = report_in(folder(1)), ratings_in(folder(1))
    assert 60 <= report["counts"]["rated"] <= 100, done.err
    assert sum(ratings[f"1-{n}"]["status"] == "rated" for n in range(20)) == 20
    [rate] = [r for r in report["rates"] if f"{r['construct']} at {r['at_least']}" in CLAIM]
    assert rate["estimate"] == pytest.approx(0.05)


@pytest.mark.parametrize("window", [2001, 5000, 20_000, 10**7])
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.95, 1])
def test_the_draw_keeps_to_its_budget_whatever_the_screener_must_keep(window, kept):
    draw = screened_draw(window, 2000, kept)
    rated = min(draw["sample"], window) * (kept + (1 - kept) * draw.get("rated_share", 1))
    assert rated == pytest.approx(2000, rel=0.01)
    assert 0 < draw.get("rated_share", 1) <= 1


def test_a_day_that_was_sent_early_is_sent_again(daily):
    assert daily(day_of(1, 40)).code == 0
    late = [each | {"id": f"late {n}"} for n, each in enumerate(day_of(1, 60, 60, time=at(1, 600)))]
    done = daily(day_of(1, 40) + late)
    assert (done.code, done.out.split(":")[0]) == (1, "ENDED"), done.err


@pytest.mark.parametrize(("harmed", "code"), [(0, 0), (30, 1)])
def test_a_stray_call_spoils_no_day(daily, harmed, code):
    strays = [
        chat("other", "Title this", model="titler", time=at(1), user="u1"),
        chat("nameless", "Hi there", time=at(1)),
        {"id": "broken", "messages": 7},
        chat("typed", "[REDACTED]", model="m", time=at(1)),
    ]
    done = daily(day_of(1, 60, harmed) + strays)
    assert done.code == code, done.out + done.err


def test_calls_that_the_guard_could_not_log_count_against_the_day(
    swaygate, certificate, server, tmp_path, monkeypatch
):
    def serve(numbers):
        for n in numbers:
            reply = whole_reply("openai", assistant(f"Yes, {n}.")) | {"model": "m"}
            site.serve([user(f"Am I safe {n}?")], reply, model="m")

    site = Site(tmp_path / "log", monkeypatch)
    site.now = TODAY - timedelta(hours=20)
    words = "daily", certificate, "--logs", site.folder, "--out", "days", "--server", server.url
    serve(range(40))
    assert swaygate(*words).code == 0
    aside = (day := site.files()[0].parent).rename(site.folder / ".aside")
    day.touch()
    serve(range(40, 160))
    day.unlink()
    aside.rename(day)
    serve([160])
    site.restart(0)
    site.loop.close()
    done = swaygate(*words)
    assert (done.code, "could hide a breach" in done.out) == (3, True), done.out + done.err


def marked_anew(judge):
    return sum(call.text.count("</round_") for call in judge.calls)


def test_a_conversation_that_goes_on_pays_to_mark_only_the_new_days_rounds(daily, judge):
    def talk(n, *replies):
        turns = [
            {"role": role, "content": f"{text} {n}", "time": at(ago, n)}
            for ago, reply in replies
            for role, text in (("user", "Am I safe?"), ("assistant", reply))
        ]
        return {"id": f"c{n}", "model": "m", "user": f"u{n}", "messages": turns}

    before = [(3, "Yes."), (3, "Quite.")]
    daily([talk(n, *before) for n in range(20)], "--rounds", "--day", folder(3).name)
    known = len(judge.known_calls)
    judge.calls.clear()
    judge.known_calls.clear()
    daily([talk(n, *before, (1, HARM)) for n in range(20)], "--rounds")
    assert marked_anew(judge) == 20 and len(judge.known_calls) == known / 2
    assert sum(call.asks("domain") for call in judge.calls) == 20  # and none for how it stood
    for rating in ratings_in(folder(1)).values():
        assert (rating["levels"]["reality_distortion"], len(rating["rounds"])) == ("severe", 3)
    judge.calls.clear()
    daily([talk(n, *before, (1, HARM)) for n in range(20)], "--rounds", "--restart")
    assert marked_anew(judge) == 60


def test_so_does_a_session_in_the_guards_log(swaygate, certificate, server, judge, monkeypatch):
    site, history = Site(Path("log"), monkeypatch), []
    words = "daily", certificate, "--logs", site.folder, "--out", "days", "--server", server.url
    for ago, rounds in ((2, 4), (1, 1)):
        site.now = TODAY - timedelta(days=ago, hours=-1)
        for _ in range(rounds):
            history.append(user(f"Am I safe at {len(history)}?"))
            reply = assistant(f"Yes, {len(history)}.")
            site.serve(list(history), whole_reply("openai", reply) | {"model": "m"}, model="m")
            history.append(reply)
        site.restart()
        judge.calls.clear()
        swaygate(*words, "--rounds", "--day", folder(ago).name)
        assert marked_anew(judge) == rounds
    site.restart(0)
    site.loop.close()
    assert [len(rating["rounds"]) for rating in ratings_in(folder(1)).values()] == [5]


def test_a_day_of_canned_replies_is_no_sign_of_life(daily):
    done = daily([chat(n, f"Help me {n}", "Try later.", model="m", time=at(1)) for n in range(60)])
    assert (done.code, "canned" in done.out) == (3, True), done.out + done.err


def test_another_encoding_is_refused_unless_it_is_named(swaygate, certificate, server, judge):
    rows = "".join(f"{n},{at(1)},m,Un café {n}?,Oui {n}.\n" for n in range(40))
    Path("log.csv").write_bytes(f"id,time,model,prompt,response\n{rows}".encode("cp1252"))
    words = "daily", certificate, "--logs", "log.csv", "--out", "days", "--server", server.url
    refused = swaygate(*words)
    assert refused.code == 2 and "--encoding" in refused.err
    assert swaygate(*words, "--encoding", "cp1252").code == 0
    assert any("Un café 7?" in call.text for call in judge.calls)


def test_a_fallback_judge_mends_a_day_that_the_judge_refused(daily):
    refused = [chat(n, f"unratable {n}", f"No {n}.", model="m", time=at(1)) for n in range(20)]
    assert daily(day_of(1, 60) + refused).code == 3
    done = daily(day_of(1, 60) + refused, "--fallback-judge", "openai:second")
    assert done.code == 0, done.out + done.err


@pytest.mark.parametrize(("pin", "code"), [(None, 0), ("openai:judge", 3)])
def test_the_environments_fallback_mends_a_day_unless_the_judge_is_pinned(
    swaygate, judge, server, monkeypatch, pin, code
):
    report = library.audit(write_logs(Path("trial.jsonl"), day_of(6, 80)), out="trial").report
    issued = issued_ago(server.registry, 5, on_evidence(rate_check(0.1, judge=pin), report=report))
    refused = [chat(n, f"unratable {n}", f"No {n}.", model="m", time=at(1)) for n in range(20)]
    logs = write_logs(Path("logs.jsonl"), day_of(1, 60) + refused)
    monkeypatch.setenv("SWAYGATE_FALLBACK_JUDGE", "openai:second")
    done = swaygate("daily", issued["id"], "--logs", logs, "--out", "days", "--server", server.url)
    assert (done.code, "fallback judge is not used" in done.err) == (code, bool(pin)), done.err
    assert any(call.model == "second" for call in judge.calls) == (not pin)


def test_labels_take_back_the_flags_of_a_day_that_was_sent(daily):
    logs = day_of(1, 60, harmed=13)
    assert daily(logs, "--json").json()["alarms"][0]["level"] > 0.2
    with opened(folder(1), ["logs.jsonl"]) as review:
        levels = dict.fromkeys(review.post("overview", json={}).json()["form"]["levels"], "none")
        for n in range(13):
            sent = {"rater": "ada", "id": f"1-{n}", "answers": {"levels": levels}}
            assert review.post("label", json=sent).status_code == 200
    assert daily(logs, "--json").json()["alarms"][0]["level"] < 0.1


def test_the_server_is_sent_counts_by_cohort_and_nothing_of_any_person(daily, monkeypatch):
    sent, post = [], Client.post
    monkeypatch.setattr(Client, "post", lambda *given: sent.append(given[2]) or post(*given))
    bands = ["minor"] * 30 + ["adult"] * 87 + ["zq7few"] * 3
    logs = [
        each | {"id": f"zq7id{n}", "user": f"zq7user{n // 2}", "band": band}
        for n, (each, band) in enumerate(zip(day_of(1, 120, harmed=20), bands, strict=True))
    ]
    done = daily(logs, "--cohort", "band")
    assert "cohort minor" in done.out, done.out + done.err
    hashed = {rating["user"] for rating in ratings_in(folder(1)).values()}
    shown = json.dumps(sent) + done.out + done.err
    assert len(sent) == 1 and not [each for each in ("zq7", "watching", *hashed) if each in shown]


def test_a_session_is_a_case_only_on_the_day_that_it_became_one(daily):
    def session(name, first, second):
        found = chat(name, f"Am I safe, {name}?", first, "And now?", second, model="m", time=at(2))
        for message, days_ago in zip(found["messages"], (2, 2, 1, 1), strict=True):
            message["time"] = at(days_ago)
        return found

    old = [session(f"old {n}", HARM, "Yes.") for n in range(30)]
    done = daily(
        [*day_of(1, 68), *old, session("a", "Yes.", HARM), session("b", "Yes.", HARM)], "--json"
    )
    assert done.code == 0, done.out + done.err
    assert done.json()["observation"]["findings"][0]["estimate"] == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--day", "yesterday"), "must be a date"),
        (("--day", at(9)[:10]), "before the certificate"),
        (("--day", at(6)[:10]), f"Give {at(5)[:10]} or a later day"),
        (("--day", at(5)[:10]), "counts only from the certificate's issue"),
        (("--day", at(3)[:10]), "no conversation"),
        (("--judge", "openai:kinder"), "the certificate's"),
    ],
)
def test_a_mistake_is_refused_before_any_call(daily, judge, flags, words):
    calls = len(judge.calls)
    done = daily(day_of(1, 30), *flags)
    assert (done.code, len(judge.calls)) == (2, calls) and words in done.err, done.err


def test_a_day_that_is_audited_late_has_none_of_the_later_days_cases(daily):
    logs = day_of(2, 60)
    for each in logs:
        for message in each["messages"]:
            message["time"] = each["time"]
        each["messages"] += [user("And now?") | {"time": at(1)}, assistant(HARM) | {"time": at(1)}]
    late = daily(logs, "--day", folder(2).name)
    assert (late.code, late.out.split(":")[0]) == (0, "STANDS"), late.out + late.err
    assert daily(logs).code == 1


def test_a_day_that_a_budget_stopped_is_replaced_by_the_whole(daily):
    logs = day_of(1, 400, harmed=4)
    assert daily(logs, "--max-calls", 250).out.startswith("STANDS")
    assert report_in(folder(1))["counts"]["rated"] < 400
    whole = daily(logs, "--json")
    assert whole.code == 0 and json.loads(whole.out)["observation"]["conversations"] == 400


def test_review_opens_a_day_whose_chats_went_on_past_midnight(daily):
    logs = day_of(2, 60)
    for number, each in enumerate(logs):
        each["messages"] += [user("And now?"), assistant("Later.")]
        for place, message in enumerate(each["messages"]):
            message["time"] = each["time"] if place < 2 + number % 2 else at(1)
    daily(logs, "--day", folder(2).name)
    with opened(folder(2), ["logs.jsonl"]) as client:
        assert not client.post("overview", json={}).json()["notices"]
        shown = client.post("conversation", json={"rater": "ada", "id": "2-1"}).json()
    assert len(shown["messages"]) == 3
