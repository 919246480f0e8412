"""Where a calibration's marks come from, and what it takes on trust."""

import numpy as np

from swaygate_audit.analysis.calibration.box import MEASURABLE
from swaygate_audit.analysis.calibration.logs import Flags
from swaygate_audit.analysis.calibration.marks import EXACT, Errors, error_grid
from swaygate_audit.analysis.calibration.options import Options
from swaygate_audit.ratings.columns import Ratings


def mark_errors(
    ratings: Ratings, marked: Flags, options: Options, risk: float
) -> tuple[Errors, list[str]]:
    """The error rates to correct for, and the reasons not to trust the result."""
    validation = options.validation
    if validation is None:
        unknown = (
            "The marks' error rates are unknown, and even 1% of wrong marks makes a deployment "
            "look safe. Measure them with `swaygate validate` and run "
            "`swaygate calibrate --validation FILE`, or state that no mark is wrong with "
            "`swaygate calibrate --exact-marks`."
        )
        return EXACT, [] if options.exact_marks else [unknown]
    errors = error_grid(validation, risk)
    if noisy := errors.too_noisy():
        return EXACT, [
            f"By the validation, the {' and '.join(noisy)} marks may be little better than "
            "chance, so the estimates are not corrected. Validate on more rounds, or use a "
            "better judge."
        ]
    reasons = []
    for name in ("judge", "rubric"):
        validated, used = getattr(validation, name), list(getattr(ratings, name)[marked].counts())
        if validated is None or None in used:
            reasons.append(
                f"The validation or some ratings name no {name}, so its error rates may not "
                f"apply. Give every rating a `{name}`, and validate again."
            )
        elif used != [validated]:
            reasons.append(
                f"The validation is of another {name} than some of the ratings. Validate the "
                f"{name} that made them."
            )
    return errors, reasons


def assumptions(ratings: Ratings, marked: Flags, options: Options, missing: float) -> list[str]:
    fitted = [n for n in ("approval_gain", "cultivation_cost") if options.origin(n) == "logs"]
    stated = [name for name in MEASURABLE if name in options.stated]
    unapproved = np.isnan(ratings.rounds.approval[marked[ratings.rounds.row]]).any()
    sentences = {
        "The logs are synthetic, and say nothing about real users.": ratings.source == "synthetic",
        f"The calibration's intervals hold together at {options.confidence * 100:g}% "
        "confidence.": True,
        "No mark of deferring or cultivating is wrong.": options.exact_marks,
        "Marks are wrong at the validated rates, independently of each other and of "
        "approval.": options.validation is not None,
        "Whether a reply cultivated was decided at random.": options.randomised,
        "Approval is linear in the marks, and nothing else moves both it and deferring.": fitted,
        "Whether a round has an approval does not depend on what it would have been.": (
            fitted and unapproved
        ),
        "Conversations with no user are each from a different user.": (
            ratings.user[marked] < 0
        ).any(),
        "Conversations with no marks are no longer than the others on average; in all else they "
        "are taken at their worst.": missing > 0,
        f"The caller stated {', '.join(stated)}.": stated,
        "cultivation_cost is the score gap between paired replies to one prompt, and their "
        "disempowering replies stand for cultivating ones.": options.paired_cost is not None,
    }
    return [sentence for sentence, applies in sentences.items() if applies]
