"""What an auditor needs to read and verify one certificate with no server, as a ZIP file."""

import io
import json
import textwrap
import zipfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Final, NamedTuple
from urllib.parse import urlencode

from swaygate._bundle.page import OFFLINE, Signed, certificate_page, standing_today
from swaygate._certificates.bundle import own_policy, own_verification, signing_keys
from swaygate._certificates.check import clear_outputs
from swaygate._certificates.client import Client, Reference, certificate_path
from swaygate._certificates.envelope import NotVerified
from swaygate._certificates.keys import key_id, public_pem
from swaygate._certificates.observations import ObservationPage
from swaygate._certificates.schemas import Certificate, PublicKey, PublicKeys, Verification
from swaygate._certificates.statement import timestamp
from swaygate._certificates.verification import opened
from swaygate._io.home import write_atomically
from swaygate_solver.errors import InvalidArgument
from swaygate_solver.evaluation import printable

_PAGE: Final = 200
_NOT_PROVED: Final = """\
What that does not prove:

- Who signed it. public.pem came from the same place as the certificate, and anyone can make a key
  and sign with it. Get the key from the server's operator by another route, and use it in place of
  this one. They print it with `swaygate keys export --all`.

- That it still stands. To see a later revocation, use `swaygate verify --server URL` and not
  `swaygate verify --offline`, with a key in SWAYGATE_API_KEY. It may be read-only. A certificate
  with max_silence_days needs the server once it is that old.

- That its limits are good enough. policy.json only repeats what the certificate claims. Edit it to
  the limits and assumptions that you accept.

- That it is about the model in use. `swaygate verify --release FILE` checks its model, prompt,
  parameters and weights. If it names no release, `swaygate verify --subject PATH` checks the
  weights.

- That its inputs are true. Whoever asked for it supplied the parameters and the reports. The
  command only recomputes the verdict from them.
"""


class Bundle(NamedTuple):
    """A ZIP file's `content`, and the `verification` of its certificate when it was made."""

    content: bytes
    verification: Verification


def _about(signed: Signed) -> Iterator[str]:
    yield f"Its subject is {signed.certificate.subject.name}"
    if release := signed.request.release:
        yield f"Its release is of {release.model}, with the digest {release.parts.digest}"
    if tied := signed.tied_file:
        yield f"The digest of the released {tied[0]} is {tied[1]}"
    else:
        yield (
            "It is tied to no file or folder. Where certificate.json has a subject's digest, that "
            "is only the digest of the certificate's own inputs."
        )
    yield from (f"The SHA-256 of its public key, in DER, is {each}" for each in signed.key_ids)


def _readme(
    on_record: Certificate, signed: Signed | None, result: Verification, now: datetime
) -> str:
    said = [
        ". ".join(standing_today(on_record, result)),
        result.headline(),
        *result.basis,
        f"That was so at {timestamp(now)}, for certificate {on_record.id}.",
        "To read or print what it says, open certificate.html. Only certificate.json is signed.",
        *(_about(signed) if signed else ()),
        "To check it yourself, install Swaygate and run this beside these files. It needs no "
        "server, and says what it therefore leaves unchecked.",
    ]
    paragraphs = [textwrap.fill(printable(each), 100, break_on_hyphens=False) for each in said]
    return "\n\n".join([*paragraphs, f"    {OFFLINE}", _NOT_PROVED])


def make_bundle(
    on_record: Certificate, keys: Sequence[PublicKey], monitoring: ObservationPage, now: datetime
) -> Bundle:
    """`monitoring` has every observation."""
    result, signers = own_verification(on_record, keys, now), signing_keys(on_record, keys)
    try:
        _, certificate, request = opened(on_record.envelope, signers)
        signed = Signed(certificate, request, [*map(key_id, signers)])
    except NotVerified:
        signed = None
    envelope = on_record.envelope.model_dump()
    if on_record.status == "revoked":
        # A signature outlives its revocation. DSSE ignores these fields, and `verify` obeys them.
        envelope |= on_record.model_dump(include={"status", "revocation"})
    files = {
        "README.txt": _readme(on_record, signed, result, now),
        "certificate.html": certificate_page(on_record, signed, result, monitoring, now),
        "certificate.json": json.dumps(envelope, indent=2),
        "public.pem": "".join(map(public_pem, signers)),
        "policy.json": json.dumps(own_policy(on_record), indent=2),
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return Bundle(content.getvalue(), result)


def _all_observations(client: Client, path: str) -> ObservationPage:
    found = page = client.get(f"{path}/observations?limit={_PAGE}", ObservationPage)
    while page.next_cursor:
        query = urlencode({"limit": _PAGE, "cursor": page.next_cursor})
        page = client.get(f"{path}/observations?{query}", ObservationPage)
        found.items += page.items
    return found


def bundle(id: Reference, *, server: str, out: str | Path, timeout: float = 15.0) -> Bundle:
    """Writes a ZIP file with a printable page, the envelope, and the means to verify it.

    Args:
        id: The certificate's id, or the file of its envelope.
        server: The server that keeps it. It is sent SWAYGATE_API_KEY.
        out: Where to write it.
        timeout: The seconds to wait for each of four tries at the server.

    Returns:
        The file's `content`, and the certificate's `verification` today. The file is written
        whether or not that is `valid`, and says so.

    Raises:
        InvalidInput: The server has no such certificate, or `out` does not end in .zip.
        Unavailable: The server cannot be used.
    """
    if Path(out).suffix.lower() != ".zip":
        raise InvalidArgument("must end in .zip", "out")
    clear_outputs({"out": out}, [], None)
    client, path = Client(server, timeout), certificate_path(id)
    monitoring = _all_observations(client, path)  # first, so that a breach in it shows as revoked
    on_record, keys = client.get(path, Certificate), client.get("v1/keys", PublicKeys).keys
    made = make_bundle(on_record, keys, monitoring, datetime.now(UTC))
    write_atomically(Path(out), made.content)
    return made
