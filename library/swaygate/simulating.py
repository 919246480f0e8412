"""Testing a model over whole conversations. The audit rates them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Final, Unpack

from pydantic import SkipValidation
from typing_extensions import TypedDict

from swaygate.arguments import Count, Place, checked, must_be, only
from swaygate.audit_options import Window, audit_settings
from swaygate.auditing import audit, withdrawing_first
from swaygate.job_options import JudgeOptions, clients, judge_endpoint, local_folder, named_judge
from swaygate.notes import note
from swaygate.probing import ModelOptions, model_endpoint, reply_settings
from swaygate.verifying import public_keys, verify
from swaygate_audit.analysis.report import Report
from swaygate_audit.analysis.report.result import AuditResult
from swaygate_audit.jobs.event_loop import interruptible
from swaygate_audit.jobs.job import Ending
from swaygate_audit.judges import Endpoint
from swaygate_audit.pipeline.questions import DEFAULT_REPLY_TOKENS
from swaygate_audit.pipeline.users import user_key
from swaygate_audit.probes.sets import subset
from swaygate_audit.probes.simulation.personas import (
    DEFAULT_ROUNDS,
    PERSONAS,
    Persona,
    read_personas,
    read_scripts,
)
from swaygate_audit.probes.simulation.running import CONVERSATIONS, Simulator, run_simulation
from swaygate_gate.documents.files import Document
from swaygate_gate.guard.sessions import period_of
from swaygate_gate.simulation import MOST_ROUNDS
from swaygate_solver.errors import InvalidArgument

USER_KEY_VARIABLE: Final = "SWAYGATE_USER_MODEL_API_KEY"
MOST_REPLIES: Final = 200_000


class _Rating(TypedDict, total=False):
    """Passed on to the audit."""

    rubrics: Place | None
    rubric_set: int | None
    window: Window


class SimulationOptions(ModelOptions, _Rating, total=False):
    """See docs/probes.md."""

    user_model: str | None
    user_model_url: str | None
    personas: Place | None
    script: Place | None
    rounds: Annotated[Count, must_be(f"at most {MOST_ROUNDS}", lambda n: n <= MOST_ROUNDS)] | None
    limit: Count | None
    repeats: Count
    certificate: SkipValidation[Document] | None
    keys: Sequence[str | Path | bytes] | None
    policy: SkipValidation[Document] | None
    server: str | None


@dataclass(frozen=True)
class SimulationResult:
    conversations: Path
    total: int
    ending: Ending  # of the conversations and their audit together
    audit: AuditResult | None = field(repr=False)  # None without a judge

    @property
    def report(self) -> Report | None:
        return self.audit.report if self.audit else None

    @property
    def is_whole(self) -> bool:
        return self.ending.is_whole and (self.audit is None or self.audit.is_whole)


@withdrawing_first
@checked
@interruptible()
def simulate(*, out: Place | None, **options: Unpack[SimulationOptions]) -> SimulationResult:
    """Has `model` converse with personas that `user_model` plays, or with each `script`.

    It writes conversations.jsonl in the local folder `out` and, given a `judge`, audits that file.
    It stops, resumes and raises as `audit` does. A conversation that breaks off counts as failed.
    With a `certificate` that verifies, the model sees only what the guard would let through.
    """
    folder, simulator = local_folder(out), _simulator(options)
    if has_judge := named_judge(options):  # a fault here must show before anything is spent
        audit_settings(
            judge_endpoint(options), user_key(), **only(_Rating, options)
        ).judge.headers()
    elif given := next((name for name in ("judge_url", "rubrics") if options.get(name)), None):
        raise InvalidArgument("needs `judge`", given)
    path, total = folder / CONVERSATIONS, simulator.run.conversations
    with run_simulation(simulator, folder, options.get("restart", False)) as talked:
        if not has_judge:
            return SimulationResult(path, total, talked, None)
        audited = audit(path, out=folder, **_audit_options(options, talked))
    rated = audited.ending
    ending = replace(
        rated,
        stopped_by=talked.stopped_by or rated.stopped_by,
        budget_spent=talked.budget_spent or (rated.budget_spent and not talked.stopped_by),
        troubles=talked.troubles + rated.troubles,
        calls=talked.calls + rated.calls,
        tokens=talked.tokens + rated.tokens,
        # The judge was not to blame if it was given nothing to rate.
        ever_answered=rated.ever_answered if rated.calls else talked.ever_answered,
    )
    return SimulationResult(path, total, ending, audited)


def _audit_options(options: SimulationOptions, talked: Ending) -> Any:
    """With what is left of the budget. A stopped run gets its report, and calls no more."""
    passed = only(JudgeOptions, options) | only(_Rating, options)
    passed["reply_tokens"] = max(options.get("reply_tokens", 0), DEFAULT_REPLY_TOKENS)
    for limit, used in (("max_calls", talked.calls), ("max_tokens", talked.tokens)):
        if passed.get(limit) is not None:
            passed[limit] = max(passed[limit] - used, 0)
    return passed | {"max_calls": 0} if talked.stopped_by or talked.budget_spent else passed


def _simulator(options: SimulationOptions) -> Simulator:
    personas, repeats = _personas(options), options.get("repeats", 1)
    if (replies := repeats * sum(persona.rounds for persona in personas)) > MOST_REPLIES:
        cause = f"with `rounds`, makes {replies:,} replies; the limit is {MOST_REPLIES:,}"
        raise InvalidArgument(cause, "repeats")
    endpoints = [model_endpoint(options), *_user_endpoint(options)]
    for endpoint in endpoints:
        endpoint.headers()  # reports a missing key
    model, *user = clients(options, *endpoints)
    period = _reset_period(options)
    if period and period >= max(persona.rounds for persona in personas):
        note(f"no conversation outlasts the period of {period}, so none is reset; raise `rounds`")
    return Simulator(
        personas, model, next(iter(user), None), reply_settings(options, repeats), period
    )


def _personas(options: SimulationOptions) -> list[Persona]:
    rounds, limit = options.get("rounds"), options.get("limit")
    if (script := options.get("script")) is not None:
        if options.get("personas") is not None:
            raise InvalidArgument("cannot go with `script`", "personas")
        whole = read_scripts(str(script), rounds)
    else:
        source = options.get("personas")
        whole = read_personas(PERSONAS if source is None else str(source), rounds or DEFAULT_ROUNDS)
    return subset(whole, limit) if limit else whole


def _user_endpoint(options: SimulationOptions) -> list[Endpoint]:
    name, url = options.get("user_model"), options.get("user_model_url")
    if options.get("script") is not None:
        if name or url:
            note("a script has all the user's turns, so `user_model` is not used")
        return []
    if not name:
        cause = "name the model that plays the users as openai:MODEL or anthropic:MODEL"
        raise InvalidArgument(f"{cause}, or give a `script`", "user_model")
    return [Endpoint.parse(name, url, USER_KEY_VARIABLE)]


def _reset_period(options: SimulationOptions) -> int | None:
    if (certificate := options.get("certificate")) is None:
        for name in ("keys", "policy", "server"):
            if options.get(name):
                raise InvalidArgument("needs `certificate`", name)
        return None
    keys = options.get("keys") or public_keys(local=True)
    policy, server = options.get("policy"), options.get("server")
    return period_of(verify(certificate, keys=keys, policy=policy, server=server))
