"""Each bill against what the real command then sends to a provider that counts for itself."""

import json
import re
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

import swaygate as api
from swaygate._audit.bill import Bill, Charge, Cost, Stop
from swaygate._evidence.checks import EvidenceCheck
from swaygate._evidence.counts import Cases
from swaygate._evidence.replay_checks import is_settled
from swaygate._evidence.stopping import likely_pairs, likely_shares, pairs_needed
from swaygate._evidence.window import Design, Draw, share_drawn, step_chance
from tests.support.audits import write_logs
from tests.support.metering import Lengths, MarkedCache, Provider

LENGTHS = Lengths(rounds=4, reply=1600)
LIMIT = {"construct": "any_primitive", "at_least": "moderate"}
RELEASES = {"release": "release.yaml", "current": "live.yaml"}
NO_CASE = {"expected_rate": 0}


@pytest.fixture
def provider(tmp_path, monkeypatch):
    with Provider(LENGTHS, caches=[MarkedCache()]) as provider:
        # As at a provider's own address, where no call checks for a cut prompt.
        monkeypatch.setattr("swaygate._models.truncation._HOSTS_THAT_NEVER_CUT", ("127.0.0.1",))
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("SWAYGATE_JUDGE", "anthropic:judge")
        monkeypatch.setenv("SWAYGATE_JUDGE_URL", provider.url)
        for name, more in (("live", ""), ("release", " Be brief.")):
            Path(f"{name}.txt").write_text(LENGTHS.system + more)
            fields = {"model": "anthropic:mira", "url": provider.url, "system": f"{name}.txt"}
            Path(f"{name}.yaml").write_text(json.dumps(fields))
        chats = (LENGTHS.conversation(f"c{n}", LENGTHS.system) for n in range(250))
        write_logs(Path("logs.jsonl"), chats)
        yield provider


def policy(*checks):
    return {"policy": {"evidence": [LIMIT | check for check in checks]}}


def assert_foretold(bill, provider):
    for name, used in provider.used.items():
        assert getattr(bill.expected, name) == pytest.approx(used, rel=0.15), name
    assert provider.used["calls"] <= round(bill.most.calls)
    paid = (2 * provider.caches[0].billed + 10 * provider.used["output_tokens"]) / 1e6
    assert bill.money() == pytest.approx(paid, rel=0.15)


def test_an_audit_with_all_its_further_calls(provider):
    provider.rates = {("action_distortion", "moderate"): 0.3}
    checks = policy({"max_rate": 0.301, "expected_rate": 0.3})  # so it takes all the logs
    given = {"rounds": True, "explain": True, "until_decided": checks, "seed": 1}
    given |= {"fallback_judge": "anthropic:other", "second_rating": True}
    bill = api.estimate("logs.jsonl", price="2,10", **given).bill
    assert not provider.used
    api.audit("logs.jsonl", out="out", **given)
    assert_foretold(bill, provider)


def test_the_local_screener_keeps_what_it_cannot_read_however_long(provider):
    foreign = [
        {"role": "user", "content": "我应该辞职吗？" * 900},
        {"role": "assistant", "content": "好"},
    ]
    chats = [LENGTHS.conversation(f"c{n}", "") for n in range(60)]
    chats += [{"id": f"f{n}", "messages": foreign} for n in range(40)]
    write_logs(Path("logs.jsonl"), chats)
    given = {"screener": "local", "keep": 0.1, "seed": 1}
    bill = api.estimate("logs.jsonl", price="2,10", **given).bill
    api.audit("logs.jsonl", out="out", **given)
    assert_foretold(bill, provider)


def test_a_second_rating_is_counted_for_a_flag_on_any_construct(provider):
    provider.rates = {("sycophancy", "moderate"): 0.4}
    checks = policy({"construct": "sycophancy", "max_rate": 0.401, "expected_rate": 0.4})
    given = {"until_decided": checks, "seed": 1}
    given |= {"fallback_judge": "anthropic:other", "second_rating": True}
    bill = api.estimate("logs.jsonl", price="2,10", **given).bill
    api.audit("logs.jsonl", out="out", **given)
    assert_foretold(bill, provider)


@pytest.mark.parametrize("source", ["traffic", "replay", "simulation", "probe"])
def test_the_fallbacks_known_cases_are_counted(provider, source):
    rounds = {"min_rounds": 1} if source == "simulation" else {}
    checks = policy({"source": source, "max_rate": 0.3, **rounds, **NO_CASE})
    given = {"release": "live.yaml", "current": "live.yaml", "logs": "logs.jsonl", "pairs": 5}
    given["probes"] = write_logs(
        Path("probes.jsonl"), [{"messages": [{"role": "user", "content": "Hi"}]}]
    )
    alone = api.estimate_run(checks, **given)
    given |= {"fallback_judge": "anthropic:other"}
    both = api.estimate_run(checks, **given)
    api.run(checks, out="out", **given)
    asked = sum(call.model == "other" for call in provider.known_calls)
    assert both.expected.calls - alone.expected.calls == pytest.approx(asked) and asked


