"""The options of every function that calls a language model."""

import os
from pathlib import Path
from typing import Annotated

from typing_extensions import TypedDict

from swaygate.arguments import Count, Place, Seconds, WholeNumber, must_be, only
from swaygate_audit.fileio import is_url
from swaygate_audit.judges import Budget, Endpoint, Limits, ModelClient
from swaygate_solver.errors import InvalidArgument

INSIDE_THE_LOGS = "must be outside the logs, or results would be read as logs"


class JudgeOptions(TypedDict, total=False):
    """Each is the flag of the same name in `swaygate audit --help`, and has its default."""

    judge: str | None  # "openai:MODEL" or "anthropic:MODEL"; or else SWAYGATE_JUDGE
    judge_url: str | None  # or else SWAYGATE_JUDGE_URL
    concurrency: Annotated[Count, must_be("at most 1000", lambda n: n <= 1000)]
    timeout: Seconds
    retries: WholeNumber
    max_calls: WholeNumber | None
    max_tokens: WholeNumber | None
    restart: bool


def named_judge(options: JudgeOptions) -> str | None:
    return options.get("judge") or os.environ.get("SWAYGATE_JUDGE")


def judge_endpoint(options: JudgeOptions) -> Endpoint:
    if not (spec := named_judge(options)):
        raise InvalidArgument("name the judge as openai:MODEL or anthropic:MODEL", "judge")
    return Endpoint.parse(spec, options.get("judge_url") or os.environ.get("SWAYGATE_JUDGE_URL"))


def clients(options: JudgeOptions, *endpoints: Endpoint) -> list[ModelClient]:
    """One for each endpoint. They share a budget."""
    budget = Budget(options.get("max_calls"), options.get("max_tokens"))
    return [
        ModelClient(endpoint, Limits(**only(Limits, options)), budget) for endpoint in endpoints
    ]


def local_folder(out: Place | None) -> Path:
    if not out or is_url(str(out)) or Path(out).is_file():
        raise InvalidArgument("name a local folder for the results", "out")
    return Path(out)


def require_outside(result: Path, logs: list[str]) -> None:
    if any(
        result.resolve().is_relative_to(Path(p.removeprefix("file://")).resolve()) for p in logs
    ):
        raise InvalidArgument(INSIDE_THE_LOGS, "out")
