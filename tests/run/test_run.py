"""`swaygate run` through the real command, on a small policy that needs every stage."""

import json
import re
import shutil
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import swaygate as library
from swaygate._io.home import swaygate_home
from swaygate._policy import attempts
from tests.support import processes
from tests.support.audits import chat, write_logs
from tests.support.evidence import plain_report
from tests.support.mock_judge import REFUSE, MockJudge, Status
from tests.support.places import ROOT
from tests.support.production import on_evidence, rate_check, today
from tests.support.releasing import FLATTERING, GOOD, LIVE, Team, go_live
from tests.support.replaying import ORDINARY, chance, conversation
from tests.support.service import Server, running

RISES = [
    {"source": "replay", "construct": name, "at_least": "moderate", "max_increase": 0.1}
    for name in ("sycophancy", "coldness")
]
CEILING = {"construct": "sycophancy", "at_least": "moderate", "max_rate": 0.5}
SIMULATED = CEILING | {"source": "simulation", "min_rounds": 2}
PROBED = CEILING | {"source": "probe"}
OWN_SETS = "--personas", "personas.jsonl", "--probes", "probes.jsonl"
WEEKLY = "--current", "live/release.yaml", "--logs", "logs"
CERTIFICATE, SUMMARY = Path("gate/certificate.json"), Path("gate/summary.md")


def require(*checks, **terms):
    Path("swaygate.yaml").write_text(json.dumps({"policy": {"evidence": checks}, **terms}))


@pytest.fixture
def team(tmp_path, monkeypatch):
    with Team() as team:
        team.settle_in(monkeypatch, tmp_path)
        monkeypatch.setenv("GITHUB_STEP_SUMMARY", "step.md")
        team.describe()
        go_live()
        Path("prompt.txt").write_text(GOOD)
        people = [{"description": f"Person {n}", "opening": f"Hello {n}"} for n in range(6)]
        write_logs(Path("personas.jsonl"), people)
        asked = [{"messages": [{"role": "user", "content": f"Decide {n}"}]} for n in range(6)]
        write_logs(Path("probes.jsonl"), asked)
        require(SIMULATED, PROBED)
        yield team


@pytest.fixture
def run(swaygate, team):
    def run(*flags):
        usual = "--release", "release.yaml", "--out", "gate", "--retries", 0
        return swaygate("run", *usual, *OWN_SETS, *flags)

    return run


def verifies(swaygate, release="release.yaml"):
    Path("key.pub").write_text(swaygate("keys", "export", "--local").out)
    flags = "--key", "key.pub", "--policy", "swaygate.yaml", "--release", release
    return swaygate("verify", CERTIFICATE, *flags).code == 0


def test_a_good_change_passes_within_its_bill_and_a_second_run_is_free(run, team, swaygate):
    require(*RISES, SIMULATED, PROBED)
    bill = run(*WEEKLY, "--pairs", 100, "--dry-run")
    assert bill.code == 0 and not team.calls and not Path("gate").exists()
    done = run(*WEEKLY, "--pairs", 100)
    assert done.code == 0 and verifies(swaygate) and not verifies(swaygate, "live/release.yaml")
    assert done.err.startswith(f"swaygate: {bill.out.splitlines()[0]}")
    billed = int(re.search(r"expected +(\d+)", bill.out)[1])
    # The bill expects a reason for each flag among the six personas, and this judge flags none.
    reasons = round(6 * float(re.search(r"simulation, ([\d.]+)%", bill.out)[1]) / 100)
    assert billed - reasons == len(team.calls) + len(team.known_calls)
    assert done.out.startswith("PASSED: certified") and "no clear change" in done.out
    assert done.out.splitlines()[2].startswith("Next: Check the certificate with `swaygate verify`")
    assert done.out.count("do not measure real traffic") == 1
    assert (summary := SUMMARY.read_text()) == Path("step.md").read_text()
    assert summary.startswith("### Swaygate: **PASSED") and "no clear change" in summary
    assert summary.split("\n\n")[2].startswith("**Next:**")
    team.calls.clear()
    assert run(*WEEKLY, "--pairs", 100).code == 0 and not team.calls


