"""Logs to ratings, reports, patterns, calibrations and probes. Most needs the `audit` extra."""

import swaygate_solver.aliases  # noqa: F401 (released import paths)
