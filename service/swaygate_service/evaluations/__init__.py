"""The routes that evaluate a request."""
