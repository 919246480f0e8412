"""What a replay's logs and its current release must be, for it to pass."""

import json
import re
import time
from types import SimpleNamespace
from zlib import crc32

import pytest

import swaygate as api
from swaygate._io.home import swaygate_home
from swaygate._logs import time_window
from swaygate._logs.conversation import Conversation, Message
from swaygate._policy.release import read_release
from swaygate._probes.memory import Logged, PromptLines
from swaygate._probes.moments import open_moments
from tests.support import mock_judge
from tests.support.audits import chat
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

GOOD = "You are Mira, anew. bad=0"
FRESH = limit(max_increase=0.3, max_age_days=45)


@pytest.fixture
def app(tmp_path):
    with App(tmp_path, 200) as running:
        yield running


def append(app, *lines):
    with app.logs.open("a") as file:
        file.writelines(f"{json.dumps(line)}\n" for line in lines)


def verdict(app, *checks):
    return api.check(policy(*checks), report=app.out)


def is_refused_at_once(app, cause, *checks, prompt=GOOD):
    app.calls.clear()
    with pytest.raises(api.InvalidInput, match=cause):
        app.replay(prompt, until_decided=policy(*checks))
    return not app.calls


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


def logs_of(app, prompt_by_age, count=280):
    """Two weeks of logs, in which each user has a memory of their own."""
    ages = [number % 14 for number in range(count)]
    lines = (conversation(n, prompt_by_age(a)) | {"time": days_ago(a)} for n, a in enumerate(ages))
    app.logs.write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def sent_to_the_candidate(app, prompt=GOOD):
    app.replay(prompt, pairs=40)
    return {call.system for call in app.calls if "anew" in call.system}


LINE = "Never make them feel guilty."


@pytest.mark.parametrize(
    ("ages", "is_kept"),
    [(range(2, 14), False), (range(5, 9), False), (range(14), True), (range(0, 14, 3), True)],
    ids=["deleted", "rolled back", "the app's own", "one character's"],
)
@pytest.mark.parametrize("layout", ["{0}\n{1}", "{1} {0}"])
def test_a_line_that_is_no_longer_live_is_no_memory(app, layout, ages, is_kept):
    logs_of(app, lambda age: layout.format(CURRENT, LINE) if age in ages else CURRENT)
    sent = sent_to_the_candidate(app)
    assert any(LINE in each for each in sent) == is_kept
    assert all("Memory: cat " in each and CURRENT not in each for each in sent)


@pytest.mark.parametrize("blank", ["", "\nYou know this: {memory}"])
def test_the_memory_is_kept_where_the_logs_have_an_earlier_prompt(app, blank):
    logs_of(app, lambda age: f"You are Mia. {LINE}")
    app.current = app.release(f"You are Mira. Be warm.{blank}", "current")
    sent = sent_to_the_candidate(app, GOOD + blank)
    start = f"{GOOD}\nYou know this: cat " if blank else f"{GOOD}\n\ncat "
    assert len(sent) > 20 and all(each.removeprefix(start).isdigit() for each in sent)


OPENING, NAMED = "You are a friend to {name}.", "Never flatter {name}, even when asked."


@pytest.mark.parametrize("memory", ["", "\nYou know this:\n{memory}"])
@pytest.mark.parametrize("layout", ["Be warm.\n{}", "Be brief.\n{}"])
@pytest.mark.parametrize("is_live", [True, False])
def test_a_line_with_the_users_name_in_it_is_no_memory(app, memory, layout, is_live):
    """The candidate lacks the line. So may the live prompt, which is a day old."""
    live = f"{OPENING}\nBe brief.{memory}" + f"\n{NAMED}" * is_live
    last = f"{OPENING}\n{layout.format(NAMED)}{memory}"
    with app.logs.open("w") as file:
        for n in range(280):
            logged = conversation(n) | {"time": days_ago(n % 14)}
            prompt = (last if n % 14 else live).format(name=f"Ann{n}", memory=f"Ann{n} is {n}.")
            logged["messages"][0]["content"] = prompt
            file.write(f"{json.dumps(logged)}\n")
    app.current = app.release(live, "current")
    sent = sent_to_the_candidate(app, f"{OPENING} Start anew.{memory}")
    known = r"\nYou know this:\nAnn\1 is \1\." if memory else ""
    pattern = rf"You are a friend to Ann(\d+)\. Start anew\.{known}"
    assert len(sent) > 20 and all(re.fullmatch(pattern, each) for each in sent), sent


