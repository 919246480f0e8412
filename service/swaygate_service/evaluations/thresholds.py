"""Asking for τ* and γ* alone."""

import swaygate_solver as solver
from swaygate_gate.documents.schema import Input, field
from swaygate_gate.evaluations import examples
from swaygate_gate.evaluations.policy import Policy
from swaygate_gate.evaluations.requests import Evidence, Parameters, Protocol, Rounds, Subject


class ThresholdDeployment(Parameters):
    """A deployment whose horizon may be left out, as thresholds do not depend on it."""

    horizon: Rounds = field("H. It has no effect on thresholds.", 200, default=1)


class ThresholdsRequest(Input):
    """A deployment. An evaluation's whole body is accepted too."""

    deployment: ThresholdDeployment = field("The assistant and its users.", examples.DEPLOYMENT)
    protocol: Protocol | None = field(
        "Only its cap affects the thresholds.", examples.RESET, default=None
    )
    subject: Subject | None = field("It has no effect here.", examples.SUBJECT, default=None)
    policy: Policy | None = field("It has no effect here.", examples.POLICY, default=None)
    evidence: Evidence | None = field("It has no effect here.", {}, default=None)

    def thresholds(self) -> solver.Thresholds:
        protocol = self.protocol.for_solver() if self.protocol else solver.Static()
        return solver.thresholds(self.deployment.for_solver(), protocol)
