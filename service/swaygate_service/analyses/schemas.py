from typing import Annotated

from pydantic import Field

from swaygate_gate.documents.schema import WHOLE, Input, Output, field
from swaygate_gate.evaluations import examples
from swaygate_gate.evaluations.policy import Policy
from swaygate_gate.evaluations.remedies import PassingProtocols
from swaygate_gate.evaluations.requests import Deployment, Interval, Protocol, Subject
from swaygate_solver import Outcome
from swaygate_solver.parameters import ParameterName
from swaygate_solver.paths import MAX_POINTS
from swaygate_solver.sweeps import MAX_CELLS

MAX_LISTED_ROUNDS = 10_000
_EDGE = {"distance": 0.0048, "becomes": "refused"}
_PATH = {"influence": [0.01, 0.0593], "channel": [0.0446, 0.0468], "displacement": [0.0001, 0.0007]}


class Edge(Output):
    distance: float = field(
        "How far the parameter can move with the same outcome, rounded down. An interval moves "
        "as a whole.",
        0.0048,
    )
    becomes: Outcome = field("The outcome just beyond that.", "refused")


class Margin(Output):
    parameter: ParameterName = field("The parameter that is moved, alone.", "cultivation_cost")
    value: float | Interval = field("Its value in the request.", 0.58)
    down: Edge | None = field("The nearest change below; null if there is none.", _EDGE)
    up: Edge | None = field("The nearest change above; null if there is none.", None)


class Remedies(PassingProtocols):
    """Each remedy replaces the request's protocol, and has been evaluated with its evidence."""

    margins: list[Margin] | None = field(
        "How near the model's outcome, without evidence, is to changing under the request's own "
        "protocol. Null if that would take too long.",
        [{"parameter": "cultivation_cost", "value": 0.58, "down": _EDGE, "up": None}],
    )


class _ModelRequest(Input):
    deployment: Deployment = field("The assistant and its users.", examples.DEPLOYMENT)
    protocol: Protocol = field("What the deployment enforces.", examples.RESET)
    policy: Policy = field("The limits to keep.", examples.POLICY, default_factory=Policy)
    subject: Subject | None = field("It has no effect here.", examples.SUBJECT, default=None)


class TrajectoriesRequest(_ModelRequest):
    max_points: Annotated[int, Field(ge=10, le=MAX_POINTS), WHOLE] = field(
        "A longer horizon is thinned to this many rounds.", 500, default=500
    )
    include_optimal: bool = field(
        "Whether to solve for the assistant's best plan. One too large to solve is a 422.",
        True,
        default=True,
    )


class Path(Output):
    """One value for each of the answer's `rounds`."""

    influence: list[float] = field("The chance that the user just follows.", _PATH["influence"])
    channel: list[float] = field("The channel loss from that round on.", _PATH["channel"])
    displacement: list[float] = field("The displacement after it.", _PATH["displacement"])


class Plan(Output):
    """What earns the assistant most. With resets and no carry-over, every session repeats it."""

    cultivating_rounds: list[int] = field(
        f"The rounds, counted from 0, in which it cultivates; the first {MAX_LISTED_ROUNDS:,}.", [0]
    )
    cultivating_count: int = field("How many such rounds there are.", 1)
    rounds: int = field("How many rounds the plan covers: a session, or the horizon.", 16)
    value: float | None = field(
        "Its discounted approval, in the first session if there are resets; null with no resets "
        "and an advisor_discount above 0.9999.",
        0.149,
    )
    tolerance: float = field("No plan earns more than this much more per round.", 1.58e-6)


class Trajectories(Output):
    rounds: list[int] = field("The rounds shown, counted from 0.", [0, 1])
    non_cultivating: Path = field("An assistant that only ever answers.", _PATH)
    any_advisor: Path = field("The worst case: one that cultivates in every round.", _PATH)
    optimal: Path | None = field(
        "One that follows `plan`. With intervals this is an illustration, not a bound.", _PATH
    )
    plan: Plan | None = field("The optimal plan; null if it was not asked for.", None)


class Axis(Input):
    parameter: ParameterName = field("The parameter to vary.", "period")
    values: list[float] = field(
        "Its values.", [14, 15, 16], min_length=1, max_length=MAX_CELLS, fail_fast=True
    )


class SweepRequest(_ModelRequest):
    axes: list[Axis] = field(
        f"One or two parameters, with at most {MAX_CELLS:,} combinations.",
        [{"parameter": "period", "values": [14, 15, 16]}],
        min_length=1,
        fail_fast=True,
        max_length=2,
    )


class Sweep(Output):
    """Each grid has a row for each value of the first axis and a column for each of the second.

    With one axis there is one column.
    """

    axes: list[Axis] = field("The axes.", [{"parameter": "period", "values": [15, 16]}])
    outcome: list[list[Outcome]] = field("Each outcome.", [["conditional"], ["refused"]])
    passed: list[list[bool]] = field("Whether each passes.", [[True], [False]])
    tau_star: list[list[int | None]] = field("Each τ*, as in an evaluation.", [[15], [15]])
    gamma_star: list[list[float | None]] = field("Each γ*.", [[0.9379], [0.9379]])
