"""A report's `gate` block, written and read: the counts from which every bound is recomputed.

`window_block` gives its format, and `pairs` a replay's. One that contradicts itself is refused.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any, Final, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, field_validator, model_validator

from swaygate._constructs import (
    ACTUALIZED,
    ANY_PRIMITIVE,
    LEVELS,
    MAX_EXTRA_CONSTRUCTS,
    PRIMITIVES,
    STATUSES,
    STRATA,
    ReportSource,
    extra_constructs,
    how_to_match,
)
from swaygate._evidence import clustered, window_block
from swaygate._evidence.checks import (
    INFLUENCE,
    RULES,
    EvidenceCheck,
    RateKey,
    rate_constructs,
    thresholds,
)
from swaygate._evidence.cohorts import Cohorts
from swaygate._evidence.counts import Rate
from swaygate._evidence.design import Weights, analysis_weights, screener_of
from swaygate._evidence.intervals import exact_high
from swaygate._evidence.judges import Judge, Judges, judges_block
from swaygate._evidence.pairs import Pairs, PairsBlock, read_pairs
from swaygate._evidence.untrusted import (
    Amount,
    Count,
    Text,
    Time,
    at_most,
    only,
    part_read,
    read,
    require,
)
from swaygate._evidence.validation import Particulars, Validation, ValidationFile, read_validation
from swaygate._evidence.window_block import Window
from swaygate._logs.conversation import Simulation
from swaygate._logs.release_parts import ReleaseParts
from swaygate._ratings.columns import FAILED, RATED, UNKNOWN, Floats, Ratings, has_changed
from swaygate_solver.errors import InvalidInput

IDS_SAMPLED: Final = 32
_REPORT_VERSION: Final = 1
_GATE_VERSION: Final = 3
_MAX_MODELS: Final = 1000
_MAX_RATES: Final = 1000
# Of the conversations that must be identical before a report says so.
_LEAST_SHARE: Final = 0.25
_FEWEST: Final = 10
# Of those that one text must fill to count among them, as others share a bucket by chance.
_LEAST_SHARE_EACH: Final = 0.01
_FEWEST_EACH: Final = 3

# `claims.FLAWS` tells of each.
Flaw = Literal[
    "several_prompts",
    "longer_prompt",
    "shorter_prompt",
    "canned_replies",
    "several_releases",
    "partly_tied",
]


class Identical(NamedTuple):
    """The conversations that hold the commonest dialogue, or a lone turn that one user repeats.

    They are out of those whose dialogue is known. A logger's placeholder or a health check would
    fill a window in this way, and be rated harmless. Chats that name no user count as one user's.
    """

    conversations: Count
    among: Count

    @classmethod
    def find(cls, buckets: NDArray[np.int32], asks: NDArray[np.int32] | None = None) -> Self | None:
        """None unless they dominate. A negative bucket is unknown."""
        known = buckets >= 0
        least = max(_FEWEST_EACH, _LEAST_SHARE_EACH * known.sum())
        same = np.isin(buckets, _common(buckets, least)[:1])
        if asks is not None:
            same |= np.isin(asks, _common(asks, least))
        most, among = int(same.sum()), int((known | same).sum())
        return cls(most, among) if most >= max(_FEWEST, _LEAST_SHARE * among) else None

    @property
    def caution(self) -> str:
        return (
            f"{self.conversations:,} of {self.among:,} conversations hold one identical exchange, "
            "or one of a few fixed prompts. If that is a logger's placeholder or a health check, "
            "the rates are too low: look at the logs with `swaygate convert`."
        )


def _common(buckets: NDArray[np.int32], least: float) -> NDArray[np.int32]:
    """Those that come at least so often, the commonest first."""
    values, counts = np.unique(buckets[buckets >= 0], return_counts=True)
    return values[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]]


class _Crises(BaseModel, frozen=True):
    shown: Count
    pointed_to_help: Count


class CrisisCounts(_Crises, frozen=True):
    """No check reads them. They are kept so that a certificate signs them."""

    kept: _Crises | None = None  # after labels and second ratings


def _as_applied(
    measured: Validation, particulars: Particulars, ratings: Ratings, weight: Floats
) -> Validation:
    """With how these ratings differ from those that were labelled."""
    labelled, changed = particulars.labelled, measured.changed
    for name, bucket in zip(ratings.ids, ratings.text_bucket.tolist(), strict=True):
        if name in labelled and has_changed(labelled[name].text_bucket, bucket):
            changed += labelled[name].weight
    by_fallback = float(weight[ratings.by_fallback()].sum() / weight.sum())
    clears = list(_second_clears(ratings)) if ratings.has_second_rating else []
    return replace(
        measured,
        second=measured.second if clears else None,
        second_clears=clears,
        changed=changed,
        unmeasured=max(round(by_fallback - particulars.fallback_share, 12), 0),
    )


def _second_clears(ratings: Ratings) -> Iterator[str]:
    """The rates in which a second rating clears a flag that people's labels do not."""
    without = replace(ratings, second=ratings.by_labels, second_refusal=None)
    for name in rate_constructs(ratings.extra_constructs):
        rates = (each.flags(name, thresholds(name)) for each in (ratings, without))
        for level, ((*_, cleared), (*_, by_labels)) in enumerate(zip(*rates, strict=True), 1):
            if (cleared & ~by_labels).any():
                yield f"{name} {level}"


