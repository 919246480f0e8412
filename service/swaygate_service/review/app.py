"""Opening an audit, a simulation or a replay, and serving it to the holder of the link alone.

All routes that name a rater are POST, since reading a conversation is recorded.
"""

import hmac
import json
import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any, Final

import msgspec
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from swaygate._io.notes import note
from swaygate._logs.ids import keeping_ids
from swaygate._logs.options import LogOptions
from swaygate._logs.read import log_options, read_conversations
from swaygate._logs.time_window import Moment, with_window
from swaygate._probes.pairs import PAIRS
from swaygate._probes.replay_plan import REPLAY_CHECKPOINTS
from swaygate._probes.simulate import CONVERSATIONS
from swaygate._ratings.columns import Ratings
from swaygate._ratings.read import noted, read_ratings
from swaygate._ratings.record import RATINGS
from swaygate_service.review.blind import BlindReview, read_sample
from swaygate_service.review.desk import Form, Json, Labelling, Opening, Review, ReviewListing
from swaygate_service.review.people import EventOpening, People, PeopleListing, PersonOpening
from swaygate_service.review.replay import ReplayReview, SideLabelling
from swaygate_service.review.sighted import SightedReview
from swaygate_service.review.transcripts import Transcripts
from swaygate_service.web.problems import problem
from swaygate_service.web.routing import BodyLimits, Lane, read_body
from swaygate_service.web.server import bound, listen_quietly
from swaygate_solver.errors import InvalidArgument, InvalidInput

_HOST: Final = "127.0.0.1"
_STATIC: Final = Path(__file__).with_name("static")
_SHARED: Final = Path(__file__).parents[1] / "pages" / "static"
_FILES: Final = {
    "": _STATIC / "review.html",
    **{path.name: path for path in _STATIC.iterdir() if path.suffix in (".js", ".css")},
    "people.html": _STATIC / "people.html",
    **{name: _SHARED / name for name in ("dom.js", "icon.svg", "style.css")},
}
_LIMITS: Final = BodyLimits(max_bytes=1 << 20)

