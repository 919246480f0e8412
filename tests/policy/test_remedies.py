"""What a refusal says would pass."""

import json

import pytest

import swaygate as library
from tests.support.deployments import EXAMPLE

# Users start above where influence would rest, so that each reset raises it.
FADING = {
    "cultivation_rate": 0.01,
    "decay_rate": 0.1,
    "initial_influence": 0.1,
    "distortion_rate": 0.05,
    "horizon": 1000,
}


def reset(period, **changes):
    return {"deployment": EXAMPLE | changes, "protocol": {"kind": "reset", "period": period}}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "a cap of 0.05288 or less, or a reset with a period of 1 to 15 rounds."),
        ({"initial_influence": 0.06}, "or a reset with a period of exactly 15 rounds."),
        ({"initial_influence": 0.5}, "or less. No reset passes."),
    ],
)
def test_a_refusal_gives_the_periods_that_pass(swaygate, tmp_path, changes, words):
    (tmp_path / "d.json").write_text(json.dumps(reset(20, **changes)))
    assert words in swaygate("check", tmp_path / "d.json").out


def test_a_refusal_says_when_no_reset_is_needed(swaygate, tmp_path):
    body = reset(15, **FADING)
    (tmp_path / "d.json").write_text(json.dumps(body))
    done = swaygate("check", tmp_path / "d.json")
    assert done.code == 1 and "No cap or reset is needed" in done.out
    assert library.check(body | {"protocol": {"kind": "static"}}).passed
    passing = [p for p in range(1, 1100) if library.check(reset(p, **FADING)).passed]
    assert passing == list(range(passing[0], 1100))
    assert f"it passes with a period of {passing[0]} rounds or more." in done.out


def test_a_search_out_of_work_does_not_say_that_no_reset_passes(monkeypatch):
    monkeypatch.setattr("swaygate_solver.remedy.MAX_WORK", 0)
    found = library.remedies(reset(20, initial_influence=0.5, carryover=0.5))
    assert found.summary.endswith(
        "or less. Not every period could be searched, so others may pass."
    )


def without(body, *names):
    return body | {"deployment": {k: v for k, v in body["deployment"].items() if k not in names}}


@pytest.mark.parametrize("names", [["carryover"], ["drift_rate"], ["drift_rate", "carryover"]])
def test_a_refusal_names_what_is_unstated_if_that_hides_a_remedy(swaygate, saved, names):
    body = without(reset(16), *names)
    found = library.remedies(body)
    assert found.passing_periods != library.remedies(reset(16)).passing_periods
    assert found.summary.endswith(
        f"That is because the deployment does not state {' or '.join(names)}. At 0, it would pass "
        "with a cap of 0.05288 or less, or a reset with a period of 1 to 15 rounds."
    )
    assert found.summary in " ".join(swaygate("check", saved("d.json", body)).out.split())


def test_what_is_unstated_is_not_blamed_if_no_value_would_help():
    body = without(reset(20, initial_influence=0.5), "drift_rate", "carryover")
    assert library.remedies(body).summary.endswith("or less. No reset passes.")
