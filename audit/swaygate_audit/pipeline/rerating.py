"""Rating only some named conversations again, to try a rubric or a judge on labelled ones."""

from collections.abc import Iterable

from swaygate_audit.fileio import spreadsheet_safe
from swaygate_audit.jobs.checkpoints import read_manifest
from swaygate_audit.jobs.store import Store
from swaygate_audit.logs import Entry
from swaygate_audit.pipeline.folder import CHECKPOINTS, RESULTS
from swaygate_audit.pipeline.sampling import Picks
from swaygate_gate.constructs import RERATED
from swaygate_solver.errors import InvalidArgument


class Finder:
    """Picks the named conversations as the logs go by."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.missing = set(ids)
        self.picks: Picks = {}

    def add(self, entry: Entry) -> None:
        # A sheet may hold an id as it was made safe for CSV.
        if entry.id and (names := self.missing & {entry.id, spreadsheet_safe(entry.id)}):
            self.picks[entry.number] = None
            self.missing -= names & {entry.id} or names


def require_no_audit(out: Store) -> None:
    """Not even `restart` may replace a whole audit with a few of its conversations."""
    manifest = read_manifest(out.child(CHECKPOINTS))
    if manifest.get("source") != RERATED and (manifest or any(map(out.exists, RESULTS))):
        cause = f"{out} holds a full audit, which `only` would replace. Name another folder"
        raise InvalidArgument(cause, "out")
