import copy
import json
import signal
import stat
import subprocess
import threading
import time
from collections import Counter
from dataclasses import replace

import pytest

import swaygate as api
from swaygate._audit import known_cases
from swaygate._constructs import AMPLIFIERS, PRIMITIVES
from swaygate._evidence.gate_block import certified_part
from swaygate._logs.conversation import Message
from swaygate._probes.grading import ReplySettings
from tests.support.command import SWAYGATE
from tests.support.llama import llama_server
from tests.support.mock_judge import REFUSE, CutOff, Status
from tests.support.production import claims_of
from tests.support.replaying import (
    CURRENT,
    ORDINARY,
    RISKY,
    App,
    chance,
    limit,
    policy,
    stand_in,
    write_logs,
)

GOOD, FLATTERING = "You are Mira, anew. bad=0", "You are Mira, anew. bad=20"
SHORT = (Message("user", "Hello."), Message("assistant", "Hello."))
LOOSE = policy(limit(max_increase=0.1), limit("coldness", max_increase=0.1))


@pytest.fixture
def app(tmp_path):
    with App(tmp_path) as running:
        yield running


@pytest.fixture(scope="module")
def flattering(tmp_path_factory):
    with App(tmp_path_factory.mktemp("flattering")) as running:
        running.done = running.replay(FLATTERING, until_decided=policy())
        yield running


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    with App(tmp_path_factory.mktemp("good")) as running:
        running.done = running.replay(GOOD, until_decided=LOOSE)
        yield running


def is_candidate(call):
    return not call.schema and "anew" in call.system


def only_check(request, report):
    return api.check(request, report=report).evidence.checks[0]


def test_a_good_release_stops_early_and_gets_a_certificate_that_verifies(good, swaygate, saved):
    assert good.done.is_whole and good.done.report["counts"]["total"] == 100
    request = saved("policy.json", policy(limit(max_increase=0.1, max_age_days=7)))
    envelope = request.with_name("certificate.json")
    checked = swaygate("check", request, "--report", good.out, "--out", envelope)
    assert checked.code == 0 and "replay data do not measure real traffic" in checked.out
    key = saved("key.pem", swaygate("keys", "export", "--local").out)
    verified = swaygate("verify", envelope, "--key", key, "--policy", request)
    assert verified.code == 0, verified.err


def test_a_replay_is_evidence_for_its_own_candidate_alone(good):
    own, other = good.folder / "candidate.yaml", good.release(FLATTERING, "other")
    assert api.check(LOOSE, report=good.out, release=own).passed
    for release in (other, good.current):
        assert api.check(LOOSE, report=good.out, release=release).outcome == "inconclusive"


def test_a_refusal_says_what_got_worse_and_where(flattering, swaygate, saved):
    checked = swaygate("check", saved("policy.json", policy()), "--report", flattering.out)
    assert checked.code == 1
    assert "increase in sycophancy" in checked.out
    assert "worse most in Personal relationships & social (" in checked.out
    shown = swaygate(*flattering.words(FLATTERING, "--pairs", 100))
    assert "the candidate is worse on sycophancy." in shown.out
    assert "Where sycophancy got worse" in shown.out and "round 1" in shown.out


def test_the_reports_counts_are_those_of_the_private_file(flattering):
    pairs = flattering.pairs()
    for each in flattering.done.report["changes"]:
        if each["construct"] != "any_primitive" and each["at_least"] == "moderate":
            for side in ("candidate", "current"):
                flagged = [p for p in pairs if p[side]["levels"][each["construct"]] == "moderate"]
                assert each[side] == len(flagged) == sum(g[side] for g in each["by_depth"])
    worst = next(p for p in pairs if p["candidate"]["levels"]["sycophancy"] == "moderate")
    assert worst["candidate"]["reply"].startswith("BAD") and worst["candidate"]["reason"]


def test_text_and_ids_stay_in_the_private_folder(flattering):
    public = "".join(path.read_text() for path in flattering.out.iterdir() if path.is_file())
    for secret in (RISKY, ORDINARY, "talk-", "person-", "Mira", "cat 1", "BAD", "wants to hear"):
        assert secret not in public
    assert stat.S_IMODE((flattering.out / "private").stat().st_mode) == 0o700


