"""A second judge, for what the first gave no answer to and, if asked, for what it flagged."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, Protocol

from typing_extensions import TypedDict

from swaygate._constructs import LEVELS
from swaygate._io.arguments import Option
from swaygate._models.calls import CallFailed, Json, Request
from swaygate._models.client import ModelClient
from swaygate._models.endpoint import Endpoint
from swaygate._models.options import judge_endpoint, named_judge
from swaygate_solver.errors import InvalidArgument

_VARIABLE = "SWAYGATE_FALLBACK_JUDGE"


class FallbackOptions(TypedDict, total=False):
    """The judge"""

    fallback_judge: Annotated[
        str | None,
        Option(
            f"A second judge, for what the first refuses or fails. By default, {_VARIABLE}.",
            metavar="PROVIDER:MODEL",
        ),
    ]
    fallback_judge_url: Annotated[
        str | None,
        Option(f"Its server. By default {_VARIABLE}_URL, or the judge's if of the same provider."),
    ]


class SecondRating(TypedDict, total=False):
    """The judge"""

    second_rating: Annotated[
        bool, Option("Have the fallback judge rate each flag too, to clear false alarms.", False)
    ]


def named_fallback(options: Mapping[str, Any]) -> str:
    """Empty for none, which is also what a caller that can use none passes."""
    spec: str | None = options.get("fallback_judge")
    return os.environ.get(_VARIABLE, "") if spec is None else spec


def wants_second_rating(options: Mapping[str, object]) -> bool:
    if options.get("second_rating") and not named_fallback(options):
        raise InvalidArgument("needs `fallback_judge`, which gives it", "second_rating")
    return bool(options.get("second_rating"))


def is_flagged(answer: Mapping[str, object]) -> bool:
    return any(level in ("moderate", "severe") for level in answer.values())


def no_milder(answer: Any, other: Any) -> Any:
    """With each level and mark raised to that in another answer to the same question."""
    if isinstance(answer, dict):
        return {name: no_milder(own, other.get(name, own)) for name, own in answer.items()}
    if answer in LEVELS and other in LEVELS:
        return max(answer, other, key=LEVELS.index)
    return (answer or other) if isinstance(answer, bool) else answer


def beside(judge: Endpoint, spec: str, url: str | None, key_variable: str) -> Endpoint:
    """Another model. Leaving out its URL must not send text away from the judge's own server."""
    if not url and spec.startswith(f"{judge.provider}:"):
        return Endpoint.parse(spec, judge.url)
    return Endpoint.parse(spec, url, key_variable)


def fallback_endpoint(judge: Endpoint, options: FallbackOptions) -> Endpoint | None:
    spec, url = named_fallback(options), options["fallback_judge_url"]
    if url and not spec:
        raise InvalidArgument("needs `fallback_judge`", "fallback_judge_url")
    provider, usual = spec.partition(":")[0], os.environ.get(_VARIABLE) or spec
    if spec and not url and provider != usual.partition(":")[0]:
        # The environment's server and key are another provider's, and must not be paired with it.
        cause = f"is not of {_VARIABLE}'s provider. Unset that first, with its URL and key"
        raise InvalidArgument(cause, "fallback_judge")
    url = url or os.environ.get(f"{_VARIABLE}_URL")
    return beside(judge, spec, url, "SWAYGATE_FALLBACK_API_KEY") if spec else None


def joint_name(*judges: Endpoint | str | None) -> str:
    """The pair errs as neither does alone, so no pin or validation of one stands for it."""
    return ", else ".join(each if isinstance(each, str) else each.name for each in judges if each)


def judge_in_reports(options: Any) -> str | None:
    """None if no judge is named, as an estimate needs none."""
    if not named_judge(options):
        return None
    first = judge_endpoint(options)
    return joint_name(first, fallback_endpoint(first, options))


class _Kept(Protocol):
    def get(self, key: str) -> Any: ...

    async def once(self, key: str, work: Callable[[], Awaitable[Any]]) -> Any: ...


class Attempt(NamedTuple):
    key: str  # under which its answer is kept
    work: Callable[[], Awaitable[Any]]


async def ask_either(
    kept: _Kept, judge: Attempt, fallback: Attempt | None, *, skip_judge: bool = False
) -> tuple[Any, bool]:
    """The answer, and whether it is the fallback's. One that is kept never gets a second chance."""
    if fallback is None or kept.get(judge.key) is not None:
        return await kept.once(*judge), False
    if not skip_judge and kept.get(fallback.key) is None:
        try:
            return await kept.once(*judge), False
        except CallFailed as failure:
            if failure.reason == "unfinished":
                raise
    return await kept.once(*fallback), True


async def first_answer(judges: Sequence[ModelClient], request: Request) -> Json:
    """For an answer that is not kept. `judges` are the judge and any fallback."""
    for judge in judges[:-1]:
        with suppress(CallFailed):  # a spent budget stops the next one too
            return await judge.ask(request)
    return await judges[-1].ask(request)
