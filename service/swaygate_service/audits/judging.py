"""The judge that the operator configured. A request can never name another."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from anyio import Semaphore

from swaygate_audit.conversation import Conversation
from swaygate_audit.judges import Budget, Endpoint, Judge, Limits
from swaygate_audit.pipeline import rate_conversations
from swaygate_audit.pipeline.rubrics import Rubrics, load_rubrics
from swaygate_audit.ratings import Rating
from swaygate_gate.rubric_sets import DEFAULT_RUBRIC_SET, RUBRIC_SETS
from swaygate_service.settings import Settings
from swaygate_solver.errors import InvalidInput


@dataclass(frozen=True)
class Judging:
    endpoint: Endpoint
    rubrics: Rubrics
    _turns: Semaphore = field(default_factory=lambda: Semaphore(4))

    @classmethod
    def configured(cls, settings: Settings) -> "Judging | None":
        if settings.judge is None:
            return None
        try:
            endpoint = Endpoint.parse(settings.judge, settings.judge_url)
        except InvalidInput as error:
            raise InvalidInput(error.cause, "SWAYGATE_JUDGE and SWAYGATE_JUDGE_URL") from None
        rubric_set, known = settings.rubric_set or str(DEFAULT_RUBRIC_SET), [*map(str, RUBRIC_SETS)]
        if rubric_set not in known:
            raise InvalidInput(f"must be {' or '.join(known)}", "SWAYGATE_RUBRIC_SET")
        return cls(endpoint, load_rubrics(settings.rubrics, int(rubric_set)))

    async def rate(self, conversations: Sequence[Conversation]) -> list[Rating]:
        limits = Limits(concurrency=8, retries=2)  # a caller is waiting
        async with self._turns, Judge(self.endpoint, limits, Budget()) as judge:
            return await rate_conversations(conversations, judge, self.rubrics)