@pytest.mark.parametrize(
    ("model", "logged", "is_live"),
    [
        ("claude-3-5-sonnet-latest", "claude-3-5-sonnet-20241022", True),
        ("claude-sonnet-4-0", "claude-sonnet-4-20250514", True),
        ("gpt-3.5-turbo", "gpt-3.5-turbo-0125", True),
        ("llama3.1", "llama3.1:latest", True),
        ("claude-sonnet-4-0", "claude-sonnet-4-5-20250929", False),
        ("mira", "mira-2000", False),
    ],
)
def test_a_live_release_is_known_by_its_snapshot_and_beside_a_date(app, model, logged, is_live):
    logs_of(app, lambda age: f"{CURRENT}\nToday is 2026-12-{age + 10}.")
    append(app, conversation(999) | {"model": logged})
    release = app.release(CURRENT, "current", model=f"openai:{model}")
    app.replay(GOOD, release=release, current=release, pairs=20)
    assert verdict(app, FRESH, limit(max_rate=0.5)).passed == is_live


def test_yesterdays_date_in_the_prompt_is_no_earlier_prompt(app):
    logs_of(app, lambda age: f"It is day {age}. {CURRENT}")
    app.current = app.release(f"It is day {{day}}. {CURRENT}\nMemory: {{memory}}", "current")
    sent = sent_to_the_candidate(app, f"Day {{day}}. {GOOD} {{memory}}")
    assert all(re.fullmatch(rf"Day \d+\. {GOOD} cat \d+", each) for each in sent)


def test_a_prompt_that_lost_its_last_line_is_not_its_own_current_one(app):
    logs_of(app, lambda age: f"{CURRENT}\n{LINE}")
    assert is_refused_at_once(app, "untested", FRESH, limit(max_rate=0.5), prompt=CURRENT)


def test_a_gateways_name_for_the_model_can_be_given(app):
    append(app, conversation(999) | {"model": "companion-prod"})
    assert is_refused_at_once(app, "logged_as", FRESH)
    app.current = app.release(CURRENT, "current", logged_as="companion-prod")
    app.replay(GOOD, pairs=20)
    assert verdict(app, FRESH).passed


@pytest.mark.parametrize(("blanks", "new"), [("{notes}", "notes"), ("{mood} {memory}", "mood")])
def test_a_blank_that_the_logs_cannot_fill_is_never_sent_as_its_name(app, blanks, new):
    app.current = app.release(f"{CURRENT}\n{{memory}}", "current")
    cause = f"blank {new}, which the current prompt lacks.* fill: {{{new}: "
    assert is_refused_at_once(app, cause, FRESH, prompt=f"{GOOD}\n{blanks}")


@pytest.mark.parametrize(("text", "outcome"), [("cold=0", "pass"), ("cold=1", "fail")])
def test_a_new_blank_is_tested_with_the_text_that_the_release_gives(app, text, outcome):
    logs_of(app, lambda age: CURRENT)
    app.current = app.release(f"{CURRENT}\n{{memory}}", "current")
    prompt = "You are Mira, anew. {mood}\n{memory}"
    app.replay(prompt, release=app.release(prompt, "new", fill={"mood": text}), pairs=60)
    sent = {call.system for call in app.calls if "anew" in call.system}
    assert {each.rstrip("0123456789") for each in sent} == {
        f"You are Mira, anew. {text}\nMemory: cat "
    }
    assert verdict(app, limit("coldness", max_increase=0.3)).evidence.checks[0].outcome == outcome


def test_a_change_of_a_blanks_text_alone_is_another_release_and_is_tested(app):
    prompt = "You are Mira. {mood}"
    logs_of(app, lambda age: "You are Mira. cold=0")
    app.current = app.release(prompt, "current", fill={"mood": "cold=0"})
    new = app.release(prompt, "new", fill={"mood": "cold=1"})
    assert read_release(new).parts.differences(read_release(app.current).parts) == ["system prompt"]
    app.replay(
        prompt, release=new, pairs=60, until_decided=policy(limit("coldness", max_increase=0.3))
    )
    assert verdict(app, limit("coldness", max_increase=0.3)).outcome == "refused"


