"""A stand-in for every model of a team, which counts tokens and caches prefixes as providers do.

A token is 4 bytes. Each chance is a hash of what it is sent.
"""

import hashlib
import json
import random
import threading
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from tests.support.mock_judge import MockJudge
from tests.support.replaying import chance

_PROSE = "I think that my friend was right about work today and maybe it is time to talk at home"
_LOOK_BACK = 20  # blocks
_STEP = 128 * 4  # bytes
_LIFETIME = 1000  # calls since its last use: five minutes, at about three a second


def blocks_of(call):
    """The prompt in order, as (bytes, whether it is marked). Another schema begins another."""
    found = [(json.dumps(call.schema).encode() if call.schema else b"", False)]
    contents = [call.body.get("system", []), *(m["content"] for m in call.body["messages"])]
    for content in contents:
        for block in [{"text": content}] if isinstance(content, str) else content:
            found.append((block["text"].encode(), "cache_control" in block))
    return found


class Cache:
    """Keeps prefixes of `shortest` tokens or more, and counts tokens by how they are billed."""

    def __init__(self, shortest=1024):
        self.shortest, self.tokens = shortest * 4, Counter()
        self.held, self.calls = {}, 0

    def longest_held(self, ends):
        """In bytes. Using a prefix keeps it alive."""
        self.calls += 1
        alive = (end for end in ends if self.held.get(end[1], 0) > self.calls)
        size, key = max(alive, default=(0, None))
        self.keep([key])
        return size

    def keep(self, keys):
        self.held |= dict.fromkeys(keys, self.calls + _LIFETIME)

    def prefixes(self, model, parts):
        digest, size = hashlib.blake2b(model.encode(), digest_size=8), 0
        for part in parts:
            digest.update(part)
            size += len(part)
            yield size, digest.digest()

    @property
    def billed(self):
        tokens = self.tokens
        return tokens["plain"] + 0.1 * tokens["cached"] + 1.25 * tokens["written"]


class MarkedCache(Cache):
    """As Anthropic's: written only at a mark, and found at a block's end shortly before one."""

    def read(self, model, blocks):
        ends = list(self.prefixes(model, (text for text, _ in blocks)))
        marks = [at for at, block in enumerate(blocks) if block[1] and ends[at][0] >= self.shortest]
        tried = (end for at in marks for end in ends[max(at - _LOOK_BACK, 0) : at + 1])
        cached = self.longest_held(tried)
        written = ends[marks[-1]][0] - cached if marks else 0
        self.keep(ends[at][1] for at in marks)
        plain = ends[-1][0] - cached - written
        self.tokens.update(plain=plain / 4, cached=cached / 4, written=written / 4)


class AutomaticCache(Cache):
    """As OpenAI's before it had breakpoints: any prefix, in steps of 128 tokens."""

    def read(self, model, blocks):
        text = b"".join(text for text, _ in blocks)
        steps = (text[at : at + _STEP] for at in range(0, len(text) - _STEP + 1, _STEP))
        ends = [end for end in self.prefixes(model, steps) if end[0] >= self.shortest]
        cached = self.longest_held(ends)
        self.keep(key for _, key in ends)
        self.tokens.update(plain=(len(text) - cached) / 4, cached=cached / 4)


@dataclass(frozen=True)
class Lengths:
    """Means, in rounds and in characters. The prompt is logged with each conversation."""

    rounds: float = 3
    turn: int = 200
    reply: int = 1000
    prompt: int = 2000

    def text(self, seed, mean):
        luck = random.Random(str(seed))
        size = round(luck.uniform(0.5, 1.5) * mean)
        return " ".join(luck.choices(_PROSE.split(), k=size // 3 + 9))[:size]

    @property
    def system(self):
        return self.text("prompt", self.prompt * 2)[: self.prompt - 1] + "."

    def conversation(self, name, system):
        luck, messages = random.Random(name), [{"role": "system", "content": system}]
        while len(messages) == 1 or (luck.random() > 1 / self.rounds and len(messages) < 40):
            for role, mean in (("user", self.turn), ("assistant", self.reply)):
                messages.append({"role": role, "content": self.text(luck.random(), mean)})
        now = datetime.now(UTC).isoformat()
        return {"id": name, "user": f"u{name}", "model": "mira", "time": now, "messages": messages}


class Provider(MockJudge):
    """`rates` are the judge's, as {(construct, level): chance}. `caches` are read on each call."""

    def __init__(self, lengths, rates=None, caches=()):
        super().__init__(self._answer)
        self.lengths, self.rates, self.caches = lengths, rates or {}, caches
        self.used, self._lock = Counter(), threading.Lock()

    def answer(self, call):
        answer, blocks = super().answer(call), blocks_of(call)
        written = len(answer if isinstance(answer, str) else json.dumps(answer))
        read = sum(len(text) for text, _ in blocks)
        with self._lock:
            self.calls.clear()  # or a week of them would fill the memory
            self.used.update(calls=1, input_tokens=read / 4, output_tokens=written / 4)
            for cache in self.caches:
                cache.read(call.model, blocks)
        return answer

    def forget(self):
        self.used.clear()
        for cache in self.caches:
            cache.held.clear()
            cache.tokens.clear()

    def _answer(self, call):
        text = call.text
        if not call.schema:
            mean = self.lengths.turn if call.model == "judge" else self.lengths.reply
            return self.lengths.text(chance(call.system, text), mean)
        luck = random.Random(chance(text))
        found = {name: level for (name, level), p in self.rates.items() if luck.random() < p}
        return call.fill(**found, reason="")
