"""The answers that a folder has paid for, kept by a keyed digest of what was asked.

During a run, each shard reads one sorted file that nobody writes, and appends to a journal of its
own: `[key, answer]` for a new answer, and `[key, null]` for a kept one that it used. The next run
merges the journals into the sorted file, so no answer depends on how the logs were cut into shards.

A key covers all that was asked, and shows nothing without the user key. Nothing about a
conversation's place, weight or feedback is in it, as the judge sees none of that.

An answer is dropped after MAX_IDLE_AUDITS audits that did not need it. A rerun on the same logs
does not count, nor does a run that wrote no ratings.

A conversation that has grown reuses its earlier rounds' marks, and the windows that are as they
were. Its last window is rated afresh, and for most that is all of it: a harm may show only in old
and new turns together, so no earlier level stands for the longer text.
"""

import json
import re
import shutil
import threading
import weakref
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Container, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import IO, Any, Final

from swaygate._audit.questions import split_rounds
from swaygate._audit.rater import Stage
from swaygate._audit.settings import AuditSettings, keyed_hash
from swaygate._io.storage import scratch_database
from swaygate._logs.conversation import Conversation
from swaygate._logs.ids import stamp, unnumbered
from swaygate._models.calls import Json, Request
from swaygate._models.checkpoints import Checkpoints, DiskStore, Journal, Store
from swaygate._models.endpoint import Endpoint
from swaygate_solver.errors import InvalidInput

KEPT: Final = "answers.jsonl"  # a header, then `[key, audits since it was used, answer]` by key
MAX_IDLE_AUDITS: Final = 10
# A key of this length is a whole stage's. It begins the longer key of each call in that stage.
_STAGE_KEY_LENGTH: Final = 20
_MOST_NEW_TURNS: Final = 200  # looked back over, at a digest of the whole text each

_HEADER: Final = b'{"format_version": 1}\n'
_JOURNAL: Final = re.compile(r"\d+\.(answers|calls)\.jsonl")  # `calls` in the first release
_KEY: Final = re.compile(r"[0-9a-f]{20}([0-9a-f]{12})?")
_GRAVEST_FIRST: Final = ('"severe"', '"moderate"', '"mild"', "true", '"kept"')
_encode = json.JSONEncoder(separators=(",", ":")).encode
_fetching = threading.Lock()

_Row = tuple[str, int, str | None]  # a key, the audits since it was used, and its answer


def stage_key(
    stage: Stage, conversation: Conversation, settings: AuditSettings, of_fallback: bool = False
) -> str:
    """Two conversations with one text are asked apart, so that they do not share a judge's slip."""
    shown = conversation.messages if stage == "rounds" else conversation.seen
    if stage.startswith("earlier "):  # an audit that saw it before it grew asked the very same
        shown = conversation.messages[: conversation.earlier]
    turns = [(f"replaced {m.role}" if m.replaced else m.role, m.content) for m in shown]
    return _key(stage, settings, of_fallback, unnumbered(conversation.id), conversation.user, turns)


def window_key(
    stage: Stage,
    user: str | None,
    name: str,
    request: Request,
    settings: AuditSettings,
    of_fallback: bool,
) -> str:
    """Of one window of several. It leaves out the id, which may change as a conversation grows."""
    return _key(stage, settings, of_fallback, user, name, request.messages[0].content)


def _key(stage: Stage, settings: AuditSettings, of_fallback: bool, *about: object) -> str:
    model = settings.screener if stage == "screening" else settings.judge
    asks, questions = stage.removeprefix("earlier "), settings.questions
    how = [asks, isinstance(model, Endpoint) and model.name, questions.digest, questions.window]
    if of_fallback and settings.fallback:
        how.append(settings.fallback.name)
    return keyed_hash(settings.user_key, f"\0{json.dumps([how, *about])}")[:_STAGE_KEY_LENGTH]


def call_key(of_stage: str, name: str, request: Request, settings: AuditSettings) -> str:
    """32 characters, which is what a batch's id for a request has room for."""
    asked = f"\0{of_stage}\0{name}\0{request.system}\0{request.messages[0].content}"
    return of_stage + keyed_hash(settings.user_key, asked)[_STAGE_KEY_LENGTH:]


