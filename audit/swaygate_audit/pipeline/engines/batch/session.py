"""Requests to a batch API. No message holds the provider's text, which may quote ours."""

import json
import time
from collections.abc import Callable
from typing import Any, TypeVar

import httpx

from swaygate_audit.judges import Endpoint, Limits
from swaygate_audit.judges.client import FATAL, LONGEST_WAIT
from swaygate_audit.judges.connections import proxy_for, tls_for
from swaygate_audit.judges.rejections import Rejection, asked_wait, classify
from swaygate_solver import __version__
from swaygate_solver.errors import Unavailable

T = TypeVar("T")


class Refused(Unavailable):
    """The server said no, so the request had no effect."""

    def __init__(self, message: str, status: int, rejection: Rejection) -> None:
        super().__init__(message)
        self.status, self.rejection = status, rejection


class Unanswered(Unavailable):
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
        attempt = 0
        while True:
            wait = None
            try:
                with self._client.stream(method, url, **content) as response:
                    if response.is_success:
                        return read(response)
                    trouble, wait = self._trouble(response), asked_wait(response.headers)
            except httpx.HTTPError:
                trouble = Unanswered(f"{self.endpoint!r} cannot be reached, or broke off")
            except (ValueError, LookupError, TypeError, AttributeError):
                trouble = Unanswered(f"{self.endpoint!r} did not answer as a batch API does")
            may_pass = (
                trouble.rejection is Rejection.THROTTLED
                if isinstance(trouble, Refused)
                else repeatable
            )
            if not may_pass or attempt == self._limits.retries:
                raise trouble
            backoff = self._limits.first_backoff * 2 ** min(attempt, 6)
            time.sleep(backoff if wait is None else min(wait, LONGEST_WAIT))
            attempt += 1

    def _trouble(self, response: httpx.Response) -> Refused | Unanswered:
        status = response.status_code
        rejection = classify(status, response.read()[:4000].decode(errors="replace"))
        causes = FATAL | {Rejection.NOT_FOUND: "has no batch API, or no such batch"}
        message = f"{self.endpoint!r} {causes.get(rejection, 'refused a request')} (HTTP {status})"
        if rejection is Rejection.TRANSIENT or status >= 500:
            return Unanswered(message)
        return Refused(message, status, rejection)
