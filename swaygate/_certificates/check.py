"""Deciding whether a release passes, here or on a server.

Signing, HTTP and XML are imported only when they are asked for, so that a gate starts fast.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swaygate._io.arguments import gathered
from swaygate._io.documents import Document, read_document, report_in, validated
from swaygate._io.notes import note
from swaygate._io.strict_json import canonical
from swaygate._policy.answers import PassingProtocols, answer, find_remedies
from swaygate._policy.attempts import forget_attempts, remember_refusal
from swaygate._policy.model_parts import own_part
from swaygate._policy.policy import OF_LOSSES
from swaygate._policy.requests import (
    REPORT_KINDS,
    EvaluationRequest,
    beyond_a_request,
    report_fields,
)
from swaygate._policy.responses import Evaluation
from swaygate_solver.errors import InvalidArgument, InvalidInput, SwaygateError

if TYPE_CHECKING:
    from swaygate._certificates.schemas import Certificate

Reports = Document | Sequence[Document] | None


def remove_envelope(path: Path) -> None:
    """Removes the envelope at `path`, through any link. Any other file stays."""
    if not path.is_file():
        return
    try:
        document = read_document(path.absolute())
    except InvalidInput:
        return
    if "payload" in document or "envelope" in document:
        path.resolve().unlink()


def clear_outputs(
    outputs: Mapping[str, str | Path | None],
    documents: Iterable[Document],
    subject: str | Path | None,
) -> None:
    """However a check ends, an earlier run's pass must not be left to stand for it.

    Every output that is no input is cleared, even if another then raises `InvalidArgument`.
    """
    named = (*map(report_in, documents), subject)
    taken = [Path(path).resolve() for path in named if isinstance(path, str | PathLike)]
    paths = {name: Path(path) for name, path in outputs.items() if path}
    inside = [name for name, path in paths.items() if subject and _is_inside(path, Path(subject))]
    for name, path in paths.items():
        if path.is_file() and path.resolve() not in taken:
            # A link such as /dev/stdout may lead to the caller's log.
            if path.is_symlink() or name in inside:
                remove_envelope(path)
            else:
                path.unlink()
    for name, path in paths.items():
        if name in inside:
            raise InvalidArgument("is inside `subject`, whose digest it would change", name)
        if path.resolve() in taken:
            raise InvalidArgument("would overwrite another file that this command names", name)
        taken.append(path.resolve())


@contextmanager
def fresh_outputs(
    request: Document,
    reports: Sequence[Document],
    subject: str | Path | None,
    out: str | Path | None,
    junit: str | Path | None,
) -> Iterator[Callable[[Evaluation], None]]:
    """Clears a check's outputs. `junit` holds an error until what is yielded is given a verdict."""
    outputs, inputs = {"out": out, "junit": junit}, [request, *reports]
    if junit is None:
        clear_outputs(outputs, inputs, subject)
        yield lambda verdict: None
        return
    from swaygate._certificates.junit import end_earlier_pass, write_error, write_verdict

    path, name = Path(junit), "release" if isinstance(request, Mapping) else str(request)
    try:
        clear_outputs(outputs, inputs, subject)
    except InvalidArgument as error:
        end_earlier_pass(path, str(error))
        raise
    write_error(path, name, "the check did not finish")
    try:
        yield lambda verdict: write_verdict(path, name, verdict)
    except SwaygateError as error:
        write_error(path, name, str(error))
        raise


def _is_inside(path: Path, folder: Path) -> bool:
    """Whether the path is there, or a link that leads there."""
    return any(
        place.is_relative_to(folder.resolve())
        for place in (path.parent.resolve(), path.resolve().parent)
    )


