"""What an audit would cost, from the very requests that it would send."""

import json
import math
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Final

import numpy as np

from swaygate._audit.bill import JUDGE, Bill, Charge, Cost, Stop
from swaygate._audit.explanations import explain
from swaygate._audit.known_cases import known_cases, trial_size
from swaygate._audit.rater import Stage, Work, blank_rating, fill_rating
from swaygate._audit.screener import Screener
from swaygate._audit.screening import within_budget
from swaygate._audit.settings import AuditSettings, LocalScreener
from swaygate._audit.steps import Steps
from swaygate._constructs import ANY_PRIMITIVE, PRIMITIVES
from swaygate._evidence.advice import percent, planned_rate
from swaygate._evidence.checks import EvidenceCheck
from swaygate._evidence.decide import StoppingRule
from swaygate._evidence.stopping import likely_shares
from swaygate._logs.conversation import Conversation, Unreadable
from swaygate._models.calls import BYTES_PER_TOKEN, Json, Request, first_options
from swaygate._models.endpoint import Endpoint
from swaygate._ratings.columns import Floats

# Neither can be known without asking a model.
_ASSUMED_KEPT: Final = 0.25
_ASSUMED_FLAGGED: Final = 0.02
_SHORTEST_CACHED: Final = 1024  # tokens, for most hosted models


class Meter:
    """Stands in for a model, and counts what it is asked."""

    def __init__(self) -> None:
        self.cost = Cost()
        self._marked: dict[str, str] = {}  # by opening, what its last request left in a cache

    def count(self, request: Request, reply: str) -> None:
        prefix = request.system + (json.dumps(request.schema) if request.schema else "")
        text = prefix + "".join(message.content for message in request.messages)
        opening = prefix[: request.shared]
        # A judge's instructions are in the cache since the known cases.
        repeated = opening if request.schema or opening in self._marked else ""
        if (marked := self._marked.get(opening)) and text.startswith(marked):
            repeated = marked
        last = len(text) - len(request.messages[-1].content)
        self._marked[opening] = marked = (
            text[: last + request.cuts[-1]] if request.cuts else opening
        )
        again, left = _tokens(repeated), _tokens(marked)
        cacheable, kept = (size if size >= _SHORTEST_CACHED else 0 for size in (again, left))
        written = max(kept - cacheable, 0)
        self.cost += Cost(1, _tokens(text), again, _tokens(reply), cacheable, written)

    async def ask(self, _: str, request: Request) -> Json:
        """Answers as if nothing were found."""
        answer: Json = first_options(request.schema or {})
        self.count(request, json.dumps(answer))
        return answer


@dataclass(frozen=True)
class CostEstimate:
    conversations: int
    screener: Cost
    judge: Cost  # if the judge saw every conversation, and flagged none
    actualized: Cost  # what it would add by finding a distortion in them all
    further: Cost  # and by any flag: second ratings, explanations, and earlier parts
    judged_share: float
    longer: Cost  # than that share of `judge`, as the local screener favours long conversations
    screened_by: LocalScreener | Endpoint | None
    known_cases: Cost  # once for each folder
    rated_share: float  # of what a screener sets aside; 1 without one
    bill: Bill = field(default_factory=Bill)
    cohorts: Mapping[str | None, float] = field(default_factory=dict, repr=False)  # their shares
    is_whole: bool = True  # False if some records could not be read

    def scaled(self, conversations: int) -> "CostEstimate":
        """For so many like these."""
        factor = conversations / max(self.conversations, 1)
        return replace(
            self,
            conversations=conversations,
            screener=self.screener.scaled(factor),
            judge=self.judge.scaled(factor),
            actualized=self.actualized.scaled(factor),
            further=self.further.scaled(factor),
            longer=self.longer.scaled(factor),
        )

    def billed(
        self, checks: Sequence[EvidenceCheck] = (), stage: str = "audit", stop: Stop | None = None
    ) -> "CostEstimate":
        one = 1 / max(self.conversations, 1)
        drawn, most = (stop.mean * one, stop.most * one) if stop else (1, 1)
        distorted, flagged = flagged_shares(checks)
        likely = self.judge + self.actualized.scaled(distorted) + self.further.scaled(flagged)
        judged = self.judged_share if isinstance(self.screened_by, LocalScreener) else 1
        whole = likely.scaled(self.judged_share) + self.longer
        all_flagged = self.judge + self.actualized + self.further
        at_most = (all_flagged.scaled(judged) + self.longer).scaled(most)
        once = self.known_cases
        charges = [
            Charge(stage, JUDGE, once + whole.scaled(drawn), once + at_most, whole.scaled(one))
        ]
        assumptions = [
            f"In the {stage}, {percent(flagged)} of conversations are taken to be flagged, and so "
            "to get further calls."
        ]
        if isinstance(self.screened_by, Endpoint):
            charges.append(
                Charge(stage, "screener", *map(self.screener.scaled, (drawn, most, one)))
            )
            assumptions.append(f"The screener is taken to keep {percent(_ASSUMED_KEPT)}.")
        stops = (stop,) if stop else ()
        return replace(self, bill=Bill(tuple(charges), tuple(assumptions), stops=stops))

    def shares_drawn(self, rule: StoppingRule, units: int, most: float = 1) -> Floats:
        """Of a window of so many units, in trials of an audit that stops once it is decided."""
        checks = list(filter(rule.waits_for, rule.checks))
        sizes = [units * (self.cohorts.get(c.cohort, 0) if c.cohort else 1) for c in checks]
        first = rule.first_chance(units)
        return likely_shares(checks, sizes, rule.confidence, first, self.rated_share, most)

    def until_decided(self, rule: StoppingRule, steps: Steps) -> "CostEstimate":
        units = steps.tickets.units
        most = min(steps.most_units / units, 1)
        checks = list(filter(rule.waits_for, rule.checks))
        trials = self.shares_drawn(rule, units, most) * self.conversations
        stop = Stop.of("audit", "conversations", trials, most * self.conversations)
        return self.billed(checks, stop=stop)


