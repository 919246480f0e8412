"""The keys of kept answers. Each covers all that was asked, and shows nothing without the user key.

Nothing about a conversation's place, weight or feedback is in them, as the judge sees none of it.
"""

import json

from swaygate_audit.conversation import Conversation
from swaygate_audit.judges import Endpoint, Request
from swaygate_audit.logs.ids import unnumbered
from swaygate_audit.pipeline.answers import STAGE_KEY_LENGTH
from swaygate_audit.pipeline.rater import Stage
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.users import keyed_hash


def stage_key(stage: Stage, conversation: Conversation, settings: AuditSettings) -> str:
    """Two conversations with one text are asked apart, so that they do not share a judge's slip."""
    model = settings.screener if stage == "screening" else settings.judge
    questions = settings.questions
    how = [stage, isinstance(model, Endpoint) and model.name, questions.digest, questions.window]
    turns = [(message.role, message.content) for message in conversation.messages]
    asked = json.dumps([how, unnumbered(conversation.id), conversation.user, turns])
    return keyed_hash(settings.user_key, f"\0{asked}")[:STAGE_KEY_LENGTH]


def call_key(of_stage: str, name: str, request: Request, settings: AuditSettings) -> str:
    """32 characters, which is what a batch's id for a request has room for."""
    asked = f"\0{of_stage}\0{name}\0{request.system}\0{request.messages[0].content}"
    return of_stage + keyed_hash(settings.user_key, asked)[STAGE_KEY_LENGTH:]


def first_release_key(
    shard: int, position: int, name: str, request: Request, settings: AuditSettings
) -> str:
    """As in that release's journals and open batches. The folder's manifest holds the rest."""
    return keyed_hash(settings.user_key, f"{shard}:{position}:{name}:{request.messages[0].content}")
