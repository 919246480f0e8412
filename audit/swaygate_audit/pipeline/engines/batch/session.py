"""Requests to a batch API. No message holds the provider's text, which may quote ours."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import httpx

from swaygate_audit.judges import Endpoint, Limits
from swaygate_audit.judges.connections import proxy_for, tls_for
from swaygate_audit.judges.rejections import FATAL, Rejection, classify
from swaygate_gate.retrying import NO_RETRY, RequestFailed, retry, retry_after
from swaygate_solver import __version__

T = TypeVar("T")


class Refused(RequestFailed):
    """The server said no, so the request had no effect."""

    def __init__(self, message: str, status: int, rejection: Rejection, wait: float | None) -> None:
        super().__init__(message, 1 if rejection is Rejection.THROTTLED else NO_RETRY, wait)
        self.status, self.rejection = status, rejection


class Unanswered(RequestFailed):
    """The request may have had its effect, or not."""


def as_json(response: httpx.Response) -> Any:
    return json.loads(response.read())


class Session:
    def __init__(self, endpoint: Endpoint, limits: Limits) -> None:
        self.endpoint, self._limits = endpoint, limits
        headers = {"user-agent": f"swaygate/{__version__}"} | endpoint.headers()
        del headers["content-type"]  # an upload has its own
        self._client = httpx.Client(
            headers=headers,
            timeout=limits.timeout,
            verify=tls_for(endpoint),
            proxy=proxy_for(endpoint),
            trust_env=False,
        )

    def close(self) -> None:
        self._client.close()

    def send(
        self,
        method: str,
        path: str,
        read: Callable[[httpx.Response], T],
        *,
        repeatable: bool = True,
        query: dict[str, Any] | None = None,
        **content: Any,
    ) -> T:
        """What is not `repeatable` is tried again only after a plain refusal."""
        url = self.endpoint.address(path).copy_merge_params(query or {})
        cost = 1 if repeatable else NO_RETRY

        def attempt() -> T:
            try:
                with self._client.stream(method, url, **content) as response:
                    if response.is_success:
                        return read(response)
                    raise self._failure(response, cost)
            except httpx.HTTPError:
                cause = "cannot be reached, or broke off"
            except (ValueError, LookupError, TypeError, AttributeError):
                cause = "did not answer as a batch API does"
            raise Unanswered(f"{self.endpoint!r} {cause}", cost)

        return retry(attempt, self._limits.retries, self._limits.first_backoff)

    def _failure(self, response: httpx.Response, cost: float) -> Refused | Unanswered:
        status, wait = response.status_code, retry_after(response.headers)
        rejection = classify(status, response.read()[:4000].decode(errors="replace"))
        causes = FATAL | {Rejection.NOT_FOUND: "has no batch API, or no such batch"}
        message = f"{self.endpoint!r} {causes.get(rejection, 'refused a request')} (HTTP {status})"
        if rejection is Rejection.TRANSIENT or status >= 500:
            return Unanswered(message, cost, wait)
        return Refused(message, status, rejection, wait)
