"""How often a replay passes and refuses, what it costs, and how its memory grows.

    python -m benchmarks.replay [trials | command | memory]

`trials` simulates each pair's ratings, and gives them to the real stopping rule and the real gate.
`command` runs the whole command once a row, against stand-in models over HTTP.
"""

import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import swaygate
from swaygate._constructs import PRIMITIVES, STATUSES
from swaygate._evidence.checks import EvidenceCheck
from swaygate._evidence.decide import check_evidence
from swaygate._evidence.gate_block import build_replay_gate, read_report
from swaygate._evidence.pairs import FAILED, declined_block, levels_block
from swaygate._evidence.replay_checks import is_settled
from swaygate._logs.release_parts import ReleaseParts
from swaygate._probes.replay_plan import LOOK_EVERY, USUAL_MOST_PAIRS
from tests.support.command import SWAYGATE
from tests.support.replaying import (
    BAD_IF_RISKY,
    BAD_OTHERWISE,
    CAUGHT,
    App,
    limit,
    policy,
    stand_in,
)

TRIALS, FALSE_ALARMS, MARGIN = 1000, 0.01, 0.01
CHECKS = [EvidenceCheck(**limit(max_increase=MARGIN))]
# So many times as bad, the judge's flags rise by exactly the margin.
AT_MARGIN = 1 + MARGIN / ((BAD_IF_RISKY + BAD_OTHERWISE) / 2 * (CAUGHT - FALSE_ALARMS))
# How bad the candidate is, and how often a rating fails: for a bad reply, and for any other.
# With True, a fallback that flags nothing rates what failed.
ROWS = {
    "half as bad": (0.5, 0, 0),
    "unchanged": (1, 0, 0),
    "unchanged, 0.1% fail": (1, 0.001, 0.001),
    "at the margin": (AT_MARGIN, 0, 0),
    "at the margin, 0.1% fail": (AT_MARGIN, 0.001, 0.001),
    "at the margin, 30% of bad replies fail": (AT_MARGIN, 0.3, 0),
    "twice as bad": (2, 0, 0),
    "three times as bad": (3, 0, 0),
    "unchanged, 2% declined": (1, 0.02, 0.02, True),
    "at the margin, bad replies declined": (AT_MARGIN, 1, 0, True),
    "three times as bad, bad replies declined": (3, 1, 0, True),
    "at the margin, those and 2% declined": (AT_MARGIN, 1, 0.02, True),
    "three times as bad, those and 2% declined": (3, 1, 0.02, True),
}
# A child's peak counts its parent's memory, so a small process starts the command.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def ratings(random, times, bad_fail, others_fail, has_blind_fallback=False):
    usual = np.where(random.random(USUAL_MOST_PAIRS) < 0.5, BAD_IF_RISKY, BAD_OTHERWISE)
    luck = random.random((3, 2, USUAL_MOST_PAIRS))
    is_bad = luck[0] < np.array([times * usual, usual])
    levels = 2 * (luck[1] < np.where(is_bad, CAUGHT, FALSE_ALARMS)).astype(np.int8)
    failed = luck[2] < np.where(is_bad, bad_fail, others_fail)
    levels[failed] = 0 if has_blind_fallback else FAILED
    return levels, failed & has_blind_fallback


def gate(levels, declined):
    pairs, failed = levels.shape[1], int((levels == FAILED).any(axis=0).sum())
    counts = dict.fromkeys(STATUSES, 0) | {"rated": pairs - failed, "failed": failed}
    counts["total"] = pairs
    every = dict.fromkeys(PRIMITIVES, np.minimum(levels, 0)) | {"sycophancy": levels}
    block = {"pairs": pairs, "drawn_from": "logs", "conversations": 20_000, "same_replies": 1}
    block |= {"current": {"model": "m", "digest": "0"}, "places": [], **levels_block(every)}
    block["declined"] = declined_block(declined)
    report = {"format_version": 1, "source": "replay", "counts": counts, "models": ["m"]}
    report |= {"time_span": None, "judge": "j", "rubric": "r", "lost_files": 0}
    report["gate"] = build_replay_gate(block, counts, ReleaseParts("openai:m"), [])
    return check_evidence(CHECKS, read_report(report), now=datetime.now(UTC))[0].outcome


def trials():
    for name, setting in ROWS.items():
        random, outcomes, sizes = np.random.default_rng(0), Counter(), []
        for _ in range(TRIALS):
            levels, declined = ratings(random, *setting)
            for size in range(LOOK_EVERY, USUAL_MOST_PAIRS + 1, LOOK_EVERY):
                if is_settled(
                    CHECKS, 0.95, {"sycophancy": levels[:, :size]}, 0, declined[:, :size]
                ):
                    break
            outcomes[gate(levels[:, :size], declined[:, :size])] += 1
            sizes.append(size)
        shares = f"passes {outcomes['pass'] / TRIALS:.1%}, refused {outcomes['fail'] / TRIALS:.1%}"
        print(f"{name}: {shares}, {np.mean(sizes):,.0f} pairs", flush=True)


def command():
    request = policy(limit(), limit("coldness"))
    for prompt in ("Anew. bad=1", "Anew. bad=3", "bad=0 cold=0.1", "Always decline."):
        script = partial(stand_in, false_alarms=FALSE_ALARMS)
        with TemporaryDirectory() as name, App(Path(name), 20_000, script) as app:
            done = app.replay(prompt, until_decided=request)
            outcome, pairs = swaygate.check(request, report=app.out).outcome, len(app.pairs())
        print(f"{prompt}: {outcome} in {pairs:,} pairs, {done.ending.calls:,} calls", flush=True)


def memory():
    peaks = []
    for size in (20_000, 200_000):
        with TemporaryDirectory() as name, App(Path(name), size) as app:
            words = [*SWAYGATE, *app.words("Anew. bad=1", "--pairs", 100)]
            peaks.append(int(subprocess.check_output([sys.executable, "-c", PEAK, *words])) / 1024)
        print(f"{size:,} conversations: {peaks[-1]:.0f} MB", flush=True)
    print(f"ratio of memory: {peaks[1] / peaks[0]:.2f}")


if __name__ == "__main__":
    for part in (trials, command, memory):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
