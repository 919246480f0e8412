"""English text to vectors on the CPU, with all-MiniLM-L6-v2."""

from swaygate_audit.pipeline.embedding.embedder import DIMENSIONS, Embedder, Vectors
from swaygate_audit.pipeline.embedding.files import MODEL, MODEL_DIGEST

__all__ = ["DIMENSIONS", "MODEL", "MODEL_DIGEST", "Embedder", "Vectors"]
