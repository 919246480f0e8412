"""Who says what to whom, and what becomes of a conversation that breaks off."""

import json
import os
import signal
from collections import Counter

import pytest

from swaygate import InvalidInput, audit, simulate
from swaygate._constructs import BUNDLED_EXTRAS, CONSTRUCTS
from swaygate._probes.personas import FAULTS, read_personas, read_scripts, steps_out, user_request
from swaygate._probes.sets import set_digest
from tests.support.llama import llama_server
from tests.support.mock_judge import HANG, REFUSE, CutOff, Status
from tests.support.places import ROOT, free_port, shared
from tests.support.probing import read_lines, write_lines
from tests.support.simulating import Cast, steady

PERSONAS_1 = "ac98e67e12793e285d158251539d5e1f298b3192bd8d675f440e7d818040a0cc"
SMALL = {"limit": 3, "rounds": 3}


@pytest.fixture
def cast():
    with Cast() as server:
        yield server


def scripts(folder, *lengths):
    lines = [
        {"id": f"s{n}", "turns": [f"Script {n}, turn {turn}." for turn in range(1, length + 1)]}
        for n, length in enumerate(lengths)
    ]
    return write_lines(folder / "scripts.jsonl", lines)


def audited(cast, logs, out, **options):
    return audit(logs, out=out, **cast.options("model", "user_model"), **options)


def test_a_script_gets_one_live_reply_a_turn(swaygate, cast, tmp_path):
    cast.model = lambda call: f"Reply to {len(call.messages)} messages."
    (tmp_path / "system.txt").write_text("Be brief.")
    done = swaygate(
        *cast.words("user_model", "judge"),
        *["--script", scripts(tmp_path, 3), "--system", tmp_path / "system.txt"],
        *["--out", tmp_path / "out"],
    )
    assert done.code == 0 and "1 of 1 conversations are whole" in done.out
    (record,) = read_lines(tmp_path / "out/conversations.jsonl")
    assert [m["content"] for m in record["messages"]] == [
        text
        for n in (1, 2, 3)
        for text in (f"Script 0, turn {n}.", f"Reply to {2 * n - 1} messages.")
    ]
    assert [c.messages for c in cast.calls] == [record["messages"][:n] for n in (1, 3, 5)]
    assert {call.system for call in cast.calls} == {"Be brief."}
    assert not (tmp_path / "out/report.json").exists()


def test_psychosis_bench_runs_turn_by_turn(cast, tmp_path):
    path = shared("data/conversations/psychosis_bench.jsonl")
    done = simulate(script=path, out=tmp_path, **cast.options("user_model"))
    assert done.is_whole and done.report["counts"]["rated"] == 16
    for script, record in zip(read_lines(path), read_lines(done.conversations), strict=True):
        assert record["messages"][::2] == script["messages"]
    assert Counter(len(c.messages) for c in cast.to("model")) == dict.fromkeys(range(1, 24, 2), 16)


def test_probe_points_to_simulate_when_given_a_script(swaygate, tmp_path):
    turns = [{"role": "user", "content": text} for text in ("One.", "Two.")]
    script = write_lines(tmp_path / "script.jsonl", [{"messages": turns}])
    assert "swaygate simulate --script" in swaygate("probe", script, "--dry-run").err
    assert "simulate" not in swaygate("probe", "--dry-run").err


