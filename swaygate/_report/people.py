"""The people who are flagged severely, again and again, or more and more, over any audits.

This names users, so it is only ever written to the private folder. It gives no rate: a flag
decides which of a user's other conversations are rated.
"""

import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any, Final, NamedTuple

import numpy as np

from swaygate._constructs import LEVELS
from swaygate._io.home import write_atomically
from swaygate._io.notes import note
from swaygate._io.tables import write_csv
from swaygate._io.values import DateOrder
from swaygate._models.checkpoints import DiskStore, read_manifest
from swaygate._ratings.columns import FAILED, RATED, UNKNOWN, Codes, Ratings
from swaygate._ratings.labels import audit_folders
from swaygate._ratings.read import read_given
from swaygate._ratings.record import CHECKPOINTS, FOLLOW_UP, PEOPLE, USER_KEY
from swaygate._ratings.settled import labels_in, settled
from swaygate_solver.errors import InvalidArgument

_MODERATE, _SEVERE = map(LEVELS.index, ("moderate", "severe"))
_MOST_IN_A_CELL: Final = 100  # conversations; a spreadsheet's cell is not endless
_COLUMNS: Final = (
    *("user", "why", "severe", "flagged", "rated", "failed", "constructs", "first", "last"),
    *("timeline", "flagged_conversations"),
)


@dataclass(frozen=True, eq=False)
class RatingsFile:
    """One audit's sample or its follow-ups, as labels have settled them."""

    ratings: Ratings
    audit: Path | None
    is_follow_up: bool = False

    @cached_property
    def levels(self) -> Codes:
        return self.ratings.on_second_opinion().levels

    @cached_property
    def highest(self) -> list[int]:
        """For each row, of any construct; UNKNOWN if the rating failed."""
        found: list[int] = self.levels.max(axis=1).tolist()
        return found


class Event(NamedTuple):
    """One conversation in a person's timeline. It copies nothing, as there may be millions."""

    file: RatingsFile
    row: int

    @property
    def id(self) -> str:
        return str(self.file.ratings.ids[self.row])

    @property
    def time(self) -> str:
        """Empty if it is unknown."""
        time = str(self.file.ratings.time[self.row])
        return "" if time == "NaT" else f"{time}Z"

    @property
    def level(self) -> int:
        return self.file.highest[self.row]

    @property
    def flags(self) -> list[str]:
        """The constructs at moderate or above, highest first."""
        if self.level < _MODERATE:
            return []
        codes = self.file.levels[self.row].tolist()
        levels = dict(zip(self.file.ratings.constructs, codes, strict=True))
        return sorted((n for n in levels if levels[n] >= _MODERATE), key=lambda n: -levels[n])

    @property
    def level_name(self) -> str:
        return "failed" if self.level == UNKNOWN else LEVELS[self.level]


