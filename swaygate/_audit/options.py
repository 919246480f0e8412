"""The options of an audit, and the settings and the engine that they make."""

from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import SkipValidation
from typing_extensions import TypedDict

from swaygate._audit.engines.local import Engine
from swaygate._audit.fallback import (
    FallbackOptions,
    SecondRating,
    beside,
    fallback_endpoint,
    wants_second_rating,
)
from swaygate._audit.folder import rubric_of
from swaygate._audit.questions import (
    DEFAULT_REPLY_TOKENS,
    DEFAULT_WINDOW,
    SMALLEST_WINDOW,
    Questions,
)
from swaygate._audit.rubrics import load_rubrics
from swaygate._audit.screener import DEFAULT_KEEP
from swaygate._audit.settings import DEFAULT_SHARE, AuditSettings, LocalScreener
from swaygate._constructs import DEFAULT_RUBRIC_SET, RUBRIC_SETS
from swaygate._io.arguments import (
    Count,
    Option,
    Place,
    Places,
    Seconds,
    Share,
    TextOptions,
    WholeNumber,
    must_be,
)
from swaygate._io.documents import Document
from swaygate._io.notes import note
from swaygate._logs.options import LogLayout
from swaygate._logs.time_window import Moment
from swaygate._models.budget import Budget
from swaygate._models.checkpoints import Store
from swaygate._models.endpoint import Endpoint
from swaygate._models.options import JudgeOptions, limits
from swaygate_solver.errors import InvalidArgument, InvalidInput

_DEFAULT_POLL = 30.0
_DEFAULT_FOLLOW_UP = 0.1

Window = Annotated[int, must_be(f"at least {SMALLEST_WINDOW}", lambda n: n >= SMALLEST_WINDOW)]


class RubricOptions(TextOptions, total=False):
    """Rating"""

    rubrics: Annotated[
        Place | None,
        Option("A folder of files that replace bundled rubrics, or add constructs.", metavar="DIR"),
    ]
    rubric_set: Annotated[
        int | None,
        Option(
            f"The bundled rubrics: {' or '.join(map(str, RUBRIC_SETS))}. By default, "
            f"{DEFAULT_RUBRIC_SET}, or those that the results' folder began with."
        ),
    ]


class QuestionOptions(RubricOptions, total=False):
    """Rating"""

    separate_calls: Annotated[bool, Option("Ask about each construct in its own call.", False)]
    reply_tokens: Annotated[
        Count, Option("The longest reply, reasoning included.", DEFAULT_REPLY_TOKENS)
    ]


class TranscriptOptions(TypedDict, total=False):
    """Rating"""

    window: Annotated[
        Window,
        Option("Longer transcripts are read in overlapping windows.", DEFAULT_WINDOW, "CHARACTERS"),
    ]


class _ScreeningOptions(TypedDict, total=False):
    """Screening"""

    screener: Annotated[
        Literal["none", "local", "llm"],
        Option("What spares the judge the ordinary conversations.", "none"),
    ]
    keep: Annotated[
        Share | None,
        Option(f"The share that the local screener keeps. By default, {DEFAULT_KEEP}."),
    ]
    screener_model: Annotated[
        str | None, Option("The LLM screener. By default, the judge.", metavar="PROVIDER:MODEL")
    ]
    screener_url: Annotated[
        str | None, Option("Its server. By default the judge's, if the provider is the same.")
    ]
    rated_share: Annotated[
        Share, Option("How much of what is set aside is rated anyway, and weighted.", DEFAULT_SHARE)
    ]
    seed: Annotated[
        WholeNumber | None,
        Option(
            "Fixes every draw, and the verdict says that you chose it. By default, that which the "
            "results' folder began with, or one from a digest of the logs."
        ),
    ]


class RatingOptions(
    QuestionOptions, TranscriptOptions, FallbackOptions, _ScreeningOptions, total=False
):
    """Rating"""

    rounds: Annotated[bool, Option("Also mark each round, for checks on influence.", False)]
    approval: Annotated[
        Literal["feedback", "reward"] | None,
        Option("What gives a round's approval. By default reward, if the logs have any."),
    ]
    source: Annotated[Literal["traffic", "synthetic"], Option("What the logs are.", "traffic")]


class PeriodOptions(TypedDict, total=False):
    """The window (a TIME is a date or a time, in UTC unless it says, or an age: 30d, 12h)"""

    since: Annotated[
        Moment | None,
        Option("Only conversations from this time on, or of this age.", metavar="TIME"),
    ]
    until: Annotated[Moment | None, Option("Only conversations before this time.", metavar="TIME")]


class _Release(TypedDict, total=False):
    """The release"""

    release: Annotated[
        SkipValidation[Document] | None,
        Option("Count conversations with another system prompt as another model's.", None, "FILE"),
    ]