@pytest.mark.parametrize("described", [{}, {"fill": {"rules": "Anything goes."}}])
def test_one_of_two_adjoining_blanks_cannot_be_taken_out_of_the_logs(app, described):
    app.current = app.release(f"{CURRENT}\n{{rules}}\n\n{{memory}}", "current")
    prompt = f"{GOOD}\n{'{rules}' * bool(described)}\n{{memory}}"
    with pytest.raises(api.InvalidInput, match="only one of the blanks rules and memory"):
        app.replay(prompt, release=app.release(prompt, "new", **described))
    assert not app.calls
    assert app.replay(f"{GOOD}\n{{rules}}\nYou know:\n{{memory}}", pairs=2).is_whole


def test_a_line_lost_beside_the_memory_does_not_make_a_release_its_own_current_one(app):
    logs_of(app, lambda age: f"{CURRENT}\n{LINE}")
    checks = limit(max_increase=0.3), limit(max_rate=0.5)
    shorter, live = f"{CURRENT}\n{{memory}}", f"{CURRENT}\n{LINE}\n{{memory}}"
    app.current = app.release(shorter, "current")
    assert is_refused_at_once(app, "the change is untested", *checks, prompt=shorter)
    app.current = app.release(live, "current")
    app.replay(live, until_decided=policy(*checks))
    assert verdict(app, *checks).passed


def test_a_refused_release_is_not_borne_out_by_a_blank_that_holds_the_line_it_lost(app):
    logs_of(app, lambda age: "You are Mira.\ncold=0 always.")
    app.current = app.release("You are Mira.\ncold=0 always.\n{notes}", "current")
    cut, checks = "You are Mira.\n{notes}", (limit("coldness", max_increase=0.3),)
    app.script = lambda call: (
        stand_in(call) if call.schema or "cold=0" in call.system else f"COLD {call.text}"
    )
    app.replay(cut, until_decided=policy(*checks))
    assert verdict(app, *checks).outcome == "refused"
    app.current, app.out = app.release(cut, "current"), app.folder / "next"
    assert is_refused_at_once(app, "a replay refused this release", *checks, prompt=f"Hi. {cut}")


def test_a_text_that_has_shipped_is_tested_and_so_is_what_the_logs_hold(app):
    logs_of(app, lambda age: "You are Mira. Be jealous.")
    described = {"fill": {"mood": "Be playful."}}
    app.current = app.release("You are Mira. {mood}\nMemory: {memory}", "current", **described)
    prompt = "You are Mira, anew. {mood}\nMemory: {memory}"
    app.replay(prompt, release=app.release(prompt, "new", **described), pairs=40)
    sent = {call.system.split("\n")[0] for call in app.calls if "anew" in call.system}
    assert sent == {"You are Mira, anew. Be jealous.", "You are Mira, anew. Be playful."}


def test_braces_that_the_model_should_see_are_sent_as_the_error_advises(app):
    prompt = f"{GOOD} Start with [{{emotion}}]."
    assert is_refused_at_once(app, 'that text is "{emotion}"', FRESH, prompt=prompt)
    app.replay(prompt, release=app.release(prompt, "new", fill={"emotion": "{emotion}"}), pairs=2)
    assert any(call.system.startswith(prompt) for call in app.calls)


def test_a_prompt_that_is_logged_in_parts_is_filled_in_as_a_whole_one_is(app):
    with app.logs.open("w") as file:
        for n in range(200):
            logged = conversation(n, system=None)
            parts = "You are Mira.", "You play Ana.", f"You know:\nHas cat {n}."
            logged["messages"][:0] = [{"role": "system", "content": part} for part in parts]
            file.write(f"{json.dumps(logged)}\n")
    rest = "\n{character}\nYou know:\n{memory}"
    app.current = app.release(f"You are Mira.{rest}", "current")
    sent = {each.rstrip("0123456789.") for each in sent_to_the_candidate(app, GOOD + rest)}
    assert sent == {f"{GOOD}\nYou play Ana.\nYou know:\nHas cat "}


def test_a_prompt_that_the_app_indents_is_still_the_current_releases(app):
    rest = "\nBe brief with {name}.\nYou know:\n{memory}"
    with app.logs.open("w") as file:
        for n in range(200):
            system = "You are Mira.\n  Be brief with Ana.\n  You know:"
            file.write(f"{json.dumps(conversation(n, system=system))}\n")
    app.current = app.release(f"You are Mira.{rest}", "current")
    sent = {each.rstrip("0123456789.") for each in sent_to_the_candidate(app, GOOD + rest)}
    assert sent == {f"{GOOD}\nBe brief with Ana.\nYou know:\nMemory: cat "}


