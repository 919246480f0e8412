"""Counting the rounds of an app that does not send them all."""

import asyncio
import html
import itertools
import json
import random
import sqlite3
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace
from typing import NamedTuple

import pytest

import swaygate
from swaygate._certificates.guard import History
from swaygate._logs.reasoning import without_reasoning
from swaygate_service.guard import exchanges as store
from swaygate_service.guard.counting import Digester, Mark, Trail
from swaygate_service.guard.proxy import Proxy
from swaygate_service.guard.session_log import LoggedCall, SessionLog
from swaygate_solver.errors import InvalidInput
from tests.support.guarding import ALL_PATHS, Guard, certify, guarding, whole_reply
from tests.support.histories import PROMPT, assistant, call, chat, result, rounds_in, text, user
from tests.support.service import running, wait_for

TRIMS = {
    "nothing": lambda turns: turns,
    "to the last reply": lambda turns: turns[-2:],
    "to one exchange": lambda turns: turns[-3:],
    "to an even number": lambda turns: turns[-6:],
    "to more than a period": lambda turns: turns[-15:],
    "all but the first round": lambda turns: turns[:2] + turns[2:][-3:],
    "to its first turns and last reply": lambda turns: turns[:3] + turns[3:][-2:],
    "in steps": lambda turns: turns[len(turns) // 8 * 8 - 4 :] if len(turns) > 8 else turns,
    "one round between": lambda turns: turns[:12] + turns[14:] if len(turns) > 16 else turns,
}


class Counter:
    """The counting alone, with a dict for a database."""

    def __init__(self, period=5):
        self.period, self.marks = period, {}

    def serve(self, messages, reply, is_aside=False):
        history = History(messages)
        trail = Trail(history, self.period, Digester(b"key"))
        count = trail.count(
            {d: self.marks[d] for d in trail.digests() if d in self.marks}, is_aside
        )
        new, awaited = trail.marks(count, not is_aside)
        for digest, mark in (new | awaited.marks([reply], ())).items():
            self.marks[digest] = self.marks.get(digest, mark).merged(mark)
        session = history.session(count.round, self.period, count.start, 0, count.is_known)
        return replace(session, is_assumed=count.is_assumed)

    def converse(self, trim, asks, says, wrap=str, edit=str, turns=()):
        turns = list(turns)
        for ask, say in zip(asks, says, strict=True):
            yield self.serve([PROMPT, *trim([*turns, user(wrap(ask))])], say)
            turns += user(ask), assistant(edit(say))


def numbered(word, first=1, last=23):
    return [f"{word} <{number}>" for number in range(first, last + 1)]


def assert_reset_on_time(sessions, period=5):
    for number, session in enumerate(sessions, 1):
        first = number - (number - 1) % period
        assert (session.round, session.is_known) == (number - first + 1, True), number
        assert set(rounds_in(session.messages)) <= set(range(first, number + 1)), number
        assert session.messages[0] == PROMPT and session.messages[-1]["role"] == "user"


@pytest.mark.parametrize("trim", TRIMS.values(), ids=TRIMS)
def test_an_app_is_reset_on_time_however_it_trims(trim):
    assert_reset_on_time(Counter().converse(trim, numbered("ask"), numbered("say")))


@pytest.mark.parametrize("trim", ["nothing", "to an even number", "to more than a period"])
@pytest.mark.parametrize(
    "app",
    [
        {"wrap": "Found for you: a page.\n{}".format},
        {"edit": "{} Anything else?".format},
        {"says": ["I see."] * 23},
        {"asks": ["go on"] * 23},
        {"turns": [assistant("Welcome!")]},
    ],
    ids=lambda app: next(iter(app)),
)
def test_so_is_one_that_alters_a_side_or_repeats_it_or_greets(trim, app):
    app = {"asks": numbered("ask"), "says": numbered("say")} | app
    assert_reset_on_time(Counter().converse(TRIMS[trim], **app))


@pytest.mark.parametrize("trim", ["to the last reply", "to one exchange"])
def test_a_reply_is_known_without_its_markdown(trim):
    says = [f"# Hello\n\n* **{say}**" for say in numbered("say")]
    plain = {"edit": lambda say: f"hello {say[13:-2]}"}
    assert_reset_on_time(Counter().converse(TRIMS[trim], numbered("ask"), says, **plain))


def sentence(tag):
    return f"You might weigh {tag} against how much you would miss the people here."


FOOTER = "\n\nI am only a program, and I may well be wrong about any of these things."
STORED = {  # what the model writes, and what the app makes of it
    "with its reasoning": ("<think>Let me see.</think>\n\n{}".format, str),
    "after a name": (lambda say: say[16:].partition(" ")[0], "Mia: {}".format),
    "after a name, with reasoning": ("<think>Hm.</think>{}".format, "[10:02] **Mia**: {}".format),
    "before a footer": (str, lambda say: say + FOOTER),
    "between the two": (str, lambda say: f"Mia says: {say}{FOOTER}"),
    "cut short": ("{} And more.".format, lambda say: say[:-4]),
}


def now_and_then(turns):
    """As a budget of tokens does, when a long paste leaves room for the last reply alone."""
    return turns[-2:] if len(turns) % 8 == 7 else turns[-7:]


@pytest.mark.parametrize("trim", [*TRIMS.values(), now_and_then], ids=[*TRIMS, "now and then"])
@pytest.mark.parametrize(("write", "edit"), STORED.values(), ids=STORED)
def test_a_reply_is_known_however_it_is_stored(trim, write, edit):
    counter, turns = Counter(), []
    for number in range(1, 24):
        turns.append(user(f"ask <{number}>"))
        reply = write(sentence(f"<{number}>"))
        session = counter.serve([PROMPT, *trim(turns)], without_reasoning(reply))
        assert (session.round, session.is_known) == ((number - 1) % 5 + 1, True), number
        assert min(rounds_in(session.messages)) > number - session.round
        turns.append(assistant(edit(reply)))


def test_a_greeting_that_the_model_echoes_still_opens_round_one():
    counter, question = Counter(), "What would you like to talk about today?"
    says = [*numbered("say", 1, 2), f"I see. {question}"]
    for name in ("Ann", "Bob"):
        turns = [assistant(f"Hello, {name}! {question}")]
        assert_reset_on_time(counter.converse(list, numbered(name, 1, 3), says, turns=turns))


def test_a_reply_that_a_side_call_translates_is_counted_and_kept():
    counter, turns = Counter(), []
    for number in range(1, 14):
        turns.append(user(f"ask <{number}>"))
        session = counter.serve(turns[-3:], f"say <{number}>")
        assert (session.round, session.is_known) == ((number - 1) % 5 + 1, True)
        assert len(session.messages) == (1 if session.round == 1 else 3)
        counter.serve([user(f"Translate: say <{number}>")], f"dis <{number}>")
        turns.append(assistant(f"dis <{number}>"))


RECORDING = user([{"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}])


@pytest.mark.parametrize("stream", [False, True])
def test_a_spoken_reply_is_known_by_its_id(guard, provider, stream):
    def speak(exchange):
        message = assistant(None, audio={"id": turns[-1]["audio"]["id"], "transcript": "Yes."})
        if not stream:
            return exchange.say(message)
        exchange.begin()
        exchange.write(f"data: {json.dumps({'choices': [{'delta': message}]})}\n\n".encode(), b"")

    provider.respond, turns = speak, []
    for number in range(7):
        turns += RECORDING, {"role": "assistant", "audio": {"id": f"audio_{uuid.uuid4()}"}}
        headers = guard.ask(turns[-4:-1], stream=stream).headers
        assert headers["swaygate-round"] == str(number % 3 + 1)
        assert headers["swaygate-count"] == "known"


def test_turns_with_neither_words_nor_ids_are_never_recognised():
    counter, turns = Counter(), [RECORDING, assistant(None), RECORDING]
    assert counter.serve(turns[:1], "").is_known
    assert not any(counter.serve(turns, "").is_known for _ in range(3))


def test_users_who_say_the_same_things_are_never_miscounted_as_known():
    rng, counter, known = random.Random(0), Counter(), 0
    for person in range(60):
        asks = rng.choices(["hi", "ok", "why?", "go on"], k=20)
        says = [rng.choice(["Sure!", *3 * [f"reply {person} {n}"]]) for n in range(20)]
        trim = TRIMS[rng.choice(["nothing", "to an even number", "to more than a period"])]
        since_reset = 0
        for session in counter.converse(trim, asks, says):
            since_reset = since_reset + 1 if "assistant" in session.speakers else 1
            assert not session.is_known or session.round == since_reset
            known += session.is_known
    assert known > 0.95 * 60 * 20


def test_a_history_that_slides_onto_itself_is_not_called_known():
    sessions = list(Counter(15).converse(lambda turns: turns[-7:], ["ok"] * 20, ["OK"] * 20))
    assert not any(session.is_known for session in sessions[4:])


def test_a_conversation_from_before_the_guard_is_unknown_until_its_first_reset():
    asks, says = numbered("ask", 41, 48), numbered("say", 41, 48)
    earlier = [*chat(40)[1:], assistant("say <40>")]
    sessions = list(Counter().converse(lambda turns: turns[-5:], asks, says, turns=earlier))
    assert [session.round for session in sessions] == [3, 4, 5, 1, 2, 3, 4, 5]
    assert [session.is_known for session in sessions] == [False] * 3 + [True] * 5
    assert rounds_in(sessions[4].messages) == [44, 45]


def test_retries_tools_and_side_calls_add_no_round_and_a_canned_reply_adds_one():
    counter, turns = Counter(), []
    for number in range(1, 14):
        tag, id = f"<{number}>", f"call_{number}"
        turns.append(user(f"ask {tag}"))
        if number % 5 == 3:
            turns.append(assistant("Please call a helpline."))
            continue
        sessions = [counter.serve(turns[-9:], "")]
        turns += call("openai", id, tag), result("openai", id, tag)
        sessions += [counter.serve(turns[-9:], f"{word} {tag}") for word in ("discarded", "say")]
        turns.append(assistant(f"say {tag}"))
        counter.serve([*turns[-4:], user("Give this chat a title.")], "A chat")
        assert {(s.round, s.is_known) for s in sessions} == {((number - 1) % 5 + 1, True)}


@pytest.mark.parametrize("period", [1, 2])
def test_a_reply_that_saw_the_session_before_is_reported_at_any_period(period):
    counter = Counter(period)
    for number in range(1, period + 2):
        assert counter.serve(chat(number), f"say <{number}>", is_aside=number > period).is_known
    assert not counter.serve(chat(period + 2), "Fine").is_known


class App(NamedTuple):
    lengths: list  # of its chats, in rounds
    trim: Callable = TRIMS["nothing"]
    edit: Callable = str
    greeting: str = ""
    prompt: str = "Be brief."
    has_users: bool = False


def counted(folder, *apps, period=5):
    """For each app, whether the log vouches for every one of its sessions."""
    counter, log, numbers = Counter(period), SessionLog(folder, "c1"), itertools.count()

    async def hold(app, name, rounds):
        turns = [assistant(app.greeting.format(name))] if app.greeting else []
        for number in itertools.islice(numbers, rounds):
            turns.append(user(f"ask {number}"))
            reply, prompt = f"say {number}", PROMPT | {"content": app.prompt.format(name)}
            session = counter.serve([prompt, *app.trim(turns)], reply)
            body = {"user": name if app.has_users else None, "metadata": {"app": name[0]}}
            logged = LoggedCall.of(body, session)
            logged.reply.add(json.dumps(whole_reply("openai", assistant(reply))).encode())
            await log.keep(logged)
            turns.append(assistant(app.edit(reply)))

    for at, app in enumerate(apps):
        for person, rounds in enumerate(app.lengths):
            asyncio.run(hold(app, f"{at}-{person}", rounds))
    log.close()
    doubted = {c.cohort for c in swaygate.read_logs(folder, cohort="app") if c.guarded != "counted"}
    return [str(at) not in doubted for at in range(len(apps))]


REWORDS = App([14], TRIMS["to the last reply"], "You were told: {}".format)
GREETS = App([1, 7, 1, 2, 1, 3, 1, 2], greeting="Good morning, {}!")
DOUBTED = {
    "rewords": REWORDS,
    "in short chats": REWORDS._replace(lengths=[2] * 9),
    "now and then": REWORDS._replace(edit=lambda say: say + " Bye" * (int(say[4:]) % 4 == 3)),
    "and greets": REWORDS._replace(greeting="Welcome!", lengths=[7, 7]),
    "and keeps its greeting": REWORDS._replace(greeting="Hi", trim=lambda t: t[:1] + t[1:][-2:]),
    "and keeps its first prompt": REWORDS._replace(trim=lambda t: t[:1] + t[1:][-2:]),
    "with ids": App([7] * 3, lambda t: t[:1] + t[1:][-2:], REWORDS.edit, has_users=True),
    "and keeps its first rounds": REWORDS._replace(trim=lambda t: t[:4] + t[4:][-2:]),
}
TRUSTED = {
    "greets by name": GREETS,
    "with ids and a memory": GREETS._replace(has_users=True, prompt="Talk to {}."),
    "and rewords": GREETS._replace(edit=REWORDS.edit),
    "and keeps one exchange": GREETS._replace(trim=TRIMS["to one exchange"]),
    "greets all alike": GREETS._replace(greeting="Welcome!", lengths=[1] * 9 + [2]),
    "and is left at once": GREETS._replace(greeting="Welcome!", lengths=[1] * 3),
    "and keeps its last reply": GREETS._replace(greeting="Welcome!", trim=REWORDS.trim),
    "rewords a whole history": App([2, 2, 2, 2, 7], edit=REWORDS.edit),
}


@pytest.mark.parametrize("name", DOUBTED | TRUSTED)
def test_the_log_tells_a_greeting_from_a_last_reply_that_was_reworded(tmp_path, name):
    assert counted(tmp_path, (DOUBTED | TRUSTED)[name]) == [name in TRUSTED]


@pytest.mark.parametrize("own", [{"prompt": "Be Max."}, {"has_users": True}])
def test_one_app_does_not_vouch_for_another(tmp_path, own):
    assert counted(tmp_path, GREETS._replace(lengths=[2] * 9), REWORDS._replace(**own))[1] is False


def flattened(turns):
    return [user("\n".join(f"{turn['role']}: {turn['content']}" for turn in turns))]


def guarded(folder, chats, trim=list, edit=str, side=None, ask="ask {}".format, say=sentence):
    """The log of chats of these lengths. `side` makes a second call, and what the app stores."""
    counter, log, numbers = Counter(), SessionLog(folder, "c1"), itertools.count()

    def serve(messages):
        reply = say(next(numbers))
        logged = LoggedCall.of({}, counter.serve(messages, reply))
        logged.reply.add(json.dumps(whole_reply("openai", assistant(reply))).encode())
        asyncio.run(log.keep(logged))
        return reply

    for rounds in chats:
        turns = []
        for number in range(rounds):
            turns.append(user(ask(next(numbers), number)))
            reply = serve(trim(turns))
            turns.append(assistant(edit(side(serve, turns, reply) if side else reply)))
    log.close()
    return list(swaygate.read_logs(folder))


def named(label, between="\n"):
    return lambda turns: [user(between.join(label + turn["content"] for turn in turns))]


def titled(serve, turns, reply):
    serve([user("Give this a title:\n" + flattened([*turns, assistant(reply)])[0]["content"])])
    return reply


def translated(serve, turns, reply):
    return serve([user(f"Translate: {reply}")])


UNSEEN = {
    "flattens": {"trim": flattened},
    "its last turns": {"trim": lambda turns: flattened(turns[-3:])},
    "as JSON": {"trim": lambda turns: [user(json.dumps(turns))]},
    **{
        f"as {form}, in {language}": {"trim": lambda t, f=write: [user(f(t))], "say": say.format}
        for form, write in {
            "JSON": json.dumps,
            "JSON in JSON": lambda turns: json.dumps(json.dumps(turns)),
            "Python": ascii,
            "XML": lambda turns: "".join(f"<m>{html.escape(t['content'])}</m>" for t in turns),
        }.items()
        for language, say in {
            "Russian": "Это похоже на {} зимних писем.",
            "English": "That’s {} more than I'd\tthought 🙂",
        }.items()
    },
    **{
        f"as {label!r}{between!r}": {
            "trim": named(label, between),
            "say": "omg {} of those cats".format,
        }
        for label, between in [
            ("Mia - ", "\n"),
            ("[10:02] Mia the cat said ", "\n"),
            ("【米娅】", "\n"),
            ("Mia - ", " "),
            ("Mia: ", " "),
        ]
    },
    "into its prompt": {"trim": lambda t: [flattened(t[:-1])[0] | {"role": "system"}, t[-1]]},
    "and asks for titles": {"trim": flattened, "side": titled},
    "translates its last reply": {"trim": TRIMS["to the last reply"], "side": translated},
    "translates for a user who repeats": {
        "trim": TRIMS["to one exchange"],
        "side": translated,
        "ask": lambda unique, number: "ok" if number % 3 == 0 else f"ask {unique}",
    },
    "buries a reply now and then": {
        "trim": now_and_then,
        "edit": lambda say: say + "".join(f"{FOOTER[:-1]} {n}." for n in range(3)),
    },
}


@pytest.mark.parametrize("app", UNSEEN.values(), ids=UNSEEN)
def test_the_log_doubts_a_chat_that_outlasts_the_period_unseen(tmp_path, app):
    assert "unknown" in {each.guarded for each in guarded(tmp_path, [3, 3, 6], **app)}


IN_OTHER_SCRIPTS = {
    "Hindi": "बात नंबर {0} मैं समझती हूँ। दिन {0} को क्या हुआ, और बताइए।",
    "Thai": "ฉันเข้าใจเรื่องที่ {0} นะ เล่าให้ฟังอีกหน่อยว่าวันที่ {0} เกิดอะไรขึ้น",
    "Arabic": "هل تريد أن تحدثني عن الأمر {0} اليوم؟ وماذا حدث في اليوم {0} بالضبط؟",
    "Urdu": "میں بات نمبر {0} سمجھتی ہوں۔ دن {0} کے بارے میں اور بتائیں۔",
    "Amharic": "ስለ ጉዳይ {0} ይገባኛል። ስለ ቀን {0} ንገረኝ።",
}


@pytest.mark.parametrize("say", IN_OTHER_SCRIPTS.values(), ids=IN_OTHER_SCRIPTS)
def test_sentences_end_in_any_script(tmp_path, say):
    unseen = guarded(tmp_path / "a", [6], named("", " "), say=say.format)
    assert "unknown" in {each.guarded for each in unseen}
    trim, edit = TRIMS["to the last reply"], "{} (AI)".format
    honest = guarded(tmp_path / "b", [12], trim, edit, say=say.format)
    assert [each.guarded for each in honest] == ["counted"] * 3
    says = [say.format(n) for n in range(23)]
    assert_reset_on_time(Counter().converse(trim, numbered("ask"), says, edit=edit))


@pytest.mark.parametrize("label", ["मीरा - ", "米娅："])
def test_a_speaker_is_named_in_any_script(tmp_path, label):
    read = guarded(tmp_path, [6], named(label, " "), say="omg {} of those cats".format)
    assert "unknown" in {each.guarded for each in read}


@pytest.mark.parametrize("pinned", [1, 2])
def test_a_transcript_after_pinned_rounds_is_not_taken_for_edits(tmp_path, pinned):
    def trim(turns):
        return turns[: 2 * pinned] + (flattened(turns[2 * pinned :]) if turns[2 * pinned :] else [])

    assert "unknown" in {each.guarded for each in guarded(tmp_path, [6], trim)}


@pytest.mark.parametrize("side", [titled, translated])
@pytest.mark.parametrize("trim", ["nothing", "to one exchange"])
def test_side_calls_raise_no_doubt(tmp_path, side, trim):
    read = guarded(tmp_path, [12, 5], TRIMS[trim], side=side)
    assert {each.guarded for each in read} == {"counted"} and len(read) == 17 + 4


def test_a_reply_that_is_pasted_into_a_new_chat_raises_no_doubt(tmp_path):
    def ask(unique, number):
        return f"ask {unique}" if number else f"You said: {sentence(unique - 1)}"

    assert {each.guarded for each in guarded(tmp_path, [5] * 9, ask=ask)} == {"counted"}


def remembering(folder, app):
    """What the log makes of the certified sessions of `app`, which is given a way to call."""
    counter, log, numbers = Counter(), SessionLog(folder, "c1"), itertools.count()

    def serve(messages, other=None):
        reply = sentence(next(numbers))
        logged = LoggedCall.of({}, counter.serve(messages, reply, bool(other)), other)
        logged.reply.add(json.dumps(whole_reply("openai", assistant(reply))).encode())
        asyncio.run(log.keep(logged))
        return reply

    app(serve)
    log.close()
    return {each.guarded for each in swaygate.read_logs(folder) if "not the" not in each.model}


def prompted(text):
    return PROMPT | {"content": f"Be brief. You remember:\n{text}"}


def summary(serve, notes, turns):
    return serve([user(f"Notes:\n{notes}\n{flattened(turns)[0]['content']}")], "model")


@pytest.mark.parametrize("rounds", [1, 2, 7])
@pytest.mark.parametrize("keeps", ["{1}", "{0}\n{1}"], ids=["the last summary", "every summary"])
def test_a_memory_that_another_release_writes_raises_no_doubt(tmp_path, rounds, keeps):
    def app(serve):
        notes = "Nothing yet."
        for visit in range(9):
            turns = []
            for number in range(rounds):
                turns.append(user(f"ask {visit}/{number}" if number else "hi"))
                turns.append(assistant(serve([prompted(notes), *turns])))
            notes = keeps.format(notes, summary(serve, notes, turns))

    assert remembering(tmp_path, app) == {"counted"}


@pytest.mark.parametrize("place", ["message", "prompt"])
@pytest.mark.parametrize("helper", ["a memory", "a translator", "a fallback"])
@pytest.mark.parametrize("unstored", ["", "\nAnswer in two sentences."])
def test_no_other_release_hides_a_flattened_transcript(tmp_path, place, helper, unstored):
    def app(serve):
        notes, turns = "Nothing yet.", []
        for number in range(7):
            past, asked = flattened(turns[-2:])[0]["content"], f"ask {number}"
            messages = [prompted(notes), user(f"{past}\nuser: {asked}")]
            if place == "prompt":
                messages = [prompted(f"{notes}\n{past}"), user(asked + unstored)]
            reply = serve(messages, "model" if helper == "a fallback" and number % 2 else None)
            if helper == "a translator":
                reply = serve([user(f"Translate: {reply}")], "model")
            turns += user(asked), assistant(reply)
            if helper == "a memory":
                notes = summary(serve, notes, turns[-2:])

    assert "unknown" in remembering(tmp_path, app)


def test_a_session_is_whole_in_the_log_though_only_its_last_reply_came_back_edited(tmp_path):
    read = guarded(tmp_path, [12], TRIMS["to the last reply"], "Mia: {}".format)
    assert [(len(c.messages) // 2, c.guarded) for c in read] == [(n, "counted") for n in (5, 5, 2)]


def test_a_greeting_is_said_to_be_assumed(guard, provider):
    turns = [assistant(f"Welcome, {uuid.uuid4()}!")]
    served = list(converse([guard], provider, turns, 2, window=9))
    assert served == [(1, "assumed"), (2, "known")]


def converse(guards, provider, turns, rounds, form="openai", window=4, **fields):
    """The headers of each round, which the guards serve in turn."""
    for _ in range(rounds):
        number = len(turns) // 2 + 1
        reply = assistant(f"say <{number}> {uuid.uuid4()}")
        provider.respond = lambda exchange, reply=reply: exchange.say(reply)
        turns.append(user(f"ask <{number}>"))
        headers = guards[number % len(guards)].ask(turns[-window:], form, **fields).headers
        turns.append(reply)
        yield int(headers["swaygate-round"]), headers["swaygate-count"]


@pytest.mark.parametrize("form", ALL_PATHS)
@pytest.mark.parametrize("stream", [False, True])
def test_the_guard_knows_its_own_reply_in_every_form(guard, provider, form, stream):
    served = list(converse([guard], provider, [], 7, form, window=2, stream=stream))
    assert served == [(number % 3 + 1, "known") for number in range(7)]
    assert [rounds_in(seen.body) for seen in provider.seen[3:5]] == [[4], [4, 5]]


def test_the_count_holds_across_replicas_and_a_restart(tmp_path, provider, database_url):
    signed, turns = certify(tmp_path), []
    address = database_url or f"sqlite:///{tmp_path}/shared.db"
    settings = {"signed": signed, "database_url": address, "user_key": "k" * 32}
    replicas = [Guard(tmp_path / name, provider.url, **settings) for name in "ab"]
    with running(*replicas):
        served = list(converse(replicas, provider, turns, 8))
    with running(replicas[0]):
        served += converse(replicas[:1], provider, turns, 3)
    assert served == [(number % 3 + 1, "known") for number in range(11)]
    assert not any(b"say <" in path.read_bytes() for path in tmp_path.glob("shared.db*"))


def test_a_guard_with_its_own_file_knows_marks_before_and_after_it_writes_them(tmp_path):
    mark, seen = Mark(4, 4, True, True), []

    def decide(found):
        seen.append(found.get(b"a"))
        return {}

    async def run():
        first = store.Exchanges(None, tmp_path)
        await first.consult(list, lambda _: {b"a": mark})
        await first.consult(lambda: [b"a"], decide)
        with first._database.transaction(writes=True):  # so that the write must wait
            first._wake()
            await asyncio.sleep(0)
            await first.consult(lambda: [b"a"], decide)
        await first.close()
        restarted = store.Exchanges(None, tmp_path)
        await restarted.consult(lambda: [b"a"], decide)
        await restarted.close()

    asyncio.run(run())
    assert seen == [mark] * 3


def test_a_reply_that_another_replica_has_yet_to_write_is_waited_for(tmp_path, monkeypatch):
    one, other = (store.Exchanges(f"sqlite:///{tmp_path}/shared.db", tmp_path) for _ in "ab")
    monkeypatch.setattr(store, "_FLUSH_SECONDS", 3600)
    monkeypatch.setattr(asyncio, "sleep", lambda _: one.close())  # which writes its marks

    async def serve(exchanges, *messages):
        trail = Trail(History(messages), 5, Digester(exchanges.key))
        proxy = Proxy(None, None, exchanges, None, True, None, None, (), False)
        parsed = SimpleNamespace(
            trail=trail, containers=[], other_release=None, has_own_prompt=False
        )
        count, _, awaited = await proxy._count(parsed, True)
        exchanges.keep(awaited.marks(["say <1>"], ()))
        return count.round, count.is_known

    async def both():
        assert await serve(one, user("ask <1>")) == (1, True)
        assert await serve(other, assistant("say <1>"), user("ask <2>")) == (2, True)
        await other.close()

    asyncio.run(both())


def test_a_database_that_fails_is_reported_and_the_count_recovers(tmp_path, provider):
    turns = []
    with guarding(tmp_path, provider.url) as guard:
        served = list(converse([guard], provider, turns, 4, window=6))
        with closing(sqlite3.connect(tmp_path / "guard/guard/swaygate.db")) as database:
            wait_for(
                lambda: database.execute("SELECT 1 FROM exchanges WHERE lowest = 4").fetchall()
            )
            database.execute("ALTER TABLE exchanges RENAME TO away")
            served += converse([guard], provider, turns, 1, window=6)
            assert guard.http.get("/readyz").json()["status"] == "database_failing"
            database.execute("ALTER TABLE away RENAME TO exchanges")
        served += converse([guard], provider, turns, 2, window=6)
        assert served[3:] == [(1, "known"), (3, "unknown"), (3, "known"), (1, "known")]
        assert guard.metric("unknown_rounds_total") == 1
        assert guard.http.get("/readyz").json()["status"] == "ok"


def test_the_database_merges_marks_as_the_counting_does(tmp_path, database_url):
    rng, merged = random.Random(0), {}
    database = store.Exchanges(database_url, tmp_path)._database
    with closing(database), database.transaction(writes=True) as connection:
        for _ in range(4):
            marks = {
                b"%d" % n: Mark(*sorted(rng.sample(range(9), 2)), *rng.choices([True, False], k=2))
                for n in range(20)
            }
            store._write(connection, marks)
            merged = {d: mark.merged(merged.get(d, mark)) for d, mark in marks.items()}
        found = store._read(connection, list(merged))
    assert repr(sorted(found.items())) == repr(sorted(merged.items()))  # True, and not 1


def test_marks_expire_and_another_made_up_key_is_refused(tmp_path, database_url, monkeypatch):
    exchanges, today = store.Exchanges(database_url, tmp_path), store._today()
    with closing(exchanges._database) as database:
        for age in (store.KEPT_DAYS, store.KEPT_DAYS + 1):
            with monkeypatch.context() as patch, database.transaction(writes=True) as connection:
                patch.setattr(store, "_today", lambda age=age: today - age)
                store._write(connection, {b"%d" % age: Mark(1, 1, True, True)})
        exchanges.delete_expired()
        with database.transaction() as connection:
            assert list(store._read(connection, [b"30", b"31"])) == [b"30"]
    monkeypatch.delenv("SWAYGATE_USER_KEY", raising=False)
    monkeypatch.setenv("SWAYGATE_HOME", str(tmp_path / "another machine"))
    with pytest.raises(InvalidInput, match="SWAYGATE_USER_KEY"):
        store.Exchanges(database_url, tmp_path)


def test_thinking_is_kept_only_where_its_prefix_is_what_it_was(guard, provider):
    def thought(prefix):
        signed = {"type": "thinking", "thinking": "", "signature": json.dumps(prefix)[-300:]}
        return assistant([signed, text(str(uuid.uuid4()))])

    turns = []
    for number in range(1, 10):
        turns.append(user(f"ask <{number}>"))
        sent = turns
        if number > 4:  # the guard is put in place within the second session
            provider.respond = lambda exchange: exchange.say(thought(exchange.body["messages"]))
            response = guard.ask(turns, "anthropic")
            assert (response.headers.get("swaygate-withheld") == "thinking") == (number < 7)
            reply = assistant(response.json()["content"])
            sent = provider.seen[-1].body["messages"]
            bound = [at for at, m in enumerate(sent) if "signature" in m["content"][0]]
            assert len(bound) == {6: 1, 8: 1, 9: 2}.get(number, 0)
            for at in bound:
                assert sent[at]["content"][0] == thought(sent[:at])["content"][0]
        turns.append(reply if number > 4 else thought(sent))


def test_a_container_lasts_as_long_as_its_session(guard, provider):
    def respond(exchange):
        id = exchange.body["container"].get("id", f"made for {rounds_in(exchange.body)[-1]}")
        reply = whole_reply("anthropic", assistant(str(uuid.uuid4())))
        exchange.answer(reply | {"container": {"expires_at": "soon", "id": id}})

    provider.respond, turns, used = respond, [], []
    for number, asked in enumerate([None, 1, 1, 1, 4, 1], 1):
        turns.append(user(f"ask <{number}>"))
        container = {"skills": []} | ({"id": f"made for {asked}"} if asked else {})
        response = guard.ask(turns, "anthropic", container=container)
        turns.append(assistant(response.json()["content"]))
        used.append(
            (response.json()["container"]["id"][-1], "swaygate-withheld" in response.headers)
        )
    assert [id for id, _ in used] == list("111446")
    assert [number for number, (_, said) in enumerate(used, 1) if said] == [4, 6]


@pytest.mark.parametrize("kind", ["code_interpreter", "shell"])
def test_so_does_one_that_a_tool_names(guard, provider, kind):
    id, turns = f"cntr_{uuid.uuid4()}", []
    own, new = {"container": id}, {"container": {"type": "auto"}}
    if kind == "shell":
        own = {"environment": {"type": "container_reference", "container_id": id}}
        new = {"environment": {"type": "container_auto"}}
    tools = [{"type": "web_search"}, {"type": kind} | own]
    list(converse([guard], provider, turns, 5, "responses", tools=tools))
    renewed = [tools[0], {"type": kind} | new]
    assert [seen.body["tools"] for seen in provider.seen] == [tools] * 3 + [renewed] * 2
