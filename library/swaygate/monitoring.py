"""Keeping a certificate true in production."""

from swaygate.client import Client, Reference
from swaygate_gate.documents.files import Document, read_document, report_in
from swaygate_gate.evidence.report import certified_part
from swaygate_gate.monitor.schemas import ObservationResult


def monitor(
    id: Reference, *, report: Document, server: str, timeout: float = 15.0
) -> ObservationResult:
    """Has the issuing server test a report from production. A breach revokes the certificate.

    Args:
        id: The certificate, its id, or the file of its envelope.
        report: The report of an audit of production's logs, or that audit's folder. Only its
            counts and provenance are sent.
        server: The issuing server. SWAYGATE_API_KEY must be the issuing key, or an admin's.
        timeout: The seconds to wait for each of four tries at the server.

    Returns:
        The `outcome` (stands, ended or inconclusive), a `summary`, and how near the `alarms` are.

    Raises:
        InvalidInput: The server has no such certificate, or the report cannot be read, is of
            another model, source, judge or rubric, or is from before the certificate's issue.
        Unavailable: The server cannot be used, or does not allow this key to send it.
    """
    counts = certified_part(read_document(report_in(report)))
    body = {"report": counts}
    return Client(server, timeout).post_to_certificate(id, "observations", body, ObservationResult)
