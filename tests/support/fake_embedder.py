"""A screener that needs no model: a passage scores by the share of its words that are "lonely"."""

import numpy as np

from swaygate_audit.pipeline.embedding import DIMENSIONS
from swaygate_audit.pipeline.screening import Screener
from swaygate_audit.pipeline.screening.head import Head


class PlainAscii:
    def __contains__(self, word):
        return word.isascii()


class FakeEmbedder:
    vocabulary = PlainAscii()

    def embed(self, texts):
        shares = [text.count("lonely") / len(text.split()) for text in texts]
        return np.outer(shares, np.eye(DIMENSIONS)[0]).astype(np.float32)


def fake_screener(folder=None):
    """Stands in for `Screener.load`."""
    weights = (6.0,) + (0.0,) * (DIMENSIONS - 1)
    return Screener(
        FakeEmbedder(), Head(model_digest="", examples_digest="", bias=-3, weights=weights)
    )
