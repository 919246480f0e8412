"""Rates an audit through the providers' batch APIs."""

from swaygate_audit.pipeline.engines.batch.engine import BatchEngine

__all__ = ["BatchEngine"]
