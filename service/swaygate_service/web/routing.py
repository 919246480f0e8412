"""How /v1 routes read requests and write answers."""

import traceback
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from typing import Any, ClassVar, Final

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import to_json

from swaygate_gate.documents.field_errors import validated
from swaygate_gate.documents.strict_json import parse_json
from swaygate_service.web.body_limits import SMALL_BODY_BYTES, BodyLimits, read_body
from swaygate_service.web.lanes import Lane
from swaygate_solver.errors import InvalidInput

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

# A route is closed to read-only keys unless this is its `openapi_extra`.
READ_ONLY: Final = {"x-read-only": True}


def json_response(document: object, status: int = 200) -> Response:
    return Response(to_json(document), status, media_type="application/json")


async def computed(request: Request, work: Callable[[], object]) -> Response:
    lane: Lane = request.state.lane
    return await lane.run(lambda: json_response(work()))


class _ReadRequest(Request):
    """A request whose body is read within limits and parsed strictly before FastAPI sees it."""

    data = b""
    document: Any = None

    async def body(self) -> bytes:
        return self.data

    async def json(self) -> Any:
        return self.document


def _parse_large(data: bytes, limits: BodyLimits) -> Any:
    limits.require_structure(data)
    return parse_json(data)


class GuardedRoute(APIRoute):
    """Checks the caller's key before it reads any of the body. Each tag has its own lane."""

    limits: ClassVar = BodyLimits()

    def lane_name(self) -> str:
        return str(self.tags[0])

    def require_on(self, request: Request) -> None:
        """A route that its operator has switched off raises here, before the body is read."""

    def get_route_handler(self) -> Handler:
        handle = self._handler()
        is_read_only = READ_ONLY.items() <= (self.openapi_extra or {}).items()

        async def guarded(original: Request) -> Response:
            request = _ReadRequest(original.scope, original.receive)
            request.state.caller = request.app.state.access.caller(request)
            if request.state.caller.is_read_only and not is_read_only:
                raise HTTPException(403, "this key is read-only: it can only read and verify")
            self.require_on(request)
            request.state.lane = lane = request.app.state.lanes[self.lane_name()]
            with ExitStack() as held:
                request.data = await read_body(request, self.limits, lane, held)
                if len(request.data) <= SMALL_BODY_BYTES:
                    request.document = parse_json(request.data) if request.data else None
                    return await handle(request)
                async with lane.parsed_bodies:
                    request.document = await lane.run(
                        lambda: _parse_large(request.data, self.limits)
                    )
                    try:
                        return await handle(request)
                    except Exception as error:
                        # Its frames hold the parsed body, in a cycle that is seldom collected.
                        traceback.clear_frames(error.__traceback__)
                        raise
                    finally:
                        request.document = None

        return guarded

    def _handler(self) -> Handler:
        return super().get_route_handler()


class DirectRoute(GuardedRoute):
    """For `async def endpoint(body, request) -> Response`.

    It skips FastAPI's resolving of dependencies, which costs about as much as an evaluation.
    """

    def _handler(self) -> Handler:
        model = self.endpoint.__annotations__["body"]

        async def handle(request: Request) -> Response:
            if not await request.body():
                raise InvalidInput("a JSON body is required")
            response: Response = await self.endpoint(
                validated(model, await request.json()), request
            )
            return response

        return handle


def api_router(tag: str, route: type[GuardedRoute] = GuardedRoute) -> APIRouter:
    return APIRouter(route_class=route, tags=[tag], strict_content_type=False)