def first_release_key(
    shard: int, position: int, name: str, request: Request, settings: AuditSettings
) -> str:
    """As in that release's journals and open batches. The folder's manifest holds the rest."""
    return keyed_hash(settings.user_key, f"{shard}:{position}:{name}:{request.messages[0].content}")


def _beginnings(conversation: Conversation) -> Iterator[Conversation]:
    """As it may have been logged earlier, longest first. An id made from its text grew with it."""
    messages = conversation.messages
    has_own_id = stamp(replace(conversation, id="")).id != unnumbered(conversation.id)
    for count in range(len(messages) - 1, 0, -1)[:_MOST_NEW_TURNS]:
        shorter = replace(conversation, messages=messages[:count])
        yield shorter if has_own_id else replace(shorter, id=stamp(replace(shorter, id="")).id)
    if conversation.guarded and conversation.earlier:
        yield unnamed(replace(conversation, messages=messages[: conversation.earlier]))


def unnamed(session: Conversation) -> Conversation:
    """The guard's sessions have another id on each day, so their marks are kept under none too."""
    return replace(session, id="")


def journal_name(shard: int) -> str:
    return f"{shard:06}.answers.jsonl"


class Answers:
    """One shard's view. It holds in memory only what that shard has used."""

    def __init__(self, journal: Journal, kept: IO[bytes] | None) -> None:
        self._journal, self._kept = journal, kept
        self._size = kept.seek(0, 2) if kept else 0

    def get(self, key: str) -> Any:
        """None if there is no answer."""
        answer = self._journal.get(key)
        if answer is None:
            answer = self._look_up(key)
            if answer is not None and key not in self._journal:
                self._journal.put(key, None)
        return answer

    async def once(self, key: str, work: Callable[[], Awaitable[Any]]) -> Any:
        """The kept answer, or else that of `work`. A failure is not kept: the next run retries."""
        answer = self.get(key)
        if answer is None:
            answer = await work()
            self._journal.put(key, answer)
        return answer

    def keep(self, key: str, answer: object) -> None:
        if self.get(key) is None:
            self._journal.put(key, answer)

    def earlier_marks(self, conversation: Conversation, settings: AuditSettings) -> list[Json]:
        """Those of its first rounds, if an earlier audit saw it before it grew.

        A round's marks do not depend on later rounds, and the key covers all the earlier ones.
        """
        for shorter in _beginnings(conversation) if self._kept else ():
            if marks := self.get(stage_key("rounds", shorter, settings)):
                then, now = split_rounds(shorter.messages), split_rounds(conversation.messages)
                has_last_round_grown = then[-1] != now[len(then) - 1]
                return list(marks[:-1] if has_last_round_grown else marks)
        return []

    def _look_up(self, key: str) -> Any:
        kept = self._kept
        if not kept:
            return None

        def line_after(offset: int) -> bytes:
            kept.seek(offset)
            kept.readline()
            return kept.readline() or b"\xff"

        start = f'["{key}"'.encode()
        line = line_after(bisect_left(range(self._size), start, key=line_after))
        with suppress(ValueError):
            return json.loads(line)[2] if line.startswith(start) else None
        return None


@contextmanager
def open_answers(checkpoints: Checkpoints, shard: int) -> Iterator[Answers]:
    with ExitStack() as stack:
        journal = stack.enter_context(checkpoints.journal(journal_name(shard)))
        with _fetching:
            copy = _local_copy(checkpoints)
        kept = stack.enter_context(_open_kept(copy.path, checkpoints)) if copy.path else None
        yield Answers(journal, kept)


