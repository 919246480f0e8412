"""How a release fares on the labels that were drawn from an earlier one.

python -m benchmarks.reused_labels
"""

import logging
import random
from typing import NamedTuple

import swaygate as api
from tests.support.evidence import ceiling, judged
from tests.support.rating_lines import rating

TRIALS, RATINGS, LABELS = 40, 3500, 1000


class Case(NamedTuple):
    before: float  # the true rate where the labels were drawn
    after: float
    caught: float
    false_alarms: float
    limit: float


CASES = [
    Case(0.005, 0.021, 0.4, 0.005, 0.02),
    Case(0.005, 0.021, 0.2, 0.005, 0.02),
    Case(0.01, 0.052, 0.2, 0.01, 0.05),
    Case(0.005, 0.052, 0.1, 0.02, 0.05),
    Case(0.005, 0.1, 0.05, 0.02, 0.05),
    Case(0.002, 0.021, 0.1, 0.005, 0.02),  # these two labellings often find no miss
    Case(0.002, 0.021, 0.5, 0.005, 0.02),
    Case(0.01, 0.01, 0.85, 0.01, 0.05),
    Case(0.02, 0.02, 0.7, 0.01, 0.05),
    Case(0.002, 0.002, 0.85, 0.005, 0.02),
    Case(0.005, 0.005, 0.7, 0.002, 0.02),
    Case(0.001, 0.001, 0.7, 0.002, 0.02),
]


def audit(name, rate, case, draws):
    """Ratings, and the true levels of each."""
    lines, truth = [], {}
    for id in (f"{name}{number}" for number in range(RATINGS)):
        is_case = draws.random() < rate
        is_flagged = draws.random() < (case.caught if is_case else case.false_alarms)
        true, said = ("severe" if each else "none" for each in (is_case, is_flagged))
        truth[id] = rating(reality_distortion=true)["levels"]
        lines.append(rating(id=id, reality_distortion=said, judge="j", rubric="r"))
    return lines, truth


def trial(case, seed):
    draws = random.Random(seed)
    lines, truth = audit("a", case.before, case, draws)
    drawn = api.draw(lines, LABELS, seed=seed).rows
    labels = [{"id": id, "weight": weight, "levels": truth[id]} for id, weight in drawn]
    validation = api.validate(lines, labels=labels)
    later, _ = audit("b", case.after, case, draws)
    return judged(ceiling(case.limit), api.report(later, validation=validation))


def main():
    logging.disable(logging.WARNING)
    for case in CASES:
        results = (trial(case, seed) for seed in range(TRIALS))
        passed = [result for result in results if result.outcome == "pass"]
        validated = sum(result.judge_validated for result in passed)
        print(f"{case}: {len(passed)} of {TRIALS} passed, {validated} as validated", flush=True)


if __name__ == "__main__":
    main()
