"""What a run of `swaygate patterns` is told."""

from dataclasses import dataclass

from swaygate_audit.analysis.patterns.minimums import Minimums
from swaygate_audit.judges import Endpoint
from swaygate_audit.pipeline.embedding import MODEL


@dataclass(frozen=True)
class PatternSettings:
    judge: Endpoint
    embedder: Endpoint | None  # None for the embedded model
    minimums: Minimums
    allow_missing_users: bool
    seed: int
    window: int
    reply_tokens: int
    keep_private: bool

    @property
    def embedder_name(self) -> str:
        return self.embedder.name if self.embedder else MODEL
