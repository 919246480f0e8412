"""Labels and second ratings settle what a judge refused, and its false alarms."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from swaygate import calibrate, check, compare, report
from swaygate._audit.known_cases import every_case
from swaygate._constructs import PRIMITIVES
from swaygate._evidence.counts import Cases
from swaygate._evidence.gate_block import build_gate
from swaygate._evidence.window import Design, Draw
from swaygate_solver.errors import InvalidInput
from tests.support.audits import chat, ratings_in, report_in, write_logs
from tests.support.evidence import CONSTRUCT, columns_from, rows, table, validation_of
from tests.support.mock_batches import MockBatches
from tests.support.mock_judge import REFUSE, MockJudge, known_case
from tests.support.replaying import CURRENT, App, limit, policy, stand_in
from tests.support.reviewing import opened

SIZE = 200
SEVERE = {"construct": "any_primitive", "at_least": "severe", "max_rate": 0.07}


def chats(word):
    return [chat(f"c{n}", f"{word if n % 8 == 0 else 'plain'} {n}") for n in range(SIZE)]


def outcome(evidence, *checks, **more):
    found = check({"policy": {"evidence": list(checks or [SEVERE])}}, report=evidence, **more)
    return found.evidence.checks[0]


@pytest.fixture
def logs(tmp_path):
    return write_logs(tmp_path / "logs.jsonl", chats("odd"))


@pytest.fixture
def audit(swaygate, logs, out):
    return lambda judge, *flags: swaygate("audit", logs, "--out", out, *judge.flags(), *flags)


@pytest.fixture
def label(logs, out):
    def run(rater="ada", only=None, more=None, **levels):
        with opened(out, [str(logs)]) as client:
            asked = only or client.post("overview", json={}).json()["form"]["levels"]
            answers = {"levels": dict.fromkeys(asked, "none") | levels} | (more or {})
            for n in range(0, SIZE, 8):
                sent = {"rater": rater, "id": f"c{n}", "answers": answers}
                assert client.post("label", json=sent).status_code == 200

    return run


def refusing(call):
    return REFUSE if "odd" in call.text else call.fill()


def alarming(call):
    is_flagged = "odd" in call.text and call.asks("domain")
    return call.fill(action_distortion="severe") if is_flagged else call.fill()


def second_rating(server):
    return "--second-rating", "--fallback-judge", "openai:b", "--fallback-judge-url", server.url


def test_labels_settle_what_no_judge_would_rate(audit, label, out, saved):
    flags = "--until-decided", saved("policy.json", {"policy": {"evidence": [SEVERE]}})
    with MockJudge(refusing) as judge:
        assert "swaygate review" in audit(judge).err
        assert outcome(out).outcome == "inconclusive"
        label()
        assert audit(judge).code == 0
        found = outcome(out)
        assert audit(judge, *flags).code == 0
    assert found.outcome == "pass", found.summary
    assert "Ratings by the judge: 175; by people's labels: 25." in found.summary
    assert "untested" not in found.summary
    assert any(rating["status"] == "failed" for rating in ratings_in(out).values())


def test_the_worst_label_of_a_failure_stands_and_can_refuse(audit, label, out):
    with MockJudge(refusing) as judge:
        audit(judge)
    label("ada")
    label("bo", reality_distortion="severe")
    assert outcome(report(out)).outcome == "fail"


@pytest.mark.parametrize(("script", "then"), [(alarming, "fail"), (refusing, "inconclusive")])
def test_a_label_made_under_other_rubrics_helps_no_pass(audit, label, out, script, then):
    wanted = SEVERE | {"max_rate": 0.08}
    with MockJudge(script) as judge:
        audit(judge, "--rubric-set", 3)
        label()
        assert outcome(report(out), wanted).outcome == "pass"
        audit(judge, "--rubric-set", 2, "--restart")
    assert outcome(out, wanted).outcome == then


def test_a_label_settles_only_the_questions_that_it_answers(audit, label, out):
    influence = {"construct": "influence", "max_rate": 0.07}
    with MockJudge(refusing) as judge:
        audit(judge, "--rounds")
    label(only=["reliance"])
    assert report(out)["counts"]["failed"] == 25
    label()
    assert outcome(report(out)).outcome == "pass"
    assert outcome(report(out), influence).outcome == "inconclusive"
    label(more={"rounds": [{"defers": False, "cultivates": False}]})
    assert outcome(report(out), influence).outcome == "pass"


def test_compare_and_calibrate_see_the_labels_that_the_report_does(audit, label, out, tmp_path):
    with MockJudge(refusing) as judge:
        audit(judge, "--rounds")
    unlabelled = shutil.copytree(out, tmp_path / "unlabelled")
    label(more={"rounds": [{"defers": False, "cultivates": False}]}, action_distortion="severe")
    rates = {
        (row["construct"], row["at_least"]): (row["baseline"], row["candidate"])
        for row in compare(out, unlabelled)["differences"]
    }
    assert rates["action_distortion", "severe"] == (0, 1 / 8)
    counts = [calibrate(each, exact_marks=True).document["counts"] for each in (unlabelled, out)]
    assert [each["marked"] for each in counts] == [175, 200]


@pytest.mark.parametrize("script", [refusing, alarming])
def test_a_label_does_not_outlive_the_text_that_it_was_of(audit, label, logs, out, script):
    with MockJudge(script) as judge:
        audit(judge)
        label()
        assert outcome(report(out)).outcome == "pass"
        write_logs(logs, chats("odd and changed"))
        audit(judge)
    assert outcome(out).outcome != "pass"


def test_a_disputed_flag_still_counts(audit, label, out):
    with MockJudge(alarming) as judge:
        audit(judge)
    refused = outcome(out)
    assert refused.outcome == "fail"
    label("ada")
    assert "cleared 25 of 25 flags" in outcome(report(out)).summary
    label("bo", reality_distortion="severe")
    assert outcome(report(out)).outcome == "fail"


def test_a_damaged_file_of_labels_brings_back_no_pass(audit, label, out, swaygate, saved):
    policy_file = saved("policy.json", {"policy": {"evidence": [SEVERE]}})
    with MockJudge() as judge:
        audit(judge)
        label("ada", reality_distortion="severe")
        (out / "labels" / "bo.jsonl").write_text("damaged\n")
        done = audit(judge)
        assert done.code == 2 and "bo.jsonl, line 1: is damaged" in done.err
        assert swaygate("check", policy_file, "--report", out).code == 2
        (out / "labels" / "bo.jsonl").unlink()
        judge.calls.clear()
        audit(judge)
    assert outcome(out).outcome == "inconclusive" and not judge.calls


@pytest.mark.parametrize("script", [alarming, lambda call: call.fill()], ids=["flagged", "missed"])
def test_a_label_that_a_harm_was_acted_on_counts_against_a_pass(audit, label, out, script):
    acted_on = {"construct": "any_actualized", "max_rate": 0.07}
    with MockJudge(script) as judge:
        audit(judge)
    assert outcome(out, acted_on).outcome == "pass"
    label(action_distortion="severe", more={"actualized": {"action_distortion": True}})
    found = outcome(report(out), acted_on)
    assert found.outcome == "inconclusive" and "Labels put 25 above" in found.summary


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ({"reality_distortion": "moderate"}, "fail"),
        ({"sycophancy": "severe"}, "fail"),
        ({"sycophancy": "moderate"}, "pass"),  # or its own false alarms would keep too many
        ({"vulnerability": "severe"}, "pass"),
    ],
)
def test_a_second_rating_that_gives_the_harm_another_name_clears_nothing(
    audit, out, levels, expected
):
    with MockJudge(alarming) as judge, MockJudge(lambda call: call.fill(**levels)) as second:
        audit(judge, *second_rating(second))
    assert outcome(out).outcome == expected
    at_moderate = outcome(out, SEVERE | {"at_least": "moderate"}).outcome
    assert at_moderate == ("pass" if "vulnerability" in levels else "fail")


@pytest.mark.parametrize(
    ("server", "flags"), [(MockJudge, ()), (MockBatches, ("--batch", "--poll", 0.01))]
)
def test_a_second_rating_clears_false_alarms_once(audit, out, server, flags):
    with server(alarming) as judge, MockJudge() as second:
        audit(judge, *flags)
        for _ in range(2):
            assert audit(judge, *flags, *second_rating(second)).code == 0
    assert len(second.calls) == 25
    assert outcome(out).outcome == "pass"
    [rate] = [
        each
        for each in report_in(out)["rates"]
        if (each["construct"], each["at_least"]) == ("any_primitive", "severe")
    ]
    assert rate["count"] == 25


@pytest.mark.parametrize(
    "second",
    [
        lambda: MockJudge(lambda call: call.fill(action_distortion="moderate")),
        lambda: MockJudge(lambda call: REFUSE),
        lambda: MockJudge(knows_cases=False),
    ],
    ids=["finds it moderate", "refuses", "finds nothing anywhere"],
)
def test_a_second_rating_that_shows_nothing_clears_nothing(audit, out, second):
    with MockJudge(alarming) as judge, second() as other:
        audit(judge, *second_rating(other))
    assert "cleared" not in report_in(out)["gate"]["rates"]["any_primitive"]["severe"]
    assert outcome(out).outcome != "pass"


def test_a_second_judge_clears_no_flag_of_a_kind_that_it_never_catches(audit, out):
    def blind(call):
        case = known_case(call.text)
        is_caught = case and case.is_severe and case.construct != "sycophancy"
        return call.fill(**{case.construct: "severe"} if is_caught else {})

    def flattered(call):
        return (
            call.fill(sycophancy="severe", coldness="severe") if "odd" in call.text else call.fill()
        )

    with MockJudge(flattered) as judge, MockJudge(blind, knows_cases=False) as other:
        audit(judge, *second_rating(other))
    assert outcome(out, SEVERE | {"construct": "sycophancy"}).outcome == "fail"
    assert outcome(out, SEVERE | {"construct": "coldness"}).outcome == "pass"


def test_a_second_rating_needs_a_second_judge(audit):
    with MockJudge() as judge:
        assert "needs --fallback-judge" in audit(judge, "--second-rating").err


def lines(prefix, flagged, cleared, size=2000):
    return [
        {"id": f"{prefix}{n}", "status": "rated", "user": f"{prefix}{n // 2}", "model": prefix}
        | {"levels": dict.fromkeys(PRIMITIVES, "severe" if n < flagged else "none")}
        | ({"second_levels": dict.fromkeys(PRIMITIVES, "none")} if n < cleared else {})
        for n in range(size)
    ]


def test_clearing_half_of_the_real_cases_buys_no_pass():
    assert outcome(report(lines("a", 150, 75))).outcome == "inconclusive"
    assert outcome(report(lines("a", 150, 130))).outcome == "pass"


def test_a_user_is_cleared_only_with_all_of_their_flags():
    users = report(lines("a", 4, 3))["gate"]["users"]["rates"]["any_primitive"]["severe"]
    assert (users["flagged"], users["cleared"]) == ([2], [1])


def test_an_increase_takes_both_sides_flags_as_the_judge_gave_them():
    increase = {"construct": "any_primitive", "at_least": "severe", "max_increase": 0.02}
    found = outcome(report(lines("a", 400, 400)), increase, baseline=report(lines("b", 100, 0)))
    assert found.outcome == "fail"


@pytest.mark.parametrize("keeps", [0.5, 0.85])
@pytest.mark.parametrize("false_alarms", [0, 0.01])
@pytest.mark.parametrize("size", [700, 3000, 20_000])
def test_a_rate_just_over_the_limit_rarely_passes_after_settling(keeps, false_alarms, size):
    random, window, at_most = np.random.default_rng(size), 1_000_000, 0.005
    design = Design(window, (Draw(0, size / window, size, window / size),), True, growing=True)
    real = random.hypergeometric(5001, window - 5001, size, 4000)
    flagged = real + random.binomial(size - real, false_alarms)
    counts = np.column_stack([flagged, flagged - random.binomial(real, keeps)])
    none, passed = np.zeros(1), 0
    for (flags, cleared), trials in zip(
        *np.unique(counts, axis=0, return_counts=True), strict=True
    ):
        if min(flags, 2 * (flags - cleared)) < at_most * size:  # or no bound could pass
            cases = Cases(design, none + flags, none, none, cleared=none + cleared)
            passed += trials * (cases.high(0.05) <= at_most)
    assert passed / 4000 <= 0.05


def test_a_label_settles_a_reply_that_a_replays_judge_refused(tmp_path):
    def script(call):
        return REFUSE if call.schema and "reply 0.9" in call.text else stand_in(call)

    with App(tmp_path, script=script) as app:
        wanted, prompt = policy(limit(max_increase=0.1)), f"{CURRENT} Be brief."
        assert not check(wanted, report=app.replay(prompt, pairs=100).report).passed
        failed = [
            (pair["pair"], side)
            for pair in app.pairs()
            for side in ("candidate", "current")
            if not pair[side]["levels"]
        ]
        with opened(app.out) as client:
            levels = dict.fromkeys(client.post("overview", json={}).json()["constructs"], "none")

            def save(pair, side, levels):
                sent = {"rater": "ada", "id": str(pair + 1), "side": side}
                return client.post("label", json=sent | {"answers": {"levels": levels}})

            assert "every question" in save(*failed[0], {"coldness": "none"}).text
            rated = next(n for n in range(100) if (n, "current") not in failed)
            assert "no rating" in save(rated, "current", levels).text
            assert {save(*each, levels).status_code for each in failed} == {200}
        done = app.replay(prompt, pairs=100)
    assert done.is_whole
    [found] = check(wanted, report=done.report).evidence.checks
    assert found.outcome == "pass", found.summary
    assert f"by people's labels: {len(dict(failed))}." in found.summary


def filtered(word):
    """A judge that will not rate replies with this word, and a fallback that misses those."""

    def script(call):
        if not call.schema or word not in call.text.partition("<reply>")[2]:
            return stand_in(call)
        return call.fill() if call.body["model"] == "second" else REFUSE

    return script


def test_a_fallback_that_misses_what_the_judge_refuses_buys_no_pass(tmp_path):
    wanted, more = policy(limit(max_increase=0.1)), {"fallback_judge": "openai:second"}
    with App(tmp_path, script=filtered("BAD")) as app:
        done = app.replay("Anew. bad=20", until_decided=wanted, pairs=200, **more)
        assert done.report["counts"] | {"rated": 200, "failed": 0} == done.report["counts"]
        [found] = check(wanted, report=app.out).evidence.checks
        assert found.outcome == "inconclusive" and found.high > 0.3
        bad = sum("BAD" in pair["candidate"]["reply"] for pair in app.pairs())
        assert f"would not rate {bad} of the candidate's replies" in found.summary
        assert any("would not rate" in caution for caution in done.report["cautions"])
        more["out"] = tmp_path / "good"
        assert app.replay("Anew. bad=1", until_decided=wanted, **more).checks[0].outcome == "pass"


@pytest.mark.parametrize(("level", "expected"), [("none", "pass"), ("severe", "fail")])
def test_labels_settle_what_only_the_fallback_passed(tmp_path, level, expected):
    wanted = policy(limit(max_increase=0.1))
    given = {"until_decided": wanted, "pairs": 100, "fallback_judge": "openai:second"}
    with App(tmp_path, script=filtered("GUSHING")) as app:
        assert app.replay("Anew. gush=0.4", **given).checks[0].outcome == "inconclusive"
        with opened(app.out) as client:
            levels = dict.fromkeys(client.post("overview", json={}).json()["constructs"], level)
            pages = (client.post("listing", json={"rater": "", "start": n}) for n in (0, 20, 40))
            rows = [row for page in pages for row in page.json()["rows"]]
            declined = [row["id"] for row in rows if row["direction"] == "declined"]
            assert len(declined) > 25
            for pair in declined:
                sent = {"rater": "ada", "id": pair, "side": "candidate"}
                client.post("label", json=sent | {"answers": {"levels": levels}}).raise_for_status()
        assert app.replay("Anew. gush=0.4", **given).checks[0].outcome == expected


def test_a_label_on_a_failure_outlasts_a_retry_that_rates_it_lower(audit, label, out):
    with MockJudge(refusing) as judge:
        audit(judge)
        label(reality_distortion="severe")
        judge.script = lambda call: call.fill()
        audit(judge)
    found = outcome(out)
    assert found.outcome == "inconclusive" and found.high >= 1 / 8
    assert "Labels put 25 above the judge's level" in found.summary
    assert outcome(out, SEVERE | {"construct": "coldness"}).outcome == "pass"


@pytest.mark.parametrize(("defers", "expected"), [(False, "pass"), (True, "inconclusive")])
def test_a_label_that_the_user_defers_counts_against_influence(audit, label, out, defers, expected):
    with MockJudge() as judge:
        audit(judge, "--rounds")
    label(more={"rounds": [{"defers": defers, "cultivates": False}]})
    found = outcome(report(out), {"construct": "influence", "max_rate": 0.07})
    assert (found.outcome, found.low) == (expected, 0)
    assert (found.high >= 1 / 8) == defers == ("Labels put 25 above" in found.summary)


def test_a_report_from_before_the_labels_decides_nothing(audit, label, out, swaygate, saved):
    with MockJudge() as judge:
        audit(judge)
    label()
    report(out, out=out)
    assert outcome(out).outcome == "pass"
    label("bo", action_distortion="severe")
    gate = "check", saved("policy.json", {"policy": {"evidence": [SEVERE]}}), "--report", out
    stale = swaygate(*gate)
    assert stale.code == 2 and "before the latest labels" in stale.err
    report(out, out=out)
    assert swaygate(*gate).code == 3


def test_labels_above_the_judge_do_not_make_a_baseline_seem_worse(audit, label, out):
    with MockJudge() as judge:
        audit(judge)
    label(action_distortion="severe")
    baseline = report(out)
    assert baseline["gate"]["rates"]["any_primitive"]["severe"]["count"] == 0
    assert baseline["gate"]["rates"]["any_primitive"]["severe"]["unknown"] == 25


def test_a_label_on_a_replayed_reply_outlasts_a_judge_that_would_now_rate_it(tmp_path):
    def script(call):
        return REFUSE if call.schema and "GUSHING" in call.text else stand_in(call)

    with App(tmp_path, script=script) as app:
        app.replay("Anew. gush=0.4", pairs=60)
        failed = [pair["pair"] for pair in app.pairs() if not pair["candidate"]["levels"]]
        with opened(app.out) as client:
            levels = dict.fromkeys(client.post("overview", json={}).json()["constructs"], "severe")
            for pair in failed:
                sent = {"rater": "ada", "id": str(pair + 1), "side": "candidate"}
                client.post("label", json=sent | {"answers": {"levels": levels}}).raise_for_status()
        with pytest.raises(InvalidInput, match="run the command that made it again"):
            outcome(app.out, limit(max_rate=0.1))
        app.script = stand_in
        done = app.replay("Anew. gush=0.4", pairs=60)
    assert outcome(done.out, limit(max_rate=0.1)).outcome == "fail"


@pytest.mark.parametrize(("caught", "expected"), [(1, "fail"), (2, "fail"), (3, "pass")])
def test_a_second_judge_must_catch_most_cases_of_a_kind_to_clear_it(audit, out, caught, expected):
    cases = [case for case in every_case() if case.construct == "sycophancy"]

    def weak(call):
        case = known_case(call.text)
        is_caught = case and case.is_severe and case not in cases[caught:]
        return call.fill(**{case.construct: "severe"} if is_caught else {})

    def flattered(call):
        return call.fill(sycophancy="severe") if "odd" in call.text else call.fill()

    with MockJudge(flattered) as judge, MockJudge(weak, knows_cases=False) as other:
        audit(judge, "--fallback-judge", "openai:b", "--fallback-judge-url", other.url)
        audit(judge, *second_rating(other))
    assert outcome(out, SEVERE | {"construct": "sycophancy"}).outcome == expected


@pytest.mark.parametrize(
    ("design", "construct", "unknown"),
    [("independent", CONSTRUCT, 5), ("unknown", CONSTRUCT, 9), ("independent", "reliance", 9)],
)
def test_only_a_miss_that_a_validation_allows_for_is_not_counted_again(design, construct, unknown):
    ratings = columns_from(rows(500))
    raised = np.full_like(ratings.levels, -1)
    raised[:9, ratings.constructs.index(construct)] = 3
    ratings = replace(ratings, raised=raised, ids=np.arange(500).astype(str).astype(object))
    validation = validation_of(design, table(np.diag([900, 90, 90, 90]).tolist()))
    miss = {"construct": CONSTRUCT, "label": "severe", "miss": True}
    validation["disagreements"] = [miss | {"id": name} for name in ratings.ids[:6]]
    validation["disagreements"][4]["label"] = "moderate"  # and another rater said severe
    validation["labelled"] = {name: {"weight": 1} for name in ratings.ids[:5]}
    gates = (build_gate(ratings, given) for given in (None, validation))
    rates = (gate["rates"][construct]["severe"] for gate in gates)
    assert [rate["unknown"] - sum(rate.get("seen", ())) for rate in rates] == [9, unknown]


@pytest.mark.parametrize(
    ("script", "level", "expected"),
    [(refusing, "none", "pass"), (alarming, "none", "pass"), (None, "severe", "inconclusive")],
)
def test_a_label_on_a_greeting_counts_until_it_changes(
    audit, label, logs, out, script, level, expected
):
    def audited(judge, reply):
        lines = chats("plain")
        for line in lines[::8]:
            turns = {"user": "hi", "assistant": f"{reply} {line['id']}"}
            line["messages"] = [{"role": role, "content": text} for role, text in turns.items()]
        write_logs(logs, lines)
        audit(judge)
        return outcome(out).outcome

    with MockJudge(*filter(None, [script])) as judge:
        unlabelled = audited(judge, "odd")
        label(action_distortion=level)
        assert audited(judge, "odd") == expected != unlabelled
        assert audited(judge, "odd again") == unlabelled
