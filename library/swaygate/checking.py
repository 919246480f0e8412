"""Deciding whether a release passes, here or on a server.

Signing and HTTP are imported only when they are asked for, so that a gate starts fast.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swaygate.notes import note
from swaygate.outputs import clear_outputs
from swaygate_gate.documents.field_errors import validated
from swaygate_gate.documents.files import Document, read_document
from swaygate_gate.documents.strict_json import canonical
from swaygate_gate.evaluations.answers import answer
from swaygate_gate.evaluations.remedies import PassingProtocols, find_remedies
from swaygate_gate.evaluations.requests import EvaluationRequest
from swaygate_gate.evaluations.responses import Evaluation
from swaygate_solver.errors import InvalidArgument, InvalidInput

if TYPE_CHECKING:
    from swaygate_gate.certificates.schemas import Certificate


def read_request(
    request: Document,
    *,
    reports: Sequence[Document] = (),
    baseline: Document | None = None,
    subject: str | Path | None = None,
) -> dict[str, Any]:
    """The body that `check` evaluates, as the API takes it. The arguments are `check`'s."""
    body = read_document(request)
    if isinstance(reports, str | Path | Mapping) or len(reports) > 1:
        raise InvalidArgument("must be a list of one report", "reports")
    for name, report in (("report", reports[0] if reports else None), ("baseline", baseline)):
        if report is not None:
            evidence = _object_at(body, "evidence")
            if evidence.get(name) is not None:
                raise InvalidInput(f"is given both in the file and by `{name}`", f"evidence.{name}")
            is_folder = isinstance(report, str | Path) and Path(report).is_dir()
            evidence[name] = read_document(
                Path(str(report), "report.json") if is_folder else report
            )
    if subject is not None:
        from swaygate_gate.certificates.subjects import tie_to_file

        tie_to_file(_object_at(body, "subject"), Path(subject))
    if body.get("subject") is None:
        body["subject"] = {
            "name": "release" if isinstance(request, Mapping) else Path(request).stem
        }
    return body


def _object_at(body: dict[str, Any], name: str) -> dict[str, Any]:
    if body.get(name) is None:
        body[name] = {}
    if not isinstance(part := body[name], dict):
        raise InvalidInput("must be an object", name)
    return part


def check(
    request: Document,
    *,
    reports: Sequence[Document] = (),
    baseline: Document | None = None,
    subject: str | Path | None = None,
    out: str | Path | None = None,
    server: str | None = None,
    timeout: float = 15.0,
) -> Evaluation:
    """Gates a release on its parameters, on audit evidence, or on both.

    Args:
        request: A deployment with its protocol, a policy with evidence checks, or both.
        reports: The report that evidence checks read, or its audit's folder.
        baseline: The report that `max_increase` compares it with.
        subject: A file, such as the weights, whose digest the certificate is tied to.
        out: Where to write a signed envelope, pass or not. An earlier one is removed first.
        server: A Swaygate server to ask, with SWAYGATE_API_KEY. By default, this machine decides.
        timeout: The seconds to wait for each of four tries at the server.

    Returns:
        The verdict, which is a `Certificate` with `out`. A refusal is no error: gate on `passed`.

    Raises:
        InvalidInput: A document cannot be read, a field is wrong, or the request is looser than
            the server's minimum policy.
        Unavailable: The server cannot be used, or its answer is not one to this request.
    """
    clear_outputs({"out": out}, [request, *reports, baseline, subject])
    body = read_request(request, reports=reports, baseline=baseline, subject=subject)
    checked = validated(EvaluationRequest, body)
    if server is not None:
        from swaygate import asking, client

        remote = client.Client(server, timeout)
        if out is None:
            return asking.ask_for_evaluation(remote, body, checked)
        certificate = asking.ask_for_certificate(remote, body, checked)
    elif out is None:
        return answer(checked, datetime.now(UTC))
    else:
        certificate = _sign(body)
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    Path(out).write_text(certificate.envelope.model_dump_json(indent=2) + "\n")
    return certificate


def _sign(body: dict[str, Any]) -> "Certificate":
    """No server knows of it, so it cannot be revoked."""
    from swaygate_gate.certificates import envelope, keys, schemas, statement

    request = validated(schemas.CertificateRequest, body)
    signed = statement.make_statement(request, datetime.now(UTC), requested_by=None)
    sealed = envelope.seal(canonical(signed), keys.KeyFile.local().private_key())
    note("signed with this machine's local key, which `swaygate keys export --local` prints")
    return statement.as_certificate(signed, sealed)


def remedies(request: Document) -> PassingProtocols:
    """Finds the caps and the reset periods with which a request would pass.

    Raises:
        InvalidInput: As `check` does, or the request has no deployment.
    """
    return find_remedies(validated(EvaluationRequest, read_document(request)), datetime.now(UTC))
