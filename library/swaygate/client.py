"""Calls to a Swaygate server, with timeouts and a few retries."""

import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Final

import httpx

from swaygate_gate.certificates.envelope import from_base64
from swaygate_gate.certificates.errors import UnknownCertificate
from swaygate_gate.certificates.schemas import Certificate
from swaygate_gate.documents.field_errors import Model, validated
from swaygate_gate.documents.files import read_document
from swaygate_gate.documents.strict_json import canonical, parse_json
from swaygate_gate.home import setting
from swaygate_gate.retrying import RequestFailed, retry, retry_after
from swaygate_solver.errors import InvalidArgument, InvalidInput, Unavailable

_RETRIES: Final = 3
_FIRST_BACKOFF: Final = 0.25
_LONGEST_WAIT: Final = 5.0
_WORTH_RETRYING: Final = (408, 429, 500, 502, 503, 504)
_CALLER_AT_FAULT: Final = (400, 409, 413, 422)


class NoSuchRoute(Unavailable):
    """The server is of an earlier release, or is not Swaygate."""


Reference = str | Path | Certificate  # an id, an envelope's file, or the certificate


def certificate_path(id: Reference) -> str:
    name = id.id if isinstance(id, Certificate) else id
    if isinstance(name, str | Path) and not _is_id(name) and Path(name).is_file():
        name = _id_in(name)
    if not _is_id(name):
        raise InvalidArgument("must be a certificate's id, or the file of its envelope", "id")
    return f"v1/certificates/{name}"


def _is_id(name: object) -> bool:
    return isinstance(name, str) and name.replace("-", "").isalnum() and name.isascii()


def _id_in(file: str | Path) -> Any:
    """Unverified, as it only chooses which of the server's records to ask about."""
    document = read_document(file)
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        payload = from_base64(document.get("envelope", document)["payload"])
        return parse_json(payload)["predicate"]["id"]
    return None


class Client:
    def __init__(self, address: str, timeout: float) -> None:
        try:
            self._base = httpx.URL(address.rstrip("/") + "/")
        except httpx.InvalidURL:
            self._base = httpx.URL()
        has_address = self._base.host and 0 < (self._base.port or 80) < 65536
        if self._base.scheme not in ("http", "https") or not has_address:
            raise InvalidArgument("must be a URL such as http://127.0.0.1:8000", "server")
        if not 0 < timeout <= 3600:
            raise InvalidArgument("must be above 0 and at most 3600 seconds", "timeout")
        self._timeout = httpx.Timeout(timeout, connect=min(timeout, 5))
        self._name = f"the server at {self._base.netloc.decode()}"  # without any password
        self._headers = {"Content-Type": "application/json"}
        if key := setting("API_KEY"):
            if not (key.isascii() and key.isprintable()):
                raise InvalidInput("may hold only printable ASCII", "SWAYGATE_API_KEY")
            self._headers["Authorization"] = f"Bearer {key}"

    def post(self, path: str, body: object, shape: type[Model]) -> Model:
        response = self._send("POST", path, canonical(body))
        if response.status_code == 404:
            raise NoSuchRoute(f"{self._name} answered 404{_detail(response)}")
        return self._read(response, shape)

    def post_to_certificate(
        self, id: Reference, route: str, body: object, shape: type[Model]
    ) -> Model:
        try:
            return self.post(f"{certificate_path(id)}/{route}", body, shape)
        except NoSuchRoute:
            self.get(certificate_path(id), Certificate)  # raises if it is the id that is unknown
            raise

    def get(self, path: str, shape: type[Model]) -> Model:
        response = self._send("GET", path, None)
        if response.status_code == 404 and path.startswith("v1/certificates/"):
            raise UnknownCertificate
        return self._read(response, shape)

    def _send(self, method: str, path: str, body: bytes | None) -> httpx.Response:
        # One key for all tries, so that a lost answer cannot make a second certificate.
        headers = {**self._headers, "Idempotency-Key": str(uuid.uuid4())}
        with httpx.Client(base_url=self._base, headers=headers, timeout=self._timeout) as http:
            try:
                attempt = partial(_attempt, http, method, path, body)
                return retry(attempt, _RETRIES, _FIRST_BACKOFF, _LONGEST_WAIT)
            except RequestFailed as failure:
                raise Unavailable(f"{self._name} {failure}, in {_RETRIES + 1} tries") from None

    def _read(self, response: httpx.Response, shape: type[Model]) -> Model:
        status = response.status_code
        if status == 401:
            raise Unavailable(f"{self._name} wants a valid key in SWAYGATE_API_KEY")
        if not response.is_success:
            kind = InvalidInput if status in _CALLER_AT_FAULT else Unavailable
            raise kind(f"{self._name} answered {status}{_detail(response)}")
        try:
            return validated(shape, parse_json(response.content))
        except InvalidInput:
            raise Unavailable(f"{self._name} did not answer as Swaygate does") from None


def _attempt(http: httpx.Client, method: str, path: str, body: bytes | None) -> httpx.Response:
    try:
        response = http.request(method, path, content=body)
    except httpx.HTTPError as error:
        raise RequestFailed(f"could not be reached ({type(error).__name__})") from None
    if response.status_code in _WORTH_RETRYING:
        cause = f"answered {response.status_code}{_detail(response)}"
        raise RequestFailed(cause, wait=retry_after(response.headers))
    return response


def _detail(response: httpx.Response) -> str:
    try:
        problem: Any = response.json()
        return f": {problem['detail']:.1000}"
    except (ValueError, LookupError, TypeError):
        return ""
