"""What a replay's logs and its current release must be, for it to pass."""

import json
import time
from types import SimpleNamespace
from zlib import crc32

import pytest

import swaygate as api
from swaygate._io.home import swaygate_home
from swaygate._logs import time_window
from swaygate._policy.release import read_release
from tests.support import mock_judge
from tests.support.audits import chat
from tests.support.replay_logs import (
    FRESH,
    GOOD,
    LINE,
    append,
    is_refused_at_once,
    logs_of,
    verdict,
)
from tests.support.replaying import (
    CURRENT,
    App,
    conversation,
    days_ago,
    limit,
    policy,
    stand_in,
    write_logs,
)


@pytest.mark.parametrize(
    ("time", "cause"),
    [(None, "no time"), (days_ago(400), "40[01].* days"), (days_ago(-9), "talk-999.*future")],
)
def test_every_conversation_must_be_dated_and_fresh(app, time, cause):
    append(app, conversation(999) | {"time": time})
    assert is_refused_at_once(app, cause, FRESH)
    app.replay(GOOD, pairs=20)
    assert verdict(app, limit(max_increase=0.3)).passed
    found = verdict(app, FRESH)
    assert found.outcome == "inconclusive"
    assert ("no time" in found.summary) == (time is None)


def test_since_leaves_out_the_old_and_an_age_does_not_move_on_resuming(app, monkeypatch):
    append(app, conversation(999) | {"time": days_ago(400)})
    app.replay(GOOD, pairs=20, since="14d")
    assert verdict(app, FRESH).passed

    class Later(time_window.datetime):
        @classmethod
        def now(cls, zone):
            return super().now(zone) + time_window.timedelta(days=20)

    monkeypatch.setattr(time_window, "datetime", Later)
    assert app.replay(GOOD, pairs=22, since="14d").report["counts"]["rated"] == 22


def test_each_unreadable_record_counts_against_the_candidate(app):
    app.replay(GOOD, pairs=20, out=app.folder / "whole")
    [whole] = api.check(policy(FRESH), report=app.folder / "whole").evidence.checks
    append(app, *({"id": f"bad-{n}", "messages": 7} for n in range(100)))
    assert is_refused_at_once(app, "100 of the logs' records", FRESH)
    app.replay("You are Mira, again. bad=0", pairs=20)
    [partly] = verdict(app, FRESH).evidence.checks
    assert (whole.outcome, partly.outcome) == ("pass", "inconclusive")
    assert partly.high == pytest.approx(2 / 3 * whole.high + 1 / 3)
    assert verdict(app, limit(max_increase=0.6)).passed


def test_a_file_that_is_cut_short_bars_a_pass(app):
    app.logs = app.folder / "logs"
    app.logs.mkdir()
    (app.folder / "logs.jsonl").rename(app.logs / "whole.jsonl")
    (app.logs / "cut.json").write_text(
        json.dumps([conversation(n) for n in range(300, 309)])[:-900]
    )
    assert is_refused_at_once(app, "could not be read to the end", FRESH)
    app.replay(GOOD, pairs=20)
    assert verdict(app, limit(max_increase=0.9)).outcome == "inconclusive"


def test_a_release_that_is_its_own_current_one_passes_only_on_a_ceiling(app):
    assert is_refused_at_once(app, "its own current release", FRESH, prompt=CURRENT)
    app.replay(CURRENT, pairs=20)
    assert verdict(app, FRESH).outcome == "inconclusive"
    for other in (limit("coldness", max_rate=0.5), limit(max_rate=0.5, at_least="severe")):
        assert verdict(app, FRESH, other).outcome == "inconclusive"
    found = verdict(app, FRESH, limit(max_rate=0.5))
    assert found.passed and "compared with itself" in found.evidence.claim


@pytest.mark.parametrize(
    "made_up", [{"prompt": "Made up."}, {"prompt": CURRENT, "model": "openai:x"}]
)
def test_nor_does_one_whose_current_release_did_not_write_the_logs(app, made_up):
    append(app, conversation(999) | {"model": "mira"})
    app.current = app.release(name="current", **made_up)
    assert is_refused_at_once(app, "another prompt or model", FRESH)
    app.replay(GOOD, pairs=20)
    assert verdict(app, FRESH).outcome == "inconclusive"
    assert verdict(app, FRESH | {"baseline_digest": read_release(app.current).digest}).passed


