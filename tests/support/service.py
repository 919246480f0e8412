"""The service in this process, and as a real server on loopback."""

import base64
import http.server
import json
import os
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cached_property

import httpx
from fastapi.testclient import TestClient

from swaygate._certificates.schemas import CertificateRequest
from swaygate._io.home import swaygate_home
from swaygate_service.app import create_app
from swaygate_service.registry import Registry
from swaygate_service.settings import Caller, Settings
from tests.support.command import SWAYGATE
from tests.support.deployments import request
from tests.support.places import free_port


def service(**settings):
    return TestClient(create_app(Settings(**{"home": swaygate_home(), **settings})))


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def release(name="assistant", **more):
    return request(subject={"name": name}, **more)


def issue(client, body=None, **options):
    response = client.post("/v1/certificates", json=body or release(), **options)
    assert response.status_code == 201, response.text
    return response.json()


def issued_ago(registry, days, body, idempotency_key=None):
    then = datetime.now(UTC) - timedelta(days=days)
    request = CertificateRequest.model_validate(body)
    return registry.issue(request, Caller(None), idempotency_key, then)[0].model_dump()


def statement_of(envelope):
    return json.loads(base64.b64decode(envelope["payload"]))


def assert_problem(response, status, *words):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    for word in words:
        assert word in response.json()["detail"]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)


def limited_to(files):
    """The command, in a process that may open only so many files."""
    return ["sh", "-c", f'ulimit -n {files} && exec "$@"', "sh", *SWAYGATE]


class Server:
    def __init__(self, home, *flags, command=SWAYGATE, **settings):
        home.mkdir(exist_ok=True)
        self.port, self.log = free_port(), home / "server.log"
        self.command = [*command, "serve", "--port", str(self.port), *flags]
        self.url = f"http://127.0.0.1:{self.port}"
        variables = {f"SWAYGATE_{name.upper()}": str(value) for name, value in settings.items()}
        self.environment = {**os.environ, "SWAYGATE_HOME": str(home), **variables}

    @cached_property
    def registry(self):
        """The server's own database and key, opened in this process."""
        return Registry.open(Settings(home=self.log.parent))

    def launch(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, env=self.environment, stdout=log, stderr=log
            )

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:  # there is no TLS, and loading the certificates at each try would slow the server
            return httpx.get(f"{self.url}/readyz", timeout=15, verify=False).is_success
        except httpx.TransportError:
            return False

    def stop(self):
        self.process.terminate()
        return self.process.wait(timeout=60)


@contextmanager
def running(*servers):
    for server in servers:
        server.launch()
    try:
        for server in servers:
            wait_for(server.is_ready)
        yield servers[0]
    finally:
        for server in servers:
            server.stop()


@contextmanager
def answering(*answers):
    """A server that gives these (status, body) answers in turn, and notes each request's key."""
    keys = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, body = answers[len(keys)]
            keys.append(self.headers["Idempotency-Key"])
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", keys
        server.shutdown()
