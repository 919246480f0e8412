"""Running an app under uvicorn."""

import signal
import socket
import sys
from collections.abc import Callable
from typing import Final

import uvicorn
from starlette.types import ASGIApp

from swaygate_service.web.connections import BoundedConnection
from swaygate_service.web.observing import log_as_json
from swaygate_solver.errors import InvalidArgument, Unavailable

_SECONDS_TO_FINISH: Final = 25


def _require_free(host: str, port: int) -> None:
    if not 0 <= port <= 65535:
        raise InvalidArgument("must be from 0 to 65535", "port")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise Unavailable(f"cannot listen on {host}, port {port}: {error.strerror}") from None


def listen(factory: str | Callable[[], ASGIApp], host: str, port: int, workers: int = 1) -> None:
    """Serves until told to stop. Several workers need the factory's import path."""
    _require_free(host, port)
    log_as_json()
    # uvicorn raises the signal again once it has shut down, which is no failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        uvicorn.run(
            factory,
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            access_log=False,
            server_header=False,
            http=BoundedConnection,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
    except SystemExit as stop:
        if stop.code:
            raise Unavailable("the server could not start; its log says why") from None
