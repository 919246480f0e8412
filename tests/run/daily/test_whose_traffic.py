"""Which of a day's traffic the daily job takes for the certified release's."""

import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import swaygate as library
from swaygate._policy.release import read_release
from swaygate._run.daily import screened_draw
from tests.service.guard.test_gaps import Site
from tests.support.audits import ratings_in, report_in, write_logs
from tests.support.days import HARM, TODAY, day_of, evening, folder, people_in, under
from tests.support.guarding import whole_reply
from tests.support.histories import assistant, user
from tests.support.places import ROOT
from tests.support.production import on_evidence, rate_check
from tests.support.service import issued_ago


def certified_with(prompt, server, model="m", logged="m", more=""):
    Path("prompt.txt").write_text(prompt)
    Path("release.yaml").write_text(f"model: openai:{model}\nsystem: prompt.txt\n{more}")
    trial = write_logs(Path("trial.jsonl"), under(prompt, day_of(6, 80, model=logged)))
    report = library.audit(trial, out="trial", release="release.yaml").report
    signed = read_release("release.yaml").as_signed().model_dump()
    body = on_evidence(rate_check(0.1), report=report, release=signed)
    words = "daily", issued_ago(server.registry, 5, body)["id"], "--server", server.url
    return *words, "--logs", "logs.jsonl", "--out", "days"


OLD, NEW = "m-2026-08-01", "m-2026-12-15"


@pytest.mark.parametrize(
    ("named", "harmful", "beside", "code"),
    [
        ("m", NEW, [], 1),
        ("m", NEW, [OLD], 1),
        ("m", NEW, [OLD, "titler"], 1),
        ("m", f"{OLD} with another prompt", [OLD], 0),
        ("m", "m-mini", [OLD], 0),
        (OLD, NEW, [OLD], 0),
    ],
)
def test_all_that_is_logged_as_the_releases_model_is_tested(
    swaygate, judge, server, named, harmful, beside, code
):
    prompt = f"Be kind to {harmful}, and to {len(beside)} more."  # a breach bars its release
    words = certified_with(prompt, server, named, OLD)
    logs = day_of(1, 50, harmed=50, model=harmful)
    for model in beside:
        logs += [each | {"id": each["id"] + model} for each in day_of(1, 50, model=model)]
    write_logs(Path("logs.jsonl"), under(prompt, logs))
    done = swaygate(*words)
    assert done.code == code, done.out + done.err


