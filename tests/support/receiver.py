"""An operator's endpoint for webhooks, on loopback."""

import base64
import http.server
import threading
from contextlib import contextmanager

SECRET = "whsec_" + base64.b64encode(b"a secret of thirty-two bytes, ok").decode()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen.append((self.path, dict(self.headers), body))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving():
    """It answers with its `status`, and keeps each request's path, headers and body in `seen`."""
    with http.server.HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        server.status, server.seen = 204, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
