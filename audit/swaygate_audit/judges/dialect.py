"""The fields that one server takes, where servers of the same protocol differ."""

import re
from collections.abc import Collection

import httpx

from swaygate_audit.judges.calls import Json, Request
from swaygate_audit.judges.endpoint import Endpoint

_LIMIT, _OLD_LIMIT = "max_completion_tokens", "max_tokens"
_OPTIONAL = ("temperature", "store", _LIMIT)
_OLLAMA_PORT = 11434


def is_from_ollama(response: object) -> bool:
    return isinstance(response, dict) and response.get("system_fingerprint") == "fp_ollama"


class Dialect:
    def __init__(self, endpoint: Endpoint) -> None:
        self.left_out: set[str] = set()  # fields that the server has refused
        self._endpoint, self._protocol = endpoint, endpoint.protocol
        url = httpx.URL(endpoint.url)
        self._is_openrouter = url.host.endswith("openrouter.ai")
        # Ollama reads only the old name of the reply's limit, and hosted models refuse the pair.
        self._may_be_ollama = endpoint.is_loopback or url.port == _OLLAMA_PORT

    def body(self, request: Request) -> Json:
        body = self._protocol.body(self._endpoint.model, request)
        if self._is_openrouter:  # which would cut the middle of a prompt to fit a small context
            body["plugins"] = [{"id": "context-compression", "enabled": False}]
        if _LIMIT in body and self._sends_old_limit(self.left_out):
            body[_OLD_LIMIT] = body[_LIMIT]
        for name in self.left_out - {_OLD_LIMIT}:
            if name != "temperature" or not needs_temperature(request):
                body.pop(name, None)
        return body

    def learn_from(self, response: object) -> None:
        self._may_be_ollama |= is_from_ollama(response)

    def fields(self, left_out: Collection[str]) -> set[str]:
        """The optional fields of a judge's request that was sent without `left_out`."""
        if self._endpoint.provider != "openai":
            return set()
        old_limit = {_OLD_LIMIT} if self._sends_old_limit(left_out) else set()
        return set(_OPTIONAL).difference(left_out) | old_limit

    def _sends_old_limit(self, left_out: Collection[str]) -> bool:
        return _LIMIT in left_out or (self._may_be_ollama and _OLD_LIMIT not in left_out)


def refused_fields(sent: Collection[str], complaint: str) -> set[str]:
    """The fields that an error names, of those that were sent and that we can do without."""
    named = {n for n in (*_OPTIONAL, _OLD_LIMIT) if n in sent and re.search(rf"\b{n}\b", complaint)}
    return named - {_LIMIT if _LIMIT in sent and _OLD_LIMIT in named else _OLD_LIMIT}


def needs_temperature(request: Request) -> bool:
    """A judge's 0 is only a preference. Any other temperature is part of what is measured."""
    return request.temperature is not None and (request.schema is None or request.temperature > 0)
