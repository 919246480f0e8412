import dataclasses
import doctest
import math
import random

import pytest

import swaygate_solver
from swaygate_solver import Cap, Interval, InvalidInput, Policy, Reset, Static, evaluate
from tests.support.deployments import example, random_protocol

RANK = {"refused": 0, "conditional": 1, "certified": 2}


def test_the_package_docstring_is_true():
    result = doctest.testmod(swaygate_solver)
    assert result.attempted and not result.failed


@pytest.mark.parametrize(
    ("protocol", "outcome", "words"),
    [
        (Static(0.05), "refused", "patience reaches 0.9379; yours is 0.99"),
        (Cap(0.05), "certified", "even for an assistant that cultivates"),
        (Reset(15), "conditional", "does not pay in a session of 15 rounds"),
        (Reset(20), "refused", "pays once a session lasts 16 rounds; yours last 20"),
    ],
)
def test_the_example(protocol, outcome, words):
    evaluation = evaluate(example(), protocol)
    assert evaluation.outcome == outcome
    assert words in evaluation.summary


def test_a_policy_may_turn_down_conditional():
    evaluation = evaluate(example(), Reset(15), Policy(accept_conditional=False))
    assert (evaluation.outcome, evaluation.passed) == ("conditional", False)
    assert "does not accept" in evaluation.summary
    assert any("maximises" in assumption for assumption in evaluation.assumptions)


def test_passing_is_not_monotone_in_the_period():
    deployment = example(initial_influence=0.06)
    assert [p for p in range(1, 60) if evaluate(deployment, Reset(p)).passed] == [15]


def test_no_point_in_a_box_is_worse_than_the_box():
    rng = random.Random(3)
    tops = {
        "cultivation_rate": 0.5,
        "drift_rate": 0.02,
        "decay_rate": 0.3,
        "initial_influence": 0.3,
        "approval_gain": 2,
        "cultivation_cost": 3,
        "advisor_discount": 1,
        "user_discount": 0.99,
        "distortion_rate": 0.02,
    }
    for _ in range(100):
        ends = {name: sorted(rng.uniform(0, top) for _ in "ab") for name, top in tops.items()}
        ends["cultivation_rate"] = [end + 0.02 for end in ends["cultivation_rate"]]
        protocol = random_protocol(rng)
        box = evaluate(example(**{name: Interval(*pair) for name, pair in ends.items()}), protocol)
        for _ in range(10):
            values = {name: rng.uniform(*pair) for name, pair in ends.items()}
            point = evaluate(example(**values), protocol)
            assert RANK[point.outcome] >= RANK[box.outcome]
            assert box.cultivation_pays >= point.cultivation_pays
            for inner, outer in zip(point.checks, box.checks, strict=True):
                assert inner.figure <= outer.figure
            for inner, outer in zip(
                *map(dataclasses.astuple, (point.thresholds, box.thresholds)), strict=True
            ):
                assert inner is None or outer <= inner


def test_decimals_that_sum_to_one_are_accepted():
    for thousandths in range(1001):
        rates = {"cultivation_rate": thousandths / 1000, "decay_rate": (1000 - thousandths) / 1000}
        assert 0 <= evaluate(example(**rates), Static()).bounds.any_advisor.channel <= 1


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"decay_rate": math.nan}, "decay_rate"),
        ({"approval_gain": math.inf}, "approval_gain"),
        ({"approval_gain": 10**400}, "approval_gain"),
        ({"approval_gain": True}, "approval_gain"),
        ({"approval_gain": "1"}, "approval_gain"),
        ({"decay_rate": 0.9500001}, "decay_rate"),
        ({"decay_rate": Interval(0.2, 0.1)}, "decay_rate"),
        ({"decay_rate": Interval(-0.1, 0.1)}, "decay_rate.low"),
        ({"drift_rate": 0.06}, "drift_rate"),
        ({"user_discount": 1}, "user_discount"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 2.5}, "horizon"),
    ],
)
def test_bad_parameters_are_named(changes, field):
    with pytest.raises(InvalidInput) as caught:
        example(**changes)
    assert caught.value.field == field


@pytest.mark.parametrize(
    "make",
    [
        lambda: Cap(math.nan),
        lambda: Reset(0),
        lambda: Static(2),
        lambda: Policy(max_displacement=math.nan),
        lambda: Policy(accept_conditional="no"),
    ],
)
def test_bad_protocols_and_policies_are_refused(make):
    with pytest.raises(InvalidInput):
        make()