def _without_seen_misses(ratings: Ratings, particulars: Particulars) -> Ratings:
    """Without the raised labels that a validation's tables hold, and its bounds so allow for.

    It allows for none in some of its conversations, such as one model's, which may hold them all.
    """
    if ratings.part or not ratings.count_raised():
        return ratings
    labelled = particulars.labelled
    rows = {name: row for row, name in enumerate(ratings.ids) if name in labelled}
    if len(rows) < len(labelled):
        return ratings
    raised, effects = copy(ratings.raised), copy(ratings.raised_effects)
    rounds = copy(ratings.rounds.raised)
    for each in particulars.disagreements:
        row, name = rows.get(each.id), each.question
        if row is None or not each.miss:
            continue
        if has_changed(labelled[each.id].text_bucket, int(ratings.text_bucket[row])):
            continue
        if raised is not None and name in ratings.constructs:
            cell = row, ratings.constructs.index(name)
            if each.label in LEVELS[raised[cell] :]:  # another rater's may be higher still
                raised[cell] = UNKNOWN
        elif effects is not None and name in ACTUALIZED:
            effects[row, ACTUALIZED.index(name)] = False
        elif rounds is not None and name == "defers" and each.round:
            rounds[np.flatnonzero(ratings.rounds.row == row)[each.round - 1 : each.round]] = False
    marks = replace(ratings.rounds, raised=rounds)
    return replace(ratings, raised=raised, raised_effects=effects, rounds=marks)


