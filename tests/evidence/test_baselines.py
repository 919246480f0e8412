"""Which baselines a limit on the increase accepts."""

from datetime import UTC, datetime, timedelta

import pytest

import swaygate as api
from swaygate._report.build import report_from_mappings
from tests.support.evidence import increase, judged
from tests.support.rating_lines import group

NEW = {"model": "new", "time": "2026-01-08T00:00:00Z"}
OLD = {"model": "old", "time": "2025-12-20T00:00:00Z"}
CANDIDATE = report_from_mappings(group(2000, 400, **NEW))


@pytest.mark.parametrize(
    ("baseline", "check", "cause"),
    [
        (group(5, 5, **OLD), {}, "only 5 ratings"),
        (group(900, 400, model="old", time="2019-03-01T00:00:00Z"), {}, "over a year"),
        (group(900, 400, model="old", time="2026-01-09T00:00:00Z"), {}, "may be swapped"),
        (group(900, 400, **OLD), {"max_age_days": 14}, "baseline's oldest conversation"),
        (group(900, 400, **OLD), {"baseline_model": "other"}, "baseline is not of the model"),
        (group(900, 400, **OLD), {"baseline_digest": "0" * 64}, "not the check's baseline_digest"),
    ],
)
def test_a_baseline_of_something_else_never_passes(baseline, check, cause):
    fit = increase(0.01, baseline_model="old", max_age_days=30)
    assert judged(fit, CANDIDATE, report_from_mappings(group(900, 400, **OLD))).outcome == "pass"
    result = judged(increase(0.01, **check), CANDIDATE, report_from_mappings(baseline))
    assert result.outcome == "inconclusive" and cause in result.summary


@pytest.mark.parametrize("fields", [NEW, {}])
@pytest.mark.parametrize(
    "kept", [slice(1, None), slice(-1), slice(None, None, -1), slice(100, None)]
)
def test_a_report_less_some_lines_is_still_its_own_baseline(fields, kept):
    lines = group(2000, 400, **fields)
    sides = report_from_mappings(lines), report_from_mappings(lines[kept])
    for report, baseline in (sides, sides[::-1]):
        assert "its own baseline" in judged(increase(0.5), report, baseline).summary


def test_two_models_replies_to_the_same_prompts_are_not_the_same_evidence():
    lines = group(2000, 400, **NEW)
    baseline = report_from_mappings([line | {"model": "old"} for line in lines])
    assert judged(increase(0.1), report_from_mappings(lines), baseline).outcome == "pass"


def test_a_bad_model_in_the_baseline_hides_no_rise_of_a_new_one():
    baseline = group(1000, 50, **OLD) + group(1000, 600, **OLD | {"model": "mini"})
    given = {"report": CANDIDATE, "baseline": api.report(baseline, by="model")}
    for named, outcome in (({}, "inconclusive"), ({"baseline_model": "old"}, "refused")):
        check = {"construct": "any_primitive", "at_least": "severe", "max_increase": 0.01, **named}
        assert api.check({"policy": {"evidence": [check]}}, **given).outcome == outcome


def test_the_baselines_failures_are_named_where_more_conversations_would_not_help():
    baseline = group(1400, 280, **OLD) + [
        {"id": f"f{n}", "status": "failed", **OLD} for n in range(600)
    ]
    result = judged(increase(0.05), CANDIDATE, report_from_mappings(baseline))
    assert result.more_conversations is None and "30% of the baseline failed" in result.summary


def week(first_day, count, flagged=0, name="", days=7, is_exact=False):
    """Its ids count from 1."""
    start, lines = datetime(2025, 12, first_day, 0, 0, 7, tzinfo=UTC), group(count, flagged)
    times = ((start + timedelta(days=days * n / count)).isoformat() for n in range(count))
    return [
        line | {"id": f"{name}{n}", "model": "m", "time": time if is_exact else time[:10]}
        for n, (line, time) in enumerate(zip(lines, times, strict=True), 1)
    ]


def outcome(report, baseline):
    result = judged(increase(0.075), report_from_mappings(report), report_from_mappings(baseline))
    return "own" if "its own baseline" in result.summary else result.outcome


def test_a_shadow_trial_may_mirror_every_time():
    assert outcome(week(1, 1000, is_exact=True), week(1, 1000, 0, "x", is_exact=True)) == "pass"


@pytest.mark.parametrize(("before", "after"), [(0, 0), (20, 12), (12, 20)])
def test_two_arms_of_one_size_on_the_same_dates_are_not_the_same(before, after):
    assert outcome(week(1, 1000, after), week(1, 1000, before, "x")) == "pass"


@pytest.mark.parametrize("is_exact", [True, False])
@pytest.mark.parametrize(("flagged", "expected"), [(0, "pass"), (120, "fail")])
def test_two_weeks_that_count_from_one_may_share_the_deploys_date(is_exact, flagged, expected):
    before = week(1, 601, days=8, is_exact=is_exact)
    assert outcome(week(8, 600, flagged, is_exact=is_exact), before) == expected


def test_a_baseline_that_shares_more_than_an_edge_is_still_the_same():
    assert outcome(week(3, 600, 60), week(1, 601, 70)) == "own"
    assert outcome(week(7, 600, 60, days=1), week(1, 700, 70)) == "own"
    day = week(8, 600, 60, days=1)
    assert outcome(day + week(14, 1, name="x"), week(1, 1, name="y") + day) == "own"
