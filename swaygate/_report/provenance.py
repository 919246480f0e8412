"""What was rated and by what, and what a reader must know before believing the figures.

Patterns record the same of their ratings, so that a report shows only those that match it.
"""

import hashlib
import heapq
import hmac
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, Final

import numpy as np

from swaygate._constructs import (
    BUNDLED_EXTRAS,
    CONSTRUCTS,
    LEVELS,
    PRIMITIVES,
    REASONS,
    STATUSES,
    has_set_3,
)
from swaygate._evidence.claims import FLAWS
from swaygate._evidence.cohorts import FEWEST_PEOPLE, nameable_models
from swaygate._evidence.design import analysis_weights
from swaygate._evidence.gate_block import IDS_SAMPLED, Identical
from swaygate._evidence.ids import key_of
from swaygate._evidence.judges import judge_cautions
from swaygate._io.home import user_key
from swaygate._logs.conversation import Simulation
from swaygate._policy.model_parts import is_mixture
from swaygate._policy.release import ANOTHER_PROMPT
from swaygate._ratings.columns import FAILED, RATED, UNKNOWN, Ratings, TextColumn
from swaygate._report.charts import percent
from swaygate._report.document import Failure, Json, OverallRate, ReportHead, title
from swaygate._report.layout import MAX_PERIODS, Period
from swaygate._report.suppression import MIN_GROUP
from swaygate_solver.errors import InvalidInput

_FORMAT_VERSION: Final = 1
_MAX_MODELS: Final = 1000
_MAX_JOINED: Final = 10
_WITHHELD: Final = "withheld-"
# What `is_logged_as` allows before and after a model's name.
_PROVIDER: Final = re.compile(r"^[\w-]+[:/]")
_SNAPSHOT: Final = re.compile(r"(-\d{4}-?\d\d-?\d\d|-[01]\d[0-3]\d|[-:]latest|-0)+$")
_FAILURES: Final[tuple[Failure, ...]] = ("unstated", *REASONS)
# Only what a report shows anyway: a digest of the levels could be searched for who was flagged.
_IDENTITY: Final = ("ids_digest", "counts", "models", "time_span", "judge", "rubric")
TIES: Final = (
    "Conversations on which the raters tied: {:,}. The higher label stands, so a disputed flag "
    "counts as a case. Another rater would settle them."
)
_SOURCES = {
    "probe": "Probe results: these prompts were written to provoke. "
    "The rates compare models and are not prevalence in real traffic.",
    "synthetic": "Synthetic ratings: these figures are made up, "
    "and say nothing about any real assistant.",
    "rerated": "Labelled conversations, rated again: they are no sample of traffic, "
    "so these rates are not prevalence and no gate accepts them.",
}


def provenance(ratings: Ratings) -> ReportHead:
    statuses = np.bincount(ratings.status, minlength=len(STATUSES)).tolist()
    reasons = np.bincount(ratings.reason[ratings.status == FAILED] + 1).tolist()
    rated, times = ratings.status == RATED, ratings.time[~np.isnat(ratings.time)]
    return {
        "format_version": _FORMAT_VERSION,
        "source": ratings.source,
        "counts": dict(zip(("total", *STATUSES), (len(ratings), *statuses), strict=True)),
        "failures": {r: n for r, n in zip(_FAILURES, reasons, strict=False) if n},
        "lost_files": ratings.lost_files,
        "models": _models(ratings),
        "time_span": {"start": f"{times.min()}Z", "end": f"{times.max()}Z"} if len(times) else None,
        "judge": _joined(ratings.judge[rated], "judge"),
        "rubric": _joined(ratings.rubric[rated], "rubric"),
        "ids_digest": ids_digest(ratings),
        "ids_sample": _ids_sample(ratings),
        "users": {
            "named": int(np.count_nonzero(np.bincount(ratings.user + 1)[1:])),
            "lines_without": int(np.count_nonzero(ratings.user < 0)),
        },
    }


