"""Requests, policies and reports as JSON, YAML or TOML, read strictly."""
