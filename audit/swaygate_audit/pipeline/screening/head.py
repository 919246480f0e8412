"""The linear head: how much a passage's vector resembles those worth a judge's reading."""

from pathlib import Path
from typing import Final, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat

from swaygate_audit.pipeline.embedding import Vectors

HEAD_FILE: Final = Path(__file__).with_name("head.json")


class Head(BaseModel, frozen=True, extra="forbid"):
    format_version: Literal[1] = 1
    model_digest: str
    examples_digest: str
    bias: FiniteFloat
    weights: tuple[FiniteFloat, ...]

    @classmethod
    def shipped(cls) -> "Head":
        return cls.model_validate_json(HEAD_FILE.read_bytes())

    def scores(self, vectors: Vectors) -> NDArray[np.float64]:
        # Not a matrix product, whose rounding depends on how many rows there are.
        logits = (vectors * np.array(self.weights)).sum(axis=1) + self.bias
        scores: NDArray[np.float64] = 1 / (1 + np.exp(-logits))
        return scores
