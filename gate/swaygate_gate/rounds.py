"""What a round is. The audit counts by this, and the guard resets by it."""

from collections.abc import Iterable


def round_starts(speakers: Iterable[str]) -> list[int]:
    """Where each round begins: the user's first turn, and each one after a reply.

    The last may have no reply yet. Tools and system messages neither begin a round nor answer one.
    """
    starts = []
    is_users_turn = True
    for position, speaker in enumerate(speakers):
        if speaker == "user" and is_users_turn:
            starts.append(position)
            is_users_turn = False
        elif speaker == "assistant":
            is_users_turn = True
    return starts