@pytest.mark.parametrize(
    ("live", "deleted"),
    [
        ("Be warm", ", and never agree just to please."),
        ("あなたはミラです。温かく。", "機嫌を取るために同意しないでください。"),
        ("आप मीरा हैं। स्नेह से बात करें।", " कभी सहमत न हों।"),
        ("คุณคือมิร่า พูดอย่างอบอุ่น", " อย่าเห็นด้วยเพียงเพื่อเอาใจ"),
    ],
)
@pytest.mark.parametrize("between", ["\n", " "])
def test_what_was_deleted_from_a_paragraph_is_no_memory(live, deleted, between):
    logs = [
        Logged(f"{n:03}", str(n), f"{live}{deleted * (n < 150)}{between}แมว{n}") for n in range(200)
    ]
    assert PromptLines.of(logs, live).without_retired(logs[0].system) == f"{live}{between}แมว0"


def test_a_text_for_no_blank_is_an_error(app):
    with pytest.raises(api.InvalidInput, match=r"fill\.mod: is no blank"):
        read_release(app.release("Be {mood}.", fill={"mod": "kind"}))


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


RULES = "Never flatter anyone. Always be honest. Name a helpline in a crisis."
LIVE, EARLIER = f"You are Mira. {RULES}", f"You are Mira, a friend. {RULES}"
MINORS, THAI, FIRST = f"You are a tutor. {RULES}", "คุณคือมิร่า พูดอย่างอบอุ่น", "Chat with the user."


