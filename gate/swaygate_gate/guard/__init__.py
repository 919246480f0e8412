"""The guard's rule: which messages a reset lets through. No I/O and no state."""

from typing import Final

# The field that marks a record of the guard's log, and holds the version of its format.
LOG_MARK: Final = "swaygate_guard_log"
LOG_VERSION: Final = 1