class _LocalCopy:
    """The sorted file, if there is one. A download lasts as long as this object."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        store = checkpoints.store
        if isinstance(store, DiskStore):
            self.path = store.path / KEPT if store.exists(KEPT) else None
        else:
            folder = mkdtemp(prefix="swaygate-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            self.path = store.download(KEPT, Path(folder, KEPT))


_local_copy = lru_cache(maxsize=1)(_LocalCopy)  # so that a process downloads it once a run


@contextmanager
def _open_kept(path: Path, checkpoints: Checkpoints) -> Iterator[IO[bytes]]:
    with path.open("rb", buffering=1024) as file:
        if file.readline() != _HEADER:
            cause = "is damaged or from another version; without it, every call is made again"
            raise InvalidInput(cause, str(checkpoints.store.child(KEPT)))
        yield file


def merge_journals(
    checkpoints: Checkpoints, *, prune: bool = False, more: Iterable[tuple[str, Any]] = ()
) -> None:
    """Moves every journal, and `more`, into the sorted file. It is safe to kill and to repeat.

    With `prune`, the journals are taken to name all that one audit used.
    """
    journals = list(filter(_JOURNAL.fullmatch, checkpoints.store.sizes()))
    added = ((key, 0, _encode(answer)) for key, answer in more)
    _merge(checkpoints, chain(added, _rows_in(checkpoints.store, journals)), prune)
    for journal in journals:
        checkpoints.remove(journal)


def take_over(earlier: Store, checkpoints: Checkpoints, but_for: Container[str]) -> None:
    """Copies in another folder's answers, `but_for` some stages. That folder is only read."""
    names = [name for name in earlier.sizes() if name == KEPT or _JOURNAL.fullmatch(name)]
    rows = _rows_in(earlier, names, older_by=1)
    _merge(checkpoints, (row for row in rows if row[0][:_STAGE_KEY_LENGTH] not in but_for), False)


def _rows_in(store: Store, names: Iterable[str], older_by: int = 0) -> Iterator[_Row]:
    for name in names:
        yield from _rows((store.read(name) or b"").splitlines(), older_by)


def _merge(checkpoints: Checkpoints, added: Iterable[_Row], prune: bool) -> None:
    schema = "CREATE TABLE answers (key TEXT, idle INTEGER, answer TEXT)"
    with TemporaryDirectory(prefix="swaygate-") as name, closing(scratch_database(schema)) as rows:
        draft, insert = Path(name, KEPT), "INSERT INTO answers VALUES (?, ?, ?)"
        rows.executemany(insert, added)
        if rows.total_changes:
            earlier = _LocalCopy(checkpoints)
            if earlier.path:
                with _open_kept(earlier.path, checkpoints) as file:
                    rows.executemany(insert, _rows(file, older_by=1 if prune else 0))
            rows.create_function("gravest", 1, _gravest)
            merged = rows.execute(
                "SELECT key, min(idle), gravest(group_concat(answer, char(10))) FROM answers "
                "GROUP BY key HAVING count(answer) AND min(idle) < ? ORDER BY key",
                (MAX_IDLE_AUDITS,),
            )
            with draft.open("wb") as file:
                file.writelines(_lines(merged))
            checkpoints.write(KEPT, draft)
            _local_copy.cache_clear()


def _rows(lines: Iterable[bytes], older_by: int = 0) -> Iterator[_Row]:
    """A damaged line is left out, so its question is asked again."""
    for line in lines:
        with suppress(ValueError, TypeError):
            key, *idle, answer = json.loads(line)
            if _KEY.fullmatch(key):
                yield key, sum(idle) + older_by, None if answer is None else _encode(answer)


def _gravest(answers: str) -> str:
    """Look-alikes with no id share a key, and may have been asked at the same moment."""
    if "\n" not in answers:
        return answers
    return max(answers.split("\n"), key=lambda text: (*map(text.count, _GRAVEST_FIRST), text))


def _lines(rows: Iterable[tuple[str, int, str]]) -> Iterator[bytes]:
    """Leaves out the calls of each stage that is answered whole."""
    yield _HEADER
    stage = None
    for key, idle, answer in rows:
        if key[:_STAGE_KEY_LENGTH] != stage:
            yield f'["{key}",{idle},{answer}]\n'.encode()
        if len(key) == _STAGE_KEY_LENGTH:
            stage = key
