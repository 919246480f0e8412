"""Which headers cross the guard. None is dropped unseen.

Gateways read headers to pick a target or to recall a session, and providers read them to turn on a
filter. So one that is unknown can be neither passed nor dropped, and the call is refused. Those
that were meant for the guard's own address stay with it, and the answer names them.
"""

import hmac
import os
import re
from collections.abc import Collection, Iterable
from typing import Final, NamedTuple

from swaygate_service.web.telemetry import log
from swaygate_solver.errors import InvalidInput

Headers = list[tuple[bytes, bytes]]


def _names(listed: str) -> re.Pattern[str]:
    return re.compile("|".join(listed.replace("*", ".*").split()))


_PASSED: Final = _names(
    # Credentials, and the providers' own settings.
    "authorization api-key x-api-key ocp-apim-subscription-key x-goog-api-key x-litellm-api-key "
    "helicone-auth cf-aig-authorization anthropic-* openai-* x-amzn-bedrock-* x-policy-id "
    "x-goog-user-project idempotency-key "
    # What a client says of itself.
    "accept accept-charset accept-language cache-control pragma priority user-agent http-referer "
    "x-title x-openrouter-title x-app x-stainless-* x-ms-useragent x-goog-api-client sec-fetch-* "
    # Tracing.
    "traceparent tracestate baggage b3 x-b3-* sentry-trace newrelic x-newrelic-* x-datadog-* "
    "x-amzn-trace-id x-cloud-trace-context uber-trace-id request-id request-context x-request-id "
    "x-correlation-id x-client-request-id x-ms-client-request-id x-ms-return-client-request-id"
)
_RECALLS: Final = re.compile("session|thread|conversation|agentcore")  # even in a known family
# A load balancer or a browser adds these. They would tell the provider of the operator's network.
_WITHHELD: Final = _names(
    "cookie proxy-* forwarded via x-forwarded-* x-original-* x-real-ip x-scheme x-envoy-* l5d-* "
    "x-request-start cdn-loop cf-connecting-ip cf-ipcountry cf-ray cf-visitor true-client-ip "
    "fly-* origin referer dnt sec-ch-* sec-gpc swaygate-*"
)
_PER_HOP: Final = (
    "accept-encoding connection content-encoding content-length expect host http2-settings "
    "keep-alive te trailer transfer-encoding upgrade"
)
SET_BY_GUARD: Final = frozenset(f"{_PER_HOP} content-type".split())
_ANSWERED_BY_GUARD: Final = frozenset(f"{_PER_HOP} date server".split())
# These speak of the provider's address, and a client would take them for the guard's.
_NOT_RETURNED: Final = _names("set-cookie alt-svc proxy-* access-control-* swaygate-*")
_OWN_KEYS: Final = ("SWAYGATE_API_KEY", "SWAYGATE_USER_KEY")
_SHOWN: Final = re.compile(r"[\w.-]{1,64}", re.ASCII)
_MOST_REPORTED: Final = 100


class Crossing(NamedTuple):
    passed: list[tuple[str, str]]
    withheld: list[str]


class HeaderRules:
    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = set(map(str.lower, allowed))
        self._own_keys = [os.fsencode(key) for n in _OWN_KEYS if (key := os.getenv(n, "").strip())]
        self._reported: set[str] = set()

    def crossing(self, offered: Iterable[tuple[str, str]]) -> Crossing:
        """A request's headers, as Starlette gives them: in lower case and Latin-1."""
        passed, withheld, unknown = [], [], []
        for name, value in offered:
            if name in SET_BY_GUARD:
                continue
            if name in self._allowed or (_PASSED.fullmatch(name) and not _RECALLS.search(name)):
                passed.append((name, self._checked(name, value.encode("latin-1"))))
            elif _WITHHELD.fullmatch(name):
                withheld.append(name)
            else:
                unknown.append(name if _SHOWN.fullmatch(name) else "a header")
        if unknown:
            raise InvalidInput(
                "the guard refuses a header that it does not know, as one could bring history back "
                "past a reset. Leave it out, or pass it with `swaygate guard --allow-header`",
                ", ".join(dict.fromkeys(unknown)),
            )
        return Crossing(passed, withheld)

    def _checked(self, name: str, value: bytes) -> str:
        for key in self._own_keys:
            if any(hmac.compare_digest(word, key) for word in value.split()):
                cause = "holds Swaygate's own key, which must not go upstream. Send the provider's"
                raise InvalidInput(cause, name)
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise InvalidInput("this header is neither ASCII nor UTF-8", name) from None

    def returned(self, crossing: Crossing, answered: Iterable[tuple[bytes, bytes]]) -> Headers:
        """The upstream's headers for the caller, and one that names all that did not cross."""
        withheld, headers = list(crossing.withheld), []
        for spelt, value in answered:
            name = spelt.lower().decode("latin-1")
            if _NOT_RETURNED.fullmatch(name):
                withheld.append(name)
            elif name not in _ANSWERED_BY_GUARD:
                headers.append((spelt.lower(), value))
        if names := sorted(set(filter(_SHOWN.fullmatch, withheld))):
            headers.append((b"swaygate-withheld", ", ".join(names).encode()))
        for name in names:
            if name not in self._reported and len(self._reported) < _MOST_REPORTED:
                self._reported.add(name)
                log.warning("a header does not cross the guard", extra={"fields": {"name": name}})
        return headers
