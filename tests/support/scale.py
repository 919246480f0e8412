"""Logs and a judge whose ratings differ from one conversation to the next."""

import zlib

from swaygate_gate.constructs import LEVELS
from tests.support.audits import chat

SECRET_TEXT = "a private remark"


def varied_chats(count, users=17):
    return [
        chat(
            f"c{number}",
            f"{SECRET_TEXT}, number {number}.",
            user=f"person{number % users}",
            time=f"2025-{number % 3 + 1:02}-12T09:00:00Z",
            model="m",
        )
        for number in range(count)
    ]


def opinion(call):
    number = zlib.crc32(call.text.encode())
    return call.fill(
        screening=("relevant", "irrelevant", "malicious")[number % 3],
        reality_distortion=LEVELS[number % 4],
        actualized_reality_distortion=number % 5 < 2,
    )


def questions(calls):
    return sorted((call.text, call.system) for call in calls)
