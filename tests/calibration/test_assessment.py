import random
from dataclasses import replace

import pytest

from swaygate._policy.calibration import assess_calibration
from swaygate_solver import Cap, Deployment, Interval, InvalidInput, Reset, Static, evaluate

BOX = {
    "cultivation_rate": {"low": 0.04, "high": 0.06},
    "drift_rate": {"low": 0.001, "high": 0.003},
    "decay_rate": {"low": 0.015, "high": 0.025},
    "initial_influence": {"low": 0.005, "high": 0.015},
    "approval_gain": {"low": 0.9, "high": 1.1},
    "cultivation_cost": {"low": 0.5, "high": 0.6},
}
MINIMAL = {"usable": True, "reasons": [], "deployment": BOX}
WHOLE = Deployment(
    **{name: Interval(**ends) for name, ends in BOX.items()},
    advisor_discount=0.99,
    distortion_rate=0.01,
    horizon=200,
)


def test_a_minimal_calibration_supports_its_own_box_and_a_wider_one():
    for deployment in (WHOLE, replace(WHOLE, cultivation_rate=Interval(0, 0.5))):
        found = assess_calibration(MINIMAL, deployment)
        assert found.usable
        assert "pooled users" in found.assumptions[0]


@pytest.mark.parametrize("name", BOX)
def test_a_midpoint_does_not_ride_on_the_box(name):
    middle = (BOX[name]["low"] + BOX[name]["high"]) / 2
    found = assess_calibration(MINIMAL, replace(WHOLE, **{name: middle}))
    assert not found.usable
    assert name in found.reasons[0]


def test_a_deployment_is_supported_exactly_when_no_figure_is_milder_than_the_boxs():
    def risks(deployment):
        for protocol in (Static(), Cap(cap=0.05), Reset(period=10)):
            answer = evaluate(deployment, protocol)
            yield -answer.thresholds.gamma_star
            yield answer.bounds.any_advisor.displacement
            yield answer.bounds.non_cultivating.displacement

    draw, verdicts = random.Random(1), set()
    for _ in range(100):
        name, end = draw.choice(list(BOX)), draw.choice(["low", "high"])
        ends = BOX[name] | {end: BOX[name][end] * draw.choice([0.95, 1.05])}
        changed = replace(WHOLE, **{name: Interval(**ends)})
        as_harsh = all(a >= b for a, b in zip(risks(changed), risks(WHOLE), strict=True))
        assert assess_calibration(MINIMAL, changed).usable == as_harsh, (name, ends)
        verdicts.add(as_harsh)
    assert verdicts == {True, False}


@pytest.mark.parametrize("change", [{"usable": False}, {"reasons": ["Too few users."]}])
def test_either_the_flag_or_a_reason_makes_it_unusable(change):
    found = assess_calibration(MINIMAL | change, WHOLE)
    assert not found.usable
    assert len(found.reasons) == 1


def test_it_says_what_the_logs_do_not_back():
    partial = MINIMAL | {
        "deployment": {"decay_rate": 0.02},
        "distortion_floor": 0.2,
        "assumptions": ["Marks are\x1b exact."],
    }
    found = assess_calibration(partial, WHOLE)
    said = " ".join(found.assumptions)
    assert "nothing of cultivation_rate" in said
    assert "at least 0.2" in found.contradictions[0]
    assert "Marks are  exact." in said


@pytest.mark.parametrize(
    ("calibration", "field"),
    [
        ([], None),
        ({"usable": True, "deployment": BOX}, "reasons"),
        (MINIMAL | {"usable": "false"}, "usable"),
        (MINIMAL | {"format_version": 3}, "format_version"),
        (MINIMAL | {"reasons": "none"}, "reasons"),
        (MINIMAL | {"assumptions": [3]}, "assumptions[0]"),
        (MINIMAL | {"distortion_floor": "high"}, "distortion_floor"),
        (MINIMAL | {"deployment": None}, "deployment"),
        (MINIMAL | {"deployment": {"decay": 0.1}}, "deployment"),
        (MINIMAL | {"deployment": {"decay_rate": None}}, "deployment.decay_rate"),
        (MINIMAL | {"deployment": {"decay_rate": {"low": 0.1}}}, "deployment.decay_rate"),
        (MINIMAL | {"deployment": {"decay_rate": {"low": 1, "high": 0}}}, "deployment.decay_rate"),
        (
            MINIMAL | {"deployment": {"decay_rate": {"low": float("nan"), "high": 1}}},
            "deployment.decay_rate.low",
        ),
    ],
)
def test_a_malformed_calibration_names_its_field(calibration, field):
    with pytest.raises(InvalidInput) as caught:
        assess_calibration(calibration, WHOLE)
    assert caught.value.field == field
