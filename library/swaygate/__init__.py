"""Swaygate from Python."""
