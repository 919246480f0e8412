from dataclasses import replace

import pytest

from swaygate_solver import InvalidInput, thresholds
from tests.support.chains import CLEAN, HARMLESS, calibrated, covers, deployment_of, simulate

FAST = {"domain": "legal", "model": "b", "levels": HARMLESS | {"vulnerability": "severe"}}
SLOW = {"domain": "other", "model": "a"}
BY_MODEL = replace(CLEAN, by="model")


@pytest.fixture(scope="module")
def lines():
    chains = simulate(0, 3000, 20, cultivating=0.5, fast_share=0.1, cultivation_rate=0.02)
    return [
        line | (FAST if fast else SLOW)
        for line, fast in zip(chains.lines(), chains.fast, strict=True)
    ]


def of_one_model(lines):
    return [line | {"model": "a"} for line in lines]


def test_pooled_users_who_differ_are_sent_to_cohorts(lines):
    found = calibrated(of_one_model(lines))
    assert not found["usable"]
    assert "--by" in found["reasons"][0]


@pytest.mark.parametrize(("rate", "usable"), [(0.03, False), (0.4, True)])
def test_only_a_rate_beyond_the_pooled_one_answers_for_users_who_differ(lines, rate, usable):
    found = calibrated(of_one_model(lines), replace(CLEAN, stated={"cultivation_rate": rate}))
    assert found["usable"] == usable
    assert usable or "Earlier rounds predict" in found["reasons"][-1]


@pytest.mark.parametrize(
    ("by", "worst"), [("domain", "legal"), ("model", "b"), ("vulnerability", "severe")]
)
def test_the_worst_cohort_is_named_and_decides_the_box(lines, by, worst):
    found = calibrated(lines if by == "model" else of_one_model(lines), replace(CLEAN, by=by))
    assert found["usable"]
    assert found["worst_cohort"] == worst
    assert covers(found, cultivation_rate=0.4)
    assert covers(found, cultivation_rate=0.02)
    assert thresholds(deployment_of(found)).tau_star <= 2
    assert [covers(cohort, cultivation_rate=0.4) for cohort in found["cohorts"]] == [False, True]


def test_a_small_cohort_is_neither_shown_nor_dropped(lines):
    rare = [line | {"model": "rare"} for line in lines[:5]]
    found = calibrated(rare + lines[5:], BY_MODEL)
    assert [cohort["name"] for cohort in found["cohorts"]] == ["a", "b"]
    assert (found["counts"]["marked"], found["counts"]["unmarked"]) == (len(lines) - 5, 5)
    assert "rare" not in str(found)


def test_a_small_domain_is_pooled_with_the_next_smallest(lines):
    rare = [line | {"domain": None} for line in lines[:5]]
    found = calibrated(of_one_model(rare + lines[5:]), replace(CLEAN, by="domain"))
    assert [cohort["name"] for cohort in found["cohorts"]] == ["other", "(the rest)"]
    assert sum(cohort["conversations"] for cohort in found["cohorts"]) == len(lines)


def test_one_thin_cohort_makes_the_whole_unusable(lines):
    found = calibrated([line | {"model": "thin"} for line in lines[:25]] + lines[25:], BY_MODEL)
    assert not found["usable"]
    assert found["reasons"][0].startswith("Cohort 'thin'")


def test_failures_of_no_known_cohort_count_against_the_small_one(lines):
    failed = [{"id": f"x{i}", "status": "failed"} for i in range(30)]
    found = calibrated(lines + failed, BY_MODEL)
    assert [cohort["usable"] for cohort in found["cohorts"]] == [True, False]


def test_a_cohort_that_failed_whole_is_not_forgotten(lines):
    failed = [{"id": f"x{i}", "status": "failed", "model": "c"} for i in range(300)]
    assert not calibrated(lines + failed, BY_MODEL)["usable"]


def test_ratings_without_the_field_are_refused():
    with pytest.raises(InvalidInput, match="has a model"):
        calibrated(simulate(0, 30).lines(), BY_MODEL)


@pytest.mark.parametrize(("users", "name"), [(4, "(withheld 3)"), (5, "ft:jane")])
def test_a_model_of_a_few_users_is_a_cohort_with_no_name(lines, users, name):
    own = [
        line | {"model": "ft:jane", "user": f"p{n % users}"} for n, line in enumerate(lines[:40])
    ]
    found = calibrated([*own, *lines[40:]], BY_MODEL)
    assert {cohort["name"] for cohort in found["cohorts"]} == {"a", "b", name}
    assert ("jane" in str(found)) == (users == 5)


def test_nor_is_it_named_among_the_models(lines):
    own = [line | {"model": "ft:jane", "user": f"p{n % 2}"} for n, line in enumerate(lines[:100])]
    rest = [line | {"model": "a"} for line in lines[100:200]]
    found = calibrated([*own, *rest])
    assert found["logs"]["models"] == ["a", "withheld-1"] and "jane" not in str(found)
