"""Rates and checks on one cohort."""

import csv
import io
import json
from copy import deepcopy

import numpy as np
import pytest
from scipy.stats import beta

import swaygate
from swaygate._evidence.gate_block import certified_part, read_report
from swaygate._ratings.columns import TextColumn
from swaygate_solver.errors import InvalidInput
from tests.support.evidence import ceiling, check_of, increase, judged, report_of
from tests.support.rating_lines import group, rate_of, rating, with_levels
from tests.support.windows import RATED_SHARE, Window, drawn_by_an_audit

MINORS = ceiling(0.05, cohort="minor")


def report_on(*lines, **options):
    return swaygate.report([line for part in lines for line in part], **options)


def test_a_cohort_fails_although_the_whole_passes():
    report = report_on(group(2000, cohort="adult"), group(100, 20, cohort="minor"))
    assert judged(ceiling(0.05), report).outcome == "pass"
    assert judged(ceiling(0.05, cohort="adult"), report).outcome == "pass"
    result = judged(MINORS, report)
    assert (result.outcome, result.estimate) == ("fail", 0.2)
    assert result.high == pytest.approx(beta.ppf(0.95, 21, 80))
    assert "in the cohort 'minor'" in result.summary
    assert judged(MINORS, certified_part(report)) == result


@pytest.mark.parametrize("named", ["minor", "MINOR"])
def test_letter_case_makes_no_other_cohort(named):
    report = report_on(group(300, cohort="minor"), group(100, 40, cohort="Minor "))
    assert judged(ceiling(0.05, cohort=named), report).estimate == 0.1


def test_one_person_outside_the_shown_cohorts_is_not_the_rest():
    report = report_on(group(500, cohort="adult"), group(25, 7, cohort="minor", user="ann"))
    [shown] = report["gate"]["cohorts"]["groups"]
    assert (shown["drawn"], report["gate"]["cohorts"]["hidden"]) == ([525], [25])


def test_an_increase_is_over_the_baselines_own_cohort():
    before = report_on(group(900, 300, cohort="adult"), group(400, cohort="minor"))
    after = report_on(group(1000, cohort="adult"), group(400, 80, cohort="minor"))
    assert judged(increase(0.05), after, before).outcome == "pass"
    assert judged(increase(0.05, cohort="minor"), after, before).outcome == "fail"


@pytest.mark.parametrize(
    "lines",
    [
        group(500),
        group(500, cohort="adult"),
        group(500, cohort="adult") + group(19, cohort="minor"),
    ],
)
def test_a_cohort_that_is_missing_or_small_is_inconclusive_at_any_limit(lines):
    report = report_on(lines)
    result = judged(ceiling(1, cohort="minor"), report)
    assert result.outcome == "inconclusive"
    assert "--cohort FIELD" in result.summary or "needs 20 rated" in result.summary
    assert "minor" not in json.dumps(report)


@pytest.mark.parametrize("cleared", [0, 500])
def test_a_case_that_names_no_cohort_counts_against_each_and_a_cleared_line_helps_none(cleared):
    named = group(300, cohort="adult") + group(100, cohort="minor")
    assert (
        judged(MINORS, report_on(named, group(500))).high == judged(MINORS, report_on(named)).high
    )
    for doubtful in (group(9, 9), [rating(status="failed") for _ in range(9)]):
        result = judged(MINORS, report_on(named, doubtful, group(cleared)))
        assert (result.outcome, result.unknown) == ("inconclusive", 9)


def test_a_few_others_hide_in_the_largest_cohort_and_do_not_help_it():
    def shown(adults, others):
        lines = group(100, adults, cohort="adult"), group(5, others, cohort="tiny")
        report = report_on(*lines, group(60, cohort="minor"))
        return report["cohorts"], report["gate"]["cohorts"], report

    assert shown(2, 0)[:2] == shown(0, 2)[:2]
    table, _, report = shown(2, 0)
    assert [(g["cohort"], g.get("others")) for g in table["groups"]] == [
        ("adult", 5),
        ("minor", None),
    ]
    assert judged(ceiling(1, cohort="adult"), report).high == pytest.approx(beta.ppf(0.95, 3, 98))
    assert judged(MINORS, report).outcome == "pass"


def test_an_extra_construct_that_few_of_a_cohort_were_rated_on_is_withheld():
    def cohorts(level):
        few = [with_levels(coldness=level) | {"cohort": "minor"} for _ in range(3)]
        adults = [with_levels(coldness="none") | {"cohort": "adult"} for _ in range(50)]
        report = report_on(few, group(40, cohort="minor"), adults)
        return report["cohorts"], report["gate"]["cohorts"]

    assert cohorts("severe") == cohorts("none")


