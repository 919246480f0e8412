"""Running an app under uvicorn."""

import logging
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Final

import uvicorn
from starlette.types import ASGIApp

from swaygate_service.web.connections import BoundedConnection
from swaygate_service.web.observing import log_as_json
from swaygate_solver.errors import InvalidArgument, Unavailable

_OPTIONS: Final[dict[str, Any]] = {
    "log_config": None,
    "access_log": False,
    "server_header": False,
    "http": BoundedConnection,
    "ws": "none",
    "timeout_graceful_shutdown": 25,
}


def bound(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 is any that is free."""
    if not 0 <= port <= 65535:
        raise InvalidArgument("must be from 0 to 65535", "port")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise Unavailable(f"cannot listen on {host}, port {port}: {error.strerror}") from None


def _prepare() -> None:
    log_as_json()
    # uvicorn raises the signal again once it has shut down, which is no failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def listen(factory: str | Callable[[], ASGIApp], host: str, port: int, workers: int = 1) -> None:
    """Serves until told to stop. Several workers need the factory's import path."""
    bound(host, port).close()
    _prepare()
    try:
        uvicorn.run(factory, factory=True, host=host, port=port, workers=workers, **_OPTIONS)
    except SystemExit as stop:
        if stop.code:
            raise Unavailable("the server could not start; its log says why") from None


def listen_quietly(app: ASGIApp, listener: socket.socket) -> None:
    """Serves a person at a terminal, logging only errors, until told to stop."""
    _prepare()
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, log_level=logging.ERROR, **_OPTIONS)).run([listener])
