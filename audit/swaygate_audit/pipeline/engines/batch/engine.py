"""An audit in batches: gather the calls that lack answers, send them, and repeat until none do.

A call can depend on an answer, as rating does on screening, so this takes up to three waves.
"""

from collections.abc import Callable, Coroutine, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

from swaygate_audit.conversation import Conversation
from swaygate_audit.jobs import Progress
from swaygate_audit.jobs.event_loop import run_to_end
from swaygate_audit.judges import Budget, Endpoint, Limits, Request
from swaygate_audit.judges.calls import Json
from swaygate_audit.pipeline.answers import merge_journals, open_answers
from swaygate_audit.pipeline.engines.batch.lanes import Lane
from swaygate_audit.pipeline.engines.batch.providers import PROVIDERS
from swaygate_audit.pipeline.engines.batch.session import Session
from swaygate_audit.pipeline.engines.batch.submissions import Role
from swaygate_audit.pipeline.engines.batch.waves import Deferred, Waves
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.estimate import first_options
from swaygate_audit.pipeline.questions import Ask
from swaygate_audit.pipeline.rater import Stage, Work, fill_rating
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shard_rating import Askers, ConversationCalls, rate_shard
from swaygate_audit.pipeline.shards import Shard
from swaygate_solver.errors import Unavailable


class BatchEngine(Engine):
    collects_batches = True

    def __init__(
        self, limits: Limits, budget: Budget, poll: float, note: Callable[[str], None]
    ) -> None:
        super().__init__(limits, budget)
        self._poll, self._note = poll, note

    def rate(self, shards: Sequence[Shard], settings: AuditSettings) -> None:
        endpoints: dict[Role, object] = {"judge": settings.judge, "screener": settings.screener}
        with ExitStack() as stack:
            lanes: dict[Role, Lane] = {}
            for role, endpoint in endpoints.items():
                if isinstance(endpoint, Endpoint):
                    session = stack.enter_context(closing(Session(endpoint, self.limits)))
                    lanes[role] = Lane(role, PROVIDERS[endpoint.provider](session))
            checkpoints = shards[0].checkpoints
            waves = Waves(checkpoints, lanes, self.budget, self.limits.retries, self._note)
            stop = None
            try:
                waves.collect(self._poll)
                merge_journals(checkpoints)  # an earlier run's batches may name other shards
                while _send_wave(shards, settings, waves):
                    waves.collect(self._poll)
            except (Unavailable, KeyboardInterrupt) as error:
                stop = error
            for lane in lanes.values():
                self.troubles += lane.troubles
            run_to_end(_rate_from_journals(shards, settings, waves, lanes))
            if stop:
                raise stop


def _send_wave(shards: Sequence[Shard], settings: AuditSettings, waves: Waves) -> bool:
    waves.begin()
    for shard in shards:
        if not waves.is_full:
            _without_loop(_gather(shard, settings, waves))
    waves.send_rest()
    return waves.has_work


def _without_loop(coroutine: Coroutine[Any, Any, None]) -> None:
    """Runs a coroutine that never waits. An event loop would hold back Ctrl-C until it ended."""
    with suppress(StopIteration):
        coroutine.send(None)


async def _gather(shard: Shard, settings: AuditSettings, waves: Waves) -> None:
    """Rehearses the shard, to learn its calls. The ratings that this makes are thrown away."""

    async def defer(role: Role, key: str, request: Request) -> Json:
        waves.raise_failure(key)
        waves.defer(role, shard.number, key, request)
        raise Deferred

    async def ask_or_placeholder(ask: Ask, name: str, request: Request) -> Json:
        """A placeholder lets the rehearsal go on, so that all windows and rounds share a wave."""
        try:
            return await ask(name, request)
        except Deferred:
            return dict(first_options(request.schema or {}))

    async def rehearse(calls: ConversationCalls, stage: Stage, work: Work) -> Any:
        """Keeps no result, as it may rest on placeholders."""
        if (kept := calls.answers.get(key := calls.key(stage))) is not None:
            return kept
        return await work(partial(ask_or_placeholder, calls.ask(key, calls.askers.rating)))

    screening = partial(defer, "screener") if isinstance(settings.screener, Endpoint) else None
    askers = Askers(partial(defer, "judge"), screening)
    with open_answers(shard.checkpoints, shard.number) as answers:
        for position, record in enumerate(shard.selection.records()):
            if isinstance(record, Conversation) and not waves.is_full:
                rating = shard.unrated(position, record, settings)
                calls = ConversationCalls(shard, position, record, settings, askers, answers)
                await fill_rating(rating, record, settings, partial(rehearse, calls), calls.screen)


async def _rate_from_journals(
    shards: Sequence[Shard], settings: AuditSettings, waves: Waves, lanes: dict[Role, Lane]
) -> None:
    async def unanswered(role: Role, key: str, request: Request) -> Json:
        waves.raise_failure(key)
        lanes[role].body(key, request)  # raises TooLong, so it is split as it was when gathered
        raise Deferred

    screening = partial(unanswered, "screener") if "screener" in lanes else None
    askers = Askers(partial(unanswered, "judge"), screening)
    with Progress("rating", sum(shard.count for shard in shards)) as progress:
        for shard in shards:
            await rate_shard(shard, settings, askers, progress)
