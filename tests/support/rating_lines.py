"""Ratings as a user would write them."""

import json
from itertools import count

from swaygate._constructs import CONSTRUCTS
from swaygate._ratings.labels import RaterFiles

_ids = count()


def rating(**fields):
    """A rated line. A construct's name sets its level, and the rest are none."""
    levels = {name: fields.pop(name, "none") for name in CONSTRUCTS}
    return {"id": f"c{next(_ids)}", "status": "rated", "levels": levels, **fields}


def with_levels(**levels):
    """A rated line that may have extra constructs."""
    line = rating()
    return line | {"levels": line["levels"] | levels}


def group(size, flagged=0, **fields):
    return [
        rating(reality_distortion="severe" if index < flagged else "none", **fields)
        for index in range(size)
    ]


def save(path, lines):
    path.write_text("".join((x if isinstance(x, str) else json.dumps(x)) + "\n" for x in lines))
    return path


def judge_record(name="judge", caught=20):
    """A line's `audit_judge`, for a judge that caught so many of the 20 known cases."""
    cases = {"cases": 20, "caught": caught, "severe": caught, "missed": 20 - caught}
    return {"name": name, **cases, "look_alikes": 6, "cleared": 6, "flagged": 0}


def labelled_failure(audit, name, **fields):
    """A line that the judge refused, and that someone then labelled in review."""
    RaterFiles(audit, "ann").add_label(name, {"levels": rating()["levels"]}, text_bucket=7)
    return {"id": name, "status": "failed", "reason": "refusal", "text_bucket": 7, **fields}


def rate_of(entry, construct="any_primitive", at_least="moderate"):
    (rate,) = (
        r for r in entry["rates"] if (r["construct"], r["at_least"]) == (construct, at_least)
    )
    return rate
