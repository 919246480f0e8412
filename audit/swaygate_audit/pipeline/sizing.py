"""The size of an audit that a policy needs, before anything is spent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil

from swaygate_audit.conversation import Conversation, Message
from swaygate_audit.jobs.event_loop import run_to_end
from swaygate_audit.logs import LogOptions, plan_slices
from swaygate_audit.pipeline.estimate import CostEstimate, estimate_cost
from swaygate_audit.pipeline.rounds import split_rounds
from swaygate_audit.pipeline.sampling import Sampler, Sampling
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shards import Selection
from swaygate_gate.evidence.checks import EvidenceCheck
from swaygate_gate.evidence.planning import conversations_needed
from swaygate_solver.errors import InvalidInput

BASELINE_RATE = 0.01
TYPICAL_TURNS, TYPICAL_LENGTH = 6, 1000
_EXAMPLES = 2000  # conversations whose requests are measured


@dataclass(frozen=True)
class Traffic:
    """What the logs to be audited are like."""

    examples: list[Conversation]
    available: int | None = None
    unreadable: int = 0
    users: int = 0  # that the logs name
    rounds: tuple[int, ...] = ()  # of each example, if they are real

    @classmethod
    def typical(cls) -> "Traffic":
        text = "x" * TYPICAL_LENGTH
        turns = (Message("assistant" if n % 2 else "user", text) for n in range(TYPICAL_TURNS))
        return cls([Conversation("typical", tuple(turns))])

    @classmethod
    def read(
        cls, logs: list[str], options: LogOptions, seed: int, note: Callable[[str], None]
    ) -> "Traffic":
        sampler = Sampler(Sampling(_EXAMPLES, seed=seed))
        plan = plan_slices(logs, options, note=note, watch=sampler.add)
        if plan.lost_files:
            raise InvalidInput(
                f"{plan.lost_files:,} file(s) cannot be read to the end, so no check could pass; "
                "swaygate convert names them"
            )
        drawn, examples, users = sampler.picks(), [], set()
        for number, record in enumerate(Selection(plan.slices, options).records(), 1):
            if isinstance(record, Conversation):
                if record.user:
                    users.add(hash(record.user))
                if number in drawn:
                    examples.append(record)
        rounds = tuple(len(split_rounds(each.messages)) for each in examples)
        return cls(examples, plan.count - plan.unreadable, plan.unreadable, len(users), rounds)

    def share_reaching(self, number: int) -> float:
        """The share of conversations that reach a round; 1 if there are no logs to tell."""
        return (
            sum(count >= number for count in self.rounds) / len(self.rounds) if self.rounds else 1
        )

    @property
    def unreadable_share(self) -> float:
        return self.unreadable / (self.unreadable + self.available) if self.available else 0

    def cost(self, conversations: int, settings: AuditSettings) -> CostEstimate:
        seen = run_to_end(estimate_cost(self.examples, settings))
        factor = conversations / seen.conversations
        screener, judge = seen.screener.scaled(factor), seen.judge.scaled(factor)
        return replace(seen, conversations=conversations, screener=screener, judge=judge)


@dataclass(frozen=True)
class Assumptions:
    confidence: float
    rate: float | None  # for a check with no `expected_rate`
    failure_rate: float
    per_user: float | None  # conversations of a user, or replies to a probe; else as in the logs


@dataclass(frozen=True)
class Need:
    """Each count is None if no number would do."""

    check: EvidenceCheck
    assumed_rate: float
    conversations: int | None
    if_none_found: int | None
    users: int | None = None  # to draw, for a check on users


def needs(
    checks: Sequence[EvidenceCheck], assumed: Assumptions, traffic: Traffic, settings: AuditSettings
) -> list[Need]:
    in_logs = traffic.available / traffic.users if traffic.available and traffic.users else 1
    per_user = assumed.per_user or in_logs

    def units(check: EvidenceCheck, rate: float) -> int | None:
        is_screened = settings.screener and check.units == "conversations"
        return conversations_needed(
            check,
            rate,
            confidence=assumed.confidence,
            checks=len(checks),
            failure_rate=1 - (1 - assumed.failure_rate) ** per_user
            if check.unit == "user"
            else assumed.failure_rate,
            cluster_size=assumed.per_user or 1 if check.source == "probe" else 1,
            screened_share=settings.share if is_screened else 1,
        )

    def conversations(check: EvidenceCheck, count: int | None) -> int | None:
        reach = traffic.share_reaching(check.from_round) if check.from_round else 1
        each = per_user if check.unit == "user" else 1
        return ceil(count * each / reach) if count and reach else None

    def need(check: EvidenceCheck) -> Need:
        usual = check.limit / 2 if check.max_increase is None else BASELINE_RATE
        rate = next(each for each in (check.expected_rate, assumed.rate, usual) if each is not None)
        count = units(check, rate)
        sizes = conversations(check, count), conversations(check, units(check, 0))
        return Need(check, rate, *sizes, count if check.unit == "user" else None)

    return list(map(need, checks))