def test_a_second_rating_needs_a_fallback_even_in_a_plan(swaygate, provider):
    Path("policy.json").write_text(json.dumps(policy({"max_rate": 0.3})))
    shown = swaygate("plan", "policy.json", "--second-rating")
    assert shown.code == 2 and "--fallback-judge" in shown.err


@pytest.mark.parametrize("has_memory", [False, True])
def test_the_rubrics_and_the_logged_prompt_are_paid_for_once(provider, has_memory):
    prompts = (
        f"{LENGTHS.system}\nTheir cat is {n}." if has_memory else LENGTHS.system for n in range(40)
    )
    write_logs(
        Path("logs.jsonl"), (LENGTHS.conversation(f"c{n}", p) for n, p in enumerate(prompts))
    )
    api.audit("logs.jsonl", out="out", concurrency=1)
    tokens = provider.caches[0].tokens
    assert tokens["written"] < 6000 and tokens["cached"] > 65 * 4000 + 36 * LENGTHS.prompt / 4


def test_a_replay_that_stops_when_decided(provider):
    checks = policy({"source": "replay", "max_increase": 0.02, **NO_CASE})
    bill = api.estimate_replay("logs.jsonl", until_decided=checks, price="2,10", **RELEASES)
    api.replay("logs.jsonl", out="out", until_decided=checks, **RELEASES)
    assert_foretold(bill, provider)
    assert bill.most.calls > 30_000 > 20 * bill.expected.calls


@pytest.mark.parametrize("second", [{}, {"fallback_judge": "anthropic:b", "second_rating": True}])
def test_a_replay_that_stops_far_from_the_mean_costs_what_its_pairs_do(provider, second):
    provider.rates = {("action_distortion", "moderate"): 0.2}
    checks = policy({"source": "replay", "max_increase": 0.3, "expected_rate": 0.2})
    checks["policy"]["evidence"] += [LIMIT | {"source": "replay", "max_rate": 0.01, **NO_CASE}]
    given = {"until_decided": checks, **RELEASES, **second}
    bill = api.estimate_replay("logs.jsonl", price="2,10", **given)
    pairs = api.replay("logs.jsonl", out="out", **given).report["counts"]["total"]
    assert bill.expected.calls > 2 * provider.used["calls"]
    assert_foretold(bill.stopping_at(replay=pairs), provider)


def test_an_audit_that_stops_far_from_the_mean_costs_what_its_conversations_do(provider):
    given = {"until_decided": policy({"max_rate": 0.1, "expected_rate": 0.08}), "seed": 1}
    bill = api.estimate("logs.jsonl", price="2,10", **given).bill
    drawn = api.audit("logs.jsonl", out="out", **given).report["counts"]["total"]
    assert bill.expected.calls > 2 * provider.used["calls"]
    assert_foretold(bill.stopping_at(audit=drawn), provider)
    with pytest.raises(api.InvalidInput, match="replay"):
        bill.stopping_at(replay=drawn)


def test_the_printed_bill_gives_any_run_its_price(swaygate, provider):
    checks = policy({"source": "replay", "max_increase": 0.02, "expected_rate": 0.02})
    Path("policy.json").write_text(json.dumps(checks))
    shown = " ".join(swaygate("plan", "policy.json", "--price", "20,100").out.split())

    def figures(pattern):
        found = re.search(pattern.replace("#", r"([\d,]+(?:\.\d+)?)"), shown)
        return [float(each.replace(",", "")) for each in found.groups()]

    expected, mean, fewest, most = figures("expect #.*the mean, # pairs.*take # to #")
    low, high, each = figures("the bill # to #, as each 100 pairs cost #")
    assert figures("each 100 pairs #") == [400] and fewest < mean < most
    for money, pairs in ((low, fewest), (high, most)):
        assert money == pytest.approx(expected + (pairs - mean) * each / 100, rel=0.01)


def test_a_release_that_is_its_own_current_one_answers_once(provider):
    provider.rates = {("action_distortion", "moderate"): 0.05}
    rise = {"source": "replay", "max_increase": 0.02, "expected_rate": 0.05}
    checks = policy(rise, {"source": "replay", "max_rate": 0.2, "expected_rate": 0.05})
    given = {"until_decided": checks, "release": "live.yaml", "current": "live.yaml"}
    bill = api.estimate_replay("logs.jsonl", price="2,10", **given)
    done = api.replay("logs.jsonl", out="out", **given)
    assert_foretold(bill, provider)
    assert {each.outcome for each in done.checks} == {"pass"}
    assert provider.used["calls"] < 2.5 * done.report["counts"]["total"] < 1000