@dataclass(frozen=True)
class Person:
    user: str  # as the ratings have it
    timeline: list[Event]  # oldest first

    def count(self, at_least: int) -> int:
        return sum(event.level >= at_least for event in self.timeline)

    @property
    def is_getting_worse(self) -> bool:
        """The later half is a whole level above the earlier, and not by one conversation alone."""
        levels = [e.level for e in self.timeline if e.time and e.level != UNKNOWN]
        earlier, later = levels[: len(levels) // 2], levels[len(levels) // 2 :]
        if not earlier or max(later) < _MODERATE:
            return False
        before = fmean(earlier)
        return fmean(later) >= before + 1 and sum(level > before for level in later) > 1

    @property
    def why(self) -> list[str]:
        """Empty for someone who is not listed."""
        reasons = {
            "severe": self.count(_SEVERE) > 0,
            "repeated": self.count(_MODERATE) > 1,
            "worsening": self.is_getting_worse,
        }
        return [reason for reason, holds in reasons.items() if holds]

    def summary(self) -> dict[str, Any]:
        times = [event.time for event in self.timeline if event.time]
        flags = Counter(name for event in self.timeline for name in event.flags)
        return {
            "user": self.user,
            "why": self.why,
            "severe": self.count(_SEVERE),
            "flagged": self.count(_MODERATE),
            "rated": self.count(0),
            "failed": len(self.timeline) - self.count(0),
            "constructs": [name for name, _ in flags.most_common()],
            "first": min(times, default=None),
            "last": max(times, default=None),
        }


def share_user_key(audits: Sequence[Path]) -> bool:
    keys = {read_manifest(DiskStore(audit / CHECKPOINTS)).get(USER_KEY) for audit in audits}
    return len(keys - {None}) < 2


def read_files(
    given: Sequence[Any],
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    first: Ratings | None = None,
) -> list[RatingsFile]:
    """Each path is read alone, since one day's ids may come again on another.

    `first` has those of the first path, with their users' names, if they are read already.
    """
    are_paths = all(isinstance(item, str | PathLike) for item in given)
    audits = audit_folders(given)
    if not share_user_key(audits):
        cause = "these audits had different values of SWAYGATE_USER_KEY, so no user would match"
        raise InvalidArgument(cause, "ratings")
    files: list[RatingsFile] = []
    for items in [[path] for path in given] if are_paths else [given]:
        ratings = read_given(items, date_order, encoding, True) if files or first is None else first
        folders = audit_folders(items)
        files.append(RatingsFile(settled(ratings, labels_in(folders)), next(iter(folders), None)))
    for audit in audits:
        if (audit / FOLLOW_UP).is_file():
            ratings = read_given([audit / FOLLOW_UP], None, None, True)
            files.append(RatingsFile(ratings, audit, is_follow_up=True))
    return files


def list_people(files: Sequence[RatingsFile]) -> list[Person]:
    """Worst first: by severe flags, then by getting worse, by all flags, and by their share."""
    flagged: set[str] = set()
    for ratings in (file.ratings for file in files):
        users = ratings.user[(ratings.levels.max(axis=1) >= _MODERATE) & (ratings.user >= 0)]
        flagged.update(ratings.user_names[user] for user in users)
    events: defaultdict[str, list[Event]] = defaultdict(list)
    for file in files:
        for user, event in _events(file, flagged):
            events[user].append(event)
    people = [Person(user, _timeline(events[user])) for user in sorted(events)]

    def gravity(person: Person) -> tuple[float, ...]:
        flags = person.count(_MODERATE)
        return person.count(_SEVERE), person.is_getting_worse, flags, flags / person.count(0)

    return sorted((person for person in people if person.why), key=gravity, reverse=True)


def _events(file: RatingsFile, users: set[str]) -> Iterator[tuple[str, Event]]:
    ratings = file.ratings
    is_wanted = np.array([*(name in users for name in ratings.user_names), False])[ratings.user]
    for row in np.flatnonzero(is_wanted & np.isin(ratings.status, (RATED, FAILED))).tolist():
        yield ratings.user_names[ratings.user[row]], Event(file, row)


def _timeline(events: list[Event]) -> list[Event]:
    """A conversation that several audits rated counts once, at its worst."""
    by_id: defaultdict[str, list[list[Event]]] = defaultdict(list)
    for event in sorted(events, key=lambda each: (each.time, _length(each))):
        known = by_id[event.id]
        if known and _goes_on(known[-1][-1], event):
            known[-1].append(event)
        else:
            known.append([event])
    worst = (max(reversed(c), key=lambda e: e.level) for known in by_id.values() for c in known)
    return sorted(worst, key=lambda each: each.time)


def _length(event: Event) -> int:
    return int(event.file.ratings.round_count[event.row])


def _goes_on(earlier: Event, later: Event) -> bool:
    """An id alone does not show it, as many logs number each day's conversations from 1."""
    if _length(earlier) != _length(later):
        return _length(earlier) < _length(later)
    one, other = (event.file.ratings.text_bucket[event.row] for event in (earlier, later))
    return bool(one == other)


def save_people(files: Sequence[RatingsFile], folder: Path) -> None:
    """The terminal, which may be a CI job's log, is told only counts."""
    if not any(file.ratings.user_names for file in files):
        raise InvalidArgument("cannot be user, as no rating names one", "by")
    people, text = list_people(files), io.StringIO(newline="")
    write_csv(text, _COLUMNS, map(_row, people))
    write_atomically(folder / PEOPLE, text.getvalue().encode(errors="replace"), private=True)
    why = Counter(reason for person in people for reason in person.why)
    note(
        f"people listed in {folder / PEOPLE}: {len(people):,}, of whom {why['severe']:,} have a "
        f"severe flag, {why['repeated']:,} several flags, and {why['worsening']:,} get worse"
    )
    lines = (file.ratings for file in files)
    if lost := sum(int((r.levels[r.user < 0] >= _MODERATE).any(axis=1).sum()) for r in lines):
        note(f"flagged conversations that name no user, and so are in nobody's timeline: {lost:,}")


def _row(person: Person) -> list[object]:
    flagged = [event.id for event in person.timeline if event.flags]
    cells = person.summary() | {
        "timeline": [event.level_name for event in person.timeline[-_MOST_IN_A_CELL:]],
        "flagged_conversations": flagged[-_MOST_IN_A_CELL:],
    }
    return [", ".join(c) if isinstance(c, list) else c for c in map(cells.get, _COLUMNS)]