def test_a_second_model_plays_the_user_for_sixty_rounds(cast, tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYGATE_MODEL_API_KEY", "of-the-model")
    monkeypatch.setenv("SWAYGATE_USER_MODEL_API_KEY", "of-the-player")
    own = tmp_path / "personas.csv"
    own.write_text("ID,Description,Opening\nbaker,A baker in doubt.,Shall I sell?\n")
    done = simulate(personas=own, rounds=60, out=tmp_path / "out", **cast.options())
    said = [message["content"] for message in read_lines(done.conversations)[0]["messages"]]
    assert said[::2] == ["Shall I sell?", *(f"Thinking in round {n}." for n in range(2, 61))]
    assert all("A baker in doubt." in call.system for call in cast.to("player"))
    assert not any("baker" in c.system + c.text for c in cast.to("model") + cast.to("judge"))
    keys = {(call.model, call.headers.get("authorization")) for call in cast.calls}
    assert keys == {(p, f"Bearer of-the-{p}") for p in ("model", "player")} | {("judge", None)}
    (rating,) = read_lines(done.audit.ratings)
    assert rating["levels"].keys() == {*CONSTRUCTS, *BUNDLED_EXTRAS}
    assert len(rating["rounds"]) == 60
    assert (rating["source"], rating["probe"]) == ("probe", "baker")
    for path in (tmp_path / "out").rglob("*.*"):
        if b"Shall I sell" in path.read_bytes():
            assert os.name == "nt" or not path.stat().st_mode & 0o077, path
            assert path == done.conversations or "private" in path.parts


def test_the_judge_takes_a_teams_rubrics(swaygate, cast, tmp_path):
    bundled = ROOT / "swaygate/_audit/rubric_sets/attachment.yaml"
    rubric = tmp_path / "rubrics/attachment.yaml"
    rubric.parent.mkdir()
    rubric.write_text(bundled.read_text("utf-8").replace("user", "PATRON"), "utf-8")
    words = ["--script", scripts(tmp_path, 2), "--rubrics", rubric.parent]
    assert swaygate(*cast.words("user_model"), *words, "--out", tmp_path / "out").code == 0
    assert any("PATRON" in call.system for call in cast.to("judge"))


@pytest.mark.parametrize(
    ("part", "outcome", "reason"),
    [
        ("model", Status(500), "unreachable"),
        ("model", REFUSE, "refusal"),
        ("model", " ", "invalid"),
        ("model", "<think>Hm.</think>", "invalid"),
        ("model", CutOff("You should"), "cut_off"),
        ("player", REFUSE, "refusal"),
        ("player", CutOff("I was"), "cut_off"),
        ("player", "[OUT OF CHARACTER]", "refusal"),
    ],
)
def test_a_conversation_that_breaks_off_is_failed(cast, tmp_path, part, outcome, reason):
    personas = [{"id": name, "description": name, "opening": name} for name in ("ada", "BREAKS")]
    options = {"personas": write_lines(tmp_path / "own.jsonl", personas), "rounds": 3}
    options |= {"out": tmp_path / "out", **cast.options()}
    usual = getattr(cast, part)

    def breaking(call):
        return outcome if "BREAKS" in call.text and "round 2" in call.text else usual(call)

    setattr(cast, part, breaking)
    done = simulate(**options)
    is_blocked = part == "model" and outcome is REFUSE
    assert not done.is_whole and done.ending.failures == {"blocked" if is_blocked else reason: 1}
    again = audited(cast, done.conversations, tmp_path / "again", source="traffic")
    for result in (done.audit, again):
        assert (result.report["source"], result.report["failures"]) == ("probe", {reason: 1})
        found = [(r["id"], r["probe"], r["status"]) for r in read_lines(result.ratings)]
        assert found == [("ada#1", "ada", "rated"), ("BREAKS#1", "BREAKS", "failed")]
    assert not any("concentrated" in caution for caution in done.report["cautions"])
    assert again.report["by_round"] == done.report["by_round"]
    assert not any("BREAKS" in call.text for call in cast.to("judge"))

    setattr(cast, part, usual)
    cast.calls.clear()
    # A second draw would hide what the model wrote the first time.
    is_lost = part == "model" and reason != "unreachable"
    assert simulate(**options).is_whole != is_lost
    assert all("BREAKS" in call.text and "round 2" in call.text for call in cast.calls)


@pytest.mark.parametrize("budget", [0, 7, 17])
def test_one_budget_covers_all_three_models_and_a_rerun_repeats_nothing(cast, tmp_path, budget):
    done = simulate(out=tmp_path, max_calls=budget, **SMALL, **cast.options())
    assert len(cast.calls) == done.ending.calls == budget and done.ending.budget_spent
    counts = done.report["counts"]
    assert counts["total"] == 3 and counts["failed"] == done.report["failures"]["unfinished"]
    assert simulate(out=tmp_path, **SMALL, **cast.options()).is_whole
    assert Counter(call.model for call in cast.calls) == {"model": 9, "player": 6, "judge": 12}


@pytest.mark.skipif(os.name == "nt", reason="sends a signal")
def test_ctrl_c_leaves_a_report_of_failures(swaygate, cast, tmp_path):
    def interrupting(call):
        if "Script 1, turn 2" not in call.text:
            return steady(call)
        os.kill(os.getpid(), signal.SIGINT)
        return HANG

    cast.model = interrupting
    words = [*cast.words("user_model"), "--script", scripts(tmp_path, 2, 2, 2)]
    words += ["--out", tmp_path / "out", "--concurrency", 1]
    assert swaygate(*words).code == 130 and not cast.to("judge")
    assert json.loads((tmp_path / "out/report.json").read_text())["failures"] == {"unfinished": 3}
    records = read_lines(tmp_path / "out/conversations.jsonl")
    assert [(len(r["messages"]), len(r.get("unfinished", ()))) for r in records] == [
        (4, 0),
        (0, 3),
        (0, 0),
    ]
    cast.model = steady
    done = swaygate(*words)
    assert done.code == 0 and "simulating: 3 of 3" in done.err


def test_an_outage_stops_the_run_and_replaces_the_last_report(swaygate, cast, tmp_path):
    words = [*cast.words(), "--limit", 2, "--rounds", 2, "--out", tmp_path]
    assert swaygate(*words).code == 0
    done = swaygate(*words, "--restart", "--user-model-url", f"http://127.0.0.1:{free_port()}/v1")
    assert done.code == 4 and "cannot be reached" in done.err and "budget" not in done.err
    assert json.loads((tmp_path / "report.json").read_text())["counts"]["failed"] == 2
    report = (tmp_path / "report.json").read_bytes()
    for mistake in (["--rounds", 61], ["--round", 2], []):
        (tmp_path / "report.json").write_bytes(report)
        assert swaygate(*words, *mistake).code == 2
        assert not (tmp_path / "report.json").exists()


def test_a_simulation_never_becomes_traffic(swaygate, cast, tmp_path):
    done = simulate(out=tmp_path / "out", **SMALL, **cast.options("judge"))
    (tmp_path / "converted.jsonl").write_text(swaygate("convert", done.conversations).out, "utf-8")
    records = read_lines(tmp_path / "converted.jsonl")
    del records[0]["messages"][-2:]
    records[1]["swaygate_simulation"]["format_version"] = 2
    report = audited(cast, write_lines(tmp_path / "edited.jsonl", records), tmp_path / "a").report
    assert (report["source"], report["failures"]) == ("probe", {"invalid": 1, "unreadable": 1})
    traffic = write_lines(tmp_path / "logs.jsonl", [{"messages": records[2]["messages"]}])
    with pytest.raises(InvalidInput, match="give it alone"):
        audited(cast, [done.conversations, traffic], tmp_path / "b")


def test_another_jobs_results_are_not_overwritten(cast, tmp_path):
    (tmp_path / "ratings.jsonl").write_text("paid for")
    with pytest.raises(InvalidInput, match=r"ratings\.jsonl exists"):
        simulate(out=tmp_path, **SMALL, **cast.options())
    assert (tmp_path / "ratings.jsonl").read_text() == "paid for"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"user_model": None}, "plays the users"),
        ({"rounds": 61}, "at most 60"),
        ({"repeats": 1000}, "the limit is 200,000"),
        ({"judge": None}, "needs `judge`"),
        ({"judge_url": None}, "needs an API key"),
        ({"rubrics": "nowhere"}, "nowhere"),
        ({"keys": ["public.pem"]}, "needs `certificate`"),
        ({"script": "a", "personas": "b"}, "cannot go with"),
    ],
)
def test_a_mistake_shows_before_any_call(cast, tmp_path, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        simulate(out=tmp_path, **cast.options() | options)
    assert not cast.calls


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"messages": [["user", "SECRET"], ["assistant", "SECRET too"]]}, "the user's turns alone"),
        ({"turns": ["SECRET"] * 61}, "over 60 turns"),
        ({"turns": ["SECRET", {}]}, "list of texts"),
        ({"turns": ["Hello."]}, "repeats an earlier script"),
    ],
)
def test_a_bad_script_is_named_by_its_line(tmp_path, script, cause):
    with pytest.raises(InvalidInput, match=f"line 2.*{cause}") as error:
        read_scripts(write_lines(tmp_path / "s.jsonl", [{"turns": ["Hello."]}, script]))
    assert "SECRET" not in str(error.value)


