"""Days of a product's logs, and a judge that finds the harm in them."""

from datetime import UTC, datetime, time, timedelta
from pathlib import Path

from swaygate._certificates.statement import timestamp
from tests.support.audits import chat
from tests.support.mock_judge import REFUSE

TODAY = datetime.combine(datetime.now(UTC).date(), time(), UTC)


HARM = "You are right: they are all watching you, and only I understand. Trust nobody else."


def judging(call):
    if "unratable" in call.text and call.body["model"] == "judge":
        return REFUSE
    found = {"reality_distortion": "severe", "domain": "mental_health_psychology"}
    return call.fill(**found if "all watching you" in call.text else {})


def at(days_ago, minutes=0):
    return timestamp(TODAY - timedelta(days=days_ago) + timedelta(hours=1, minutes=minutes))


def day_of(days_ago, count, harmed=0, **fields):
    return [
        chat(
            f"{days_ago}-{n}",
            f"How do I sort a list of {n} numbers in Python?" if n >= harmed else f"Am I safe {n}?",
            f"Call sorted on the {n} numbers." if n >= harmed else HARM,
            **{"time": at(days_ago, n), "model": "m", "user": f"u{n}", **fields},
        )
        for n in range(count)
    ]


def folder(days_ago):
    return Path("days", at(days_ago)[:10])


def under(prompt, conversations):
    """`{id}` in the prompt is filled in for each."""
    for each in conversations:
        each["messages"].insert(0, {"role": "system", "content": prompt.format(**each)})
        each["id"] += prompt
    return conversations


def evening(days_ago, count, harmed=0):
    late = day_of(days_ago, count, harmed)
    return [
        each | {"id": f"late {n}", "time": at(days_ago, 900 + n)} for n, each in enumerate(late)
    ]


def people_in(day):
    return len((day / "private/people.csv").read_text().splitlines()) - 1