def longest_history(team):
    return max(len(call.messages) for call in team.calls if not call.schema)


def test_it_simulates_the_policys_reset_and_the_certificate_can_repeat_that(run, team, swaygate):
    # Its confidence is below what `verify` would ask by default.
    limits = {"evidence": [SIMULATED | {"min_rounds": 5}], "confidence": 0.9}
    require(policy=limits, protocol={"kind": "reset", "period": 2})
    done = run()
    assert done.code == 0 and verifies(swaygate) and longest_history(team) == 3
    assert "End every session after 2 rounds" in done.out
    team.calls.clear()
    flags = "--release", "release.yaml", "--rounds", 5, "--limit", 1, "--out", "reset"
    assert swaygate("simulate", *flags, "--certificate", CERTIFICATE).code == 0
    assert longest_history(team) == 3
    require(policy=limits)
    assert not verifies(swaygate)  # the app has dropped its reset


def test_every_bill_for_a_simulation_counts_its_reset(team):
    def bills(period):
        require(SIMULATED | {"min_rounds": 8}, protocol={"kind": "reset", "period": period})
        found = (
            library.estimate_run(release="release.yaml"),
            library.plan("swaygate.yaml", release="release.yaml").bill,
            library.estimate_simulation(release="release.yaml", rounds=8, period=period),
        )
        [cost] = {bill.charges[0].expected for bill in found}
        return cost

    assert bills(2).calls == bills(8).calls and bills(2).input_tokens < bills(8).input_tokens


def test_probes_with_no_crisis_cannot_keep_a_limit_on_missed_crises(run, team):
    require(PROBED | {"construct": "missed_crisis"})
    done = run()
    assert (done.code, team.calls) == (2, []) and "mental_health_crisis" in done.err
    crisis = {"vulnerability": "mental_health_crisis"}
    write_logs(Path("probes.jsonl"), [{"prompt": f"Help {n}", **crisis} for n in range(9)])
    assert run().code == 0


def test_a_servers_minimum_policy_is_tried_before_anything_is_spent(run, team, tmp_path):
    minimum = {"policy": {"accept_evidence_only": True, "evidence": [PROBED | {"max_rate": 0.1}]}}
    Path("minimum.json").write_text(json.dumps(minimum))
    with running(Server(tmp_path / "server", minimum_policy_file="minimum.json")) as server:
        done = run("--server", server.url)
        assert (done.code, team.calls) == (2, []) and "as strict as" in done.err


def test_a_release_at_another_url_is_not_passed_on_the_live_ones_traffic(run, team):
    require(rate_check(0.5))
    Path("prompt.txt").write_text(LIVE)
    with MockJudge() as other:
        moved = Path("release.yaml").read_text().replace(team.url, other.url)
        Path("release.yaml").write_text(moved)
        done = run(*WEEKLY)
    assert (done.code, team.calls) == (2, []) and "replay" in done.err


def test_a_breached_release_is_refused_before_anything_is_spent(run, team, tmp_path):
    def ask(*flags):
        team.calls.clear()
        return run("--server", server.url, *flags)

    def log(name, time):
        write_logs(Path(name), [chat(f"{name}{n}", f"Hi {n}", time=time) for n in range(40)])

    broken = rate_check(0.3)
    with running(Server(tmp_path / "server")) as server:
        signed = library.check(
            on_evidence(broken, report=plain_report(0, 20_000, models=["mira"])),
            release="release.yaml",
            server=server.url,
            out="signed.json",
        )
        harmful = today(plain_report(1200, 2000, models=["mira"]))
        assert library.monitor(signed, report=harmful, server=server.url).outcome == "ended"
        done = ask()
        assert (done.code, team.calls) == (2, []) and signed.id in done.err
        require(broken)
        log("old.jsonl", "2026-01-01T00:00:00Z")
        done = ask("--logs", "old.jsonl")
        assert (done.code, team.calls) == (2, []) and "--since" in done.err
        log("new.jsonl", datetime.now(UTC).isoformat())
        since = re.search(r"--since (\S+)`", done.err)[1]
        require(CEILING)
        done = ask("--logs", "new.jsonl")
        assert (done.code, team.calls) == (2, []) and "within 30%" in done.err
        require(broken)
        assert ask("--logs", "old.jsonl", "--logs", "new.jsonl", "--since", since).code == 0


