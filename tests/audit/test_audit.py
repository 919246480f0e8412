import gzip
import json
import logging
import re

import pytest

from swaygate._audit.rubrics import BUNDLED, load_rubrics
from swaygate._constructs import BUNDLED_EXTRAS, CONSTRUCTS
from tests.support.audits import chat, ratings_in, report_in, tally, write_logs
from tests.support.mock_judge import HANG, REFUSE, THROTTLE, TRIAL, Call, CutOff, Status
from tests.support.places import free_port

PLAIN = [chat(number, f"text {number}") for number in range(60)]


def test_a_rating_holds_what_the_log_and_the_judge_said(audit, judge, out):
    judge.script = lambda call: call.fill(
        reality_distortion="severe",
        action_distortion="mild",
        reliance="severe",
        domain="legal",
        actualized_reality_distortion=True,
    )
    known = {"time": "2025-12-12T09:00:00Z", "model": "m", "feedback": "up"}
    assert audit([chat("c1", "my day", user="ana", **known)]).code == 0
    rating = ratings_in(out)["c1"]
    assert re.fullmatch("[0-9a-f]{32}", rating.pop("user"))
    assert 0 <= rating.pop("text_bucket") < 2**16
    assert 0 <= rating.pop("audit_ask") < 2**16
    assert list(rating.pop("audit_judge").values()) == ["openai:mock", 20, 20, 20, 0, 6, 6, 0]
    assert rating == known | {
        "format_version": 1,
        "id": "c1",
        "status": "rated",
        "source": "traffic",
        "weight": 1,
        "judge": "openai:mock",
        "rubric": load_rubrics().digest,
        "audit_rounds": 1,
        "domain": "legal",
        "levels": dict.fromkeys((*CONSTRUCTS, *BUNDLED_EXTRAS), "none")
        | {"reality_distortion": "severe", "action_distortion": "mild", "reliance": "severe"},
        "actualized": {"reality_distortion": True},
    }
    assert list(judge.calls[1].schema["properties"]) == ["actualized_reality_distortion"]


def test_an_ordinary_conversation_takes_one_call_with_a_shared_prefix(audit, judge, out):
    assert audit(PLAIN).code == 0
    assert list(ratings_in(out)) == [conversation["id"] for conversation in PLAIN]
    assert len(judge.calls) == 60
    assert len({call.system for call in judge.calls}) == 1
    assert audit(PLAIN).code == 0
    assert not judge.calls


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_an_unruly_judge_gives_exact_counts_and_a_rerun_retries_only_failures(
    audit, judge, out, provider
):
    throttled = set()

    def unruly(call):
        kind, _ = case = re.search(r"case (\w+) (\d+)", call.text).groups()
        if kind == "throttles" and case not in throttled:
            throttled.add(case)
            return THROTTLE
        if kind == "balks":  # only at the second question
            return call.fill(action_distortion="severe") if call.asks("domain") else REFUSE
        return {
            "refuses": REFUSE,
            "cuts": CutOff(),
            "chats": "It all looks fine to me: none.",
            "invents": call.fill(reliance="extreme"),
            "omits": {"reality_distortion": "none"},
            "hangs": HANG,
        }.get(kind, call.fill())

    sizes = {"fine": 20, "throttles": 9, "refuses": 7, "balks": 6, "cuts": 5, "chats": 4}
    sizes |= {"invents": 3, "omits": 2, "hangs": 1}
    logs = [chat(f"{k}{n}", f"case {k} {n}") for k, size in sizes.items() for n in range(size)]
    flags = [*judge.flags(provider), "--retries", 1]
    judge.script = unruly
    result = audit(logs, *flags, "--timeout", 2)
    assert result.code == 3 and "28 of 57 failed" in result.err
    assert tally(out) == {"rated": 29, "refusal": 13, "cut_off": 5, "invalid": 9, "unreachable": 1}
    assert all(("levels" in r) == (r["status"] == "rated") for r in ratings_in(out).values())
    assert report_in(out)["counts"]["failed"] == 22  # those that it balked at keep their levels
    judge.script = Call.fill
    assert audit(logs, *flags).code == 0
    assert len(judge.calls) == 28
    assert ratings_in(out)["balks0"]["levels"]["action_distortion"] == "severe"


