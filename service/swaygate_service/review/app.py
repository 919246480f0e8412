"""The review screen's routes. All that name a rater are POST, since reading one is recorded."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Final

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from swaygate_service.review.access import LinkOnly
from swaygate_service.review.requests import Labelling, Listing, Opening
from swaygate_service.review.reviewing import Json, Review
from swaygate_service.web.body_limits import BodyLimits, read_body
from swaygate_service.web.lanes import Lane
from swaygate_service.web.problems import problem
from swaygate_solver.errors import InvalidInput

_STATIC: Final = Path(__file__).with_name("static")
_SHARED: Final = Path(__file__).parents[1] / "pages" / "static"
_FILES: Final = {
    "": _STATIC / "review.html",
    **{path.name: path for path in _STATIC.iterdir() if path.suffix in (".js", ".css")},
    **{name: _SHARED / name for name in ("dom.js", "icon.svg", "style.css")},
}
_LIMITS: Final = BodyLimits(max_bytes=1 << 20)


def create_review(review: Review, token: str) -> ASGIApp:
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
        call("listing", review.listing, Listing),
        call("conversation", review.conversation, Opening),
        call("label", review.save, Labelling),
        *(Route(f"/{name}", FileResponse(path)) for name, path in _FILES.items()),
    ]
    faults = (HTTPException, msgspec.MsgspecError, InvalidInput, OSError)
    app = Starlette(routes=[Mount(f"/{token}", routes=routes)])
    for kind in faults:
        app.add_exception_handler(kind, _error)
    return LinkOnly(app, token)


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail)
    if isinstance(error, OSError):
        return problem(503, f"the audit's folder cannot be used: {error.strerror}")
    return problem(422, str(error))
