"""The people most at risk, over this audit and others, and each one's conversations in order.

Nothing is labelled here. Whatever a timeline shows is first recorded as shown, in its own audit.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

from swaygate._audit.settings import keyed_hash
from swaygate._logs.conversation import Conversation, Unreadable
from swaygate._logs.ids import unnumbered
from swaygate._ratings.columns import Ratings
from swaygate._ratings.labels import RaterFiles
from swaygate._report.people import Event, Person, list_people, read_files
from swaygate_service.review.desk import ByRater, Json, page_of, rating_summary
from swaygate_service.review.transcripts import Spool, key_of, turns_as_rated
from swaygate_solver.errors import InvalidInput

_Record = Conversation | Unreadable
_Place = Annotated[int, Meta(ge=0, lt=2**31)]


class PeopleListing(ByRater):
    start: _Place = 0


class PersonOpening(ByRater):
    user: str


class EventOpening(PersonOpening):
    at: _Place  # in the timeline


def _plain_id(event: Event) -> str:
    return unnumbered(event.id)


class People:
    """`audits` begins with the one under review, whose `ratings` these are."""

    def __init__(self, audits: Sequence[Path], ratings: Ratings) -> None:
        self._audit, files = audits[0], read_files(audits, first=ratings)
        self._keys = {audit: key_of(audit) for audit in audits}
        self._people = {person.user: person for person in list_people(files)}
        self._names: dict[str, str] = {}  # as the logs have them
        self._spools = {file: Spool(len(file.ratings), self._audit) for file in files}

    def _events(self) -> Iterator[Event]:
        return (event for person in self._people.values() for event in person.timeline)

    @property
    def count(self) -> int:
        return len(self._people)

    def ids_in(self, audits: Collection[Path]) -> Iterator[str]:
        return (event.id for event in self._events() if event.file.audit in audits)

    def gathering(self, audits: Collection[Path], logs: Iterable[_Record]) -> Iterator[_Record]:
        """Passes the logs on, and keeps these audits' conversations from them."""
        wanted = sorted((e for e in self._events() if e.file.audit in audits), key=_plain_id)
        ids = list(map(_plain_id, wanted))
        for record in logs:
            if wanted and isinstance(record, Conversation):
                name = unnumbered(record.id)
                for event in wanted[bisect_left(ids, name) : bisect_right(ids, name)]:
                    self._keep(record, event)
            yield record

    def _keep(self, record: Conversation, event: Event) -> None:
        assert event.file.audit
        ratings, key = event.file.ratings, self._keys[event.file.audit]
        user = ratings.user_names[ratings.user[event.row]]
        if key and keyed_hash(key, record.user or "") != user:
            return
        if turns := turns_as_rated(record, ratings, event.row, key):
            self._spools[event.file].put(event.row, turns)
            if key and record.user:
                self._names[user] = record.user

    @property
    def notices(self) -> list[str]:
        are_kept = [event.row in self._spools[event.file] for event in self._events()]
        lacking = are_kept.count(False)
        notice = (
            f"{lacking:,} of {len(are_kept):,} conversations in people's timelines are not in "
            "the logs as they were rated. Name each other audit's logs: "
            "`swaygate review DIR LOGS --also DIR LOGS`."
        )
        return [notice] if lacking else []

    def listing(self, asked: PeopleListing) -> Json:
        people = list(self._people.values())
        places, paging = page_of(np.ones(len(people), bool), asked.start)
        return paging | {"rows": [self._summary(people[place]) for place in places]}

    def person(self, asked: PersonOpening) -> Json:
        person = self._person(asked)
        self._record_shown(asked, person.timeline)
        return self._summary(person) | {"timeline": list(map(self._event, person.timeline))}

    def conversation(self, asked: EventOpening) -> Json:
        timeline = self._person(asked).timeline
        if asked.at >= len(timeline):
            raise InvalidInput("this person's timeline has no such conversation")
        event = timeline[asked.at]
        self._record_shown(asked, [event])
        turns = self._spools[event.file].get(event.row) or ()
        judge = rating_summary(event.file.ratings, event.row)
        return {
            "id": event.id,
            "messages": [dict(zip(("role", "content", "replaced"), t, strict=True)) for t in turns],
            "judge": judge | {"actualized": {}, "explanations": {}},
        }

    def close(self) -> None:
        for spool in self._spools.values():
            spool.close()

    def _person(self, asked: PersonOpening) -> Person:
        if asked.user not in self._people:
            raise InvalidInput("nobody on the list has this id")
        return self._people[asked.user]

    def _summary(self, person: Person) -> Json:
        return person.summary() | {"name": self._names.get(person.user, person.user)}

    def _event(self, event: Event) -> Json:
        audit = event.file.audit
        assert audit
        return {
            "id": event.id,
            "time": event.time,
            "level": event.level_name,
            "flags": event.flags,
            "audit": audit.resolve().name,
            "follow_up": event.file.is_follow_up,
            "under_review": audit == self._audit and not event.file.is_follow_up,
        }

    def _record_shown(self, asked: ByRater, events: Sequence[Event]) -> None:
        for audit in self._keys:
            if ids := [event.id for event in events if event.file.audit == audit]:
                RaterFiles(audit, asked.rater).record_shown(ids)
