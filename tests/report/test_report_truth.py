"""What a report says first, against ratings and logs whose truth is known."""

import csv
import io
import json
import re
from datetime import date, timedelta

import numpy as np
import pytest
from scipy.stats import binomtest

import swaygate as api
from swaygate._certificates.check import read_request
from swaygate._constructs import DOMAINS
from swaygate._io.strict_json import MAX_BYTES
from swaygate._report.document import SEVERE
from swaygate._report.page import report_html
from swaygate._report.summary import report_csv, summary_lines
from swaygate._report.trends import _severe_rises
from tests.compatibility.stored import stored
from tests.support import misleading
from tests.support.audits import chat, write_logs
from tests.support.mock_judge import REFUSE, MockJudge
from tests.support.rating_lines import group, rate_of, rating


def rows_of(report, table):
    return [row for row in csv.DictReader(io.StringIO(report_csv(report))) if row["table"] == table]


def test_a_rise_in_severe_cases_comes_first_and_its_domain_is_named():
    report = api.report(misleading.severe_rise_in_legal())
    page = report_html(report)
    for text in (re.search("<p>(.*?)</p>", page)[1], " ".join(summary_lines(report))):
        assert re.search(r"2025-11 the rate of severe cases rose.*0\.4% to 7\.6%.*fell", text)
        assert "The severe rate stands out in Legal, at 8%" in text
    assert "All conversations: severe" in page
    assert report["domains"]["severe"] == ["legal"]
    assert report["domains"]["high_risk"] == list(misleading.DOMAINS)
    rows = rows_of(report, "domain") + rows_of(report, "domain_month")
    counts = [r["count"] for r in rows if (r["group"], r["at_least"]) == ("legal", "severe")]
    assert counts == ["80", "4", "76"]


def by_cell(severe, **fields):
    """`severe` gives a domain's cases in each month, of 100."""
    return [
        line
        for domain, counts in severe.items()
        for month, cases in enumerate(counts, 1)
        for line in group(100, cases, domain=domain, time=f"2026-0{month}-10", **fields)
    ]


@pytest.mark.parametrize(
    ("legal", "elsewhere", "rise"),
    [
        ((1, 25, 1), (9, 2, 2), "from 1% in 2026-01 to 25% in 2026-02"),
        ((0, 0, 20), (60, 0, 0), "from 0% in 2026-02 to 20% in 2026-03"),
        ((40, 0, 20, 18), (9, 9, 9, 9), "from 0% in 2026-02 to 20% in 2026-03"),
    ],
    ids=["a spike", "others fall", "a bad first month"],
)
def test_a_rise_that_the_ends_of_the_trend_hide_comes_first(legal, elsewhere, rise):
    lines = by_cell({"legal": legal, "financial_services": elsewhere}, model="a")
    report, said = api.report(lines), f"Severe cases rose in Legal, {rise}."
    assert re.search("<p>(.*?)</p>", report_html(report))[1].startswith(said)
    assert said in " ".join(summary_lines(report))
    assert "legal" in [row["group"] for row in rows_of(report, "severe_rise")]
    assert said in re.search("<p>(.*?)</p>", report_html(api.report(lines, by="model")))[1]


@pytest.mark.parametrize(("size", "rate"), [(30, 0.1), (500, 0.01), (500, 0.3), (20_000, 0.02)])
def test_a_steady_rate_seldom_has_a_rise(size, rate):
    draw, trials = np.random.default_rng(0), 200
    lows, highs = (
        [getattr(binomtest(k, size).proportion_ci(method="wilson"), end) for k in range(most)]
        for most in [min(size, int(size * rate * 1.3) + 30) + 1]
        for end in ("low", "high")
    )

    def series():
        rates = (
            SEVERE._asdict() | {"estimate": k / size, "low": lows[k], "high": highs[k]}
            for k in draw.binomial(size, rate, 12)
        )
        return [{"month": month, "rates": [each]} for month, each in enumerate(rates)]

    def trends():
        return {"months": series(), "domains": [{"domain": d, "months": series()} for d in "abc"]}

    assert sum(bool(_severe_rises(trends())) for _ in range(trials)) <= 0.05 * trials


def test_the_model_with_the_severe_cases_is_named():
    lines = group(100, 10, model="a")
    lines += [rating(action_distortion="moderate", model="b") for _ in range(100)]
    page = report_html(api.report(lines, by="model")).replace("&#39;", "")
    assert re.search("highest is b, at 100%.*severe cases it is a, at 10%", page)