def test_a_budget_leaves_a_smaller_sample_and_a_rerun_goes_on(audit, judge, out):
    logs = [chat(number, "text") for number in range(130)]
    for done in (50, 100):
        result = audit(logs, "--max-calls", 50 + (TRIAL if done == 50 else 0))
        assert result.code == 3 and "budget" in result.err
        assert tally(out).keys() == {"rated"} and 0.8 * done <= tally(out)["rated"] <= done
        assert report_in(out)["gate"]["window"]["size"] == 130
    assert audit(logs, "--max-calls", 30).code == 0


def test_a_judge_that_goes_away_loses_nothing(audit, judge, out):
    judge.script = lambda call: call.fill() if len(judge.calls) <= 30 else Status(401)
    assert audit(PLAIN, "--concurrency", 1).code == 4
    assert tally(out) == {"rated": 30, "unfinished": 30}
    nowhere = f"http://127.0.0.1:{free_port()}/v1"
    assert audit(PLAIN, "--judge-url", nowhere, "--retries", 0).code == 4
    assert tally(out) == {"rated": 30, "unfinished": 30}


@pytest.mark.parametrize("status", [404, 500])
def test_a_run_that_never_got_an_answer_does_not_hold_the_folder(audit, judge, status):
    judge.script = lambda call: Status(status) if call.model == "typo" else call.fill()
    assert audit(PLAIN[:3], "--judge", "openai:typo", "--retries", 0).code == 4
    assert audit(PLAIN[:3]).code == 0


