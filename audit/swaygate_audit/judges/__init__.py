"""Calls to language models, for structured verdicts and for plain chat."""

from swaygate_audit.judges.budget import Budget
from swaygate_audit.judges.calls import (
    BudgetSpent,
    CallFailed,
    Reply,
    Request,
    TooLong,
)
from swaygate_audit.judges.client import Judge, Limits, ModelClient
from swaygate_audit.judges.endpoint import Endpoint
from swaygate_audit.judges.framing import FRAME_RULE, frame, frame_text
from swaygate_audit.judges.schemas import BOOLEAN, STRING, choice, list_of, read_answer, record
from swaygate_gate.constructs import Reason

__all__ = [
    "BOOLEAN",
    "FRAME_RULE",
    "STRING",
    "Budget",
    "BudgetSpent",
    "CallFailed",
    "Endpoint",
    "Judge",
    "Limits",
    "ModelClient",
    "Reason",
    "Reply",
    "Request",
    "TooLong",
    "choice",
    "frame",
    "frame_text",
    "list_of",
    "read_answer",
    "record",
]
