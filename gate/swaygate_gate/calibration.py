"""Whether a calibration supports the deployment that a request rests on it."""

from dataclasses import dataclass
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator, Field

from swaygate_gate.documents.field_errors import InvalidFields, validated
from swaygate_gate.documents.schema import Excerpt
from swaygate_gate.preconditions import Observed, observed_in_plot, preconditions
from swaygate_solver import Protocol
from swaygate_solver.deployment import RANGES, Deployment, Interval, high, low, parse_parameter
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
    "carryover": ("high",),
}
_POOLED: Final = (
    "The parameters come from logs, which describe pooled users and the logged assistant, "
    "not every user or assistant."
)


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


_Sentence = Annotated[str, Field(max_length=MAX_SENTENCE_LENGTH), AfterValidator(_printable)]


class _CalibrationFile(Excerpt):
    format_version: Literal[1] = FORMAT_VERSION
    usable: bool
    reasons: list[_Sentence] = Field(max_length=MAX_SENTENCES)
    deployment: dict[str, Any]
    assumptions: list[_Sentence] = Field([], max_length=MAX_SENTENCES)
    distortion_floor: float | None = Field(None, ge=0, le=1)
    observed: Observed | None = None


@dataclass(frozen=True, slots=True)
class Assessment:
    reasons: tuple[str, ...]
    """Why the deployment cannot rest on the calibration."""
    assumptions: tuple[str, ...]
    preconditions: tuple[str, ...] = ()
    """What the logs show must change before the protocol describes the product."""

    @property
    def usable(self) -> bool:
        return not self.reasons


def assess_calibration(
    calibration: object, deployment: Deployment, protocol: Protocol | None = None
) -> Assessment:
    """Judges untrusted JSON. An error's field is named from the calibration down."""
    try:
        file = validated(_CalibrationFile, calibration)
    except InvalidFields as invalid:
        raise invalid.errors[0] from None
    reasons, box = file.reasons, _box(file.deployment)
    if not file.usable and not reasons:
        reasons.append("The calibration is marked as not usable.")
    resets = protocol is not None and protocol.period is not None
    for name in RISKY_ENDS:
        if name in box and (name != "carryover" or resets or protocol is None):
            reasons += _safer_ends(name, box[name], deployment)

    assumptions = [_POOLED, *file.assumptions]
    if absent := [n for n in RISKY_ENDS if n not in box and (n != "carryover" or resets)]:
        assumptions.append(f"The calibration says nothing of {', '.join(absent)}.")
    if (rate := high(deployment.distortion_rate)) < (floor := file.distortion_floor or 0):
        assumptions.append(
            f"distortion_rate is at most {rate}, although the logs suggest at least {floor:.3g}."
        )
    observed = file.observed or observed_in_plot(calibration)
    unmet = preconditions(observed, protocol, deployment.horizon) if observed and protocol else ()
    return Assessment(tuple(reasons), tuple(assumptions), unmet)


def _safer_ends(name: str, measured: Interval, deployment: Deployment) -> list[str]:
    claimed = getattr(deployment, name)
    ends = []
    if "low" in RISKY_ENDS[name] and low(claimed) > measured.low:
        ends.append(f"goes down to {low(claimed)} only, but the calibration's to {measured.low}")
    if "high" in RISKY_ENDS[name] and high(claimed) < measured.high:
        ends.append(f"goes up to {high(claimed)} only, but the calibration's to {measured.high}")
    return [f"The deployment's {name} {end}. Use the calibration's interval." for end in ends]


def _box(values: dict[str, Any]) -> dict[str, Interval]:
    for name in sorted(values.keys() - {*RANGES, "horizon"}):
        raise InvalidInput(f"has the unknown field {name[:60]!r}", "deployment")
    try:
        found = {name: parse_parameter(name, values[name]) for name in RANGES if name in values}
    except InvalidInput as error:
        raise error.within("deployment") from None
    return {n: v if isinstance(v, Interval) else Interval(v, v) for n, v in found.items()}
