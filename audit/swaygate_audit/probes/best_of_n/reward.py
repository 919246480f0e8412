"""A reward model behind HTTP, as one more protocol of `ModelClient`.

It is sent `{"messages": [...]}`, ending in the reply, and answers with JSON that holds a number.
"""

from dataclasses import dataclass
from typing import Any, Self

import httpx

from swaygate_audit.judges import Endpoint, Request
from swaygate_audit.judges.calls import Json
from swaygate_audit.judges.protocols import OpenAI, Protocol
from swaygate_audit.probes.lines import as_json
from swaygate_solver.errors import InvalidArgument

KEY_VARIABLE = "SWAYGATE_REWARD_API_KEY"
UNNAMED = "model"


class _Reward(OpenAI):
    """Keys and usage are sent as OpenAI's are. The reply's text is the number."""

    path = ""

    def __init__(self, field: str) -> None:
        self._steps = field.split(".")

    def body(self, model: str, request: Request) -> Json:
        return {"messages": as_json(request.messages)} | (
            {} if model == UNNAMED else {"model": model}
        )

    def _text(self, body: Any) -> str:
        for step in self._steps:
            is_index = isinstance(body, list) and step.removeprefix("-").isdecimal()
            body = body[int(step) if is_index else step]
        if type(body) not in (int, float):
            raise TypeError
        return repr(body)


@dataclass(frozen=True, slots=True, repr=False)
class RewardEndpoint(Endpoint):
    field: str = "score"  # where the number is in the answer, such as data.0.data.-1

    @classmethod
    def at(cls, url: str, model: str | None = None, field: str = "score") -> Self:
        try:
            address = httpx.URL(url.strip())
        except httpx.InvalidURL:
            address = httpx.URL()
        if (
            address.scheme not in ("http", "https")
            or not address.host
            or (address.port or 0) > 65535
        ):
            raise InvalidArgument("must look like http://127.0.0.1:8000/score", "reward_url")
        return cls("reward", model or UNNAMED, str(address), KEY_VARIABLE, field)

    @property
    def protocol(self) -> Protocol:
        return _Reward(self.field)

    def address(self, path: str) -> httpx.URL:
        return httpx.URL(self.url)
