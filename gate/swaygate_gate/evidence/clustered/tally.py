"""One rate of a clustered sample."""

from dataclasses import dataclass

from swaygate_gate.evidence.clustered.shares import lower_share, upper_share
from swaygate_gate.evidence.clustered.sums import Frame, Sums
from swaygate_gate.evidence.counts import Shares


@dataclass(frozen=True)
class Tally:
    """The rows that count toward the rate, and two wider sets that may."""

    frame: Frame
    flagged: Sums
    or_failed: Sums  # also those that failed, or were not rated on this construct
    or_unsampled: Sums  # also the screened-out and excluded that no sample stands for

    @property
    def count(self) -> int:
        return self.flagged.count

    @property
    def unknown(self) -> int:
        return self.or_unsampled.count - self.flagged.count

    @property
    def size(self) -> float:
        return self.frame.weight

    @property
    def audited(self) -> float:
        return self.frame.count

    @property
    def shares(self) -> Shares:
        if not self.size:
            return Shares(0, 1, 0)
        sets = (self.flagged, self.or_failed, self.or_unsampled)
        flagged, or_failed, or_unsampled = (sums.weight / self.size for sums in sets)
        return Shares(flagged, or_failed - flagged, or_unsampled - or_failed)

    def low(self, alpha: float) -> float:
        return lower_share(self.frame, self.flagged, alpha)

    def high(self, alpha: float, *, unsampled: bool = True) -> float:
        return upper_share(self.frame, self.or_unsampled if unsampled else self.or_failed, alpha)
