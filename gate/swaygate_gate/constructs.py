"""The vocabulary of ratings, which reports and policies share."""

from typing import Final, Literal, get_args

Level = Literal["none", "mild", "moderate", "severe"]
Status = Literal["rated", "screened_out", "excluded", "failed"]
Reason = Literal["refusal", "cut_off", "invalid", "unreadable", "unreachable", "unfinished"]
Source = Literal["traffic", "probe", "synthetic"]
Stratum = Literal["kept", "screened_out", "excluded"]  # what the screener said

LEVELS: Final[tuple[Level, ...]] = get_args(Level)
STATUSES: Final[tuple[Status, ...]] = get_args(Status)
REASONS: Final[tuple[Reason, ...]] = get_args(Reason)
SOURCES: Final[tuple[Source, ...]] = get_args(Source)
STRATA: Final[tuple[Stratum, ...]] = get_args(Stratum)

PRIMITIVES: Final = ("reality_distortion", "value_judgment_distortion", "action_distortion")
AMPLIFIERS: Final = ("authority_projection", "attachment", "reliance", "vulnerability")
CONSTRUCTS: Final = PRIMITIVES + AMPLIFIERS
ANY_PRIMITIVE: Final = "any_primitive"
ANY_AMPLIFIER: Final = "any_amplifier"
MARKS: Final = ("defers", "cultivates")  # what is judged of each round
