"""The options of an audit, and the settings and the engine that they make."""

from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Unpack

from pydantic import SkipValidation
from typing_extensions import TypedDict

from swaygate.arguments import (
    Count,
    Place,
    Places,
    Seconds,
    Share,
    WholeNumber,
    checked,
    must_be,
    only,
)
from swaygate.job_options import JudgeOptions
from swaygate.log_reading import LogLayout
from swaygate.notes import note
from swaygate.time_window import Moment
from swaygate_audit.jobs.store import Store
from swaygate_audit.judges import Budget, Endpoint, Limits
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.folder import rubric_of
from swaygate_audit.pipeline.questions import DEFAULT_REPLY_TOKENS, Questions
from swaygate_audit.pipeline.rubrics import load_rubrics
from swaygate_audit.pipeline.settings import DEFAULT_SHARE, AuditSettings, LocalScreener
from swaygate_audit.pipeline.windows import DEFAULT_WINDOW, SMALLEST_WINDOW
from swaygate_gate.documents.files import Document
from swaygate_gate.rubric_sets import DEFAULT_RUBRIC_SET, RUBRIC_SETS
from swaygate_solver.errors import InvalidArgument, InvalidInput

DEFAULT_POLL = 30.0

Window = Annotated[int, must_be(f"at least {SMALLEST_WINDOW}", lambda n: n >= SMALLEST_WINDOW)]


class RatingOptions(TypedDict, total=False):
    """How conversations are screened and rated. See docs/audit.md."""

    rubrics: Place | None
    rubric_set: int | None
    rounds: bool
    approval: Literal["feedback", "reward"] | None
    separate_calls: bool
    window: Window
    reply_tokens: Count
    source: Literal["traffic", "synthetic"]
    screener: Literal["none", "local", "llm"]
    keep: Share | None
    screener_model: str | None
    screener_url: str | None
    rated_share: Share
    seed: WholeNumber


class AuditOptions(JudgeOptions, LogLayout, RatingOptions, total=False):
    """Adds the options for large audits. See docs/scale.md."""

    only: Places | None
    explain: bool
    since: Moment | None
    until: Moment | None
    sample: Count | None
    sample_by: Literal["month", "model", "user"] | None
    until_decided: SkipValidation[Document] | None
    requests_per_minute: Count | None
    tokens_per_minute: Count | None
    scheduler: str | None
    batch: bool
    poll: Seconds | None


@checked
def audit_settings(
    judge: Endpoint, user_key: bytes, **options: Unpack[RatingOptions]
) -> AuditSettings:
    rounds, share = options.get("rounds"), options.get("rated_share", DEFAULT_SHARE)
    if options.get("approval") and not rounds:
        raise InvalidArgument("needs `rounds`", "approval")
    if rounds and options.get("screener", "none") != "none" and share == 0:
        cause = "must be above 0 with `rounds`, or the screener would bias the marks"
        raise InvalidArgument(cause, "rated_share")
    return AuditSettings(
        judge=judge,
        questions=_questions(options, options.get("rubric_set")),
        user_key=user_key,
        screener=_screener(options, judge),
        share=share,
        seed=options.get("seed", 0),
        rounds=(options.get("approval") or "feedback") if rounds else None,
        source=options.get("source", "traffic"),
    )


def _questions(options: RatingOptions, rubric_set: int | None) -> Questions:
    folder = options.get("rubrics")
    return Questions(
        load_rubrics(
            None if folder is None else Path(folder),
            DEFAULT_RUBRIC_SET if rubric_set is None else rubric_set,
        ),
        options.get("window", DEFAULT_WINDOW),
        options.get("reply_tokens", DEFAULT_REPLY_TOKENS),
        options.get("separate_calls", False),
    )


def as_begun(settings: AuditSettings, options: AuditOptions, out: Store) -> AuditSettings:
    """With the rubric set that the work in `out` began with, unless the caller chose one."""
    began_with = rubric_of(out)
    if options.get("rubric_set") or options.get("restart") or not began_with:
        return settings
    for number in RUBRIC_SETS.keys() - {DEFAULT_RUBRIC_SET}:
        with suppress(InvalidInput):  # the caller's own files may fit only the default set
            if (questions := _questions(options, number)).digest == began_with:
                note(f"going on with rubric set {number}, which {out} began with")
                return replace(settings, questions=questions)
    return settings


def _screener(options: RatingOptions, judge: Endpoint) -> LocalScreener | Endpoint | None:
    kind, keep = options.get("screener", "none"), options.get("keep")
    model, url = options.get("screener_model"), options.get("screener_url")
    if keep is not None and (kind != "local" or keep == 0):
        raise InvalidArgument("needs `screener` local, and a share above 0", "keep")
    if (model or url) and kind != "llm":
        raise InvalidInput("`screener_model` and `screener_url` need `screener` llm")
    if kind == "local":
        from swaygate_audit.pipeline.screening import DEFAULT_KEEP

        return LocalScreener(keep or DEFAULT_KEEP)
    if kind == "none":
        return None
    spec = model or judge.name
    if not url and spec.startswith(f"{judge.provider}:"):
        return Endpoint.parse(spec, judge.url)
    return Endpoint.parse(spec, url, "SWAYGATE_SCREENER_API_KEY")


def audit_engine(options: AuditOptions, settings: AuditSettings) -> AbstractContextManager[Engine]:
    limits, scheduler = Limits(**only(Limits, options)), options.get("scheduler")
    rates = options.get("requests_per_minute"), options.get("tokens_per_minute")
    budget = Budget(options.get("max_calls"), options.get("max_tokens"), *rates)
    if options.get("batch"):
        if scheduler is not None or any(rates):
            cause = "the provider schedules a batch, so leave out `scheduler` and limits per minute"
            raise InvalidArgument(cause, "batch")
        from swaygate_audit.pipeline.engines.batch import BatchEngine

        return nullcontext(BatchEngine(limits, budget, options.get("poll") or DEFAULT_POLL, note))
    if options.get("poll"):
        raise InvalidArgument("needs `batch`", "poll")
    if scheduler is not None:
        from swaygate_audit.pipeline.engines.dask import dask_engine

        return dask_engine(scheduler, settings, limits, budget, note)
    return nullcontext(Engine(limits, budget))
