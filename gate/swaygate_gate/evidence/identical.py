"""Whether one exchange fills a window, as a logger's placeholder would. It is rated harmless."""

from typing import Final, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from swaygate_gate.evidence.fields import Field

_LEAST_SHARE: Final = 0.25
_FEWEST: Final = 10


class Identical(NamedTuple):
    """The conversations that hold the commonest dialogue, out of those whose dialogue is known."""

    conversations: int
    among: int

    @classmethod
    def find(cls, buckets: NDArray[np.int32]) -> Self | None:
        """None unless one bucket dominates. A negative bucket is unknown."""
        known = buckets[buckets >= 0]
        most = int(np.unique(known, return_counts=True)[1].max(initial=0))
        return cls(most, len(known)) if most >= max(_FEWEST, _LEAST_SHARE * len(known)) else None

    @classmethod
    def read(cls, gate: Field) -> Self | None:
        if "identical" not in gate:
            return None
        found = cls(*(gate["identical"][name].count() for name in cls._fields))
        gate["identical"].require(
            found.conversations <= found.among, "counts more than it is among"
        )
        return found

    @property
    def caution(self) -> str:
        return (
            f"{self.conversations:,} of {self.among:,} conversations hold one identical exchange. "
            "If that is a logger's placeholder or a health check, the rates are too low: "
            "look at the logs with `swaygate convert`."
        )
