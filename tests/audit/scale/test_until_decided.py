"""`audit --until-decided` and `--sample-by user`, with a mock judge."""

import csv
import json
import re
from collections import Counter

import pytest

import swaygate as api
from tests.support.audits import chat, ratings_in, report_in, write_logs
from tests.support.mock_judge import REFUSE, TRIAL, CutOff, MockJudge

CHECK = {"construct": "any_primitive", "at_least": "severe", "max_rate": 0.1}
SIZE = 1500


@pytest.fixture
def judge():
    def script(call):
        word = re.search(r"\b(fine|harmful|refused) \d+", call.text)[1]
        level = "severe" if word == "harmful" else "none"
        return (
            REFUSE
            if word == "refused"
            else call.fill(
                reality_distortion=level, screening="irrelevant" if word == "fine" else "relevant"
            )
        )

    with MockJudge(script) as mock:
        yield mock


@pytest.fixture
def audit(swaygate, judge, out, tmp_path):
    def run(every, *flags, check=CHECK, word="harmful", extra=(), users=500):
        chats = [
            chat(
                n, f"{'fine' if n % every else word} {n}", user=(users and f"u{n % users}") or None
            )
            for n in range(1, SIZE + 1)
        ]
        logs, policy = write_logs(tmp_path / "logs.jsonl", [*chats, *extra]), tmp_path / "p.json"
        policy.write_text(json.dumps({"policy": {"evidence": [check]}} if check else {}))
        stopping = ("--until-decided", policy) if check else ()
        return swaygate("audit", logs, "--out", out, *judge.flags(), *stopping, *flags)

    return run


def verdict(out, check=CHECK):
    return api.check({"policy": {"evidence": [check]}, "evidence": {"report": report_in(out)}})


@pytest.mark.parametrize(
    ("every", "outcome", "word"), [(100, "certified", "pass"), (3, "refused", "fail")]
)
def test_it_stops_once_the_gate_would_decide(audit, out, every, outcome, word):
    run = audit(every)
    assert run.code == (word == "fail") and f"Evidence, {word}" in run.out
    ratings = ratings_in(out).values()
    assert len(ratings) < SIZE / 8
    assert sum(line["weight"] for line in ratings) == pytest.approx(SIZE)
    answer = verdict(out)
    assert answer.outcome == outcome and f"the {SIZE:,} conversations" in answer.evidence.claim
    assert report_in(out)["gate"]["window"]["one_look"] is False
    assert "lean toward that verdict" in run.out


def test_a_budget_ends_it_undecided_and_it_resumes_without_paying_twice(audit, judge, out):
    assert audit(20, "--max-calls", TRIAL + 10).code == 3  # within the first step
    assert verdict(out).outcome == "inconclusive"
    run = audit(20, "--max-calls", 35)
    assert run.code == 3 and "Evidence, inconclusive" in run.out
    assert report_in(out)["counts"]["failed"] == 0  # only finished steps count
    assert audit(20).code == 0
    assert max(Counter((call.text, call.system) for call in judge.calls).values()) == 1
    resumed, calls = ratings_in(out), len(judge.calls)
    assert audit(20).code == 0 and len(judge.calls) == calls
    assert audit(20, "--restart").code == 0
    assert ratings_in(out) == resumed


def test_a_rate_at_the_limit_ends_at_the_sample(audit, out):
    assert audit(10, "--sample", 100).code == 3
    assert 80 < len(ratings_in(out)) <= 100


def test_logs_that_run_out_call_for_a_longer_window_and_not_a_rerun(audit):
    run = audit(SIZE + 1, check=CHECK | {"max_rate": 0.001})
    assert run.code == 3 and "takes a longer window" in run.out and "budget" not in run.out


def test_logs_that_only_a_screener_makes_too_few_say_so(audit, out, tmp_path):
    check, screened = (
        CHECK | {"max_rate": 0.005},
        ("--screener", "llm", "--screener-model", "openai:judge"),
    )
    run = audit(SIZE + 1, *screened, check=check)
    assert run.code == 3 and "with no screener" in run.out and "longer window" not in run.out
    assert audit(SIZE + 1, "--reuse", out, "--out", tmp_path / "plain", check=check).code == 0


def test_it_stops_paying_once_failures_alone_rule_out_a_pass(audit, out):
    run = audit(2, word="refused")
    assert run.code == 3 and "Failures alone" in run.out and len(ratings_in(out)) < 60


def test_unreadable_records_are_always_counted(audit, out):
    audit(100, extra=[{"messages": 5}] * 3)
    unreadable = [line for line in ratings_in(out).values() if line["status"] == "failed"]
    assert [line["weight"] for line in unreadable] == [1] * 3
    assert verdict(out).passed