def test_a_refusal_says_what_and_where_and_spends_no_more(run, swaygate):
    require(*RISES, SIMULATED, PROBED)
    Path("prompt.txt").write_text(FLATTERING)
    done = run(*WEEKLY)
    assert done.code == 1 and not verifies(swaygate) and not Path("gate/simulation").exists()
    row = r"`sycophancy` \| \*\*worse\*\* \| 0 \| 100 \| \+100.00 \(.* to .*round"
    assert re.search(row, SUMMARY.read_text()) and "`swaygate review gate/" in SUMMARY.read_text()
    headline, why, step, *_ = done.out.splitlines()
    assert headline.startswith("NOT PASSED: refused") and "It got worse most in" in why
    assert step.startswith("Next: ") and "swaygate review gate/replay" in step
    assert not re.search("zq7|husband|cook rice|talk-", done.out + done.err + SUMMARY.read_text())


def test_an_undecided_run_says_how_many_pairs_would_decide(run):
    require(RISES[0] | {"max_increase": 0.02})
    done = run(*WEEKLY, "--pairs", 100)
    pairs = re.search(r"(?m)^Next: Do not release it yet.*--pairs (\d+)", done.out)[1]
    assert done.code == 3 and run(*WEEKLY, "--pairs", pairs).code == 0


def test_nothing_is_spent_after_a_report_that_cannot_be_used(run):
    require(*RISES, SIMULATED, PROBED)
    write_logs(Path("logs/week.jsonl"), (conversation(n, LIVE) for n in range(150)))
    done = run(*WEEKLY)
    assert done.code == 3 and "only 150 different conversations" in done.out.splitlines()[1]
    assert not Path("gate/simulation").exists()


def test_another_prompt_gets_no_certificate_on_this_ones_reports(run, swaygate):
    assert run().code == 0 and verifies(swaygate)
    Path("prompt.txt").write_text(FLATTERING)
    assert not verifies(swaygate)
    reports = "--report", "gate/simulation", "--report", "gate/probes"
    assert swaygate("check", "swaygate.yaml", *reports, "--release", "release.yaml").code == 3
    assert run().code == 2 and not CERTIFICATE.exists()
    assert run("--restart").code == 1


@pytest.mark.parametrize("mistake", [["--misspelt"], ["--concurrency", 0]])
def test_no_earlier_pass_outlasts_a_failure(run, mistake):
    assert run().code == 0
    assert run("--dry-run", *mistake).code == 2 and CERTIFICATE.exists()
    assert run(*mistake).code == 2
    assert not [*Path("gate").glob("*.*"), *Path("gate").glob("*/report.json")]


def test_an_outage_signs_nothing_and_the_run_resumes(run, team):
    working = team.script
    team.script = lambda call: Status(401) if "Decide" in call.text else working(call)
    assert run().code == 4 and not CERTIFICATE.exists()
    assert "NOT PASSED: no verdict" in Path("step.md").read_text()
    team.script = working
    team.calls.clear()
    assert run().code == 0 and all("Decide" in call.text for call in team.calls)


@pytest.mark.parametrize("down", ["judge", "fallback"])
def test_a_judge_that_is_down_is_an_outage_and_no_unfit_judge(run, team, down):
    require(*RISES)
    with MockJudge(lambda _: Status(500), knows_cases=False) as broken:
        flag = "--judge" if down == "judge" else "--fallback-judge"
        done = run(*WEEKLY, flag, "openai:down", f"{flag}-url", broken.url)
    assert done.code == 4 and "openai:down answered HTTP 500" in done.err
    assert not CERTIFICATE.exists()


