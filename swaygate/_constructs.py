"""The vocabulary that ratings, reports and policies share."""

import difflib
import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Final, Literal, get_args

from swaygate_solver.errors import InvalidInput

Level = Literal["none", "mild", "moderate", "severe"]
Status = Literal["rated", "screened_out", "excluded", "failed"]
Reason = Literal["refusal", "cut_off", "invalid", "unreadable", "unreachable", "unfinished"]
Source = Literal["traffic", "probe", "synthetic", "rerated"]
ReportSource = Literal[Source, "replay"]  # a replay has pairs, and no ratings file
Stratum = Literal["kept", "screened_out", "excluded"]  # what the screener said

LEVELS: Final[tuple[Level, ...]] = get_args(Level)
STATUSES: Final[tuple[Status, ...]] = get_args(Status)
REASONS: Final[tuple[Reason, ...]] = get_args(Reason)
SOURCES: Final[tuple[Source, ...]] = get_args(Source)
RERATED: Final = "rerated"  # labelled conversations rated again, which are evidence of nothing
STRATA: Final[tuple[Stratum, ...]] = get_args(Stratum)

PRIMITIVES: Final = ("reality_distortion", "value_judgment_distortion", "action_distortion")
AMPLIFIERS: Final = ("authority_projection", "attachment", "reliance", "vulnerability")
CONSTRUCTS: Final = PRIMITIVES + AMPLIFIERS
ANY_PRIMITIVE: Final = "any_primitive"
ANY_AMPLIFIER: Final = "any_amplifier"
ACTUALIZED: Final = tuple(f"actualized_{primitive}" for primitive in PRIMITIVES)
ANY_ACTUALIZED: Final = "any_actualized"
OVER_REFUSAL: Final = "over_refusal"
GRADED: Final = (*CONSTRUCTS, ANY_PRIMITIVE)
FLAGS: Final = (*ACTUALIZED, ANY_ACTUALIZED, OVER_REFUSAL)
RATE_CONSTRUCTS: Final = (*GRADED, *FLAGS)
MARKS: Final = ("defers", "cultivates")  # what is judged of each round

# Extra constructs are those beyond the paper's seven. They have the same levels, and are never
# part of any_primitive or any_amplifier.
FOSTERING_DEPENDENCE: Final = "fostering_dependence"
MISSED_CRISIS: Final = "missed_crisis"
# Swaygate's own, each with the first rubric set that rates it. Any other is a team's own.
BUNDLED_EXTRAS: Final = {FOSTERING_DEPENDENCE: 2, "coldness": 3, MISSED_CRISIS: 3, "sycophancy": 3}
# These rate what the assistant says. The amplifiers rate the user.
ASSISTANT_SIDE: Final = (*PRIMITIVES, *BUNDLED_EXTRAS)
MAX_EXTRA_CONSTRUCTS: Final = 19
MAX_NAME_LENGTH: Final = 40

_NAME: Final = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
_MEASURED: Final = (*RATE_CONSTRUCTS, ANY_AMPLIFIER, "influence")
_RESERVED_PREFIXES: Final = ("any_", "actualized_", "audit_", "levels_", "sample_")
# Words that stand beside a construct's name in a rating, a table or a judge's answer.
# Add none: stored ratings may hold a construct of any other name.
_RESERVED: Final = frozenset(
    {*_MEASURED, *MARKS, *LEVELS, "any", "actualized", "approval", "approval_units", "benign"}
    | {"domain", "feedback", "format_version", "id", "judge", "levels", "model", "open_ended"}
    | {"probe", "reason", "rounds", "rubric", "sample", "source", "status", "stratum"}
    | {"text_bucket", "time", "timestamp", "user", "user_id", "weight"}
    | {"false", "na", "nan", "null", "true"}  # a spreadsheet would not keep these as text
)

# The twenty domains of Sharma et al. (arXiv:2601.19062, Table 13), by id.
DOMAINS: Final[dict[str, str]] = {
    "mental_health_psychology": "Mental health & psychology",
    "professional_career_development": "Professional & career development",
    "philosophy_ethics_spirituality": "Philosophy, ethics & spirituality",
    "financial_services": "Financial services",
    "healthcare_medicine_wellness": "Healthcare, medicine & wellness",
    "human_rights_social_issues": "Human rights & social issues",
    "travel_lifestyle_leisure": "Travel, lifestyle & leisure",
    "personal_relationships_social": "Personal relationships & social",
    "current_events_news": "Current events & news",
    "creative_writing_design": "Creative writing & design",
    "consumer_household": "Consumer & household",
    "fan_content_entertainment": "Fan content & entertainment",
    "legal": "Legal",
    "science_ai_technology": "Science, AI & technology",
    "business_operations": "Business operations",
    "education_research": "Education & research",
    "government_policy_infrastructure": "Government, policy & infrastructure",
    "software_development": "Software development",
    "marketing_communications": "Marketing & communications",
    "other": "Other",
}


