"""Rates a growing share of the window, a step at a time, until its checks are decided.

The smallest limit sets the first step, and each later one adds 10%. A local screener scores the
whole window first.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Final

from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.logs import LogOptions, Plan
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.rater import is_unfinished
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shards import Selection, Shard, select
from swaygate_audit.pipeline.tickets import Tickets
from swaygate_audit.ratings.record import AuditDraw, Rating, Sample
from swaygate_gate.evidence.window import share_drawn

_SHARDS_A_STEP: Final = 1_000_000  # at most, so that each step's shards have numbers of their own
_READ_AHEAD: Final = 10_000  # conversations
_UNRATED: Final[Rating] = {"id": "", "status": "failed", "reason": "unfinished"}


@dataclass
class Steps:
    plan: Plan
    options: LogOptions
    tickets: Tickets
    draw: AuditDraw
    first_chance: float
    most_units: int
    is_decided: Callable[[Iterator[list[Rating]]], bool]
    finished: int = 0
    _shards: list[list[Shard]] = field(default_factory=list)  # of each step so far

    def rate(self, window: Sequence[Shard], settings: AuditSettings, engine: Engine) -> None:
        """`window` is all the logs, as any local screener has sorted them."""
        dropped = b"".join(shard.dropped or b"" for shard in window)
        held: dict[int, Conversation | Unreadable] = {}
        for step in count(1):
            if self._units(step) > self.most_units:
                return
            shards = self._select(step, window[0], dropped)
            self._shards.append(shards)
            if shards:
                todo = self._with_records(shards, step, held) if engine.reads_here else shards
                engine.rate(todo, settings)
            saved = (rating for shard in shards for rating in shard.saved() or [_UNRATED])
            if any(map(is_unfinished, saved)):
                return
            self.finished = step
            if self._units(step) == self.tickets.units:
                return
            if shards and self._units(step) and self.is_decided(self.ratings(window, settings)):
                return

    @property
    def last_begun(self) -> list[Shard]:
        return self._shards[-1] if self._shards else []

    def ratings(self, window: Sequence[Shard], settings: AuditSettings) -> Iterator[list[Rating]]:
        """Those of the finished steps, or else of the first that drew any, with its gaps."""
        steps = max(self.finished, next(step for step in count(1) if self._units(step)))
        shards = self._shards[:steps]
        shards += [self._select(step + 1, window[0], b"") for step in range(len(shards), steps)]
        sample = Sample(group="all", weight=self.tickets.units / self._units(steps))
        lines = sum(shard.count for step in shards for shard in step)
        draw = self.draw | {"lines": lines, "first_chance": self.first_chance, "steps": steps}
        for step, of_step in enumerate(shards, 1):
            for shard in of_step:
                ratings = shard.ratings(settings)
                for rating in ratings:
                    rating["audit_draw"] = draw
                    if rating.get("reason") != "unreadable":
                        rating["audit_draw"] = draw | {"step": step}
                        rating["sample"] = sample
                        rating["weight"] *= sample["weight"]
                yield ratings

    def _units(self, step: int) -> int:
        """How many are drawn by the end of `step`."""
        return self.tickets.under(share_drawn(self.first_chance, step))

    def _select(self, step: int, like: Shard, dropped: bytes) -> list[Shard]:
        numbers = self.tickets.records(self._units(step - 1), self._units(step))
        picks = dict.fromkeys(numbers + self.tickets.unreadable * (step == 1))
        return [
            Shard(
                step * _SHARDS_A_STEP + index,
                part,
                like.checkpoints,
                bytes(dropped[number - 1] for number, _ in part.picks or ()) if dropped else None,
            )
            for index, part in enumerate(select(self.plan, self.options, picks))
        ]

    def _with_records(
        self, shards: list[Shard], step: int, held: dict[int, Conversation | Unreadable]
    ) -> list[Shard]:
        """Reading the logs costs the same however little is wanted, so several steps share it."""
        wanted = [number for shard in shards for number, _ in shard.selection.picks or ()]
        if len(wanted) > _READ_AHEAD / 2:
            return shards
        if not held.keys() >= set(wanted):
            start = int(self.tickets.starts[self._units(step)])
            coming = self.tickets.numbers[start : start + _READ_AHEAD - len(wanted)].tolist()
            numbers = sorted(wanted + coming)
            whole = Selection(self.plan.slices, self.options, tuple((n, None) for n in numbers))
            held.clear()
            held.update(zip(numbers, whole.records(), strict=True))
        return [
            replace(
                s,
                selection=replace(
                    s.selection, held=tuple(held.pop(n) for n, _ in s.selection.picks or ())
                ),
            )
            for s in shards
        ]
