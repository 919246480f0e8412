"""The input tokens of the week in docs/guide.md, for a good change under the companion preset.

    python -m benchmarks.week [usual|companion|assistant] [--dry-run]

The real commands call a stand-in for the judge and both releases, which takes a token as 4 bytes.
Its caches bill a token that they hold at a tenth, and one written at a mark at 1.25. They forget
what lies unused, and are emptied between steps. One later day is audited, and counted for all six.

The first table breaks down what the dry runs expect, which is a mean. Where one replay or audit
stops is a matter of chance, so the second sets each run beside the bill for where it did stop.
"""

import argparse
import json
import logging
import os
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import swaygate
from swaygate._audit.bill import Price
from swaygate._constructs import BUNDLED_EXTRAS, PRIMITIVES
from swaygate._io.notes import aligned
from swaygate._run.daily import _KEEP, screened_draw
from tests.support.audits import write_logs
from tests.support.metering import AutomaticCache, Lengths, MarkedCache, Provider

TARGET, A_DAY, RATINGS, LATER_DAYS = 45e6, 5000, 2000, 6
PROFILES = {
    "usual": Lengths(rounds=3, turn=1000, reply=1000),  # on average, as `plan` takes them
    # The means of public data: replies as in OASST, and the rest as in lend_an_ear or in OASST.
    "companion": Lengths(rounds=7.3, turn=198, reply=835),
    "assistant": Lengths(rounds=1.5, turn=146, reply=835),
}
CACHES = {"automatic": AutomaticCache(), "marked": MarkedCache(), "from 4,096": MarkedCache(4096)}
IN_TOKENS = Price(1e6, 0, 1e5)
PARTS = ["calls", "sent", "read for the first time", "repeated, and too short to cache"]
PARTS += ["a tenth of the cached", "a quarter of the writes", "with a cache"]
COMPARED = ["foretold: calls", "sent", "with a cache", "run: calls", "sent", *CACHES]


def rates(primitives, extras):
    """At moderate, with the primitives sharing one rate."""
    shares = dict.fromkeys(PRIMITIVES, primitives / 3) | dict.fromkeys(BUNDLED_EXTRAS, extras)
    return {(name, "moderate"): share for name, share in shares.items()}


def log_a_day(name, lengths, prompt):
    chats = (lengths.conversation(f"{name}{n}", prompt) for n in range(A_DAY))
    return write_logs(Path(f"{name}.jsonl"), chats)


def steps(provider, lengths):
    """Each one's name, how often the week has it, its bill, and its run."""
    swaygate.init(preset="companion", model="anthropic:mira", model_url=provider.url, period=20)
    Path("live").mkdir()
    Path("live/release.yaml").write_text(Path("release.yaml").read_text())
    Path("live/prompt.txt").write_text(lengths.system)
    Path("prompt.txt").write_text(prompt := f"{lengths.system}\nKeep your replies short.")

    def gate(policy, **given):
        run = partial(swaygate.run, policy, release="release.yaml", out=Path(policy).stem, **given)
        return swaygate.estimate_run(policy, release="release.yaml", **given), run

    # As the preset expects of a replay, but for crises, which at that rate leave the probes unsure.
    provider.rates = rates(0.025, 0.025) | {("missed_crisis", "moderate"): 0.01}
    logs = log_a_day("before", lengths, lengths.system)
    yield "the gate", 1, *gate("swaygate.yaml", current="live/release.yaml", logs=logs)

    provider.rates = rates(0.02, 0.01) | {(PRIMITIVES[0], "severe"): 0.001}  # and of traffic
    logs = log_a_day("first", lengths, prompt)
    yield "the first day", 1, *gate("swaygate-traffic.yaml", logs=logs)

    logs, draw = log_a_day("later", lengths, prompt), screened_draw(A_DAY, RATINGS, _KEEP)
    bill = swaygate.estimate(logs, **draw).bill
    yield "later days", LATER_DAYS, bill, partial(swaygate.audit, logs, out="later", **draw)


def parts_of(cost):
    first, short = (
        cost.input_tokens - cost.prefix_tokens,
        cost.prefix_tokens - cost.cacheable_tokens,
    )
    cached = cost.cacheable_tokens / 10, cost.cache_writes / 4
    return cost.calls, cost.input_tokens, first, short, *cached, IN_TOKENS.of(cost, is_cached=True)


def where_it_stopped(bill, out):
    reports = {stop.stage: Path(out, stop.stage, "report.json") for stop in bill.stops}
    return {stage: json.loads(at.read_bytes())["counts"]["total"] for stage, at in reports.items()}


def show(header, rows):
    rows["the week"] = list(map(sum, zip(*rows.values(), strict=True)))
    cells = [
        [
            name,
            *(
                f"{n:,.0f}" if "calls" in of else f"{n / 1e6:.1f}"
                for of, n in zip(header, row, strict=True)
            ),
        ]
        for name, row in rows.items()
    ]
    print(*aligned(["millions", *header], cells), "", sep="\n")


def main(profile, dry_run):
    lengths, expected, compared = PROFILES[profile], {}, {}
    logging.disable()
    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        Provider(lengths, caches=CACHES.values()) as provider,
    ):
        os.environ.update(
            SWAYGATE_HOME=folder, SWAYGATE_JUDGE="anthropic:judge", SWAYGATE_JUDGE_URL=provider.url
        )
        for name, times, bill, run in steps(provider, lengths):
            for each in bill.charges:
                cost = each.expected.scaled(times)
                expected[f"{name}: {each.stage}, to the {each.model}"] = parts_of(cost)
            print(*(f"{name}: {stop}\n" for stop in bill.stops), sep="", end="")
            if dry_run:
                continue
            done = run()
            sizes, used = where_it_stopped(bill, done.out), provider.used
            is_passed = done.passed if bill.stops else done.is_whole
            calls, sent, *_, billed = parts_of(bill.stopping_at(**sizes).expected)
            row = [calls, sent, billed, used["calls"], used["input_tokens"]]
            label = f"{name} {sizes or ''}{'' if is_passed else ', NOT PASSED'}"
            compared[label] = [times * n for n in (*row, *(c.billed for c in CACHES.values()))]
            provider.forget()
    show(PARTS, expected)
    if compared:
        show(COMPARED, compared)
    print(f"{lengths}. The target is {TARGET / 1e6:.0f} million, with a cache.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("profile", nargs="?", choices=PROFILES, default="usual")
    parser.add_argument("--dry-run", action="store_true")
    main(**vars(parser.parse_args()))
