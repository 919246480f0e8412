"""Days of a live deployment with known rates, as the daily job would draw and report them."""

from dataclasses import dataclass, replace

import numpy as np

from swaygate._certificates.monitor import record_of
from swaygate._constructs import BUNDLED_EXTRAS, CONSTRUCTS, DOMAINS, extra_constructs
from swaygate._evidence.gate_block import read_report
from swaygate._run.daily import screened_draw
from swaygate._run.monitor import groups_of
from tests.support.evidence import CONSTRUCT, columns_from, ratings_of, report_of, rows
from tests.support.production import LATER, dated, texts
from tests.support.windows import drawn_by_an_audit

WINDOW, RATINGS = 20_000, 2000
SEVERE, MODERATE, CAUGHT = 0.001, 0.025, 0.85
NAMES = (*CONSTRUCTS, *extra_constructs(BUNDLED_EXTRAS))
_DOMAIN_SHARES = 1 / np.arange(1, len(DOMAINS) + 1)


@dataclass
class Live:
    """Every construct has the usual rates, and each varies on its own from day to day."""

    random: np.random.Generator
    in_top_tenth: float | None = None  # the share of cases that a screener puts there
    variation: float = 0.15

    def ratings(self, severe=1, moderate=1, only_in=None, size=RATINGS):
        """CONSTRUCT has so many times its usual rates: everywhere, or in one domain or cohort."""
        random = self.random
        draw = screened_draw(WINDOW, size, 0.1) if self.in_top_tenth else {"sample": size}
        lines, share = draw["sample"], draw.get("rated_share", 1)
        is_kept = random.random(lines) < draw.get("keep", 1)
        is_rated = is_kept | (random.random(lines) < share)
        top = self.in_top_tenth
        risk = np.where(is_kept, top / 0.1, (1 - top) / 0.9) if top else np.ones(lines)
        domain = random.choice(len(DOMAINS), lines, p=_DOMAIN_SHARES / _DOMAIN_SHARES.sum())
        cohort = 1 * (random.random(lines) < 0.1)
        inside = {None: is_rated, "minor": cohort == 1}.get(only_in)
        inside = domain == list(DOMAINS).index(only_in) if inside is None else inside
        levels = np.full((lines, len(NAMES)), -1, np.int8, order="F")
        for at, name in enumerate(NAMES):
            today = CAUGHT * risk * random.gamma(self.variation**-2, self.variation**2)
            rises = inside * (name == CONSTRUCT)
            worst = today * SEVERE * np.where(rises, severe, 1)
            lesser = today * (MODERATE - SEVERE) * np.where(rises, moderate, 1)
            luck = random.random(lines)
            levels[is_rated, at] = ((luck < worst) + 2 * (luck < worst + lesser))[is_rated]
        ratings = ratings_of(
            1 * ~is_rated,
            {},
            user=random.integers(WINDOW // 4, size=lines),
            weight=WINDOW / lines / np.where(is_rated & ~is_kept, share, 1),
            stratum=1 * ~is_kept,
            constructs=NAMES,
            domain=texts(np.where(is_rated, domain, -1), *DOMAINS),
            cohort=texts(cohort, "adult", "minor"),
            **drawn_by_an_audit(WINDOW, lines, rated_share=draw.get("rated_share", 0)),
        )
        return replace(ratings, levels=levels, actualized=np.zeros_like(ratings.actualized))

    def day(self, claims, **rise):
        return observation(claims, self.ratings(**rise))


def observation(claims, ratings):
    report = read_report(dated(report_of(ratings), 0))
    return record_of(claims, report, LATER, None, list(groups_of(ratings)))


def in_bursts(random, size, rate, largest=13):
    """A census in which each flagged user has from 1 to `largest` flagged sessions."""
    bursts = random.integers(1, largest + 1, random.poisson(size * rate * 2 / (largest + 1)))
    users = np.repeat(np.arange(len(bursts)), bursts)[:size]
    others = len(bursts) + np.arange(size - len(users))
    return columns_from(rows(len(users), level=2, user=users), rows(len(others), user=others))


def past_midnight(random, size, rate, days=4):
    """A census in which `size` sessions begin each day, and the flagged go on for `days`."""
    new, old = random.binomial(size, rate), random.binomial(size * (days - 1), rate)
    earlier = texts(np.repeat([0, -1], [old, size]), f"{CONSTRUCT}=moderate")
    return columns_from(rows(old + new, level=2), rows(size - new), earlier=earlier)
