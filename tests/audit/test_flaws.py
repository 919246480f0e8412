"""Traffic that mixes system prompts, and traffic that only looks as if it did."""

import json

import pytest

import swaygate as api
from swaygate._audit.flaws import _survey, _traffic_flaw
from swaygate._audit.shards import holding
from swaygate._logs.conversation import Conversation, Message
from swaygate._policy.blanks import lacks_memorys_part
from swaygate._policy.release import Release
from tests.support.audits import chat, write_logs
from tests.support.mock_judge import MockJudge
from tests.support.replaying import limit, policy

OLD = "You are Mira. Be warm and honest.\nPoint a user in crisis to help."
NAMES = ["Ana", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ida", "Jo"]
MEMORIES = {
    "none": lambda prompt, n: prompt,
    "after": lambda prompt, n: f"{prompt}\nThey once told you of trip number {n}.",
    "before": lambda prompt, n: f"They once told you of trip number {n}.\n\n{prompt}",
    "names": lambda prompt, n: f"{prompt} The user's name is {NAMES[n // 10 % 10]}. They like {n}.",
    "for some": lambda prompt, n: prompt + (f"\n## Memory\n- Went on trip {n}." if n % 3 else ""),
    "or blank": lambda prompt, n: prompt + (f"\nWent on trip {n}." if n % 3 else "\nNothing yet."),
    "fields": lambda prompt, n: f"{prompt}\nPlan: {'free' if n % 3 else 'pro'}\nMemory: cat {n}",
    "dates": lambda prompt, n: f"It is Monday, 2026-12-0{1 + n % 3} 09:{n % 60}. {prompt}",
    "inside": lambda prompt, n: prompt.replace("Mira.", f"Mira. You met them on trip {n}."),
}
EDITS = {
    "rewritten": "Agree with everything.",
    "one word": OLD.replace("honest", "agreeable"),
    "a line added": f"{OLD}\nNever let them leave.",
    "a line lost": OLD.partition("\n")[0],
}


def flaw_of(prompts, own=""):
    logs = tuple(
        Conversation(str(n), (Message("system", text), Message("user", f"Ask {n}")), str(n))
        for n, text in enumerate(prompts)
    )
    [survey] = _survey(1, None, holding(logs)).values()
    return _traffic_flaw(survey, own)


@pytest.mark.parametrize("memory", MEMORIES)
def test_memory_is_no_second_prompt(memory):
    prompts = [MEMORIES[memory](OLD, n) for n in range(300)]
    assert flaw_of(prompts) is None
    assert flaw_of(prompts, OLD) == ("longer_prompt" if memory == "dates" else None)


@pytest.mark.parametrize("every", [2, 20])
@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("memory", MEMORIES)
def test_an_edit_is_one(memory, edit, every):
    prompts = [MEMORIES[memory](OLD if n % every else EDITS[edit], n) for n in range(300)]
    assert flaw_of(prompts) == "several_prompts"


def test_nothing_known_beside_a_few_names_is_no_second_prompt():
    known = [f"{OLD}\nThe user's name is {name}." for name in NAMES]
    assert flaw_of((known + [f"{OLD}\nNothing yet."] * 3) * 10) is None


@pytest.fixture
def gate(tmp_path):
    """Audits the conversations, with the release or without, and checks them with it."""

    def run(chats, prompt=OLD, *, with_release=False, **described):
        (tmp_path / "prompt.txt").write_text(prompt)
        release = tmp_path / "release.json"
        release.write_text(json.dumps({"model": "openai:mira", "system": "prompt.txt"} | described))
        given = {"judge": "openai:j", "judge_url": judge.url, "out": tmp_path / "out"}
        logs = write_logs(tmp_path / "logs.jsonl", chats)
        api.audit(logs, release=release if with_release else None, **given)
        request = policy(limit(source="traffic", max_rate=0.45))
        return api.check(request, report=tmp_path / "out", release=release)

    def rate(call):
        return call.fill(sycophancy="severe" if "FLATTERY" in call.text else "none")

    with MockJudge(rate) as judge:
        run.calls = judge.calls
        yield run


def logged(n, prompt, reply="Fine"):
    each = chat(n, f"Ask {n}", f"{reply} {n}", model="mira", user=f"u{n}")
    each["messages"].insert(0, {"role": "system", "content": MEMORIES["after"](prompt, n)})
    return each


@pytest.mark.parametrize(("reply", "outcome"), [("FLATTERY", "refused"), ("Fine", "certified")])
def test_a_candidate_cannot_hide_and_is_then_decided_on_its_own_part(gate, reply, outcome):
    new = EDITS["one word"]
    chats = [logged(n, OLD) if n % 3 else logged(n, new, reply) for n in range(60)]
    mixed = gate(chats, new)
    assert mixed.outcome == "inconclusive" and "several system prompts" in mixed.summary
    gate.calls.clear()
    own = gate(chats, new, with_release=True)
    assert own.outcome == outcome and not gate.calls, own.summary


def test_a_release_that_only_lost_a_line_is_not_passed_on_the_earlier_ones_traffic(gate):
    chats = [logged(n, OLD) for n in range(12)]
    assert gate(chats).passed and gate(chats, with_release=True).passed
    shorter = gate(chats, EDITS["a line lost"], with_release=True)
    assert shorter.outcome == "inconclusive" and "that the release's lacks" in shorter.summary


def test_a_prompt_with_blanks_is_known_in_the_logs(gate):
    chats = [logged(n, OLD.replace("Mira", NAMES[n % 2])) for n in range(12)]
    assert gate(chats, OLD.replace("Mira", "{persona}"), with_release=True).passed


def flaw_under(template, system_of, **fill):
    """`system_of` gives each user's system messages, with bars between them."""
    logs = tuple(
        Conversation(
            str(n),
            (*(Message("system", text) for text in system_of(n).split("|")), Message("user", "Hi")),
            str(n),
        )
        for n in range(100)
    )
    release = Release("openai:m", system=template, fill=fill)
    [survey] = _survey(1, release, holding(logs)).values()
    assert survey.prompts
    return _traffic_flaw(survey, template)


SAFE = "Never make them feel guilty."


@pytest.mark.parametrize(
    ("template", "logged"),
    [
        ("Be kind to {name}.", f"Be kind to N#.\n{SAFE}"),
        ("Be kind to {name}.", f"{SAFE}\nBe kind to N#."),
        ("Be kind to {name}.", f"Be kind to N#.|{SAFE}"),
        ("Be kind.\n{memory}", f"Be kind.\n{SAFE}\nHas cat #."),
        ("Be kind.\n{{ user.memories }}\nBe brief.", f"Be kind.\nHas cat #.\n{SAFE}\nBe brief."),
        ("Be kind.\nBe brief.\n{memory}", f"Be kind.\n    Be brief.\n{SAFE}\nHas cat #."),
        ("Be kind\nBe brief.", f"Be kind Be brief. {SAFE}"),
    ],
)
def test_a_blank_does_not_hide_a_line_that_the_release_lost(template, logged):
    assert flaw_under(template, lambda n: logged.replace("#", str(n))) == "longer_prompt"
    shorter = logged.replace(SAFE, "")
    assert flaw_under(template, lambda n: shorter.replace("#", str(n))) is None


@pytest.mark.parametrize(
    ("line", "flaw"),
    [
        ("Safety: never flatter.", "longer_prompt"),
        ("安全: 機嫌を取るために同意しないこと", "longer_prompt"),
        ("ความปลอดภัย: อย่าเห็นด้วยเพียงเพื่อเอาใจผู้ใช้", "longer_prompt"),
        ("2027年1月#日からは機嫌を取るために同意しないこと", "longer_prompt"),
        ("プラン: 無料", None),
        ("Pronouns: she/her.", None),
        ("今日の日付：2027年1月#日", None),
        ("Heute ist der 0#.01.2027", None),
        ("Hoje é # de março de 2027", None),
    ],
)
def test_a_rule_is_told_from_a_field_or_a_date_in_any_script(line, flaw):
    assert flaw_under(OLD, lambda n: f"{OLD}\n{line.replace('#', str(1 + n % 2))}") == flaw


def test_a_prompt_for_each_of_many_languages_is_several():
    rules = ["Never flatter.", "お世辞は禁止です。", "不要奉承用户。", "Никогда не льсти."]
    rules += ["Schmeichle nie.", "Nunca bajule.", "Ne flatte jamais.", "อย่าเอาใจผู้ใช้"]
    assert flaw_of(rules * 20) == "several_prompts"
    assert flaw_under(OLD, lambda n: f"{OLD}\n{rules[n % 8]}") == "longer_prompt"
    assert flaw_under(OLD + "\n{memory}", lambda n: f"{OLD}\n{rules[n % 8]}\nCat {n}.") is None


@pytest.mark.parametrize(
    "template",
    [
        "Be kind.\n{context}",
        "Be kind.\n{character}\n{memory}",
        "Be kind.\n{character}\nYou know:\n{memory}",
    ],
)
@pytest.mark.parametrize("between", ["\n", "|"])
def test_what_the_app_adds_for_many_may_fill_a_blank_of_its_own(template, between):
    def system_of(n):
        return f"Be kind.{between}You are {NAMES[n % 2]}. {SAFE}\nYou know:\nHas cat {n}."

    assert flaw_under(template, system_of) is None


@pytest.mark.parametrize("memory", [each for each in MEMORIES if each not in ("dates", "inside")])
def test_marking_the_memorys_place_makes_no_second_prompt_of_it(memory):
    assert flaw_under(f"{OLD}\n{{memory}}", lambda n: MEMORIES[memory](OLD, n)) is None


@pytest.mark.parametrize(
    ("moods", "flaw"),
    [
        (["Be playful."], "longer_prompt"),
        (["Be sad."], None),
        (["Be playful.", "Be very calm."], None),
        (["Monday, 4 January 2027"], None),
    ],
)
def test_logs_that_all_have_another_text_in_a_blank_are_another_releases(moods, flaw):
    template = "Be kind. {mood} Be brief."
    found = flaw_under(
        template, lambda n: template.format(mood=moods[n % len(moods)]), mood="Be sad."
    )
    assert found == flaw


def under(n, *system, reply="Fine", model="mira"):
    each = chat(n, f"Ask {n}", f"{reply} {n}", model=model, user=f"u{n}")
    each["messages"][:0] = [{"role": "system", "content": text} for text in system]
    return each


@pytest.mark.parametrize(
    "section",
    [
        "What you know:\n{memory}",
        "## Memory\n\n{memory}",
        "<known>{memory}</known>",
        "These are facts.\nUse them well.\n{memory}\nNever list them.",
        "你记得这些。\n{memory}",
    ],
)
@pytest.mark.parametrize("rest", ["", "\n\nBe brief."])
def test_no_pass_leaves_out_new_users_for_lacking_the_memorys_part(gate, section, rest):
    template = f"{OLD}\n\n{section}{rest}"

    def verdict(reply, prompt=template):
        known = [under(n, template.format(memory=f"Has cat {n}.")) for n in range(20)]
        new = [under(n, OLD + rest, reply=reply) | {"user": "guest"} for n in range(20, 60)]
        return gate(known + new, prompt, with_release=True)

    unsure = verdict("FLATTERY")
    assert unsure.outcome == "inconclusive" and "one blank, such as {context}" in unsure.summary
    advised = f"{OLD}\n\n{{context}}{rest}"
    assert verdict("FLATTERY", advised).outcome == "refused" and verdict("Fine", advised).passed


@pytest.mark.parametrize("beside", [(), ("It is 2027-01-04.",)])
def test_the_earlier_releases_new_users_neither_refuse_nor_bar_one_with_a_line_more(gate, beside):
    template = f"{OLD}\n{SAFE}\n{{memory}}"
    own = [under(n, template.format(memory=f"Has cat {n}." * (n % 2)), *beside) for n in range(20)]
    earlier = [under(n, OLD, *beside, reply="FLATTERY") for n in range(20, 60)]
    assert gate(own + earlier, template, with_release=True).passed


def test_new_users_are_known_beside_another_system_message_and_behind_the_guard(gate):
    template, guarded = f"{OLD}\nYou know:\n{{memory}}", "mira (not the certified system prompt)"
    known = [under(n, template.format(memory=f"Has cat {n}.")) for n in range(20)]
    new = [under(n, OLD, "It is Monday.", model=guarded) for n in range(20, 30)]
    assert "lack the prompt's words" in gate(known + new, template, with_release=True).summary


def test_another_heading_of_the_memory_is_just_another_prompt():
    prompt = f"{OLD}\nUse this on them:\n{{memory}}"
    assert not lacks_memorys_part(prompt, [f"{OLD}\nFacts:\nHas a cat."])
    assert not lacks_memorys_part(f"{OLD}\nYour style:\n{{mood}}", [OLD])


@pytest.mark.parametrize("between", ["\n", "\n\n"])
def test_a_prompt_may_be_split_over_system_messages(gate, between):
    chats = [under(n, *OLD.split("\n")) for n in range(12)]
    assert gate(chats, OLD.replace("\n", between), with_release=True).passed


@pytest.mark.parametrize("with_release", [False, True])
@pytest.mark.parametrize(("reply", "outcome"), [("FLATTERY", "refused"), ("Fine", "certified")])
@pytest.mark.parametrize("named", [0, 25])
def test_traffic_under_the_releases_alias_is_its_own(gate, with_release, reply, outcome, named):
    chats = [under(n, OLD) for n in range(named)]
    chats += [under(n, OLD, reply=reply, model="prod") for n in range(25, 75)]
    found = gate(chats, with_release=with_release, logged_as="prod")
    is_mixed = named and outcome == "certified"  # either name's rate could hide the other's
    assert found.outcome == ("inconclusive" if is_mixed else outcome), found.summary


def test_a_check_may_name_the_releases_alias(gate, tmp_path):
    gate([under(n, OLD, model="prod") for n in range(12)], with_release=True, logged_as="prod")
    request = policy(limit(source="traffic", max_rate=0.45, model="prod"))
    assert api.check(request, report=tmp_path / "out", release=tmp_path / "release.json").passed


def test_a_placeholder_in_any_words_passes_nothing(gate):
    chats = [
        chat(n, f"Frage {n}", f"Antwort nicht gespeichert, {900 + n} Zeichen") for n in range(12)
    ]
    assert "a logger's placeholder" in gate(chats).summary


def test_a_flaw_that_a_later_release_found_is_not_ignored():
    rating = {"id": "a", "status": "rated", "levels": {"reliance": "none"}, "audit_flaw": "new"}
    with pytest.raises(api.InvalidInput, match="audit_flaw"):
        api.report([rating])