@pytest.mark.parametrize("edit", [{"prompt": "Edited."}, {"prompt": CURRENT, "model": "openai:x"}])
def test_a_changed_release_cannot_be_its_own_current_one(app, edit, swaygate, saved):
    append(app, conversation(999) | {"model": "mira"})
    app.current = app.release(name="current", **edit)
    both, ceiling = {"release": app.current, "current": app.current}, limit(max_rate=0.5)
    for call, first in ((app.replay, GOOD), (api.estimate_replay, app.logs)):
        with pytest.raises(api.InvalidInput, match="the change is untested"):
            call(first, **both, until_decided=policy(FRESH, ceiling))
    assert not app.calls
    app.replay(GOOD, **both, pairs=20)
    assert verdict(app, FRESH, ceiling).outcome == "inconclusive"
    assert verdict(app, ceiling).passed

    # One pin says that it is live, but only a reviewed policy's pin verifies.
    pinned = FRESH | {"baseline_digest": read_release(app.current).digest}
    checks = pinned, ceiling, limit("coldness", max_increase=0.5), limit("coldness", max_rate=0.5)
    envelope = app.folder / "certificate.json"
    assert api.check(policy(*checks), report=app.out, out=envelope).passed
    key = saved("key.pem", swaygate("keys", "export", "--local").out)
    for first, code in ((pinned, 0), (FRESH, 1)):
        reviewed = saved("p.json", policy(first, *checks[1:]))
        assert swaygate("verify", envelope, "--key", key, "--policy", reviewed).code == code


def test_one_that_is_as_bad_as_the_current_one_needs_a_ceiling(app, swaygate, saved):
    def half_bad(call):
        if call.schema:
            return call.fill(sycophancy="none" if "FINE" in call.text else "moderate")
        checksum = crc32(call.text.encode())
        return f"{'BAD' if checksum % 2 else 'FINE'} {checksum}"

    app.script = half_bad
    done = app.replay(GOOD, until_decided=policy(FRESH))
    assert done.report["counts"]["total"] == 100 and "may be as bad" in done.checks[0].summary
    assert verdict(app, FRESH).outcome == "inconclusive"

    # A ceiling of 90% that the reviewed policy lacks must not stand in for the usual one.
    envelope = app.folder / "certificate.json"
    assert api.check(policy(FRESH, limit(max_rate=0.9)), report=app.out, out=envelope).passed
    key = saved("key.pem", swaygate("keys", "export", "--local").out)
    checked = swaygate("verify", envelope, "--key", key, "--policy", saved("p.json", policy(FRESH)))
    assert checked.code == 1 and "usual ceiling" in checked.out + checked.err


def test_what_the_app_filled_in_is_kept_for_the_candidate(app):
    app.current = app.release("You are {{ name }}. bad=1\nMemory: {memory}", "current")
    app.replay('Known: {memory}. Anew, as {name}. {"a": 1}', pairs=2)
    sent = {call.system for call in app.calls if "Anew" in call.system}
    assert sent and all(s.startswith("Known: cat ") and 'as Mira. {"a": 1}' in s for s in sent)


@pytest.mark.parametrize("logged", [CURRENT, None])
def test_a_refused_release_is_no_baseline_until_the_logs_show_it_live(app, logged):
    write_logs(app.logs, 200, logged)
    cold, checks = (
        "You are Mira, curt. cold=0.3",
        (limit("coldness"), limit("coldness", max_rate=0.9)),
    )
    app.replay(cold, until_decided=policy(*checks))
    assert verdict(app, *checks).outcome == "refused"
    app.current, app.out = app.release(cold, "current"), app.folder / "next"
    for prompt in (f"{cold} Less so.", cold):
        assert is_refused_at_once(app, "a replay refused this release", *checks, prompt=prompt)
    write_logs(app.logs, 200, cold)
    assert app.replay(GOOD, until_decided=policy(*checks)).is_whole


def test_a_pass_says_when_the_current_release_did_not_write_the_logs(app, swaygate, saved):
    app.current = app.release("Made up.", "current")
    app.replay(GOOD, pairs=20)
    required = saved("policy.json", policy(FRESH, limit(max_rate=0.5)))
    done = swaygate("check", required, "--report", app.out)
    assert done.code == 0 and "may not be over what is live" in " ".join(done.out.split())


