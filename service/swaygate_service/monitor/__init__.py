"""Observations of production, and what a breach sets off."""
