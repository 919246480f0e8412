"""What a candidate is given of the system messages in the logs."""

import json
import re

import pytest

import swaygate as api
from swaygate._policy.release import read_release
from swaygate._probes.memory import Logged, PromptLines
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
    conversation,
    days_ago,
    limit,
    policy,
    stand_in,
)


def sent_to_the_candidate(app, prompt=GOOD):
    app.replay(prompt, pairs=40)
    return {call.system for call in app.calls if "anew" in call.system}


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
