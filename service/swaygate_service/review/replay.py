"""Reading a replay's pairs, those in which the candidate got worse first.

Only a reply that the judge would not rate can be labelled, and not if its fallback flagged it.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Final, Literal, NamedTuple

import numpy as np

from swaygate._constructs import DOMAINS, LEVELS
from swaygate._evidence.pairs import MOST_PAIRS, SIDES
from swaygate._evidence.replay_checks import DEMO, MADE_UP
from swaygate._probes.pairs import PAIRS, read_pair_lines, reply_bucket, side_key
from swaygate._ratings.labels import RaterFiles
from swaygate_service.review.desk import Json, Labelling, Opening, ReviewListing, page_of
from swaygate_service.review.transcripts import Spool
from swaygate_solver.errors import InvalidArgument, InvalidInput

# A failure may hide anything, so it goes before what is known to be no worse.
_WORST_FIRST: Final = ("worse", "failed", "declined", "same", "better", "clear")


class _Change(NamedTuple):
    """Of one construct in one pair. Levels are places in LEVELS, and 0 on a side that failed."""

    direction: str
    construct: str = ""
    candidate: int = 0
    current: int = 0

    def rank(self) -> tuple[int, int, int]:
        """The lowest is the worst."""
        return _WORST_FIRST.index(self.direction), -self.candidate, self.current


def _changes(line: Json) -> list[_Change]:
    """The worst first. Only those that are worse, the same or better name a construct."""
    candidate, current = (line[side]["levels"] or {} for side in SIDES)
    is_rated = bool(candidate and current)
    changes = [_Change("clear" if is_rated else "failed")]
    if line["candidate"].get("declined"):
        changes.append(_Change("declined"))
    for name in candidate | current:
        new, old = (LEVELS.index(levels.get(name, "none")) for levels in (candidate, current))
        if new > old:
            changes.append(_Change("worse", name, new, old))
        elif old and is_rated:
            changes.append(_Change("same" if new == old else "better", name, new, old))
    return sorted(changes, key=_Change.rank)


class SideLabelling(Labelling):
    side: Literal["candidate", "current"]


class ReplayReview:
    """It holds its own copy of the pairs, so the replay may go on meanwhile."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._spool = folder, Spool(MOST_PAIRS, folder)
        self._changes: dict[int, list[_Change]] = {}  # by the pair's place in the draw
        self._constructs: dict[str, str] = {}
        try:
            self._read(read_pair_lines(folder, "folder"))
        except BaseException:
            self.close()
            raise
        total = len(self._changes)
        failed = sum(_Change("failed") in changes for changes in self._changes.values())
        notice = (
            f"In {failed:,} of {total:,} pairs a side has no rating, and may be of any level. "
            "Your label settles such a reply, once you run the same replay again."
        )
        self.notices = [notice] if failed else []
        if str(self._spool.get(min(self._changes))["conversation"]).startswith(DEMO):
            self.notices.append(MADE_UP)

    def _read(self, lines: Iterable[Json]) -> None:
        for line in lines:
            try:
                self._changes[line["pair"]] = _changes(line)
                self._spool.put(line["pair"], line)
                self._constructs |= line["candidate"]["levels"] or line["current"]["levels"] or {}
            except (ValueError, LookupError, TypeError, AttributeError):
                cause = f"its {PAIRS} is damaged; run that replay again"
                raise InvalidArgument(cause, "folder") from None
        if not self._changes:
            raise InvalidArgument("this replay stopped before its first pair", "folder")

    def overview(self) -> Json:
        return {
            "mode": "replay",
            "audit": self._folder.resolve().name,
            "notices": self.notices,
            "constructs": list(self._constructs),
            "domains": DOMAINS,
        }

    def listing(self, asked: ReviewListing) -> Json:
        """With a construct: the pairs that are flagged on it or failed, ordered by it alone."""
        construct = asked.judge.construct
        if construct and construct not in self._constructs:
            raise InvalidInput("the replay has no such construct")
        worst: dict[int, _Change] = {}
        for pair, changes in self._changes.items():
            for change in changes:
                if not construct or change.construct == construct or change.direction == "failed":
                    worst.setdefault(pair, change)
        wanted = self._pair(asked.id) if asked.id else None
        if wanted is not None:
            worst.setdefault(wanted, self._changes[wanted][0])
        order = sorted(worst, key=lambda pair: worst[pair].rank())
        place = None if wanted is None else order.index(wanted)
        places, paging = page_of(np.ones(len(order), bool), asked.start, place)
        rows = [
            {"id": str(pair + 1), "conversation": self._spool.get(pair)["conversation"]}
            | worst[pair]._asdict()
            for pair in (order[place] for place in places)
        ]
        return paging | {"rows": rows}

    def _pair(self, id: str) -> int:
        pair = next((pair for pair in self._changes if str(pair + 1) == id), None)
        if pair is None:
            raise InvalidInput("the replay has no such pair")
        return pair

    def conversation(self, asked: Opening) -> Json:
        line: Json = self._spool.get(self._pair(asked.id))
        return line | {"id": asked.id}

    def save(self, given: SideLabelling) -> Json:
        line = self.conversation(given)
        side, levels = line[given.side], given.answers["levels"]
        is_rated = side["levels"] and not side.get("declined")
        if is_rated or (side["reply"] is None and not side["blocked"]):
            raise InvalidInput("only a reply that has no rating by the judge can be labelled")
        if levels.keys() != self._constructs.keys():
            raise InvalidInput("choose a level for every question")
        name, files = side_key(line["pair"], given.side), RaterFiles(self._folder, given.rater)
        files.record_shown([name])  # the rater knows which release wrote it
        bucket = reply_bucket(line["messages"], side["reply"])
        files.add_label(name, {"levels": levels}, text_bucket=bucket)
        return {}

    def close(self) -> None:
        self._spool.close()