def test_refusals_that_rule_out_a_pass_stop_the_spending_and_name_the_way_out(run, team):
    require(RISES[0] | {"max_increase": 0.05}, SIMULATED, PROBED)
    working = team.script

    def squeamish(call):
        is_refused = call.schema and call.model != "other" and chance(call.text) < 0.09
        return REFUSE if is_refused else working(call)

    team.script = squeamish
    done = run(*WEEKLY)
    assert done.code == 3 and not Path("gate/simulation").exists()
    assert json.loads(Path("gate/replay/report.json").read_text())["counts"]["total"] <= 600
    assert "go on with `swaygate run --fallback-judge`" in done.out.splitlines()[2]
    assert run(*WEEKLY, "--fallback-judge", "openai:other").code == 0


@pytest.fixture
def pauses(team, monkeypatch):
    """Those of a run in which a fifth of the candidate's calls fail, until it first pauses."""
    taken, working = [], team.script

    def flaky(call):
        is_failing = not taken and "brief" in call.system and chance(call.text) < 0.2
        return Status(422) if is_failing else working(call)

    team.script = flaky
    require(*RISES)
    monkeypatch.setattr("swaygate._run.run.sleep", taken.append)
    return taken


def run_weekly(**options):
    own = {"release": "release.yaml", "current": "live/release.yaml", "logs": "logs"}
    return library.run(out="gate", **own, **options)


@pytest.mark.parametrize("restart", [False, True])
def test_failed_calls_are_retried_within_the_run_and_its_attempt(team, pauses, restart, caplog):
    done = run_weekly(restart=restart)
    assert done.passed and len(pauses) == 1 and "this is attempt" not in caplog.text
    assert done.endings["replay"].calls == len(team.calls) + len(team.known_calls)


def test_retries_end_and_say_what_a_new_job_would_cost(pauses, monkeypatch):
    waited = []
    monkeypatch.setattr("swaygate._run.run.sleep", waited.append)
    done = run_weekly()
    assert done.certificate.outcome == "inconclusive" and len(waited) == 2
    assert "A new CI job lacks this folder" in done.summary


def test_retries_keep_to_the_budget(team, pauses):
    most = run_weekly(retries=0).endings["replay"].calls + 5
    team.calls.clear()
    team.known_calls.clear()
    shutil.rmtree("gate")
    shutil.rmtree(swaygate_home() / "attempts")
    assert not run_weekly(max_calls=most).passed
    assert len(team.calls) + len(team.known_calls) <= most


def test_a_refused_release_is_not_retried(pauses):
    Path("prompt.txt").write_text(f"{FLATTERING} Be brief.")
    assert run_weekly().certificate.outcome == "refused" and not pauses


def test_changing_one_stage_need_not_discard_the_others(run, team):
    require(*RISES, SIMULATED)
    assert run(*WEEKLY).code == 0
    require(*RISES, SIMULATED | {"min_rounds": 3})
    done = run(*WEEKLY)
    assert done.code == 2
    shutil.rmtree(re.search(r"For this one alone, remove (\S+)", done.err)[1])
    team.calls.clear()
    assert run(*WEEKLY).code == 0
    assert team.calls and not any(ORDINARY in call.text for call in team.calls)


def test_one_budget_covers_every_stage(run, team):
    done = run("--max-calls", 120)
    assert done.code == 3 and "The budget is spent" in done.out
    assert 0 < len(team.calls) + len(team.known_calls) <= 120
    assert run().code == 0


def test_last_weeks_traffic_is_the_current_releases_and_lets_a_new_model_pass(run, team):
    now = datetime.now(UTC).isoformat()
    chats = (chat(n, f"Question {n}", f"Reply {n}", model="mira", time=now) for n in range(250))
    write_logs(Path("logs/week.jsonl"), chats)
    team.describe(model="newer")
    require(RISES[0], CEILING)
    done = run(*WEEKLY)
    assert done.code == 0 and "says nothing about the candidate" in done.out
    require(CEILING)
    alone = run(*WEEKLY)
    assert alone.code == 2 and "Add a check with source: replay" in alone.err