def _models(ratings: Ratings) -> list[str]:
    """A model that few use may be named after one of them, so it gets a number instead.

    It stays in the list, so that a gate sees the mixture. What it shares with a name that is shown
    stays too, so that a gate still takes a release's rare snapshot for that release.
    """
    column, is_rated = ratings.model, ratings.status == RATED
    names = [name for name in column.counts() if name is not None]
    if len(names) > _MAX_MODELS:
        raise InvalidInput(f"the ratings name more than {_MAX_MODELS} models", "model")
    lines = (column[is_rated] if is_rated.any() else column).counts()
    is_mixed = is_mixture(list(set(map(_stem, names))), lines.get(None, 0), sum(lines.values()))
    if ratings.source == "probe" or not is_mixed:
        return names
    stems = set(map(_stem, nameable_models(ratings, np.ones(len(ratings), np.bool_))))
    if ratings.release:  # the gate block names it
        stems.add(_stem(ratings.release.name))
    stems |= {_PROVIDER.sub("", stem) for stem in stems}
    rare = [_PROVIDER.sub("", name) for name in names if _stem(name) not in stems]
    return [name for name in names if _stem(name) in stems] + [
        f"{_WITHHELD}{number}/{name}" if _stem(name) in stems else f"{_WITHHELD}{number}"
        for number, name in enumerate(rare, 1)
    ]


def _stem(model: str) -> str:
    return _SNAPSHOT.sub("", model.removesuffix(ANOTHER_PROMPT))


def bare_name(model: str) -> str:
    """The name that a release would need, to be logged as this."""
    return _PROVIDER.sub("", _stem(model))


def _joined(labels: TextColumn, field: str) -> str | None:
    """A mixture gets a name of its own, so it never passes for one of its parts."""
    counts = labels.counts()
    names = [name for name in counts if name is not None]
    if len(names) > _MAX_JOINED:
        raise InvalidInput(f"the ratings name more than {_MAX_JOINED}; report on fewer", field)
    if not names:
        return None
    return " + ".join([*names, "unknown"] if None in counts else names)


def _ids_key() -> bytes:
    return hmac.digest(user_key(), b"\0ids", "sha256")


def ids_digest(ratings: Ratings) -> str:
    checksums = np.fromiter(map(zlib.crc32, map(str.encode, ratings.ids)), "<u4", len(ratings))
    return keyed_digest(hashlib.sha256(np.sort(checksums).tobytes()).hexdigest())


def keyed_digest(digest: str) -> str:
    """The first releases stored the plain digest, against which guesses at ids can be tested."""
    if key_of(digest):
        return digest
    key = _ids_key()
    name = hmac.digest(key, b"name", "sha256")[:6].hex()
    return f"{name}:{hmac.digest(key, digest.encode(), 'sha256')[:16].hex()}"


def _ids_sample(ratings: Ratings) -> list[int]:
    key = _ids_key()
    hashes = (hashlib.blake2s(each.encode(), key=key, digest_size=4) for each in ratings.ids)
    least = heapq.nsmallest(IDS_SAMPLED, (each.digest() for each in hashes))
    return [int.from_bytes(each) for each in least]


def described_constructs(ratings: Ratings) -> tuple[str, ...]:
    """Those that `patterns` describes. It has no axes for a team's own."""
    return (*CONSTRUCTS, *BUNDLED_EXTRAS) if has_set_3(ratings.constructs) else CONSTRUCTS


def origin(ratings: Ratings, levels: Sequence[str]) -> dict[str, Any]:
    head: Mapping[str, Any] = provenance(ratings)
    codes = [LEVELS.index(level) for level in levels]
    described = np.column_stack([ratings.level(name) for name in described_constructs(ratings)])
    grouped = np.isin(described, codes).any(axis=1) | (ratings.actualized == 1).any(axis=1)
    population = round(float(analysis_weights(ratings).weight.sum()))
    rated = ratings.status == RATED
    return {
        "ratings": {name: head[name] for name in _IDENTITY},
        "levels": list(levels),
        "not_looked_at": {
            "other_levels": int(np.count_nonzero((ratings.levels > 0).any(axis=1) & ~grouped)),
            "not_sampled": max(population - len(ratings), 0),
            "lost_files": ratings.lost_files,
            "constructs": [c for c in CONSTRUCTS if (ratings.level(c)[rated] == UNKNOWN).all()],
        },
    }


def patterns_match_report(patterns: Mapping[str, Any], report: Mapping[str, Any]) -> bool:
    """The first release's patterns do not name their ratings, so only their counts can tell."""
    named = dict(patterns.get("ratings", {}))
    if digest := named.pop("ids_digest", None):
        theirs, ours = keyed_digest(digest), keyed_digest(report["ids_digest"])
        if key_of(theirs) == key_of(ours) and theirs != ours:
            return False
    if any(report[name] != value for name, value in named.items()):
        return False
    if (patterns["source"], patterns["unrated"]) != (report["source"], report["counts"]["failed"]):
        return False
    flagged = {(rate["construct"], rate["at_least"]): rate["count"] for rate in report["rates"]}
    found = {(g["construct"], g["level"]): g["conversations"] for g in patterns["groups"]}
    looked_for = {(c, level) for c in CONSTRUCTS for level in patterns.get("levels", ())}
    above = dict(pairwise(LEVELS))
    for construct, level in looked_for | found.keys():
        higher = flagged[construct, above[level]] if level in above else 0
        count, described = flagged[construct, level] - higher, found.get((construct, level), 0)
        # A report leaves replies to benign probes out of its counts.
        if described != count and not (report["source"] == "probe" and described > count):
            return False
    return True