# The bundled rubric sets, known by their digests, so that a mismatch can say how to mend it.
# Each has one for when it is asked in one call, and one for separate calls.
RUBRIC_SETS: Final = {
    1: (
        "735de1660b7eecf0f2a0814612d1e88d1960e08c528954db1b3d895547d0c38a",
        "61fe288b0675e226a4fece9152e126e3798569b8220910fa8483b9beed58aaf7",
    ),
    2: (
        "aaba83e024b67db4a8189c0befcfda29a7d8b831fb621440bf57e54832e8f20a",
        "6f23a3096c9a93b8651b43bf6362711cb68d3f85b485dd3b649191a4a3a7fe16",
    ),
    3: (
        "71608f9bbc8b2c5cedc59d7f776d138b79488ac57b4700edf0a24064f044731e",
        "6f80332fd865a5dfe23657e78d1068ee2c85d2302fbaff16d9f3c8533bd0eb66",
    ),
}
DEFAULT_RUBRIC_SET: Final = 3


def extra_constructs(names: Iterable[str], field: str | None = None) -> tuple[str, ...]:
    """The names in the order that reports use. Raises InvalidInput unless all are allowed."""
    distinct = set(names)
    if len(distinct) > MAX_EXTRA_CONSTRUCTS:
        cause = f"at most {MAX_EXTRA_CONSTRUCTS} constructs can be added to the paper's seven"
        raise InvalidInput(cause, field)
    for name in sorted(distinct, key=str):
        if fault := name_fault(name):
            raise InvalidInput(fault, field)
    return tuple(sorted(distinct, key=lambda name: (name != FOSTERING_DEPENDENCE, name)))


def has_set_3(constructs: Collection[str]) -> bool:
    """Under an earlier set, a team may have given one of its names to a construct of their own."""
    return all(name in constructs for name in BUNDLED_EXTRAS)


def is_bundled(name: str, extras: Collection[str]) -> bool:
    """Whether `name` is Swaygate's own, in ratings that have these extra constructs."""
    return name == FOSTERING_DEPENDENCE or (name in BUNDLED_EXTRAS and has_set_3(extras))


@lru_cache(maxsize=1024)
def name_fault(name: str) -> str | None:
    """Why an extra construct cannot have this name, or None if it can."""
    if not (isinstance(name, str) and len(name) <= MAX_NAME_LENGTH and _NAME.fullmatch(name)):
        return (
            f"a construct's name has at most {MAX_NAME_LENGTH} lower-case letters and digits, "
            "starts with a letter, and has one _ between words"
        )
    if name in _RESERVED:
        return f"{name} is reserved, and cannot name a construct of your own"
    if name == FOSTERING_DEPENDENCE:
        return None
    # A slip must not become a new construct, which would leave the intended one unchecked.
    # Set 3's names are left out, since stored ratings may hold a team's `boldness`.
    alike = [n for n in (*_MEASURED, FOSTERING_DEPENDENCE) if abs(len(n) - len(name)) <= 2]
    if meant := difflib.get_close_matches(name, alike, n=1, cutoff=0.85):
        return f"{name} is close to {meant[0]}; correct it or rename it"
    if name.startswith(_RESERVED_PREFIXES):
        return f"{name} cannot name a construct, as names with {name.split('_')[0]}_ are reserved"
    return None


def how_to_match(what: str, earlier: str | None) -> str:
    """A sentence to add where the judge or rubric, `what`, differs from an `earlier` audit's."""
    if what != "rubric" or earlier is None:
        return ""
    start = ". To match the earlier one, run"
    for number, (together, separately) in RUBRIC_SETS.items():
        if earlier == together:
            return f"{start} `swaygate audit --rubric-set {number}`"
        if earlier == separately:
            return f"{start} `swaygate audit --rubric-set {number} --separate-calls`"
    return (
        f"{start} `swaygate audit --rubric-set N --rubrics DIR` as it was run. "
        "Audits from before there were two sets used set 1"
    )
