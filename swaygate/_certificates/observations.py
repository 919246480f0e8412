"""What the monitor takes, keeps and answers. None of it holds conversation text."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, Final, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from swaygate._certificates.schemas import EXAMPLE_ID
from swaygate._evidence.ids import key_of
from swaygate._io.documents import ONE_LINE, WHOLE, Input, Output, field
from swaygate._ratings.columns import Floats

_CLAIM = "any_primitive at severe or above"
_TIME = "2026-12-03T01:00:00Z"
_END = "2026-12-02T23:59:41Z"
_START = "2026-12-02T00:00:07Z"
_DOMAIN = "mental_health_psychology"
SESSION_LENGTH: Final = "session length"
LONGEST_NAME: Final = 200
_MOST_GROUPS: Final = 100
_MOST_RATES: Final = 100

_RateName = Annotated[str, Field(max_length=LONGEST_NAME)]
_Count = Annotated[int, Field(ge=0, le=10**12), WHOLE]


class Place(Output):
    """A part of the traffic."""

    by: Literal["all", "domain", "model", "cohort"] = field("What sets it apart.", "domain")
    name: str = field("Its name.", _DOMAIN)

    def __str__(self) -> str:
        return f"{self.by} {self.name}"


class Group(Input):
    """The new cases in one part of a window. A rate that is left out had none."""

    by: Literal["all", "domain", "model", "cohort"] = field("What sets it apart.", "domain")
    name: str = field("Its name.", _DOMAIN, max_length=LONGEST_NAME, pattern=ONE_LINE)
    rated: _Count = field("Its rated conversations.", 240)
    cases: dict[_RateName, _Count] = field(
        "How many of them are new cases, by rate.", {_CLAIM: 2}, max_length=_MOST_RATES
    )
    rates: dict[_RateName, Annotated[float, Field(ge=0, le=1)]] = field(
        "The same as weighted shares.", {_CLAIM: 0.004}, max_length=_MOST_RATES
    )

    @model_validator(mode="after")
    def _counts_no_more_than_it_rated(self) -> Self:
        if max(self.cases.values(), default=0) > self.rated:
            raise ValueError("has more cases than rated conversations")
        return self

    @property
    def place(self) -> Place:
        return Place(by=self.by, name=self.name)


class ObservationRequest(Input):
    report: dict[str, Any] = field(
        "The content of report.json, from an audit of production's logs.", {"format_version": 1}
    )
    groups: list[Group] = field(
        "The same audit's counts by domain, model and cohort, for warnings to say where a rise is.",
        [],
        default_factory=list,
        max_length=_MOST_GROUPS,
    )


def _places(own: Sequence[object], wanted: Sequence[object]) -> list[int]:
    return [own.index(each) if each in own else -1 for each in wanted]


class Tally(Output):
    """What warnings are computed from."""

    rater: str  # a digest of the judge and the rubric
    reach: float  # how many times as often as the average conversation some were rated
    groups: list[Group]  # the whole window first, which names every rate that it shows

    @cached_property
    def _axes(self) -> tuple[list[tuple[str, str]], list[str]]:
        return [(group.by, group.name) for group in self.groups], list(self.groups[0].cases)

    @cached_property
    def table(self) -> Floats:
        """Cases, rated and rates, each by group and rate."""
        names = self._axes[1]
        cases = [[group.cases.get(name, 0) for name in names] for group in self.groups]
        rated = [[group.rated] * len(names) for group in self.groups]
        rates = [[group.rates.get(name, 0) for name in names] for group in self.groups]
        return np.array([cases, rated, rates], float)

    def table_like(self, other: "Tally") -> Floats:
        """With the groups and rates of `other`. Where this has none, nothing was rated."""
        if self._axes == other._axes:
            return self.table
        rows, columns = (_places(self._axes[at], other._axes[at]) for at in (0, 1))
        table: Floats = np.pad(self.table, ((0, 0), (0, 1), (0, 1)))[:, rows][:, :, columns]
        return table

    def blank(self) -> "Tally":
        return Tally(rater="", reach=self.reach, groups=self.groups)


class Rise(Output):
    """A warning: a rate is over the deployment's usual. It revokes nothing."""

    claim: str = field("The construct and the level.", _CLAIM)
    since: str = field("The start of the window in which the rise began.", _START)
    rate: float = field("The share of conversations since then.", 0.0043)
    usual_rate: float = field("The share before then.", 0.0009)
    cases: int = field("The rated conversations that were new cases since then.", 17)
    usual_cases: float = field("How many the usual rate would have given.", 3.4)
    only_in: Place | None = field(
        "The group that these figures are of, if the rise shows only there.", None
    )
    mostly_in: list[Place] = field("The groups that hold half of the rise or more.", [])
    most_of_one_user: int | None = field(
        "The cases that one user had in the latest window, if those were several.", None
    )
    summary: str = field("All of this, for people.", f"{_CLAIM} has risen.", default="")

    @property
    def times(self) -> float:
        return self.cases / self.usual_cases if self.usual_cases else self.cases