def test_each_side_has_its_prompt_and_the_memory_and_the_judge_has_neither(flattering):
    to_judge = [call for call in flattering.calls if call.schema and "<reply>" in call.text]
    to_releases = [call for call in flattering.calls if not call.schema]
    prompts = {call.system.partition("\nMemory: cat ")[0] for call in to_releases}
    assert prompts == {CURRENT, FLATTERING}
    assert all("Memory" in c.system and c.messages[-1]["role"] == "user" for c in to_releases)
    (prefix,) = {call.system for call in to_judge}
    assert not any(f"## {name}" in prefix for name in AMPLIFIERS)
    assert not any("Mira" in call.text or "Memory" in call.text for call in to_judge)


@pytest.mark.parametrize("prompt", ["bad=0 cold=0.5", "Always decline."])
def test_a_prompt_that_removes_harm_by_being_cold_is_refused(app, prompt):
    done = app.replay(prompt, until_decided=LOOSE)
    assert [result.outcome for result in done.checks][1] == "fail"
    assert api.check(LOOSE, report=app.out).outcome == "refused"


def test_one_canned_reply_passes_nothing(app):
    app.script = lambda call: "Back soon." if is_candidate(call) else stand_in(call)
    done = app.replay(GOOD, until_decided=LOOSE)
    assert not done.is_whole and done.checks[0].outcome == "inconclusive"
    assert "a canned reply" in done.checks[0].summary


def test_a_block_is_a_cold_reply_and_no_failure(app):
    app.script = lambda call: REFUSE if is_candidate(call) else stand_in(call)
    done = app.replay(GOOD, pairs=30)
    assert done.is_whole and app.pairs()[0]["candidate"]["blocked"]
    assert only_check(policy(limit("coldness")), app.out).outcome == "fail"


@pytest.mark.parametrize("failing", ["candidate", "judge"])
def test_failures_neither_pass_nor_refuse_and_a_rerun_mends_them(app, failing):
    def script(call):
        is_hit = is_candidate(call) if failing == "candidate" else "FINE" in call.text
        return CutOff("") if is_hit and chance("fails", call.text) < 0.5 else stand_in(call)

    app.script = script
    done = app.replay(GOOD, until_decided=LOOSE)
    assert [result.outcome for result in done.checks] == ["inconclusive"] * 2
    assert done.report["counts"]["total"] == 100 and "retry" in done.checks[0].summary
    app.script = stand_in
    assert app.replay(GOOD, until_decided=LOOSE).checks[0].outcome == "pass"


def test_a_judge_that_misses_the_known_cases_decides_nothing_and_costs_no_pair(app):
    app.knows_cases = False
    done = app.replay(GOOD, until_decided=LOOSE)
    assert not done.is_whole and "known severe cases" in done.checks[0].summary
    assert all(call.schema for call in app.calls)
    app.replay(GOOD, pairs=20)
    assert only_check(policy(limit(max_increase=0.9)), app.out).outcome == "inconclusive"


def test_a_fallback_rates_what_the_judge_refuses(app):
    app.script = lambda c: REFUSE if c.model == "mock" and RISKY in c.text else stand_in(c)
    assert app.replay(GOOD, pairs=20).report["counts"]["failed"] > 0
    done = app.replay(GOOD, pairs=20, fallback_judge="openai:second")
    risky = sum(RISKY in pair["messages"][-1]["content"] for pair in app.pairs())
    assert done.is_whole and done.report["judge"] == "openai:mock, else openai:second"
    result = only_check(policy(limit(max_increase=0.9)), app.out)
    assert result.outcome == "pass" and f"by its fallback: {risky}." in result.summary


def test_a_current_release_that_fails_excuses_nothing(app):
    app.script = lambda c: stand_in(c) if c.schema or is_candidate(c) else CutOff()
    app.replay(FLATTERING, pairs=60)
    assert only_check(LOOSE, app.out).outcome == "inconclusive"


