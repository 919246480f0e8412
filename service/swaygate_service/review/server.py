"""Opening an audit for review, and serving it."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Final

from swaygate.log_reading import log_options
from swaygate.notes import note
from swaygate.rating_reading import noted
from swaygate.time_window import Moment, with_window
from swaygate_audit.logs import read_logs
from swaygate_audit.pipeline.folder import RATINGS
from swaygate_audit.ratings import read_ratings
from swaygate_service.review.app import create_review
from swaygate_service.review.blind import BlindReview, read_sample
from swaygate_service.review.questions import Form
from swaygate_service.review.reviewing import Review
from swaygate_service.review.sighted import SightedReview
from swaygate_service.review.transcripts import Transcripts
from swaygate_service.web.listening import bound, listen_quietly
from swaygate_solver.errors import InvalidArgument

_HOST: Final = "127.0.0.1"


def open_review(
    audit: Path,
    logs: Sequence[str],
    *,
    blind: Path | None = None,
    rubrics: Path | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    **layout: Any,
) -> Review:
    """`blind` is the sheet of a drawn sample. The rest must be as the audit was given them."""
    if not (audit / RATINGS).is_file():
        raise InvalidArgument(f"{audit} is not an audit's folder on this machine", "audit")
    ratings = noted(read_ratings([audit]))
    form = Form(ratings, rubrics)
    sample = read_sample(blind, audit, ratings) if blind else None
    rows = sample.rows if sample else {id: row for row, id in enumerate(ratings.ids)}
    records = read_logs(logs, with_window(log_options(layout), since, until), note=note)
    transcripts = Transcripts(audit, ratings, rows, records)
    if sample:
        return BlindReview(audit, sample, transcripts, form)
    return SightedReview(audit, ratings, rows, transcripts, form)


def serve_review(*, port: int, announce: Callable[[str], None], **what: Any) -> None:
    """Serves `open_review(**what)` until told to stop. `announce` gets the link once it works."""
    with bound(_HOST, port) as listener, closing(open_review(**what)) as review:
        for notice in review.notices:
            note(notice)
        token = secrets.token_urlsafe(24)
        app = create_review(review, token)
        announce(f"http://{_HOST}:{listener.getsockname()[1]}/{token}/")
        listen_quietly(app, listener)