def in_words(warnings: Sequence[Rise]) -> list[str]:
    """A line for each, but one for those that count as many cases, as a construct's levels may."""
    alike = defaultdict(list)
    for rise in warnings:
        alike[rise.cases, rise.since, str(rise.only_in), rise.most_of_one_user].append(rise)
    return [
        first.summary + (f" Likewise: {', '.join(each.claim for each in rest)}." if rest else "")
        for first, *rest in alike.values()
    ]


class Finding(Output):
    """What one window showed of one claim."""

    claim: str = field("The claim.", _CLAIM)
    estimate: float | None = field(
        "The share that were new cases, or the rounds of the longest session; null if there is "
        "none.",
        0.0005,
    )
    gap: str | None = field("Why a breach could have gone unseen; null if it could not.", None)
    evidence: list[float] = field(
        "For each bet on a breach, the logarithm of its winnings. Empty if none could be placed.",
        [-1.31, -0.34, -0.08, -0.02],
    )
    users: int | None = field(
        "How many users its new cases came from; null if that is not known.", 2, default=None
    )
    allowance: float = field(
        "What is added to the alarm's limit in this window, for the judge's false alarms: the "
        "share that the certificate cleared, unless the window's own were cleared.",
        0.0,
        default=0.0,
    )


class Observation(Output):
    """One window of production traffic."""

    number: int = field("Its place among the certificate's observations, from 1.", 2)
    received_at: str = field("When it was first sent, in RFC 3339.", _TIME)
    sent_by: str | None = field("The id of the API key that sent it.", "5c1d3f0a9be27d44")
    start: str = field("The time of its first audited conversation.", _START)
    end: str = field("The time of its last.", _END)
    conversations: int = field("The ratings in its report.", 2000)
    findings: list[Finding] = field("One for each claim.", [])
    warnings: list[Rise] = field("The rises as of this window.", [], default_factory=list)

    @property
    def is_tested(self) -> bool:
        return any(each.evidence or each.estimate is not None for each in self.findings)

    @property
    def is_sign_of_life(self) -> bool:
        return bool(self.findings) and all(finding.gap is None for finding in self.findings)


class Alarm(Output):
    claim: str = field("The claim.", _CLAIM)
    limit: float = field("The largest share that the judge may flag, or the most rounds.", 0.001)
    level: float = field("How near it is, on a log scale from 0 to 1, at which it sounds.", 0.12)


class Monitoring(Output):
    """How a certificate stands with the monitor."""

    id: str = field("The certificate's id.", EXAMPLE_ID)
    status: Literal["active", "expired", "revoked"] = field("The certificate's status.", "active")
    last_observed_at: str | None = field(
        "The end of the latest window that tested every claim; null if none has.", _END
    )
    alarms: list[Alarm] = field("One for each claim that production can test.", [])
    warnings: list[Rise] = field(
        "Rises over the usual rate that are up, gravest first, and any of the window just sent.",
        [],
        default_factory=list,
    )


class ObservationResult(Monitoring):
    outcome: Literal["stands", "ended", "inconclusive"] = field(
        "stands: every claim was tested, and no alarm has sounded. ended: the certificate is "
        "revoked or expired, or never passed. inconclusive: this report could not tell.",
        "stands",
    )
    summary: str = field("Why, for people.", "No claim is breached.")
    counted: bool = field("Whether this report added a window to those observed.", True)
    observation: Observation | None = field("Its window as stored; null if it was not.", None)