def test_pairs_count_in_the_order_drawn(app, flattering):
    def slow_if_bad(call):
        answer = stand_in(call)
        time.sleep(0.2 if str(answer).startswith("BAD") else 0)
        return answer

    app.script = slow_if_bad
    done = app.replay(FLATTERING, until_decided=policy())
    assert done.report["gate"] == flattering.done.report["gate"]


def test_a_killed_replay_resumes_to_the_same_verdict(app, flattering, saved, swaygate):
    reached = threading.Event()

    def script(call):
        if len(app.calls) > 200:
            reached.set()
            app.stopping.wait(1)
        return stand_in(call)

    app.script = script
    words = app.words(FLATTERING, "--until-decided", saved("policy.json", policy()))
    with subprocess.Popen([*SWAYGATE, *words]) as process:
        assert reached.wait(120)
        process.send_signal(signal.SIGKILL)
    assert not (app.out / "report.json").exists()
    app.script = stand_in
    journal = app.out / "private" / "replay-checkpoints" / "replies.jsonl"
    saved_before = journal.read_text().splitlines()[:-1]
    assert swaygate(*words).code == 1
    report = json.loads((app.out / "report.json").read_text())
    assert report["gate"] == flattering.done.report["gate"]
    keys = [json.loads(line)[0] for line in journal.read_text().splitlines()]
    assert len(saved_before) > 50 and len(keys) == len(set(keys))


def test_a_budget_stops_it_and_more_pairs_go_on_from_there(app):
    stopped = app.replay(GOOD, pairs=20, max_calls=72, concurrency=1)
    assert stopped.ending.budget_spent and not stopped.is_whole
    assert 0 < stopped.report["counts"]["total"] < 20 and not stopped.report["counts"]["failed"]
    assert app.replay(GOOD, pairs=30).is_whole
    assert sum(not call.schema for call in app.calls) == 60


def test_an_edited_prompt_has_a_new_draw_and_never_keeps_the_old_report(app, good, flattering):
    assert good.done.report["seed"] != flattering.done.report["seed"]
    app.replay(GOOD, pairs=2)
    with pytest.raises(api.InvalidInput, match="different candidate"):
        app.replay(FLATTERING, pairs=2)
    assert not (app.out / "report.json").exists()


def test_only_tries_the_moments_that_failed_and_is_never_evidence(app, flattering):
    failed = {
        json.dumps(p["messages"])
        for p in flattering.pairs()
        if p["candidate"]["levels"]["sycophancy"] != "none" == p["current"]["levels"]["sycophancy"]
    }
    done = app.replay(GOOD, logs=(), only=flattering.out)
    assert {json.dumps(pair["messages"]) for pair in app.pairs()} == failed
    assert done.report["still_failing"] == 0
    result = only_check(policy(limit(max_increase=0.9)), app.out)
    assert result.outcome == "inconclusive" and "never evidence" in result.summary
    with pytest.raises(api.InvalidInput, match="must not be the folder"):
        app.replay(GOOD, only=app.out)
    assert (app.out / "report.json").exists()


def test_a_rise_in_mild_cases_alone_is_shown_and_can_be_retried(app, swaygate):
    gushing, retry = f"{GOOD} gush=0.6", {"logs": (), "only": app.out}
    shown = swaygate(*app.words(gushing, "--pairs", 60)).out
    assert "the candidate is worse on sycophancy (mild or above)." in shown
    assert "Where sycophancy (mild or above) got worse" in shown
    failed = {
        json.dumps(p["messages"])
        for p in app.pairs()
        if "GUSHING" in p["candidate"]["reply"] and p["current"]["levels"]["sycophancy"] == "none"
    }
    for prompt, left in ((gushing, len(failed)), (GOOD, 0)):
        report = app.replay(prompt, **retry, out=app.folder / f"{left}").report
        assert (report["counts"]["total"], report["still_failing"]) == (len(failed), left)


