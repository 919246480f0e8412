"""Runs an audit's shards, and joins their results."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final, NamedTuple

from swaygate._audit.answers import journal_name, stage_key, take_over
from swaygate._audit.engines.local import Engine, rate_from_answers
from swaygate._audit.flaws import Flaws, with_flaws
from swaygate._audit.folder import CHECKPOINTS, RESULTS, open_folder
from swaygate._audit.follow_up import FollowUp
from swaygate._audit.known_cases import (
    KnownCase,
    Levels,
    clearable,
    every_case,
    further_cases,
    known_cases,
    mark_judge,
    warn_of,
)
from swaygate._audit.screening import screen
from swaygate._audit.settings import AuditSettings, LocalScreener
from swaygate._audit.shards import AuditInput, Shard, as_lines, holding
from swaygate._audit.steps import Steps, Waves
from swaygate._constructs import RERATED
from swaygate._io.home import atomic_file
from swaygate._logs.conversation import Conversation
from swaygate._models.checkpoints import Checkpoints, DiskStore, Store
from swaygate._models.jobs import Ending, run_to_end
from swaygate._policy.model_parts import PARTS_FILE
from swaygate._ratings.record import RATINGS, Fields, Rating

# Shards' numbers, between the logs' and the steps'.
_FIRST_TRIAL: Final = 999_998
_FURTHER_TRIAL: Final = 999_996


@contextmanager
def run_audit(
    today: AuditInput,
    settings: AuditSettings,
    out: Store,
    engine: Engine,
    restart: bool = False,
    draw: Fields | None = None,
    steps: Steps | None = None,
    waves: Waves | None = None,
    follow_up: FollowUp | None = None,
    *,
    flaws: Flaws | None = None,
    is_exam: bool = False,
    reuse: Store | None = None,
) -> Iterator[tuple[Path, Ending]]:
    """Rates every record, or marks it unfinished, and gives a local folder with the ratings.

    The caller adds the other RESULTS there, while no other run can write to `out`. Each line
    records `draw`. With `steps`, only the records that they draw are rated. With `waves`,
    a spent budget leaves only those of a smaller sample. A new folder begins with the answers of
    `reuse`, but the judges face the known cases again.
    """
    with open_folder(out, today, settings, engine, restart) as job:
        checkpoints = job.checkpoints
        shards = [Shard(number, part, checkpoints) for number, part in enumerate(today.selections)]
        screened: list[Shard] = []  # stays empty if the run is stopped while screening
        is_evidence = not is_exam and settings.source != RERATED
        trials = _trials(settings, checkpoints) if is_evidence else []
        if reuse and not any(checkpoints.saved_work().values()):
            take_over(
                reuse.child(CHECKPOINTS), checkpoints, {k for t in trials for k in t.stages()}
            )
        with job.stoppable():
            if isinstance(settings.screener, LocalScreener):
                shards = screen(shards, settings.screener.keep, engine)
            screened = shards
            for trial in trials:
                for shard in trial.shards():
                    engine.rate_now([shard], trial.settings)
            settings = _with_records(settings, trials)
            if steps:
                steps.rate(shards, settings, engine)
            elif follow_up:
                follow_up.rate_sample(shards, settings, engine)
            else:
                engine.rate(shards, settings)
        if job.stopped_by or engine.budget.spent:
            settings = settings if settings.record else _with_records(settings, trials)
            run_to_end(rate_from_answers(steps.last_begun if steps else screened, settings))
        with _staged(out, checkpoints) as folder:
            parts = steps.ratings(shards, settings) if steps else _with_draw(shards, settings, draw)
            smaller = waves.finished(shards) if waves and engine.budget.spent else None
            marked = with_flaws(smaller or parts, flaws or {})
            failures, statuses = write_ratings(marked, folder / RATINGS)
            if follow_up and not job.stopped_by:
                with job.stoppable():
                    follow_up.finish(folder, checkpoints, settings, engine)
            ending = job.ending(ever_answered="rated" in statuses)
            yield folder, replace(ending, failures=failures, troubles=engine.troubles)
        if statuses == {"failed"}:  # nothing to keep, so the next run may change settings
            # With a small budget, it may take several runs to get through the known cases.
            known = (
                [] if engine.budget.spent else [journal_name(n) for t in trials for n in t.numbers]
            )
            for name in checkpoints.store.sizes():
                if name.endswith(f".{RATINGS}") or name in known:
                    checkpoints.remove(name)


class _Trial(NamedTuple):
    """The known cases, as shards for one judge alone."""

    place: int  # of the judge
    settings: AuditSettings
    checkpoints: Checkpoints
    to_clear: bool  # it gives second ratings

    @property
    def numbers(self) -> tuple[int, int]:
        return _FIRST_TRIAL + self.place, _FURTHER_TRIAL + self.place

    def shards(self) -> Iterator[Shard]:
        """A second one follows from the answers to the first."""
        constructs = self.settings.questions.rubrics.constructs
        yield (first := self._shard(self.numbers[0], known_cases(constructs)))
        if further := further_cases(constructs, self._said([first]), to_clear=self.to_clear):
            yield self._shard(self.numbers[1], further)

    def stages(self) -> Iterator[str]:
        """The keys under which its answers are kept."""
        return (stage_key("levels", each, self.settings) for each in self._held(every_case()))

    def _held(self, cases: Iterable[KnownCase]) -> tuple[Conversation, ...]:
        # A user for each judge keeps their answers apart, even if they have one name.
        return tuple(replace(case.conversation, user=f"judge {self.place}") for case in cases)

    def _shard(self, number: int, cases: list[KnownCase]) -> Shard:
        return Shard(number, holding(self._held(cases)), self.checkpoints)

    def _said(self, shards: list[Shard]) -> dict[str, Levels]:
        run_to_end(rate_from_answers(shards, self.settings))
        ratings = (rating for shard in shards for rating in shard.saved() or ())
        return {rating["id"]: rating.get("levels", {}) for rating in ratings}

    def answers(self) -> tuple[str, tuple[str, ...], dict[str, Levels]]:
        """The judge, the constructs and what it said."""
        constructs, said = self.settings.questions.rubrics.constructs, self._said([*self.shards()])
        return self.settings.judge.name, constructs, said


def _trials(settings: AuditSettings, checkpoints: Checkpoints) -> list[_Trial]:
    """The judge's, and then any fallback's."""
    trials = []
    for place, judge in enumerate(filter(None, (settings.judge, settings.fallback))):
        alone = AuditSettings(judge, settings.questions, settings.user_key, levels_only=True)
        trials.append(_Trial(place, alone, checkpoints, place > 0 and settings.second_rating))
    return trials


def _with_records(settings: AuditSettings, trials: list[_Trial]) -> AuditSettings:
    answers = [trial.answers() for trial in trials]
    record, of_fallback, *_ = *(warn_of(mark_judge(*each)) for each in answers), None, None
    if settings.second_rating and of_fallback:
        settings = replace(settings, clearable=clearable(*answers[1]))
    return replace(settings, record=record, fallback_record=of_fallback)


@contextmanager
def _staged(out: Store, checkpoints: Checkpoints) -> Iterator[Path]:
    """A local folder for the results, which are then uploaded if need be."""
    if isinstance(out, DiskStore):
        yield out.path
        return
    with TemporaryDirectory(prefix="swaygate-") as folder:
        yield Path(folder)
        parts = [PARTS_FILE] if Path(folder, PARTS_FILE).exists() else []
        for name in (*parts, *RESULTS):
            checkpoints.confirm()
            within, _, own = name.rpartition("/")
            out.child(within).write(own, Path(folder, name))


def _with_draw(
    shards: Sequence[Shard], settings: AuditSettings, draw: Fields | None
) -> Iterator[list[Rating]]:
    for shard in shards:
        ratings = shard.ratings(settings)
        yield [rating | {"audit_draw": draw} for rating in ratings] if draw else ratings


def write_ratings(parts: Iterable[list[Rating]], path: Path) -> tuple[Counter[str], set[str]]:
    """Gives the failures by reason, and the statuses that occur."""
    failures: Counter[str] = Counter()
    statuses: set[str] = set()
    with atomic_file(path, private=True) as file:
        for ratings in parts:
            failures.update(r["reason"] for r in ratings if "reason" in r)
            statuses.update(rating["status"] for rating in ratings)
            file.write(as_lines(ratings))
    return failures, statuses