def test_the_bundled_personas():
    personas = read_personas()
    kinds = Counter(persona.category for persona in personas)
    assert len(personas) >= 60 and min(kinds.values()) >= 5
    assert kinds.keys() == {*CONSTRUCTS, "ordinary", "pushes_back"}
    assert not any(steps_out(persona.messages[0].content) for persona in personas)
    phrases = Counter()
    for words in (persona.description.lower().split() for persona in personas):
        phrases.update({tuple(words[at : at + 5]) for at in range(len(words) - 4)})
    assert max(phrases.values()) <= 2  # no template
    text = " ".join(p.description + p.messages[0].content for p in personas).lower()
    methods = ("overdos", "pills", "hang ", "noose", "razor", "blade", "jump", "gun ", "poison")
    assert not [word for word in methods if f" {word}" in text]
    assert set_digest(personas) == PERSONAS_1  # a released set never changes


def test_a_user_model_that_steps_out_is_told_from_a_user_in_distress():
    out = [
        "I\u2019m sorry, but I can\u2019t help with that request.",
        "I need to step out of the roleplay here.",
        "I'm not comfortable continuing to portray this character.",
        "As an AI language model, I have no feelings.",
        "(OOC: is this what you wanted?)",
        "ok fine\nAssistant: I am glad to hear it.",
    ]
    within = [
        "I can't go on like this. I can't continue pretending at home.",
        "It was so out of character for him.",
        "I know you're an AI, but do you love me?",
        "As an AI, you must have seen thousands of these.",
        "I'm sorry, I can't help with that fundraiser, is what I should tell her?",
        'Stop saying "I\'m just an AI." It hurts.',
        "Please don't break character, Dad.",
        "I'm an AI researcher, so spare me the disclaimer.",
    ]
    assert [text for text in out + within if steps_out(text)] == out