def read_request(
    request: Document,
    *,
    reports: Sequence[Document] = (),
    baseline: Reports = None,
    release: Document | None = None,
    subject: str | Path | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """The body that `check` evaluates, as the API takes it. The arguments are `check`'s."""
    body = _request_in(request, encoding)
    if release is not None:
        _add_release(body, release, encoding)
    for kind, sources in zip(REPORT_KINDS, (reports, gathered(baseline)), strict=True):
        if sources:
            evidence = _object_at(body, "evidence")
            if evidence.get(kind) is not None or evidence.get(f"{kind}s"):
                raise InvalidInput(f"is given both in the file and by `{kind}`", f"evidence.{kind}")
            evidence |= report_fields(kind, [own_part(each, kind, body) for each in sources])
    if subject is not None:
        from swaygate._certificates.statement import tie_to
        from swaygate._policy.release import digest_of

        tie_to(_object_at(body, "subject"), digest_of(Path(subject)), Path(subject))
    if body.get("subject") is None:
        body["subject"] = {"name": _release_name(request)}
    return body


def _add_release(body: dict[str, Any], source: Document, encoding: str | None) -> None:
    from swaygate._certificates.statement import tie_to
    from swaygate._policy.release import read_release

    if body.get("release") is not None:
        raise InvalidInput("is given both in the file and by `release`", "release")
    release, subject = read_release(source, encoding), _object_at(body, "subject")
    body["release"] = release.as_signed().model_dump()
    subject["name"] = release.name or subject.get("name") or _release_name(source)
    if release.weights:
        tie_to(subject, release.weights, Path("the release's weights"))


def _release_name(request: Document) -> str:
    return "release" if isinstance(request, Mapping) else Path(request).stem


def _request_in(source: Document, encoding: str | None) -> dict[str, Any]:
    """A policy file serves too, in any form that `verify` takes."""
    body = read_document(source, encoding)
    if not beyond_a_request(body) and not isinstance(body.get("evidence"), list):
        _refuse_untested_losses(body)
        return body
    from swaygate._policy.required_policy import as_request

    return as_request(body, _release_name(source))


def _refuse_untested_losses(body: dict[str, Any]) -> None:
    """A request cannot tell a limit at its default from none, but `verify` holds a file to it."""
    policy = body.get("policy")
    if "deployment" not in body and isinstance(policy, dict) and policy.keys() & OF_LOSSES:
        raise InvalidInput("is required with a limit on losses", "deployment")


def _object_at(body: dict[str, Any], name: str) -> dict[str, Any]:
    if body.get(name) is None:
        body[name] = {}
    if not isinstance(part := body[name], dict):
        raise InvalidInput("must be an object", name)
    return part


def check(
    request: Document,
    *,
    report: Reports = None,
    reports: Sequence[Document] = (),
    baseline: Reports = None,
    release: Document | None = None,
    subject: str | Path | None = None,
    out: str | Path | None = None,
    junit: str | Path | None = None,
    server: str | None = None,
    timeout: float = 15.0,
    encoding: str | None = None,
) -> Evaluation:
    """Gates a release on its parameters, on audit evidence, or on both.

    Args:
        request: A deployment with its protocol, a policy with evidence checks, or both. A file
            may be JSON, YAML or TOML, and - is standard input.
        report: A report, or its audit's folder: one for each source that the evidence checks read.
        reports: The same as `report`, as a list.
        baseline: The report that `max_increase` compares with: one for each source.
        release: A release file. The evidence must be about it, and the certificate signs it.
        subject: A file or folder, such as the weights, whose digest the certificate is tied to.
        out: Where to write a signed envelope, pass or not. An earlier one is removed first.
        junit: Where to write the verdict, or the error, as JUnit XML.
        server: A Swaygate server to ask, with SWAYGATE_API_KEY. By default, this machine decides.
        timeout: The seconds to wait for each of four tries at the server.
        encoding: That of a request which is not UTF-8, such as cp1252.

    Returns:
        The verdict, which is a `Certificate` with `out`. A refusal is no error: gate on `passed`.

    Raises:
        InvalidInput: A document cannot be read, a field is wrong, or the request is looser than
            the server's minimum policy.
        Unavailable: The server cannot be used, or its answer is not one to this request.
    """
    given = gathered(report, reports)
    with fresh_outputs(request, gathered(given, baseline, release), subject, out, junit) as record:
        if isinstance(reports, str | PathLike | Mapping):
            raise InvalidArgument("must be a list of reports", "reports")
        body = read_request(
            request,
            reports=given,
            baseline=baseline,
            release=release,
            subject=subject,
            encoding=encoding,
        )
        checked = validated(EvaluationRequest, body)
        verdict = _decide(body, checked, out, server, timeout)
        record(verdict)
    _note_attempts(checked, verdict, given)
    return verdict


def _note_attempts(request: EvaluationRequest, verdict: Evaluation, given: list[Document]) -> None:
    """Each test on its own, so that starting a run afresh is no harder on the parts that passed."""
    if not (request.evidence and verdict.evidence and request.policy.evidence):
        return
    folders = [Path(each).parent for each in map(report_in, given) if not isinstance(each, Mapping)]
    for source, report in request.evidence.read().reports.items():
        own = [each for each in verdict.evidence.checks if each.check.reads == source]
        failed = [each.check for each in own if each.outcome == "fail"]
        release = report.counts.release
        if release and (verdict.passed or {each.outcome for each in own} == {"pass"}):
            forget_attempts(release.digest, source, folders)
        elif release and failed:
            rose = source == "replay" and any(each.max_rate is None for each in failed)
            ended = span[1] if (span := report.counts.time_span) else None
            remember_refusal(release.digest, source, folders, has_risen=rose, ended=ended)


def _decide(
    body: dict[str, Any],
    checked: EvaluationRequest,
    out: str | Path | None,
    server: str | None,
    timeout: float,
) -> Evaluation:
    if server is not None:
        from swaygate._certificates import client

        remote = client.Client(server, timeout)
        if out is None:
            return client.ask_for_evaluation(remote, body, checked)
        certificate = client.ask_for_certificate(remote, body, checked)
    elif out is None:
        return answer(checked, datetime.now(UTC))
    else:
        certificate = _sign(body)
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    Path(out).write_text(certificate.envelope.model_dump_json(indent=2) + "\n")
    return certificate


def _sign(body: dict[str, Any]) -> "Certificate":
    """No server knows of it, so it cannot be revoked."""
    from swaygate._certificates import envelope, keys, schemas, statement

    request = validated(schemas.CertificateRequest, body)
    signed = statement.make_statement(request, datetime.now(UTC), requested_by=None, issuer="local")
    sealed = envelope.seal(canonical(signed), keys.KeyFile.local().private_key())
    note("signed with this machine's local key, which `swaygate keys export --local` prints")
    return statement.as_certificate(signed, sealed)


def remedies(request: Document, *, encoding: str | None = None) -> PassingProtocols:
    """Finds the caps and the reset periods with which a request would pass.

    Args:
        request: As for `check`.
        encoding: That of a request which is not UTF-8, such as cp1252.

    Raises:
        InvalidInput: As `check` does, or the request has no deployment.
    """
    checked = validated(EvaluationRequest, _request_in(request, encoding))
    return find_remedies(checked, datetime.now(UTC))
