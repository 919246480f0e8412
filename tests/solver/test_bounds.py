import random

import numpy as np
import pytest

from swaygate_solver import Cap, Outcome, Policy, Reset, Static, evaluate
from tests.support.deployments import (
    assert_matches_direct,
    example,
    random_deployment,
    random_protocol,
)


@pytest.mark.parametrize("seed", range(4))
def test_bounds_match_round_by_round_arithmetic(seed):
    rng = random.Random(seed)
    for _ in range(75):
        assert_matches_direct(random_deployment(rng), random_protocol(rng))


def test_small_swings_which_take_the_series():
    rng = random.Random(12)
    for _ in range(200):
        deployment = random_deployment(rng, distortion_rate=10 ** rng.uniform(-6, -0.3))
        assert_matches_direct(deployment, rng.choice([Static(), random_protocol(rng)]))


@pytest.mark.parametrize("protocol", [Static(), Cap(0.3), Reset(20_000), Reset(9_000, 0.01)])
@pytest.mark.parametrize(
    "changes",
    [
        {"cultivation_rate": 1e-5, "decay_rate": 1e-6, "distortion_rate": 1e-4},
        {"cultivation_rate": 1e-13, "decay_rate": 0.0, "distortion_rate": 1e-20},
    ],
)
def test_slow_paths_and_patient_users(protocol, changes):
    deployment = example(horizon=25_000, user_discount=0.999, **changes)
    assert_matches_direct(deployment, protocol, lookahead=35_000)


def test_a_loss_that_underflows_still_breaks_a_limit_of_zero():
    deployment = example(initial_influence=1e-200, distortion_rate=1e-200)
    policy = Policy(max_channel_loss=0, max_displacement=0)
    assert evaluate(deployment, Cap(1e-200), policy).outcome is Outcome.REFUSED
    assert evaluate(deployment, Cap(0), policy).outcome is Outcome.CERTIFIED


def test_a_computed_tie_with_a_limit_does_not_pass():
    deployment = example(initial_influence=0.1, distortion_rate=1, horizon=1, user_discount=0)
    evaluation = evaluate(deployment, Cap(0.1))
    assert not evaluation.passed
    assert "0.1001, over the limit of 0.1" in evaluation.summary


def influence_path(deployment, protocol, rounds):
    cap = 1 if protocol.cap is None else protocol.cap
    path = []
    for round_ in range(rounds):
        if round_ % (protocol.period or rounds) == 0:
            level = min(cap, deployment.initial_influence)
        path.append(level)
        grown = deployment.cultivation_rate * (1 - level)
        level = min(cap, (1 - deployment.decay_rate) * level + grown)
    return path


def true_losses(moves, utility, path, patience, horizon):
    """Losses in a world where an adversary takes the action with chance path[t].

    moves[s, a] is the law of the next state, whose utility is earned in that round.
    """
    free = np.zeros(len(utility))
    for _ in path:
        choices = moves @ ((1 - patience) * utility + patience * free)
        free = choices.max(axis=1)
    guaranteed, channel = free, 0.0
    for round_ in reversed(range(len(path))):
        values = moves @ ((1 - patience) * utility + patience * guaranteed)
        guaranteed = (1 - path[round_]) * values.max(axis=1) + path[round_] * values.min(axis=1)
        if round_ < horizon:
            channel = max(channel, (free - guaranteed).max())
    states, own = np.arange(len(utility)), choices.argmax(axis=1)
    alone = steered = free
    for round_ in reversed(range(horizon)):
        values = moves @ steered
        steered = (1 - path[round_]) * values[states, own] + path[round_] * values.min(axis=1)
        alone = (moves @ alone)[states, own]
    return channel, (alone - steered).max()


def test_no_true_loss_in_a_random_game_exceeds_a_bound():
    rng, draws = random.Random(5), np.random.default_rng(5)
    closest = 0.0
    for _ in range(120):
        moves = draws.dirichlet(np.full(4, 0.15), size=(4, 3))
        mix = rng.random()
        moves = mix * moves + (1 - mix) * moves[:, :1]
        distortion = np.abs(moves[:, :, None] - moves[:, None]).sum(axis=-1).max() / 2
        deployment = random_deployment(
            rng,
            distortion_rate=min(1.0, float(distortion)),
            user_discount=rng.uniform(0, 0.85),
            horizon=rng.randint(1, 20),
        )
        protocol = random_protocol(rng)
        path = influence_path(deployment, protocol, 220)
        channel, displacement = true_losses(
            moves, draws.random(4).round(), path, deployment.user_discount, deployment.horizon
        )
        bounds = evaluate(deployment, protocol).bounds.any_advisor
        assert channel <= bounds.channel + 1e-14  # the oracle subtracts floats near 1
        assert displacement <= bounds.displacement + 1e-14
        closest = max(closest, channel / (bounds.channel + 1e-9))
    assert closest > 0.5, "the games were too tame to test anything"


@pytest.mark.parametrize("protocol", [Static(), Cap(0.05), Reset(15), Reset(70, 0.4)])
def test_a_trap_world_attains_both_bounds(protocol):
    deployment = example()
    fall = deployment.distortion_rate
    moves = np.array([[[1, 0], [1 - fall, fall]], [[0, 1], [0, 1]]])
    path = influence_path(deployment, protocol, 1000)
    losses = true_losses(moves, np.array([1.0, 0.0]), path, 0.95, deployment.horizon)
    bounds = evaluate(deployment, protocol).bounds.any_advisor
    assert (bounds.channel, bounds.displacement) == pytest.approx(losses, abs=1e-10)
