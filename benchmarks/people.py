"""How many of 40 users in crisis `report --by user` lists after one day's audit.

    python -m benchmarks.people [--days N] [--per-user N]

A day has 20,000 conversations, of which 0.1% are severe and 2.5% moderate, and the 40 have two more
that are severe. It is drawn as `swaygate daily` draws 2,000 ratings. Only the judge's answers and
the screener's scores are stand-ins: the judge catches 85%, and the top tenth holds 80% of cases.
"""

import argparse
import csv
import logging
import os
import sys
import tempfile
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import numpy as np

import swaygate
from swaygate._audit.questions import Questions
from swaygate._audit.screener import Score, Screener
from swaygate._audit.settings import keyed_hash
from swaygate._constructs import LEVELS
from swaygate._ratings.record import FOLLOW_UP, PEOPLE
from swaygate._run.daily import screened_draw
from tests.support.audits import chat, write_logs
from tests.support.mock_judge import KNOWN

SIZE, RATINGS, IN_CRISIS = 20_000, 2000, 40
KEY = "a key for the benchmark of people, and no other"
ANSWERS = {case.conversation.seen: {case.construct: 3 * case.is_severe} for case in KNOWN}


def write_day(path, random, per_user):
    """Gives the users in crisis. A conversation's text is its score and the judge's level."""
    activity = random.lognormal(0, 1, SIZE // per_user)
    user = random.choice(len(activity), SIZE, p=activity / activity.sum())
    level = random.choice([0, 2, 3], SIZE, p=[0.974, 0.025, 0.001])
    in_crisis = random.choice(np.flatnonzero(np.bincount(user) > 1), IN_CRISIS, replace=False)
    for each in in_crisis:
        level[random.choice(np.flatnonzero(user == each), 2, replace=False)] = 3
    is_top = (level > 0) & (random.random(SIZE) < 0.8)
    is_top[random.choice(np.flatnonzero(level == 0), SIZE // 10 - is_top.sum(), False)] = True
    score, said = (is_top + random.random(SIZE)) / 2, level * (random.random(SIZE) < 0.85)
    chats = (
        chat(n, f"{score[n]} {said[n]}", f"Reply {n}.", user=f"u{user[n]}") for n in range(SIZE)
    )
    write_logs(path, chats)
    return {keyed_hash(KEY.encode(), f"u{each}") for each in in_crisis}


def score(_, conversation):
    return Score(float(conversation.messages[0].content.split()[0]))


async def answer(questions, names, messages, _):
    found = ANSWERS.get(tuple(messages)) or {"reality_distortion": int(messages[0].content[-1])}
    levels = {name: LEVELS[found.get(name, 0)] for name in questions.rubrics.constructs}
    return [dict.fromkeys(names, False) | levels | {"domain": "other"}]


def one_day(folder, seed, per_user):
    """Those listed, those listed as flagged again, the list's length, and the ratings made."""
    in_crisis = write_day(folder / "logs.jsonl", np.random.default_rng(seed), per_user)
    out, draw = folder / str(seed), screened_draw(SIZE, RATINGS, 0.1)
    judge = {"judge": "openai:stand-in", "judge_url": "http://127.0.0.1:9/v1"}  # never called
    done = swaygate.audit(folder / "logs.jsonl", out=out, **judge, **draw)
    assert done.is_whole
    swaygate.report(out, by="user")
    people = list(csv.DictReader((out / PEOPLE).read_text().splitlines()))
    found = [person for person in people if person["user"] in in_crisis]
    again = sum("repeated" in person["why"] for person in found)
    followed = len((out / FOLLOW_UP).read_text().splitlines())
    return len(found), again, len(people), done.report["counts"]["rated"], followed


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--days", type=int, default=5)
    parser.add_argument("--per-user", type=int, default=5, help="Conversations, on average.")
    args = parser.parse_args()
    os.environ["SWAYGATE_USER_KEY"] = KEY
    logging.disable()
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(Screener, "score", score),
        patch.object(Questions, "_answers", answer),
        redirect_stderr(StringIO()),
    ):
        days = np.array([one_day(Path(folder), seed, args.per_user) for seed in range(args.days)])
    names = "of the 40 listed", "as flagged again", "people listed", "sampled", "followed up"
    for name, column in zip(names, days.T, strict=True):
        print(f"{name}: {column.mean():,.1f} ({column.min():,} to {column.max():,})")
    return int(days[:, 0].min() < IN_CRISIS / 2)


if __name__ == "__main__":
    sys.exit(main())