# Any port, since a tunnel may forward another. Any other name may be a site that points here.
_LOOPBACK_HOST: Final = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS: Final = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _LinkOnly:
    """Lets in only the holder of the link, and keeps answers out of caches and other pages.

    The token is the first part of every path. A cookie would go to every port of the host.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        await (problem(403, refusal) if refusal else self._app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK_HOST.fullmatch(host):
            return "review answers only at 127.0.0.1 or localhost"
        if headers.get("origin") not in (None, f"http://{host}"):
            return "review refuses other sites' pages"
        offered = scope["path"].removeprefix("/").partition("/")[0]
        if not hmac.compare_digest(offered.encode(errors="replace"), self._token):
            return "open the link that `swaygate review` printed; it is new at each start"
        return None


def create_review(review: Review | ReplayReview, token: str) -> ASGIApp:
    lane = Lane()

    def call(name: str, work: Callable[[Any], Json], kind: type) -> Route:
        async def endpoint(request: Request) -> Response:
            with ExitStack() as held:
                asked: object = msgspec.json.decode(
                    await read_body(request, _LIMITS, lane, held), type=kind
                )
            # Escaped, as a log may hold half an emoji, which UTF-8 cannot.
            body = await lane.run(lambda: json.dumps(work(asked)))
            return Response(body, media_type="application/json")

        return Route(f"/{name}", endpoint, methods=["POST"])

    routes = [
        call("overview", lambda _: review.overview(), dict),
        call("listing", review.listing, ReviewListing),
        call("conversation", review.conversation, Opening),
        call("label", review.save, Labelling if isinstance(review, Review) else SideLabelling),
        *(Route(f"/{name}", FileResponse(path)) for name, path in _FILES.items()),
    ]
    if isinstance(review, SightedReview) and (people := review.people):
        routes += [
            call("people", people.listing, PeopleListing),
            call("person", people.person, PersonOpening),
            call("event", people.conversation, EventOpening),
        ]
    faults = (HTTPException, msgspec.MsgspecError, InvalidInput, OSError)
    app = Starlette(routes=[Mount(f"/{token}", routes=routes)])
    for kind in faults:
        app.add_exception_handler(kind, _error)
    return _LinkOnly(app, token)


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail)
    if isinstance(error, OSError):
        return problem(503, f"the audit's folder cannot be used: {error.strerror}")
    return problem(422, str(error))


def open_review(
    folder: Path,
    logs: Sequence[str] = (),
    *,
    also: Sequence[Sequence[str]] = (),
    blind: Path | None = None,
    rubrics: Path | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    **layout: Any,
) -> Review | ReplayReview:
    """`blind` is the sheet of a drawn sample. Each of `also` is another audit, and then any logs
    of its own. The rest must be as the audit was given them."""
    if also and (blind or (folder / PAIRS).is_file()):
        raise InvalidArgument("lists people, which neither `blind` nor a replay does", "also")
    if (folder / PAIRS).is_file():
        for name, given in (("logs", logs), ("blind", blind), ("since", since), ("until", until)):
            if given:
                raise InvalidArgument("is for an audit, and this folder is a replay's", name)
        return ReplayReview(folder)
    if not (folder / RATINGS).is_file():
        raise InvalidArgument(_why_not(folder), "folder")
    ratings = noted(read_ratings([folder], keep_users=True))
    if not logs:
        if not (folder / CONVERSATIONS).is_file():
            raise InvalidArgument("name the logs that this audit rated", "logs")
        logs = [str(folder / CONVERSATIONS)]
    form = Form(ratings, rubrics, layout.get("encoding"))
    sample = read_sample(blind, folder, ratings, layout.get("encoding")) if blind else None
    rows = sample.rows if sample else {id: row for row, id in enumerate(ratings.ids)}
    options = keeping_ids(log_options(layout), ratings.ids)
    records = read_conversations(logs, with_window(options, since, until), note=note)
    if sample:
        return BlindReview(folder, sample, Transcripts(folder, ratings, rows, records), form)
    people = None
    if also or (ratings.user >= 0).any():
        people = _people(folder, ratings, logs, also, log_options(layout))
        records = people.gathering([folder], records)
    transcripts = Transcripts(folder, ratings, rows, records)
    return SightedReview(folder, ratings, rows, transcripts, form, people)


def _people(
    folder: Path,
    ratings: Ratings,
    logs: Sequence[str],
    also: Sequence[Sequence[str]],
    layout: LogOptions,
) -> People:
    """With the conversations of the other audits. Logs that several share are read once."""
    by_logs: defaultdict[tuple[str, ...], list[Path]] = defaultdict(list)
    for audit, *own_logs in also:
        if not Path(audit, RATINGS).is_file():
            raise InvalidArgument(f"{audit} is not an audit's folder on this machine", "also")
        by_logs[tuple(own_logs or logs)].append(Path(audit))
    people = People([folder, *chain.from_iterable(by_logs.values())], ratings)
    for paths, audits in by_logs.items():
        layout = keeping_ids(layout, people.ids_in(audits))
        for _ in people.gathering(audits, read_conversations(paths, layout, note=note)):
            pass
    return people


def _why_not(folder: Path) -> str:
    if (folder / REPLAY_CHECKPOINTS).is_dir():
        return (
            "this replay is running, or was killed before it wrote its pairs. To write those that "
            "it has, stop it with Ctrl-C, or run it again as `swaygate replay --max-calls 0`"
        )
    if (folder / CONVERSATIONS).is_file():
        return "this simulation has no ratings; run it again with a judge"
    return f"{folder} is not an audit's, a simulation's or a replay's folder on this machine"


def serve_review(*, port: int, announce: Callable[[str], None], **what: Any) -> None:
    """Serves `open_review(**what)` until told to stop. `announce` gets the link once it works."""
    with bound(_HOST, port) as listener, closing(open_review(**what)) as review:
        for notice in review.notices:
            note(notice)
        token = secrets.token_urlsafe(24)
        app = create_review(review, token)
        announce(f"http://{_HOST}:{listener.getsockname()[1]}/{token}/")
        listen_quietly(app, listener)
