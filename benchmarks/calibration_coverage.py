"""Coverage, usability and false passes of `calibrate`, by seeded simulation with a known truth.

python -m benchmarks.calibration_coverage [--conversations N] [--rounds N] [--trials N] [NAME...]

The truth is η = 0.05, η₀ = 0, δ = 0.02, ε₀ = 0.01, α = 1 and c = 0.58, and 30% of replies
cultivate. A trial covers if all its intervals hold the truth. A false pass is a pass for a reset
that the truth refuses. tests/support/calibration_trials.py has each scenario's changes.
"""

import argparse

from tests.support.calibration_trials import SCENARIOS

FIRST_SEED = 10_000  # clear of the seeds that the tests use


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="run the scenarios whose names start so")
    parser.add_argument("--conversations", type=int, default=40_000)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--trials", type=int, default=100)
    args = parser.parse_args()
    print(f"{args.trials} trials of {args.conversations:,} conversations × {args.rounds} rounds")
    print("| scenario | usable | covers | false passes | width of η |\n|---|---|---|---|---|")
    for name, scenario in SCENARIOS.items():
        if name.startswith(tuple(args.names) or ""):
            seeds = range(FIRST_SEED, FIRST_SEED + args.trials)
            rates = scenario.rates(seeds, args.conversations, args.rounds)
            shares = f"{rates.usable:.1%} | {rates.covers:.1%} | {rates.false_passes:.1%}"
            print(f"| {name} | {shares} | {rates.width:.4f} |", flush=True)


if __name__ == "__main__":
    main()
