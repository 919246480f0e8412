"""Deciding whether a release passes, here or on a server.

Signing and HTTP are imported only when they are asked for, so that a gate starts fast.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swaygate.notes import note
from swaygate.outputs import clear_outputs
from swaygate_gate.documents.field_errors import validated
from swaygate_gate.documents.files import Document, read_document, report_in
from swaygate_gate.documents.strict_json import canonical
from swaygate_gate.evaluations.answers import answer
from swaygate_gate.evaluations.remedies import PassingProtocols, find_remedies
from swaygate_gate.evaluations.requests import (
    REPORT_KINDS,
    EvaluationRequest,
    beyond_a_request,
    report_fields,
)
from swaygate_gate.evaluations.responses import Evaluation
from swaygate_solver.errors import InvalidArgument, InvalidInput

if TYPE_CHECKING:
    from swaygate_gate.certificates.schemas import Certificate

Baselines = Document | Sequence[Document] | None


def read_request(
    request: Document,
    *,
    reports: Sequence[Document] = (),
    baseline: Baselines = None,
    subject: str | Path | None = None,
) -> dict[str, Any]:
    """The body that `check` evaluates, as the API takes it. The arguments are `check`'s."""
    body = _request_in(request)
    for kind, sources in zip(REPORT_KINDS, _listed(reports, baseline), strict=True):
        if sources:
            evidence = _object_at(body, "evidence")
            if evidence.get(kind) is not None or evidence.get(f"{kind}s"):
                raise InvalidInput(f"is given both in the file and by `{kind}`", f"evidence.{kind}")
            evidence |= report_fields(kind, [read_document(report_in(each)) for each in sources])
    if subject is not None:
        from swaygate_gate.certificates.subjects import tie_to

        tie_to(_object_at(body, "subject"), Path(subject))
    if body.get("subject") is None:
        body["subject"] = {"name": _release_name(request)}
    return body


def _release_name(request: Document) -> str:
    return "release" if isinstance(request, Mapping) else Path(request).stem


def _request_in(source: Document) -> dict[str, Any]:
    """A policy file serves too, in any form that `verify` takes."""
    body = read_document(source)
    if not beyond_a_request(body) and not isinstance(body.get("evidence"), list):
        return body
    from swaygate_gate.evaluations.required_policy import as_request

    return as_request(body, _release_name(source))


def _listed(
    reports: Sequence[Document], baseline: Baselines
) -> tuple[Sequence[Document], Sequence[Document]]:
    if isinstance(reports, str | PathLike | Mapping):
        raise InvalidArgument("must be a list of reports", "reports")
    if isinstance(baseline, Sequence) and not isinstance(baseline, str):
        return reports, baseline
    return reports, [] if baseline is None else [baseline]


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
    baseline: Baselines = None,
    subject: str | Path | None = None,
    out: str | Path | None = None,
    server: str | None = None,
    timeout: float = 15.0,
) -> Evaluation:
    """Gates a release on its parameters, on audit evidence, or on both.

    Args:
        request: A deployment with its protocol, a policy with evidence checks, or both.
        reports: One report, or its audit's folder, for each source that the evidence checks read.
        baseline: The report that `max_increase` compares with, or a list with one for each source.
        subject: A file or folder, such as the weights, whose digest the certificate is tied to.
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
    clear_outputs({"out": out}, chain([request], *_listed(reports, baseline)), subject)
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
    return find_remedies(validated(EvaluationRequest, _request_in(request)), datetime.now(UTC))
