"""Which baselines a limit on the increase accepts."""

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