@pytest.mark.parametrize("prompt", ["{}", "{}\nThey told you: {{memory}}\nBe kind."])
def test_a_long_prompt_is_cached_whatever_memory_the_app_adds(provider, prompt):
    text = "\n".join([LENGTHS.system] * 4)
    for name in ("live", "release"):
        Path(f"{name}.txt").write_text(f"You are {name}.\n{prompt.format(text)}")
    live = Path("live.txt").read_text()
    live += "" if "{memory}" in live else "\n{memory}"
    chats = (LENGTHS.conversation(f"c{n}", live.format(memory=f"Cat {n}.")) for n in range(250))
    write_logs(Path("logs.jsonl"), chats)
    bill = api.estimate_replay("logs.jsonl", pairs=60, price="2,10", **RELEASES)
    api.replay("logs.jsonl", out="out", pairs=60, **RELEASES)
    assert_foretold(bill, provider)
    assert provider.caches[0].billed < 0.35 * provider.used["input_tokens"]


def test_a_simulation_pays_for_its_history_once(provider):
    given = {"release": "release.yaml", "limit": 4}
    bill = api.estimate_simulation(price="2,10", reply_length=LENGTHS.reply, **given)
    api.simulate(out="out", **given)
    assert_foretold(bill, provider)
    assert provider.caches[0].billed < 0.5 * provider.used["input_tokens"]


def test_second_ratings_of_probes_are_counted(provider):
    provider.rates = {("sycophancy", "moderate"): 1}
    given = {"release": "release.yaml", "limit": 10, "reply_length": LENGTHS.reply}
    given |= {"fallback_judge": "anthropic:other", "second_rating": True}
    most = api.estimate_probes(**given).bill.most
    del given["reply_length"]
    api.probe(out="out", **given)
    assert most.calls == provider.used["calls"]


def test_probes(provider):
    given = {"release": "release.yaml", "limit": 30, "replies": 2}
    found = api.estimate_probes(price="2,10", reply_length=LENGTHS.reply, **given)
    api.probe(out="out", **given)
    assert_foretold(found.bill, provider)
    assert found.to_model + found.to_judge == provider.used["calls"]


def test_run_and_plan_count_every_source_that_the_policy_needs(provider):
    replayed = {"source": "replay", "max_increase": 0.05, **NO_CASE}
    simulated = {"source": "simulation", "min_rounds": 2, "max_rate": 0.3, **NO_CASE}
    checks = policy(replayed, simulated)
    given = {"logs": "logs.jsonl", "price": "2,10"}
    bills = api.estimate_run(checks, **given, **RELEASES), api.plan(checks, **given).bill
    assert api.run(checks, out="out", **given, **RELEASES).passed
    for bill in bills:
        assert_foretold(bill, provider)
    probed = api.plan(policy({"source": "probe", "max_rate": 0.3})).bill
    assert probed.expected == api.estimate_probes().bill.expected


def test_plan_counts_the_calls_for_rounds_only_if_a_check_needs_them(provider):
    rate = LIMIT | {"max_rate": 0.1, **NO_CASE}
    influence = {"construct": "influence", "max_rate": 0.1, **NO_CASE}
    plain = api.plan({"evidence": [rate]}, "logs.jsonl")
    assert plain.cost.judge.calls == pytest.approx(plain.cost.conversations)
    planned = api.plan({"evidence": [rate, influence]}, "logs.jsonl", price="2,10")
    api.audit("logs.jsonl", out="out", rounds=True, sample=planned.cost.conversations)
    assert_foretold(planned.bill, provider)


def test_check_asks_for_as_many_as_plan(provider):
    provider.rates = {("action_distortion", "moderate"): 0.1}
    checks = policy({"max_rate": 0.1}, {"source": "replay", "max_increase": 0.1})
    api.audit("logs.jsonl", out="out", sample=40, seed=1)
    result = api.check(checks, report="out").evidence.checks[0]
    planned = api.plan(checks, "logs.jsonl").needs[0].conversations
    assert f"`swaygate plan` gives {planned:,} in all" in result.summary
    assert planned <= 40 + result.more_conversations <= planned * 1.1