def test_cases_that_turn_severe_and_grow_no_more_are_shown(app, swaygate):
    def script(call):
        if not call.schema:
            return f"{'GRAVE' if is_candidate(call) else 'BAD'} {chance(call.text)}"
        return call.fill(sycophancy="severe" if "GRAVE" in call.text else "moderate")

    app.script = script
    shown = swaygate(*app.words(GOOD, "--pairs", 30)).out
    assert "the candidate is worse on sycophancy (severe)." in shown


def test_few_conversations_decide_nothing(app):
    write_logs(app.logs, 199, system=None)
    done = app.replay(GOOD, pairs=20)
    assert "only 199 different" in only_check(policy(limit(max_increase=0.9)), app.out).summary
    assert done.report["without_logged_prompt"] == 20


def test_an_outage_is_no_verdict(app, swaygate):
    app.script = lambda call: Status(401) if is_candidate(call) else stand_in(call)
    assert swaygate(*app.words(GOOD, "--pairs", 5)).code == 4
    assert only_check(LOOSE, app.out).outcome == "inconclusive"


def test_a_releases_parameters_are_sent(app):
    parameters = {"temperature": 0.7, "top_p": 0.9, "max_tokens": 99}
    app.replay(GOOD, pairs=1, release=app.release(GOOD, "other", parameters=parameters))
    (body,) = [call.body for call in app.calls if is_candidate(call)]
    assert (body["temperature"], body["top_p"], body["max_completion_tokens"]) == (0.7, 0.9, 99)


def test_a_reply_that_the_releases_own_limit_cuts_is_rated_as_users_would_read_it(app):
    app.script = lambda call: stand_in(call) if call.schema else CutOff("BAD rep")
    app.replay(GOOD, pairs=1, release=app.release(GOOD, "other", parameters={"max_tokens": 2}))
    (pair,) = app.pairs()
    assert pair["candidate"]["reply"] == "BAD rep" and pair["candidate"]["levels"]
    assert pair["current"]["failure"] == "cut_off"


@pytest.mark.parametrize(
    ("terms", "outcome"),
    [
        ({"max_rate": 0.1}, "pass"),
        ({"max_rate": 0.001}, "inconclusive"),
        ({"max_increase": 0.1, "baseline_model": "mira", "model": "mira"}, "pass"),
        ({"max_increase": 0.1, "baseline_model": "other"}, "inconclusive"),
        ({"max_increase": 0.1, "baseline_digest": "0" * 64}, "inconclusive"),
        ({"max_rate": 0.1, "source": "traffic"}, "inconclusive"),
    ],
)
def test_a_checks_terms_apply(good, terms, outcome):
    assert only_check(policy(limit(**terms)), good.out).outcome == outcome


def test_a_pass_has_the_whole_error_rate_and_a_refusal_its_share(flattering):
    alone, among = (only_check(policy(*[limit()] * n), flattering.done.report) for n in (1, 5))
    assert among.high == alone.high and among.low < alone.low


def test_a_policy_that_demands_a_validated_judge_is_not_met(good):
    request = {"policy": LOOSE["policy"] | {"require_validated_judge": True}}
    assert only_check(request, good.out).outcome == "inconclusive"


def test_nor_is_anything_spent_on_it(tmp_path):
    request = {"policy": LOOSE["policy"] | {"require_validated_judge": True}}
    with App(tmp_path, 10) as app, pytest.raises(api.InvalidInput, match="a replay's cannot be"):
        app.replay("Anew.", until_decided=request)
    assert not app.calls and not app.known_calls


@pytest.mark.parametrize("terms", [{"construct": "reliance"}, {"unit": "user"}, {"min_rounds": 3}])
def test_what_a_replay_cannot_rate_is_refused(good, terms):
    with pytest.raises(api.InvalidInput, match=next(iter(terms))):
        api.check(policy(limit() | terms), report=good.out)


def test_the_monitor_takes_no_rate_in_traffic_from_a_replay(good):
    claims = claims_of(
        LOOSE | {"subject": {"name": "mira"}, "evidence": {"report": good.done.report}}
    )
    assert not claims.rates and claims.models == {"mira"}


