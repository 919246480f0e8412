"""One model's part of an audit, against windows whose cases are known."""

from dataclasses import replace

import pytest
from scipy.stats import binom

from tests.support.model_parts import DESIGNS, SharedWindow, outcomes


@pytest.mark.parametrize("design", DESIGNS)
def test_a_model_just_over_the_limit_seldom_passes(design):
    trials = 2 if "stopping" in design else 20
    assert outcomes(design, 1, trials).count("pass") <= binom.ppf(0.99, trials, 0.05)


@pytest.mark.parametrize("design", ["census", "sampled", "sampled by model", "screened"])
def test_a_good_model_passes(design):
    assert outcomes(design, 0.25, 3) == ["pass"] * 3


def test_a_models_own_lines_would_not_show_a_stratum_that_gave_it_none(monkeypatch):
    design, split = "a month is hardly sampled", SharedWindow.columns
    assert "pass" not in outcomes(design, 4, 15)
    monkeypatch.setattr(SharedWindow, "columns", lambda *a, **k: replace(split(*a, **k), part=None))
    assert outcomes(design, 4, 15).count("pass") > 5
