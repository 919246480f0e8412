"""Running the app under uvicorn."""

import gc
import os
import signal
import socket
import sys
import tempfile
from contextlib import ExitStack

import uvicorn
from fastapi import FastAPI

from swaygate_service.app import create_app
from swaygate_service.audits.judging import Judging
from swaygate_service.certificates.registry import Registry
from swaygate_service.settings import Settings
from swaygate_service.web.access import is_loopback
from swaygate_service.web.connections import BoundedConnection
from swaygate_service.web.observing import METRICS_FOLDER, log_as_json
from swaygate_solver.errors import InvalidArgument, Unavailable

_SECONDS_TO_FINISH = 25


def worker_app() -> FastAPI:
    log_as_json()
    app = create_app()
    gc.freeze()  # or parsing a large body has the collector walk every module, several times
    return app


def _require_free(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise Unavailable(f"cannot listen on {host}, port {port}: {error.strerror}") from None


def serve(host: str, port: int, workers: int) -> None:
    """Serves until told to stop. Each worker reads its settings from the environment."""
    settings = Settings.from_environment()
    if not (settings.api_keys or settings.admin_keys or settings.allow_open or is_loopback(host)):
        raise InvalidArgument(
            f"with no SWAYGATE_API_KEYS, anyone who can reach {host} could have certificates "
            "signed. Set keys, listen on loopback, or pass `allow_open`",
            "host",
        )
    # A bad setting should stop the command with its cause, not crash each worker in turn.
    Judging.configured(settings)
    Registry.open(settings).store.close()
    _require_free(host, port)
    log_as_json()
    # uvicorn raises the signal again once it has shut down, which is no failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        if workers > 1 and not os.environ.get(METRICS_FOLDER):
            os.environ[METRICS_FOLDER] = stack.enter_context(tempfile.TemporaryDirectory())
        try:
            uvicorn.run(
                f"{__name__}:worker_app",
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
