"""Who may call the API."""

import hashlib
import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from swaygate_service.settings import Settings


@dataclass(frozen=True, slots=True)
class Caller:
    key_id: str | None
    """Names the key without revealing it; None on a server with no keys."""
    is_admin: bool = False
    is_read_only: bool = False


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def key_id(key: str) -> str:
    # Certificates publish this, so it is slow to compute: a weak key must be slow to guess.
    return hashlib.scrypt(key.encode(), salt=b"swaygate key id", n=2**14, r=8, p=1, dklen=8).hex()


def _is_foreign_page(origin: str | None) -> bool:
    try:
        return origin is not None and not is_loopback(urlsplit(origin).hostname or "")
    except ValueError:
        return True


class Access:
    def __init__(self, settings: Settings) -> None:
        self._for_this_machine = not settings.allow_open
        # Comparing digests keeps a key's length secret too.
        self._callers = [
            (
                hashlib.sha256(key.encode()).digest(),
                Caller(key_id(key), key in settings.admin_keys, key in settings.read_keys),
            )
            for key in settings.keys
        ]

    def caller(self, request: Request) -> Caller:
        if not self._callers:
            # Loopback keeps other machines out, but not a web page open in the user's browser.
            if self._for_this_machine and _is_foreign_page(request.headers.get("origin")):
                raise HTTPException(403, "a server with no API keys refuses other sites' pages")
            return Caller(None)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        offered = hashlib.sha256(token.strip().encode("latin-1")).digest()
        matches = [who for known, who in self._callers if hmac.compare_digest(known, offered)]
        if scheme.lower() != "bearer" or not matches:
            detail = "send a valid API key as `Authorization: Bearer KEY`"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return matches[0]
