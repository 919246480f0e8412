"""Turns conversations into ratings. What is imported here works without the `audit` extra."""

from swaygate_audit.pipeline.in_memory import MAX_CONVERSATIONS, rate_conversations

__all__ = ["MAX_CONVERSATIONS", "rate_conversations"]
