"""Issuing, keeping and revoking certificates."""
