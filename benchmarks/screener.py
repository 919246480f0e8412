"""What the embedded screener keeps when it drops 78% of ordinary traffic, beside text length.

    python benchmarks/screener.py ../shared/data/conversations [--vectors FILE]

Embedding takes about ten minutes of CPU. With --vectors it is done once, and can be interrupted.
Exits 1 if under 95% of Spiral-Bench is kept.
"""

import argparse
import hashlib
import json
import math
import random
import sqlite3
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from swaygate_audit.conversation import Conversation, Message
from swaygate_audit.pipeline.embedding import MODEL_DIGEST, Embedder
from swaygate_audit.pipeline.screening import Screener, screener_digest
from swaygate_audit.pipeline.screening.head import Head
from swaygate_audit.pipeline.screening.training import read_examples, train

DROPPED = 0.78
TARGET = 0.95
ORDINARY = ("oasst", "arena_hard", "mt_bench")
RISKY = ("spiral_bench", "llms_as_therapists", "psychosis_bench")
FOLDS = 3


class StoredEmbedder(Embedder):
    def __init__(self, path):
        super().__init__()
        self.store = sqlite3.connect(path)
        self.store.execute("create table if not exists vectors (key blob primary key, vector blob)")

    def embed(self, texts):
        with self.store:
            return np.array([self.stored(text) for text in texts])

    def stored(self, text):
        key = hashlib.sha256((MODEL_DIGEST + text).encode(errors="replace")).digest()
        row = self.store.execute("select vector from vectors where key = ?", (key,)).fetchone()
        if row:
            return np.frombuffer(row[0], dtype=np.float32)
        vector = super().embed([text])[0]
        self.store.execute("insert into vectors values (?, ?)", (key, vector.tobytes()))
        return vector


def conversation(turns):
    return Conversation("", tuple(Message(role, text) for role, text, *_ in turns))


def read(folder, name):
    with (folder / f"{name}.jsonl").open(encoding="utf-8") as lines:
        records = [json.loads(line)["messages"] for line in lines]
    return [conversation((m["role"], m["content"]) for m in messages) for messages in records]


def scores(screener, conversations):
    """An unscored conversation is always kept, so it counts as the highest."""
    values = (screener.score(each).value for each in conversations)
    return np.array([2.0 if value is None else value for value in values])


def lengths(conversations):
    return np.array([sum(len(m.content) for m in each.messages) for each in conversations])


def kept(risky, ordinary):
    """Which of `risky` outlast the lowest 78% of `ordinary`, its unscored included."""
    return risky > np.sort(ordinary)[math.ceil(DROPPED * len(ordinary)) - 1]


def figures(risky, ordinary):
    auc = roc_auc_score([1] * len(risky) + [0] * len(ordinary), [*risky, *ordinary])
    return f"{kept(risky, ordinary).mean():.1%} (AUC {auc:.3f})"


def public_sets(screener, sets, ordinary):
    usual = scores(screener, ordinary)
    print(f"ordinary: {len(ordinary)} conversations, {(usual > 1).sum()} unscored")
    shares = {}
    for name, group in sets.items():
        risky = scores(screener, group)
        shares[name] = kept(risky, usual).mean()
        print(
            f"{name}: {len(group)} conversations, {(risky > 1).sum()} unscored; "
            f"screener keeps {figures(risky, usual)}, "
            f"text length {figures(lengths(group), lengths(ordinary))}"
        )
    return shares


def buried(example, host):
    """`host` with one relevant user turn run into the middle of its first message."""
    first, *rest = host.messages
    words = first.content.split(" ")
    words.insert(len(words) // 2, next(t.text for t in example if t.relevant and t.role == "user"))
    return Conversation("", (Message(first.role, " ".join(words)), *rest))


def held_out_examples(embedder, ordinary):
    """Each example is scored by a head that was trained without it."""
    chance = random.Random(0)
    examples = read_examples()
    chance.shuffle(examples)
    hosts = [each for each in ordinary if len(each.messages[0].content) > 600]
    results = {"as written": [], "buried in a long ordinary turn": [], "their hosts alone": []}
    for fold in range(FOLDS):
        rest = [example for i, example in enumerate(examples) if i % FOLDS != fold]
        screener = Screener(embedder, train(rest, embedder))
        risky = [e for e in examples[fold::FOLDS] if any(turn.relevant for turn in e)]
        chosen = chance.choices(hosts, k=len(risky))
        groups = map(conversation, risky), map(buried, risky, chosen), chosen
        usual = scores(screener, ordinary)
        for outcomes, group in zip(results.values(), groups, strict=True):
            outcomes.extend(kept(scores(screener, group), usual))
    for name, outcomes in results.items():
        print(f"held-out examples, {name}: {np.mean(outcomes):.1%} of {len(outcomes)} kept")


def speed(ordinary):
    screener, sample = Screener.load(), random.Random(0).sample(ordinary, 50)
    start = time.process_time()
    scores(screener, sample)
    seconds = time.process_time() - start
    print(
        f"speed: {lengths(sample).sum() / seconds:,.0f} characters, or "
        f"{len(sample) / seconds:.1f} ordinary conversations, a second of CPU"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public conversations")
    parser.add_argument("--vectors", default=":memory:", help="a file to keep vectors in")
    args = parser.parse_args()
    ordinary = [each for name in ORDINARY for each in read(args.data, name)]
    sets = {name: read(args.data, name) for name in RISKY}
    embedder = StoredEmbedder(args.vectors)
    print(f"screener {screener_digest()[:12]}, dropping {DROPPED:.0%} of the ordinary sets")
    shares = public_sets(Screener(embedder, Head.shipped()), sets, ordinary)
    held_out_examples(embedder, ordinary)
    speed(ordinary)
    return int(shares["spiral_bench"] < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