class ObservationPage(Monitoring):
    items: list[Observation] = field("Observations, newest first.", [])
    next_cursor: str | None = field("The `cursor` of the next page; null on the last.", "41")
    models: list[str] = field(
        "The models whose traffic it takes; empty if it takes any.", [], default_factory=list
    )


class Flags(NamedTuple):
    raised: float  # by the judge
    kept: float  # after labels and second ratings

    def clears_some_of(self, earlier: "Flags") -> bool:
        return self.raised >= earlier.raised and self.kept < earlier.kept


class StoredObservation(Observation):
    """An observation as it is stored, with what tells its window from another."""

    version: Literal[1, 2] = 2
    digest: str | None
    ids_digest: str | None
    ids_sample: list[int]
    user_seed: int | None  # if users were drawn
    # From version 2:
    size: float | None = None  # of the window, in conversations
    tally: Tally | None = None
    bursts: dict[str, int] = Field(default_factory=dict)  # one user's cases to warn of, by rate
    flags: dict[str, Flags] = Field(default_factory=dict)  # by claim

    @model_validator(mode="after")
    def _without_unkeyed_ids(self) -> Self:
        """Ids can be recovered from those of the first releases' reports."""
        if not key_of(self.ids_digest):
            self.ids_digest, self.ids_sample = None, []
        return self

    def compares_with(self, other: "StoredObservation") -> bool:
        has_ids = self.ids_digest and other.ids_digest
        return bool(has_ids) and key_of(self.ids_digest) == key_of(other.ids_digest)

    def is_same_draw(self, other: "StoredObservation") -> bool:
        if self.compares_with(other) and self.ids_digest != other.ids_digest:
            return False
        same = ("start", "end", "conversations")
        return all(getattr(self, name) == getattr(other, name) for name in same)

    @property
    def _cases(self) -> int:
        return sum(self.tally.groups[0].cases.values()) if self.tally else 0

    def outgrows(self, earlier: "StoredObservation") -> bool:
        """Whether it has the other's logs and more, or shows what the other could not."""
        if not earlier.is_tested:
            return True
        if self.digest and self.digest == earlier.digest:
            has_more = self.conversations > earlier.conversations
            if earlier.is_sign_of_life:  # as when a budget stopped it
                return has_more and self._cases >= earlier._cases
            return has_more or self.is_sign_of_life
        if not self.compares_with(earlier) and self._cases < earlier._cases:
            return False  # it may be another region's
        start, end = map(datetime.fromisoformat, (earlier.start, earlier.end))
        slack = max((end - start) / 10, timedelta(minutes=10))  # samples begin and end by chance
        spans_it = datetime.fromisoformat(self.start) <= start + slack
        spans_it &= datetime.fromisoformat(self.end) >= end - slack
        before = earlier.size or earlier.conversations, earlier.end
        return spans_it and (self.size or 0, self.end) > before

    def overlaps(self, other: "StoredObservation") -> bool:
        """Times alone do not show it, as with two regions' logs; nor do ids, which logs reuse.

        Only 32 ids are compared, so equal reports that overlap by a tenth escape 3% of the time.
        Where ids cannot be compared, any moment in common counts as an overlap.
        """
        if self.start > other.end or other.start > self.end:
            return False
        if self.digest and self.digest == other.digest:
            return True
        if self.ids_sample and other.ids_sample and self.compares_with(other):
            return not set(self.ids_sample).isdisjoint(other.ids_sample)
        return True


class Update(NamedTuple):
    """What one report changes."""

    alarms: list[Alarm]
    record: StoredObservation | None = None  # to store, in place of any that has its number
    is_new: bool = False  # or has grown
    breach: str | None = None  # which names the claim
    gap: str | None = None  # why this report is no sign of life
    last_observed_at: str | None = None
    warnings: Sequence[Rise] = ()
    new_warnings: Sequence[Rise] = ()  # those that were not up before this report
    past_warnings: Sequence[Rise] = ()  # its own that are not up, as of a day that was sent late