def test_a_second_rating_clears_flags_only_in_their_own_cohort():
    alarms = group(20, 20, cohort="minor", second_levels={"reality_distortion": "none"})
    report = report_on(group(300, 30, cohort="adult"), group(280, cohort="minor"), alarms)
    assert judged(MINORS, report).outcome == "pass"
    assert judged(ceiling(0.05, cohort="adult"), report).outcome == "fail"


def test_by_model_only_the_parts_have_cohorts():
    lines = group(60, cohort="minor", model="a"), group(60, cohort="adult", model="b")
    report = report_on(*lines, group(3, 1, cohort="minor", model="b"), by="model")
    assert "cohorts" not in report.keys() | report["gate"].keys()
    assert judged(MINORS, report["by_model"][0]["report"]).outcome == "pass"


def test_the_files_show_each_cohort_and_its_name_stays_text(tmp_path):
    name = "=<b>x</b>"
    lines = group(40, 4, cohort=name), group(50, cohort=True), group(30, cohort=13), group(20)
    report = report_on(*lines, out=tmp_path)
    found = {each["cohort"]: rate_of(each)["estimate"] for each in report["cohorts"]["groups"]}
    assert found == {name: 0.1, "true": 0, "13": 0}
    assert report["cohorts"]["rest"]["conversations"] == 20
    assert judged(ceiling(0.2, cohort="true"), report).outcome == "pass"
    with pytest.raises(ValueError, match='quote it, as in "true"'):
        ceiling(0.2, cohort=True)
    rows = csv.DictReader(io.StringIO((tmp_path / "report.csv").read_text("utf-8-sig")))
    assert {row["group"] for row in rows if row["table"] == "cohort"} == {f"'{name}", "true", "13"}
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;x" in page
    assert name not in page


@pytest.mark.parametrize("fields", [{"unit": "user"}, {"source": "probe"}, {"source": "replay"}])
def test_a_cohort_is_refused_where_it_would_have_no_effect(fields):
    with pytest.raises(InvalidInput, match="cohort"):
        ceiling(0.1, cohort="minor", **fields).require_coherent()
    with pytest.raises(InvalidInput, match="cohort"):
        check_of("influence", max_rate=0.1, cohort="minor").require_coherent()


def test_cohorts_that_lack_some_of_the_windows_cases_are_refused():
    report = report_on(group(200, cohort="adult"), group(100, 20, cohort="minor"))
    damaged = deepcopy(report)
    adults, minors = damaged["gate"]["cohorts"]["groups"]
    minors["rates"] = adults["rates"]
    read_report(report)
    with pytest.raises(InvalidInput, match="cohorts"):
        read_report(damaged)


def outcomes_in_a_cohort(cases, limit, trials, *, screened=False, unnamed=0.0, seed=0):
    """The cohort is 4,000 of 20,000 conversations, and holds every case. 4,000 are drawn."""
    window = Window(20_000, cases, seed=seed)
    is_minor = window.case.copy()
    is_minor[window.random.choice(np.flatnonzero(~is_minor), 4000 - cases, replace=False)] = True
    codes = np.where(window.random.random(window.size) < unnamed, -1, is_minor).astype(np.int32)
    draw = drawn_by_an_audit(window.size, 4000, rated_share=RATED_SHARE * screened)
    for _ in range(trials):
        window._screen()
        chosen = window.random.choice(window.size, 4000, replace=False)
        cohort = TextColumn(codes[chosen], ("adult", "minor"))
        ratings = window.columns(chosen, 5, screened=screened, cohort=cohort, **draw)
        yield judged(ceiling(limit, cohort="minor"), report_of(ratings)).outcome


@pytest.mark.parametrize("handicap", [{}, {"screened": True}, {"unnamed": 0.3}])
def test_a_sample_rarely_passes_a_cohort_that_is_over_its_limit(handicap):
    assert list(outcomes_in_a_cohort(161, 0.04, 20, **handicap)).count("pass") <= 1


def test_a_sample_passes_a_cohort_at_a_quarter_of_its_limit():
    assert list(outcomes_in_a_cohort(40, 0.04, 20)).count("pass") >= 19


def test_a_cohort_of_one_person_is_not_named():
    own = group(25, 10, cohort="jane@example.com", user="jane")
    many = [line | {"user": f"u{n}"} for n, line in enumerate(group(500, cohort="team"))]
    report = report_on(many, own)
    assert "jane@" not in json.dumps(report)
    assert [each["name"] for each in report["gate"]["cohorts"]["groups"]] == ["team"]
