"""The operator's settings, and the callers that their keys let in.

They come from SWAYGATE_* variables, which docs/operating.md lists.
"""

import hashlib
import hmac
import ipaddress
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from swaygate._io.home import path_setting, setting, swaygate_home
from swaygate_solver.errors import InvalidInput

# KEY@ID takes the place of the key with that id, and so may monitor and revoke its certificates.
# After a short name, as in ci@..., the digits are the secret.
_SUCCEEDS: Final = re.compile(r"(?<=.{32})@([0-9a-f]{16})$")


def _keys(name: str) -> tuple[str, ...]:
    keys = tuple(filter(None, map(str.strip, (setting(name) or "").split(","))))
    if setting(name) and not keys:
        raise InvalidInput("is set but holds no key", f"SWAYGATE_{name}")
    if not all(key.isascii() and key.isprintable() for key in keys):
        raise InvalidInput("may hold only printable ASCII", f"SWAYGATE_{name}")
    return keys


@dataclass(frozen=True, kw_only=True)
class Settings:
    home: Path
    database_url: str | None = field(default=None, repr=False)
    api_keys: tuple[str, ...] = field(default=(), repr=False)
    admin_keys: tuple[str, ...] = field(default=(), repr=False)
    read_keys: tuple[str, ...] = field(default=(), repr=False)
    allow_open: bool = False
    signing_key_file: Path | None = None
    minimum_policy_file: Path | None = None
    judge: str | None = None
    judge_url: str | None = field(default=None, repr=False)
    rubrics: Path | None = None
    webhook_url: str | None = field(default=None, repr=False)
    webhook_secret: str | None = field(default=None, repr=False)
    rubric_set: str | None = None
    encoding: str | None = None  # of the minimum policy and the rubrics

    def __post_init__(self) -> None:
        if set(self.read_keys) & {*self.api_keys, *self.admin_keys}:
            cause = "holds a key that is also in SWAYGATE_API_KEYS or SWAYGATE_ADMIN_KEYS"
            raise InvalidInput(cause, "SWAYGATE_READ_KEYS")
        if len({_SUCCEEDS.sub("", key) for key in self.keys}) < len(self.keys):
            raise InvalidInput("one key is listed with two ids", "SWAYGATE_API_KEYS")

    @property
    def keys(self) -> set[str]:
        """With none of any kind, the server is open."""
        return {*self.api_keys, *self.admin_keys, *self.read_keys}

    @classmethod
    def from_environment(cls) -> "Settings":
        return cls(
            home=swaygate_home(),
            database_url=setting("DATABASE_URL"),
            api_keys=_keys("API_KEYS"),
            admin_keys=_keys("ADMIN_KEYS"),
            read_keys=_keys("READ_KEYS"),
            allow_open=(setting("ALLOW_OPEN") or "").lower() in ("1", "true", "yes"),
            signing_key_file=path_setting("SIGNING_KEY_FILE"),
            minimum_policy_file=path_setting("MINIMUM_POLICY_FILE"),
            judge=setting("JUDGE"),
            judge_url=setting("JUDGE_URL"),
            rubrics=path_setting("RUBRICS"),
            rubric_set=setting("RUBRIC_SET"),
            encoding=setting("ENCODING"),
            webhook_url=setting("WEBHOOK_URL"),
            webhook_secret=setting("WEBHOOK_SECRET"),
        )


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


def _key_id(key: str) -> str:
    if taken_over := _SUCCEEDS.search(key):
        return taken_over[1]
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
                hashlib.sha256(_SUCCEEDS.sub("", key).encode()).digest(),
                Caller(_key_id(key), key in settings.admin_keys, key in settings.read_keys),
            )
            for key in settings.keys
        ]
        self.writers = frozenset(
            who.key_id for _, who in self._callers if who.key_id and not who.is_read_only
        )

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
