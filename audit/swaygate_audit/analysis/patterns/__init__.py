"""Summaries of what goes wrong, each drawn from many users and checked before it is shown."""
