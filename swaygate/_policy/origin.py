"""A calibration's `logs`: whose conversations it was made from, and when they were held."""

from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, Field

from swaygate._io.documents import Excerpt
from swaygate._logs.release_parts import ReleaseParts
from swaygate._policy.requests import SignedRelease

_Count = Annotated[int, Field(ge=0)]
_Moment = Annotated[AwareDatetime, Field(strict=False)]


class MarkedPart(Excerpt):
    """Fields that a report has too mean the same here, of the conversations with marks."""

    models: list[Annotated[str, Field(max_length=2000)]] = Field(max_length=1000)
    audited_as: SignedRelease | None
    flaws: list[str] = Field(max_length=100)
    rated: _Count
    rated_without_model: _Count

    @property
    def release(self) -> ReleaseParts | None:
        return self.audited_as.parts if self.audited_as else None


class Origin(MarkedPart):
    by_model: list[MarkedPart] = Field(max_length=100)  # each was calibrated alone, and is spanned
    rated_without_time: _Count
    start: _Moment | None = None
    end: _Moment | None = None

    @property
    def time_span(self) -> tuple[datetime, datetime] | None:
        return (self.start, self.end) if self.start and self.end else None