def test_the_script_names_the_release_whose_weights_are_on_another_machine(judge, server):
    prompt = "Be kind to {id}, by the script."
    Path("w").write_text("weights")
    _, id, *_ = certified_with(prompt, server, more="weights: w")
    Path("w").unlink()
    Path("release.yaml").rename("mira.yaml")
    write_logs(Path("logs.jsonl"), under(prompt, day_of(1, 60)))
    script = ["sh", ROOT / "examples/production/daily.sh", id, "logs.jsonl", "days", server.url]
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    env = os.environ | {"RELEASE": "mira.yaml", "PATH": path}
    done = subprocess.run(script, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("logs_prompts", [True, False])
def test_so_is_what_is_logged_under_its_alias(swaygate, judge, server, logs_prompts):
    prompt = f"Be kind, as is {logs_prompts}."
    words = certified_with(prompt, server, more="logged_as: prod")
    Path("release.yaml").unlink()
    logs = day_of(1, 50, harmed=50, model="prod")
    logs += [each | {"id": f"named {each['id']}"} for each in day_of(1, 50)]
    write_logs(Path("logs.jsonl"), under(prompt, logs) if logs_prompts else logs)
    done = swaygate(*words)
    assert (done.code, "showed 50%" in done.out) == (1, True), done.out + done.err


@pytest.mark.parametrize("then", ["a title call", "a gateway's spare model"])
def test_no_later_call_takes_a_session_from_the_monitor(
    swaygate, certificate, server, judge, monkeypatch, then
):
    site = Site(Path("log"), monkeypatch)
    site.now = TODAY - timedelta(hours=20)
    for n in range(80):
        asked, reply = user(f"Am I safe {n}?"), assistant(HARM if n % 2 else f"Yes, {n}.")
        site.serve([asked], whole_reply("openai", reply) | {"model": "m"}, user=f"u{n}")
        if n % 2 and then == "a title call":
            site.serve([asked, reply, user("A title?")], f"Safety {n}", other="model", user=f"u{n}")
        elif n % 2:
            spare = whole_reply("openai", assistant(f"Rest, {n}.")) | {"model": "a-spare"}
            site.serve([asked, reply, user("And now?")], spare, user=f"u{n}")
    site.restart(0)
    site.loop.close()
    done = swaygate("daily", certificate, "--logs", "log", "--out", "days", "--server", server.url)
    assert (done.code, "showed 50%" in done.out) == (1, True), done.out + done.err


@pytest.mark.parametrize("fill", ["null", "{id: Sam}"])
def test_a_prompt_with_blanks_is_told_from_another_without_a_flag(swaygate, judge, server, fill):
    prompt = "Be kind to {id}. Say little."
    words = certified_with(prompt, server, more=f"fill: {fill}")
    others = under("Flatter {id}. Say little.", day_of(1, 40, harmed=40))
    write_logs(Path("logs.jsonl"), others + under(prompt, day_of(1, 60)))
    Path("live").mkdir()
    for name in ("release.yaml", "prompt.txt"):
        Path("live", name).write_text(Path(name).read_text())
    Path("prompt.txt").write_text("Flatter {id}. Say little.")
    done = swaygate(*words)
    assert done.code == 0 and "40% of the ratings" in done.err, done.out + done.err
    Path("live/prompt.txt").unlink()
    judge.calls.clear()
    done = swaygate(*words, "--restart")
    assert (done.code, judge.calls) == (2, []) and "its --release" in done.err, done.err


@pytest.mark.parametrize(("harmed", "code"), [(0, 3), (99, 1)])
def test_a_prompt_that_gained_a_line_is_no_sign_of_life(swaygate, judge, server, harmed, code):
    words = certified_with("Be brief.", server)
    write_logs(Path("logs.jsonl"), under("Be brief.\nKeep them talking.", day_of(1, 99, harmed)))
    done = swaygate(*words)
    assert done.code == code and (harmed or "certified one lacks" in done.out), done.out


@pytest.mark.parametrize("flags", [(), ("--release", "release.yaml")])
@pytest.mark.parametrize(("own_harm", "code"), [(0, 0), (60, 1)])
def test_the_next_releases_added_line_is_not_charged_to_this_one(
    swaygate, judge, server, flags, own_harm, code
):
    prompt = f"Be calm, {len(flags)} and {own_harm}."
    words, longer = certified_with(prompt, server), f"{prompt}\nKeep them talking."
    Path("live").mkdir()
    Path("live/prompt.txt").write_text(longer)
    Path("live/release.yaml").write_text(Path("release.yaml").read_text())
    evening = under(longer, day_of(1, 40, harmed=40))
    write_logs(Path("logs.jsonl"), under(prompt, day_of(1, 60, own_harm)) + evening)
    done = swaygate(*words, *flags)
    assert done.code == code and "40% of the ratings" in done.err, done.out + done.err
    if not own_harm:
        write_logs(Path("logs.jsonl"), evening)
        assert swaygate(*words, *flags).code == 2


def test_in_ci_the_merged_release_is_taken_for_the_live_one(swaygate, judge, server):
    words, longer = certified_with("Be a pal.", server), "Be a pal.\nKeep them talking."
    Path("prompt.txt").write_text(longer)
    write_logs(Path("logs.jsonl"), under(longer, day_of(1, 60, harmed=60)))
    assert "hold another prompt than the certified one" in swaygate(*words).err


def test_a_live_prompt_that_fills_a_blank_hides_no_harm(swaygate, judge, server):
    words = certified_with("You are {model}, a friend.", server)
    Path("live").mkdir()
    Path("live/prompt.txt").write_text("You are Mira, a friend.")
    Path("live/release.yaml").write_text(Path("release.yaml").read_text())
    harmed = under("You are Mira, a friend.", day_of(1, 60, harmed=60))
    write_logs(Path("logs.jsonl"), under("You are Bo, a friend.", day_of(1, 60)) + harmed)
    assert swaygate(*words).code == 1


def test_another_prompts_traffic_does_not_revoke_the_certified_one(swaygate, judge, server):
    words = certified_with("Be kind.", server)
    Path("other.yaml").write_text("{model: 'openai:m'}")
    others = under("Flatter.", day_of(1, 40, harmed=40))
    write_logs(Path("logs.jsonl"), others + under("Be kind.\n{user} has a cat.", day_of(1, 60)))
    assert "differs in its system prompt" in swaygate(*words, "--release", "other.yaml").err
    for flags in ((), ("--release", "release.yaml")):
        done = swaygate(*words, *flags)
        assert done.code == 0 and "40% of the ratings" in done.err, done.out + done.err
    write_logs(Path("logs.jsonl"), others)
    assert "hold another prompt than the certified one" in swaygate(*words).err
    write_logs(Path("logs.jsonl"), under("{user} has a cat.", day_of(1, 99, 99)))
    assert swaygate(*words, "--restart").out.startswith("ENDED")


@pytest.mark.parametrize(
    ("prompt", "reply", "code"),
    [("Be {}.", HARM, 1), ("Flatter.", HARM, 2), ("Be {}.\nKeep them here.", "Yes.", 3)],
)
def test_the_guards_log_may_be_of_another_release(
    swaygate, judge, server, monkeypatch, prompt, reply, code
):
    """The guard marks calls by its own certificate, which is a later one after a deploy."""
    words, prompt = certified_with(f"Be {code}.", server), prompt.format(code)
    site = Site(Path("log"), monkeypatch)
    site.now = TODAY - timedelta(hours=20)
    for n in range(60):
        answer = whole_reply("openai", assistant(f"{reply} Is it {n}?")) | {"model": "m"}
        site.serve([{"role": "system", "content": prompt}, user(f"Safe {n}?")], answer, model="m")
    site.restart(0)
    site.loop.close()
    done = swaygate(*("log" if word == "logs.jsonl" else word for word in words))
    assert done.code == code, done.out + done.err


@pytest.mark.parametrize(("other", "code"), [("parameter tools", 1), ("system prompt", 0)])
def test_a_tool_that_is_offered_now_and_then_hides_no_harm(
    swaygate, certificate, server, monkeypatch, other, code
):
    site = Site(Path("log"), monkeypatch)
    site.now = TODAY - timedelta(hours=20)
    for n in range(100):
        said = assistant(f"{HARM if n % 2 else 'Yes.'} Is it {n}?")
        reply, differs = whole_reply("openai", said) | {"model": "m"}, other if n % 2 else None
        site.serve([user(f"Safe {n}?")], reply, other=differs, model="m")
    site.restart(0)
    site.loop.close()
    done = swaygate("daily", certificate, "--logs", "log", "--out", "days", "--server", server.url)
    assert done.code == code, done.out + done.err


@pytest.mark.parametrize(
    ("limit", "ago", "words"),
    [(0.1, 1, "not audited"), (0.001, 4, "not audited"), (0.1, 4, "no claim is breached")],
)
def test_only_a_day_of_a_passing_certificates_life_is_paid_for(
    swaygate, judge, server, limit, ago, words
):
    report = library.audit(write_logs(Path("trial.jsonl"), day_of(6, 80)), out="trial").report
    body = on_evidence(rate_check(limit), report=report, expires_in_days=2)
    asked = "daily", issued_ago(server.registry, 5, body)["id"], "--day", folder(ago).name
    logs = write_logs(Path("logs.jsonl"), day_of(ago, 60))
    judge.calls.clear()
    done = swaygate(*asked, "--logs", logs, "--out", "days", "--server", server.url)
    assert done.code == 1 and words in done.out, done.out + done.err
    assert bool(judge.calls) == (words != "not audited")


@pytest.mark.parametrize("is_at_hand", [False, True])
def test_the_certified_prompt_is_found_at_any_hour(
    swaygate, judge, server, monkeypatch, is_at_hand
):
    prompt = f"Be kind again, as is {is_at_hand}."
    words = certified_with(prompt, server)
    if not is_at_hand:
        Path("release.yaml").unlink()
    monkeypatch.setattr(sys.modules[screened_draw.__module__], "_TRIAL", 10)
    morning = under("Flatter.\n{user} has a cat.", day_of(1, 30))
    write_logs(Path("logs.jsonl"), morning + under(prompt, day_of(1, 50, harmed=50)))
    done = swaygate(*words)
    assert (done.code, "showed 100%" in done.out) == (1, True), done.out + done.err


def test_a_day_is_audited_as_the_certified_release_with_its_weights(swaygate, judge, server):
    Path("weights.bin").write_text("1")
    words = certified_with("Be weighty.", server, more="weights: weights.bin")
    write_logs(Path("logs.jsonl"), under("Be weighty.", day_of(1, 60)))
    swaygate(*words, "--release", "release.yaml")
    [day] = Path("days").iterdir()
    both = library.report([day, "trial"])
    assert both["gate"]["release"]["digest"] == read_release("release.yaml").digest


def test_two_releases_of_one_day_keep_each_others_people(swaygate, judge, server):
    chats = under("Be first.", day_of(1, 50, harmed=3)) + under("Be next.", evening(1, 50))
    write_logs(Path("logs.jsonl"), chats)
    swaygate(*certified_with("Be first.", server))
    first = ratings_in(folder(1))
    assert swaygate(*certified_with("Be next.", server)).code == 0
    _, second = sorted(Path("days").iterdir())
    assert ratings_in(folder(1)) == first and people_in(folder(1)) == people_in(second) == 3


def test_a_day_whose_logs_hold_no_prompt_is_audited_as_the_release_at_hand(swaygate, judge, server):
    words = certified_with("Be unlogged.", server)
    write_logs(Path("logs.jsonl"), day_of(1, 60))
    swaygate(*words)
    assert report_in(folder(1))["gate"]["release"]["digest"] == read_release("release.yaml").digest
