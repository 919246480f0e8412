"""The size of an audit that a policy needs, before anything is spent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from swaygate_audit.conversation import Conversation, Message
from swaygate_audit.jobs.event_loop import run_to_end
from swaygate_audit.logs import LogOptions, plan_slices
from swaygate_audit.pipeline.estimate import CostEstimate, estimate_cost
from swaygate_audit.pipeline.sampling import Sampler, Sampling
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shards import Selection
from swaygate_gate.evidence.checks import EvidenceCheck
from swaygate_gate.evidence.planning import conversations_needed
from swaygate_gate.evidence.shares import upper_share
from swaygate_gate.evidence.summing import cluster_codes, sum_shares
from swaygate_gate.evidence.tally import Sums
from swaygate_gate.evidence.weights import Rows
from swaygate_solver.errors import InvalidInput

POWER = 0.8  # the chance that all checks pass, if the assumptions hold
BASELINE_RATE = 0.01
TYPICAL_TURNS, TYPICAL_LENGTH = 6, 1000
_EXAMPLES = 2000  # conversations whose requests are measured
_DRAWS = 500_000  # conversations whose users are looked at


@dataclass(frozen=True)
class Traffic:
    """What the logs to be audited are like."""

    examples: list[Conversation]
    available: int | None = None
    unreadable: int = 0
    users: Rows | None = None  # as codes, in the order in which a growing sample takes them

    @classmethod
    def typical(cls) -> "Traffic":
        text = "x" * TYPICAL_LENGTH
        turns = (Message("assistant" if n % 2 else "user", text) for n in range(TYPICAL_TURNS))
        return cls([Conversation("typical", tuple(turns))])

    @classmethod
    def read(
        cls, logs: list[str], options: LogOptions, seed: int, note: Callable[[str], None]
    ) -> "Traffic":
        sampler = Sampler(Sampling(_DRAWS, seed=seed))
        plan = plan_slices(logs, options, note=note, watch=sampler.add)
        if plan.lost_files:
            raise InvalidInput(
                f"{plan.lost_files:,} file(s) cannot be read to the end, so no check could pass; "
                "swaygate convert names them"
            )
        drawn = (number for number, sample in sampler.picks().items() if sample)
        ranks = {number: rank for rank, number in enumerate(drawn)}
        examples, users = [], np.full(len(ranks), -1)
        codes: dict[str, int] = {}
        for number, record in enumerate(Selection(plan.slices, options).records(), 1):
            if number in ranks and isinstance(record, Conversation):
                if record.user:
                    users[ranks[number]] = codes.setdefault(record.user, len(codes))
                if ranks[number] < _EXAMPLES:
                    examples.append(record)
        known = cluster_codes(users, len(users)) if codes else None
        return cls(examples, plan.count - plan.unreadable, plan.unreadable, known)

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
    rate: float | None  # else half of each `max_rate`, and BASELINE_RATE for an increase
    failure_rate: float
    per_user: float | None  # else as in the logs, or 1


@dataclass(frozen=True)
class Need:
    """Either count is None if no number would do."""

    check: EvidenceCheck
    assumed_rate: float
    conversations: int | None
    if_none_found: int | None


def needs(
    checks: Sequence[EvidenceCheck], assumed: Assumptions, traffic: Traffic, settings: AuditSettings
) -> list[Need]:
    def needed(check: EvidenceCheck, rate: float) -> int | None:
        is_audited = check.source != "probe"
        size = conversations_needed(
            check,
            rate,
            confidence=assumed.confidence,
            checks=len(checks),
            power=1 - (1 - POWER) / len(checks),
            failure_rate=assumed.failure_rate,
            cluster_size=assumed.per_user or 1,
            screened_share=settings.share if settings.screener and is_audited else 1,
        )
        if size and is_audited and traffic.users is not None and not assumed.per_user:
            alpha = (1 - assumed.confidence) / len(checks)
            return _as_good_as(size, traffic.users, min(rate + assumed.failure_rate, 1), alpha)
        return size

    def need(check: EvidenceCheck) -> Need:
        usual = check.limit / 2 if check.max_increase is None else BASELINE_RATE
        rate = usual if assumed.rate is None else assumed.rate
        return Need(check, rate, needed(check, rate), needed(check, 0))

    return list(map(need, checks))


def _as_good_as(independent: int, users: Rows, rate: float, alpha: float) -> int:
    """The sample whose gate bound is as tight as that of so many unrelated conversations.

    A user is taken to be flagged as a whole. Past the end of `users`, more like them are new.
    """

    def bound(clusters: Rows, size: int) -> float:
        rows = clusters[:size]
        frame, _ = sum_shares(np.zeros(len(rows)), np.ones(len(rows)), rows)
        frame = frame.times(size / len(rows))
        everyone = Sums(frame.count, frame.weight, frame.row_squares, frame.squares, frame.squares)
        return upper_share(frame, everyone.times(rate), alpha)

    aim, size = bound(np.arange(1), independent) * (1 + 1e-6), independent
    while bound(users, size) > aim:
        size = ceil(size * 1.03)
    return size
