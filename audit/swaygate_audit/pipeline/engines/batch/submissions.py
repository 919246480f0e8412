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
MAX_SEARCHES = 5  # one each poll, before a batch is taken never to have arrived
KEPT_FOR = 29 * 24 * 3600  # seconds; the shorter of the providers' times for results
_TO_FILE, _FROM_FILE = {"other_batches": "strangers"}, {"strangers": "other_batches"}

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
    other_batches: list[str] = field(default_factory=list)  # ids known not to be this one's
    collected: bool = False


def _renamed(fields: Json, names: dict[str, str]) -> Json:
    return {names.get(name, name): value for name, value in fields.items()}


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
                self.open = [Submission(**_renamed(b, _FROM_FILE)) for b in document["batches"]]
            except (ValueError, LookupError, TypeError, AttributeError):
                cause = "is damaged or from another version; without it, batches may be sent twice"
                raise InvalidInput(cause, str(checkpoints.store.child(OPEN_BATCHES))) from None

    def save(self) -> None:
        if not self.open:
            return self._checkpoints.remove(OPEN_BATCHES)
        batches = [_renamed(asdict(submission), _TO_FILE) for submission in self.open]
        document = {"format_version": FORMAT_VERSION, "batches": batches}
        self._checkpoints.write(OPEN_BATCHES, json.dumps(document).encode())

    def close(self, submission: Submission) -> None:
        self.open.remove(submission)
        self.save()

    def send(self, submission: Submission, lines: list[bytes], provider: Provider) -> None:
        """After `Refused` it is closed. After any other error it may be open, to be looked for."""
        newest = next(provider.newest_first(at_once=1), None)
        if newest:
            submission.not_before, submission.other_batches = newest.created, [newest.id]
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
        known = {*submission.other_batches, *(other.id for other in self.open)}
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
            submission.other_batches.append(batch.id)
        self._misses[submission.tag] = self._misses.get(submission.tag, 0) + (not candidates)
        return (None, []) if self._misses[submission.tag] >= MAX_SEARCHES else None
