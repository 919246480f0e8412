"""Certificates that a server keeps, for a terminal. How each stands today comes first."""

from collections.abc import Sequence

from swaygate_audit.text_table import aligned
from swaygate_cli.terminal import printable
from swaygate_cli.verdicts.text import as_text
from swaygate_gate.certificates.schemas import Certificate
from swaygate_gate.certificates.standing import MEANINGS


def _label(certificate: Certificate) -> str:
    return str(certificate.standing).replace("_", " ")


def list_as_text(certificates: Sequence[Certificate]) -> str:
    if not certificates:
        return "No certificate matches."
    header = ["id", "issued", "expires", "today", "at issue", "subject"]
    rows = [
        [c.id, c.issued_at, c.expires_at[:10], _label(c), c.outcome.value, c.subject.name]
        for c in certificates
    ]
    return "\n".join(aligned(header, [[*map(printable, row)] for row in rows]))


def standing_as_text(certificate: Certificate) -> str:
    meaning = MEANINGS[certificate.standing] if certificate.standing else ""
    lines = [f"{_label(certificate).upper()}: {certificate.subject.name}", meaning]
    if revocation := certificate.revocation:
        lines.append(
            f"Revoked at {revocation.revoked_at}: {revocation.reason or 'no reason given'}"
        )
    if certificate.last_observed_at:
        lines.append(f"The monitor last observed it at {certificate.last_observed_at}.")
    if certificate.alarm_level is not None:
        level = int(certificate.alarm_level * 100) / 100
        lines.append(f"Its nearest alarm is at {level:.2f}, from 0 to 1.")
    return "\n".join(map(printable, lines))


def certificate_as_text(certificate: Certificate) -> str:
    issue = f"At its issue, {printable(certificate.issued_at)}, {as_text(certificate, None)}"
    return f"{standing_as_text(certificate)}\n\n{issue}"
