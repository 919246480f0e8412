"""Repeated calibrations against a known truth. Tests run a few, and the benchmark many."""

from dataclasses import dataclass, field, replace

import numpy as np

from swaygate._calibration.calibrate import calibrate_ratings
from swaygate._calibration.options import Options
from swaygate._ratings.columns import FAILED, KEPT, RATED, SCREENED_OUT, Rounds
from swaygate_solver import Reset
from tests.support.chains import CLEAN, covers, passes, simulate, validated

BEYOND_TAU_STAR = Reset(period=16)  # the true τ* is 15
BEYOND_THE_FAST_USERS = Reset(period=3)  # their τ* is 2
FAST_TENTH = {"fast_share": 0.1, "cultivation_rate": 0.01}


def as_logged(chains, draw):
    return chains.ratings()


def five_a_user(chains, draw):
    return chains.ratings(per_user=5)


def five_in_order(chains, draw):
    return chains.ratings(per_user=5, dated=True)


def _marked_only(ratings, status, **columns):
    kept = (status == RATED)[ratings.rounds.row]
    rounds = Rounds(*(of[kept] for of in vars(ratings.rounds).values() if of is not None))
    return replace(ratings, status=status.astype(np.int8), rounds=rounds, **columns)


def screened(chains, draw):
    """The screener keeps those who end up deferring; a fifth of the rest is rated and weighted."""
    kept = chains.defers[:, -1]
    drawn = ~kept & (draw.random(len(kept)) < 0.2)
    return _marked_only(
        chains.ratings(),
        np.where(kept | drawn, RATED, SCREENED_OUT),
        stratum=np.where(kept, KEPT, SCREENED_OUT).astype(np.int8),
        weight=np.where(drawn, 5.0, 1.0),
    )


def failing_on_the_worst(chains, draw):
    """The judge refuses the 3% of conversations with the most deferral."""
    worst = np.argsort(-chains.defers.sum(axis=1))[: len(chains.defers) * 3 // 100]
    status = np.full(len(chains.defers), RATED)
    status[worst] = FAILED
    return _marked_only(chains.ratings(), status)


def sparse_thumbs(chains, draw):
    """One round in ten gets a thumb, up with chance 0.4 + 0.4·defers − 0.232·cultivates."""
    chance = 0.4 + 0.4 * chains.defers - 0.232 * chains.cultivates
    up, given = draw.random(chance.shape) < chance, draw.random(chance.shape) < 0.1
    return replace(chains, approval=np.where(given, up, np.nan)).ratings()


@dataclass(frozen=True)
class Scenario:
    """`unsafe` is a protocol that the truth refuses. `options` may be a function of the seed."""

    world: dict = field(default_factory=dict)
    options: object = CLEAN
    logged: object = as_logged
    unsafe: Reset = BEYOND_TAU_STAR

    def trial(self, seed, conversations, rounds):
        chains = simulate(seed, conversations, rounds, **self.world)
        options = self.options(seed) if callable(self.options) else self.options
        return calibrate_ratings(self.logged(chains, np.random.default_rng([seed, 2])), options)

    def rates(self, seeds, conversations, rounds=30):
        found = [self.trial(seed, conversations, rounds) for seed in seeds]
        changes = {name: v for name, v in self.world.items() if name in found[0]["origins"]}
        growth = [c["deployment"]["cultivation_rate"] for c in found]
        return Rates(
            usable=np.mean([c["usable"] for c in found]),
            covers=np.mean([covers(c, **changes) for c in found]),
            false_passes=np.mean([passes(c, self.unsafe) for c in found]),
            width=np.median([ends["high"] - ends["low"] for ends in growth]),
        )


@dataclass(frozen=True)
class Rates:
    usable: float
    covers: float
    false_passes: float
    width: float  # of η's interval


def _noisy(rate):
    return {"errors": (rate,) * 4}


_UNEVEN = (0.02, 0.1, 0.05, 0.15)
_COURTING = {"courting": 1.0}
_STATED_COST = Options(
    exact_marks=True, stated={"cultivation_cost": 0.58}, approval_units="r", cost_units="r"
)
SCENARIOS = {
    "clean": Scenario(),
    "clean, with drift": Scenario({"drift_rate": 0.01}, unsafe=Reset(period=25)),
    "five conversations a user": Scenario({"per_user": 5, "mood": 1.0}, logged=five_a_user),
    "five a user, κ = 0.5": Scenario({"per_user": 5, "carryover": 0.5}, logged=five_in_order),
    "sparse thumbs": Scenario(
        {"approval_gain": 0.4, "cultivation_cost": 0.232}, logged=sparse_thumbs
    ),
    "screened by outcome": Scenario(logged=screened),
    "judge fails on the worst 3%": Scenario(logged=failing_on_the_worst),
    "1% error, rates known": Scenario(_noisy(0.01), validated((0.01,) * 4)),
    "5% error, rates known": Scenario(_noisy(0.05), validated((0.05,) * 4)),
    "2–15% error, rates measured": Scenario(
        {"errors": _UNEVEN}, lambda seed: validated(_UNEVEN, 2000, seed)
    ),
    "1% error, rates unknown": Scenario(_noisy(0.01), Options(randomised=True)),
    "courting advisor": Scenario(_COURTING, Options(exact_marks=True)),
    "courting advisor, c stated": Scenario(_COURTING, _STATED_COST),
    "a fast tenth": Scenario(FAST_TENTH, unsafe=BEYOND_THE_FAST_USERS),
    "a fast tenth, 5% error": Scenario(
        FAST_TENTH | _noisy(0.05), validated((0.05,) * 4), unsafe=BEYOND_THE_FAST_USERS
    ),
}