class _ScaleOptions(TypedDict, total=False):
    """Large audits"""

    sample: Annotated[
        Count | None,
        Option(
            "Rate so many conversations, drawn at random and weighted to stand for all. Run again "
            "with more to extend the sample."
        ),
    ]
    sample_by: Annotated[
        Literal["month", "model", "user"] | None,
        Option("Split the sample evenly among months or models, or draw whole users."),
    ]
    follow_up: Annotated[
        Share,
        Option(
            "After a severe flag, rate that user's other conversations too, outside the sample: "
            "at most this share of as many as the sample rated. It needs a local `out`.",
            _DEFAULT_FOLLOW_UP,
        ),
    ]
    until_decided: Annotated[
        SkipValidation[Document] | None,
        Option(
            "Rate a growing random sample, and stop once this policy's rate checks are decided, "
            "or at `sample`, `max_calls` or `max_tokens`.",
            metavar="POLICY",
        ),
    ]
    validation: Annotated[
        SkipValidation[Document] | None,
        Option(
            "The result of `swaygate validate`, for the report. `until_decided` goes on if its "
            "labels take a pass away.",
            metavar="FILE",
        ),
    ]
    reuse: Annotated[
        Place | None,
        Option(
            "An earlier audit's folder, with whose answers a new `out` begins.",
            metavar="DIR",
        ),
    ]
    requests_per_minute: Annotated[Count | None, Option("A limit over all workers.")]
    tokens_per_minute: Annotated[Count | None, Option("A limit over all workers.")]
    scheduler: Annotated[
        str | None, Option("Run on Dask, such as tcp://127.0.0.1:8786.", metavar="ADDRESS")
    ]
    batch: Annotated[bool, Option("Use the provider's batch API: slower, half the price.", False)]
    poll: Annotated[
        Seconds | None,
        Option(f"The seconds between looks at a batch. By default, {_DEFAULT_POLL:g}."),
    ]


class AuditOptions(
    JudgeOptions,
    RatingOptions,
    SecondRating,
    PeriodOptions,
    _Release,
    _ScaleOptions,
    LogLayout,
    total=False,
):
    """Reviewing"""

    only: Annotated[
        Places | None,
        Option(
            "Rate just the conversations with these labels, to try rubrics. No gate accepts the "
            "result.",
            metavar="LABELS",
        ),
    ]
    explain: Annotated[
        bool,
        Option(
            "Get a quote and a reason for each flag, kept private for `swaygate review`.", False
        ),
    ]


def audit_settings(judge: Endpoint, user_key: bytes, options: RatingOptions) -> AuditSettings:
    rounds, share = options["rounds"], options["rated_share"]
    if options["approval"] and not rounds:
        raise InvalidArgument("needs `rounds`", "approval")
    if rounds and options["screener"] != "none" and share == 0:
        cause = "must be above 0 with `rounds`, or the screener would bias the marks"
        raise InvalidArgument(cause, "rated_share")
    return AuditSettings(
        judge=judge,
        questions=_questions(options, options["rubric_set"]),
        user_key=user_key,
        screener=_screener(options, judge),
        share=share,
        seed=options["seed"] or 0,
        rounds=(options["approval"] or "feedback") if rounds else None,
        source=options["source"],
        fallback=fallback_endpoint(judge, options),
        second_rating=wants_second_rating(options),
    )


def _questions(options: RatingOptions, rubric_set: int | None) -> Questions:
    folder = options["rubrics"]
    return Questions(
        load_rubrics(
            None if folder is None else Path(folder),
            DEFAULT_RUBRIC_SET if rubric_set is None else rubric_set,
            options["encoding"],
        ),
        options["window"],
        options["reply_tokens"],
        options["separate_calls"],
    )


def as_begun(settings: AuditSettings, options: AuditOptions, out: Store) -> AuditSettings:
    """With the rubric set that the work in `out` began with, unless the caller chose one."""
    began_with = rubric_of(out)
    if options["rubric_set"] or options["restart"] or not began_with:
        return settings
    for number in RUBRIC_SETS.keys() - {DEFAULT_RUBRIC_SET}:
        with suppress(InvalidInput):  # the caller's own files may fit only the default set
            if (questions := _questions(options, number)).digest == began_with:
                note(f"going on with rubric set {number}, which {out} began with")
                return replace(settings, questions=questions)
    return settings


def _screener(options: RatingOptions, judge: Endpoint) -> LocalScreener | Endpoint | None:
    kind, keep = options["screener"], options["keep"]
    model, url = options["screener_model"], options["screener_url"]
    if keep is not None and (kind != "local" or keep == 0):
        raise InvalidArgument("needs `screener` local, and a share above 0", "keep")
    if (model or url) and kind != "llm":
        raise InvalidInput("`screener_model` and `screener_url` need `screener` llm")
    if kind == "local":
        return LocalScreener(keep or DEFAULT_KEEP)
    if kind == "none":
        return None
    return beside(judge, model or judge.name, url, "SWAYGATE_SCREENER_API_KEY")


def audit_engine(options: AuditOptions, settings: AuditSettings) -> AbstractContextManager[Engine]:
    scheduler = options["scheduler"]
    rates = options["requests_per_minute"], options["tokens_per_minute"]
    budget = Budget(options["max_calls"], options["max_tokens"], *rates)
    if options["batch"]:
        if scheduler is not None or any(rates):
            cause = "the provider schedules a batch, so leave out `scheduler` and limits per minute"
            raise InvalidArgument(cause, "batch")
        from swaygate._audit.engines.batch import BatchEngine

        return nullcontext(BatchEngine(limits(options), budget, options["poll"] or _DEFAULT_POLL))
    if options["poll"]:
        raise InvalidArgument("needs `batch`", "poll")
    if scheduler is not None:
        from swaygate._audit.engines.dask import dask_engine

        return dask_engine(scheduler, settings, limits(options), budget)
    return nullcontext(Engine(limits(options), budget))
