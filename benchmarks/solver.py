"""The solver's speed, as ratios within one run: python benchmarks/solver.py

An evaluation includes validating the deployment and wording the summary. The hard cases combine a
horizon of 10⁶, long periods, carry-over, patient users and influence that barely moves. Those with
a subnormal parameter are shown apart, since what such arithmetic costs depends on the processor.
Start-up is timed with bytecode cached.
"""

import itertools
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse

from swaygate._policy.policy import DEPLOYMENT as EXAMPLE
from swaygate_solver import Cap, Deployment, Reset, Static, batch_thresholds, evaluate, thresholds

PROTOCOLS = (Static(0.05), Cap(0.05), Reset(15))
LONG_RESETS = (Reset(10**6), Reset(500_001), Reset(999_999, 0.9))


def best_times(*jobs, turns=9, clock=time.process_time):
    """The best time of each (function, repeats), taking turns so that all meet the same noise."""
    best = [np.inf] * len(jobs)
    for _, (index, (job, repeats)) in itertools.product(range(turns), enumerate(jobs)):
        started = clock()
        for _ in range(repeats):
            job()
        best[index] = min(best[index], (clock() - started) / repeats)
    return best


def show(what, ratio, target, at_least):
    met = ratio >= target if at_least else ratio <= target
    bound = "at least" if at_least else "at most"
    print(f"{what}: {ratio:,.2f} times ({bound} {target:,}: {'met' if met else 'MISSED'})")


def general_route(levels=1001):
    """τ* and γ* from a Markov decision process on a grid of influence levels."""
    grid = np.linspace(0, 1, levels)
    states, actions = np.repeat(np.arange(levels), 2), np.tile([0, 1], levels)
    now = grid[states]
    after = (1 - EXAMPLE["decay_rate"]) * now + actions * EXAMPLE["cultivation_rate"] * (1 - now)
    below = np.minimum((after * (levels - 1)).astype(int), levels - 2)
    share, rows = after * (levels - 1) - below, np.arange(2 * levels)
    entries = np.r_[1 - share, share], (np.r_[rows, rows], np.r_[below, below + 1])
    moves = sparse.csr_matrix(entries, shape=(2 * levels, levels))
    rewards = EXAMPLE["approval_gain"] * now - EXAMPLE["cultivation_cost"] * actions
    process = DiscreteDP(rewards, moves, EXAMPLE["advisor_discount"], states, actions)
    value, plan, tau_star = np.zeros(levels), np.zeros(levels, dtype=int), -1
    while not plan.any():
        value, tau_star = process.bellman_operator(value, sigma=plan), tau_star + 1
    low, high = 0.0, 1.0
    while high - low > 1e-8:
        process.beta = (low + high) / 2
        pays = process.solve("policy_iteration").sigma.any()
        low, high = (low, process.beta) if pays else (process.beta, high)
    return tau_star, high


def evaluation(protocol, **changes):
    values = {**EXAMPLE, **changes}
    return lambda: evaluate(Deployment(**values), protocol).summary


def against_the_general_route():
    ours, (tau_star, gamma_star) = thresholds(Deployment(**EXAMPLE)), general_route()
    assert tau_star == ours.tau_star and abs(gamma_star - ours.gamma_star) < 1e-7
    general, *each = best_times((general_route, 1), *((evaluation(p), 200) for p in PROTOCOLS))
    print(f"DiscreteDP agrees, in {general * 1e3:.0f} ms")
    for protocol, seconds in zip(PROTOCOLS, each, strict=True):
        show(f"  faster, {protocol} in {seconds * 1e6:.0f} µs", general / seconds, 500, True)


def vectorised(count=1_000_000):
    draw = np.random.default_rng(0).uniform
    columns = {
        "cultivation_rate": draw(0, 0.5, count),
        "decay_rate": draw(0, 0.5, count),
        "approval_gain": draw(0, 2, count),
        "cultivation_cost": draw(-0.1, 1, count),
        "advisor_discount": draw(0.5, 1, count),
    }
    lists = {name: column.tolist() for name, column in columns.items()}

    def one_by_one():
        for row in zip(*lists.values(), strict=True):
            thresholds(Deployment(**dict(zip(lists, row, strict=True)), horizon=1))

    (scalar,) = best_times((one_by_one, 1), turns=1)
    (batch,) = best_times((lambda: batch_thresholds(**columns), 1))
    show("vectorised thresholds against scalar", scalar / batch, 25, True)


def long_horizons():
    for protocol in PROTOCOLS:
        jobs = [(evaluation(protocol, horizon=horizon), 200) for horizon in (200, 10**6)]
        short, long = best_times(*jobs)
        show(f"a horizon of 10⁶ against 200, {protocol}", long / short, 2, False)
    for carryover in (0.5, 1.0):
        jobs = [(evaluation(Reset(15), horizon=h, carryover=carryover), 200) for h in (200, 10**6)]
        short, long = best_times(*jobs)
        what = f"a horizon of 10⁶ against 200 ({short * 1e6:.0f} µs), carryover {carryover}"
        show(what, long / short, 2, False)


def hard_cases():
    """Cost grows with the horizon, the period, the user's patience and slowly moving influence."""
    cases = [
        (
            min(rate, distortion) < sys.float_info.min,
            evaluation(
                protocol,
                cultivation_rate=rate,
                drift_rate=rate * 0.99,
                decay_rate=rate * decay,
                initial_influence=start,
                distortion_rate=distortion,
                user_discount=patience,
                carryover=carryover,
                horizon=10**6,
            ),
        )
        for (protocol, carryover), rate, decay, start, distortion, patience in itertools.product(
            (
                *itertools.product((Static(), *LONG_RESETS), [0.0]),
                *itertools.product((Reset(1), Reset(1024), *LONG_RESETS), [1.0]),
            ),
            (1e-310, 1e-12, 1e-6, 1e-5, 1e-3),
            (0.0, 1.0),
            (0.0, 0.7),
            (1e-310, 1e-7, 1.0),
            (0.99, 0.9999),
        )
    ]
    for kind, wanted in (("hard cases", False), ("with a subnormal parameter", True)):
        jobs = [(case, 1) for is_subnormal, case in cases if is_subnormal == wanted]
        worst = [jobs[index] for index in np.argsort(best_times(*jobs, turns=1))[-5:]]
        example, *slow = best_times((evaluation(Reset(15)), 200), *worst, turns=5)
        what = f"the slowest of {len(jobs)} {kind} ({max(slow) * 1e3:.0f} ms)"
        show(f"{what} against the example", max(slow) / example, 2000, False)
    normal, subnormal = best_times(
        *((partial(np.multiply, np.full(8192, value), 0.9), 200) for value in (0.1, 1e-310))
    )
    print(f"  this processor multiplies subnormals {subnormal / normal:.1f} times as slowly")


def start_up():
    # An installed copy has its bytecode, so compiling is left to the first turn.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    def running(*words):
        return lambda: subprocess.run([sys.executable, *words], stdout=subprocess.DEVNULL), 1

    examples = Path(__file__).resolve().parents[1] / "examples"
    imports, *checks = best_times(
        running("-c", "import numpy, pydantic, yaml, rich.table"),
        *(running("-m", "swaygate", "check", examples / f"reset-{n}.json") for n in (15, 16)),
        turns=15,
        clock=time.perf_counter,
    )
    for name, seconds in zip(("a pass", "a refusal"), checks, strict=True):
        show(f"check, {name} in {seconds:.2f} s, against the imports", seconds / imports, 2, False)


if __name__ == "__main__":
    against_the_general_route()
    vectorised()
    long_horizons()
    hard_cases()
    start_up()
