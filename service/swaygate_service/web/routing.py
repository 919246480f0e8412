"""How /v1 routes read requests and write answers."""

from collections.abc import Callable, Coroutine
from typing import Any, Final, TypeVar

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from swaygate_gate.documents.field_errors import validated
from swaygate_gate.documents.strict_json import MAX_BYTES, parse_json
from swaygate_solver.errors import InvalidInput

Result = TypeVar("Result")
Handler = Callable[[Request], Coroutine[Any, Any, Response]]
_LARGE_BODIES: Final = {"/v1/ratings": 8 * 1024 * 1024, "/v1/reports": 8 * 1024 * 1024}
_PARSED_INLINE: Final = 64 * 1024


async def off_the_loop(request: Request, work: Callable[[], Result]) -> Result:
    """Runs long arithmetic in one of a few threads, so that /healthz still answers."""
    return await to_thread.run_sync(work, limiter=request.app.state.computing)


def json_response(document: object, status: int = 200) -> Response:
    return Response(to_json(document), status, media_type="application/json")


async def computed(request: Request, work: Callable[[], object]) -> Response:
    return await off_the_loop(request, lambda: json_response(work()))


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"the body is over this route's limit of {limit >> 20} MiB")


class _ReadRequest(Request):
    """A request whose body is read within a limit and parsed strictly before FastAPI sees it."""

    data = b""
    document: Any = None

    async def read(self, limit: int) -> None:
        declared = self.headers.get("content-length", "")
        if declared.isdecimal() and int(declared) > limit:
            raise _too_large(limit)
        received = bytearray()
        try:
            async for chunk in self.stream():
                received += chunk
                if len(received) > limit:
                    raise _too_large(limit)
        except ClientDisconnect:
            raise HTTPException(400, "the body was cut short") from None
        self.data = data = bytes(received)
        if not data:
            return
        media_type = self.headers.get("content-type", "application/json")
        if media_type.partition(";")[0].strip().lower() != "application/json":
            raise HTTPException(415, "send JSON, with `Content-Type: application/json`")
        if len(data) <= _PARSED_INLINE:
            self.document = parse_json(data)
        else:
            self.document = await off_the_loop(self, lambda: parse_json(data))

    async def body(self) -> bytes:
        return self.data

    async def json(self) -> Any:
        return self.document


class GuardedRoute(APIRoute):
    """Checks the caller's key before it reads any of the body."""

    def get_route_handler(self) -> Handler:
        handle, limit = self._handler(), _LARGE_BODIES.get(self.path, MAX_BYTES)

        async def guarded(original: Request) -> Response:
            request = _ReadRequest(original.scope, original.receive)
            request.state.caller = request.app.state.access.caller(request)
            await request.read(limit)
            return await handle(request)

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
