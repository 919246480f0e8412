"""The options of every function that calls a language model."""

import os
from pathlib import Path
from typing import Annotated

from typing_extensions import TypedDict

from swaygate._io.arguments import Count, Option, Place, Seconds, WholeNumber, must_be
from swaygate._io.storage import is_url
from swaygate._models.budget import Budget
from swaygate._models.client import Limits, ModelClient
from swaygate._models.endpoint import Endpoint
from swaygate_solver.errors import InvalidArgument

INSIDE_THE_LOGS = "must be outside the logs, or results would be read as logs"
_USUAL = Limits()


class JudgeOptions(TypedDict, total=False):
    """The judge"""

    judge: Annotated[
        str | None,
        Option(
            "openai:MODEL or anthropic:MODEL. By default, SWAYGATE_JUDGE. Any model's name may end "
            'in ",effort=low". Headers come from SWAYGATE_JUDGE_HEADERS, a "Name: value" a line.',
            metavar="PROVIDER:MODEL",
        ),
    ]
    judge_url: Annotated[
        str | None,
        Option("A base such as http://127.0.0.1:8080/v1. By default, SWAYGATE_JUDGE_URL."),
    ]
    concurrency: Annotated[
        Count,
        must_be("at most 1000", lambda n: n <= 1000),
        Option("The most requests in flight. There are fewer while throttled.", _USUAL.concurrency),
    ]
    timeout: Annotated[
        Seconds,
        Option("The seconds to wait for a reply, which is then tried once more.", _USUAL.timeout),
    ]
    retries: Annotated[WholeNumber, Option("Further tries after a server error.", _USUAL.retries)]
    max_calls: Annotated[
        WholeNumber | None, Option("Stop this run after so many requests, retries included.")
    ]
    max_tokens: Annotated[
        WholeNumber | None, Option("Stop this run before it uses more tokens, read and written.")
    ]
    restart: Annotated[bool, Option("Discard the checkpoints in `out`, and begin again.", False)]


def named_judge(options: JudgeOptions) -> str | None:
    return options["judge"] or os.environ.get("SWAYGATE_JUDGE")


def judge_endpoint(options: JudgeOptions) -> Endpoint:
    if not (spec := named_judge(options)):
        raise InvalidArgument("name the judge as openai:MODEL or anthropic:MODEL", "judge")
    usual = os.environ.get("SWAYGATE_JUDGE") or spec
    is_another = spec.partition(":")[0] != usual.partition(":")[0]
    has_own = any(os.environ.get(f"SWAYGATE_JUDGE_{name}") for name in ("API_KEY", "HEADERS"))
    if is_another and has_own and not options["judge_url"]:  # they would go to another vendor
        cause = "is not of SWAYGATE_JUDGE's provider. Unset that first, with its key and headers"
        raise InvalidArgument(cause, "judge")
    return Endpoint.parse(spec, options["judge_url"] or os.environ.get("SWAYGATE_JUDGE_URL"))


def limits(options: JudgeOptions) -> Limits:
    return Limits(options["concurrency"], options["timeout"], options["retries"])


def clients(options: JudgeOptions, *endpoints: Endpoint) -> list[ModelClient]:
    """One for each endpoint. They share a budget."""
    budget = Budget(options["max_calls"], options["max_tokens"])
    return [ModelClient(endpoint, limits(options), budget) for endpoint in endpoints]


def local_folder(out: Place | None) -> Path:
    if not out or is_url(str(out)) or Path(out).is_file():
        raise InvalidArgument("name a local folder for the results", "out")
    return Path(out)


def require_outside(result: Path, logs: list[str]) -> None:
    if any(
        result.resolve().is_relative_to(Path(p.removeprefix("file://")).resolve()) for p in logs
    ):
        raise InvalidArgument(INSIDE_THE_LOGS, "out")