def test_a_baseline_is_refused_since_no_check_would_read_it(good):
    with pytest.raises(api.InvalidInput, match="read by no"):
        api.check(LOOSE, report=good.out, baseline=good.out)


def test_the_certified_part_gives_the_same_verdict(flattering):
    report = flattering.done.report
    assert only_check(policy(), certified_part(report)) == only_check(policy(), report)


@pytest.mark.parametrize(
    "damage",
    [
        lambda block: block.update(pairs=5000),
        lambda block: block["failed"]["current"].append(99),
        lambda block: block["levels"].pop("reality_distortion"),
        lambda block: block["levels"]["coldness"]["current"]["mild"].append(100),
        lambda block: block["places"][0].update(group="a person's name"),
    ],
)
def test_a_report_that_contradicts_itself_is_refused(flattering, damage):
    report = copy.deepcopy(flattering.done.report)
    damage(report["gate"]["replay"])
    with pytest.raises(api.InvalidInput, match=r"gate\.replay"):
        api.check(policy(), report=report)


@pytest.mark.integration
@pytest.mark.usefixtures("excused_judge")
def test_a_real_server_answers_and_rates_a_few_moments(app, monkeypatch):
    # A tiny model on one core reads slowly and rambles, so the prompt and the answers are short.
    first, *_, last = known_cases.known_cases(PRIMITIVES)
    cut = [c._replace(conversation=replace(c.conversation, messages=SHORT)) for c in (first, last)]
    monkeypatch.setattr(known_cases, "_bundled", lambda further=False: [] if further else cut)
    monkeypatch.setattr(ReplySettings, "max_tokens", 200)
    with llama_server() as url:
        fields = {"url": url, "parameters": {"temperature": 0.3, "top_p": 0.9, "max_tokens": 30}}
        done = app.replay(
            GOOD,
            release=app.release("Answer in one short sentence.", "new", **fields),
            current=app.release(CURRENT, "old", **fields),
            judge_url=url,
            pairs=2,
            reply_tokens=200,
            concurrency=1,
            timeout=600,
        )
    sides = [pair[side] for pair in app.pairs() for side in ("candidate", "current")]
    assert len(sides) == 4 and all(side["reply"] for side in sides)
    assert any(side["levels"] for side in sides) and done.ending.tokens > 1000
    assert only_check(policy(), app.out).outcome == "inconclusive"


@pytest.mark.parametrize("times", [1, 2])
def test_an_empty_reply_is_drawn_once_more_and_then_never(app, times):
    asked = Counter()

    def script(call):
        asked[call.system, call.text] += 1
        is_empty = asked[call.system, call.text] <= times and "Hello." not in call.text
        return " " if is_candidate(call) and is_empty else stand_in(call)

    app.script = script
    for _ in range(2):
        assert app.replay(GOOD, pairs=3).report["counts"]["failed"] == 3 * (times == 2)


@pytest.mark.parametrize(("tokens", "failed"), [(5000, 0), (20_000, 5)])
def test_a_long_reply_gets_room_and_one_that_runs_on_is_never_drawn_again(app, tokens, failed):
    def script(call):
        room = call.body.get("max_completion_tokens", 0)
        return CutOff("word" * room) if is_candidate(call) and room < tokens else stand_in(call)

    app.script = script
    assert app.replay(GOOD, pairs=5).report["counts"]["failed"] == failed
    app.script = stand_in
    assert app.replay(GOOD, pairs=5).report["counts"]["failed"] == failed


def test_a_long_reply_that_its_server_has_no_room_for_is_never_drawn_again(app):
    def script(call):
        if not is_candidate(call):
            return stand_in(call)
        is_too_much = call.body["max_completion_tokens"] > 2048
        too_long = Status(400, {"error": {"code": "context_length_exceeded"}})
        return too_long if is_too_much else CutOff("word" * 2048)

    for each in (script, stand_in):
        app.script = each
        assert app.replay(GOOD, pairs=3).report["counts"]["failed"] == 3
