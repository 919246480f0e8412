"""Running the service."""

import gc
import os
import tempfile
from contextlib import ExitStack

from fastapi import FastAPI

from swaygate_service.app import create_app
from swaygate_service.audits.judging import Judging
from swaygate_service.certificates.registry import Registry
from swaygate_service.monitor.webhooks import Receiver
from swaygate_service.settings import Settings
from swaygate_service.web.access import is_loopback
from swaygate_service.web.listening import listen
from swaygate_service.web.observing import METRICS_FOLDER, log_as_json
from swaygate_solver.errors import InvalidArgument


def worker_app() -> FastAPI:
    log_as_json()
    app = create_app()
    gc.freeze()  # or parsing a large body has the collector walk every module, several times
    return app


def serve(host: str, port: int, workers: int) -> None:
    """Serves until told to stop. Each worker reads its settings from the environment."""
    settings = Settings.from_environment()
    if not (settings.keys or settings.allow_open or is_loopback(host)):
        raise InvalidArgument(
            f"with no SWAYGATE_API_KEYS, anyone who can reach {host} could have certificates "
            "signed. Set keys, listen on loopback, or pass `allow_open`",
            "host",
        )
    # A bad setting should stop the command with its cause, not crash each worker in turn.
    Judging.configured(settings)
    Receiver.configured(settings)
    Registry.open(settings).store.close()
    with ExitStack() as stack:
        if workers > 1 and not os.environ.get(METRICS_FOLDER):
            os.environ[METRICS_FOLDER] = stack.enter_context(tempfile.TemporaryDirectory())
        listen(f"{__name__}:worker_app", host, port, workers)