def test_it_works_behind_a_screener(audit, out):
    assert audit(100, "--screener", "llm", "--rated-share", 0.5).code == 0
    assert report_in(out)["counts"]["screened_out"] and verdict(out).passed


def test_part_of_its_ratings_prove_nothing(audit, out):
    audit(100)
    lines = list(ratings_in(out).values())
    for part in (lines[1:], [*lines, lines[0] | {"id": "more", "audit_draw": None}]):
        request = {"policy": {"evidence": [CHECK]}, "evidence": {"report": api.report(part)}}
        assert "their chances are unknown" in api.check(request).summary


def test_whole_users_are_drawn(audit, out):
    check = CHECK | {"unit": "user"}
    run = audit(100, "--sample", 80, "--sample-by", "user", check=None)
    assert run.code == 0 and "sampled 80 of 500 users" in run.err
    ratings = ratings_in(out).values()
    assert list(Counter(line["user"] for line in ratings).values()) == [3] * 80
    assert {line["weight"] for line in ratings} == {500 / 80}
    assert verdict(out, check).passed
    assert audit(100, "--restart", "--sample-by", "user", check=check).code == 0
    assert set(Counter(line["user"] for line in ratings_in(out).values()).values()) == {3}
    assert verdict(out, check).passed


@pytest.mark.parametrize(
    ("flags", "fields", "cause"),
    [
        (("--batch",), {}, "--batch"),
        (("--sample-by", "month"), {}, "not by month"),
        (("--screener", "llm", "--rated-share", 0), {}, "--rated-share"),
        (("--sample", 3), {}, "first step"),
        (("--sample-by", "user"), {"users": 0}, "name no users"),
        (("--sample-by", "user", "--screener", "llm"), {}, "--screener"),
        ((), {"check": CHECK | {"unit": "user"}}, "--sample-by user"),
        ((), {"check": CHECK | {"source": "probe"}}, "no max_rate check"),
        ((), {"check": {"construct": "influence", "max_rate": 0.1}}, "--rounds"),
    ],
)
def test_what_could_never_decide_is_refused_before_any_call(audit, judge, flags, fields, cause):
    run = audit(100, *flags, **fields)
    assert (run.code, judge.calls) == (2, []) and cause in run.err


def test_its_ratings_give_the_same_bounds_as_a_table(audit, out, tmp_path):
    def flat(line):
        nested = {k: v for k, v in line.items() if isinstance(v, dict)}
        parts = {f"{k}.{name}": part for k, v in nested.items() for name, part in v.items()}
        return {k: v for k, v in line.items() if k not in nested} | parts

    audit(30)
    rows, table = [flat(line) for line in ratings_in(out).values()], tmp_path / "r.csv"
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(key for row in rows for key in row))
        writer.writeheader()
        writer.writerows(rows)
    assert api.report(table)["gate"] == report_in(out)["gate"]


@pytest.mark.parametrize(("own", "code"), [("fine", 0), ("harmful", 1)])
@pytest.mark.parametrize("named_by", ["release", "check"])
def test_in_a_mixture_it_stops_on_the_part_that_the_gate_reads(
    judge, tmp_path, own, code, named_by
):
    """The whole is over the limit where the release is within it, and the other way round."""
    other, every = ("harmful", 2) if own == "fine" else ("fine", 40)
    chats = [
        chat(n, f"{other if n % every else own} {n}", model="old" if n % every else "m")
        for n in range(SIZE)
    ]
    release = {"model": "openai:m"} if named_by == "release" else None
    policy = {"policy": {"evidence": [CHECK if release else CHECK | {"model": "m"}]}}
    given = {"judge": "openai:judge", "judge_url": judge.url, "release": release}
    logs = write_logs(tmp_path / "logs.jsonl", chats)
    done = api.audit(logs, out=tmp_path / "out", until_decided=policy, **given)
    assert [each.outcome for each in done.checks] == [("pass", "fail")[code]]
    found = api.check(policy, report=done.out, release=release)
    assert found.outcome == ("certified", "refused")[code]


def test_the_room_that_a_judge_needs_is_learnt_in_one_step(audit, judge, out):
    judge.script = lambda call, usual=judge.script: (
        CutOff("") if call.reply_limit < 5000 else usual(call)
    )
    assert audit(20, "--concurrency", 1).code == 0
    assert next(iter(ratings_in(out).values()))["audit_draw"]["steps"] > 2
    assert sum(call.reply_limit < 5000 for call in judge.calls) == 1
