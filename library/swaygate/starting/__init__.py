"""A first policy and its CI job, from a preset."""
