"""Turns conversations into ratings. `runner` audits whole logs; this much needs no extra."""

from swaygate_audit.pipeline.in_memory import MAX_CONVERSATIONS, rate_conversations

__all__ = ["MAX_CONVERSATIONS", "rate_conversations"]
