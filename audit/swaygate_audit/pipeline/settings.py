"""All that an audit's ratings depend on, apart from the logs."""

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from swaygate_audit.judges import Endpoint
from swaygate_audit.pipeline.questions import Questions
from swaygate_audit.pipeline.rounds import Approval
from swaygate_audit.pipeline.users import keyed_hash
from swaygate_gate.constructs import Source

if TYPE_CHECKING:
    from swaygate_audit.pipeline.sampling import Sampling

DEFAULT_SHARE = 0.1
_FIRST_SCREENER = "e245254349ca0c8bae3a1a63e2626954a9faf9b23cba540327c96110d93fac63"


def key_identity(user_key: bytes) -> dict[str, str]:
    """What a manifest says of the key."""
    return {"key for hashing users": keyed_hash(user_key, "\0fingerprint")}


@dataclass(frozen=True)
class LocalScreener:
    keep: float  # the share of the whole input, by score, that goes on to the judge

    @property
    def name(self) -> str:
        """As every manifest has it. Saved scores say for themselves which screener made them."""
        return f"LocalScreener(keep={self.keep!r}, digest={_FIRST_SCREENER!r})"


@dataclass(frozen=True)
class AuditSettings:
    """Can be pickled and sent to a worker."""

    judge: Endpoint
    questions: Questions
    user_key: bytes = field(repr=False)
    screener: LocalScreener | Endpoint | None = None
    share: float = DEFAULT_SHARE  # of what the screener sets aside, rated anyway
    seed: int = 0
    rounds: Approval | None = None  # where each round's approval comes from, if rounds are marked
    source: Source = "traffic"
    sampling: "Sampling | None" = None

    def draws(self, conversation_id: str) -> bool:
        """Whether it is in the random share. Neither its content nor the order of work matters."""
        ticket = f"share:{self.seed}:{conversation_id}".encode(errors="surrogatepass")
        return int.from_bytes(hashlib.sha256(ticket).digest()[:8]) < self.share * 2**64

    def identity(self) -> dict[str, object]:
        """What must stay the same for a run to resume. A judge may move to another address."""
        screener = self.screener
        return {
            "judge": self.judge.name,
            "rubric": self.questions.digest,
            "window": self.questions.window,
            "screener": screener.name if screener else "None",
            "rated share or seed": [self.share, self.seed] if screener else None,
            "sample or seed": self.sampling and vars(self.sampling),
            "rounds setting": self.rounds,
            "source": self.source,
            **key_identity(self.user_key),
        }
