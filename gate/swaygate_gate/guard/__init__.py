"""The guard's rule: which messages a reset lets through. No I/O and no state."""
