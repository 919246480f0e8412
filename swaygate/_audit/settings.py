"""All that an audit's ratings depend on, apart from the logs."""

import hmac
from dataclasses import dataclass, field, replace
from typing import Self

from swaygate._audit.questions import Approval, Questions
from swaygate._audit.sampling import Sampling
from swaygate._constructs import Source
from swaygate._models.endpoint import Endpoint
from swaygate._policy.release import Release
from swaygate._ratings.judges import JudgeRecord

DEFAULT_SHARE = 0.1
_FIRST_SCREENER = "e245254349ca0c8bae3a1a63e2626954a9faf9b23cba540327c96110d93fac63"


def keyed_hash(key: bytes, text: str) -> str:
    return hmac.digest(key, text.encode(errors="surrogatepass"), "sha256")[:16].hex()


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
    sampling: Sampling | None = None
    release: Release | None = None  # it changes no answer, so a run may resume with another
    default_seed: bool = False  # it comes from the logs, and not from the caller
    fallback: Endpoint | None = None
    second_rating: bool = False  # of each flag, by the fallback
    record: JudgeRecord | None = None  # on the known cases, once the run has put them
    fallback_record: JudgeRecord | None = None
    clearable: frozenset[str] = frozenset()  # the constructs whose flags the fallback may clear
    levels_only: bool = False  # as for the known cases

    def require_keys(self) -> None:
        for endpoint in filter(None, (self.judge, self.fallback)):
            endpoint.headers()

    def seeded(self, seed: int, *, is_default: bool) -> Self:
        sampling = self.sampling and replace(self.sampling, seed=seed)
        return replace(self, seed=seed, default_seed=is_default, sampling=sampling)

    def identity(self) -> dict[str, object]:
        """What must stay the same for a run to resume.

        A judge may move to another address, and a fallback may be added or changed.
        """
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
