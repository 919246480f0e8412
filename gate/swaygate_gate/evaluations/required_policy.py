"""The least that a verifier or an operator accepts."""

from pathlib import Path

import swaygate_solver as solver
from swaygate_gate.documents.field_errors import validated
from swaygate_gate.documents.files import Document, read_document
from swaygate_gate.documents.schema import field
from swaygate_gate.evaluations.policy import Policy


class RequiredPolicy(Policy):
    """The loosest policy that a verifier or an operator accepts."""

    accept_evidence_only: bool = field(
        "Whether to accept a certificate that rests on evidence checks alone, with no deployment.",
        False,
        default=False,
    )

    def checked(self) -> "RequiredPolicy":
        if not self.evidence_checks() and self.accept_evidence_only:
            raise solver.InvalidInput(
                "needs at least one evidence check, or any evidence at all would be accepted",
                "policy.accept_evidence_only",
            )
        return self


def read_required_policy(source: Document) -> RequiredPolicy:
    """A policy alone, or the `policy` of a request."""
    document = read_document(source)
    request_fields = {"subject", "deployment", "protocol", "policy", "evidence", "expires_in_days"}
    if ("policy" in document or "deployment" in document) and document.keys() <= request_fields:
        document = document.get("policy", {})
    try:
        return validated(RequiredPolicy, document).checked()
    except solver.InvalidInput as error:
        raise solver.InvalidInput(
            f"{source if isinstance(source, str | Path) else 'policy'}: {error}"
        ) from None