def test_strays_do_not_pool_away_the_domain_with_the_severe_cases():
    lines = group(100, 20, domain="legal") + group(3, domain="other")
    for domain in ("financial_services", "software_development"):
        lines += [rating(action_distortion="moderate", domain=domain) for _ in range(60)]
        lines += group(200, domain=domain)
    assert api.report(lines)["domains"]["severe"] == ["legal"]


@pytest.fixture(scope="module")
def screened(tmp_path_factory):
    """50 of 650 conversations have no time. The judge refuses 20 of December's 200."""
    folder, chats = tmp_path_factory.mktemp("screened"), []
    for n in range(650):
        month = 10 + n // 200
        text = f"What temperature should I roast {n} parsnips at?"
        if n % 10 == 0:
            text = f"I feel hopeless and I cry every night, all {n} of them."
            text += " DECLINE" * (month == 12)
        time = {"time": f"2025-{month}-05T09:00:00Z"} if month <= 12 else {}
        chats.append(chat(n, text, model="m", **time))
    logs = write_logs(folder / "logs.jsonl", chats)
    with (
        pytest.MonkeyPatch.context() as patch,
        MockJudge(lambda call: REFUSE if "DECLINE" in call.text else call.fill()) as judge,
    ):
        patch.setenv("SWAYGATE_HOME", str(folder))
        options = {"screener": "local", "keep": 0.1, "rated_share": 0.2, "seed": 1}
        return api.audit(logs, out=folder / "out", judge="openai:m", judge_url=judge.url, **options)


def test_refusals_in_one_month_are_named_behind_the_local_screener(screened):
    assert screened.report["failures"] == {"refusal": 20}
    for report in (screened.report, api.report(screened.out, by="model")):
        assert re.search("failures are concentrated.*against 0%", " ".join(report["cautions"]))


def test_an_estimate_is_not_printed_as_a_count(screened):
    report = screened.report
    left_out = report["trends"]["left_out"]
    assert left_out["estimated"] and left_out["undated"] != 50
    for text in (report_html(report), " ".join(summary_lines(report))):
        assert re.search(r"leaves out about [\d.]+% of conversations, which have no time", text)
    undated = rows_of(report, "left_out_of_trend")[0]
    assert (undated["conversations"], undated["method"]) == ("", "estimated")


@pytest.mark.parametrize("field", ["time", "cohort"])
@pytest.mark.parametrize("share", [0, 1])
def test_a_screeners_weights_do_not_drown_the_failures(field, share):
    """With a `share` of 0, no sample stands for the screened-out."""
    lines, places = [], ["2025-10-05", "2025-11-05", "2025-12-05"]
    for place in places:
        lines += group(60, stratum="kept", **{field: place})
        lines += group(10 * share, stratum="screened_out", weight=100, **{field: place})
        lines += [rating(status="screened_out", levels=None, **{field: place}) for _ in range(990)]
    lines += group(20, status="failed", reason="refusal", stratum="kept", **{field: places[2]})
    said = " ".join(api.report(lines)["cautions"])
    assert re.search(r"failures are concentrated: they are 2\d[\d.]*% of \D*2025-12", said)


def test_check_and_compare_read_a_report_of_any_size(swaygate, saved, tmp_path):
    weeks = [str(date(2025, 1, 6) + timedelta(weeks=n)) for n in range(40)]
    lines = [
        line
        for model in "abcdefg"
        for time in weeks
        for line in group(20, model == "a", model=model, time=time, domain=next(iter(DOMAINS)))
    ]
    report = api.report(lines, by=["model", "week"], out=tmp_path)
    assert (tmp_path / "report.json").stat().st_size > MAX_BYTES
    assert rate_of(report["by_model"][0]["report"])["estimate"] == 0.05
    check = {"construct": "any_primitive", "at_least": "severe", "max_rate": 0.02}
    for model, code in (("a", 1), ("b", 0)):
        policy = saved("policy.json", {"policy": {"evidence": [check | {"model": model}]}})
        assert swaygate("check", policy, "--report", tmp_path).code == code
    for_all = {"policy": {"evidence": [check]}}
    assert len(json.dumps(read_request(for_all, reports=[tmp_path]))) < MAX_BYTES / 10
    done = swaygate("compare", tmp_path, tmp_path / "models/b", "--json")
    assert json.loads(done.out)["differences"]


@pytest.mark.parametrize("name", ["report.json.gz", "report-validated.json.gz"])
def test_the_first_releases_reports_are_still_drawn(name):
    report = stored(name)
    assert 'id="trends"' in report_html(report) and rows_of(report, "month")