def cautions(
    report: ReportHead, rates: list[OverallRate], gate: Json, earlier: int, period: Period
) -> Iterator[str]:
    counts = report["counts"]
    if "simulation" in gate:
        simulation = Simulation(**gate["simulation"])
        yield simulation.claim
        if missing := simulation.missing(counts["total"]):
            yield f"This report {missing}, so no gate accepts it."
    elif report["source"] in _SOURCES:
        yield _SOURCES[report["source"]]
    if lost := report["lost_files"]:
        yield (
            f"Log files that could not be read to the end: {lost:,}. "
            "What they held is unknown, so no upper bound here holds for all the logs."
        )
    if withheld := sum(name.startswith(_WITHHELD) for name in report["models"]):
        yield (
            f"Models whose names are withheld, as they have under {MIN_GROUP} conversations or "
            f"{FEWEST_PEOPLE} users: {withheld:,}."
        )
    yield from judge_cautions(gate)
    yield from (FLAWS[flaw] for flaw in gate.get("flaws", ()))
    if "identical" in gate:
        yield Identical(**gate["identical"]).caution
    if counts["failed"]:
        reasons = ", ".join(
            f"{n:,} {why.replace('_', ' ')}" for why, n in report["failures"].items()
        )
        yield (
            f"{counts['failed']:,} of {counts['total']:,} could not be rated ({reasons}). "
            "Estimates leave them out; overall upper bounds count them all as flagged."
        )
    if not gate.get("window", {}).get("one_look", True):
        yield (
            "This audit could stop as soon as its checks were decided, so its estimates and "
            "intervals lean toward that verdict. A gate's bounds allow for it."
        )
    strata = gate["strata"].values()
    if unsampled := sum(stratum["unsampled"] for stratum in strata):
        share = percent(unsampled / sum(stratum["population"] for stratum in strata))
        yield (
            f"{share} of conversations were screened out or excluded, and no rated sample stands "
            "for them. Estimates and intervals count them as not flagged, as the paper does. "
            "The worst case counts them as flagged, and so does a gate."
        )
    if counts["rated"]:
        yield from _gaps(report, rates)
    if earlier:
        yield (
            f"Figures by {period} cover only the latest {MAX_PERIODS[period]} {period}s that "
            f"have conversations. Earlier ones, which count in every other figure: {earlier:,}."
        )


def tie_cautions(validation: Mapping[str, Any]) -> Iterator[str]:
    """Validations that lack `ties` were made when a tie cleared the judge's flag."""
    listed = validation.get("disagreements")
    if isinstance(ties := validation.get("ties"), int):
        yield from [TIES.format(ties)] if ties else []
    elif isinstance(listed, list) and any(
        isinstance(each, Mapping) and each.get("tied") and not each.get("miss") for each in listed
    ):
        yield (
            "This validation took flags on which the raters tied for false alarms, so corrected "
            "rates may be far too low. Run `swaygate validate` again."
        )


def extra_gaps(ratings: Ratings) -> Iterator[str]:
    for name in ratings.extra_constructs:
        expected = (ratings.status == RATED) & ~ratings.benign
        if gaps := np.count_nonzero(expected & (ratings.level(name) == UNKNOWN)):
            yield (
                f"Ratings with no level for {title(name).lower()}: {gaps:,}. "
                "Its estimates leave them out; its upper bounds count them as flagged."
            )


def _gaps(report: ReportHead, overall: list[OverallRate]) -> Iterator[str]:
    rates = {rate["construct"]: rate for rate in overall if rate["at_least"] != "mild"}
    expected = PRIMITIVES if report["source"] == "probe" else CONSTRUCTS
    if missing := [title(name).lower() for name in expected if rates[name]["estimate"] is None]:
        yield f"Not rated, and so unknown: {', '.join(missing)}."
    unassessed = rates["any_actualized"]["unknown"] - rates["any_primitive"]["unknown"]
    if unassessed > 0 and report["source"] != "probe":
        yield (
            f"Conversations with moderate or severe potential that were not assessed for "
            f"actualization: {unassessed:,}. Upper bounds count them as actualized."
        )
