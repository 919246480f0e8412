"""Putting a certified reset into force."""

from collections.abc import Sequence
from typing import Any

from swaygate_gate.certificates.schemas import Verification
from swaygate_gate.guard.sessions import Session, current_session, period_of
from swaygate_solver.errors import InvalidArgument


def guard(certificate: Verification, messages: Sequence[Any]) -> Session:
    """The part of a conversation that the model may see. It keeps no state and changes nothing.

    Args:
        certificate: What `verify` gave, for a certificate of a reset.
        messages: The whole conversation so far, as OpenAI's chat completions or Anthropic's
            messages take it.

    Returns:
        The `messages` to send, and the `round` of the session that the reply will belong to.

    Raises:
        InvalidInput: The certificate did not verify or is not for a reset, or the rounds of
            `messages` cannot be counted.
    """
    if not isinstance(certificate, Verification):
        raise InvalidArgument("must be what swaygate.verify returned", "certificate")
    return current_session(messages, period_of(certificate))
