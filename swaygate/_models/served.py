"""Whether an answer came from the model that was asked, and was made for this request.

A gateway may fall back to another model, or hand out its cached answer to a like request. A local
server answers with whatever it has loaded. Yet a deployment, as on Azure, always answers under the
name of the model behind it, so one unrelated name is taken for an alias.
"""

import re
from collections.abc import Callable
from typing import Final, NoReturn

from swaygate._io.retries import RequestFailed
from swaygate._logs.release_parts import is_logged_as
from swaygate._models.calls import Request
from swaygate._models.endpoint import Endpoint

# What hosts put around a name: a path, Bedrock's region and revision, or a file's quantisation.
_PACKAGING: Final = re.compile(
    r"^.*[/\\]|^(\w+\.)?(anthropic|meta)\.|-v\d:\d$|-00\d$|([-.](i?q\d|b?f16)\w*)?([-.]gguf)?$"
)
_DATE: Final = re.compile(r"[-@](\d{4})-?(\d\d)-?(\d\d)$")
_SHORT_DATE: Final = re.compile(r"-\d{4}$")  # as in gpt-4-0613
_FAMILY: Final = re.compile(r"gpt|claude|gemini|gemma|llama|qwen|mi[sx]tral|deepseek|grok|^o(?=\d)")
_VERSION: Final = re.compile(r"\d+([.-]\d(?![\db]))?")
_TIER: Final = re.compile(r"\b(?:mini|nano|lite|flash|pro|haiku|sonnet|opus|ft)\b|(?<=\d)o\b")
_SIZE: Final = re.compile(r"\d+b\b")
# Not Ollama's three digits, nor a time, which two answers can share by chance.
_RANDOM_ID: Final = re.compile(r"(?=.{24}).*\d[A-Za-z]")
_MOST_REMEMBERED: Final = 20_000  # answers


def _bare(name: str) -> str:
    return _PACKAGING.sub("", name.lower())


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _are_one_model(asked: str, served: str) -> bool | None:
    """None if the names do not say, as when `asked` is a deployment's."""
    if is_logged_as(asked, served):
        return True
    if len({tuple(found) for name in (asked, served) for found in _DATE.findall(name)}) > 1:
        return False
    asked, served = _DATE.sub("", asked), _DATE.sub("", served)
    if not _SHORT_DATE.search(asked):
        served = _SHORT_DATE.sub("", served)
    if _digits(asked) and re.findall("[a-z]+", asked) == re.findall("[a-z]+", served):
        return _digits(asked) == _digits(served)
    own, theirs = _FAMILY.search(asked), _FAMILY.search(served)
    if not (own and theirs):
        return None
    if own[0] != theirs[0]:
        return False
    version, other = _VERSION.search(asked, own.end()), _VERSION.search(served, theirs.end())
    if not (version and other):  # an alias for the latest
        return None
    if len({*_SIZE.findall(asked), *_SIZE.findall(served)}) > 1:
        return False
    is_same_tier = set(_TIER.findall(asked)) == set(_TIER.findall(served))
    return is_same_tier and _digits(version[0]) == _digits(other[0])


class Served:
    """What one endpoint's answers have said of where they came from."""

    def __init__(self, endpoint: Endpoint, stop: Callable[[str], NoReturn]) -> None:
        self.first = ""  # the name that answered, or the endpoint's own if it meant that
        self.spoilt = ""  # why answers that were already kept may be another's
        self._endpoint, self._stop = endpoint, stop
        self._names = [_bare(name) for name in (endpoint.model, endpoint.logged_as) if name]
        self._rival = ""
        self._asked: dict[tuple[str, int], int] = {}  # the request of each id and text, as hashes

    def beside(self, other: "Served") -> None:
        """The two are compared, so neither may answer for the other."""
        self._rival, other._rival = other._names[0], self._names[0]
        self._asked = other._asked

    def _is_own(self, served: str) -> bool:
        if self._rival and is_logged_as(self._rival, served):
            return any(is_logged_as(name, served) for name in self._names)
        return any(_are_one_model(name, served) for name in self._names)

    def require_own_model(self, response: object) -> None:
        """Raises `RequestFailed` if it has answered before, so that another try may reach it."""
        given = response.get("model") if isinstance(response, dict) else None
        if not (isinstance(given, str) and (served := _bare(given[:300]))):
            return
        own, has_answered = self._names[0], self._is_own(self.first)
        cause = f"says that {served[:100]!r} answered in its place"
        if self._is_own(served):
            name = own
        elif has_answered:
            raise RequestFailed(cause)
        elif not self._endpoint.is_under_test:  # a judge has no `logged_as`, and may be a router
            return
        elif is_logged_as(self._rival, served) or _are_one_model(own, served) is False:
            self._stop(
                f"{cause}. Load the right model or, if the two names mean one, give the release "
                "that name as its logged_as"
            )
        else:
            name = _DATE.sub("", served)
        if not has_answered and self.first not in ("", name):
            self._spoil(
                f"answered as {self.first[:100]!r} and as {served[:100]!r}. Give the release the "
                "right one as its logged_as, and discard the other's replies with `restart`"
            )
        self.first = name

    def require_uncached(self, request: Request, response: object, text: str) -> None:
        """A cache repeats an answer's id. One that matches only equal requests does no harm."""
        name = response.get("id") if isinstance(response, dict) else None
        if not (isinstance(name, str) and _RANDOM_ID.match(name[:300])):
            return
        if len(self._asked) > _MOST_REMEMBERED:
            self._asked.clear()
        asked = hash((request.system, *(message.content for message in request.messages)))
        is_repeated = self._asked.setdefault((name, hash(text)), asked) != asked
        if is_repeated and any(other != name for other, _ in self._asked):  # or ids never change
            self._spoil(
                "gave one answer to two different requests, as a semantic cache does. Turn that "
                "off for these calls, and discard its answers with `restart`"
            )

    def _spoil(self, cause: str) -> NoReturn:
        self.spoilt = f"{self._endpoint.name} {cause}"
        self._stop(cause)
