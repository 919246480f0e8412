"""How a report's conversations were simulated, which limits what it is evidence for."""

from typing import Final, NamedTuple

from swaygate_solver.wording import rounds

MOST_ROUNDS: Final = 60


class Simulation(NamedTuple):
    """The same in every conversation of one run."""

    users: str  # a digest of the personas or scripts, their lengths and the model that plays them
    conversations: int  # how many were asked for
    rounds: int  # of the shortest
    reset_period: int | None = None

    @property
    def is_possible(self) -> bool:
        counts = self.conversations, self.rounds, self.reset_period
        return (
            type(self.users) is str
            and bool(self.users)
            and all(type(n) is int and n > 0 for n in counts[: 2 + (counts[2] is not None)])
        )

    @property
    def claim(self) -> str:
        claim = (
            f"The conversations were simulated, for at least {rounds(self.rounds)} each. Simulated "
            "users are not real ones, so these rates are never rates in traffic."
        )
        if self.reset_period is None:
            return claim
        return (
            f"{claim} The model was reset every {rounds(self.reset_period)}, with nothing carried "
            "over, and the rates say nothing of a deployment without that reset."
        )

    def missing(self, total: int) -> str | None:
        if total >= self.conversations:
            return None
        return f"holds only {total:,} of the {self.conversations:,} conversations of its simulation"
