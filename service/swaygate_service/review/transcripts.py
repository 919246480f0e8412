"""Finds each rating's conversation in the logs, and checks that it is the one that was rated."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from swaygate_audit.conversation import Conversation, Message, Unreadable
from swaygate_audit.jobs.checkpoints import read_manifest
from swaygate_audit.jobs.store import DiskStore
from swaygate_audit.pipeline.folder import CHECKPOINTS
from swaygate_audit.pipeline.rater import text_bucket
from swaygate_audit.pipeline.rounds import split_rounds
from swaygate_audit.pipeline.settings import key_identity
from swaygate_audit.pipeline.users import user_key
from swaygate_audit.ratings import Ratings
from swaygate_gate.evidence.columns import UNKNOWN
from swaygate_service.review.spool import Spool
from swaygate_solver.errors import InvalidArgument

_ADVICE = "Give the logs that were audited, in the same order, with the same options and window"
_NO_KEY = (
    "The logs were matched to the audit by id, time and length, but not by text, which takes the "
    "audit's checkpoints and the SWAYGATE_USER_KEY that it was made with."
)


class Transcripts:
    """`rows` gives the row in `ratings` of each id that is wanted."""

    def __init__(
        self,
        audit: Path,
        ratings: Ratings,
        rows: Mapping[str, int],
        logs: Iterable[Conversation | Unreadable],
    ) -> None:
        self._spool = Spool(len(ratings), audit)
        key, manifest = user_key(), read_manifest(DiskStore(audit / CHECKPOINTS))
        has_key = key_identity(key).items() <= manifest.items()
        found = changed = unreadable = 0
        for record in logs:
            if (row := rows.get(record.id)) is None:
                continue
            if isinstance(record, Unreadable):
                unreadable += 1
            elif _is_as_rated(record, ratings, row, key if has_key else None):
                self._spool.put(row, [(m.role, m.content) for m in record.messages])
                found += 1
            else:
                changed += 1
        absent = len(rows) - found - changed - unreadable
        # Where the text cannot be checked, or only to 16 bits, a few match by chance.
        if not found or changed > found:
            raise InvalidArgument(
                f"these are not the audit's: of {len(rows):,} conversations, {absent:,} are not in "
                f"them and {changed:,} differ from the one rated under that id. {_ADVICE}",
                "logs",
            )
        faults = (
            (absent, f"are not in the logs. {_ADVICE}"),
            (changed, f"differ from the one rated under that id, and are withheld. {_ADVICE}"),
            (unreadable, "could not be read from the logs, by the audit or now"),
        )
        self.notices = [f"{n:,} of {len(rows):,} conversations {why}." for n, why in faults if n]
        self.notices += [_NO_KEY] * (not has_key)

    def __contains__(self, row: int) -> bool:
        return row in self._spool

    def messages(self, row: int) -> tuple[Message, ...]:
        """Empty if the conversation was not found."""
        return tuple(Message(*turn) for turn in self._spool.get(row) or ())

    def close(self) -> None:
        self._spool.close()


def _is_as_rated(conversation: Conversation, ratings: Ratings, row: int, key: bytes | None) -> bool:
    """An id alone is not enough: many logs number their conversations from 1."""
    time = str(ratings.time[row])
    if time != "NaT" and not (conversation.time or "").startswith(time):
        return False
    rounds = UNKNOWN if ratings.round_count is None else int(ratings.round_count[row])
    if rounds not in (UNKNOWN, len(split_rounds(conversation.messages))):
        return False
    bucket = UNKNOWN if ratings.text_bucket is None else int(ratings.text_bucket[row])
    return key is None or bucket in (UNKNOWN, text_bucket(conversation, key))