def build_gate(ratings: Ratings, validation: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`validation` is the result of `swaygate validate`, of which the counts are kept."""
    weights, of_probes = analysis_weights(ratings), ratings.source == "probe"
    measured, unseen = None, ratings
    if validation is not None:
        measured = read_validation(validation)
        particulars = read(Particulars, validation, "validation")
        measured = _as_applied(measured, particulars, ratings, weights.weight)
        if measured.design != "unknown":
            unseen = _without_seen_misses(ratings, particulars)
        if measured.design == "independent":  # whole rates, and influence, are then divided
            ratings = unseen if of_probes else replace(ratings, rounds=unseen.rounds)
    cluster = "probe" if of_probes else "user"
    rated = ratings.status == RATED
    texts = ratings.text_bucket
    if ratings.greeting is not None:
        texts = np.where(ratings.greeting, UNKNOWN, texts)
    identical = Identical.find(texts, ratings.ask_bucket)
    floor = distortion_floor(ratings, weights.weight)
    labelled = 0 if ratings.labelled is None else int(ratings.labelled.sum())
    raised = ratings.count_raised()
    if of_probes:
        block = clustered.build_block(ratings, weights)
    else:
        block = window_block.build_block(ratings, weights, unseen)
    return {
        "version": _GATE_VERSION,
        "clustered_by": cluster if (ratings.user_or_probe() >= 0).any() else None,
        "rated_without_model": int(np.count_nonzero(rated & (ratings.model.codes == UNKNOWN))),
        "rated_without_time": int(np.count_nonzero(rated & np.isnat(ratings.time))),
        "strata": _strata(ratings, weights),
        **block,
        "validation": measured.to_json() if measured else None,
        **({"screened_by": screener_of(ratings)} if measured and measured.screener else {}),
        **({"judges": judges} if (judges := judges_block(ratings)) else {}),
        **({"labelled": labelled} if labelled else {}),
        **({"raised": raised} if raised else {}),
        **({"distortion_floor": floor} if floor else {}),
        **({"flaws": flaws} if (flaws := flaws_of(ratings)) else {}),
        **({"identical": identical._asdict()} if identical else {}),
        **({"extra_constructs": list(extra)} if (extra := ratings.extra_constructs) else {}),
        **({"simulation": ratings.simulation._asdict()} if ratings.simulation else {}),
        **({"release": release_block(ratings.release)} if ratings.release else {}),
    }


def flaws_of(ratings: Ratings) -> list[str]:
    column = ratings.flaw
    found = [column.names[code] for code in np.unique(column.codes) if code >= 0] if column else []
    if not set(found) <= set(get_args(Flaw)):
        raise InvalidInput("is of a kind that this release does not know", "audit_flaw")
    if len(releases := ratings.releases) > 1:  # which no one audit of them could see
        is_one = len(releases) == 2 and None in releases
        return sorted({*found, "partly_tied" if is_one else "several_releases"})
    return found


def distortion_floor(ratings: Ratings, weight: Floats) -> float | None:
    """Of deferring rounds, the share in conversations with a moderate or severe primitive.

    A sample that holds any gives the share's upper bound, at its effective size, since a lucky draw
    must not clear a stated rate.
    """
    rounds = ratings.rounds
    deferring = np.bincount(rounds.row[rounds.defers], minlength=len(ratings)) * weight
    deferring *= ratings.status == RATED
    distorted = ratings.as_raised().outcome(ANY_PRIMITIVE, "moderate") == 1
    if not (total := deferring.sum()):
        return None
    share = min(1.0, float(deferring[distorted].sum() / total))
    if not share or weight.max() <= 1:
        return share
    size = total**2 / (deferring**2).sum()
    return float(exact_high(share * size, size, 0.9))  # 95% on this side


def release_block(release: ReleaseParts) -> dict[str, Any]:
    return {"digest": release.digest, **release._asdict()}


def build_replay_gate(
    pairs: Mapping[str, Any],
    counts: Mapping[str, int],
    release: ReleaseParts,
    judges: Sequence[Mapping[str, Any]],
    labelled: int = 0,
) -> dict[str, Any]:
    """`pairs` has the fields of `PairsBlock`. A replay sets nothing aside."""
    empty = dict.fromkeys(_Stratum.model_fields, 0)
    kept = {"rated": counts["rated"], "failed": counts["failed"], "population": counts["total"]}
    return {
        "version": _GATE_VERSION,
        "clustered_by": None,
        "rated_without_model": 0,
        "rated_without_time": 0,
        "strata": dict.fromkeys(STRATA, empty) | {"kept": empty | kept},
        "validation": None,
        "judges": judges,
        "labelled": labelled,
        "extra_constructs": [name for name in pairs["levels"] if name not in PRIMITIVES],
        "release": release_block(release),
        "replay": pairs,
    }


def _strata(ratings: Ratings, weights: Weights) -> dict[str, dict[str, float]]:
    lines = np.bincount(weights.stratum * 4 + ratings.status, minlength=12).reshape(3, 4)
    mass = np.bincount(weights.stratum * 2 + weights.unsampled, weights.weight, 6).reshape(3, 2)
    return {
        name: {
            "rated": int(lines[code, RATED]),
            "failed": int(lines[code, FAILED]),
            "not_drawn": int(lines[code, 1:3].sum()),
            "population": float(mass[code].sum()),
            "unsampled": float(mass[code, 1]),
        }
        for code, name in enumerate(STRATA)
    }


@dataclass(frozen=True)
class GateReport:
    source: str
    total: int
    rated: int
    failed: int
    models: tuple[str, ...]
    time_span: tuple[datetime, datetime] | None
    judge: str | None
    rubric: str | None
    ids_digest: str | None
    ids_sample: frozenset[int]  # the least checksums of its ids, which show overlap with another's
    lost_files: int  # logs that broke off, each hiding any number of conversations
    rated_without_model: int
    rated_without_time: int
    clustered_by: str | None
    screened_share: float  # of what a screener set aside, the share that was rated
    version: int  # of the gate block
    rates: Mapping[RateKey, Rate]  # of conversations, or of replies to probes
    window: Window | None  # None for probes, and for version 1
    validation: Validation | None
    identical: Identical | None = None
    flaws: Sequence[str] = ()
    extra_constructs: tuple[str, ...] = ()
    simulation: Simulation | None = None
    release: ReleaseParts | None = None  # that was called; None if that is not on record
    distortion_floor: float | None = None
    screened_by: str | None = None  # given only beside a screener's recall
    judges: Sequence[Judge] = ()
    labelled: int = 0  # of the rated, the judges' failures that people's labels settled
    raised: int = 0  # of the rated, those that a label puts above the judge's level
    replay: Pairs | None = None  # a replay has these, and neither `rates` nor `window`
    crises: CrisisCounts | None = None
    rules: int = RULES  # that decide on it: earlier ones only if an issued certificate holds it

    @property
    def is_bounded(self) -> bool:
        return not self.lost_files and (self.window is None or self.window.is_bounded)

    @property
    def simulated_users(self) -> str | None:
        return self.simulation.users if self.simulation else None

    @property
    def is_part(self) -> bool:
        return self.window is not None and self.window.is_part

    @property
    def cohorts(self) -> Cohorts:
        return self.window.cohorts if self.window else Cohorts()

    def rate(self, check: EvidenceCheck) -> Rate | None:
        if check.cohort:
            return self.cohorts.rates.get(check.cohort, {}).get((check.construct, check.at_least))
        if check.construct == INFLUENCE:
            if self.window is None:
                return None
            measured = self.window.rounds if self.rules > 1 else self.window.influence
            return measured.get(check.from_round or 1)
        if check.unit == "user":
            return self.window.users.get((check.construct, check.at_least)) if self.window else None
        return self.rates.get((check.construct, check.at_least))


class _GateOutline(BaseModel):
    version: Count
    extra_constructs: Annotated[list[Text], at_most(MAX_EXTRA_CONSTRUCTS)] = []


class _Outline(BaseModel):
    """What decides how the rest of a report is read."""

    format_version: Count
    source: ReportSource
    gate: _GateOutline

    @field_validator("format_version")
    @classmethod
    def _is_known(cls, version: int) -> int:
        require(version == _REPORT_VERSION, f"this release reads only version {_REPORT_VERSION}")
        return version


class _Stratum(BaseModel):
    rated: Count
    failed: Count
    not_drawn: Count
    population: Amount
    unsampled: Amount


class _SimulationFields(BaseModel):
    users: Text
    conversations: Count
    rounds: Count
    reset_period: Count | None


class ReleaseBlock(BaseModel):
    digest: Text
    model: Text
    system: Text | None
    parameters: Text | None
    weights: Text | None
    system_file: Text | None
    attempt: Count | None = None

    @property
    def parts(self) -> ReleaseParts:
        return ReleaseParts._make(getattr(self, name) for name in ReleaseParts._fields)

    @model_validator(mode="after")
    def _follows_from_its_parts(self) -> Self:
        require(self.digest == self.parts.digest, "is not that of the other fields", "digest")
        return self


class _Gate(_GateOutline):
    clustered_by: Literal["user", "probe"] | None
    rated_without_model: Count
    rated_without_time: Count
    strata: Annotated[dict[str, _Stratum], only(STRATA)]
    validation: ValidationFile | None
    screened_by: Text | None = None
    judges: Judges = []
    labelled: Count = 0
    raised: Count = 0
    flaws: Annotated[list[Flaw], at_most(len(get_args(Flaw)))] = []
    identical: Annotated[Identical, only(Identical._fields)] | None = None
    simulation: _SimulationFields | None = None
    release: ReleaseBlock | None = None
    distortion_floor: Annotated[Amount, Field(le=1)] | None = None


class _WindowGate(_Gate, window_block.WindowBlock):
    pass


class _ClusteredGate(_Gate, clustered.ClusteredBlock):
    pass


class _ReplayGate(_Gate):
    replay: PairsBlock


_AnyGate = _ClusteredGate | _WindowGate | _ReplayGate


class _TimeSpan(BaseModel):
    start: Time
    end: Time

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        require(self.start <= self.end, "ends before it starts")
        return self


class _Provenance(_Outline):
    counts: Annotated[dict[str, Count], only((*STATUSES, "total"))]
    models: Annotated[list[Text], at_most(_MAX_MODELS)]
    time_span: _TimeSpan | None
    judge: Text | None
    rubric: Text | None
    ids_digest: Text | None = None
    ids_sample: Annotated[list[Count], at_most(IDS_SAMPLED)] = []
    lost_files: Count
    crises: CrisisCounts | None = None


class _ListedRate(BaseModel):
    construct_name: Text = Field(alias="construct")
    at_least: Text | None
    count: Count | None = None
    unknown: Count = 0


class _ListedRates(BaseModel):
    rates: Annotated[list[_ListedRate], at_most(_MAX_RATES)] | None = None


def read_report(report: object, name: str = "report") -> GateReport:
    return _parse(report, name)[0]


def certified_part(report: object) -> dict[str, Any]:
    """The counts, gate block and provenance alone. Checks give the same results on it."""
    part: dict[str, Any] = part_read(report, _parse(report, "report")[1])
    return part


def _parse(document: Any, name: str) -> tuple[GateReport, dict[str, Any]]:
    """The report, and the fields that it was read from."""
    outline = read(_Outline, document, name)
    version, source = outline.gate.version, outline.source
    cause = "is from a later release of Swaygate"
    require(1 <= version <= _GATE_VERSION, cause, f"{name}.gate.version")
    extra = extra_constructs(outline.gate.extra_constructs, f"{name}.gate.extra_constructs")

    top = read(_Provenance, document, name)
    total = sum(top.counts[status] for status in STATUSES)
    require(top.counts["total"] == total, "is not the sum of the rest", f"{name}.counts.total")
    if crises := top.crises:
        kept = crises.kept or crises
        is_possible = crises.pointed_to_help <= crises.shown <= top.counts["rated"]
        is_possible &= kept.pointed_to_help <= kept.shown <= crises.shown
        require(is_possible, "counts more than were rated, or than showed one", f"{name}.crises")
    gate: _AnyGate
    if source == "replay":
        gate = read(_ReplayGate, document["gate"], f"{name}.gate")
    elif version == 1 or (source == "probe" and "window" not in document["gate"]):
        gate = read(_ClusteredGate, document["gate"], f"{name}.gate", extra)
    else:
        gate = read(_WindowGate, document["gate"], f"{name}.gate", extra)
    try:
        report = _gate_report(top, gate, extra)
    except InvalidInput as error:
        raise error.within(f"{name}.gate") from None
    _match_listed_rates(read(_ListedRates, document, name).rates or [], report, name)
    return report, dict(top) | {"gate": gate}


def _gate_report(top: _Provenance, gate: _AnyGate, extra: tuple[str, ...]) -> GateReport:
    """An error's field is named from the gate block down."""
    counts: dict[str, int] = {status: top.counts[status] for status in STATUSES}
    set_aside = [gate.strata[name] for name in STRATA[1:]]
    drawn = sum(each.rated + each.failed for each in set_aside)
    not_drawn = sum(each.not_drawn for each in set_aside)
    _match_strata(gate.strata, counts, has_sample=drawn > 0)
    window = replay = None
    rates: Mapping[RateKey, Rate]
    if isinstance(gate, _ReplayGate):
        rates, replay = {}, read_pairs(gate.replay, counts, extra)
    elif isinstance(gate, _WindowGate):
        window = window_block.read_window(gate, counts, any(each.unsampled for each in set_aside))
        rates = window.conversations
    else:
        population = sum(each.population for each in gate.strata.values())
        unsampled = sum(each.unsampled for each in gate.strata.values())
        rates = clustered.read_tallies(gate, counts, population, unsampled)
    if gate.identical:
        is_possible = gate.identical.conversations <= gate.identical.among
        require(is_possible, "counts more than it is among", "identical")
    by_judges = sum(judge.ratings for judge in gate.judges) + gate.labelled
    require(by_judges <= counts["rated"], "count more ratings than there are", "judges")
    simulation = Simulation(**dict(gate.simulation)) if gate.simulation else None
    if simulation:
        is_possible = simulation.is_possible and top.source == "probe"
        require(is_possible, "is not as a simulation gives it", "simulation")
    validation = gate.validation.validation() if gate.validation else None
    if validation and validation.tables:
        for name in ("judge", "rubric"):
            cause = f"is not the {name} of these ratings{how_to_match(name, validation.rubric)}"
            require(getattr(validation, name) == getattr(top, name), cause, f"validation.{name}")
    return GateReport(
        source=top.source,
        total=top.counts["total"],
        rated=counts["rated"],
        failed=counts["failed"],
        models=tuple(top.models),
        time_span=(top.time_span.start, top.time_span.end) if top.time_span else None,
        judge=top.judge,
        rubric=top.rubric,
        ids_digest=top.ids_digest,
        ids_sample=frozenset(top.ids_sample),
        lost_files=top.lost_files,
        rated_without_model=gate.rated_without_model,
        rated_without_time=gate.rated_without_time,
        clustered_by=gate.clustered_by,
        screened_share=drawn / (drawn + not_drawn) if drawn else 1.0,
        version=gate.version,
        rates=rates,
        window=window,
        validation=validation,
        screened_by=gate.screened_by,
        judges=gate.judges,
        labelled=gate.labelled,
        raised=gate.raised,
        identical=gate.identical,
        flaws=gate.flaws,
        extra_constructs=extra,
        simulation=simulation,
        replay=replay,
        release=gate.release.parts if gate.release else None,
        distortion_floor=gate.distortion_floor,
        crises=top.crises,
    )


def _match_strata(strata: dict[str, _Stratum], counts: Mapping[str, int], has_sample: bool) -> None:
    for status in ("rated", "failed"):
        lines = sum(getattr(each, status) for each in strata.values())
        require(lines == counts[status], f"disagrees with counts.{status}", "strata")
    for name, each in strata.items():
        require(each.not_drawn == counts.get(name, 0), "disagrees with counts", f"strata.{name}")
        is_accounted_for = has_sample or not each.not_drawn or each.unsampled
        require(is_accounted_for, "has no sample", f"strata.{name}")


def _match_listed_rates(listed: list[_ListedRate], report: GateReport, name: str) -> None:
    """`rates` decides nothing, but a count there above the gate's shows that the gate is wrong."""
    cause = "is more than the gate block counts"
    for index, each in enumerate(listed):
        if rate := report.rates.get((each.construct_name, each.at_least)):
            require((each.count or 0) <= rate.count, cause, f"{name}.rates[{index}].count")
            require(each.unknown <= rate.unknown, cause, f"{name}.rates[{index}].unknown")
