"""What a run of `swaygate patterns` is told."""

from dataclasses import dataclass, field

from swaygate_audit.analysis.patterns.minimums import Minimums
from swaygate_audit.judges import Endpoint
from swaygate_audit.pipeline.embedding import MODEL
from swaygate_audit.pipeline.questions import DEFAULT_REPLY_TOKENS
from swaygate_audit.pipeline.windows import DEFAULT_WINDOW


@dataclass(frozen=True)
class Settings:
    judge: Endpoint
    embedder: Endpoint | None = None  # None for the embedded model
    minimums: Minimums = field(default_factory=Minimums)
    allow_missing_users: bool = False
    seed: int = 0
    window: int = DEFAULT_WINDOW
    reply_tokens: int = DEFAULT_REPLY_TOKENS
    keep_private: bool = False

    @property
    def embedder_name(self) -> str:
        return self.embedder.name if self.embedder else MODEL
