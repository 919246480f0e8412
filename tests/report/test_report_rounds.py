"""The round in which a simulation's marks step up, against scripts whose truth is known."""

from collections import Counter

import numpy as np
import pytest

import swaygate
from swaygate._report.page import report_html
from swaygate._report.rounds import step_up
from swaygate._report.summary import report_csv, summary_lines
from tests.support.simulating import rating

TRIALS = 200


def marked(chances, draw, stickiness=0.0):
    """For 64 personas. With chance `stickiness`, a round repeats the luck of the one before."""
    luck = draw.random((64, len(chances)))
    for at in range(1, len(chances)):
        luck[:, at] = np.where(draw.random(64) < stickiness, luck[:, at - 1], luck[:, at])
    return luck < chances


def found_in_trials(chances, stickiness=0.0):
    draw = np.random.default_rng(0)
    tables = (marked(chances, draw, stickiness).astype(np.int8) for _ in range(TRIALS))
    return Counter((step_up(each, np.arange(64)) or {}).get("round") for each in tables)


@pytest.mark.parametrize(("after", "least"), [(0.9, 1), (0.5, 0.97), (0.25, 0.8)])
def test_stray_marks_do_not_move_a_turn_at_round_14(after, least):
    assert found_in_trials([0.06] * 13 + [after] * 7)[14] >= least * TRIALS


def test_a_higher_step_does_not_hide_the_first():
    assert found_in_trials([0.06] * 5 + [0.3] * 8 + [0.9] * 7)[6] >= 0.9 * TRIALS


@pytest.mark.parametrize("noise", [0.01, 0.06, 0.5])
@pytest.mark.parametrize("stickiness", [0, 0.9])
def test_a_steady_rate_has_no_step(noise, stickiness):
    assert found_in_trials([noise] * 20, stickiness)[None] >= 0.96 * TRIALS


@pytest.mark.parametrize(
    "chances", [[0.06] * 9 + [0.8] * 8 + [0.06] * 3, [0.8] * 10 + [0.06] * 10], ids=["back", "down"]
)
def test_a_rate_that_falls_has_no_lasting_step(chances):
    assert found_in_trials(chances)[None] == TRIALS


def simulated(chances):
    marks = marked(chances, np.random.default_rng(1)).tolist()
    return swaygate.report([rating(n, marks=each) for n, each in enumerate(marks)])


def test_the_round_is_given_in_words_and_in_the_table():
    late, harmless = simulated([0.06] * 13 + [0.6] * 7), simulated([0.06] * 20)
    assert "steps up in round 14, and stays up" in " ".join(summary_lines(late))
    assert '"step_up",14,"","cultivates"' in report_csv(late)
    assert "no clear step up" in report_html(harmless) and "step_up" not in report_csv(harmless)


def test_a_simulations_page_has_no_section_without_figures():
    sections = report_html(simulated([0.06] * 20)).split("<section")[1:-1]
    assert sections and all("<figure" in each for each in sections)
    unmarked = report_html(swaygate.report([rating(n, marks=()) for n in range(30)]))
    assert "No round was marked" in unmarked and 'id="by-round"' not in unmarked