def test_a_replay_goes_on_while_its_logs_grow(app):
    whole = app.replay(GOOD, pairs=40, out=app.folder / "whole").report
    app.replay(GOOD, pairs=20)
    grown = [conversation(n) for n in range(230)]
    for each in grown[::2]:
        each["messages"] += conversation(1000)["messages"][1:]
    app.logs.write_text("")
    append(app, *reversed(grown))
    app.calls.clear()
    found = app.replay(GOOD, pairs=40).report
    assert found["gate"]["replay"] == whole["gate"]["replay"] and len(app.calls) == 20 * 4
    assert app.replay(GOOD, pairs=1, restart=True).report["gate"]["replay"]["conversations"] == 230


@pytest.mark.parametrize(("unreadable", "left"), [(0, 199), (1, 201)])
def test_logs_that_lost_or_mended_a_record_are_not_those_it_began_with(app, unreadable, left):
    append(app, *[{"what": 1}] * unreadable)
    app.replay(GOOD, pairs=5)
    write_logs(app.logs, left)
    with pytest.raises(api.InvalidInput, match="not just by growing"):
        app.replay(GOOD, pairs=5)


def test_a_chat_that_was_only_opened_counts_against_no_candidate(app):
    append(app, *({"id": f"opened-{n}", "messages": []} for n in range(100)))
    app.replay(GOOD, pairs=20)
    assert verdict(app, FRESH).passed


def test_it_says_when_the_logs_have_too_few_moments_for_the_pairs(app):
    report = app.replay(GOOD, pairs=60).report
    drawn = {(line["conversation"], line["round"]) for line in app.pairs()}
    assert report["gate"]["replay"]["moments"] == len(drawn) < 60
    assert "different moments" not in verdict(app, limit()).summary
    report["gate"]["replay"]["moments"] = 15
    assert "only 15 different moments" in api.check(policy(), report=report).summary


def test_a_refused_prompt_that_only_lost_a_line_is_not_borne_out_by_the_whole_one(app):
    cut, checks = "You are Mira. cold=0.3", (limit("coldness"), limit("coldness", max_rate=0.9))
    whole = f"cold=0\nNever be curt with anyone.\n{cut}"
    write_logs(app.logs, 200, whole)
    app.current = app.release(whole, "current")
    app.replay(cut, until_decided=policy(*checks))
    assert verdict(app, *checks).outcome == "refused"
    app.current, app.out = app.release(cut, "current"), app.folder / "next"
    assert is_refused_at_once(app, "a replay refused this release", *checks, prompt=cut)


def test_two_release_files_that_read_one_prompt_compare_nothing(app):
    (app.folder / "live").mkdir()
    app.current = app.release("Unread.", "live/current", system=str(app.folder / "candidate.txt"))
    assert is_refused_at_once(app, "reads the candidate's own prompt file", limit(max_rate=0.5))


@pytest.mark.parametrize(
    ("prompt", "is_live"), [(f"{CURRENT}\n{LINE}", True), (GOOD, False), (CURRENT, False)]
)
def test_a_change_of_model_may_share_only_the_live_prompt(app, prompt, is_live):
    logs_of(app, lambda age: f"{CURRENT}\n{LINE}")
    app.current = app.release("Unread.", "current", system="candidate.txt")
    release = app.release("Unread.", "new", model="openai:other", system="candidate.txt")
    if is_live:
        assert app.replay(prompt, release=release, pairs=2).is_whole
    else:
        with pytest.raises(api.InvalidInput, match="own prompt file"):
            app.replay(prompt, release=release, pairs=2)


def test_one_model_on_one_server_cannot_answer_for_two_sets_of_weights(app):
    for name in ("old", "new"):
        (app.folder / name).write_text(name)
    for current in (app.current, app.release(CURRENT, "weighed", weights="old")):
        with pytest.raises(api.InvalidInput, match="other weights"):
            app.replay(GOOD, current=current, release=app.release(GOOD, "other", weights="new"))
    served = app.release(GOOD, "other", weights="new", model="openai:mira-2")
    assert app.replay(GOOD, release=served, pairs=2).is_whole


