import argparse
import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from swaygate_cli.exits import Exit
from swaygate_cli.gate_options import add_server_options, refuse_repeated_flags
from swaygate_cli.terminal import tell
from swaygate_cli.verdicts import text
from swaygate_gate.documents.files import read_document
from swaygate_gate.documents.strict_json import validated
from swaygate_gate.evaluations.answers import Answer, answer
from swaygate_gate.evaluations.requests import EvaluationRequest
from swaygate_solver.errors import InvalidInput, SwaygateError, Unavailable

# Signing, HTTP and XML are imported only when they are asked for, so that a gate starts fast.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    refuse_repeated_flags(parser)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a request in JSON, YAML or TOML; - for stdin")
    add_server_options(parser, "ask this server instead of computing here")
    add("--json", action="store_true", help="print the answer as the API gives it")
    add("--out", type=Path, metavar="ENVELOPE", help="write a signed certificate, pass or not")
    add("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    add("--report", type=Path, help="an audit's report.json, for the policy's evidence checks")
    add("--baseline", type=Path, metavar="REPORT", help="the report that max_increase compares to")
    add("--subject", type=Path, metavar="FILE", help="tie the certificate to this file's digest")


def _object_at(document: dict[str, Any], name: str) -> dict[str, Any]:
    if document.get(name) is None:
        document[name] = {}
    if not isinstance(part := document[name], dict):
        raise InvalidInput("must be an object", name)
    return part


def _document(args: argparse.Namespace) -> dict[str, Any]:
    document = read_document(args.file)
    for name in ("report", "baseline"):
        if path := getattr(args, name):
            evidence = _object_at(document, "evidence")
            if evidence.get(name) is not None:
                raise InvalidInput(f"is given both in the file and by --{name}", f"evidence.{name}")
            evidence[name] = read_document(path / "report.json" if path.is_dir() else path)
    if args.subject:
        from swaygate_gate.certificates.subjects import tie_to_file

        tie_to_file(_object_at(document, "subject"), args.subject)
    if args.out and document.get("subject") is None:
        document["subject"] = {"name": args.file.stem}
    return document


def _sign_here(document: dict[str, Any], now: datetime) -> Answer:
    from swaygate_gate.certificates.local import sign_locally

    certificate = sign_locally(document, now)
    tell("signed with this machine's local key, which `swaygate keys export --local` prints")
    return certificate


def _ask_server(args: argparse.Namespace, document: dict[str, Any]) -> Answer:
    from swaygate.client import Client
    from swaygate_gate.certificates.schemas import Certificate
    from swaygate_gate.evaluations.responses import Evaluation

    path, shape = ("certificates", Certificate) if args.out else ("evaluations", Evaluation)
    found = Client(args.server, args.timeout).post(f"v1/{path}", document, shape)
    if found.passed and not found.inputs.policy.for_solver().passes(found.outcome):
        raise Unavailable("the server's answer contradicts itself")
    return found.model_dump(mode="json")


def _decide(args: argparse.Namespace) -> tuple[Answer, Answer | None]:
    """The answer and, for a refused deployment, its remedies."""
    document, now = _document(args), datetime.now(UTC)
    request = validated(EvaluationRequest, document)
    if args.server is not None:
        found = _ask_server(args, document)
    else:
        found = _sign_here(document, now) if args.out else answer(request, now)
    if args.out:
        _write(args.out, json.dumps(found["envelope"], indent=2).encode() + b"\n")
    if found["passed"] or found["outcome"] == "inconclusive" or request.deployment is None:
        return found, None
    from swaygate_gate.evaluations.remedies import find_remedies

    return found, find_remedies(request, now)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _add_to_job_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(markdown)


def _refuse_overwriting(args: argparse.Namespace) -> None:
    taken = [
        path.resolve() for path in (args.file, args.report, args.baseline, args.subject) if path
    ]
    for flag, path in (("--out", args.out), ("--junit", args.junit)):
        if path:
            if path.resolve() in taken:
                raise InvalidInput("would overwrite another file that this command names", flag)
            taken.append(path.resolve())


def run(args: argparse.Namespace) -> Exit:
    _refuse_overwriting(args)
    name = str(args.file)
    # However this run ends, an earlier run's pass must not be left to stand for it.
    if args.out and args.out.is_file() and not args.out.is_symlink():
        args.out.unlink()
    if args.junit:
        from swaygate_cli.verdicts import junit

        _write(args.junit, junit.error_as_junit(name, "the check did not finish"))
    try:
        found, remedies = _decide(args)
    except SwaygateError as error:
        if args.junit:
            _write(args.junit, junit.error_as_junit(name, str(error)))
        _add_to_job_summary(text.error_as_markdown(name, str(error)))
        raise
    _add_to_job_summary(text.as_markdown(name, found, remedies))
    if args.junit:
        _write(args.junit, junit.as_junit(name, found))
    print(json.dumps(found, indent=2) if args.json else text.as_text(found, remedies))
    if found["passed"]:
        return Exit.OK
    return Exit.INCONCLUSIVE if found["outcome"] == "inconclusive" else Exit.NOT_PASSED
