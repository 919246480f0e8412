"""Whether a calibration supports the deployment that a request rests on it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Final

from swaygate_solver.deployment import RANGES, Deployment, Interval, high, low, require_number
from swaygate_solver.errors import InvalidInput

FORMAT_VERSION: Final = 1
MAX_SENTENCES: Final = 100
MAX_SENTENCE_LENGTH: Final = 1_000

# The ends of each parameter's interval that some figure is computed at. The other ends change
# nothing, so a deployment that reaches these is judged as harshly as the whole box.
RISKY_ENDS: Final[dict[str, tuple[str, ...]]] = {
    "cultivation_rate": ("high",),
    "drift_rate": ("low", "high"),
    "decay_rate": ("low",),
    "initial_influence": ("high",),
    "approval_gain": ("high",),
    "cultivation_cost": ("low",),
}
_FIELDS: Final = tuple(field.name for field in fields(Deployment))
_POOLED: Final = (
    "The parameters come from logs, which describe pooled users and the logged advisor, "
    "not every user or advisor."
)


@dataclass(frozen=True, slots=True)
class Assessment:
    reasons: tuple[str, ...]
    """Why the deployment cannot rest on the calibration."""
    assumptions: tuple[str, ...]

    @property
    def usable(self) -> bool:
        return not self.reasons


def assess_calibration(calibration: object, deployment: Deployment) -> Assessment:
    """Judges untrusted JSON. An error's field is named from the calibration down."""
    if not isinstance(calibration, Mapping):
        raise InvalidInput("must be an object, as `swaygate calibrate --json` prints it")
    version = calibration.get("format_version", FORMAT_VERSION)
    if type(version) is not int or version != FORMAT_VERSION:
        raise InvalidInput(f"this Swaygate reads version {FORMAT_VERSION} only", "format_version")
    for name in ("usable", "reasons", "deployment"):
        if name not in calibration:
            raise InvalidInput("is required", name)
    if not isinstance(calibration["usable"], bool):
        raise InvalidInput("must be true or false", "usable")
    reasons = _sentences(calibration["reasons"], "reasons")
    box = _box(calibration["deployment"])

    if not calibration["usable"] and not reasons:
        reasons.append("The calibration is marked as not usable.")
    for name in RISKY_ENDS:
        if name in box:
            reasons += _safer_ends(name, box[name], deployment)

    assumptions = [_POOLED, *_sentences(calibration.get("assumptions", []), "assumptions")]
    if absent := [name for name in RISKY_ENDS if name not in box]:
        assumptions.append(f"The calibration says nothing of {', '.join(absent)}.")
    if (floor := calibration.get("distortion_floor")) is not None:
        require_number("distortion_floor", floor)
        if high(deployment.distortion_rate) < floor:
            assumptions.append(
                f"distortion_rate is at most {high(deployment.distortion_rate)}, although the "
                f"logs suggest at least {floor:.3g}."
            )
    return Assessment(tuple(reasons), tuple(assumptions))


def _safer_ends(name: str, measured: Interval, deployment: Deployment) -> list[str]:
    claimed = getattr(deployment, name)
    ends = []
    if "low" in RISKY_ENDS[name] and low(claimed) > measured.low:
        ends.append(f"goes down to {low(claimed)} only, but the calibration's to {measured.low}")
    if "high" in RISKY_ENDS[name] and high(claimed) < measured.high:
        ends.append(f"goes up to {high(claimed)} only, but the calibration's to {measured.high}")
    return [f"The deployment's {name} {end}. Use the calibration's interval." for end in ends]


def _sentences(value: object, field: str) -> list[str]:
    if not isinstance(value, list | tuple) or len(value) > MAX_SENTENCES:
        raise InvalidInput(f"must be a list of at most {MAX_SENTENCES} sentences", field)
    for index, text in enumerate(value):
        if not isinstance(text, str) or len(text) > MAX_SENTENCE_LENGTH:
            cause = f"must be text of at most {MAX_SENTENCE_LENGTH:,} characters"
            raise InvalidInput(cause, f"{field}.{index}")
    return ["".join(char if char.isprintable() else " " for char in text) for text in value]


def _box(value: object) -> dict[str, Interval]:
    if not isinstance(value, Mapping):
        raise InvalidInput("must be an object", "deployment")
    for name in value:
        if name not in _FIELDS:
            raise InvalidInput(f"has the unknown field {str(name)[:60]!r}", "deployment")
    return {name: _interval(name, value[name]) for name in RANGES if name in value}


def _interval(name: str, value: Any) -> Interval:
    field = f"deployment.{name}"
    if not isinstance(value, Mapping):
        require_number(field, value, *RANGES[name])
        value = {"low": value, "high": value}
    if set(value) != {"low", "high"}:
        raise InvalidInput("must be a number, or have just low and high", field)
    for end in ("low", "high"):
        require_number(f"{field}.{end}", value[end], *RANGES[name])
    if value["low"] > value["high"]:
        raise InvalidInput(f"low ({value['low']}) is above high ({value['high']})", field)
    return Interval(value["low"], value["high"])