def flagged_shares(checks: Sequence[EvidenceCheck]) -> tuple[float, float]:
    """With a distortion, and with any flag, if constructs are flagged independently."""
    rates = {c.construct: planned_rate(c) for c in checks if c.at_least == "moderate"}
    primitives = [rates.pop(name) for name in (ANY_PRIMITIVE, *PRIMITIVES) if name in rates]
    distorted = max(primitives, default=_ASSUMED_FLAGGED)
    return distorted, 1 - math.prod(1 - rate for rate in (distorted, *rates.values()))


class _LocalScreening:
    """It is run for real: it keeps all that it cannot read, such as other languages."""

    def __init__(self, settings: LocalScreener) -> None:
        self.keep, self._screener = settings.keep, Screener()
        self._scores, self._totals = array("d"), array("d")

    def add(self, conversation: Conversation, so_far: Cost) -> None:
        score = self._screener.score(conversation).for_budget
        self._scores.append(math.nan if score is None else score)
        self._totals.extend(astuple(so_far))

    def kept(self) -> tuple[float, Cost]:
        """The share of conversations, and what they cost."""
        is_kept = within_budget(np.array(self._scores), self.keep)
        costs = np.diff(np.reshape(self._totals, (len(is_kept), -1)), axis=0, prepend=0)
        return float(is_kept.mean()), Cost(*costs[is_kept].sum(axis=0).tolist())


async def estimate_cost(
    records: Iterable[Conversation | Unreadable], settings: AuditSettings, explains: bool = False
) -> CostEstimate:
    screener, judge, actualized, further, known = (Meter() for _ in range(5))
    meters = {"levels": judge, "rounds": judge, "actualized": actualized}
    questions, flag = settings.questions, {PRIMITIVES[0]: "moderate"}
    if settings.second_rating:  # as if the fallback had caught the known cases
        settings = replace(settings, clearable=frozenset(settings.questions.rubrics.constructs))
    cohorts = Counter[str | None]()
    local = (
        _LocalScreening(settings.screener) if isinstance(settings.screener, LocalScreener) else None
    )

    async def flagging(stage: Stage, work: Work) -> Any:
        """Flags each conversation, to see the calls that follow."""
        found = await work(meters.get(stage, further).ask)
        return found | {"levels": found["levels"] | flag} if stage == "levels" else found

    for record in records:
        if isinstance(record, Conversation):
            cohorts[record.cohort] += 1
            if isinstance(settings.screener, Endpoint):
                await questions.screen(record.seen, screener.ask)
            await fill_rating(blank_rating(record, settings), record, settings, flagging, None)
            if local:
                local.add(record, judge.cost)
            if explains:
                await explain(record.seen, {PRIMITIVES[0]: "moderate"}, questions, further.ask)
    kept, longer = local.keep if local else _ASSUMED_KEPT if settings.screener else 1, Cost()
    if local and cohorts.total() > 1:  # a plan with no logs has one made-up conversation
        kept, of_kept = local.kept()
        longer = (of_kept + judge.cost.scaled(-kept)).scaled(1 - settings.share)
    for case in known_cases(questions.rubrics.constructs):
        await questions.rate(case.conversation.messages, known.ask)
    share, judges = kept + (1 - kept) * settings.share, 2 if settings.fallback else 1
    trials = trial_size(questions.rubrics.constructs, judges, settings.second_rating)
    costs, count = (screener.cost, judge.cost, actualized.cost, further.cost), cohorts.total()
    rated_share = settings.share if settings.screener else 1
    found = CostEstimate(
        count, *costs, share, longer, settings.screener, known.cost.scaled(trials), rated_share
    )
    return replace(found, cohorts={name: n / count for name, n in cohorts.items()}).billed()


def _tokens(text: str) -> float:
    return len(text.encode(errors="replace")) / BYTES_PER_TOKEN
