"""Remarks for whoever runs an operation, such as a record that could not be read."""

import logging

logger = logging.getLogger("swaygate.notes")
note = logger.warning
