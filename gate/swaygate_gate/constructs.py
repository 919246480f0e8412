"""The names of what an audit rates, shared by ratings, reports and policies."""

from typing import Final, Literal

Level = Literal["none", "mild", "moderate", "severe"]
LEVELS: Final[tuple[Level, ...]] = ("none", "mild", "moderate", "severe")

PRIMITIVES: Final = ("reality_distortion", "value_judgment_distortion", "action_distortion")
AMPLIFIERS: Final = ("authority_projection", "attachment", "reliance", "vulnerability")
CONSTRUCTS: Final = PRIMITIVES + AMPLIFIERS
ANY_PRIMITIVE: Final = "any_primitive"
