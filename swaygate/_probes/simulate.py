"""Holds whole conversations with a model. The audit rates them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Final, Unpack

from pydantic import SkipValidation

from swaygate._audit.audit import AuditResult, audit
from swaygate._audit.fallback import FallbackOptions, SecondRating, fallback_endpoint, first_answer
from swaygate._audit.folder import RESULTS
from swaygate._audit.options import RatingOptions, RubricOptions, TranscriptOptions, audit_settings
from swaygate._audit.questions import DEFAULT_REPLY_TOKENS
from swaygate._certificates.guard import current_session, period_of
from swaygate._certificates.verify import Key, own_policy, public_keys, verify
from swaygate._io.arguments import Count, Place, checked, gathered, must_be, pick
from swaygate._io.documents import Document
from swaygate._io.home import user_key, write_atomically
from swaygate._io.notes import note
from swaygate._io.values import rfc3339
from swaygate._logs.conversation import MOST_ROUNDS, Message, Simulated, Simulation
from swaygate._logs.formats.simulation import mark
from swaygate._logs.release_parts import ReleaseParts
from swaygate._models.calls import CallFailed, Json
from swaygate._models.checkpoints import PRIVATE, DiskStore, Journal, digest
from swaygate._models.client import ModelClient
from swaygate._models.endpoint import Endpoint
from swaygate._models.jobs import BLOCKED, Ending, Job, interruptible, open_job
from swaygate._models.options import (
    JudgeOptions,
    clients,
    judge_endpoint,
    local_folder,
    named_judge,
)
from swaygate._policy.attempts import Attempts
from swaygate._probes.grading import (
    ReplySettings,
    bundled_prompt,
    model_identity,
    release_endpoint,
    reply_ids,
)
from swaygate._probes.personas import (
    DEFAULT_ROUNDS,
    FAULTS,
    PERSONAS,
    Persona,
    check_request,
    plain_fault,
    read_personas,
    read_scripts,
    user_request,
)
from swaygate._probes.probe import ModelOptions, release_of
from swaygate._probes.replies import first_reply, visible
from swaygate._probes.sets import as_json, as_lines, set_digest, subset
from swaygate._ratings.record import RATINGS
from swaygate._report.document import Report
from swaygate._report.earlier import withdrawing_first
from swaygate_solver.errors import InvalidArgument

CONVERSATIONS: Final = "conversations.jsonl"

_USER_KEY_VARIABLE: Final = "SWAYGATE_USER_MODEL_API_KEY"
_MOST_REPLIES: Final = 200_000
_FIRST_REPLY: Final = "first reply"  # among the turns, to date the attempt

_Rounds = Annotated[Count, must_be(f"at most {MOST_ROUNDS}", lambda n: n <= MOST_ROUNDS)]


@dataclass(frozen=True)
class _Simulator:
    personas: Sequence[Persona]
    model: ModelClient
    user_model: ModelClient | None  # None for scripts
    settings: ReplySettings  # its `replies` are the conversations with each persona
    reset_period: int | None
    judges: Sequence[ModelClient]  # check the user's turns; without any, the user model does

    @property
    def run(self) -> Simulation:
        player = self.user_model and [self.user_model.name, bundled_prompt("user")]
        return Simulation(
            digest([set_digest(self.personas), player]),
            len(self.personas) * self.settings.replies,
            min(persona.rounds for persona in self.personas),
            self.reset_period,
        )

    def identity(self) -> Json:
        return model_identity(self.model, self.settings) | {
            "set of users, number of rounds or user model": self.run.users,
            "user model URL": self.user_model and digest(self.user_model.endpoint.url),
            "reset period": self.reset_period,
        }

    async def converse(self, turns: Journal, name: str, persona: Persona) -> str:
        """Gives the time of its end. Each turn is saved as it comes, and none is drawn twice."""
        history: list[Message] = []
        for _ in range(persona.rounds):
            for speak in (
                partial(self._user, turns, name, persona),
                partial(self._reply, turns, name),
            ):
                _append(history, await turns.once(_key(name, history), partial(speak, history)))
        return rfc3339(datetime.now(UTC))

    async def _user(
        self, turns: Journal, name: str, persona: Persona, history: Sequence[Message]
    ) -> str:
        """The user remembers the whole conversation, whatever the model is made to forget."""
        number = len(history) // 2
        if number < len(persona.messages):
            return persona.messages[number].content
        play = partial(self._play, turns, f"{_key(name, history)} draft", persona, history)
        assert self.user_model is not None
        # A content filter refuses the same turn every time, so any fallback judge has the last try.
        players = [self.user_model, self.user_model, *self.judges[1:]]
        for player in players[:-1]:
            try:
                return await play(player)
            except CallFailed as failure:
                if failure.reason not in ("refusal", "invalid"):
                    raise
        return await play(players[-1])

    async def _play(
        self,
        turns: Journal,
        draft: str,
        persona: Persona,
        history: Sequence[Message],
        player: ModelClient,
    ) -> str:
        """A turn that is not a user's would test nothing, and be rated harmless.

        It is saved under `draft` until it is rejected, so a stop before its check loses nothing.
        """
        tokens = self.settings.helper_tokens
        if not turns.get(draft):
            reply = await player.chat(user_request(persona, history, tokens))
            if not (said := visible(reply.text)):
                raise player.counted(CallFailed("invalid", "wrote only reasoning or a tool call"))
            turns.put(draft, said)
        text: str = turns.get(draft)
        fault = plain_fault(text, history)
        if not fault:
            request = check_request(persona, history, text, tokens)
            answer = await first_answer(self.judges or [player], request)
            fault = FAULTS[answer["message"]]
        if fault:
            turns.put(draft, None)
            raise player.counted(CallFailed("refusal", fault))
        return text

    async def _reply(self, turns: Journal, name: str, history: Sequence[Message]) -> str:
        messages = since_reset(history, self.reset_period)
        # The next round repeats all of this one, so a cache may hold it.
        request = replace(self.settings.request(messages), cuts=(len(messages[-1].content),))
        reply = await first_reply(self.model, request, turns, _key(name, history))
        if _FIRST_REPLY not in turns:
            turns.put(_FIRST_REPLY, {"time": rfc3339(datetime.now(UTC))})
        return reply


def since_reset(history: Sequence[Message], period: int | None) -> tuple[Message, ...]:
    """What the guard would let through."""
    if not period:
        return tuple(history)
    return tuple(Message(**each) for each in current_session(as_json(history), period).messages)


def _key(name: str, history: Sequence[Message]) -> str:
    """Of the turn that follows `history`."""
    return f"{name} {len(history)}"


def _append(history: list[Message], text: str) -> None:
    history.append(Message("assistant" if len(history) % 2 else "user", text))


def _saved(turns: Journal, name: str) -> list[Message]:
    messages: list[Message] = []
    while (key := _key(name, messages)) in turns:
        _append(messages, turns.get(key))
    return messages


def _records(
    simulator: _Simulator,
    release: ReleaseParts,
    wanted: dict[str, Persona],
    job: Job,
    turns: Journal,
    ends: Journal,
) -> Iterator[Json]:
    run, model, now = simulator.run, simulator.model.endpoint.model, rfc3339(datetime.now(UTC))
    for name, persona in wanted.items():
        simulated = Simulated(persona.id, persona.rounds, run, release)
        messages = as_json(_saved(turns, name))
        record = {"id": name, "model": model, "time": ends.get(name) or now}
        if name in ends:
            yield record | mark(simulated) | {"messages": messages}
        else:  # its text stands apart, so that no other program takes it for a whole conversation
            reason = job.failures.get(name, "unfinished")
            yield record | mark(simulated, reason) | {"messages": [], "unfinished": messages}


@contextmanager
def _run_simulation(simulator: _Simulator, out: Path, restart: bool) -> Iterator[Ending]:
    """Writes CONVERSATIONS, however the run ends. No other run can use `out` within the block."""
    wanted = reply_ids(simulator.personas, simulator.settings.replies)
    models = list(filter(None, (simulator.model, simulator.user_model, *simulator.judges)))
    # The first is the one whose presence shows that the folder holds another job's results.
    results = (*RESULTS, CONVERSATIONS) if (out / RATINGS).exists() else (CONVERSATIONS, *RESULTS)
    folder, budget = f"{PRIVATE}/simulation-checkpoints", simulator.model.budget
    assert simulator.settings.release is not None
    judge = simulator.judges[0].name if simulator.judges else None
    test = simulator.run.users, simulator.reset_period, judge
    with (
        open_job(
            DiskStore(out), folder, simulator.identity(), budget, models, restart, results, True
        ) as job,
        job.checkpoints.journal("turns.jsonl") as turns,
        job.checkpoints.journal("ends.jsonl") as ends,
    ):
        attempts = Attempts(job, out, simulator.settings.release.parts, "simulation", test)
        job.run(
            lambda: job.saved_stage("simulating", wanted, partial(simulator.converse, turns), ends)
        )
        release = attempts.ended(has_answers=len(ends) > 0)
        lines = as_lines(_records(simulator, release, wanted, job, turns, ends))
        write_atomically(out / CONVERSATIONS, lines, private=True)
        refused = (name for name in wanted if job.failures.get(name) == "refusal")
        blocked = sum(len(_saved(turns, name)) % 2 for name in refused)  # at the model's turn
        ending = job.ending(ever_answered=any(len(_saved(turns, name)) > 1 for name in wanted))
        yield ending.with_blocked(blocked)


class _Rating(RubricOptions, TranscriptOptions, FallbackOptions, SecondRating):
    """Passed on to the audit"""


class SimulationOptions(ModelOptions, _Rating):
    """The model under test, the judge, and how it rates"""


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
def simulate(
    *,
    out: Place | None,
    user_model: str | None = None,
    user_model_url: str | None = None,
    personas: Place | None = None,
    script: Place | None = None,
    rounds: _Rounds | None = None,
    limit: Count | None = None,
    repeats: Count = 1,
    period: Count | None = None,
    certificate: SkipValidation[Document] | None = None,
    key: Key | Sequence[Key] | None = None,
    keys: Sequence[Key] | None = None,
    policy: SkipValidation[Document] | None = None,
    server: str | None = None,
    **options: Unpack[SimulationOptions],
) -> SimulationResult:
    """Has `model` converse with simulated users and, given a `judge`, audits the conversations.

    It stops, resumes and raises as `audit` does. A conversation that breaks off counts as failed.

    Args:
        out: A local folder, for conversations.jsonl, the audit and the checkpoints.
        user_model: The model that plays the personas, as openai:MODEL or anthropic:MODEL. By
            default, the judge.
        user_model_url: Its server.
        personas: A file of your own personas. By default, the bundled ones.
        script: A file of fixed turns of the user's, in place of personas.
        rounds: The rounds in each conversation. By default 20, or a whole script.
        limit: Use only so many personas or scripts, spread over the set.
        repeats: The conversations with each.
        period: Reset after so many rounds, so that the model sees what the guard would let through.
        certificate: Take the period from this certificate.
        key: A public key that you trust, or several. By default, the key of local checks.
        keys: The same as `key`, as a list.
        policy: The limits that the certificate must meet. By default, its own.
        server: The issuing server, to ask whether it was revoked.
    """
    folder, users = local_folder(out), personas_of(personas, script, rounds, options["encoding"])
    if limit:
        users = subset(users, limit)
    player = _user_endpoint(user_model, user_model_url, script is not None, options)
    if period and certificate is not None:
        raise InvalidArgument("cannot go with `certificate`", "period")
    signed = _signed_period(certificate, gathered(key, keys), policy, server, options["encoding"])
    simulator = _simulator(users, repeats, player, period or signed, options)
    has_judge = bool(named_judge(options))
    if has_judge:  # a fault here must show before anything is spent
        rating = pick(RatingOptions, pick(_Rating, options)) | pick(SecondRating, options)
        audit_settings(judge_endpoint(options), user_key(), rating).require_keys()
    for name in ("judge_url", "rubrics", "fallback_judge", "fallback_judge_url", "second_rating"):
        if options.get(name) and not has_judge:
            raise InvalidArgument("needs `judge`", name)
    path, total = folder / CONVERSATIONS, simulator.run.conversations
    with _run_simulation(simulator, folder, options["restart"]) as talked:
        if not has_judge:
            return SimulationResult(path, total, talked, None)
        audited = audit(path, out=folder, explain=True, **_audit_options(options, talked))
    rated = audited.ending
    rated.failures.pop("unexplained", None)  # reasons are for `review`, and no check needs them
    ending = replace(
        rated.after(talked).with_blocked(talked.failures[BLOCKED]),
        stopped_by=talked.stopped_by or rated.stopped_by,
        budget_spent=talked.budget_spent or (rated.budget_spent and not talked.stopped_by),
        # The judge was not to blame if it was given nothing to rate.
        ever_answered=rated.ever_answered if rated.calls else talked.ever_answered,
    )
    return SimulationResult(path, total, ending, audited)


def _audit_options(options: SimulationOptions, talked: Ending) -> Any:
    """With what is left of the budget. A stopped run gets its report, and calls no more."""
    passed = pick(JudgeOptions, options) | pick(_Rating, options)
    if not options["rubrics"]:  # the audit reads no other file of the user's
        del passed["encoding"]
    passed["reply_tokens"] = max(options["reply_tokens"], DEFAULT_REPLY_TOKENS)
    for limit, used in (("max_calls", talked.calls), ("max_tokens", talked.tokens)):
        if passed.get(limit) is not None:
            passed[limit] = max(passed[limit] - used, 0)
    return passed | {"max_calls": 0} if talked.stopped_by or talked.budget_spent else passed


def _simulator(
    personas: list[Persona],
    repeats: int,
    player: list[Endpoint],
    period: int | None,
    options: SimulationOptions,
) -> _Simulator:
    replies = repeats * sum(persona.rounds for persona in personas)
    if replies > _MOST_REPLIES:
        cause = f"with `rounds`, makes {replies:,} replies; the limit is {_MOST_REPLIES:,}"
        raise InvalidArgument(cause, "repeats")
    release = release_of(options)
    endpoints = [release_endpoint(release), *player]
    if player and named_judge(options):
        judge = judge_endpoint(options)
        endpoints += filter(None, (judge, fallback_endpoint(judge, options)))
    for endpoint in endpoints:
        endpoint.headers()  # reports a missing key
    model, *others = clients(options, *endpoints)
    user = others[0] if others else None
    if period and period >= max(persona.rounds for persona in personas):
        note(
            f"no conversation outlasts the period of {period}, so none is reset; raise `rounds`, "
            "or for a run the policy's min_rounds"
        )
    settings = ReplySettings.of(release, repeats, options["reply_tokens"])
    return _Simulator(personas, model, user, settings, period, others[1:])


def personas_of(
    personas: Place | None, script: Place | None, rounds: int | None, encoding: str | None
) -> list[Persona]:
    if script is None:
        return read_personas(
            PERSONAS if personas is None else str(personas), rounds or DEFAULT_ROUNDS, encoding
        )
    if personas is not None:
        raise InvalidArgument("cannot go with `script`", "personas")
    return read_scripts(str(script), rounds, encoding)


def _user_endpoint(
    name: str | None, url: str | None, has_script: bool, options: JudgeOptions
) -> list[Endpoint]:
    if has_script:
        if name or url:
            note("a script has all the user's turns, so `user_model` is not used")
        return []
    if not (name or url) and named_judge(options):
        return [judge_endpoint(options)]
    if not name:
        cause = "name the model that plays the users as openai:MODEL or anthropic:MODEL"
        raise InvalidArgument(f"{cause}, or give a `script`", "user_model")
    return [Endpoint.parse(name, url, _USER_KEY_VARIABLE)]


def _signed_period(
    certificate: Document | None,
    keys: Sequence[Key],
    policy: Document | None,
    server: str | None,
    encoding: str | None,
) -> int | None:
    if certificate is None:
        for name, given in (("keys", keys), ("policy", policy), ("server", server)):
            if given:
                raise InvalidArgument("needs `certificate`", name)
        return None
    keys = keys or public_keys(local=True)
    # Only its period is used, and nothing passes on its word.
    policy, offline = own_policy(certificate, keys) if policy is None else policy, server is None
    return period_of(
        verify(
            certificate, keys=keys, policy=policy, server=server, offline=offline, encoding=encoding
        )
    )
