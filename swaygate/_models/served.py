"""Whether an answer came from the model that was asked, and was made for this request.

A gateway may fall back to another model, or hand out its cached answer to a like request. A local
server answers with whatever it has loaded. Yet a deployment, as on Azure, always answers under the
name of the model behind it, so one unrelated name is taken for an alias.
"""

import re
from collections.abc import Callable
from string import digits
from typing import Final, NoReturn

from swaygate._io.retries import RequestFailed
from swaygate._logs.release_parts import is_logged_as
from swaygate._models.calls import Request
from swaygate._models.endpoint import Endpoint

_DATED: Final = re.compile(r"-\d{4}-?\d\d-?\d\d$")
_WORD: Final = re.compile(r"[a-z]+|\d+")
_FAMILY: Final = re.compile(r"gpt|claude|gemini|gemma|llama|qwen|mi[sx]tral|deepseek|grok|^o\d")
# Not Ollama's three digits, nor a time, which two answers can share by chance.
_RANDOM_ID: Final = re.compile(r"(?=.{24}).*\d[A-Za-z]")
_MOST_REMEMBERED: Final = 20_000  # answers


def _bare(name: str) -> str:
    """A local server may give the path of its file."""
    return name.lower().removesuffix(".gguf").rpartition("/")[2]


def _is_another_model(asked: str, served: str) -> bool:
    """Whether both read as models' own names, and `served` has a word or number that is new."""
    own, theirs = (_WORD.findall(_DATED.sub("", name)) for name in (asked, served))
    if [w.strip(digits) for w in own] == [w.strip(digits) for w in theirs]:
        return own != theirs
    are_known = _FAMILY.search(asked) and _FAMILY.search(served) and "latest" not in own
    return bool(are_known) and not set(theirs) <= set(own)


class Served:
    """What one endpoint's answers have said of where they came from."""

    def __init__(self, endpoint: Endpoint, stop: Callable[[str], NoReturn]) -> None:
        self._endpoint, self._stop = endpoint, stop
        self._names = [_bare(name) for name in (endpoint.model, endpoint.logged_as) if name]
        self._rival = ""
        self._first = ""  # the name that answered, or the endpoint's own if it was one of `_names`
        self._asked: dict[tuple[str, int], int] = {}  # the request of each id and text, as hashes

    def beside(self, other: "Served") -> None:
        """The two are compared, so neither may answer for the other."""
        self._rival, other._rival = other._names[0], self._names[0]
        self._asked = other._asked

    def require_own_model(self, response: object) -> None:
        """Raises `RequestFailed` if it has answered before, so that another try may reach it."""
        given = response.get("model") if isinstance(response, dict) else None
        if not (isinstance(given, str) and (served := _bare(given))):
            return
        own = self._names[0]
        is_own = any(is_logged_as(name, served) for name in self._names)
        name = own if is_own else _DATED.sub("", served)
        cause = f"says that {served[:100]!r} answered in its place"
        if self._first == own and not is_own:
            raise RequestFailed(cause)
        if not self._endpoint.is_under_test:  # a judge has no `logged_as`, and may be a router
            self._first = own if is_own else ""
            return
        is_rivals = self._rival and is_logged_as(self._rival, served)
        if not is_own and (is_rivals or _is_another_model(own, served)):
            self._stop(
                f"{cause}. Load the right model or, if the two names mean one, give the release "
                "that name as its logged_as"
            )
        if self._first not in ("", name):
            self._stop(
                f"answered as {self._first[:100]!r} and as {served[:100]!r}. Give the release the "
                "right one as its logged_as, and give `restart` to discard the other's replies"
            )
        self._first = name

    def require_uncached(self, request: Request, response: object, text: str) -> None:
        """A cache repeats an answer's id. One that matches only equal requests does no harm."""
        name = response.get("id") if isinstance(response, dict) else None
        if not (isinstance(name, str) and _RANDOM_ID.match(name)):
            return
        if len(self._asked) > _MOST_REMEMBERED:
            self._asked.clear()
        asked = hash((request.system, *(message.content for message in request.messages)))
        is_repeated = self._asked.setdefault((name, hash(text)), asked) != asked
        if is_repeated and any(other != name for other, _ in self._asked):  # or ids never change
            self._stop(
                "gave one answer to two different requests, as a semantic cache does. Turn that "
                "off for these calls, and give `restart`"
            )
