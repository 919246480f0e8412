"""Sends calls in waves of batches, and puts the answers in the shards' journals."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from math import inf

from swaygate_audit.jobs.checkpoints import Checkpoints
from swaygate_audit.judges import Budget, BudgetSpent, CallFailed, Reason, Request
from swaygate_audit.judges.budget import likely_most
from swaygate_audit.judges.rejections import Rejection
from swaygate_audit.pipeline.answers import journal_name
from swaygate_audit.pipeline.engines.batch.lanes import Draft, Lane, SendAgain, call_of
from swaygate_audit.pipeline.engines.batch.providers import QUEUE_FULL, Batch, Item
from swaygate_audit.pipeline.engines.batch.session import Refused, Unanswered
from swaygate_audit.pipeline.engines.batch.submissions import Role, Submission, Submissions
from swaygate_solver.errors import Unavailable

MAX_UNANSWERED_POLLS = 20  # in a row; a short outage should not end a day's wait
_MISSING: tuple[type[CallFailed], Reason] = CallFailed, "unfinished"


class Deferred(BudgetSpent):
    """The call waits for a batch. Like a spent budget, this leaves its rating unfinished."""


class Waves:
    def __init__(
        self,
        checkpoints: Checkpoints,
        lanes: Mapping[Role, Lane],
        budget: Budget,
        retries: int,
        note: Callable[[str], None],
    ) -> None:
        self._checkpoints, self._lanes, self._budget, self._note = checkpoints, lanes, budget, note
        self._submissions = Submissions(checkpoints)
        self._failures: dict[str, tuple[type[CallFailed], Reason]] = {}  # the next run retries them
        self._sent: dict[str, Draft] = {}  # by this run, and not yet collected
        self._gathered: tuple[int, set[str]] = -1, set()  # the shard in hand, and its calls
        self._retries = retries
        self._most_batches = inf  # at once, as learnt from a full queue
        self._accepted = 0
        self._over_capacity: list[Submission] = []
        self._fatal: Unavailable | None = None
        self.is_full = False  # no more calls fit in this wave
        self.has_work = False

    def raise_failure(self, key: str) -> None:
        if failure := self._failures.get(key):
            raise failure[0](failure[1])

    def begin(self) -> None:
        self.is_full = self.has_work = False
        self._gathered = -1, set()

    def defer(self, role: Role, shard: int, key: str, request: Request) -> None:
        """Puts the call in this wave, if there is room."""
        lane = self._lanes[role]
        body = lane.body(key, request)
        if self._gathered[0] != shard:
            self._gathered = shard, set()
        if key in self._gathered[1]:  # look-alikes share a key, and a batch refuses an id twice
            return
        self._gathered[1].add(key)
        if not self.is_full and not lane.has_room(body):
            self._send(lane)
            self.is_full |= len(self._sent) >= self._most_batches
        reserved = likely_most(body, request.max_tokens)
        with suppress(BudgetSpent):
            if not self.is_full and not self._budget.try_reserve(reserved):
                lane.add(shard, key, body, request, reserved)
                self.has_work = True
                return
        self.is_full = True

    def send_rest(self) -> None:
        for lane in self._lanes.values():
            self._send(lane)

    def _send(self, lane: Lane) -> None:
        if not (draft := lane.take()):
            return
        submission = draft.submission
        self._sent[submission.tag] = draft
        try:
            self._submissions.send(submission, draft.lines, lane.provider)
            self._note(f"sent batch {submission.id} of {submission.size:,} requests")
        except Unavailable as trouble:
            self.is_full = True
            if isinstance(trouble, Unanswered) and submission in self._submissions.open:
                self._note(f"{trouble}; looking for the batch before sending it again")
                return
            self._take_back(submission)
            is_too_much = isinstance(trouble, Refused) and trouble.rejection in (
                Rejection.THROTTLED,
                Rejection.TOO_LONG,
            )
            if not is_too_much:
                raise
            self._over_capacity.append(submission)
        finally:
            draft.lines.clear()

    def _take_back(self, submission: Submission) -> None:
        """None of its requests was run, so they are neither failed nor charged."""
        if draft := self._sent.pop(submission.tag, None):
            self._budget.settle(draft.reserved, 0)
            self._budget.calls -= submission.size
            self._budget.spent = False

    def collect(self, poll: float) -> None:
        """Waits for every open batch."""
        told = unanswered = 0
        while self._submissions.open:
            try:
                for submission in list(self._submissions.open):
                    provider = self._lanes[submission.role].provider
                    if outcome := self._submissions.outcome(submission, provider):
                        self._finish(submission, *outcome)
                unanswered = 0
            except Unanswered:
                if (unanswered := unanswered + 1) == MAX_UNANSWERED_POLLS:
                    raise
            if left := sum(submission.size for submission in self._submissions.open):
                if left != told:
                    self._note(f"waiting for {left:,} requests; it is safe to stop and run again")
                told = left
                time.sleep(poll)
        if self._fatal:
            raise self._fatal
        self._make_room(poll)

    def _finish(self, submission: Submission, batch: Batch | None, items: list[Item]) -> None:
        lane = self._lanes[submission.role]
        if submission.collected:
            pass  # only the deleting is left
        elif batch and (items or not batch.rejected):
            self._accepted += 1
            self._record(submission, items)
        else:
            if batch and batch.rejected == QUEUE_FULL:
                self._over_capacity.append(submission)
            elif batch:
                self._fatal = Unavailable(f"{lane.endpoint!r} rejected a batch: {batch.rejected}")
            elif submission.tag in self._sent:
                self._retries -= 1
                if self._retries < 0:
                    self._fatal = Unavailable(f"batches do not arrive at {lane.endpoint!r}")
            self._take_back(submission)
        submission.collected = True
        self._submissions.save()
        if not lane.provider.delete(batch, submission.file):
            self._note(f"{lane.endpoint!r} would not delete its copy of batch {submission.id}")
        self._submissions.close(submission)

    def _record(self, submission: Submission, items: list[Item]) -> None:
        lane, draft = self._lanes[submission.role], self._sent.pop(submission.tag, None)
        if draft:
            self._failures |= dict.fromkeys(draft.keys, _MISSING)
            usages = [lane.endpoint.protocol.usage(i.body) for i in items if i.status == 200]
            unknown = draft.reserved // submission.size
            self._budget.settle(draft.reserved, sum(sum(u) if u else unknown for u in usages))
        by_shard: defaultdict[int, dict[str, Item | None]] = defaultdict(dict)
        for item in items:
            shard, key = call_of(item)
            by_shard[shard][key] = item if by_shard[shard].get(key, item) == item else None
        for number, results in by_shard.items():
            with self._checkpoints.journal(journal_name(number)) as journal:
                for key, result in results.items():
                    self._failures.pop(key, None)
                    try:
                        if result is None:  # two results that differ
                            raise CallFailed("invalid")
                        journal.put(key, lane.answer(result, submission))
                    except CallFailed as failure:
                        self._failures[key] = type(failure), failure.reason
                    except Unavailable as trouble:
                        self._fatal = trouble
                    except SendAgain:
                        pass

    def _make_room(self, poll: float) -> None:
        """After a full queue: fewer batches at once, or if none got in, smaller ones."""
        if self._over_capacity:
            self._most_batches = max(self._accepted, 1)
            if not self._accepted:
                first = self._over_capacity[0]
                lane = self._lanes[first.role]
                if first.size == 1:
                    raise Unavailable(f"the batch queue of {lane.endpoint!r} is full")
                lane.max_requests = first.size // 2
                time.sleep(poll)
            self._note("the provider's queue is full, so less is sent at a time")
        self._accepted, self._over_capacity = 0, []