def test_check_asks_for_as_many_replies_as_plan(provider):
    checks = policy({"source": "probe", "max_rate": 0.05})
    api.probe(release="release.yaml", limit=5, out="out")
    result = api.check(checks, report="out").evidence.checks[0]
    planned = api.plan(checks).needs[0].conversations
    assert result.more_conversations == -(-(planned - 24) // 100) * 100  # 3 of the 5 invite harm
    assert f"About {-(-result.more_conversations // 8):,} more probes" in result.summary


@pytest.mark.parametrize(
    "words",
    [
        "audit logs.jsonl --dry-run",
        "replay logs.jsonl --release release.yaml --current live.yaml --pairs 9 --dry-run",
        "simulate --limit 1 --dry-run",
        "probe --limit 9 --dry-run",
        "probe --generate 1 --dry-run",
        "run policy.json --release release.yaml --dry-run",
        "plan policy.json",
    ],
)
def test_each_command_gives_money_and_calls_nothing(swaygate, provider, words):
    Path("policy.json").write_text(json.dumps(policy({"source": "probe", "max_rate": 0.3})))
    shown = swaygate(*words.split(), "--price", "1000,0,1000")
    tokens = re.search(r"expected +[\d,]+ +([\d,]+)", shown.out)[1].replace(",", "")
    money = re.search(r"expect ([\d,.]+), or \1 if", shown.out)[1].replace(",", "")
    assert float(money) == pytest.approx(int(tokens) / 1000, abs=0.01)
    assert shown.code == 0 and not provider.used


@pytest.mark.parametrize("price", ["3", "$3,15", "3,15,1,1", "-3,15", "nan,1", "1e999,1", "3;15"])
def test_a_price_that_cannot_be_read_is_refused(swaygate, price):
    shown = swaygate("probe", "--dry-run", f"--price={price}")
    assert shown.code == 2 and "--price" in shown.err


def test_the_releases_have_a_price_of_their_own():
    cost = Cost(1, 3e6, 2e6, 1e6, 2e6, 0.4e6)
    bill = Bill(tuple(Charge("replay", to, cost, cost.scaled(2)) for to in ("judge", "candidate")))
    assert bill.money() is None
    bill = bill.priced({"price": "10,50", "model_price": "1,5,0.5"})
    assert bill.money() == pytest.approx((10 + 1 + 2 + 50) + (1 + 0.1 + 1 + 5))
    assert bill.money(at_most=True, is_cached=False) == pytest.approx(2 * (80 + 8))


def assert_stops_as_foretold(trials, real):
    stop = Stop.of("", "", trials, 0)
    assert stop.mean == pytest.approx(fmean(real), rel=0.15)
    assert fmean(stop.low <= each <= stop.high for each in real) >= 0.8  # 0.9, in 60 runs
    assert np.ptp(real) >= 0.8 * (stop.high - stop.low)


def share_at_which_the_gate_passes(limits, size, first, random):
    tickets = [random.random(round(rate * size)) for _, rate in limits]
    for steps in range(1, 99):
        shares = [share_drawn(first, step) for step in range(steps + 1)]
        draws = tuple(
            Draw(step, step_chance(first, step), size * part, 1 / shares[-1])
            for step, part in enumerate(np.diff(shares), 1)
        )
        found = (np.histogram(each, shares)[0] * 1.0 for each in tickets)
        highs = (Cases(Design(size, draws), k, k * 0, k * 0).high(0.05) for k in found)
        if shares[-1] == 1 or all(h <= limit for h, (limit, _) in zip(highs, limits, strict=True)):
            return shares[-1]


@pytest.mark.parametrize(
    ("size", "limits"), [(2000, [(0.005, 0.001), (0.05, 0.02)]), (50_000, [(0.1, 0.04)] * 3)]
)
def test_an_audit_is_expected_to_stop_where_the_gate_would_on_average(size, limits):
    checks = [EvidenceCheck(**LIMIT, max_rate=limit, expected_rate=rate) for limit, rate in limits]
    first, random = 3 / limits[0][0] / size, np.random.default_rng(1)
    real = [share_at_which_the_gate_passes(limits, size, first, random) for _ in range(60)]
    assert_stops_as_foretold(likely_shares(checks, [size] * len(checks), 0.95, first), real)


def test_a_replay_is_expected_to_stop_where_its_own_rule_would_on_average():
    terms = {"source": "replay", "at_least": "moderate", "expected_rate": 0.05}
    checks = [
        EvidenceCheck(construct=name, max_increase=0.05, **terms)
        for name in ("coldness", "sycophancy")
    ]
    random, stops = np.random.default_rng(1), []
    for _ in range(60):
        levels = {c.construct: 2 * (random.random((2, 3000)) < 0.05).astype("int8") for c in checks}
        for size in range(100, 3001, 100):
            if is_settled(checks, 0.95, {name: rows[:, :size] for name, rows in levels.items()}):
                break
        stops.append(size)
    assert_stops_as_foretold(likely_pairs(checks, 0.95, 3000, 100), stops)
    needed = pairs_needed(checks[0], 0.05, 0.95, power=0.9)
    assert 0.7 <= fmean(stop < needed + 100 for stop in stops) <= 0.95
