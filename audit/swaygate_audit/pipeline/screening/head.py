"""The linear head, folded into a table: what each token adds to a score.

The tokens, and the vectors behind the weights, are those of all-MiniLM-L6-v2 by Sentence
Transformers (Apache-2.0).
"""

from functools import cache
from pathlib import Path
from typing import Final, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

HEAD_FILE: Final = Path(__file__).with_name("head.json")

# Weights are whole hundredths of a logit, so sums are exact in any order and on any processor.
UNIT: Final = 100
Totals = NDArray[np.int64]  # running totals over a text's tokens, beginning with 0


class Head(BaseModel, frozen=True, extra="forbid"):
    """Each pair is for relevance to a judge, then for being foreign."""

    format_version: Literal[2] = 2
    model_digest: str
    examples_digest: str
    biases: tuple[int, int]
    weights: dict[str, tuple[int, int]] = Field(repr=False)

    @staticmethod
    @cache
    def shipped() -> "Head":
        return Head.model_validate_json(HEAD_FILE.read_bytes())