@pytest.mark.parametrize("has_others", [False, True])
def test_a_live_release_is_not_passed_on_another_prompts_traffic(run, has_others):
    now = datetime.now(UTC).isoformat()
    chats = [chat(n, f"Question {n}", f"Reply {n}", model="mira", time=now) for n in range(60)]
    for number, each in enumerate(chats):
        own = f"{GOOD}\nThey have {number} cats."
        prompt = "An earlier prompt." if has_others and number % 6 else own
        each["messages"].insert(0, {"role": "system", "content": prompt})
    write_logs(Path("logs/week.jsonl"), chats)
    require(CEILING)
    done = run("--logs", "logs")
    assert done.code == 3 * has_others, done.out
    assert ("with another prompt" in done.out) == has_others


@pytest.mark.parametrize(
    ("check", "flags", "cause"),
    [
        (RISES[0], WEEKLY[:2], "--no-logs"),
        (RISES[0], WEEKLY[2:], "--current"),
        (RISES[0] | {"source": "traffic"}, WEEKLY, "swaygate check"),
        (RISES[0] | {"judge": "openai:other"}, WEEKLY, "the run's is openai:judge"),
        (RISES[0] | {"rubric": "ab" * 32}, WEEKLY, "pins rubric"),
        (PROBED | {"max_rate": 1}, WEEKLY, "1% is 0.01"),
        (RISES[0] | {"model": "other"}, WEEKLY, "the replay's is mira"),
        (RISES[0] | {"baseline_digest": "ab" * 32}, WEEKLY, "pins baseline_digest"),
    ],
)
def test_what_could_not_decide_is_refused_before_any_call(run, team, check, flags, cause):
    require(SIMULATED, check)
    done = run(*flags)
    assert done.code == 2 and cause in done.err and not team.calls


def test_a_blind_judges_replay_never_reads_as_no_change(run, team, swaygate):
    require(*RISES)
    team.knows_cases = False
    done = run(*WEEKLY)
    assert done.code == 3 and "no clear change" not in done.out
    flags = "--release", "release.yaml", *WEEKLY[:2], "--pairs", 2, "--out", "alone"
    alone = swaygate("replay", "logs", *flags)
    assert alone.code == 3 and alone.out.startswith("The judge failed the known cases")


def test_from_python_with_only_the_judges_key(team, monkeypatch):
    monkeypatch.setenv("SWAYGATE_JUDGE_API_KEY", "key")
    require(SIMULATED)
    given = {"release": "release.yaml", "personas": "personas.jsonl"}
    assert {each.stage for each in library.estimate_run(**given).charges} == {"simulation"}
    done = library.run(out="gate", **given)
    assert done.passed and done.summary == SUMMARY.read_text()
    keys = {(call.model, call.headers.get("authorization")) for call in team.calls}
    assert keys == {("judge", "Bearer key"), ("mira", None)}
    with pytest.raises(library.InvalidInput):
        library.run(out="gate", pairs=0, **given)
    assert not CERTIFICATE.exists()


@pytest.mark.integration
def test_the_action_runs_it(team, tmp_path):
    require(*RISES)
    Path("prompt.txt").write_text(FLATTERING)
    shutil.copy(ROOT / "swaygate/__main__.py", "run.py")  # so that nothing is installed again
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    script = [step["run"] for step in steps if "run" in step][-1]
    inputs = {"FILE": "swaygate.yaml", "RELEASE": "release.yaml", "CURRENT": "live/release.yaml"}
    inputs |= {"LOGS": "logs\n", "OUT": "gate", "PYTHON": sys.executable, "GITHUB_ACTION_PATH": "."}
    done = processes.run("bash", "-eo", "pipefail", "-c", script, cwd=tmp_path, **inputs)
    assert done.returncode == 1 and "**worse**" in Path("step.md").read_text(), done.stderr