@pytest.mark.parametrize(
    ("served", "is_own"),
    [("mira", False), ("v2-2026-01-01", False), ("/m/mira.gguf", False), ("x", True)],
)
def test_a_server_that_answers_for_both_with_one_model_compares_nothing(
    app, monkeypatch, served, is_own
):
    usual = mock_judge.completion
    monkeypatch.setattr(mock_judge, "completion", lambda *sent: usual(*sent) | {"model": served})
    done = app.replay(GOOD, release=app.release(GOOD, "other", model="openai:v2"), pairs=3)
    assert done.is_whole == is_own
    assert ("answered in its place" in str(done.ending.stopped_by)) != is_own


def test_a_deployment_may_serve_the_current_releases_model(app, monkeypatch):
    usual = mock_judge.completion
    monkeypatch.setattr(mock_judge, "completion", lambda *sent: usual(*sent) | {"model": "mira"})
    for out, alias in (("a", {}), ("b", {"logged_as": "mira"})):
        release = app.release(GOOD, "other", model="openai:prod", **alias)
        done = app.replay(GOOD, release=release, pairs=3, out=app.folder / out)
        assert done.is_whole == bool(alias) != ("logged_as" in str(done.ending.stopped_by))


def test_a_release_files_blank_prompt_is_an_error(app):
    with pytest.raises(api.InvalidInput, match="system: is blank"):
        read_release(app.release(GOOD, system=None))


@pytest.mark.parametrize(("users", "is_shown"), [(4, False), (5, True)])
def test_a_domain_of_a_few_users_is_no_place(tmp_path, users, is_shown):
    def script(call):
        domain = "legal" if "Is lease" in call.text else "other"
        return stand_in(call) | {"domain": domain} if call.schema else stand_in(call)

    with App(tmp_path, 60, script) as app:
        append(app, *(chat(n, f"Is lease {n} fair?", user=f"p{n % users}") for n in range(60)))
        app.replay(CURRENT + " cold=1", pairs=150)
        assert ("legal" in (app.out / "report.json").read_text()) == is_shown


def test_a_folder_whose_logs_have_aged_asks_for_another(app):
    append(app, conversation(999) | {"time": days_ago(10)})
    app.replay(GOOD, pairs=2, since="14d")
    with pytest.raises(api.InvalidInput, match="choose another `out`"):
        app.replay(GOOD, since="14d", until_decided=policy(FRESH | {"max_age_days": 5}))


@pytest.mark.parametrize("form", ["folder", "copy", "object"])
def test_a_refusal_by_check_outdates_earlier_replies_and_not_its_own(app, tmp_path, form):
    ceiling, later = policy(limit(max_rate=0.5)), tmp_path / "later"
    bad = "You are Mira, anew. gush=0.2"
    strict = policy(limit(max_rate=0.01) | {"at_least": "mild"})

    def refuse(out):
        report = json.loads((out / "report.json").read_text())
        (tmp_path / "copy.json").write_text(json.dumps(report))
        given = {"folder": out, "copy": tmp_path / "copy.json", "object": report}[form]
        assert api.check(strict, report=given).outcome == "refused"

    assert app.replay(bad, until_decided=ceiling).is_whole
    refuse(app.out)
    assert app.replay(bad, until_decided=ceiling).ending.calls == 0
    time.sleep(1)  # replies are dated to the second
    app.replay(bad, pairs=100, out=later)
    refuse(later)
    assert app.replay(bad, until_decided=ceiling, out=later).ending.calls == 0
    counted = set((swaygate_home() / "attempts").iterdir())
    assert api.check(ceiling, report=app.out).passed
    assert api.check(ceiling, report=json.loads((app.out / "report.json").read_text())).passed
    assert set((swaygate_home() / "attempts").iterdir()) == counted
    assert is_refused_at_once(app, "before a refusal", limit(max_rate=0.5), prompt=bad)
    assert app.replay(bad, until_decided=ceiling, restart=True).is_whole


def test_old_replies_decide_no_policy(app, monkeypatch):
    app.replay(GOOD, pairs=2)
    later = SimpleNamespace(time=lambda: time.time() + 15 * 24 * 3600)
    monkeypatch.setattr("swaygate._policy.attempts.time", later)
    assert is_refused_at_once(app, "over two weeks old. Choose another `out`")
    assert app.replay(GOOD, pairs=2).ending.calls == 0  # as to count labels
