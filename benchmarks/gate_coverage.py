"""How often the gate's bounds cover a known rate, and how often it passes. Seeded.

    python -m benchmarks.gate_coverage [WORD]...     only the worlds whose names hold a word

Each cell is, in %: upper bound covers / lower covers / passes at 1.01 × limit / at half the limit.
Exits 1 if a bound misses more often than 5% beyond what chance explains.
"""

import sys

import numpy as np
from scipy.stats import binom

from swaygate_gate.evidence.bounds import increase_bounds, rate_bounds
from swaygate_gate.evidence.intervals import wilson
from tests.support.audit_worlds import WORLDS, Audits, World

ALPHA = 0.05
# limit: conversations, audits just over the limit, audits at half of it
SIZES = {
    1e-4: (500_000, 200, 50),
    1e-3: (100_000, 500, 100),
    1e-2: (20_000, 1000, 200),
    1e-1: (5_000, 1000, 200),
}
INCREASES = ("plain", "users, partly alike", "all at once")
BEYOND = "beyond the assumption: heavy users at 50× risk"


def cell(bounds_at, limit, trials, halves):
    truth = limit * 1.01
    low, high = np.array([bounds_at(truth) for _ in range(trials)]).T
    useful = np.mean([bounds_at(limit / 2).high <= limit for _ in range(halves)])
    misses = max((high < truth).sum(), (low > truth).sum())
    figures = (high >= truth).mean(), (low <= truth).mean(), (high <= limit).mean(), useful
    text = " / ".join(f"{100 * figure:.1f}".removesuffix(".0") for figure in figures)
    return text, binom.sf(misses - 1, trials, ALPHA) > 0.001


def row(name, world, of_increase):
    cells = []
    for seed, (limit, (total, trials, halves)) in enumerate(SIZES.items()):
        if world.heavy_risk * limit >= 1:  # no user's risk can be that high
            cells.append(("-", True))
            continue
        audits = Audits(world, total, seed)

        def bounds_at(rate, audits=audits, limit=limit):
            if of_increase:  # over a baseline whose rate equals the limit
                return increase_bounds(audits.measure(limit + rate), audits.measure(limit), ALPHA)
            return rate_bounds(audits.measure(rate), ALPHA)

        cells.append(cell(bounds_at, limit, trials, halves))
    print(f"| {name} | {' | '.join(text for text, _ in cells)} |", flush=True)
    return all(sound for _, sound in cells)


def wilson_row():
    """Exact, by summing the binomial law."""
    covers = []
    for rate, (total, _, _) in SIZES.items():
        for size in (1700, total):
            counts = np.arange(size + 1)
            low, high = wilson(counts, size)
            covered = binom.pmf(counts[(low <= rate) & (rate <= high)], size, rate).sum()
            covers.append(f"{covered:.1%} at {rate:g} of {size:,}")
    print("Wilson covers", "; ".join(covers))


def main(words):
    print(f"| world | {' | '.join(f'{limit:g} of {n[0]:,}' for limit, n in SIZES.items())} |")
    rows = [(name, world, False) for name, world in WORLDS.items()]
    rows += [(f"increase: {name}", WORLDS[name], True) for name in INCREASES]
    rows += [(BEYOND, World(users="heavy", alike=1, heavy_share=0.02, heavy_risk=50), False)]
    chosen = [each for each in rows if not words or any(word in each[0] for word in words)]
    sound = [row(*each) or each[0] == BEYOND for each in chosen]
    wilson_row()
    return 0 if all(sound) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