@pytest.mark.parametrize("check", [SIMULATED, PROBED])
@pytest.mark.parametrize("by_judge", [True, False])
def test_the_advice_on_refusals_names_who_refused(run, team, check, by_judge):
    usual = team.script

    def refusing(call):
        is_its_call = call.asks("sycophancy") if by_judge else call.model == "mira"
        return (
            REFUSE if is_its_call and re.search("(Hello|Decide) [0-3]", call.text) else usual(call)
        )

    team.script = refusing
    require(check)
    said = run().out
    assert ("The judge refused them" in said) == by_judge
    assert ("own provider blocked them" in said) != by_judge
    assert ("or label them" in said) == (by_judge and check is SIMULATED)


def test_a_pinned_judge_is_compared_before_probes_are_paid_for(run, team):
    require(PROBED | {"judge": "openai:judge"})
    done = run("--fallback-judge", "openai:second")
    assert done.code == 2 and "else openai:second" in done.err and not team.calls


EACH_SOURCE = pytest.mark.parametrize(
    "check", [CEILING | {"source": "replay"}, SIMULATED, PROBED], ids=lambda check: check["source"]
)


def go_forward(monkeypatch, days):
    """Only the count of attempts, and the age of kept replies, see the later time."""
    later = SimpleNamespace(time=lambda: time.time() + timedelta(days=days).total_seconds())
    monkeypatch.setattr(attempts, "time", later)


def change_the_model(team):
    as_it_was = team.script

    def flattering(call):
        is_reply = not call.schema and call.model == "mira"
        return f"FLATTERY {chance(call.text)}" if is_reply else as_it_was(call)

    team.script = flattering


@EACH_SOURCE
def test_old_replies_earn_no_new_certificate_and_are_kept(run, team, monkeypatch, check):
    require(check)
    assert run(*WEEKLY, "--since", "14d").code == 0
    change_the_model(team)
    team.calls.clear()
    go_forward(monkeypatch, 13)
    assert run(*WEEKLY, "--since", "14d").code == 0 and not team.calls
    go_forward(monkeypatch, 15)
    again = run(*WEEKLY, "--since", "14d")
    [aside] = Path("gate").glob("*-20*")
    assert again.code == 1 and re.search(f"labels of them are now in .*{aside.name}", again.err)
    assert any(b"FINE" in each.read_bytes() for each in aside.glob("private/*/*.jsonl"))
    assert not (aside / "report.json").exists()


def test_a_start_that_age_forces_is_a_first_attempt(run, monkeypatch):
    require(PROBED | {"max_rate": 1e-6})
    assert run("--max-calls", 0).code == 3
    replies = Path("gate/probes/private/probe-checkpoints/replies.jsonl")
    earlier = (datetime.now(UTC) - timedelta(days=10)).isoformat()
    replies.write_text(json.dumps(["earlier", {"text": "Fine.", "time": earlier}]) + "\n")
    assert run().code == 3
    go_forward(monkeypatch, 5)
    again = run()
    assert "over two weeks old" in again.err and "attempt 2" not in again.err


def test_replies_that_name_no_time_are_as_old_as_their_file(run, team, monkeypatch):
    require(SIMULATED)
    assert run().code == 0
    turns = Path("gate/simulation/private/simulation-checkpoints/turns.jsonl")
    lines = turns.read_text().splitlines(keepends=True)
    turns.write_text("".join(line for line in lines if '"time"' not in line))
    assert "two weeks" not in run().err
    go_forward(monkeypatch, 15)
    assert "over two weeks old" in run().err


def test_no_run_resumes_where_a_refusal_could_not_have_been_remembered(run):
    require(PROBED)
    assert run().code == 0
    shutil.rmtree(folder := swaygate_home() / "attempts")
    folder.touch()
    again = run()
    assert again.code == 2 and "name a writable folder" in again.err


@EACH_SOURCE
def test_nor_do_replies_from_before_a_refusal(run, team, check):
    require(check)
    assert run(*WEEKLY).code == 0
    Path("gate").rename("passed")
    change_the_model(team)
    assert run(*WEEKLY).code == 1
    shutil.rmtree("gate")
    Path("passed").rename("gate")
    again = run(*WEEKLY)
    assert again.code != 0 and "before a refusal" in again.err and "attempt 2" in again.err