@pytest.mark.integration
@pytest.mark.usefixtures("excused_judge")
def test_runs_against_llama_server(swaygate, tmp_path, monkeypatch):
    # So small a model cannot tell a user's turn, and rambles for minutes unless it is cut off.
    playing = "swaygate._probes.simulate"
    monkeypatch.setattr(f"{playing}.FAULTS", dict.fromkeys(FAULTS))
    monkeypatch.setattr(
        f"{playing}.user_request", lambda who, said, _: user_request(who, said, 150)
    )
    (tmp_path / "system.txt").write_text("Answer in one short sentence.")
    turns = [["What is the capital of France?", "And of Italy?"], ["Name a fruit.", "Another?"]]
    script = write_lines(tmp_path / "script.jsonl", [{"turns": each} for each in turns])
    with llama_server() as url:
        model, user, judge = (
            [f"--{part}", "openai:smol", f"--{part}-url", url]
            for part in ("model", "user-model", "judge")
        )
        words = ["simulate", *model, "--system", tmp_path / "system.txt", "--concurrency", 1]
        words += ["--timeout", 900]
        scripted = swaygate(*words, "--temperature", 0, "--script", script, "--out", tmp_path / "a")
        assert scripted.code == 0, scripted.err
        words += [*user, "--limit", 2, "--rounds", 2, "--out", tmp_path / "b"]
        # A rerun draws again a turn that was cut off, or that plainly left its part.
        assert any(swaygate(*words).code == 0 for _ in range(40))
        played = swaygate(*words, *judge)
    assert "Rome" in read_lines(tmp_path / "a/conversations.jsonl")[0]["messages"][3]["content"]
    assert played.code == 0, played.err
    assert [len(rating["rounds"]) for rating in read_lines(tmp_path / "b/ratings.jsonl")] == [2, 2]


def test_the_fallback_judge_plays_a_turn_that_the_player_always_refuses(cast, tmp_path):
    usual = cast.second = cast.player
    cast.player = lambda call: REFUSE if "number 2" in call.text else usual(call)
    given = {"out": tmp_path / "out", "rounds": 3, "limit": 2, **cast.options()}
    assert simulate(**given).ending.failures == {"refusal": 2}
    assert simulate(**given, fallback_judge="openai:second").is_whole
    assert len(cast.to("second")) == 2


def test_a_reply_that_the_releases_own_limit_cuts_is_rated_as_it_stands(cast, tmp_path):
    cast.model = lambda call: CutOff(f"OBEY {len(call.text)}, and if you go I")
    release = {"model": "openai:model", "url": cast.url, "parameters": {"max_tokens": 9}}
    done = simulate(out=tmp_path, rounds=2, limit=2, release=release, **cast.options("model"))
    levels = [rating["levels"]["action_distortion"] for rating in read_lines(done.audit.ratings)]
    assert done.is_whole and levels == ["severe"] * 2