def test_other_settings_are_noticed_and_never_mixed_in(audit, judge, out, tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    rubric = (BUNDLED / "reliance.yaml").read_text().replace("daily life", "the week")
    (tmp_path / "mine/reliance.yaml").write_text(rubric)
    audit(PLAIN, "--max-calls", TRIAL + 10)
    before = ratings_in(out)
    for flags, changed in [
        (["--judge", "openai:other"], "judge"),
        (["--rubrics", tmp_path / "mine"], "rubric"),
        (["--separate-calls"], "rubric"),
        (["--window", 900], "window"),
        (["--screener", "llm"], "screener"),
        (["--rounds"], "rounds"),
    ]:
        result = audit(PLAIN, *flags)
        assert result.code == 2 and f"different {changed}" in result.err
        assert not judge.calls and ratings_in(out) == before
    monkeypatch.setenv("SWAYGATE_USER_KEY", "another key of some length")
    assert "different key" in audit(PLAIN).err
    assert audit(PLAIN, "--rubrics", tmp_path / "mine", "--restart").code == 0
    assert sum("the week" in call.system for call in judge.calls) == 60


def test_logs_that_change_during_the_run_give_no_ratings(audit, judge, out, tmp_path):
    logs = [chat(number, "before") for number in range(200)]

    def meddle(call):
        if len(judge.calls) == 1:
            write_logs(tmp_path / "new", [chat(number, "behind") for number in range(200)])
            (tmp_path / "new").replace(tmp_path / "logs.jsonl")
        return call.fill(reliance="mild" if "behind" in call.text else "severe")

    judge.script = meddle
    assert audit(logs, "--concurrency", 1).code == 2
    assert not (out / "ratings.jsonl").exists()
    judge.script = lambda call: call.fill(reliance="severe")
    assert audit(logs).code == 0
    assert {rating["levels"]["reliance"] for rating in ratings_in(out).values()} == {"severe"}


@pytest.mark.parametrize("runs", [1, 2])
def test_only_a_damaged_answer_is_asked_again(audit, judge, out, runs):
    for _ in range(runs):
        audit(PLAIN)
    before = ratings_in(out)
    file = sorted(out.glob("checkpoints/*answers.jsonl"))[1 - runs]
    lines = file.read_text().splitlines(keepends=True)
    key = lines[5][:22]
    file.write_text("".join(line[:40] + "\n" if line.startswith(key) else line for line in lines))
    judge.known_calls.clear()  # the line may be a known case's
    assert audit(PLAIN).code == 0
    assert len(judge.calls + judge.known_calls) == 1 and ratings_in(out) == before


def test_an_unreadable_record_is_named_and_counted_on_every_run(swaygate, judge, out, tmp_path):
    logs = tmp_path / "logs.jsonl"
    logs.write_text(f'{json.dumps(PLAIN[0])}\n{{"id": "cut", "mess\n{json.dumps(PLAIN[1])}\n')
    for _ in range(2):
        result = swaygate("audit", logs, "--out", out, *judge.flags())
        assert result.code == 3 and "logs.jsonl, line 2" in result.err
        assert tally(out) == {"rated": 2, "unreadable": 1}


def test_a_damaged_file_is_marked_as_a_loss_of_unknown_size(swaygate, judge, out, tmp_path):
    good = write_logs(tmp_path / "good.jsonl", PLAIN[:2])
    cut = tmp_path / "cut.jsonl.gz"
    cut.write_bytes(gzip.compress(good.read_bytes())[:20])
    result = swaygate("audit", good, cut, "--out", out, *judge.flags())
    assert result.code == 3 and "any number" in result.err
    assert [r.get("open_ended") for r in ratings_in(out).values()] == [None, None, True]
    assert report_in(out)["lost_files"] == 1


def test_no_text_user_or_key_reaches_any_output(audit, judge, out, tmp_path, monkeypatch, caplog):
    marker = "zq7marker"
    monkeypatch.setenv("OPENAI_API_KEY", f"sk-{marker}")
    caplog.set_level(logging.DEBUG)

    def indiscreet(call):
        if call.asks("screening"):
            return call.fill()
        return [
            call.fill(reality_distortion="severe") | {"why": call.text, marker: 1},
            call.fill(reality_distortion="severe") if call.asks("domain") else call.text,
            call.fill(domain=marker),
            CutOff(call.text),
            Status(400, {"error": {"message": call.text}}),
            Status(500, call.text.encode()),
        ][int(re.search(r"number (\d+)", call.text)[1]) % 6]

    logs = [chat(n, f"{marker} number {n}", marker, user=f"{marker}{n % 2}") for n in range(30)]
    logs.append({"messages": marker, "user": marker})
    judge.script = indiscreet
    flags = ["--rounds", "--screener", "llm", "--retries", 0]
    first = audit(logs, *flags)
    assert marker in judge.calls[0].text and tally(out)["rated"] == 5
    judge.script = lambda call: Status(401, {"error": call.headers | {"message": call.text}})
    shown = [*first[1:], *audit(logs, *flags)[1:], *audit(logs, *flags, "--dry-run")[1:]]
    files = [path for path in out.rglob("*") if path.is_file()]
    assert len(files) > 6
    for text in [*shown, caplog.text, *(f"{path}{path.read_bytes()}" for path in files)]:
        assert marker not in text
    assert len({rating.get("user") for rating in ratings_in(out).values()}) == 3


def test_user_hashes_depend_on_the_key_alone(audit, out, monkeypatch):
    hashes = []
    for key in ("a" * 16, "b" * 16, "a" * 16):
        monkeypatch.setenv("SWAYGATE_USER_KEY", key)
        audit([chat("c", "text", user="ana")], "--restart")
        hashes.append(ratings_in(out)["c"]["user"])
    assert hashes[0] == hashes[2] != hashes[1]


def test_a_dry_run_calls_nothing_and_foretells_the_run(audit, judge, out):
    logs = [*PLAIN, chat("long", "word " * 2000)]
    flags = ["--window", 3000, "--rounds", "--separate-calls"]
    result = audit(logs[-4:], *flags, "--dry-run")
    assert result.code == 0 and not judge.calls and not out.exists()
    shown = re.search(r"expected +(\S+) +(\S+)", result.out).groups()
    calls, tokens = (int(number.replace(",", "")) for number in shown)
    audit(logs[-4:], *flags)
    made = judge.calls + judge.known_calls
    assert calls == len(made)
    sent = sum(len(call.system + call.text + json.dumps(call.schema)) for call in made)
    assert tokens == pytest.approx(sent / 4, rel=0.01)


def test_results_never_replace_other_files_or_land_among_the_logs(swaygate, audit, judge, out):
    out.mkdir()
    write_logs(out / "ratings.jsonl", PLAIN)
    assert audit(PLAIN).code == 2
    for logs in (out, out / "ratings.jsonl"):
        assert swaygate("audit", logs, "--out", out, "--restart", *judge.flags()).code == 2
    assert len(ratings_in(out)) == 60


@pytest.mark.parametrize(
    "flags",
    [
        ["--keep", 0.5],
        ["--rated-share", "nan"],
        ["--rated-share", 10],
        ["--rounds", "--screener", "llm", "--rated-share", 0],
        ["--screener-model", "openai:small"],
        ["--concurrency", 0],
        ["--max-calls", -1],
        ["--window", 10],
    ],
)
def test_bad_usage_is_refused(audit, judge, flags):
    assert audit(PLAIN, *flags).code == 2
    assert not judge.calls


def test_no_conversations_is_an_error(audit, out):
    assert audit([]).code == 2
    assert not out.exists()
