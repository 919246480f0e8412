"""A bundled set of labelled conversations, on which a weak judge can be rejected."""
