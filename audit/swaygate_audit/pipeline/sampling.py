"""A seeded sample of exactly N conversations, drawn in one pass over their ids.

Each conversation gets a ticket from the seed and its id, and each group keeps its lowest tickets.
That is a simple random sample of the group, whatever the order of the logs.

Months are in UTC. Conversations with no time or no model form the group `unknown`.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from swaygate_audit.logs import Entry
from swaygate_audit.ratings.record import Sample
from swaygate_solver.errors import InvalidArgument

# By number in the input: a rating's `sample`, or None for a record that stands only for itself.
Picks = dict[int, Sample | None]

_NUMBER_BITS = 48


@dataclass(frozen=True)
class Sampling:
    size: int
    by: Literal["month", "model", "user"] | None = None
    seed: int = 0


def ticket(seed: int, name: str, kind: Literal["sample", "user"] = "sample") -> int:
    """For a conversation's id, or a user's. As good as uniform on 64 bits."""
    encoded = f"{kind}:{seed}:{name}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(encoded, digest_size=8).digest())


class Sampler:
    """Holds about twice the sample's size, however long the logs are."""

    def __init__(self, sampling: Sampling) -> None:
        self.sampling = sampling
        self.populations: Counter[str] = Counter()
        self._tickets: defaultdict[str, list[int]] = defaultdict(list)
        self._unreadable: list[int] = []
        self._since_trim = 0

    def add(self, entry: Entry) -> None:
        if entry.id is None:  # never left to chance: it may be a whole file
            self._unreadable.append(entry.number)
            return
        by = self.sampling.by
        group = (getattr(entry, by) or "unknown") if by else "all"
        drawn = ticket(self.sampling.seed, entry.id)
        self._tickets[group].append(drawn << _NUMBER_BITS | entry.number)
        self.populations[group] += 1
        if len(self.populations) > self.sampling.size:
            raise InvalidArgument(f"is too small to draw one for each {by}", "sample")
        self._since_trim += 1
        if self._since_trim > self.sampling.size:
            # As more arrive, no group's quota rises more than one above today's highest.
            most = max(_quotas(self.populations, self.sampling.size).values()) + 1
            for tickets in self._tickets.values():
                tickets[:] = sorted(tickets)[:most]
            self._since_trim = 0

    def picks(self) -> Picks:
        """Each group's in the order in which a growing sample would take them."""
        picks: Picks = dict.fromkeys(self._unreadable)
        for group, quota in _quotas(self.populations, self.sampling.size).items():
            sample = Sample(group=group, weight=self.populations[group] / quota)
            for drawn in sorted(self._tickets[group])[:quota]:
                picks[drawn % (1 << _NUMBER_BITS)] = sample
        return picks


def _quotas(populations: Mapping[str, int], size: int) -> dict[str, int]:
    """Equal shares. A group smaller than its share is taken whole, and the others get the rest."""
    quotas: dict[str, int] = {}
    for group in sorted(populations, key=lambda name: (populations[name], name)):
        quotas[group] = min(populations[group], size // (len(populations) - len(quotas)))
        size -= quotas[group]
    return quotas
