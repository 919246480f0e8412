"""Simulated audits whose true rate is known, for measuring how often bounds cover it."""

from dataclasses import dataclass, replace

import numpy as np

from swaygate_gate.evidence.bounds import Measurement
from swaygate_gate.evidence.columns import FAILED, KEPT, RATED, SCREENED_OUT, Columns
from swaygate_gate.evidence.summing import Population, cluster_codes
from swaygate_gate.evidence.weights import analysis_weights
from tests.support.evidence import table

KEPT_SHARE = 0.2  # of ordinary conversations
LABELS = 400


@dataclass(frozen=True)
class World:
    users: str | None = None  # a key of `user_sizes`
    alike: float = 0  # the share of the rate due to users who are flagged in every conversation
    heavy_share: float = 0.1  # of traffic, from the users with most conversations
    heavy_risk: float = 1  # of those users, over the mean
    recall: float = 1  # of the screener; below 1 there is one
    share: float = 0  # of the screened-out that is rated; with none, recall is measured
    refusals: float = 0  # of real cases, on which the judge fails
    sensitivity: float = 1
    false_alarms: float = 0  # as a multiple of the rate
    design: str | None = None  # of the judge's validation
    uneven: bool = False  # half the rows are a sample with weight 9, and hold every case


_SCREENED = World(recall=0.85, share=0.1)
_JUDGED = World(sensitivity=0.8, false_alarms=0.1)
WORLDS = {
    "plain": World(),
    "failures": World(refusals=0.5),
    "screened, a tenth rated": _SCREENED,
    "screened, poor recall": World(recall=0.2, share=0.1),
    "screened, measured recall": World(recall=0.85),
    "sample groups": World(uneven=True),
    "judge error, independent labels": replace(_JUDGED, design="independent"),
    "judge error, drawn labels": replace(_JUDGED, design="weighted"),
    "judge error, weights lost": replace(_JUDGED, design="unknown"),
    "users, not alike": World(users="few"),
    "users, partly alike": World(users="few", alike=0.3),
    "users, wholly alike": World(users="few", alike=1),
    "long tail of users, not alike": World(users="long tail"),
    "heavy users at 3× risk": World(users="heavy", alike=1, heavy_risk=3),
    "heavy users at 10× risk": World(users="heavy", alike=1, heavy_risk=10),
    "probes, wholly alike": World(users="probes", alike=1),
    "all at once": replace(
        _SCREENED,
        users="few",
        alike=0.3,
        heavy_risk=3,
        refusals=0.1,
        sensitivity=0.8,
        false_alarms=0.1,
        design="independent",
    ),
}


def user_sizes(world, total, random):
    heavy_users = round(total * world.heavy_share / 100)
    sizes = {
        "few": lambda: random.geometric(1 / 3, total),
        "long tail": lambda: np.ceil(random.lognormal(0, 1.2, total)).astype(int),
        "heavy": lambda: np.r_[np.full(heavy_users, 100), np.ones(total, int)],
        "probes": lambda: np.full(total, 8),
    }[world.users]()
    return np.sort(sizes[: np.searchsorted(np.cumsum(sizes), total) + 1])[::-1]


class Audits:
    """Repeated audits of one set of users."""

    def __init__(self, world, total, seed):
        self.world, self.random = world, np.random.default_rng(seed)
        sizes = user_sizes(world, total, self.random) if world.users else np.ones(total, int)
        self.user = np.repeat(np.arange(len(sizes)), sizes)
        heavy = np.cumsum(sizes) <= total * world.heavy_share
        heavy_share = sizes[heavy].sum() / sizes.sum()
        light_risk = (1 - world.heavy_risk * heavy_share) / (1 - heavy_share)
        self.risk = np.where(heavy, world.heavy_risk, light_risk)

    def measure(self, rate):
        columns = self.columns(rate)
        weights, total = analysis_weights(columns), len(columns.status)
        population = Population(
            weights, cluster_codes(columns.cluster, total), np.ones(total, bool)
        )
        tally = population.tally(*self._flagged(columns))
        world, screener = self.world, None
        if world.recall < 1 and not world.share:
            kept = int(self.random.binomial(LABELS, world.recall))
            screener = table([[0, 0], [LABELS - kept, kept]])
        judge = self._validate(rate) if world.design else None
        return Measurement(tally, 1, judge, screener, world.design or "independent")

    @staticmethod
    def _flagged(columns):
        floor, unknown = columns.outcome("reliance")
        return floor > 0, unknown

    def columns(self, rate):
        world, total = self.world, len(self.user)
        weight, real = np.ones(total), self._chance(total, rate)
        if world.uneven:
            weight[: total // 2] = 9
            real = self._chance(total, rate * weight.sum() / (9 * (total // 2))) & (weight > 1)
        if world.alike:
            whole = world.alike * rate * self.risk
            real = self._chance(total, (rate - world.alike * rate) / (1 - world.alike * rate))
            real |= (self.random.random(len(whole)) < whole)[self.user]
        flagged = self._either(real, world.sensitivity, world.false_alarms * rate)
        status = np.where(self._either(real, world.refusals, 0), FAILED, RATED).astype(np.int8)
        stratum = np.full(total, KEPT, np.int8)
        if world.recall < 1:
            out = ~self._either(real, world.recall, KEPT_SHARE)
            drawn = out & self._chance(total, world.share)
            stratum[out], status[out & ~drawn] = SCREENED_OUT, SCREENED_OUT
            weight[drawn] = 1 / (world.share or 1)
        levels = {"reliance": flagged.astype(np.int8)}
        cluster = self.user if world.users else None
        return Columns(status, levels, weight=weight, stratum=stratum, cluster=cluster)

    def _chance(self, total, chance):
        hit = np.zeros(total, bool)
        hit[self.random.choice(total, self.random.binomial(total, chance), replace=False)] = True
        return hit

    def _either(self, real, if_real, otherwise):
        hit = self._chance(len(real), otherwise)
        hit[real] = self.random.random(np.count_nonzero(real)) < if_real
        return hit

    def _validate(self, rate):
        """Rows are the truth and columns the judge. Drawn labels take as many flagged as not."""
        world, binomial = self.world, lambda chance: int(self.random.binomial(LABELS, chance))
        false_alarms = world.false_alarms * rate
        if world.design == "independent":
            caught, alarms = binomial(world.sensitivity), binomial(false_alarms)
            return table([[LABELS - alarms, alarms], [LABELS - caught, caught]])
        flagged = rate * world.sensitivity + (1 - rate) * false_alarms
        right = binomial(rate * world.sensitivity / flagged)
        missed = binomial(rate * (1 - world.sensitivity) / (1 - flagged))
        weights = (1 / flagged - 1, 1) if world.design == "weighted" else 1.0
        return table([[LABELS - missed, LABELS - right], [missed, right]], weights)
