"""Which model to call, where, with which headers and through which proxy."""

import os
import re
import ssl
from dataclasses import dataclass, field
from urllib.request import getproxies, proxy_bypass

import httpx

from swaygate._models.protocols import PROTOCOLS, Protocol
from swaygate_solver.errors import InvalidInput

_KEY_VARIABLE = "SWAYGATE_JUDGE_API_KEY"
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+) *:[ \t]*([!-~][ -~]*)", re.ASCII)
_OUR_HEADERS = ("connection", "content-length", "content-type", "host", "transfer-encoding")

IDLE_SECONDS = 4  # llama-server and uvicorn close an idle connection after five


@dataclass(frozen=True, slots=True, repr=False)
class Endpoint:
    """Holds no key or header, so it can be sent to a worker, which reads its own environment."""

    provider: str
    model: str
    url: str
    key_variable: str = _KEY_VARIABLE
    effort: str | None = field(default=None, kw_only=True)  # None leaves it to the model
    is_under_test: bool = field(default=False, kw_only=True)
    logged_as: str | None = field(default=None, kw_only=True)  # another name that it answers under

    @classmethod
    def parse(
        cls, spec: str, url: str | None = None, key_variable: str = _KEY_VARIABLE
    ) -> "Endpoint":
        name, has_setting, setting = spec.strip().partition(",")
        provider, _, model = name.rstrip().partition(":")
        if provider not in PROTOCOLS or not model or not model.isprintable():
            raise InvalidInput("name a model as openai:MODEL or anthropic:MODEL")
        protocol = PROTOCOLS[provider]
        efforts = {f"effort={level}": level for level in protocol.efforts}
        effort = efforts.get(setting.strip())
        if has_setting and not effort:
            levels = ", ".join(protocol.efforts)
            raise InvalidInput(f"write {provider}:MODEL,effort=LEVEL with one of: {levels}")
        # Someone who points the provider's own SDK at a private server expects the same of us.
        url = url or os.environ.get(f"{provider.upper()}_BASE_URL") or protocol.public_url
        return cls(provider, model, _base_url(url, protocol), key_variable, effort=effort)

    def __repr__(self) -> str:
        return f"{self.name} at {self.origin}"

    @property
    def name(self) -> str:
        """Effort changes a model's errors, so no answer, pin or validation holds across it."""
        return f"{self.provider}:{self.model}" + (f",effort={self.effort}" if self.effort else "")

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
        custom = _custom_headers(self.key_variable.removesuffix("API_KEY") + "HEADERS")
        if not custom and variable == usual:  # the usual ones go only where the usual key does
            custom = _custom_headers(f"{self.provider.upper()}_CUSTOM_HEADERS")
        return {"content-type": "application/json", **self.protocol.headers(key), **custom}


def http_url(text: str) -> httpx.URL | None:
    """None unless `text` is the address of a web server."""
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        return None
    is_usable = url.scheme in ("http", "https") and url.host and (url.port or 0) <= 65535
    return url if is_usable else None


def _base_url(text: str, protocol: Protocol) -> str:
    url = http_url(text)
    if url is None:
        raise InvalidInput("a model's URL must look like http://127.0.0.1:8080/v1")
    path = url.path.rstrip("/").removesuffix(protocol.path)
    if not path or (protocol.needs_v1 and not path.endswith("/v1")):
        path += "/v1"
    return str(url.copy_with(path=path))


def _custom_headers(variable: str) -> dict[str, str]:
    """As the providers' SDKs read theirs. A value may be a secret, so no error shows a line."""
    headers = {}
    for number, line in enumerate(os.environ.get(variable, "").split("\n"), 1):
        if not line.strip():
            continue
        header = _HEADER.fullmatch(line.strip())
        if not header:
            raise InvalidInput(f'line {number} must be "Name: value", in ASCII', variable)
        if header[1].lower() in _OUR_HEADERS:
            raise InvalidInput(f"line {number} sets a header that only Swaygate may", variable)
        headers[header[1].lower()] = header[2]
    return headers


def tls_for(endpoint: Endpoint) -> ssl.SSLContext:
    if endpoint.url.startswith("https:"):
        return httpx.create_ssl_context()
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused; spares loading the certificates


def proxy_for(endpoint: Endpoint) -> str | None:
    if endpoint.is_loopback:  # a local judge's text never meets a proxy
        return None
    url, proxies = httpx.URL(endpoint.url), getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not http_url(proxy):
        variable = f"{url.scheme if proxies.get(url.scheme) else 'all'}_proxy".upper()
        raise InvalidInput("must name an HTTP proxy, such as http://proxy:3128", variable)
    return proxy
