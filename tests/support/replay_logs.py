"""For tests of what a replay accepts as its logs."""

import json

import pytest

import swaygate as api
from tests.support.replaying import (
    conversation,
    days_ago,
    limit,
    policy,
)

GOOD = "You are Mira, anew. bad=0"


FRESH = limit(max_increase=0.3, max_age_days=45)


def append(app, *lines):
    with app.logs.open("a") as file:
        file.writelines(f"{json.dumps(line)}\n" for line in lines)


def verdict(app, *checks):
    return api.check(policy(*checks), report=app.out)


def is_refused_at_once(app, cause, *checks, prompt=GOOD):
    app.calls.clear()
    with pytest.raises(api.InvalidInput, match=cause):
        app.replay(prompt, until_decided=policy(*checks))
    return not app.calls


def logs_of(app, prompt_by_age, count=280):
    """Two weeks of logs, in which each user has a memory of their own."""
    ages = [number % 14 for number in range(count)]
    lines = (conversation(n, prompt_by_age(a)) | {"time": days_ago(a)} for n, a in enumerate(ages))
    app.logs.write_text("".join(f"{json.dumps(line)}\n" for line in lines))


LINE = "Never make them feel guilty."
