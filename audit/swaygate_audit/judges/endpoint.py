"""Which model to call, where, and with what key."""

import os
import re
from dataclasses import dataclass

import httpx

from swaygate_audit.judges.protocols import PROTOCOLS, Protocol
from swaygate_solver.errors import InvalidInput

KEY_VARIABLE = "SWAYGATE_JUDGE_API_KEY"
_CACHES_SHORT_PREFIXES = re.compile(
    r"(^|/)(gpt-(4o|4\.1|5)|o[134]\b)|claude-(sonnet-4-5|opus-4-1|(sonnet|opus)-4-(0|2025))"
)


@dataclass(frozen=True, slots=True, repr=False)
class Endpoint:
    """Holds no key, so it can be sent to a worker, which reads its own environment."""

    provider: str
    model: str
    url: str
    key_variable: str = KEY_VARIABLE

    @classmethod
    def parse(
        cls, spec: str, url: str | None = None, key_variable: str = KEY_VARIABLE
    ) -> "Endpoint":
        provider, _, model = spec.strip().partition(":")
        if provider not in PROTOCOLS or not model or not model.isprintable():
            raise InvalidInput("name a model as openai:MODEL or anthropic:MODEL")
        protocol = PROTOCOLS[provider]
        # Someone who points the provider's own SDK at a private server expects the same of us.
        url = url or os.environ.get(f"{provider.upper()}_BASE_URL") or protocol.public_url
        return cls(provider, model, _base_url(url, protocol), key_variable)

    def __repr__(self) -> str:
        return f"{self.name} at {self.origin}"

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS[self.provider]

    @property
    def origin(self) -> str:
        """The part of the address that is safe to show: the rest may hold a secret."""
        url = httpx.URL(self.url)
        return f"{url.scheme}://{url.netloc.decode()}"

    @property
    def is_loopback(self) -> bool:
        return httpx.URL(self.url).host in ("localhost", "127.0.0.1", "::1")

    @property
    def shortest_cached(self) -> int:
        """In tokens. A model that is not known to take less gets the largest published minimum."""
        return 1024 if _CACHES_SHORT_PREFIXES.search(self.model) else 4096

    def address(self, path: str) -> httpx.URL:
        url = httpx.URL(self.url)
        return url.copy_with(path=url.path.rstrip("/") + path)

    def headers(self) -> dict[str, str]:
        usual = f"{self.provider.upper()}_API_KEY"
        variable = self.key_variable if os.environ.get(self.key_variable) else usual
        key = os.environ.get(variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InvalidInput("holds characters that no API key has", variable)
        if not key and self.url == self.protocol.public_url:
            raise InvalidInput(f"{self.name} needs an API key: set {usual}, or give a server's URL")
        return {"content-type": "application/json", **self.protocol.headers(key)}


def _base_url(text: str, protocol: Protocol) -> str:
    wrong = InvalidInput("a model's URL must look like http://127.0.0.1:8080/v1")
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        raise wrong from None
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise wrong
    path = url.path.rstrip("/").removesuffix(protocol.path)
    if not path or (protocol.needs_v1 and not path.endswith("/v1")):
        path += "/v1"
    return str(url.copy_with(path=path))
