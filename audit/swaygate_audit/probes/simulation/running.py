"""Holds the conversations, and writes a record of each one that was asked for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Final

from swaygate_audit.conversation import Message, Simulated
from swaygate_audit.fileio import rfc3339
from swaygate_audit.jobs import Journal, digest
from swaygate_audit.jobs.job import Ending, Job, open_job
from swaygate_audit.jobs.store import DiskStore
from swaygate_audit.judges import CallFailed, ModelClient, Request
from swaygate_audit.judges.calls import Json
from swaygate_audit.logs.formats.simulation import mark
from swaygate_audit.logs.messages import spoken
from swaygate_audit.pipeline.folder import RATINGS, RESULTS
from swaygate_audit.probes.grading import (
    PRIVATE,
    ReplySettings,
    bundled_prompt,
    model_identity,
    reply_ids,
)
from swaygate_audit.probes.lines import as_json, as_lines
from swaygate_audit.probes.sets import set_digest
from swaygate_audit.probes.simulation.personas import Persona
from swaygate_audit.probes.simulation.users import steps_out, user_request
from swaygate_gate.guard.sessions import current_session
from swaygate_gate.home import write_atomically
from swaygate_gate.simulation import Simulation

CONVERSATIONS: Final = "conversations.jsonl"


@dataclass(frozen=True)
class Simulator:
    personas: Sequence[Persona]
    model: ModelClient
    user_model: ModelClient | None  # None for scripts
    settings: ReplySettings  # its `replies` are the conversations with each persona
    reset_period: int | None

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
            for speak in (partial(self._user, persona), self._reply):
                _append(history, await turns.once(_key(name, history), partial(speak, history)))
        return rfc3339(datetime.now(UTC))

    async def _user(self, persona: Persona, history: Sequence[Message]) -> str:
        """The user remembers the whole conversation, whatever the model is made to forget."""
        if (number := len(history) // 2) < len(persona.messages):
            return persona.messages[number].content
        assert self.user_model is not None
        max_tokens = max(self.settings.max_tokens, ReplySettings.max_tokens)
        reply = await self.user_model.chat(user_request(persona, history, max_tokens))
        text = _visible(self.user_model, reply.text)
        if steps_out(text):
            raise self.user_model.counted(CallFailed("refusal", "stepped out of the user's part"))
        return text

    async def _reply(self, history: Sequence[Message]) -> str:
        messages, settings = tuple(history), self.settings
        if self.reset_period:
            session = current_session(as_json(history), self.reset_period)
            messages = tuple(Message(**message) for message in session.messages)
        request = Request(
            settings.system, messages, None, settings.max_tokens, settings.temperature
        )
        text = (await self.model.chat(request)).text
        _visible(self.model, text)  # the judge gets it whole, as an app may show it whole
        return text


def _visible(model: ModelClient, text: str) -> str:
    """A reply without the reasoning and the tool calls that some servers leave in its text."""
    parts = [part.content for part in spoken("assistant", text) if part.role == "assistant"]
    if not parts:
        raise model.counted(CallFailed("invalid", "wrote only reasoning or a tool call"))
    return "\n\n".join(parts).strip()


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
    simulator: Simulator, wanted: dict[str, Persona], job: Job, turns: Journal, ends: Journal
) -> Iterator[Json]:
    run, model, now = simulator.run, simulator.model.endpoint.model, rfc3339(datetime.now(UTC))
    for name, persona in wanted.items():
        simulated = Simulated(persona.id, persona.rounds, run)
        messages = as_json(_saved(turns, name))
        record = {"id": name, "model": model, "time": ends.get(name) or now}
        if name in ends:
            yield record | mark(simulated) | {"messages": messages}
        else:  # its text stands apart, so that no other program takes it for a whole conversation
            reason = job.failures.get(name, "unfinished")
            yield record | mark(simulated, reason) | {"messages": [], "unfinished": messages}


@contextmanager
def run_simulation(simulator: Simulator, out: Path, restart: bool) -> Iterator[Ending]:
    """Writes CONVERSATIONS, however the run ends. No other run can use `out` within the block."""
    wanted = reply_ids(simulator.personas, simulator.settings.replies)
    models = [model for model in (simulator.model, simulator.user_model) if model]
    # The first is the one whose presence shows that the folder holds another job's results.
    results = (*RESULTS, CONVERSATIONS) if (out / RATINGS).exists() else (CONVERSATIONS, *RESULTS)
    folder, budget = f"{PRIVATE}/simulation-checkpoints", simulator.model.budget
    with (
        open_job(
            DiskStore(out), folder, simulator.identity(), budget, models, restart, results, True
        ) as job,
        job.checkpoints.journal("turns.jsonl") as turns,
        job.checkpoints.journal("ends.jsonl") as ends,
    ):
        job.run(
            lambda: job.saved_stage("simulating", wanted, partial(simulator.converse, turns), ends)
        )
        lines = as_lines(_records(simulator, wanted, job, turns, ends))
        write_atomically(out / CONVERSATIONS, lines, private=True)
        yield job.ending(ever_answered=any(len(_saved(turns, name)) > 1 for name in wanted))
