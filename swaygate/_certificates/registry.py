"""The certificates that a server keeps: finding one, and revoking it."""

from collections.abc import Sequence
from typing import Final, get_args
from urllib.parse import urlencode

from swaygate._certificates.client import Client, Reference, certificate_path
from swaygate._certificates.schemas import (
    Certificate,
    CertificatePage,
    RevocationRequest,
    StatusFilter,
)
from swaygate._io.arguments import gathered
from swaygate._io.documents import validated
from swaygate._logs.time_window import Moment, window
from swaygate_solver.errors import InvalidArgument, Unavailable

_PAGE: Final = 200


def certificates(
    *,
    server: str,
    status: StatusFilter | None = None,
    search: str | None = None,
    annotation: str | Sequence[str] | None = None,
    subject: str | None = None,
    subject_prefix: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    limit: int = 50,
    cursor: str | None = None,
    timeout: float = 15.0,
) -> CertificatePage:
    """Lists a server's certificates, newest first.

    Args:
        server: The server. SWAYGATE_API_KEY may be any of its keys.
        status: Only those with this status or standing. active is all but expired and revoked.
        search: Only those with each of these words in their name, model or annotations, in any
            case. The start of an id or of a release's digest matches too.
        annotation: Only those whose release has exactly this annotation, as NAME=VALUE.
        subject: Only those with exactly this name.
        subject_prefix: Only those whose name starts with exactly this.
        since: Only those issued from this time on. It may be an age, such as "30d".
        until: Only those issued before this time.
        limit: The most to list.
        cursor: The `next_cursor` of an earlier answer, to go on from there.
        timeout: The seconds to wait for each of four tries at the server.

    Returns:
        The `items`, and a `next_cursor` if there are more.

    Raises:
        InvalidInput: A filter is not valid.
        Unavailable: The server cannot be used.
    """
    if status not in (None, *get_args(StatusFilter)):
        raise InvalidArgument(f"must be one of {', '.join(get_args(StatusFilter))}", "status")
    if limit < 1:
        raise InvalidArgument("must be at least 1", "limit")
    first, after = window(since, until)
    filters = {"status": status, "search": search, "since": first, "until": after}
    filters |= {"subject": subject, "subject_prefix": subject_prefix}
    annotations = [("annotation", each) for each in gathered(annotation)]
    client, listed = Client(server, timeout), CertificatePage(items=[], next_cursor=cursor)
    while True:
        paging = {"limit": min(limit - len(listed.items), _PAGE), "cursor": listed.next_cursor}
        given = [(name, value) for name, value in (filters | paging).items() if value is not None]
        query = urlencode([*given, *annotations])
        page = client.get(f"v1/certificates?{query}", CertificatePage)
        listed.items += page.items
        listed.totals |= page.totals
        listed.next_cursor = page.next_cursor
        if page.next_cursor is None or len(listed.items) >= limit:
            return listed


def certificate(id: Reference, *, server: str, timeout: float = 15.0) -> Certificate:
    """Gives a certificate as its server has it now. To rely on it, `verify` it.

    Args:
        id: The certificate's id, or the file of its envelope.
        server: The server that keeps it. It is sent SWAYGATE_API_KEY.
        timeout: The seconds to wait for each of four tries at the server.

    Raises:
        InvalidInput: The server has no such certificate.
        Unavailable: The server cannot be used.
    """
    return Client(server, timeout).get(certificate_path(id), Certificate)


def revoke(
    id: Reference, *, server: str, reason: str | None = None, timeout: float = 15.0
) -> Certificate:
    """Revokes a certificate for good. The first revocation's reason stands.

    Args:
        id: The certificate's id, or the file of its envelope.
        server: The server that keeps it. It is sent SWAYGATE_API_KEY.
        reason: Why, on one line.
        timeout: The seconds to wait for each of four tries at the server.

    Raises:
        InvalidInput: The server has no such certificate, or `reason` is not one short line.
        Unavailable: The server cannot be used, or SWAYGATE_API_KEY is neither the key that asked
            for the certificate nor an admin's.
    """
    body = validated(RevocationRequest, {"reason": reason}).model_dump()
    revoked = Client(server, timeout).post(f"{certificate_path(id)}/revocation", body, Certificate)
    if revoked.status != "revoked":
        raise Unavailable("the server answered, but did not revoke it")
    return revoked