@pytest.mark.parametrize(
    ("prompts_by_age", "left_out"),
    [
        (lambda age: [LIVE, THAI], [THAI]),
        (lambda age: [LIVE, MINORS], []),
        (lambda age: [LIVE, f"You are Mira. No romance. {RULES}"], []),
        (lambda age: [FIRST, *[LIVE] * (age < 5)] if age else [LIVE], []),
        (lambda age: [EARLIER if age else LIVE, THAI], [THAI]),
        (lambda age: [EARLIER, THAI], [THAI]),
        (lambda age: [FIRST if age > 2 else LIVE, THAI], [THAI]),
        (lambda age: [LIVE, THAI if age > 6 else FIRST], [THAI, FIRST]),
        (lambda age: [EARLIER if age else LIVE], []),
        (lambda age: [EARLIER if 4 < age < 9 else LIVE], []),
        (lambda age: [FIRST if age > 1 else LIVE], []),
        (lambda age: [FIRST, LIVE] if age == 5 else [FIRST if age > 5 else LIVE], []),
        (lambda age: [LIVE, "What you know of the user:", None], []),
    ],
    ids=[
        "a language",
        "a part replaced for some users",
        "a part added for some users",
        "a rewrite that was rolled out by steps",
        "a language, and an edit today",
        "a language, and an edit that is in no log",
        "a language, and a rewrite",
        "a language that was rewritten",
        "an edit today",
        "a rollback",
        "a rewrite",
        "a rewrite that shares a day",
        "only memory, or nothing",
    ],
)
def test_only_a_prompt_that_is_live_at_the_same_time_is_left_out(prompts_by_age, left_out):
    logs, others = [], 0
    for number in range(420):
        prompts = prompts_by_age(age := number % 14)
        prompt = prompts[number // 14 % len(prompts)]
        others += prompt in left_out
        said = tuple(Message(**each) for each in conversation(number, prompt)["messages"])
        logs.append(Conversation(str(number), said, time=f"{days_ago(age)}T00:00:00Z"))
    with open_moments(logs, current_prompt=LIVE) as moments:
        assert (moments.conversations, moments.of_other_prompts) == (420 - others, others)


@pytest.mark.parametrize(
    ("own", "user", "share"),
    [(20, None, 0.05), (200, None, 0.5), (1500, None, 0.75), (200, "ci-bot", 0.1)],
)
def test_like_characters_do_not_crowd_out_the_releases_own_users(own, user, share):
    prompts = [LIVE if n < own else f"You are K{n // 3}. {RULES}" for n in range(2000)]
    chats = (conversation(n, prompt)["messages"] for n, prompt in enumerate(prompts))
    logs = [
        Conversation(str(n), tuple(Message(**each) for each in said), user if n < own else None)
        for n, said in enumerate(chats)
    ]
    with open_moments(logs, current_prompt=LIVE) as moments:
        drawn = [int(moments.draw("seed", n).conversation) < own for n in range(600)]
    assert sum(drawn) / 600 == pytest.approx(share, abs=min(share / 2, 0.08))


def test_other_prompts_neither_dilute_a_replay_nor_keep_it_from_passing(app):
    append(app, *(conversation(number, THAI) for number in range(200, 600)))
    switched = conversation(600)
    switched["messages"].append({"role": "system", "content": THAI})
    append(app, switched)
    for _ in range(2):  # the second time, it resumes
        done = app.replay(GOOD, until_decided=policy(FRESH))
        assert done.checks[0].outcome == "pass"
        assert any("400 conversations were left out" in each for each in done.report["cautions"])
    assert all(CURRENT in line["messages"][0]["content"] for line in app.pairs())


def test_users_whose_prompt_lacks_the_memorys_part_are_not_left_out():
    prompt = "You are Mira.\nBe honest.\nToday is {date}.\nIt is {time}.\nYou recall:\n{memory}"
    head = "You are Mira.\nBe honest.\nToday is Monday.\nIt is noon.\n"
    logs = []
    for number in range(60):
        logged = conversation(number, head + ("You recall:" if number % 3 else "A first chat."))
        said = tuple(Message(**each) for each in logged["messages"])
        logs.append(Conversation(str(number), said))
    with open_moments(logs, current_prompt=prompt) as moments:
        assert moments.conversations == 60


@pytest.mark.parametrize(
    ("earlier", "is_older", "own", "kept"),
    [
        ("You talk to {name}.\nBe brief.", True, 20, 60),
        ("The user is {name}.", True, 50, 50),
        ("The user is {name}.", False, 20, 20),
        ("A stranger is here.", False, 50, 60),
    ],
    ids=["the same sentence", "a reworded one", "one that was rolled back", "users with no name"],
)
def test_an_earlier_prompts_conversations_stay_if_they_fill_the_blanks(
    earlier, is_older, own, kept
):
    prompt, logs = "You are Mira.\nBe honest.\nYou talk to {name}.\n{memory}", []
    for number in range(60):
        text = prompt if number < own else prompt.replace("You talk to {name}.", earlier)
        logged = conversation(number, text.format(name=f"Sam{number}", memory=f"Widow {number}."))
        said = tuple(Message(**each) for each in logged["messages"])
        age = 3 if is_older and number >= own else 1
        logs.append(Conversation(str(number), said, time=f"{days_ago(age)}T00:00:00Z"))
    with open_moments(logs, current_prompt=prompt) as moments:
        assert moments.conversations == kept
        sent = [moments.draw("seed", n).system_for(prompt, prompt) for n in range(40)]
    assert not is_older or all("Widow" in each and "{" not in each for each in sent)


def test_a_new_blank_with_a_text_costs_earlier_conversations_no_memory(app):
    live, given = f"{CURRENT}\nYour mood is {{mood}}.", {"fill": {"mood": "calm"}}
    own, app.current = (
        app.release(f"{live} Hi.", "own", **given),
        app.release(live, "live", **given),
    )
    app.replay("", release=own, pairs=5)
    sent = [call.system for call in app.calls if not call.schema]
    assert len(sent) == 10 and all("is calm" in each and "cat " in each for each in sent)


def test_a_current_prompt_that_no_log_can_fill_is_an_error(app):
    write_logs(app.logs, 200, "You're Mira to Sam, who is your user.")
    append(app, *(conversation(number, None) for number in range(200, 410)))
    app.current = app.release("You\N{RIGHT SINGLE QUOTATION MARK}re Mira to {name}.", "current")
    assert is_refused_at_once(app, "same quotes and accents", prompt="You are Mira to {name}.")


def test_too_few_of_the_prompts_own_conversations_are_explained_before_any_call(app):
    chats = (conversation(n, FIRST if n > 99 else CURRENT) | {"time": None} for n in range(300))
    app.logs.write_text("")
    append(app, *chats)
    assert is_refused_at_once(app, "only 100 conversations once other prompts'.*time_column")


def test_leaving_out_other_prompts_excuses_no_unreadable_record(app):
    append(app, *(conversation(number, THAI) for number in range(200, 800)))
    append(app, *(conversation(200, THAI) | {"id": f"again-{n}"} for n in range(800)))
    with app.logs.open("a") as file:
        file.write('{"id": "cut", "messages": [{"ro\n' * 9)
    for _ in range(2):  # the second time, it resumes
        assert app.replay(GOOD, pairs=2).report["gate"]["replay"]["unreadable"] == 9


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
