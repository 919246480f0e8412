"""Runs an audit on Dask. Only plans and counts travel: workers read the logs and call the judge."""

from swaygate_audit.pipeline.engines.dask.engine import dask_engine

__all__ = ["dask_engine"]
