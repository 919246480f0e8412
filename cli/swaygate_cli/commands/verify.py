import argparse
import json
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from swaygate.client import Client
from swaygate_cli.exits import Exit
from swaygate_cli.gate_options import add_server_options, refuse_repeated_flags
from swaygate_cli.terminal import printable
from swaygate_gate.certificates.envelope import Envelope
from swaygate_gate.certificates.errors import NotVerified, UnknownCertificate
from swaygate_gate.certificates.keys import public_keys_in
from swaygate_gate.certificates.schemas import Certificate, Verification
from swaygate_gate.certificates.subjects import file_sha256
from swaygate_gate.certificates.verification import require_standing, verify
from swaygate_gate.documents.files import read_document
from swaygate_gate.documents.strict_json import validated
from swaygate_gate.evaluations.policy import RequiredPolicy, read_required_policy
from swaygate_solver.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    refuse_repeated_flags(parser)
    add = parser.add_argument
    add("envelope", type=Path, metavar="ENVELOPE", help="an envelope, or a whole certificate")
    add(
        "--key",
        type=Path,
        action="append",
        required=True,
        metavar="PUBLIC.pem",
        help="a public key that you trust; may be repeated, or hold several",
    )
    add("--policy", type=Path, metavar="FILE", help="the loosest limits that you accept")
    add("--subject", type=Path, metavar="FILE", help="the file that it must be about")
    add_server_options(parser, "also ask the issuing server whether it was revoked")
    add("--json", action="store_true", help="print the answer as the API gives it")


def _read_envelope(path: Path) -> Envelope:
    document = read_document(path)
    if document.get("status") == "revoked" or document.get("revocation"):
        raise NotVerified("revocation", "the file itself says that it was revoked")
    try:
        return validated(Envelope, document if "payload" in document else document.get("envelope"))
    except InvalidInput as error:
        raise InvalidInput(f"{path} is not a DSSE envelope: {error}") from None


def _verified(args: argparse.Namespace) -> Certificate:
    envelope = _read_envelope(args.envelope)
    keys = [key for path in args.key for key in public_keys_in(path.read_bytes(), str(path))]
    policy = read_required_policy(args.policy) if args.policy else RequiredPolicy()
    subject = file_sha256(args.subject) if args.subject else None
    certificate = verify(envelope, keys, policy, datetime.now(UTC), subject)
    if args.server is not None:
        path = f"v1/certificates/{quote(certificate.id, safe='')}"
        try:
            on_record = Client(args.server, args.timeout).get(path, Certificate)
        except UnknownCertificate:
            on_record = None
        require_standing(envelope, on_record)
    return certificate


def run(args: argparse.Namespace) -> Exit:
    try:
        result = Verification.of(_verified(args))
    except NotVerified as failure:
        result = Verification.of(failure)
    if args.json:
        print(json.dumps(result.model_dump(), indent=2))
    elif result.valid:
        print(f"VERIFIED: {printable(result.summary)}")
        if not args.server:
            print("Revocation was not checked; --server checks it.")
    else:
        print(f"NOT VERIFIED ({result.failed_step}): {printable(result.summary)}")
    return Exit.OK if result.valid else Exit.NOT_PASSED