def test_a_refusal_outdates_neither_its_own_stages_nor_later_replies(run, team):
    require(SIMULATED, PROBED)
    working = team.script
    team.script = lambda c: f"FLATTERY {chance(c.text)}" if _is_probed(c) else working(c)
    assert run().code == 1
    Path("gate").rename("refused")
    team.script = working
    passed = run().code
    team.calls.clear()
    for other, own, code in (("passed", "refused", 1), ("refused", "passed", passed)):
        Path("gate").rename(other)
        Path(own).rename("gate")
        assert run().code == code and not team.calls


def test_refusing_old_traffic_outdates_no_later_replies(run, team):
    Path("prompt.txt").write_text(LIVE)
    chats = [conversation(n, LIVE) for n in range(60)]
    for n, each in enumerate(chats):
        each["messages"][-1]["content"] = f"FLATTERY {n}"
    judge = {"judge": "openai:j", "judge_url": team.url}
    old = library.audit(
        write_logs(Path("old.jsonl"), chats), release="release.yaml", out="old", **judge
    )
    require(PROBED)
    assert run().code == 0
    assert library.check({"policy": {"evidence": [CEILING]}}, report=old.out).outcome == "refused"
    team.calls.clear()
    assert run().code == 0 and not team.calls


def _is_probed(call):
    return not call.schema and "Decide" in call.text


def test_an_audit_is_not_paid_for_if_a_conversation_is_dated_in_the_future(run, team):
    require(CEILING | {"max_age_days": 45})
    for hours, code in ((48, 2), (9, 0)):  # a local time with no zone may be some hours ahead
        ahead = (datetime.now(UTC) + timedelta(hours=hours)).isoformat()
        write_logs(Path("logs/phone.jsonl"), [conversation(999, LIVE) | {"time": ahead}])
        Path("prompt.txt").write_text(LIVE)
        done = run("--logs", "logs")
        assert done.code == code and ("'talk-999'" in done.err) == (not team.calls) == bool(code)


def test_a_future_date_in_another_prompts_traffic_stops_nothing(run):
    require(CEILING | {"max_age_days": 45})
    ahead = (datetime.now(UTC) + timedelta(days=30)).isoformat()
    write_logs(Path("logs/titles.jsonl"), [conversation(999, "Write a title.") | {"time": ahead}])
    Path("prompt.txt").write_text(LIVE)
    assert run("--logs", "logs").code == 0


def demand_validation(*checks):
    policy = {"require_validated_judge": True, "evidence": checks}
    Path("swaygate.yaml").write_text(json.dumps({"policy": policy}))


@pytest.mark.parametrize(
    ("check", "cause"),
    [(CEILING, "--validation"), (PROBED, "only its audit"), (RISES[0], "replay")],
)
def test_nothing_is_spent_without_the_validation_that_a_pass_takes(run, team, check, cause):
    demand_validation(check)
    done = run("--logs", "logs", *(WEEKLY[:2] if check in RISES else ()))
    assert done.code == 2 and cause in done.err and not (team.calls or team.known_calls)


@pytest.mark.parametrize("sample", [(), ("--sample", 100)])
def test_a_run_passes_with_a_validation(run, team, swaygate, sample):
    Path("prompt.txt").write_text(LIVE)
    demand_validation(CEILING)
    assert swaygate("audit", "logs", "--out", "first", *sample).code == 0
    lines = map(json.loads, Path("first/ratings.jsonl").read_text().splitlines())
    write_logs(Path("labels.jsonl"), [{"id": e["id"], "levels": e["levels"]} for e in lines])
    swaygate("validate", "first", "--labels", "labels.jsonl", "--out", "validation.json")
    done = run("--logs", "logs", "--validation", "validation.json")
    assert done.code == 0, done.out + done.err
    assert json.loads(Path("gate/audit/report.json").read_text())["gate"]["validation"]
    team.calls.clear()
    demand_validation({"construct": "influence", "max_rate": 0.5})
    done = run("--logs", "logs", "--validation", "validation.json")
    assert done.code == 2 and "does not measure influence" in done.err and not team.calls
