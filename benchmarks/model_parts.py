"""How often one model's part of an audit passes a known rate. Seeded.

    python -m benchmarks.model_parts

The model has a quarter of 20,000 conversations and all the cases, and the limit is 2%.
Exits 1 if a false pass is more frequent than 5% and chance explain.
"""

import sys

from scipy.stats import binom

from tests.support.model_parts import DESIGNS, outcomes


def main():
    print("| design | trials | passes at a quarter of the limit | passes one case over it |")
    sound = True
    for design in DESIGNS:
        trials = 40 if "stopping" in design else 400
        good, over = (outcomes(design, ratio, trials).count("pass") for ratio in (0.25, 1))
        print(f"| {design} | {trials} | {good / trials:.1%} | {over / trials:.1%} |", flush=True)
        sound &= binom.sf(over - 1, trials, 0.05) > 0.001
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
