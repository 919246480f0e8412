"""Signing and verifying certificates."""
