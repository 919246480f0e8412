"""The batches that may be with a provider. Each is recorded before it is sent, so none is sent
twice: after a kill or a lost reply, we look for it in the provider's list."""

import json
import time
from dataclasses import asdict, dataclass, field
from itertools import takewhile
from typing import Literal

from swaygate_audit.jobs.checkpoints import Checkpoints
from swaygate_audit.judges.calls import Json
from swaygate_audit.pipeline.engines.batch.providers import Batch, Item, Provider
from swaygate_audit.pipeline.engines.batch.session import Refused
from swaygate_audit.pipeline.shards import OPEN_BATCHES
from swaygate_solver.errors import InvalidInput, Unavailable

FORMAT_VERSION = 1
LOOKS = 5  # for a batch that may never have arrived, one a poll
KEPT_FOR = 29 * 24 * 3600  # seconds; the shorter of the providers' times for results

Role = Literal["judge", "screener"]


@dataclass
class Submission:
    role: Role
    tag: str  # begins the id of each of its requests
    size: int = 0
    schemas: list[Json] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # fields that the model refuses
    made: float = field(default_factory=time.time)
    not_before: float = 0  # when the provider's newest batch was made, by its clock
    file: str | None = None
    id: str | None = None
    strangers: list[str] = field(default_factory=list)  # batches that turned out not to be it
    collected: bool = False


class Submissions:
    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self._misses: dict[str, int] = {}
        self.open: list[Submission] = []
        if (saved := checkpoints.read(OPEN_BATCHES)) is not None:
            try:
                document = json.loads(saved)
                if document["format_version"] != FORMAT_VERSION:
                    raise ValueError
                self.open = [Submission(**fields) for fields in document["batches"]]
            except (ValueError, LookupError, TypeError):
                cause = "is damaged or from another version; without it, batches may be sent twice"
                raise InvalidInput(cause, str(checkpoints.store.child(OPEN_BATCHES))) from None

    def save(self) -> None:
        if not self.open:
            return self._checkpoints.remove(OPEN_BATCHES)
        document = {"format_version": FORMAT_VERSION, "batches": list(map(asdict, self.open))}
        self._checkpoints.write(OPEN_BATCHES, json.dumps(document).encode())

    def close(self, submission: Submission) -> None:
        self.open.remove(submission)
        self.save()

    def send(self, submission: Submission, lines: list[bytes], provider: Provider) -> None:
        """After `Refused` it is closed. After any other error it may be open, to be looked for."""
        newest = next(provider.newest_first(at_once=1), None)
        if newest:
            submission.not_before, submission.strangers = newest.created, [newest.id]
        submission.file = provider.upload(lines)
        self.open.append(submission)
        self.save()
        try:
            submission.id = provider.create(submission.tag, lines, submission.file).id
        except Refused:
            self.close(submission)
            provider.delete(None, submission.file)
            raise
        self.save()

    def outcome(
        self, submission: Submission, provider: Provider
    ) -> tuple[Batch | None, list[Item]] | None:
        """None while it runs. No batch if it never arrived, or if the provider has dropped it."""
        if submission.id is None:
            return self._search(submission, provider)
        try:
            batch = provider.get(submission.id)
            if not batch.ended:
                return None
            return batch, [] if submission.collected else provider.items(batch, submission.tag)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            if submission.collected or time.time() - submission.made > KEPT_FOR:
                return None, []
            raise Unavailable(
                f"{provider.session.endpoint!r} does not have batch {submission.id}. Use the key "
                f"and the URL that sent it; or, to send its requests again, delete "
                f"{self._checkpoints.store.child(OPEN_BATCHES)}"
            ) from None

    def _search(
        self, submission: Submission, provider: Provider
    ) -> tuple[Batch | None, list[Item]] | None:
        known = {*submission.strangers, *(other.id for other in self.open)}
        recent = takewhile(lambda b: b.created >= submission.not_before, provider.newest_first())
        candidates = [
            batch
            for batch in recent
            if batch.id not in known and provider.may_be(batch, submission.tag, submission.size)
        ]
        for batch in filter(lambda batch: batch.ended, candidates):
            items = provider.items(batch, submission.tag)
            if items or batch.tag:
                submission.id = batch.id
                return batch, items
            submission.strangers.append(batch.id)
        self._misses[submission.tag] = self._misses.get(submission.tag, 0) + (not candidates)
        return (None, []) if self._misses[submission.tag] >= LOOKS else None
